"""Find people who are not upright. The detector knows standing bodies best, so the picture is turned."""

from dataclasses import replace
from itertools import cycle
from typing import NamedTuple

import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Image
from betimes.perception.models.blazepose import Crop, PoseEstimator, Skeleton
from betimes.perception.models.yolox import ObjectDetector

TURNS = (90, -90, 180, 45, -45, 135, -135)
_LEAST_SCORE, _MOST_TRIED = 0.3, 2
_CLOSE_UP = 1.3
_LARGE_INPUT, _CLOSE_UP_INPUT = 320, 256  # pixels enough for a large shape, and for one body


class Find(NamedTuple):
    """A find is a skeleton and its score."""

    skeleton: Skeleton
    score: float


class RotatedDetector:
    """This runs the detector on a turned picture."""

    def __init__(self, detector: ObjectDetector, pose: PoseEstimator) -> None:
        self._detector, self._pose = detector, pose
        self._turns = cycle(TURNS)

    def look(self, image: Image, understood: list[Floats], degrees: float | None = None) -> list[Find]:
        """At the next turn, unless a large shape suggests one. Anyone `understood` is passed over."""
        side = ObjectDetector.INPUT if degrees is None else _LARGE_INPUT
        degrees = next(self._turns) if degrees is None else degrees
        size = np.array(image.shape[1::-1])
        view = Crop(size / 2, float(size.max()) * (1.1 if degrees % 90 else 1), np.radians(degrees))
        crops = [
            (crop, score)
            for crop, score in self._people_in(image, view, side)
            if score >= _LEAST_SCORE and not any(_is_about(crop, xyxy) for xyxy in understood)
        ]
        finds = [(self._skeleton(image, crop), score) for crop, score in crops[:_MOST_TRIED]]
        return [Find(skeleton, score) for skeleton, score in finds if skeleton]

    def second_opinion(self, image: Image, crop: Crop) -> float:
        """The detector's score for a body, seen close up and the right way up."""
        seen = self._people_in(image, replace(crop, side=crop.side * _CLOSE_UP), _CLOSE_UP_INPUT)
        near = (score for found, score in seen if np.hypot(*(found.centre - crop.centre)) < 0.25 * crop.side)
        return max(near, default=0.0)

    def _people_in(self, image: Image, view: Crop, side: int) -> list[tuple[Crop, float]]:
        matrix = view.to_picture(side)
        return [
            (
                Crop(
                    matrix @ [*boxes.centre(found.xyxy), 1],
                    1.4 * boxes.longer_side(found.xyxy) * view.side / side,
                    view.angle,
                ),
                found.score,
            )
            for found in self._detector(view.cut(image, side, fill=114), side)
        ]

    def _skeleton(self, image: Image, crop: Crop) -> Skeleton | None:
        ways = [self._pose(image, replace(crop, angle=crop.angle + turn)) for turn in (0, np.pi)]
        fitting = [way for way in ways if way and _is_about(crop, way.xyxy)]
        return max(fitting, key=lambda skeleton: skeleton.quality, default=None)


def _is_about(crop: Crop, xyxy: Floats) -> bool:
    """The same place, and about the same size."""
    length = crop.side / 1.4
    is_there = np.hypot(*(boxes.centre(xyxy) - crop.centre)) < 0.3 * length
    return bool(is_there and 0.6 * length < boxes.longer_side(xyxy) < 1.6 * length)
