"""These functions measure boxes given as (left, top, right, bottom)."""

import numpy as np

from betimes.core.types import FLOW_GRID, Floats


def extent(xyxy: Floats) -> Floats:
    """Width and height."""
    return xyxy[2:] - xyxy[:2]


def centre(xyxy: Floats) -> Floats:
    return (xyxy[:2] + xyxy[2:]) / 2


def longer_side(xyxy: Floats) -> float:
    left, top, right, bottom = xyxy.tolist()  # plain numbers are several times quicker
    return max(right - left, bottom - top, 1.0)


def area(xyxy: Floats) -> float:
    left, top, right, bottom = xyxy.tolist()
    return max(right - left, 0.0) * max(bottom - top, 0.0)


def shared_area(a: Floats, b: Floats) -> float:
    (left, top, right, bottom), other = a.tolist(), b.tolist()
    width = min(right, other[2]) - max(left, other[0])
    return max(width, 0.0) * max(min(bottom, other[3]) - max(top, other[1]), 0.0)


def iou(a: Floats, b: Floats) -> float:
    shared = shared_area(a, b)
    return shared / max(area(a) + area(b) - shared, 1e-9)


def share_inside(inner: Floats, outer: Floats) -> float:
    return shared_area(inner, outer) / max(area(inner), 1e-9)


def overlap(a: Floats, b: Floats) -> float:
    """Return the share of the smaller box that lies in the other."""
    return shared_area(a, b) / max(min(area(a), area(b)), 1e-9)


def union(a: Floats, b: Floats) -> Floats:
    return np.concatenate([np.minimum(a[:2], b[:2]), np.maximum(a[2:], b[2:])])


def grown(xyxy: Floats, share: float) -> Floats:
    """The box with a margin of `share` of its longer side all round."""
    margin = share * longer_side(xyxy)
    return xyxy + np.array([-margin, -margin, margin, margin])


def clipped(xyxy: Floats, size: tuple[int, int]) -> Floats:
    return np.minimum(np.maximum(xyxy, 0), size * 2)


def window(xyxy: Floats, size: tuple[int, int]) -> tuple[slice, slice]:
    """The rows and columns of a picture that a box covers; never empty."""
    left, top, right, bottom = [
        int(min(max(at, 0), end - 1)) for at, end in zip(xyxy.tolist(), size * 2, strict=True)
    ]
    return slice(top, bottom + 1), slice(left, right + 1)


def flow_cells(xyxy: Floats, size: tuple[int, int]) -> tuple[slice, slice]:
    """The same, in `Observation.flow`."""
    return window(xyxy * ([FLOW_GRID[0] / size[0], FLOW_GRID[1] / size[1]] * 2), FLOW_GRID)
