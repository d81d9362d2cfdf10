"""`CameraPipeline` takes one camera's frames to their alerts. It never sees the future."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache
from heapq import nlargest
from pathlib import Path
from typing import TypeVar

import cv2
import numpy as np

from betimes.core import boxes, limits
from betimes.core.types import LONGEST_FLOW_STEP, Alert, Floats, Frame, FrameResult, Observation, OpenIncident
from betimes.engine.event_engine import Clock, CueSource, EventEngine
from betimes.engine.fusion import INTERRUPTED, CameraGroup
from betimes.features.body.tracker import BodyTracker
from betimes.features.scene.orientation import Orientation
from betimes.features.scene.zones import ZoneIndex
from betimes.features.scene_state import SceneState
from betimes.features.stream import Measurement, Subject
from betimes.perception.factory import Perception
from betimes.perception.preprocess.masks import Masks
from betimes.perception.preprocess.rotation import rotated
from betimes.pipeline.plan import CameraPlan

Item = TypeVar("Item")


class CameraPipeline:
    """The pipeline masks a frame, observes it, and judges the observation.

    `process` does all of that. Its halves serve callers that save observations, or have them already.
    """

    def __init__(
        self,
        source: str,
        plan: CameraPlan,
        perception: Perception | None = None,
        *,
        clock: Clock | None = None,
        cues: Mapping[str, CueSource] | None = None,
        identity: str | None = None,
        group: CameraGroup | None = None,
    ) -> None:
        """Incidents' ids come from `identity`, which is the source's path unless given."""
        self._source, self._identity = source, identity or Path(source).resolve()
        self._clock, self._cues, self._perception = clock, cues, perception
        self._tracker = perception.new_tracker() if perception else None
        self.view = group.view(source, plan.camera.offset) if group else None
        self.past_limit: str | None = None  # why the latest frame was only partly analysed
        self._last: Observation | None = None
        self._open: tuple[OpenIncident, ...] = ()
        self._bodies, self._size = BodyTracker(), (0, 0)
        self._orientation = Orientation()
        self._use(plan)

    @property
    def misalignment(self) -> str | None:
        """Say how to turn the picture, if it is watched for falls and people seem to walk sideways in it."""
        if "looks" not in self.plan.needs or not (turn := self._orientation.turn):
            return None
        way, rotate = "upside down" if turn == 180 else "sideways", (self.plan.camera.rotate + turn) % 360
        return f"people seem to walk {way}, so falls are missed; set rotate = {rotate} for this camera"

    @property
    def is_urgent(self) -> bool:
        """Say whether someone may be falling."""
        return bool(self._tracker and self._tracker.is_urgent)

    @property
    def crossings(self) -> Mapping[tuple[str, str], int]:
        return self._engine.crossings

    @property
    def measurements(self) -> Mapping[str, Mapping[Subject, Measurement]]:
        """Return everyone's latest cues, by the name of each set."""
        return self._engine.measurements

    def is_in_rest_zone(self, xyxy: Floats) -> bool:
        return self._last is not None and self._bodies.in_rest_zone(xyxy, self._last.size)

    def process(self, frame: Frame) -> FrameResult:
        """Return what one frame shows, and any alerts that it raises."""
        return self.judge(*self.observe(frame))

    def observe(self, frame: Frame, is_hurried: bool = False) -> tuple[Observation, Frame]:
        """Return a frame's observation, and the frame as it may be shown.

        Past a limit it does what it can, with a smaller picture or the nearest people, and sets `past_limit`.
        """
        assert self._tracker, "this pipeline was given no perception"
        if oversize := limits.oversize(*frame.size):
            frame = Frame(frame.time, frame.image[::4, ::4].copy())
        frame = self.masks.blank(self._at_first_size(rotated(frame, self.plan.camera.rotate)))
        seen = self._tracker.update(frame, is_hurried)
        if overcrowded := limits.overcrowded(len(seen.tracks)):
            nearest = nlargest(limits.PEOPLE, seen.tracks, lambda track: boxes.area(track.xyxy))
            seen = replace(seen, tracks=tuple(nearest))
        if is_hurried and self._last and frame.time - self._last.time > LONGEST_FLOW_STEP:
            seen = replace(seen, is_thinned=True)
        self.past_limit = oversize or overcrowded
        return seen, frame

    def observe_end(self) -> Observation | None:
        """Return one more observation, if the input has ended with a look still to be taken."""
        return self._tracker.finish() if self._tracker else None

    def judge(self, observation: Observation, frame: Frame | None = None) -> FrameResult:
        """Return the memberships and alerts of an observation."""
        resized = self._resize(observation) if self._last and self._last.size != observation.size else []
        self._last = self._bodies.update(self.masks.sift(observation))
        if observation.has_update:
            self._orientation.update(self._last)
        endings = self.view.overruled() if self.view else []
        for ending in endings:
            self._engine.close(ending.id)
        result = self._engine.update(self._last)
        result.alerts[:0] = (replace(each, source=self._source, time=observation.time) for each in endings)
        result.frame, result = frame, self._completed(result)
        for earlier in resized:
            result.alerts[:0] = earlier.alerts
            if result.fused is not None:
                result.fused[:0] = earlier.told
        return result

    def finish(self) -> FrameResult | None:
        """Decide and end every incident, since the input has ended."""
        if not self._last:
            return None
        alerts = []
        if last := self.observe_end():
            self._last = self._bodies.update(self.masks.sift(last))
            alerts = self._engine.update(self._last).alerts
        alerts += self._engine.finish(self._last)
        return self._completed(FrameResult(self._last, alerts=alerts, is_closing=True))

    def close(self, incident_id: str) -> None:
        """End an incident with no alert, since a person has dealt with it."""
        self._engine.close(incident_id)
        self._open = tuple(each for each in self._open if each.alert.id != incident_id)
        if self.view:
            self.view.leave(incident_id)

    def restart_perception(self) -> None:
        """Follow everyone afresh, and keep all that is known of people and incidents."""
        if self._tracker:
            self._tracker.restart()

    def snapshot(self) -> tuple[OpenIncident, ...]:
        """Return the incidents that were open after the last frame that was judged to its end."""
        return self._open

    def restore(self, snapshot: Iterable[OpenIncident], time: float, size: tuple[int, int]) -> FrameResult:
        """Carry on with the confirmed incidents of an earlier pipeline, and end the others."""
        nobody, endings = Observation(time, size, ()), []
        for alert, spot in snapshot:
            if alert.stage == "confirmed" and alert.kind in self._engine.incidents:
                self._engine.incidents[alert.kind].resume(alert, spot, nobody)
                if self.view:
                    self.view.resume(alert)
                if spot and self._tracker and self.plan.kinds[alert.kind].lifecycle.has_aftermath:
                    self._tracker.look_at(np.array(spot.within(size).xyxy))
            else:
                endings.append(interrupted(alert, time))
        return self._completed(FrameResult(nobody, alerts=endings))

    def replan(self, plan: CameraPlan) -> FrameResult:
        """Take up another plan, and carry on with all that is known of the people and incidents."""
        earlier, last = self._engine, self._last or Observation(0.0, (0, 0), ())
        if self._perception and not plan.needs <= self._perception.needs:
            self._perception = self._perception.following(plan.needs)
            self._tracker, self._bodies = self._perception.new_tracker(), BodyTracker()
            self._use(plan)
            return self.restore(self._open, last.time, last.size)
        self._use(plan)
        self._engine.take_over(earlier)
        dropped = [each for each in self._open if each.alert.kind not in plan.kinds]
        return self.restore(dropped, last.time, last.size)

    def _resize(self, observation: Observation) -> list[FrameResult]:
        """Start again in a picture of another shape, with the confirmed incidents."""
        self._use(self.plan)
        return [self.restore(self._open, observation.time, observation.size)]

    def _at_first_size(self, frame: Frame) -> Frame:
        """A camera that changes its resolution still shows the same view, so all that is known holds."""
        (width, height), (first_width, first_height) = frame.size, self._size
        if not first_height or abs(width * first_height / (height * first_width) - 1) > 0.05:
            self._size = frame.size
        if frame.size == self._size:
            return frame
        return Frame(frame.time, cv2.resize(frame.image, self._size, interpolation=cv2.INTER_AREA))

    def _use(self, plan: CameraPlan) -> None:
        self.plan, self.masks = plan, Masks(plan.camera)
        zones = lru_cache(1)(lambda size: ZoneIndex(plan.camera, size))
        self._bodies.in_rest_zone = lambda xyxy, size: zones(size).is_resting(xyxy)
        rules, scene = [rule for spec in plan.specs for rule in spec.rules], None
        if rules or plan.camera.zones or any(spec.gates for spec in plan.specs):
            times_stays = any(rule.needs.stays for rule in rules)
            scene = SceneState(plan.camera, plan.needs, plan.motion_baseline, times_stays)
        self._engine = EventEngine(
            plan.specs,
            plan.alerting,
            scene,
            self._source,
            self._incident_id,
            self._clock,
            self._cues,
            self.view,
        )

    def _completed(self, result: FrameResult) -> FrameResult:
        """Add the open incidents, and what the camera's group makes of its alerts."""
        if result.observation.has_update or result.alerts:
            self._open = self._engine.open_incidents()
        result.open_incidents = self._open
        if self.view:
            seen = [id for each in self._engine.incidents.values() for id in each.in_view(result.observation)]
            result.fused = self.view.tell(result.observation.time, result.alerts, seen)
        return result

    def _incident_id(self, kind: str, time: float, subject: Subject) -> str:
        key = ascii((str(self._identity), kind, round(time, 3), subject))
        own = hashlib.sha256(key.encode()).hexdigest()[:12]
        return self.view.join(kind, own, self._engine.is_sudden(kind, subject)) if self.view else own


