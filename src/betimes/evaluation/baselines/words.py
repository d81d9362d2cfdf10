"""This makes bags of visual words, for methods that describe each step by local features."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin
from sklearn.svm import SVC

from betimes.core.types import Floats
from betimes.evaluation.baselines.baseline import Predictor, Rows, Segment
from betimes.evaluation.baselines.features import class_scores

_MOST_POINTS, _PREFIXES = 6000, 6


def counter(segments: Sequence[Segment], words: int, bounds: Sequence[int]) -> Callable[[Rows], Floats]:
    """To (steps, words), counted since the start. Each range of columns has a vocabulary of its own."""
    points = np.concatenate([step for segment in segments for step in segment.rows])
    points = np.random.default_rng(0).permutation(points)[:_MOST_POINTS]
    if not len(points):
        return lambda rows: np.zeros((len(rows), 1))
    count = min(words, len(points))
    means = KMeans(count, init="random", n_init=1, max_iter=12, random_state=0)
    parts = [(slice(*ends), means.fit(points[:, slice(*ends)]).cluster_centers_) for ends in pairwise(bounds)]

    def counted(rows: Rows) -> Floats:
        steps, own = np.repeat(np.arange(len(rows)), list(map(len, rows))), np.concatenate(rows)
        counts = np.zeros((len(rows), len(parts), count))
        for at, (columns, centres) in enumerate(parts if len(own) else ()):
            np.add.at(counts[:, at], (steps, pairwise_distances_argmin(own[:, columns], centres)), 1)
        return counts.reshape(len(rows), -1).cumsum(axis=0)

    return counted


def hellinger(counts: Floats) -> Floats:
    return np.sqrt(counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-9))


def fit_bag_svm(
    words: int, bounds: Sequence[int], segments: Sequence[Segment]
) -> Callable[[float], Predictor]:
    """Trained on beginnings too, as it will be asked about them."""
    counted = counter(segments, words, bounds)
    ends = [np.linspace(0, len(segment.rows) - 1, _PREFIXES + 1)[1:].astype(int) for segment in segments]
    bags = np.concatenate([counted(segment.rows)[own] for segment, own in zip(segments, ends, strict=True)])
    labels = np.repeat([segment.label for segment in segments], _PREFIXES)

    def predictor(cost: float) -> Predictor:
        classifier = SVC(C=cost, decision_function_shape="ovo").fit(hellinger(bags), labels)
        return lambda rows: (
            class_scores(classifier, hellinger(bag := counted(rows))) * bag.any(axis=1, keepdims=True)
        )

    return predictor
