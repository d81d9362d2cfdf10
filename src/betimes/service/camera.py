"""Run one live camera through the pipeline, in a thread of its own."""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime
from heapq import nlargest
from queue import SimpleQueue
from typing import Any, NamedTuple

from betimes import boxes, limits
from betimes.behaviours.fusion import INTERRUPTED, Place
from betimes.behaviours.judge import Selection
from betimes.perception.factory import Perception, Tracker
from betimes.pipeline import Pipeline
from betimes.service.health import ViewHealth
from betimes.service.recorder import Recorder, Take
from betimes.service.records import Incident
from betimes.service.turns import Turns
from betimes.service.walk import WalkTest
from betimes.site.settings import Site
from betimes.types import Alert, Frame, Observation, Reading, Spot, Step
from betimes.video.feed import Arrival, Feed

log = logging.getLogger(__name__)

AGE_BOUNDS = (0.05, 0.1, 0.25, 0.5, 0.75, 1.0, 2.0, float("inf"))
_IDLE_SECONDS = 2.0
_SPOT_EVERY = 10.0
_AFTER_FAULT_SECONDS = 2.0


class Raised(NamedTuple):
    alert: Alert
    selection: Selection
    spot: Spot | None
    snapshot: bytes | None


class Moved(NamedTuple):
    incident_id: str
    source: str
    spot: Spot | None


