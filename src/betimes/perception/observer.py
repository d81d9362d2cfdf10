"""Turn one view's frames into observations, with only the trackers that its behaviours need."""

from collections.abc import Collection
from itertools import count

import numpy as np

from betimes.perception.borders import Borders
from betimes.perception.detectors import ObjectDetector, PoseDetector
from betimes.perception.exposure import Exposure
from betimes.perception.leftovers import Leftovers
from betimes.perception.motion import Motion, MotionSensor
from betimes.perception.noise import Denoiser
from betimes.perception.pose import PoseEstimator
from betimes.perception.tracker import PeopleTracker
from betimes.perception.vehicles import VehicleTracker
from betimes.types import Frame, Observation, Sort

_LOOK_EVERY = 0.06  # seconds
_BLACK_LEVEL, _FADE_SECONDS = 12, 5.0


class Observer:
    def __init__(
        self, sorts: Collection[Sort], detector: ObjectDetector | PoseDetector, pose: PoseEstimator
    ) -> None:
        self._sorts, self._detector, self._pose = sorts, detector, pose
        self._ids = count(1)
        self._borders, self._was_black = Borders((0, 0), (0, 0, 0, 0)), True
        self._start_view((0, 0))

    def _start_view(self, size: tuple[int, int]) -> None:
        self._size, self._looked_at = size, -np.inf
        self._sensor, self._exposure, self._denoiser = MotionSensor(), Exposure(), Denoiser()
        sorts, ids = self._sorts, self._ids
        namer = self._detector if isinstance(self._detector, ObjectDetector) else None
        self._people = PeopleTracker(self._detector, self._pose, ids, size) if "person" in sorts else None
        self._vehicles = VehicleTracker(namer, ids, size) if namer and "vehicle" in sorts else None
        self._leftovers = Leftovers(namer, ids) if "object" in sorts else None

    def update(self, frame: Frame) -> Observation:
        if not self._borders.still_hold(frame.image) or (
            self._was_black and Borders.of(frame.image) != self._borders
        ):
            self._borders = Borders.of(frame.image)
            self._start_view(self._borders.cut(frame.image).shape[1::-1])
        self._was_black = (
            self._was_black and frame.time < _FADE_SECONDS and frame.image[::16, ::16].mean() < _BLACK_LEVEL
        )  # as in a fade-in
        return self._borders.restore(self._observe(Frame(frame.time, self._borders.cut(frame.image))))

    def _observe(self, frame: Frame) -> Observation:
        time, motion = frame.time, None
        if time - self._looked_at >= _LOOK_EVERY:
            self._looked_at = time
            motion = self._look(self._denoiser(self._exposure(frame)))
        things = [t for tracker in (self._vehicles, self._leftovers) if tracker for t in tracker.tracks(time)]
        return Observation(
            time,
            self._size,
            self._people.tracks(time) if self._people else (),
            motion.grid() if motion else None,
            *(self._people.detected(time) if self._people else (None, None)),
            is_new_view=bool(motion and motion.is_new_view),
            things=tuple(things),
        )

    def _look(self, frame: Frame) -> Motion:
        motion = self._sensor.update(
            frame, *(self._people.occupied(frame.time) if self._people else ((), ()))
        )
        if self._people:
            self._people.update(frame, motion)
        if self._vehicles:
            self._vehicles.update(frame, motion)
        if self._leftovers:
            people = self._people.tracks(frame.time) if self._people else ()
            self._leftovers.update(frame, [person.xyxy for person in people], motion.is_new_view)
        return motion
