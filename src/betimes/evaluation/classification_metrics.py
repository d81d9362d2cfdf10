"""This measures how well clips are named, by their first alert and by the highest membership so far."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from betimes.datasets.labels import NOTHING
from betimes.evaluation.scoring import Match, Outcome, interval, share

SHARES = [tenths / 10 for tenths in range(1, 11)]


def naming_summary(outcomes: Sequence[Outcome], kinds: Sequence[str]) -> dict[str, Any]:
    """Clips with several events have no one name, and are left to the tallies of each kind."""
    single = [outcome for outcome in outcomes if len(outcome.clip.events) <= 1]
    taught = [outcome for outcome in single if _truth(outcome) in kinds]
    untaught = [outcome for outcome in single if _truth(outcome) not in (*kinds, NOTHING)]
    right = [outcome for outcome in taught if _first_said(outcome) == _truth(outcome)]
    nttods = [Match(o.clip, o.clip.events[0], o.alerts[0]).nttod for o in right]
    timed = [nttod for nttod in nttods if nttod is not None]
    best = {
        seen: sum(_best_so_far(outcome, seen) == _truth(outcome) for outcome in taught) for seen in SHARES
    }
    confusion = Counter((_truth(outcome), _first_said(outcome)) for outcome in single)
    return {
        "clips": len(taught),
        "first_alert_right": len(right),
        "first_alert_accuracy": share(len(right), len(taught)),
        "first_alert_interval": interval(len(right), len(taught)),
        "mean_nttod": round(fmean(timed), 3) if timed else None,
        "mean_nttod_interval": _mean_interval(timed),
        "by_share_observed": [
            {
                "share": seen,
                "right": count,
                "accuracy": share(count, len(taught)),
                "interval": interval(count, len(taught)),
            }
            for seen, count in best.items()
        ],
        "confusion": {
            truth: {said: confusion[truth, said] for said in (*kinds, NOTHING)}
            for truth in sorted(
                {truth for truth, _ in confusion}, key=lambda truth: (truth not in kinds, truth)
            )
        },
        "wrong": [
            {"video": o.clip.name, "said": _first_said(o)} for o in taught if _first_said(o) != _truth(o)
        ],
        "untaught_clips": len(untaught),
        "untaught_unconfirmed": sum(all(alert.stage != "confirmed" for alert in o.alerts) for o in untaught),
    }


def _truth(outcome: Outcome) -> str:
    return outcome.clip.events[0].label if outcome.clip.events else NOTHING


def _first_said(outcome: Outcome) -> str:
    return outcome.alerts[0].kind if outcome.alerts else NOTHING


def _best_so_far(outcome: Outcome, seen: float) -> str:
    """A tie names nothing."""
    start, end = outcome.clip.events[0].span or (0.0, outcome.seconds)
    frames = (outcome.times >= start) & (outcome.times <= start + seen * (end - start))
    peaks = {kind: curve[frames].max(initial=0) for kind, curve in outcome.curves.items()}
    best = [kind for kind, peak in peaks.items() if peak == max(peaks.values())]
    return best[0] if len(best) == 1 else NOTHING


def _mean_interval(values: Sequence[float]) -> tuple[float, float] | None:
    if len(set(values)) < 2:
        return None
    resampled = np.random.default_rng(0).choice(values, (1000, len(values)))
    low, high = np.quantile(resampled.mean(axis=1), [0.025, 0.975])
    return round(float(low), 3), round(float(high), 3)
