"""Change a fall model as little as will silence some false alarms, while known falls stay confirmed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import Bounds, minimize
from scipy.special import logit

from betimes import fuzzy
from betimes.core.types import Floats
from betimes.engine.model import Column, Model, Table
from betimes.engine.scorer import Scorer
from betimes.features.cue_sets import CUE_SETS
from betimes.fuzzy.fitting import LinearFit, shape_of
from betimes.training.columns import FittedColumns
from betimes.training.series import Series

# In log-odds: how far under its threshold a false alarm is put, and how much of its lead a fall keeps.
_QUIET_MARGIN, _KEPT_LEAD = 0.7, 2.5
_ALARM_COST, _FALL_COST = 20.0, 400.0
_FOLDS = 4


Cues = Mapping[str, Series]  # of one person in one event, by the name of each set of cues


class FalseAlarm(NamedTuple):
    """A false alarm is the cues of each take of one marked incident, and its camera's threshold."""

    takes: Sequence[Cues]
    threshold: float


@dataclass(frozen=True)
class Correction:
    """A correction is the new model, with the marks that it refused and the known falls that it keeps."""

    model: Model
    refused: list[int]  # the places, among the alarms, of those that look like real falls
    falls: int  # that the old model confirms
    lost: int


_Rows = list[Floats | None]  # of one event, for each table
_Lines = list[list["_Line"]]  # for each table, its columns


def correct(
    model: Model, alarms: Sequence[FalseAlarm], falls: Sequence[Cues], threshold: float = 0.5
) -> Correction:
    """Refuse each mark that cannot be told from the known falls, or that loses one which was left out.

    `threshold` is the highest at which any of the site's cameras confirms a fall.
    """
    tables, old, least = model.tables, list(map(Scorer, model.tables)), float(logit(threshold))
    falls = [fall for fall in falls if _peak(fall, old) >= threshold]
    lines = [[_Line.of(column, table) for column in table.actions[0].confirmed.columns] for table in tables]
    known = [_rows_of([fall], tables) for fall in falls]
    marked = [_rows_of(alarm.takes, tables) for alarm in alarms]
    ceiling = float(logit(min((alarm.threshold for alarm in alarms), default=threshold))) - _QUIET_MARGIN

    def is_safe(chosen: list[_Rows]) -> bool:
        if _odds(_corrected(lines, tables, chosen, ceiling, known), chosen[-1]) > ceiling + _QUIET_MARGIN:
            return False
        for fold in range(_FOLDS):
            shown = [rows for at, rows in enumerate(known) if at % _FOLDS != fold]
            moved = _corrected(lines, tables, chosen, ceiling, shown)
            if any(_odds(moved, rows) < least <= _odds(lines, rows) for rows in known[fold::_FOLDS]):
                return False
        return True

    # One at a time, on top of those before it, since marks that are harmless apart may not be so together.
    taken, refused = list[_Rows](), []
    for at, rows in enumerate(marked):
        if _odds(lines, rows) <= ceiling or is_safe([*taken, rows]):
            taken.append(rows)
        else:
            refused.append(at)
    moved = _corrected(lines, tables, taken, ceiling, known)
    new = [
        _with_lines(table, before, after, [rows[at] for rows in [*known, *taken]])
        for at, (table, before, after) in enumerate(zip(tables, lines, moved, strict=True))
    ]
    scorers = list(map(Scorer, new))
    return Correction(
        model.model_copy(
            update={"tables": new, "trained_on": f"{model.trained_on}; {len(taken)} false alarms"}
        ),
        refused,
        len(falls),
        sum(_peak(fall, scorers) < threshold for fall in falls) if moved != lines else 0,
    )


def _rows_of(takes: Sequence[Cues], tables: Sequence[Table]) -> _Rows:
    parts = ([_remembered_rows(cues[t.cues], t) for cues in takes if t.cues in cues] for t in tables)
    return [np.concatenate(each) if each else None for each in parts]


def _odds(lines: _Lines, event: _Rows) -> float:
    own = zip(lines, event, strict=True)
    return max(
        (float(line(rows).max()) for each, rows in own if rows is not None for line in each), default=-np.inf
    )


def _corrected(
    lines: _Lines, tables: Sequence[Table], alarms: list[_Rows], ceiling: float, falls: list[_Rows]
) -> _Lines:
    """Return the lines that put every alarm under the ceiling, and keep each fall's clearest moment."""
    result = []
    for at, (own, table) in enumerate(zip(lines, tables, strict=True)):
        loud = [each for each in (alarm[at] for alarm in alarms) if each is not None]
        clearest: list[list[Floats]] = [[] for _ in own]
        for rows in (fall[at] for fall in falls if loud):
            if rows is None:
                continue
            odds = np.column_stack([line(rows) for line in own])
            frame, column = np.unravel_index(odds.argmax(), odds.shape)
            if odds[frame, column] > 0:
                clearest[column].append(rows[frame])
        result.append(
            [
                _moved(line, table, np.concatenate(loud), ceiling, kept)
                if any(line(rows).max() > ceiling for rows in loud)
                else line
                for line, kept in zip(own, clearest, strict=True)
            ]
        )
    return result


