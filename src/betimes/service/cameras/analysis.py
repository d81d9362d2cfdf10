"""`LiveAnalysis` takes one camera's frames through the pipeline, and reports what comes of them."""

import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import replace
from datetime import datetime

from betimes.config.service import Storage
from betimes.core.errors import isolated
from betimes.core.types import Frame, FrameResult, Observation, OpenIncident
from betimes.engine.fusion import CameraGroup
from betimes.perception.factory import Perception
from betimes.pipeline.camera import CameraPipeline
from betimes.pipeline.plan import CameraPlan
from betimes.service.cameras.messages import CameraEvent, Moved, Presence, Raised
from betimes.service.cameras.recorder import Recorder
from betimes.video.feed import Arrival

_SPOT_EVERY = 10.0
_MOVING_SECONDS = 1.5  # longer than between two readings of a status


class LiveAnalysis:
    """The analysis owns a camera's pipeline and recorder, and keeps its incidents through a restart."""

    def __init__(
        self,
        plan: CameraPlan,
        perception: Perception,
        storage: Storage,
        tell: Callable[[CameraEvent], None],
        group: CameraGroup | None,
    ) -> None:
        self.plan = plan  # another thread may replace it; it is taken up at the next frame
        self.recorder = Recorder(storage)
        self.last: Observation | None = None
        self.inherited: Sequence[OpenIncident] | None = ()  # None once the pipeline has taken them over
        self._perception, self._tell, self._group = perception, tell, group
        # A group's alerts are told in the order in which they were made.
        self._order = group.lock if group else nullcontext()
        self._spots_told_at = 0.0
        self.pipeline = self._new_pipeline()

    @property
    def presence(self) -> Presence:
        if not (seen := self.last) or not seen.bodies:
            return Presence()
        states = [state for state in seen.bodies.values() if not state.is_held]
        in_bed = [self.pipeline.is_in_rest_zone(state.last_box) for state in states]
        is_moving = any(seen.time - state.still_since < _MOVING_SECONDS for state in states)
        return Presence(True, is_moving, any(in_bed), not all(in_bed))

    def analyse(self, arrival: Arrival, is_hurried: bool) -> Frame:
        """Analyse a frame, and return it as it may be shown."""
        pipeline, now, size = self.pipeline, arrival.frame.time, arrival.frame.size
        with self._order:
            if self.inherited is not None:
                self._report_unseen(pipeline.restore(self.inherited, now, size))
                self.inherited = None
            if pipeline.plan is not self.plan:
                self._report_unseen(pipeline.replan(self.plan))
        seen, frame = pipeline.observe(arrival.frame, is_hurried)
        if pipeline.view:  # a live group's clock is that of the frames' arrival
            pipeline.view.offset = arrival.at - now + self.plan.camera.offset
        with self._order:
            result = pipeline.judge(seen)
            self.last, utc = result.observation, time.time() - (time.monotonic() - arrival.at)
            with isolated("recording"):
                self.recorder.add(frame, result, pipeline.plan.camera, utc)
            self._report(result, utc)
        return frame

    def pass_time(self, moment: float) -> None:
        """Judge a moment with no picture: what had begun is decided, and a fall stays open."""
        if self.last and self.inherited is None and moment > self.last.time:
            self.last = Observation(moment, self.last.size, (), has_picture=False)
            with self._order:
                self._report_unseen(self.pipeline.judge(self.last))

    def close(self, incident_id: str) -> None:
        """Drop an incident that a person has dealt with."""
        self.recorder.forget(incident_id)
        self.pipeline.close(incident_id)
        if self.inherited:
            self.inherited = [each for each in self.inherited if each.alert.id != incident_id]

    def resume(self, incident: OpenIncident) -> None:
        """Follow again an incident whose closing has been undone."""
        self.inherited = [*(self.inherited or ()), incident]

    def restart(self) -> None:
        """Start afresh after a fault, with the incidents that were open."""
        self.inherited = [*self.pipeline.snapshot(), *(self.inherited or ())]
        self.pipeline = self._new_pipeline()

    def finish(self, has_input_ended: bool) -> None:
        """Hand over the unfinished clips. If the input has ended, end every incident first."""
        with self._order:
            if has_input_ended and (closing := self.pipeline.finish()):
                self._report_unseen(closing)
        for clip in self.recorder.ready_clips():
            self._tell(clip)

    def _new_pipeline(self) -> CameraPipeline:
        return CameraPipeline(
            self.plan.camera.name,
            self.plan,
            self._perception.following(self.plan.needs),
            clock=lambda _: datetime.now(),
            identity=uuid.uuid4().hex,
            group=self._group,
        )

    def _report_unseen(self, result: FrameResult) -> None:
        self.recorder.note(result.alerts)
        self._report(result, time.time())

    def _report(self, result: FrameResult, utc: float) -> None:
        spots = {alert.id: spot for alert, spot in result.open_incidents if alert.stage == "confirmed"}
        for alert in result.told:
            snapshot = None
            with isolated("drawing"):
                snapshot = self.recorder.picture(alert) if alert.stage == "confirmed" else None
            self._tell(Raised(replace(alert, utc=utc), self.pipeline.plan, spots.get(alert.id), snapshot))
        for clip in self.recorder.drafts(result.told):
            self._tell(clip)
        if abs(utc - self._spots_told_at) > _SPOT_EVERY or (self._group and result.alerts):
            self._spots_told_at = utc
            for incident_id, spot in spots.items():
                self._tell(Moved(incident_id, self.plan.camera.name, spot))
        for clip in self.recorder.ready_clips(self.last.time) if self.last else ():
            self._tell(clip)
