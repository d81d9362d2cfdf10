"""Geometry of boxes given as (left, top, right, bottom)."""

import numpy as np

from betimes.types import FLOW_GRID, Floats


def extent(xyxy: Floats) -> Floats:
    """Width and height."""
    return xyxy[2:] - xyxy[:2]


def centre(xyxy: Floats) -> Floats:
    return (xyxy[:2] + xyxy[2:]) / 2


def longer_side(xyxy: Floats) -> float:
    return float(max(xyxy[2] - xyxy[0], xyxy[3] - xyxy[1], 1.0))


def area(xyxy: Floats) -> float:
    return float(max(xyxy[2] - xyxy[0], 0.0) * max(xyxy[3] - xyxy[1], 0.0))


def shared_area(a: Floats, b: Floats) -> float:
    return area(np.concatenate([np.maximum(a[:2], b[:2]), np.minimum(a[2:], b[2:])]))


def iou(a: Floats, b: Floats) -> float:
    shared = shared_area(a, b)
    return shared / max(area(a) + area(b) - shared, 1e-9)


def share_inside(inner: Floats, outer: Floats) -> float:
    return shared_area(inner, outer) / max(area(inner), 1e-9)


def grown(xyxy: Floats, share: float) -> Floats:
    """The box with a margin of `share` of its longer side all round."""
    return xyxy + share * longer_side(xyxy) * np.array([-1.0, -1.0, 1.0, 1.0])


def clipped(xyxy: Floats, size: tuple[int, int]) -> Floats:
    return np.clip(xyxy, 0, size * 2)


def window(xyxy: Floats, size: tuple[int, int]) -> tuple[slice, slice]:
    """The rows and columns of a picture that a box covers; never empty."""
    left, top, right, bottom = clipped(xyxy, (size[0] - 1, size[1] - 1)).astype(int)
    return slice(top, bottom + 1), slice(left, right + 1)


def flow_cells(xyxy: Floats, size: tuple[int, int]) -> tuple[slice, slice]:
    """The same, in `Observation.flow`."""
    return window(xyxy * np.tile(np.divide(FLOW_GRID, size), 2), FLOW_GRID)
