"""A `KindSpec` holds everything that the engine knows of one kind of event."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from betimes.config.hours import Hours
from betimes.core.types import PEOPLE, Need
from betimes.engine.lifecycles import Lifecycle
from betimes.engine.rules.matching import CompiledRule
from betimes.engine.scorer import Scorer
from betimes.features.cue_sets import CUE_SETS
from betimes.features.scene_state import SceneState
from betimes.features.stream import Subject


class Trigger(NamedTuple):
    """A trigger says when a membership is high enough to raise an alert."""

    threshold: float
    hold: float = 0.0  # seconds above it
    monotone: bool = False  # and not falling during them


class Gate(NamedTuple):
    """A gate silences a kind's learned tables for some subjects. A rule states its own conditions."""

    name: str  # it completes "blocked because ..."
    blocks: Callable[[SceneState, Subject], bool]
    spares_early: bool = False  # it only keeps an incident from being confirmed


@dataclass(frozen=True)
class KindSpec:
    """A spec gives one kind's sources of evidence, what blocks them, and how its incidents run."""

    name: str
    sources: Sequence[Scorer | CompiledRule]  # tables first, since a rule may build on them
    gates: Sequence[Gate]
    lifecycle: type[Lifecycle]
    early: Trigger
    confirmed: Trigger
    hours: Sequence[Hours] = ()  # when it may begin; always, if there are none

    @property
    def scorers(self) -> list[Scorer]:
        return [source for source in self.sources if isinstance(source, Scorer)]

    @property
    def rules(self) -> list[CompiledRule]:
        return [source for source in self.sources if isinstance(source, CompiledRule)]

    @property
    def cue_sets(self) -> set[str]:
        of_tables = {scorer.table.cues for scorer in self.scorers}
        return of_tables.union(*(rule.needs.cue_sets for rule in self.rules))

    @property
    def needs(self) -> frozenset[Need]:
        """Return what perception must follow for it."""
        needs = set[Need]().union(*(rule.needs.sorts for rule in self.rules))
        if self.scorers or "object" in needs:  # an object's owner is a person
            needs |= PEOPLE
        if any(CUE_SETS[name].needs_limbs for name in self.cue_sets):
            needs.add("limbs")
        if any(CUE_SETS[name].needs_looks for name in self.cue_sets):
            needs.add("looks")
        return frozenset(needs)
