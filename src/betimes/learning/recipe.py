"""What every way of fitting a table has in common."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from betimes.behaviours.model import Inference, Table
from betimes.cues.stream import CueSet, Subject
from betimes.learning.observe import ObservedClip
from betimes.learning.series import Series

TableMaker = Callable[[Inference], Table]  # S is fitted once, and serves any operator and structure


class Followed(NamedTuple):
    """Who was taken to be doing a labelled thing, and when most clearly."""

    label: str
    subject: Subject
    time: float


@dataclass(frozen=True)
class Example:
    """What one clip teaches. Each recipe adds to it."""

    followed: list[Followed]


class Recipe(Protocol):
    cue_set: CueSet
    inference: Inference  # its default

    def prepare(self, observed: ObservedClip, everyone: list[Series]) -> Example: ...

    def fit(self, examples: Sequence[Any]) -> TableMaker | None:
        """From examples that it prepared. None if none of its labels was seen in them."""
