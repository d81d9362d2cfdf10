"""Choose thresholds from the training clips alone."""

from itertools import product

import numpy as np
from scipy.special import expit, logit

from betimes.core.types import Floats
from betimes.engine.model import Detector, Table

_CANDIDATES = np.linspace(-7, 7, 141)  # log-odds
_DOUBT = 0.7  # by about this much a clip's log-odds move in a room that was not trained on


def cheapest_thresholds(wanted: Floats, unwanted: Floats, miss_cost: float) -> list[float]:
    """One for each detector, any of which fires. The arrays hold peak memberships, (clips, detectors)."""
    missed, quiet = (
        expit((_CANDIDATES - logit(peaks.clip(1e-9, 1 - 1e-9))[..., None]) / _DOUBT)
        for peaks in (wanted, unwanted)
    )
    detectors = np.arange(wanted.shape[1])
    choices = list(product(range(len(_CANDIDATES)), repeat=len(detectors) - 1))
    costs = [
        miss_cost * missed[:, detectors[:-1], first].prod(axis=1) @ missed[:, -1]
        - quiet[:, detectors[:-1], first].prod(axis=1) @ quiet[:, -1]
        for first in map(list, choices)
    ]
    row, last = np.unravel_index(np.argmin(costs), np.shape(costs))
    return expit(_CANDIDATES[[*choices[int(row)], int(last)]]).tolist()


def centred(table: Table, early: float, confirmed: float) -> Table:
    """The table with these thresholds, rescaled so that each reads 0.5."""
    actions = [
        action.model_copy(
            update={
                "early": _centred(action.early, early),
                "confirmed": _centred(action.confirmed, confirmed),
            }
        )
        for action in table.actions
    ]
    return table.model_copy(update={"actions": actions})


def _centred(detector: Detector, threshold: float) -> Detector:
    columns = [
        column.model_copy(
            update={"midpoint": round(column.midpoint + float(logit(threshold)) / column.gain, 7)}
        )
        for column in detector.columns
        if column.gain
    ]
    return detector.model_copy(update={"threshold": 0.5, "columns": columns})
