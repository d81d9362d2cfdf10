"""This defines the value of a condition, and what it is evaluated against."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from betimes.engine.evidence import Evidence
from betimes.features.scene_state import SceneState
from betimes.features.stream import Measurement, Subject

Phrase = str | Callable[[], str]  # put into words only if an alert needs it


class Truth(NamedTuple):
    """A truth is a condition's degree, its progress toward holding, and its words."""

    degree: float
    progress: float  # how far it is on the way to being true; at least `degree`
    why: tuple[Phrase, ...] = ()
    others: tuple[int, ...] = ()  # people whom it involves beyond the rule's roles

    @property
    def words(self) -> str:
        return "; ".join(
            dict.fromkeys(phrase if isinstance(phrase, str) else phrase() for phrase in self.why)
        )


FALSE = Truth(0.0, 0.0)


@dataclass(slots=True)
class Moment:
    """A moment is one frame, as one rule sees it with given people in its roles."""

    scene: SceneState
    evidence: Mapping[str, Mapping[Subject, Evidence]]  # of learned actions and earlier rules
    measurements: Mapping[str, Mapping[Subject, Measurement]]  # by set of cues
    cast: tuple[int, ...]  # who plays each role
    memory: dict[object, Any]  # of this casting, for the conditions that need one


Condition = Callable[[Moment], Truth]
Number = Callable[[Moment], float]
