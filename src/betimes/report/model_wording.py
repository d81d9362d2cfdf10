"""This puts a model into words."""

from collections.abc import Iterator

import numpy as np

from betimes.engine.model import Column, Model, Table
from betimes.features.cue_sets import CUE_SETS
from betimes.features.stream import tell
from betimes.kinds.shipped import UNUSUAL

HEADER = ["Action", "Begins with", "Confirmed by"]
_PHRASES = 4


def describe(model: Model) -> Iterator[tuple[str, str, str]]:
    """For each action: its label, what raises its early alert, and what confirms it."""
    for table in model.tables:
        for action in table.actions:
            yield action.label, _signs(table, action.early.columns), _signs(table, action.confirmed.columns)
    if model.usual:
        yield UNUSUAL, "a speed, a way or a place that the unlabelled footage lacks", "its going on"


def _signs(table: Table, columns: list[Column]) -> str:
    cues = {cue.name: cue for cue in CUE_SETS[table.cues].cues}
    signs = []
    for column in columns:
        for name, row in column.rows.items():
            known = np.array(row.s[:-1])
            level = np.flatnonzero(known == known.max()).mean() / (len(known) - 1)
            best = 1 - (1 - known.max()) / len(row.s)  # its mean implication when its best term is true
            signs.append((cues[name], level, row.weight * (best - row.usual)))
    return tell(signs, _PHRASES)
