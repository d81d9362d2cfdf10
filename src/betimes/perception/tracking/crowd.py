"""Follow small, upright people in a busy view by their boxes, course and clothes.

They cross too often for overlap alone to tell them apart, and their skeletons cost more than they tell.
"""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.types import JOINT_COUNT, Floats, Frame, Image, Track
from betimes.perception.models.yolox import Detection
from betimes.perception.motion.sensor import Motion
from betimes.perception.tracking.core import Lifespan, Phase, associate

_BUSY_PEOPLE, _BUSY_SECONDS = 4, 30.0
_SMALL_SHARE, _UPRIGHT = 0.33, 1.6  # of the picture's height; height over width
_BIRTH_SCORE, _SURE_SCORE = 0.5, 0.8
_LIFESPAN = Lifespan(tentative=0.6, confirmed=0.35, coasting=4.0)  # since the last detection
# In body heights.
_REACH, _REACH_A_SECOND, _EARNING_DISTANCE, _GOING_DOWN_SPEED = 0.35, 0.4, 0.12, 0.5
_CLOTHES_COST, _MOST_COST = 0.04, 2.1


class Walker:
    """A walker is one person of a crowd, known by box, course and clothes."""

    def __init__(self, time: float, xyxy: Floats, clothes: Floats, id: int | None = None) -> None:
        self.id, self.xyxy, self.clothes = id, xyxy, clothes
        self.flow: Floats = np.full((3, 2), np.nan)
        self.seen_at = self._time = time
        self.is_going_down = False
        self._origin, self._velocity, self._sightings = boxes.centre(xyxy), np.zeros(2), 1

    def coast(self, time: float, motion: Motion, size: tuple[int, int]) -> None:
        self.xyxy = self.xyxy + np.tile(self._velocity * (time - self._time), 2)
        if time - self.seen_at > 1:
            self._velocity *= 0.5 ** (time - self._time)
        self._time = time
        if self.is_in(size):
            self.flow = motion.velocity(boxes.clipped(self.xyxy, size))
        sinking = (self.flow[2, 1] - self._velocity[1]) / self._height
        self.is_going_down = self.is_shown and self.flow[1, 1] > 0 and sinking > _GOING_DOWN_SPEED

    def cost(self, found: Detection, clothes: Floats) -> float:
        unseen_for = self._time - self.seen_at
        offset = (boxes.centre(found.xyxy) - boxes.centre(self.xyxy)) * [1, 1.3] / self._height
        away = float(np.hypot(*offset)) / (_REACH + _REACH_A_SECOND * unseen_for)
        if away > 1.3:
            return _MOST_COST
        growth = abs(np.log(max(boxes.extent(found.xyxy)[1], 1) / self._height))
        unlike = _CLOTHES_COST * np.linalg.norm(clothes - self.clothes, axis=1).mean()
        doubts = 0.1 * min(unseen_for, 2) + (0.0 if self.id else 0.3) + (0.2 if found.score < 0.4 else 0.0)
        return min(away + growth + unlike + doubts, _MOST_COST)

    def take(self, found: Detection, clothes: Floats | None) -> None:
        unseen_for = max(self._time - self.seen_at, 0.05)
        error = boxes.centre(found.xyxy) - boxes.centre(self.xyxy)
        self._velocity += max(0.2, 1 / self._sightings) * error / unseen_for
        centre = boxes.centre(self.xyxy) + error * (0.7 if unseen_for < 0.2 else 1)
        half = (0.6 * boxes.extent(self.xyxy) + 0.4 * boxes.extent(found.xyxy)) / 2
        self.xyxy, self.seen_at = np.r_[centre - half, centre + half], self._time
        self._sightings += 1
        if clothes is not None:
            self.clothes = self.clothes + 0.15 * (clothes - self.clothes)

    @property
    def _height(self) -> float:
        return max(float(boxes.extent(self.xyxy)[1]), 1.0)

    @property
    def has_walked(self) -> bool:
        """A signpost never does."""
        gone = np.linalg.norm(boxes.centre(self.xyxy) - self._origin)
        return self._sightings >= 3 and bool(gone > _EARNING_DISTANCE * self._height)

    @property
    def phase(self) -> Phase:
        return _LIFESPAN.phase(self.id is not None, self._time - self.seen_at)

    @property
    def is_shown(self) -> bool:
        return self.phase is Phase.CONFIRMED

    def is_in(self, size: tuple[int, int]) -> bool:
        centre = boxes.centre(self.xyxy)
        return bool(((centre > 0) & (centre < size)).all())

    def as_track(self, time: float) -> Track:
        assert self.id is not None
        joints = np.full((JOINT_COUNT, 3), np.nan, np.float32)
        return Track(
            self.id, self.xyxy.astype(np.float32), joints, self.flow.astype(np.float32), self._time == time
        )


