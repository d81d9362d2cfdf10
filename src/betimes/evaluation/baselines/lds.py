"""This fits a linear dynamical system to each class's cues by least squares (Doretto et al., 2003)."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from betimes.core.types import Floats
from betimes.evaluation.baselines.baseline import Baseline, Predictor, Segment, class_count
from betimes.evaluation.baselines.features import PROJECTIONS, projection


def _system(runs: list[Floats], noise: float) -> Callable[[Floats], Floats]:
    """It gives the log-likelihood of each step, given those before it, by Kalman's filter."""
    mean = np.concatenate(runs).mean(axis=0)
    before, after = (np.concatenate([run[part] for run in runs]) - mean for part in (np.s_[:-1], np.s_[1:]))
    one, count = np.eye(len(mean)), max(len(before), 1)
    # The ridge keeps it stable, so that it is drawn back to its class's mean.
    forward = np.linalg.solve(before.T @ before + noise * count * one, before.T @ after).T
    errors = after - before @ forward.T

    def likelihoods(rows: Floats) -> Floats:
        state, doubt, found = np.zeros(len(mean)), before.T @ before / count, []
        for row in rows - mean:
            expected = doubt + noise * one
            surprise, gain = np.linalg.solve(expected, row - state), np.linalg.solve(expected, doubt).T
            found.append(-((row - state) @ surprise + np.linalg.slogdet(expected)[1]) / 2)
            state = forward @ (state + doubt @ surprise)
            doubt = forward @ (doubt - gain @ doubt) @ forward.T + errors.T @ errors / count
        return np.array(found)

    return likelihoods


def _fit(segments: Sequence[Segment]) -> Callable[[tuple[str, float]], Predictor]:
    def predictor(setting: tuple[str, float]) -> Predictor:
        projected = projection(segments, setting[0])
        runs = [(projected(rows), label) for rows, label in segments]
        noise = setting[1] * np.concatenate([run for run, _ in runs]).var(axis=0).mean() + 1e-6
        systems = [
            _system([run for run, own in runs if own == label], noise)
            for label in range(class_count(segments))
        ]

        def predict(rows: Floats) -> Floats:
            states = projected(rows)
            return np.column_stack([system(states) for system in systems])

        return predict

    return predictor


BASELINES = [
    Baseline("lds", "State models", _fit, list(product(PROJECTIONS, (0.1, 1.0))), needs_trimmed=True)
]
