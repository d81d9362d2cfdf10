"""Every way of fitting a table has this in common."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from betimes.datasets.observed import ObservedClip
from betimes.engine.model import Inference, Table
from betimes.features.stream import CueSet, Subject
from betimes.training.series import RecordedCues

TableMaker = Callable[[Inference], list[Table]]  # S is fitted once, and serves any operator and structure


class Followed(NamedTuple):
    """This says who was taken to be doing a labelled thing, and when most clearly."""

    label: str
    subject: Subject
    time: float


@dataclass(frozen=True)
class Example:
    """An example is what one clip teaches. Each recipe adds to it."""

    followed: list[Followed]


class Recipe(Protocol):
    """A recipe prepares each clip once, and fits tables to any part of them."""

    inference: Inference  # its default

    @property
    def cue_sets(self) -> Sequence[CueSet]: ...

    def prepare(self, observed: ObservedClip, cues: Mapping[str, RecordedCues]) -> Example: ...

    def fit(self, examples: Sequence[Any]) -> TableMaker | None:
        """From examples that it prepared. None if none of its labels was seen in them."""
