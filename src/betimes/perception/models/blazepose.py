"""BlazePose finds one skeleton in one crop, which is turned so that the body is upright."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Image
from betimes.perception.models.runtime import Network, sigmoid

_INPUT = 256
_COCO_LANDMARKS = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
_BODY_LANDMARKS, _HIP_CENTRE, _SCALE_POINT = 33, 33, 34
_MIN_PRESENCE = 0.5
_MIN_VISIBILITY = 0.3
_MIN_JOINTS = 5


@dataclass(frozen=True)
class Crop:
    """A crop is a turned square of a picture."""

    centre: Floats
    side: float
    angle: float  # radians, clockwise from straight up to where the head is

    @classmethod
    def around(cls, xyxy: Floats, degrees: float) -> Self:
        return cls(boxes.centre(xyxy), 1.4 * boxes.longer_side(xyxy), np.radians(degrees))

    @classmethod
    def from_landmarks(cls, hips: Floats, scale_point: Floats) -> Self:
        right, down = scale_point - hips
        return cls(hips, 2.5 * float(np.hypot(right, down)), float(np.arctan2(right, -down)))

    @property
    def is_upright(self) -> bool:
        return abs(self.angle) < np.pi / 4

    def to_picture(self, pixels: int = _INPUT) -> Floats:
        """(2, 3): maps the network's pixels to the picture's."""
        cos, sin = np.cos(self.angle), np.sin(self.angle)
        turn = np.array([[cos, -sin], [sin, cos]]) * self.side / pixels
        return np.column_stack([turn, self.centre - turn.sum(axis=1) * pixels / 2])

    def cut(self, image: Image, pixels: int = _INPUT, fill: int = 0) -> Image:
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(
            image, self.to_picture(pixels), (pixels, pixels), flags=flags, borderValue=(fill,) * 3
        )


@dataclass(frozen=True)
class Skeleton:
    """A skeleton is one answer of the pose network."""

    joints: Floats  # as `Track.joints`
    xyxy: Floats
    quality: float  # 0..1
    next_crop: Crop


EstimatePose = Callable[[Image, Crop], Skeleton | None]


class PoseEstimator:
    """The estimator runs BlazePose's landmark network."""

    def __init__(self, weights: Path, threads: int = 1) -> None:
        self._network = Network(weights, ["Identity", "Identity_1"], threads=threads)

    def __call__(self, image: Image, crop: Crop) -> Skeleton | None:
        matrix, pixels = crop.to_picture(), crop.cut(image)
        raw, (presence,) = self._network(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), 1 / 255)
        if presence < _MIN_PRESENCE:
            return None
        raw = raw.reshape(-1, 5)
        points = raw[:, :2] @ matrix[:, :2].T + matrix[:, 2]
        size = (image.shape[1], image.shape[0])
        in_picture = np.all((points >= 0) & (points < size), axis=1)
        visibility = sigmoid(raw[:, 3])
        seen = (in_picture & (visibility >= _MIN_VISIBILITY))[_COCO_LANDMARKS]
        if seen.sum() < _MIN_JOINTS:
            return None
        joints = np.column_stack([points, raw[:, 2] * crop.side / _INPUT])[_COCO_LANDMARKS]
        joints[~seen] = np.nan
        body = points[:_BODY_LANDMARKS]
        outline = boxes.grown(np.concatenate([body.min(axis=0), body.max(axis=0)]), 0.06)
        quality = presence * visibility[_COCO_LANDMARKS][in_picture[_COCO_LANDMARKS]].mean()
        next_crop = Crop.from_landmarks(points[_HIP_CENTRE], points[_SCALE_POINT])
        return Skeleton(joints, boxes.clipped(outline, size), float(quality), next_crop)
