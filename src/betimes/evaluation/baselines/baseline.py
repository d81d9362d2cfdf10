"""Every published method has this interface. Row t of any result may rest on rows up to t alone."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from betimes.core.types import Floats, Image

Rows = Any  # one for each step: an array (steps, features), or a list of arrays (points, features)
Predictor = Callable[[Rows], Floats]  # (steps, classes), higher for likelier


class Segment(NamedTuple):
    """A segment is a stretch of one class. Classes are numbered from 0, and each has at least one."""

    rows: Rows
    label: int


@dataclass(frozen=True)
class Baseline:
    """A baseline describes a published method: what it reads, and how it is fitted."""

    name: str
    family: str
    fit: Callable[
        [Sequence[Segment]], Callable[[Any], Predictor]
    ]  # what all settings share, then one of them
    settings: Sequence[Any]  # one is chosen on the training side
    describe: Callable[[Iterable[Image]], Iterator[Floats]] | None = None  # from grey frames; else our cues
    needs_trimmed: bool = False  # it takes the action to begin with the clip


def class_count(segments: Sequence[Segment]) -> int:
    return max(segment.label for segment in segments) + 1
