"""Every tracker matches detections to tracks, and times a track's life, in these ways."""

from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from typing import NamedTuple, TypeVar

import numpy as np
import scipy  # its solver takes a third of a second to load, and most rooms never need it

from betimes.core.types import Floats

Known = TypeVar("Known")
Found = TypeVar("Found")


def associate(
    known: Sequence[Known],
    found: Sequence[Found],
    likeness: Callable[[Known, Found], float],
    least: float = 0.0,
) -> tuple[list[tuple[Known, Found]], list[Found]]:
    """Return the pairs that are most alike in all, each more than `least`, and what was found besides."""
    table = np.reshape(
        [[likeness(track, each) for each in found] for track in known], (len(known), len(found))
    )
    rows = {column: row for row, column in _best_pairs(table, least) if table[row, column] > least}
    pairs = [(known[row], found[column]) for column, row in rows.items()]
    return pairs, [each for column, each in enumerate(found) if column not in rows]


def _best_pairs(table: Floats, least: float) -> Iterable[tuple[int, int]]:
    """If each on the shorter side has a favourite of their own, there is nothing to solve."""
    best = table.max(axis=int(len(table) <= table.shape[1]), keepdims=True, initial=least)
    rows, columns = np.nonzero((table == best) & (table > least))
    if not len(set(rows)) == len(set(columns)) == len(rows):
        rows, columns = scipy.optimize.linear_sum_assignment(table, maximize=True)
    return zip(rows, columns, strict=True)


class Phase(Enum):
    """A track passes through these phases."""

    TENTATIVE = "nobody is told of it yet"
    CONFIRMED = "it has an id, and is reported"
    COASTING = "it is remembered in case it returns, but not reported"
    LOST = "it is given up"


class Lifespan(NamedTuple):
    """A lifespan gives the seconds that a track may go unseen in each phase."""

    tentative: float
    confirmed: float
    coasting: float

    def phase(self, has_id: bool, unseen_for: float) -> Phase:
        if not has_id:
            return Phase.TENTATIVE if unseen_for < self.tentative else Phase.LOST
        if unseen_for < self.confirmed:
            return Phase.CONFIRMED
        return Phase.COASTING if unseen_for < self.coasting else Phase.LOST
