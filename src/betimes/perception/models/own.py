"""These adapters let a user's own detector or pose network stand in for the shipped one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from betimes.core import boxes, keypoints
from betimes.core.errors import BetimesError
from betimes.core.types import HIPS, SHOULDERS, Image
from betimes.perception.models.blazepose import Crop, Skeleton
from betimes.perception.models.yolox import Detection


@dataclass(frozen=True)
class OwnDetector:
    """This wraps a function from a picture to (n, 5) boxes and scores of people."""

    find: Callable[[Image], ArrayLike]

    def __call__(self, image: Image) -> list[Detection]:
        rows = keypoints.numbers(self.find(image), "what a detector returns")
        if rows.size and (rows.shape[1:] != (5,) or not np.isfinite(rows).all()):
            raise BetimesError(
                f"a detector returns (people, 5): left, top, right, bottom, score; not {rows.shape}"
            )
        return [
            Detection(boxes.clipped(row[:4], image.shape[1::-1]), float(row[4])) for row in rows if rows.size
        ]


@dataclass(frozen=True)
class OwnPoseEstimator:
    """This wraps a function from an upright crop of one person to their keypoints, or to None."""

    estimate: Callable[[Image], ArrayLike | None]

    def __call__(self, image: Image, crop: Crop) -> Skeleton | None:
        given = self.estimate(crop.cut(image))
        if given is None or not len(everyone := keypoints.joints_of(given)):
            return None
        joints, matrix, size = everyone[0], crop.to_picture(), image.shape[1::-1]
        joints[:, :2] = joints[:, :2] @ matrix[:, :2].T + matrix[:, 2]
        joints[~((joints[:, :2] >= 0) & (joints[:, :2] < size)).all(axis=1)] = np.nan
        if (xyxy := keypoints.box_round(joints)) is None:
            return None
        right, down, _ = joints[SHOULDERS].mean(axis=0) - joints[HIPS].mean(axis=0)
        degrees = np.degrees(crop.angle if np.isnan(right) else np.arctan2(right, -down))
        quality = float(np.isfinite(joints[:, 0]).mean())
        return Skeleton(joints, boxes.clipped(xyxy, size), quality, Crop.around(xyxy, degrees))
