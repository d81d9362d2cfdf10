"""This computes the weighted BK sub-product of a subject's cues and a table, frame by frame."""

from itertools import accumulate
from typing import NamedTuple

import numpy as np

from betimes import fuzzy
from betimes.core.types import Floats
from betimes.engine.model import Table
from betimes.features.cue_sets import CUE_SETS
from betimes.features.stream import tell
from betimes.fuzzy.products import join

_LEAST_SEEN = 0.3  # of a column's weight must rest on known cues
_REASONS, _LEAST_REASON = 3, 0.3  # how many to give, and how strong against the first


class Scorer:
    """A scorer holds a table as arrays of (terms, columns). Detectors go early, confirmed, early, ..."""

    def __init__(self, table: Table) -> None:
        self.table, cue_set = table, CUE_SETS[table.cues]
        self._positions = np.array([cue_set.names.index(name) for name in table.terms])
        self._cues = [cue_set.cues[position] for position in self._positions]
        self._partitions, self._inference = table.partitions, table.inference
        detectors = [stage for action in table.actions for stage in (action.early, action.confirmed)]
        columns = [column for detector in detectors for column in detector.columns]
        self._bounds = [0, *accumulate(len(detector.columns) for detector in detectors)]
        self._firsts = np.array(self._bounds[:-1])
        self._tau = [detector.tau for detector in detectors for _ in detector.columns]
        self._needs_start = [column.needs_start for column in columns]
        self._midpoints = np.array([column.midpoint for column in columns])
        self._slopes = np.array([(column.gain or 0.0) / 2 for column in columns])
        self._is_raw = np.array([column.gain is None for column in columns])

        cue_of_term = self._partitions.cue_of_term
        # A cue that a column omits is always implied. With few columns, NumPy is far quicker in this order.
        self._s = np.ones((len(cue_of_term), len(columns)), order="F")
        self._cue_weights, self._usual = np.zeros((2, len(self._cues), len(columns)))
        self._starts = [0, *accumulate(len(peaks) + 1 for peaks in table.terms.values())]
        for at, column in enumerate(columns):
            for cue, name in enumerate(table.terms):
                if row := column.rows.get(name):
                    self._s[self._starts[cue] : self._starts[cue + 1], at] = row.s
                    self._cue_weights[cue, at], self._usual[cue, at] = row.weight, row.usual
        self._weights = np.asfortranarray(self._cue_weights[cue_of_term])
        self._shares = self._cue_weights / self._cue_weights.sum(axis=0)

    def new_memory(self) -> fuzzy.SpaceTime:
        """The space-time implication of one subject, at the level of having seen nothing."""
        implication = fuzzy.IMPLICATIONS[self._inference.implication]
        nothing_seen = self._partitions.is_unknown[:, None].astype(float)
        return fuzzy.SpaceTime(implication, self._tau, implication(nothing_seen, self._s))

    def score(self, memory: fuzzy.SpaceTime, cues: Floats, elapsed: float) -> "Score":
        values = cues[self._positions]
        r = self._partitions(values)[:, None]
        implied = memory(r, self._s, elapsed)
        product = join(implied, r, self._s, self._weights, self._inference.structure)
        by_column = 0.5 + 0.5 * np.tanh(self._slopes * (product - self._midpoints))  # the logistic
        np.copyto(by_column, product, where=self._is_raw)
        by_column[np.isnan(values) @ self._shares > 1 - _LEAST_SEEN] = 0
        return Score(np.maximum.reduceat(by_column, self._firsts), by_column, r[:, 0], implied)

    def stands_alone(self, score: "Score", detector: int) -> bool:
        return not self._needs_start[self._best_column(score, detector)]

    def _best_column(self, score: "Score", detector: int) -> int:
        first, last = self._bounds[detector : detector + 2]
        return first + int(score.by_column[first:last].argmax())

    def explain(self, score: "Score", detector: int) -> str:
        column = self._best_column(score, detector)
        cue_of_term = self._partitions.cue_of_term
        term_counts = np.bincount(cue_of_term)
        implied = np.bincount(cue_of_term, score.implied[:, column]) / term_counts
        carried = self._cue_weights[:, column] * term_counts * (implied - self._usual[:, column])
        signs = []
        for cue in np.flatnonzero(carried > 0):
            *known, unknown = score.r[self._starts[cue] : self._starts[cue + 1]].tolist()
            if not unknown:
                signs.append((self._cues[cue], known.index(max(known)) / (len(known) - 1), carried[cue]))
        return tell(signs, _REASONS, _LEAST_REASON)


class Score(NamedTuple):
    """A score holds memberships, with the degrees that they were computed from."""

    memberships: Floats  # (detectors,)
    by_column: Floats
    r: Floats
    implied: Floats
