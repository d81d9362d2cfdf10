"""This is the max-margin early event detector (Hoai and De la Torre, 2012), on our cues.

Its constraints are sampled, each with a slack of its own, so that a linear SVM solves them in place of
cutting planes. A partial event must beat nothing at all, and its own earlier parts: the later, the more so.
"""

from collections.abc import Callable, Sequence

import numpy as np
from sklearn.svm import LinearSVC

from betimes.core.types import Floats, Ints
from betimes.evaluation.baselines.baseline import Baseline, Predictor, Segment, class_count
from betimes.evaluation.baselines.features import labelled_rows, standardiser

_LENGTHS = 2, 4, 8, 16, 32  # steps, of the windows searched
_PARTS, _MOST_OTHERS = 8, 2500


def _windows(rows: Floats, ends: Ints, lengths: Ints | int) -> Floats:
    """The mean row of each window, then its length, and a constant."""
    sums, starts = np.pad(rows.cumsum(axis=0), ((1, 0), (0, 0))), np.maximum(ends + 1 - lengths, 0)
    counts = (ends + 1 - starts)[:, None]
    means = (sums[ends + 1] - sums[starts]) / counts / np.sqrt(rows.shape[1])
    return np.hstack([means, np.log(counts) / 3, np.ones(counts.shape)])


def _all_windows(rows: Floats) -> Floats:
    return np.array([_windows(rows, np.arange(len(rows)), length) for length in _LENGTHS])


def _fit(segments: Sequence[Segment]) -> Callable[[float], Predictor]:
    standard, rng = standardiser(labelled_rows(segments)[0]), np.random.default_rng(0)
    shares, labels = np.arange(1, _PARTS + 1) / _PARTS, np.array([segment.label for segment in segments])
    parts, searched = [], []
    for rows in (standard(segment.rows) for segment in segments):
        ends = np.ceil(shares * len(rows)).astype(int) - 1
        parts.append(_windows(rows, ends, np.minimum(ends + 1, _LENGTHS[-1])))
        searched.append(rng.permutation(np.concatenate(_all_windows(rows)))[:_MOST_OTHERS])

    def detector(label: int, cost: float) -> Floats:
        own = np.array(parts)[labels == label]
        others = rng.permutation(np.concatenate([searched[at] for at in np.flatnonzero(labels != label)]))
        others = others[:_MOST_OTHERS]
        later = own[:, _PARTS // 2 :] - own[:, : _PARTS // 2]
        above = np.concatenate([*own, *(2 * later)])  # half of an event is worth half of the margin
        weights = np.r_[np.tile(shares, len(own)), np.tile(shares[_PARTS // 2 :], len(own)) / _PARTS]
        classifier = LinearSVC(C=cost, fit_intercept=False, dual=False, tol=0.01).fit(
            np.vstack([above, others]),
            np.r_[np.ones(len(above)), np.zeros(len(others))],
            np.r_[weights / weights.sum(), np.full(len(others), 1 / len(others))],
        )
        return classifier.coef_[0]

    def predictor(cost: float) -> Predictor:
        detectors = np.column_stack([detector(label, cost) for label in range(class_count(segments))])
        return lambda rows: (_all_windows(standard(rows)) @ detectors).max(axis=0)

    return predictor


BASELINES = [Baseline("mmed", "Early detection", _fit, (10, 100, 1000))]
