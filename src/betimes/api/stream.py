"""A `Stream` is one camera whose frames, or whose keypoints, a program pushes one at a time."""

import logging
import math
from dataclasses import replace
from datetime import datetime
from numbers import Real

import cv2
import numpy as np
from numpy.typing import ArrayLike

from betimes.api.analysis import Analysis, Moment
from betimes.api.arguments import File, Names, planner_of, with_own
from betimes.core import limits
from betimes.core.errors import BetimesError
from betimes.core.types import Frame, FrameResult, Image
from betimes.engine.model import Model
from betimes.perception.factory import Detector, Perception, PoseNetwork
from betimes.perception.tracking.keypoints import KeypointTracker
from betimes.pipeline.camera import CameraPipeline
from betimes.pipeline.recordings import Recording
from betimes.pipeline.scanning import clock_of

log = logging.getLogger(__name__)


class Stream:
    """A stream runs the pipeline of `scan`. Each push returns the `Analysis` of that one frame.

    `size` is that of the picture which keypoints came from, and `start` the time of the first frame.
    """

    def __init__(
        self,
        detect: Names = (),
        model: File | Model | None = None,
        *,
        config: File | None = None,
        camera: str | None = None,
        size: tuple[int, int] | str | None = None,
        start: datetime | str | None = None,
        source: str = "stream",
        detector: Detector | None = None,
        pose: PoseNetwork | None = None,
    ) -> None:
        self._plan = plan = planner_of(detect, model, config, camera).plan(source := str(source))
        recording, self._source, self._own = Recording.typed(start, None, size), source, (detector, pose)
        started, self._size = recording.started, recording.size
        self._start = plan.camera.unix_time(started) if started else None
        if not started and any(kind.hours for kind in plan.kinds.values()):
            log.warning("The settings' hours are not applied to this stream, since it was given no start.")
        self._pipeline: CameraPipeline | None = None
        self._keypoints: KeypointTracker | None = None
        self._has_warned = False
        self._origin, self._time, self._frames, self._is_finished = 0.0, -math.inf, 0, False

    def push(self, image: ArrayLike, seconds: float) -> Analysis:
        """Analyse a picture of (height, width, 3) bytes, in OpenCV's order of blue, green and red."""
        frame = Frame(self._checked_time(seconds), _own_copy(image))
        if self._keypoints:
            raise BetimesError("this stream takes keypoints; make another for pictures")
        if not self._pipeline:
            perception = Perception.find(self._plan.perception, needs=self._plan.needs)
            self._pipeline = self._new_pipeline(with_own(perception, *self._own))
        result = self._pipeline.process(frame)
        if not self._has_warned and (problem := self._pipeline.past_limit or self._pipeline.misalignment):
            log.warning("%s: %s.", self._source, problem)
            self._has_warned = True
        return self._pushed(result, seconds)

    def push_keypoints(
        self, people: ArrayLike, seconds: float, ids: ArrayLike | None = None, boxes: ArrayLike | None = None
    ) -> Analysis:
        """Analyse (n, 17, 2 or 3) keypoints: COCO's order, pixels, and any score. Push empty frames too."""
        time, camera = self._checked_time(seconds), self._plan.camera
        if self._pipeline and not self._keypoints:
            raise BetimesError("this stream takes pictures; make another for keypoints")
        if self._plan.perception != "pose":
            raise BetimesError("this model works on silhouettes, and so needs pictures")
        if not self._size and (camera.zones or camera.lines):
            raise BetimesError("zones and lines need the size of the picture; give size, such as (768, 576)")
        self._keypoints = self._keypoints or KeypointTracker(self._size)
        self._pipeline = self._pipeline or self._new_pipeline(None)
        return self._pushed(self._pipeline.judge(self._keypoints.update(people, time, ids, boxes)), seconds)

    def finish(self) -> Analysis:
        """Decide and end every open incident, as the end of a file does."""
        closing = self._pipeline.finish() if self._pipeline and not self._is_finished else None
        self._is_finished = True
        return self._analysis(closing, []) if closing else Analysis([], [])

    def _new_pipeline(self, perception: Perception | None) -> CameraPipeline:
        return CameraPipeline(
            self._source, self._plan, perception, clock=clock_of(self._start, self._plan.camera)
        )

    def _checked_time(self, seconds: float) -> float:
        if self._is_finished:
            raise BetimesError("this stream has finished; make another")
        if not isinstance(seconds, Real) or not self._time < float(seconds) < math.inf:
            raise BetimesError(f"seconds must be a number that rises with each frame, and is {seconds!r}")
        if not self._frames:
            self._origin = float(seconds)
        return float(seconds) - self._origin

    def _pushed(self, result: FrameResult, seconds: float) -> Analysis:
        assert self._pipeline
        moment = Moment.of(self._source, self._frames, float(seconds), result, self._pipeline.measurements)
        self._time, self._frames = float(seconds), self._frames + 1
        return self._analysis(result, [moment])

    def _analysis(self, result: FrameResult, moments: list[Moment]) -> Analysis:
        start, name = self._start, self._plan.camera.given_name
        alerts = [
            replace(each, time=each.time + self._origin, utc=start and start + each.time, camera=name)
            for each in result.alerts
        ]
        return Analysis(alerts, moments)


def _own_copy(given: ArrayLike) -> Image:
    """The caller may decode the next frame into the same memory, while the pipeline still needs this one."""
    image = np.asarray(given)
    if (
        image.dtype != np.uint8
        or image.ndim < 2
        or image.shape[2:] not in ((), (1,), (3,), (4,))
        or not image.size
    ):
        raise BetimesError(f"a picture is (height, width, 3) of uint8, not {image.shape} of {image.dtype}")
    if problem := limits.oversize(*image.shape[1::-1]):
        raise BetimesError(problem)
    return image[..., :3].copy() if image.shape[2:] > (1,) else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)
