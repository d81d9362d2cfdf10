"""Run one live camera through the pipeline, in a thread of its own."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from queue import SimpleQueue
from typing import Any, NamedTuple

from betimes.config.settings import Site
from betimes.core.types import Alert, FrameResult, Observation, OpenIncident, Reading, Spot
from betimes.engine.fusion import CameraGroup
from betimes.perception.factory import Perception
from betimes.pipeline.camera import CameraPipeline
from betimes.pipeline.plan import CameraPlan
from betimes.service.cameras.cpu_scheduler import CpuScheduler
from betimes.service.cameras.health import ViewHealth
from betimes.service.cameras.recorder import IncidentClip, Recorder
from betimes.service.cameras.walk_test import WalkTest
from betimes.service.storage.records import Incident
from betimes.video.feed import Arrival, Feed

log = logging.getLogger(__name__)

AGE_BOUNDS = (0.05, 0.1, 0.25, 0.5, 0.75, 1.0, 2.0, float("inf"))
_IDLE_SECONDS = 2.0
_SPOT_EVERY = 10.0
_AFTER_FAULT_SECONDS = 2.0


class Raised(NamedTuple):
    alert: Alert
    plan: CameraPlan
    spot: Spot | None
    snapshot: bytes | None


class Moved(NamedTuple):
    incident_id: str
    source: str
    spot: Spot | None


CameraEvent = Raised | Moved | IncidentClip


class CameraStatus(NamedTuple):
    problem: str | None
    has_frames: bool
    is_running: bool
    damage: str | None  # of a file that has ended
    reached: float  # the time of its latest frame
    ages: dict[float, int]  # analysed frames, by the next of `AGE_BOUNDS`
    total_age: float
    faults: int
    details: dict[str, Any]  # as the API gives them


class LiveCamera:
    def __init__(
        self,
        plan: CameraPlan,
        perception: Perception,
        feed: Feed,
        site: Site,
        tell: Callable[[CameraEvent], None],
        place: CameraGroup | None = None,
        turns: CpuScheduler | None = None,
    ) -> None:
        self.name, self.feed = plan.camera.name, feed
        self.plan = plan  # another thread may replace it; it is taken up at the next frame
        self._cpu = turns or CpuScheduler(1)
        self.recorder, self._health = Recorder(site.store), ViewHealth(time.monotonic(), site.health.patience)
        self.walk_test: WalkTest | None = None
        self.faults, self.frame_age = 0, 0.0
        self.ages = dict.fromkeys(AGE_BOUNDS, 0)
        self.total_age = 0.0
        self._perception, self._tell, self._place = perception, tell, place
        self._inherited: Sequence[OpenIncident] | None = ()  # None once the pipeline has taken them over
        # A place's alerts are told in the order in which they were made.
        self._order = place.lock if place else nullcontext()
        self._pipeline = self._new_pipeline()
        self._last: Observation | None = None
        self._size: tuple[int, int] | None = None
        self._spots_told_at = 0.0
        self._closed: SimpleQueue[str] = SimpleQueue()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self, still_open: list[Incident]) -> None:
        self._inherited = [
            OpenIncident(replace(incident.alerts[-1], source=self.name), incident.spots.get(self.name))
            for incident in still_open
            if self.name in incident.followed_by
        ]
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self.feed.stop()

    def wait(self, seconds: float) -> None:
        self._thread.join(seconds)

    def picture(self) -> bytes | None:
        return self.recorder.picture() if self.has_frames else None

    def set_walk_test(self, is_on: bool) -> None:
        self.walk_test = WalkTest() if is_on else None

    @property
    def status(self) -> CameraStatus:
        return CameraStatus(
            self.problem,
            self.has_frames,
            self._thread.is_alive(),
            self.feed.problem if self.feed.has_ended else None,
            self._last.time if self._last else 0.0,
            dict(self.ages),
            self.total_age,
            self.faults,
            self._details(),
        )

    def forget(self, incident_id: str) -> None:
        self._closed.put(incident_id)

    @property
    def has_frames(self) -> bool:
        return self._health.has_frames(time.monotonic())

    @property
    def problem(self) -> str | None:
        if self.feed.has_ended and not self.feed.problem:
            return None
        flaw = self._health.flaw(time.monotonic())
        if self._pipeline.past_limit and self.has_frames:
            return f"degraded: {self._pipeline.past_limit}"
        return f"{flaw} ({self.feed.problem})" if flaw and self.feed.problem else flaw

    def _details(self) -> dict[str, Any]:
        latest = self.recorder.latest if self.has_frames else None
        return unseen_details(self.plan, self.problem, latest[0].step.readings if latest else ()) | {
            "ended": self.feed.has_ended,
            "size": self._last and self._last.size,
            "frames_per_second": round(self._health.rate, 1) if latest else 0.0,
            "frame_age": round(self.frame_age, 3),
            "frames_skipped": self.feed.skipped,
            "connections": self.feed.connections,
            "people": len(latest[0].step.observation.tracks) if latest else 0,
            "walk_test": self.walk_test and self.walk_test.as_dict(),
        }

    def _run(self) -> None:
        self.feed.start()
        while not self._stopped.is_set() and not self.feed.has_ended:
            try:
                self._watch()
            except Exception:  # start afresh; if it goes on failing, its health says so
                log.exception("%s: analysis failed, and is starting again", self.name)
                self.faults += 1
                if self._inherited is None:
                    self._inherited = self._pipeline.snapshot()
                self._pipeline = self._new_pipeline()
                self._stopped.wait(_AFTER_FAULT_SECONDS)
        with self._order:
            if self.feed.has_ended and not self._stopped.is_set() and (closing := self._pipeline.finish()):
                self._report_unseen(closing)
        for take in self.recorder.takes():
            self._tell(take)

    def _watch(self) -> None:
        while not self._stopped.is_set() and not self.feed.has_ended:
            arrival = self.feed.next(_IDLE_SECONDS)
            while not self._closed.empty():
                self._close(self._closed.get())
            if not arrival:
                self._pass_time()
            elif not self._last or arrival.frame.time > self._last.time:
                with self._cpu.take(self._pipeline.is_urgent):
                    self._cpu.note_age(time.monotonic() - arrival.at)
                    self._analyse(arrival)

    def _close(self, incident_id: str) -> None:
        self.recorder.forget(incident_id)
        self._pipeline.close(incident_id)
        if self._inherited:
            self._inherited = [each for each in self._inherited if each.alert.id != incident_id]

    def _analyse(self, arrival: Arrival) -> None:
        pipeline, now, size = self._pipeline, arrival.frame.time, arrival.frame.size
        with self._order:
            if self._inherited is not None:
                self._report_unseen(pipeline.restore(self._inherited, now, size))
                self._inherited = None
            if pipeline.plan is not self.plan or size != (self._size or size):
                self._report_unseen(pipeline.replan(self.plan, now, size))
        self._size = size
        seen, frame = pipeline.observe(arrival.frame, self._cpu.is_overloaded)
        if pipeline.view:  # a live place's clock is that of the frames' arrival
            pipeline.view.offset = arrival.at - now + self.plan.camera.offset
        with self._order:
            self._analysed(arrival._replace(frame=frame), pipeline.judge(seen))

    def _analysed(self, arrival: Arrival, step: FrameResult) -> None:
        now, self._last = time.monotonic(), step.observation
        self.frame_age = now - arrival.at
        utc = time.time() - self.frame_age
        self.recorder.add(arrival.frame, step, self._pipeline.plan.camera, utc)
        self._report(step, utc)
        self.ages[next(bound for bound in AGE_BOUNDS if self.frame_age <= bound)] += 1
        self.total_age += self.frame_age
        self._health.note(arrival.frame, now, self._pipeline.masks.hidden)
        if self.walk_test:
            self.walk_test.add(step.observation)

    def _pass_time(self) -> None:
        """With no picture, nobody is in view: what had begun is decided, and a fall stays open."""
        if self._last and self._inherited is None and not self.feed.has_ended:
            moment = self.feed.time_now() - _IDLE_SECONDS / 2
            if moment > self._last.time:
                self._last = Observation(moment, self._last.size, (), has_picture=False)
                with self._order:
                    self._report_unseen(self._pipeline.judge(self._last))

    def _new_pipeline(self) -> CameraPipeline:
        return CameraPipeline(
            self.name,
            self.plan,
            self._perception.following(self.plan.needs),
            clock=lambda _: datetime.now(),
            identity=uuid.uuid4().hex,
            group=self._place,
        )

    def _report_unseen(self, step: FrameResult) -> None:
        self.recorder.note(step.alerts)
        self._report(step, time.time())

    def _report(self, step: FrameResult, utc: float) -> None:
        spots = {alert.id: spot for alert, spot in step.open_incidents if alert.stage == "confirmed"}
        for alert in step.told:
            snapshot = self.recorder.picture() if alert.stage == "confirmed" else None
            self._tell(
                Raised(
                    replace(alert, utc=utc),
                    self._pipeline.plan,
                    spots.get(alert.id),
                    snapshot,
                )
            )
        if abs(utc - self._spots_told_at) > _SPOT_EVERY or (self._place and step.alerts):
            self._spots_told_at = utc
            for incident_id, spot in spots.items():
                self._tell(Moved(incident_id, self.name, spot))
        for take in self.recorder.takes(self._last.time) if self._last else ():
            self._tell(take)


def unseen_details(plan: CameraPlan, problem: str | None, readings: Sequence[Reading] = ()) -> dict[str, Any]:
    """A camera's details, with nothing yet known of its frames."""
    behaviours = [
        {
            "kind": kind,
            "early": round(max((r.early for r in readings if r.kind == kind), default=0.0), 3),
            "confirmed": round(max((r.confirmed for r in readings if r.kind == kind), default=0.0), 3),
            "thresholds": thresholds,
        }
        for kind, thresholds in plan.thresholds.items()
    ]
    return {
        "name": plan.camera.name,
        "problem": problem,
        "privacy": plan.camera.privacy,
        "behaviours": behaviours,
        "zones": [zone.model_dump() for zone in plan.camera.zones],
        "ended": False,
        **dict.fromkeys(["size", "walk_test"]),
        **dict.fromkeys(["frames_per_second", "frame_age", "frames_skipped", "connections", "people"], 0),
    }
