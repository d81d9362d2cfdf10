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
from betimes.training.columns import FittedColumns, shape_of
from betimes.training.series import Series

# In log-odds: how far under its threshold a false alarm is put, and how much of its lead a fall keeps.
_QUIET_MARGIN, _KEPT_LEAD = 0.7, 2.5
_ALARM_COST, _FALL_COST = 20.0, 400.0


Cues = Mapping[str, Series]  # of one person in one event, by the name of each set of cues


class FalseAlarm(NamedTuple):
    """A false alarm is the cues of one marked incident, and its camera's threshold."""

    cues: Cues
    threshold: float


@dataclass(frozen=True)
class Correction:
    """A correction is the new model, with what it silenced and what it lost."""

    model: Model
    alarms: int  # that the old model raises
    silenced: int
    falls: int  # that the old model confirms
    lost: int


def correct(model: Model, alarms: Sequence[FalseAlarm], falls: Sequence[Cues]) -> Correction:
    threshold, old = model.tables[0].actions[0].confirmed.threshold, list(map(Scorer, model.tables))
    falls = [fall for fall in falls if _peak(fall, old) >= threshold]
    loud = [alarm for alarm in alarms if _peak(alarm.cues, old) >= alarm.threshold]
    if not loud:
        return Correction(model, 0, 0, len(falls), 0)
    # Those already quiet take part too, so that this correction does not undo an earlier one.
    ceiling = float(logit(min(alarm.threshold for alarm in alarms))) - _QUIET_MARGIN
    tables = [
        _corrected(
            table,
            [alarm.cues[table.cues] for alarm in alarms if table.cues in alarm.cues],
            ceiling,
            [fall[table.cues] for fall in falls if _peak(fall, [scorer]) >= threshold],
        )
        for table, scorer in zip(model.tables, old, strict=True)
    ]
    new = list(map(Scorer, tables))
    return Correction(
        model.model_copy(
            update={"tables": tables, "trained_on": f"{model.trained_on}; {len(loud)} false alarms"}
        ),
        len(loud),
        sum(_peak(alarm.cues, new) < alarm.threshold for alarm in loud),
        len(falls),
        sum(_peak(fall, new) < threshold for fall in falls),
    )


def _corrected(table: Table, alarms: Sequence[Series], ceiling: float, falls: Sequence[Series]) -> Table:
    if not alarms:
        return table
    (action,) = table.actions
    lines = [_Line.of(column, table) for column in action.confirmed.columns]
    fall_rows = [_remembered_rows(fall, table) for fall in falls]
    clearest: list[list[Floats]] = [[] for _ in lines]
    for rows in fall_rows:
        odds = np.column_stack([line(rows) for line in lines])
        frame, column = np.unravel_index(odds.argmax(), odds.shape)
        clearest[column].append(rows[frame])
    alarm_rows = np.concatenate([_remembered_rows(alarm, table) for alarm in alarms])
    sample = np.concatenate([*fall_rows, alarm_rows])
    columns = [
        _as_column(_moved(line, table, alarm_rows, ceiling, kept), column, table, sample)
        if line(alarm_rows).max() > ceiling
        else column
        for line, column, kept in zip(lines, action.confirmed.columns, clearest, strict=True)
    ]
    action = action.model_copy(update={"confirmed": action.confirmed.model_copy(update={"columns": columns})})
    return table.model_copy(update={"actions": [action]})


class _Line(NamedTuple):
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
    shapes = [shape_of(cue, len(table.terms[cue.name]), 0.0) for cue in cues]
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
    fitted = FittedColumns(
        table.terms,
        line.coefficients[:, None],
        np.array([line.offset]),
        sample.mean(axis=0)[:, None],
        sample[::5],
    )
    new = fitted.column(0, old.name, table.inference, old.needs_start)
    rows = {
        name: row.model_copy(update={"usual": old.rows[name].usual}) if name in old.rows else row
        for name, row in new.rows.items()
    }
    return new.model_copy(update={"rows": rows})
