"""Methods are compared by these figures, which are the same for ours and for every other."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from betimes.evaluation.classification_metrics import naming_summary
from betimes.evaluation.scoring import Outcome
from betimes.evaluation.tradeoffs import tradeoff

FALSE_SHARE = 0.05  # of the other clips: the error rate that is made equal for all methods
_AMOC_SHARES = np.linspace(0, 0.5, 51)


class Earliness(NamedTuple):
    """These are means over the labels. A miss, or an alert after the end, has an NTtoD of 1."""

    equal_error_rate: float | None = None  # where misses and false alarms are equally common
    nttod_there: float | None = None
    found: float | None = None  # at `FALSE_SHARE`
    nttod: float | None = None
    amoc: Sequence[tuple[float, float]] = ()

    @property
    def loss(self) -> float:
        return (self.nttod or 0.0) + (self.equal_error_rate or 0.0)


def earliness(outcomes: Sequence[Outcome], labels: Sequence[str]) -> Earliness:
    figures, amocs = [], []
    for curves in filter(None, (tradeoff(outcomes, label) for label in labels)):
        false, found = np.transpose(curves.roc)
        nttods = np.array([nttod for _, nttod in curves.amoc] or [np.nan] * len(false))
        errors = np.maximum(false, 1 - found)
        equal = np.flatnonzero(errors <= errors.min() + 1e-9)[-1]  # the lowest such threshold
        allowed = np.searchsorted(false, [FALSE_SHARE, *_AMOC_SHARES], "right") - 1
        figures.append([errors[equal], nttods[equal], found[allowed[0]], nttods[allowed[0]]])
        amocs.append(nttods[allowed[1:]])
    if not figures:
        return Earliness()
    rate, there, found_share, nttod = (
        None if np.isnan(m) else round(float(m), 3) for m in np.mean(figures, axis=0)
    )
    amoc = zip(_AMOC_SHARES.round(2).tolist(), np.mean(amocs, axis=0).round(3).tolist(), strict=True)
    return Earliness(rate, there, found_share, nttod, [] if nttod is None else list(amoc))


def accuracies(outcomes: Sequence[Outcome], labels: Sequence[str]) -> list[tuple[float, float]]:
    """By the share observed. One label alone cannot be named wrongly, and so has none."""
    rows = naming_summary(outcomes, labels)["by_share_observed"] if len(labels) > 1 else []
    return [(row["share"], row["accuracy"]) for row in rows if row["accuracy"] is not None]


def mean_accuracy(outcomes: Sequence[Outcome], labels: Sequence[str]) -> float:
    return fmean([accuracy for _, accuracy in accuracies(outcomes, labels)] or [0.0])


class Standing(NamedTuple):
    """This holds one method's figures in a comparison."""

    named: list[Outcome]
    detected: list[Outcome]
    fitting: float  # CPU seconds, for one fold
    running: float  # for all the clips

    def as_dict(self, labels: Sequence[str]) -> dict[str, Any]:
        early = earliness(self.detected, labels)
        return {
            "accuracy_by_share": accuracies(self.named, labels),
            "equal_error_rate": early.equal_error_rate,
            "nttod_at_equal_error_rate": early.nttod_there,
            "found_at_5_percent_false": early.found,
            "nttod_at_5_percent_false": early.nttod,
            "amoc": early.amoc,
            "fit_seconds": round(self.fitting, 2),
            "cpu_seconds_a_second": round(self.running / sum(outcome.seconds for outcome in self.named), 4),
        }