class Crowd:
    """This follows the walkers of a busy view."""

    def __init__(self, ids: Iterator[int], size: tuple[int, int]) -> None:
        self._ids, self._size = ids, size
        self._busy_until = -np.inf
        self.walkers: list[Walker] = []

    def coast(self, time: float, motion: Motion) -> list[Walker]:
        """Returns, and gives up, those who may be falling: they are worth a skeleton."""
        for walker in self.walkers:
            walker.coast(time, motion, self._size)
        going_down = [walker for walker in self.walkers if walker.is_going_down]
        self.walkers = [
            walker
            for walker in self.walkers
            if not walker.is_going_down and walker.is_in(self._size)
            if walker.phase is not Phase.LOST
        ]
        return going_down

    def note(self, time: float, detections: Sequence[Detection]) -> None:
        if (
            sum(
                found.score >= _BIRTH_SCORE and self._is_small_and_upright(found.xyxy) for found in detections
            )
            >= _BUSY_PEOPLE
        ):
            self._busy_until = time + _BUSY_SECONDS

    def suits(self, time: float, xyxy: Floats) -> bool:
        return time < self._busy_until and self._is_small_and_upright(xyxy)

    def adopt(self, frame: Frame, xyxy: Floats, id: int) -> None:
        self.walkers.append(Walker(frame.time, xyxy, _clothes(frame.image, xyxy), id))

    def claim(self, frame: Frame, detections: Sequence[Detection]) -> list[Detection]:
        """Take the detections that are walkers, and return the rest."""
        if not self.walkers and frame.time >= self._busy_until:
            return list(detections)
        dressed = [(found, _clothes(frame.image, found.xyxy)) for found in detections]
        pairs, left = associate(self.walkers, dressed, lambda walker, each: -walker.cost(*each), -_MOST_COST)
        for walker, (found, clothes) in pairs:
            is_clear = all(other is found or boxes.iou(other.xyxy, found.xyxy) < 0.1 for other in detections)
            walker.take(found, clothes if is_clear else None)
            if not walker.id and (walker.has_walked or found.score >= _SURE_SCORE):
                walker.id = next(self._ids)
        for found, clothes in left:
            if found.score >= _BIRTH_SCORE and self.suits(frame.time, found.xyxy):
                self.walkers.append(Walker(frame.time, found.xyxy, clothes))
        return [found for found, _ in left if not self.suits(frame.time, found.xyxy)]

    def _is_small_and_upright(self, xyxy: Floats) -> bool:
        width, height = boxes.extent(xyxy)
        return bool(_UPRIGHT * width < height < _SMALL_SHARE * self._size[1])


def _clothes(image: Image, xyxy: Floats) -> Floats:
    """(6, 3): the colour of six bands down the middle of a box. Lightness counts half: light changes."""
    inner = xyxy + np.tile(boxes.extent(xyxy), 2) * [0.3, 0.1, -0.3, -0.1]
    left, top, right, bottom = np.clip(inner, 0, np.tile(image.shape[1::-1], 2) - 1).astype(int)
    bands = cv2.resize(image[top : bottom + 1, left : right + 1], (1, 6), interpolation=cv2.INTER_AREA)
    return cv2.cvtColor(bands, cv2.COLOR_BGR2LAB)[:, 0] * np.array([0.5, 1, 1])
