"""This finds the nearest exemplar of our cues by open-ended time warping (Tormene et al., 2009)."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from dtaidistance import dtw_ndim

from betimes.core.types import Floats
from betimes.evaluation.baselines.baseline import Baseline, Predictor, Segment, class_count
from betimes.evaluation.baselines.features import PROJECTIONS, projection


def _distances(seen: Floats, exemplar: Floats, starts_anywhere: bool) -> Floats:
    """Of each beginning of `seen`, to whichever beginning of the exemplar is nearest, for each step taken."""
    slack = (0, 0, len(exemplar) // 2 * starts_anywhere, 0)
    squared = dtw_ndim.warping_paths_fast(seen, exemplar, psi=slack)[1][1:, 1:] ** 2
    steps = np.arange(1, len(seen) + 1)[:, None]
    return (squared / (steps if starts_anywhere else steps + np.arange(1, len(exemplar) + 1))).min(axis=1)


def _fit(segments: Sequence[Segment]) -> Callable[[tuple[str, bool]], Predictor]:
    def predictor(setting: tuple[str, bool]) -> Predictor:
        projected, starts_anywhere = projection(segments, setting[0]), setting[1]  # as a cycle may
        exemplars = [(projected(segment.rows), segment.label) for segment in segments]

        def predict(rows: Floats) -> Floats:
            seen, nearest = projected(rows), np.full((class_count(segments), len(rows)), np.inf)
            for exemplar, label in exemplars:
                nearest[label] = np.minimum(nearest[label], _distances(seen, exemplar, starts_anywhere))
            return -np.log(nearest.T + 1e-6)

        return predict

    return predictor


BASELINES = [
    Baseline("dtw", "Exemplars", _fit, list(product(PROJECTIONS, (False, True))), needs_trimmed=True)
]