News = Raised | Moved | Take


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
        selection: Selection,
        perception: Perception,
        feed: Feed,
        site: Site,
        tell: Callable[[News], None],
        place: Place | None = None,
        turns: Turns | None = None,
    ) -> None:
        self.name, self.feed = selection.camera.name, feed
        self.selection = selection  # another thread may replace it; it is taken up at the next frame
        self._turns = turns or Turns(1)
        self.recorder, self._health = Recorder(site.store), ViewHealth(time.monotonic(), site.health.patience)
        self.walk_test: WalkTest | None = None
        self.faults, self.frame_age = 0, 0.0
        self.ages = dict.fromkeys(AGE_BOUNDS, 0)
        self.total_age = 0.0
        self._perception, self._tell, self._place = perception, tell, place
        # A place's alerts are told in the order in which they were made.
        self._order = place.lock if place else nullcontext()
        self._running: Selection | None = None
        self._pipeline = self._new_pipeline(selection)
        self._last: Observation | None = None
        self._past_limit: str | None = None
        self._spots: dict[str, Spot | None] = {}
        self._spots_told_at = 0.0
        self._closed: SimpleQueue[str] = SimpleQueue()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self, still_open: list[Incident]) -> None:
        for incident in (each for each in still_open if self.name in each.followed_by):
            self.recorder.open[incident.id] = replace(incident.alerts[-1], source=self.name)
            self._spots[incident.id] = incident.spots.get(self.name)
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
        if self._past_limit and self.has_frames:
            return f"degraded: {self._past_limit}"
        return f"{flaw} ({self.feed.problem})" if flaw and self.feed.problem else flaw

    def _details(self) -> dict[str, Any]:
        latest = self.recorder.latest if self.has_frames else None
        return unseen_details(self.selection, self.problem, latest[0].step.readings if latest else ()) | {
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
                self.faults, self._running = self.faults + 1, None
                self._stopped.wait(_AFTER_FAULT_SECONDS)
        with self._order:
            if self.feed.has_ended and not self._stopped.is_set() and (closing := self._pipeline.finish()):
                self._report_unseen(closing)
        for take in self.recorder.takes():
            self._tell(take)

    def _watch(self) -> None:
        needs = self.selection.needs
        tracker = self._perception.following(needs).new_tracker()
        while not self._stopped.is_set() and not self.feed.has_ended and needs == self.selection.needs:
            arrival = self.feed.next(_IDLE_SECONDS)
            while not self._closed.empty():
                self.recorder.forget(closed := self._closed.get())
                self._pipeline.close(closed)
            if not arrival:
                self._pass_time()
            elif not self._last or arrival.frame.time > self._last.time:
                with self._turns.take(tracker.is_urgent):
                    self._turns.note_age(time.monotonic() - arrival.at)
                    self._analyse(arrival, tracker)

    def _analyse(self, arrival: Arrival, tracker: Tracker) -> None:
        """Past a limit it does what it can: a smaller picture, or the nearest people."""
        frame = arrival.frame
        if oversize := limits.oversize(*frame.size):
            frame = Frame(frame.time, frame.image[::4, ::4].copy())
        size = frame.size
        if self._running is not self.selection or not self._last or self._last.size != size:
            self._begin_again(Observation(frame.time, size, ()))
        frame = self._pipeline.masks.blank(frame)
        seen = tracker.update(frame, self._turns.is_overloaded)
        if overcrowded := limits.overcrowded(len(seen.tracks)):
            seen = replace(
                seen, tracks=tuple(nlargest(limits.PEOPLE, seen.tracks, lambda t: boxes.area(t.xyxy)))
            )
        self._past_limit = oversize or overcrowded
        if view := self._pipeline.view:  # a live place's clock is that of the frames' arrival
            view.offset = arrival.at - frame.time + self.selection.camera.offset
        with self._order:
            self._analysed(arrival._replace(frame=frame), self._pipeline.step(seen))

    def _analysed(self, arrival: Arrival, step: Step) -> None:
        assert self._running
        now, self._last = time.monotonic(), step.observation
        self.frame_age = now - arrival.at
        utc = time.time() - self.frame_age
        self.recorder.add(arrival.frame, step, self._running.camera, utc)
        self._report(step, utc)
        self.ages[next(bound for bound in AGE_BOUNDS if self.frame_age <= bound)] += 1
        self.total_age += self.frame_age
        self._health.note(arrival.frame, now, self._pipeline.masks.hidden)
        if self.walk_test:
            self.walk_test.add(step.observation)

    def _pass_time(self) -> None:
        """With no picture, nobody is in view: what had begun is decided, and a fall stays open."""
        if self._last and self._running and not self.feed.has_ended:
            moment = self.feed.time_now() - _IDLE_SECONDS / 2
            if moment > self._last.time:
                self._last = Observation(moment, self._last.size, (), has_picture=False)
                with self._order:
                    self._report_unseen(self._pipeline.step(self._last))

    def _begin_again(self, nobody: Observation) -> None:
        """A new pipeline, after a change of settings or size, which takes over the confirmed incidents."""
        self._running = self.selection
        self._pipeline, endings = self._new_pipeline(self._running), []
        for alert in self.recorder.open.values():
            if alert.stage == "confirmed" and alert.kind in self._pipeline.incidents:
                self._pipeline.resume(alert, self._spots.get(alert.id), nobody)
            else:
                endings.append(interrupted(alert, nobody.time))
        with self._order:
            self._report_unseen(self._pipeline.shared(Step(nobody, alerts=endings)))

    def _new_pipeline(self, selection: Selection) -> Pipeline:
        return Pipeline(
            self.name, selection, lambda _: datetime.now(), identity=uuid.uuid4().hex, place=self._place
        )

    def _report_unseen(self, step: Step) -> None:
        self.recorder.note(step.alerts)
        self._report(step, time.time())

    def _report(self, step: Step, utc: float) -> None:
        self._spots = {
            id: spot for each in self._pipeline.incidents.values() for id, spot in each.spots().items()
        }
        for alert in step.told:
            snapshot = self.recorder.picture() if alert.stage == "confirmed" else None
            self._tell(
                Raised(
                    replace(alert, utc=utc),
                    self._running or self.selection,
                    self._spots.get(alert.id),
                    snapshot,
                )
            )
        if abs(utc - self._spots_told_at) > _SPOT_EVERY or (self._place and step.alerts):
            self._spots_told_at = utc
            for incident_id, spot in self._spots.items():
                self._tell(Moved(incident_id, self.name, spot))
        for take in self.recorder.takes(self._last.time) if self._last else ():
            self._tell(take)


def unseen_details(
    selection: Selection, problem: str | None, readings: Sequence[Reading] = ()
) -> dict[str, Any]:
    """A camera's details, with nothing yet known of its frames."""
    behaviours = [
        {
            "kind": kind,
            "early": round(max((r.early for r in readings if r.kind == kind), default=0.0), 3),
            "confirmed": round(max((r.confirmed for r in readings if r.kind == kind), default=0.0), 3),
            "thresholds": thresholds,
        }
        for kind, thresholds in selection.thresholds.items()
    ]
    return {
        "name": selection.camera.name,
        "problem": problem,
        "privacy": selection.camera.privacy,
        "behaviours": behaviours,
        "zones": [zone.model_dump() for zone in selection.camera.zones],
        "ended": False,
        **dict.fromkeys(["size", "walk_test"]),
        **dict.fromkeys(["frames_per_second", "frame_age", "frames_skipped", "connections", "people"], 0),
    }


def interrupted(alert: Alert, time: float) -> Alert:
    """The ending of an incident that cannot be followed any further."""
    reason = "withdrawn" if alert.stage == "early" else "no longer watched"
    return replace(alert, stage="ended", time=time, reason=reason, why=INTERRUPTED, at_end=False)