def _with_lines(table: Table, old: list["_Line"], new: list["_Line"], events: _Rows) -> Table:
    (action,), sample = table.actions, [rows for rows in events if rows is not None]
    columns = [
        column if after is before else _as_column(after, column, table, np.concatenate(sample))
        for before, after, column in zip(old, new, action.confirmed.columns, strict=True)
    ]
    action = action.model_copy(update={"confirmed": action.confirmed.model_copy(update={"columns": columns})})
    return table.model_copy(update={"actions": [action]})


@dataclass(frozen=True, eq=False)
class _Line:
    """Under Reichenbach's implication, a column's log-odds are linear in the degrees of the terms."""

    coefficients: Floats
    offset: float

    @classmethod
    def of(cls, column: Column, table: Table) -> "_Line":
        rows = [(column.rows.get(name), len(peaks) + 1) for name, peaks in table.terms.items()]
        total = sum(row.weight * count for row, count in rows if row)
        shortfalls = [
            (np.array(row.s) - 1) * row.weight / total if row else np.zeros(count) for row, count in rows
        ]
        gain = column.gain or 1.0
        return cls(gain * np.concatenate(shortfalls), gain * (1 - column.midpoint))

    def __call__(self, rows: Floats) -> Floats:
        return rows @ self.coefficients + self.offset


def _peak(cues: Cues, scorers: Sequence[Scorer]) -> float:
    own = (cues[scorer.table.cues].memberships(scorer) for scorer in scorers if scorer.table.cues in cues)
    return max((float(memberships[:, 1].max()) for memberships in own), default=0.0)


def _remembered_rows(series: Series, table: Table) -> Floats:
    """The rows of R as the space-time implication has smoothed them."""
    partitions, positions = table.partitions, [CUE_SETS[table.cues].names.index(name) for name in table.terms]
    memory = fuzzy.SpaceTime(lambda r, _: r, table.actions[0].confirmed.tau, partitions.is_unknown)
    steps = np.diff(series.times, prepend=series.times[0])
    return np.array(
        [memory(r, r, step) for r, step in zip(partitions(series.values[:, positions]), steps, strict=True)]
    )


def _moved(line: _Line, table: Table, alarms: Floats, ceiling: float, falls: list[Floats]) -> _Line:
    """Each cue keeps its direction, so that the reasons given for an alert stay true."""
    by_name = {cue.name: cue for cue in CUE_SETS[table.cues].cues}
    cues = [by_name[name] for name in table.terms]
    shapes = [shape_of(cue.direction, len(table.terms[cue.name]), 0.0) for cue in cues]
    basis, floors = (
        block_diag(*(shape[0] for shape in shapes)),
        np.concatenate([shape[2] for shape in shapes]),
    )
    unknown = line.coefficients[table.partitions.is_unknown][table.partitions.cue_of_term]
    present = np.linalg.lstsq(basis, line.coefficients - unknown)[0]
    rows = np.vstack([alarms, *falls])
    is_fall = np.arange(len(rows)) >= len(alarms)
    odds, signs = line(rows), np.where(is_fall, -1.0, 1.0)
    limits = np.where(is_fall, np.minimum(odds, _KEPT_LEAD), ceiling)
    costs = np.where(is_fall, _FALL_COST, _ALARM_COST)
    design = np.column_stack([np.ones(len(rows)), rows @ basis])

    def loss(change: Floats) -> tuple[float, Floats]:
        over = np.maximum(signs * (odds + design @ change - limits), 0)
        return (change @ change + costs @ over**2) / 2, change + (costs * over * signs) @ design

    bounds = Bounds(np.r_[-np.inf, np.minimum(floors - present, 0)], np.inf)
    change = minimize(loss, np.zeros(design.shape[1]), jac=True, method="L-BFGS-B", bounds=bounds).x
    return _Line(line.coefficients + basis @ change[1:], line.offset + change[0])


def _as_column(line: _Line, old: Column, table: Table, sample: Floats) -> Column:
    fit = LinearFit(
        table.partitions,
        line.coefficients[:, None],
        np.array([line.offset]),
        sample.mean(axis=0)[:, None],
        sample[::5],
    )
    new = FittedColumns(list(table.terms), fit).column(0, old.name, table.inference, old.needs_start)
    rows = {
        name: row.model_copy(update={"usual": old.rows[name].usual}) if name in old.rows else row
        for name, row in new.rows.items()
    }
    return new.model_copy(update={"rows": rows})