def interrupted(alert: Alert, time: float) -> Alert:
    """Return the ending of an incident that cannot be followed any further."""
    reason = "withdrawn" if alert.stage == "early" else "no longer watched"
    return replace(alert, stage="ended", time=time, reason=reason, why=INTERRUPTED, at_end=False)


def replay(
    source: str,
    observations: Iterable[Observation],
    plan: CameraPlan,
    cues: Mapping[str, CueSource] | None = None,
    group: CameraGroup | None = None,
) -> Iterator[FrameResult]:
    """Judge saved observations, to their end."""
    pipeline = CameraPipeline(source, plan, cues=cues, group=group)
    yield from map(pipeline.judge, observations)
    if closing := pipeline.finish():
        yield closing


def group_of(plans: Iterable[CameraPlan]) -> CameraGroup | None:
    """Return a group for sources that are run together, if they show one place."""
    return next((CameraGroup(each.camera.place) for each in plans if each.camera.place), None)


def in_step(
    streams: Mapping[str, Iterator[Item]], plans: Mapping[str, CameraPlan]
) -> Iterator[tuple[str, Item]]:
    """Yield the results of several sources, always from the one furthest behind on their place's clock."""
    reached = {name: plans[name].camera.offset for name in streams}
    while reached:
        name = min(reached, key=reached.__getitem__)
        if (item := next(streams[name], None)) is None:
            del reached[name]
            continue
        if isinstance(item, FrameResult):
            reached[name] = item.observation.time + plans[name].camera.offset
        yield name, item
