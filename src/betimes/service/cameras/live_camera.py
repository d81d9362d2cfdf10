"""`LiveCamera` is the thread that watches one camera, obeys commands and answers for its health."""

import threading
import time
from collections.abc import Callable
from dataclasses import replace
from queue import SimpleQueue
from typing import Any

from betimes.config.settings import Site
from betimes.core.errors import on_fault
from betimes.core.types import OpenIncident
from betimes.engine.fusion import CameraGroup
from betimes.perception.factory import Perception
from betimes.perception.preprocess.rotation import rotated
from betimes.pipeline.plan import CameraPlan
from betimes.service.cameras.analysis import LiveAnalysis
from betimes.service.cameras.cpu_scheduler import CpuScheduler
from betimes.service.cameras.health import Faults, ViewHealth
from betimes.service.cameras.messages import (
    AGE_BOUNDS,
    CameraCommand,
    CameraEvent,
    CameraStatus,
    CloseIncident,
    Presence,
    Replan,
    ResumeIncident,
    SetWalkTest,
    Stop,
    unseen_details,
)
from betimes.service.cameras.walk_test import WalkTest
from betimes.service.storage.records import Incident
from betimes.video.feed import Arrival, Feed

_IDLE_SECONDS = 2.0
_FAULTS_TO_RESTART = 3  # frames in a row; before that, only the frame is lost


class LiveCamera:
    """A live camera passes its feed's frames to its analysis, in turn with the other cameras."""

    def __init__(
        self,
        plan: CameraPlan,
        perception: Perception,
        feed: Feed,
        site: Site,
        tell: Callable[[CameraEvent], None],
        group: CameraGroup | None = None,
        cpu: CpuScheduler | None = None,
    ) -> None:
        self.name, self._feed, self._cpu = plan.camera.name, feed, cpu or CpuScheduler(1)
        self._analysis = LiveAnalysis(plan, perception, site.store, tell, group)
        self._perception = perception
        self._health = ViewHealth(time.monotonic(), site.health.patience)
        self._size: tuple[int, int] | None = None
        self._walk_test: WalkTest | None = None
        self._walk_advice: list[str] | None = None  # from the last one
        self._faults, self._frame_age, self._total_age = Faults(self.name), 0.0, 0.0
        self._ages = dict.fromkeys(AGE_BOUNDS, 0)
        self._answers: SimpleQueue[CloseIncident | ResumeIncident] = SimpleQueue()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)

    @property
    def plan(self) -> CameraPlan:
        return self._analysis.plan

    @property
    def status(self) -> CameraStatus:
        return CameraStatus(
            self._problem,
            self._has_frames,
            self._thread.is_alive(),
            self._feed.problem if self._feed.has_ended else None,
            self._analysis.last.time if self._analysis.last else 0.0,
            dict(self._ages),
            self._total_age,
            self._faults.count,
            self._details(),
            bool(self._faults.problem),
            self._analysis.presence if self._has_frames else Presence(),
        )

    def start(self, still_open: list[Incident]) -> None:
        self._analysis.inherited = [
            self._as_open(each) for each in still_open if self.name in each.followed_by
        ]
        self._thread.start()

    def send(self, command: CameraCommand) -> None:
        """Take a command from any thread."""
        match command:
            case Replan(plan):
                self._analysis.plan = plan
            case CloseIncident() | ResumeIncident():
                self._answers.put(command)
            case SetWalkTest(is_on):
                self._walk_advice = self._walk_test.advice() if self._walk_test and not is_on else None
                self._walk_test = WalkTest() if is_on else None
            case Stop():
                self._stopped.set()
                self._feed.stop()

    def picture(self) -> bytes | None:
        return self._analysis.recorder.picture() if self._has_frames else None

    def _as_open(self, incident: Incident) -> OpenIncident:
        return OpenIncident(replace(incident.alerts[-1], source=self.name), incident.spots.get(self.name))

    @property
    def _has_frames(self) -> bool:
        return self._health.has_frames(time.monotonic())

    @property
    def _problem(self) -> str | None:
        if self._feed.has_ended and not self._feed.problem:
            return None
        now, pipeline = time.monotonic(), self._analysis.pipeline
        if problem := self._faults.problem or self._health.overload(now, self._frame_age):
            return problem
        if pipeline.past_limit and self._has_frames:
            return f"degraded: {pipeline.past_limit}"
        flaw = self._health.flaw(now)
        return (
            f"{flaw} ({self._feed.problem})" if flaw and self._feed.problem else flaw or pipeline.misalignment
        )

    def _details(self) -> dict[str, Any]:
        latest = self._analysis.recorder.latest if self._has_frames else None
        return unseen_details(self.plan, self._problem, latest[0].step.readings if latest else ()) | {
            "loss": self._perception.following(self.plan.needs).loss,
            "ended": self._feed.has_ended,
            "size": self._size,
            "frames_per_second": round(self._health.rate, 1) if latest else 0.0,
            "frame_age": round(self._frame_age, 3),
            "frames_skipped": self._feed.skipped,
            "connections": self._feed.connections,
            "people": len(latest[0].step.observation.tracks) if latest else 0,
            "postures": [each.posture for each in latest[0].step.observation.bodies.values()]
            if latest
            else [],
            "walk_advice": self._walk_advice,
            "walk_test": self._walk_test and self._walk_test.as_dict(),
        }

    def _run(self) -> None:
        on_fault.set(self._faults.note)
        self._feed.start()
        in_a_row = 0
        while not self._stopped.is_set() and not self._feed.has_ended:
            try:
                self._turn()
                in_a_row = 0
            except Exception as error:
                self._faults.note("analysis", error)
                in_a_row += 1
                if in_a_row == _FAULTS_TO_RESTART:
                    self._analysis.pipeline.restart_perception()
                elif in_a_row % _FAULTS_TO_RESTART == 0:
                    self._analysis.restart()
                    self._stopped.wait(0.1)  # a fault that needs no frame would spin
        self._analysis.finish(self._feed.has_ended and not self._stopped.is_set())

    def _turn(self) -> None:
        arrival, analysis = self._feed.next(_IDLE_SECONDS, self._analysis.pipeline.is_urgent), self._analysis
        while not self._answers.empty():
            match self._answers.get():
                case CloseIncident(incident_id):
                    analysis.close(incident_id)
                case ResumeIncident(incident) if self.name in incident.followed_by:
                    analysis.resume(self._as_open(incident))
        if not arrival:
            if not self._feed.has_ended:
                analysis.pass_time(self._feed.time_now() - _IDLE_SECONDS / 2)
        elif not analysis.last or arrival.frame.time > analysis.last.time:
            self._size = rotated(arrival.frame, self.plan.camera.rotate).size
            with self._cpu.take(analysis.pipeline.is_urgent, arrival.at):
                self._cpu.note_age(time.monotonic() - arrival.at)
                self._note(arrival._replace(frame=analysis.analyse(arrival, self._cpu.is_overloaded)))

    def _note(self, analysed: Arrival) -> None:
        now = time.monotonic()
        self._frame_age = now - analysed.at
        self._ages[next(bound for bound in AGE_BOUNDS if self._frame_age <= bound)] += 1
        self._total_age += self._frame_age
        self._health.note(analysed.frame, now, self._analysis.pipeline.masks.hidden, self._feed.skipped)
        if self._walk_test and self._analysis.last:
            self._walk_test.add(self._analysis.last)
