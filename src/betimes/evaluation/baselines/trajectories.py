"""This puts dense trajectories' shape, HOG, HOF and MBH in bags of words (Wang et al., 2013)."""

from collections.abc import Iterable, Iterator
from functools import partial

import cv2
import numpy as np

from betimes.core.types import Floats, Image
from betimes.evaluation.baselines.baseline import Baseline
from betimes.evaluation.baselines.words import fit_bag_svm

_STEPS = 4  # the paper follows a point for 0.6 s; this can speak in half of that
_SPACING, _MOST_BORN, _LEAST_FLOW = 4, 60, 0.4  # pixels
_BINS, _CELL = 8, 10
_CORNERS = np.array([[-1, -1], [1, -1], [-1, 1], [1, 1]]) * _CELL // 2
_PART = 2 * len(_CORNERS) * _BINS  # two cells in time, and four in space
_BOUNDS = np.cumsum([0, 2 * _STEPS, _PART, _PART, 2 * _PART]).tolist()
_WORDS = 120


def _orientations(across: Image, down: Image) -> Image:
    """(height, width, bins): the histogram of directions in the cell about each pixel."""
    length, angle = cv2.cartToPolar(across, down)
    bins = np.zeros((*length.shape, _BINS), np.float32)
    nearest = np.rint(angle * _BINS / (2 * np.pi)).astype(int) % _BINS
    np.put_along_axis(bins, nearest[..., None], length[..., None], axis=2)
    return np.maximum(cv2.blur(bins, (_CELL, _CELL)), 0)


def _gradients(image: Image) -> Image:
    return _orientations(*(cv2.Sobel(image, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1))))


def _at(image: Image, points: Floats) -> Floats:
    columns, rows = np.moveaxis(points.clip(0, np.subtract(image.shape[1::-1], 1)).astype(int), -1, 0)
    return image[rows, columns]


def _describe(frames: Iterable[Image]) -> Iterator[Floats]:
    before, rng = None, np.random.default_rng(0)
    cohorts: list[tuple[Floats, list[Floats], list[Floats]]] = []  # where they are; each step's move and look
    for frame in frames:
        ended = np.empty((0, _BOUNDS[-1]), np.float32)
        if before is not None:
            flow = cv2.calcOpticalFlowFarneback(before, frame, np.empty(0), 0.5, 3, 9, 2, 5, 1.1, 0)
            across, down = (cv2.medianBlur(each, 3) for each in cv2.split(flow))
            maps = np.dstack(
                [_gradients(before), _orientations(across, down), _gradients(across), _gradients(down)]
            )
            is_alive = (np.hypot(across, down) > _LEAST_FLOW) & (cv2.absdiff(frame, before) > 3)
            born = rng.permutation(np.argwhere(is_alive[::_SPACING, ::_SPACING]))[:_MOST_BORN]
            cohorts.append((born[:, ::-1] * float(_SPACING), [], []))
            for points, moves, looks in cohorts:
                looks.append(_at(maps, points[:, None] + _CORNERS))
                moves.append(_at(np.dstack([across, down]), points))
                points += moves[-1]
            if len(cohorts) == _STEPS:
                ended = _descriptors(*cohorts.pop(0)[1:])
        before = frame
        yield ended


def _descriptors(moves: list[Floats], looks: list[Floats]) -> Floats:
    shape = np.hstack(moves)
    halves = np.stack([sum(looks[: _STEPS // 2]), sum(looks[_STEPS // 2 :])], axis=1)
    parts = [part.reshape(len(shape), _PART) for part in np.split(halves, 4, axis=-1)]
    rooted = [np.sqrt(part / (part.sum(axis=1, keepdims=True) + 1e-6)) for part in parts]
    return np.hstack([shape / (np.abs(shape).sum(axis=1, keepdims=True) + 1e-6), *rooted]).astype(np.float32)


BASELINES = [
    Baseline("trajectories", "Trajectories", partial(fit_bag_svm, _WORDS, _BOUNDS), (3, 30), _describe, True)
]
