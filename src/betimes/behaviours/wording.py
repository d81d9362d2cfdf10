"""A model in words."""

from collections.abc import Iterator

import numpy as np

from betimes.behaviours.model import Column, Model, Table
from betimes.cues.sets import CUE_SETS
from betimes.cues.stream import SILENT

_PHRASES = 4


def describe(model: Model) -> Iterator[tuple[str, str, str]]:
    """For each action: its label, what raises its early alert, and what confirms it."""
    for table in model.tables:
        for action in table.actions:
            yield action.label, _signs(table, action.early.columns), _signs(table, action.confirmed.columns)


def _signs(table: Table, columns: list[Column]) -> str:
    cues = {cue.name: cue for cue in CUE_SETS[table.cues].cues}
    strengths: dict[str, float] = {}
    for column in columns:
        for name, row in column.rows.items():
            known = np.array(row.s[:-1])
            phrase = cues[name].say(np.flatnonzero(known == known.max()).mean() / (len(known) - 1))
            # With its best term true, every implication of the cue is 1.
            strength = row.weight * (1 - row.usual - (1 - known.max()) / len(row.s))
            strengths[phrase] = max(strengths.get(phrase, 0.0), strength)
    strengths.pop(SILENT, None)
    return "; ".join(sorted(strengths, key=lambda phrase: -strengths[phrase])[:_PHRASES])
