"""This fits a hidden Markov model to each class (Yamato et al., 1992), or two layers (Oliver, 2004)."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np
from hmmlearn.hmm import GaussianHMM
from scipy.signal import lfilter
from scipy.special import softmax

from betimes.core.types import Floats
from betimes.evaluation.baselines.baseline import Baseline, Predictor, Segment, class_count
from betimes.evaluation.baselines.features import PROJECTIONS, projection

_SHRINKAGE = 0.3  # of each state's variance, toward that of all the rows
_WINDOW = 4  # steps that the first of two layers judges at a time


def _layer(segments: Sequence[Segment], states: int) -> Predictor:
    """It gives the log-likelihood of each step, given those before it."""
    spread = np.concatenate([segment.rows for segment in segments]).var(axis=0) + 1e-6
    models = []
    for label in range(class_count(segments)):
        own = [segment.rows for segment in segments if segment.label == label]
        rows = np.concatenate(own)
        count = max(min(states, len(rows) // 10), 1)
        model = GaussianHMM(
            count,
            n_iter=8,
            startprob_prior=2,
            transmat_prior=1.1,
            means_weight=0.01,
            init_params="c",
            random_state=0,
        )
        # Each state starts as one stage of the action.
        in_order = rows[np.argsort(np.concatenate([np.linspace(0, 1, len(each)) for each in own]))]
        model.means_ = np.array([stage.mean(axis=0) for stage in np.array_split(in_order, count)])
        model.startprob_, model.transmat_ = np.full(count, 1 / count), 0.8 * np.eye(count) + 0.2 / count
        models.append(model.fit(rows, list(map(len, own))))
    return lambda rows: np.column_stack([_filtered(model, rows, spread) for model in models])


def _filtered(model: GaussianHMM, rows: Floats, spread: Floats) -> Floats:
    """The forward recursion. hmmlearn gives only its total."""
    variances = (1 - _SHRINKAGE) * model.covars_.diagonal(axis1=1, axis2=2) + _SHRINKAGE * spread
    emitted = -((rows[:, None] - model.means_) ** 2 / variances + np.log(variances)).sum(axis=2) / 2
    belief, likelihoods = model.startprob_, emitted.max(axis=1)
    for step, likely in enumerate(np.exp(emitted - likelihoods[:, None])):
        total = belief @ likely
        likelihoods[step] += np.log(total)
        belief = (belief * likely / total) @ model.transmat_
    return likelihoods


def _on(segments: Sequence[Segment], change: Predictor, states: int) -> Predictor:
    layer = _layer([Segment(change(rows), label) for rows, label in segments], states)
    return lambda rows: layer(change(rows))


def _fit_one(segments: Sequence[Segment]) -> Callable[[tuple[str, int]], Predictor]:
    return lambda setting: _on(segments, projection(segments, setting[0]), setting[1])


def _fit_two(segments: Sequence[Segment]) -> Callable[[str], Predictor]:
    def predictor(kind: str) -> Predictor:
        first = _on(segments, projection(segments, kind), 3)
        return _on(
            segments, lambda rows: softmax(lfilter(np.ones(_WINDOW), _WINDOW, first(rows), axis=0), axis=1), 3
        )

    return predictor


BASELINES = [
    Baseline("hmm", "State models", _fit_one, list(product(PROJECTIONS, (3, 6))), needs_trimmed=True),
    Baseline("hmm-layered", "State models", _fit_two, PROJECTIONS, needs_trimmed=True),
]
