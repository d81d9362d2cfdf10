"""This puts space-time interest points (Dollár et al., 2005) in growing bags of words (Ryoo, 2011)."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from betimes.core.types import Floats, Image
from betimes.evaluation.baselines.baseline import Baseline, Predictor, Segment, class_count
from betimes.evaluation.baselines.words import counter, fit_bag_svm, hellinger

_STEPS, _SIGMA = 4, 1.5  # of the filters in time, which trail, and in space
_GABOR = np.hanning(_STEPS + 2)[1:-1] * np.exp(2j * np.pi * np.arange(_STEPS) / _STEPS)
_LEAST_RESPONSE, _MOST_POINTS = 0.04, 25
_OFFSETS = np.arange(-9, 10, 3)
_WIDTH = _STEPS * len(_OFFSETS) ** 2
_WORDS, _STAGES, _BLOCK = 300, 8, 3


def _describe(frames: Iterable[Image]) -> Iterator[Floats]:
    recent: deque[Image] = deque(maxlen=_STEPS)
    for frame in frames:
        blurred = cv2.GaussianBlur(frame.astype(np.float32) / 255, (0, 0), _SIGMA)
        recent.extend([blurred] * (1 if recent else _STEPS))
        volume = np.stack(recent, axis=-1)
        response = np.abs(volume @ (_GABOR - _GABOR.mean())).astype(np.float32)
        is_peak = (response >= cv2.dilate(response, np.ones((5, 5)))) & (response > _LEAST_RESPONSE)
        rows, columns = np.argwhere(is_peak)[np.argsort(-response[is_peak])[:_MOST_POINTS]].T
        down, across = (
            (centres[:, None] + _OFFSETS).clip(0, limit - 1)
            for centres, limit in zip((rows, columns), frame.shape, strict=True)
        )
        cuboids = volume[down[:, :, None], across[:, None]]
        # What stands still is the room's, not the action's.
        changes = (cuboids - cuboids.mean(axis=-1, keepdims=True)).reshape(-1, _WIDTH)
        yield changes / (np.linalg.norm(changes, axis=1, keepdims=True) + 1e-6)


def _integral(counts: Floats, models: Floats) -> Floats:
    """The bag so far against each class's bag at whichever stage fits best."""
    distances = cdist(hellinger(counts), hellinger(models[:, 1:]).reshape(-1, counts.shape[1]), "sqeuclidean")
    return -distances.reshape(len(counts), len(models), -1).min(axis=2)


def _dynamic(counts: Floats, models: Floats) -> Floats:
    """Blocks of the clip are matched, in order, to spans of each class's stages, by dynamic programming."""
    firsts, lasts = np.triu_indices(_STAGES + 1, 1)
    spans = hellinger(models[:, lasts] - models[:, firsts])
    reached = np.zeros((len(models), _STAGES + 1))  # the least cost of the whole blocks, ending by each stage
    scores, since = np.zeros((len(counts), len(models))), np.zeros(counts.shape[1])
    for step, bag in enumerate(counts):
        costs = reached[:, firsts + 1] + ((spans - hellinger(bag - since)) ** 2).sum(axis=2)
        scores[step] = -costs.min(axis=1)
        if step % _BLOCK == _BLOCK - 1:
            reached, since = np.full_like(reached, np.inf), bag
            np.minimum.at(reached.T, lasts, costs.T)
            reached = np.minimum.accumulate(reached, axis=1)
    return scores


def _fit(
    match: Callable[[Floats, Floats], Floats], segments: Sequence[Segment]
) -> Callable[[int], Predictor]:
    def predictor(words: int) -> Predictor:
        counted = counter(segments, words, (0, _WIDTH))
        staged = []
        for segment in segments:
            counts = np.pad(counted(segment.rows), ((1, 0), (0, 0)))
            staged.append(
                counts[np.linspace(0, len(counts) - 1, _STAGES + 1).astype(int)] / (counts[-1].sum() + 1)
            )
        labels = np.array([segment.label for segment in segments])
        models = np.array(
            [np.array(staged)[labels == label].mean(axis=0) for label in range(class_count(segments))]
        )
        return lambda rows: match(bag := counted(rows), models) * bag.any(axis=1, keepdims=True)

    return predictor


BASELINES = [
    Baseline("stip", "Local features", partial(_fit, _integral), (100, _WORDS), _describe, True),
    Baseline("stip-dynamic", "Local features", partial(_fit, _dynamic), (100, _WORDS), _describe, True),
    Baseline(
        "stip-svm", "Local features", partial(fit_bag_svm, _WORDS, (0, _WIDTH)), (3, 30), _describe, True
    ),
]
