"""Choose a threshold from the training clips alone."""

import numpy as np
from scipy.special import expit, logit

from betimes.behaviours.model import Detector
from betimes.types import Floats

_CANDIDATES = np.linspace(-7, 7, 141)  # log-odds
_DOUBT = 0.7  # by about this much a clip's log-odds move in a room that was not trained on


def cheapest_threshold(wanted: Floats, unwanted: Floats, miss_cost: float) -> float:
    """The membership that best parts the peaks that should fire from those that should not."""
    margins = [
        (logit(peaks.clip(1e-9, 1 - 1e-9))[:, None] - _CANDIDATES) / _DOUBT for peaks in (wanted, unwanted)
    ]
    cost = miss_cost * expit(-margins[0]).sum(axis=0) + expit(margins[1]).sum(axis=0)
    return float(expit(_CANDIDATES[cost.argmin()]))


def centred(detector: Detector, threshold: float) -> Detector:
    """The same decisions, rescaled so that the threshold reads 0.5."""
    columns = [
        column.model_copy(
            update={"midpoint": round(column.midpoint + float(logit(threshold)) / column.gain, 6)}
        )
        for column in detector.columns
        if column.gain
    ]
    return detector.model_copy(update={"threshold": 0.5, "columns": columns})
