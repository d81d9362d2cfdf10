"""Weigh a grammar's steps as Markov logic weighs its formulas: by the conditional likelihood of the labels.

Each step is a formula, whose truth is its degree in a span's best parse. A step may then be skipped, at the
cost of its weight, unless the labels are described better with it required.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.optimize import minimize
from scipy.special import expit

from betimes.core.types import Floats
from betimes.training.rules.grammar import Grammar, Parser, label_bits

_PRIOR = 0.1  # the precision of a Gaussian prior on the weights
_LEAST_WEIGHT, _REPARSES = 0.1, 3
_THRESHOLDS = np.arange(0.5, 0.96, 0.05)


class Weighted(NamedTuple):
    """These are a grammar's fitted numbers, and how it then does on its own corpus."""

    weights: Floats
    required: tuple[bool, ...]
    threshold: float
    seen: Floats  # the probability of each production: in what share of the events it holds
    found: int
    false: int


def weighed(parser: Parser, grammar: Grammar) -> Weighted:
    is_event = parser.corpus.is_event
    weights: Floats = np.ones(len(grammar))
    for _ in range(_REPARSES):  # the best parse and the weights depend on each other
        truths = _best_parses(parser, grammar, weights)
        weights = _likeliest_weights(truths, is_event)
    choices = []
    for required in product((False, True), repeat=len(grammar)):
        degrees = np.minimum(truths @ weights / weights.sum(), truths[:, required].min(axis=1, initial=1))
        bits = np.array([label_bits(1.0 * (degrees >= each), is_event) for each in _THRESHOLDS])
        best = _THRESHOLDS[bits < bits.min() + 1e-6]
        threshold = round(float(np.quantile(best, 0.5, method="lower")), 2)
        choices.append((bits.min() + sum(required), required, threshold, degrees >= threshold))
    _, required, threshold, matches = min(choices, key=lambda choice: choice[0])
    found, seen = int(matches @ is_event), is_event @ (truths >= 0.5) / is_event.sum()
    return Weighted(weights / weights.mean(), required, threshold, seen, found, int(matches.sum()) - found)


def _best_parses(parser: Parser, grammar: Grammar, weights: Floats) -> Floats:
    """Return (spans, steps) degrees, by Viterbi's algorithm. A parse counts only if its last step holds."""
    corpus, truths = parser.corpus, parser.emissions(grammar[0])[:, None]
    ticks = np.arange(len(truths))
    for at, step in enumerate(grammar[1:], 1):
        earlier = sliding_window_view(np.r_[np.zeros(step.reach), truths @ weights[:at]][:-1], step.reach)
        truths = np.column_stack(
            [truths[ticks - step.reach + earlier.argmax(axis=1)], parser.emissions(step)]
        )
    truths = truths * (truths[:, -1:] >= 0.5)
    scores, best = truths @ weights, np.zeros((len(corpus.is_event) + 1, len(grammar)))
    is_peak = scores == np.append(corpus.peaks(scores), np.nan)[corpus.span_of]
    best[corpus.span_of[is_peak]] = truths[is_peak]
    return best[:-1]


def _likeliest_weights(truths: Floats, is_event: Floats) -> Floats:
    design = np.column_stack([truths, np.ones(len(truths))])
    prior = np.append(np.full(truths.shape[1], _PRIOR), 0)

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds = design @ weights
        value = np.logaddexp(0, odds).sum() - is_event @ odds + prior @ weights**2 / 2
        return value, (expit(odds) - is_event) @ design + prior * weights

    bounds = [(_LEAST_WEIGHT, None)] * truths.shape[1] + [(None, None)]
    return minimize(loss, np.ones(len(prior)), jac=True, bounds=bounds).x[:-1]
