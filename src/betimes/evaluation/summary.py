"""This gathers everything that `evaluate --json` prints."""

from collections.abc import Sequence
from typing import Any

from betimes.evaluation.classification_metrics import naming_summary
from betimes.evaluation.scoring import Outcome, tally
from betimes.evaluation.tradeoffs import frame_area, tradeoff


def summarise(outcomes: Sequence[Outcome], kinds: Sequence[str], method: str) -> dict[str, Any]:
    return {
        "method": method,
        "clips": len(outcomes),
        "hours": round(sum(outcome.seconds for outcome in outcomes) / 3600, 4),
        "kinds": {kind: _of_kind(outcomes, kind) for kind in kinds},
        "naming": naming_summary(outcomes, kinds),
    }


def _of_kind(outcomes: Sequence[Outcome], kind: str) -> dict[str, Any]:
    curves = tradeoff(outcomes, kind)
    return {
        "early": tally(outcomes, kind, "early").as_dict(),
        "confirmed": tally(outcomes, kind, "confirmed").as_dict(),
        "roc_area": curves.area if curves else None,
        "frame_roc_area": frame_area(outcomes, kind),
    }
