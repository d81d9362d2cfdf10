"""These ROC and AMOC curves show what moving the early threshold buys, clip by clip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from betimes.evaluation.scoring import AFTER_SECONDS, BEFORE_SECONDS, Outcome

_THRESHOLDS = 400


@dataclass(frozen=True)
class Tradeoff:
    """A trade-off gives the events found, and their earliness, at each rate of false alarms."""

    roc: list[tuple[float, float]]  # share of the other clips that pass a threshold; share of events that do
    amoc: list[tuple[float, float]]  # the same share; mean NTtoD, a miss or a late alert counting as 1

    @property
    def area(self) -> float:
        false, found = np.transpose(self.roc)
        return round(float(np.trapezoid(found, false)), 4)


def tradeoff(outcomes: Sequence[Outcome], kind: str) -> Tradeoff | None:
    """None unless there are clips both with and without this kind."""
    quiet, events = [], []
    for outcome in outcomes:
        curve = outcome.curves.get(kind, 0 * outcome.times)
        spans = [event.span for event in outcome.clip.events if event.label == kind]
        quiet += [] if spans else [curve.max()]
        for span in spans:
            start, end = span or (0.0, outcome.seconds)
            frames = (outcome.times >= start - BEFORE_SECONDS) & (outcome.times <= end + AFTER_SECONDS)
            shares = np.clip((outcome.times[frames] - start) / max(end - start, 1e-9), 0, 1)
            events.append((span, np.maximum.accumulate(np.append(0, curve[frames])), np.r_[0, shares, 1]))
    if not quiet or not events:
        return None
    peaks = np.array([so_far[-1] for _, so_far, _ in events])
    levels = np.nextafter(np.unique(np.r_[quiet, peaks]), np.inf)  # each just above some clip's peak
    thresholds = np.r_[np.inf, levels[:: -(len(levels) // _THRESHOLDS + 1)], 0]
    false, found = (
        (np.array(values)[:, None] >= thresholds).mean(axis=0).tolist() for values in (quiet, peaks)
    )
    nttods = [shares[np.searchsorted(so_far, thresholds)] for span, so_far, shares in events if span]
    amoc = list(zip(false, np.mean(nttods, axis=0).tolist(), strict=True)) if nttods else []
    return Tradeoff(list(zip(false, found, strict=True)), amoc)


def frame_area(outcomes: Sequence[Outcome], kind: str) -> float | None:
    """The area under the ROC curve of all frames pooled. None unless labels mark some, and not all."""
    inside, outside = [], []
    for outcome in outcomes:
        spans = [event.span for event in outcome.clip.events if event.label == kind]
        if None in spans:
            return None
        marked = np.zeros(len(outcome.times), bool)
        for start, end in filter(None, spans):
            marked |= (outcome.times >= start - 1e-6) & (outcome.times < end - 1e-6)
        curve = outcome.curves.get(kind, 0 * outcome.times)
        inside += curve[marked].tolist()
        outside += curve[~marked].tolist()
    if not inside or not outside:
        return None
    below = sum(np.searchsorted(sorted(outside), inside, side).mean() for side in ("left", "right"))
    return round(float(below / 2 / len(outside)), 4)
