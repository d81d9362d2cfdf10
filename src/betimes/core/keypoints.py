"""These functions read and write COCO-17 keypoints, as other programs give them."""

import numpy as np
from numpy.typing import ArrayLike

from betimes.core import boxes
from betimes.core.errors import BetimesError
from betimes.core.types import JOINT_COUNT, Floats

NAMES = ["nose"] + [
    f"{side}_{part}"
    for part in ("eye", "ear", "shoulder", "elbow", "wrist", "hip", "knee", "ankle")
    for side in ("left", "right")
]
LEAST_JOINTS = 5
_LEAST_SCORE = 0.3
_MARGIN = 0.07  # of the joints' extent, for the crown, the hands and the feet


def numbers(given: ArrayLike, what: str) -> Floats:
    try:
        return np.array(given, float)
    except (TypeError, ValueError):
        raise BetimesError(f"{what} must be an array of numbers") from None


def joints_of(people: ArrayLike) -> Floats:
    """Return (n, 17, 2 or 3) keypoints as `Track.joints`. A low score, NaN or (0, 0) is an unseen joint."""
    points = numbers(people, "keypoints")
    if not points.size:
        return np.empty((0, JOINT_COUNT, 3))
    if points.ndim not in (2, 3) or points.shape[-2:] not in ((JOINT_COUNT, 2), (JOINT_COUNT, 3)):
        raise BetimesError(f"keypoints are (people, 17, 2 or 3), in COCO's order, not {points.shape}")
    points = points.reshape(-1, *points.shape[-2:])
    places = points[..., :2]
    is_seen = (
        np.isfinite(places).all(axis=2) & places.any(axis=2) & (points[..., 2:] >= _LEAST_SCORE).all(axis=2)
    )
    if is_seen.sum() >= LEAST_JOINTS and abs(places[is_seen]).max() < 2:
        raise BetimesError("these keypoints are shares of the picture; multiply them by its size in pixels")
    return np.where(is_seen[..., None], np.dstack([places, np.zeros(is_seen.shape)]), np.nan)


def keypoints_of(joints: Floats) -> Floats:
    """Return one person's joints as x, y and a score, which is 1 if seen, and otherwise 0 like x and y."""
    return np.column_stack([np.nan_to_num(joints[:, :2]), np.isfinite(joints[:, 0])])


def box_round(joints: Floats) -> Floats | None:
    """Return the box of a body, if enough of its joints are seen."""
    seen = joints[np.isfinite(joints[:, 0]), :2]
    if len(seen) < LEAST_JOINTS:
        return None
    return boxes.grown(np.concatenate([seen.min(axis=0), seen.max(axis=0)]), _MARGIN)
