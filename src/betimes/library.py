"""Choose what to run from the shipped behaviours and a user's model."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Self

from betimes.behaviours.model import Model, Table
from betimes.behaviours.scorer import Scorer
from betimes.files import read_text
from betimes.types import BetimesError, PerceptionName


def load_model(file: Path) -> Model:
    return Model.parse(read_text(file), str(file))


def shipped_model() -> Model:
    return Model.parse(files("betimes.behaviours").joinpath("fall.json").read_text("utf-8"), "fall.json")


@dataclass(frozen=True)
class Selection:
    perception: PerceptionName
    scorers: list[Scorer]

    @classmethod
    def of(cls, model: Model | None = None, detect: Sequence[str] = ()) -> Self:
        """A model adds its labels to the shipped kinds, and stands in for one of the same name."""
        shipped = shipped_model()
        model = model or shipped
        own = model.labels
        added = [
            kind for kind in shipped.labels if kind not in own and shipped.perception == model.perception
        ]
        kinds = {" ".join(kind.split()).lower() for kind in detect} - {""}
        for kind in kinds.difference(own, added):
            if kind in shipped.labels:
                raise BetimesError(
                    f"{kind} needs skeletons, and this model uses {model.perception} perception"
                )
            raise BetimesError(f"unknown kind {kind!r}; choose from {', '.join(added + own)}")
        kinds = kinds or {*added, *own}
        if model is not shipped and kinds.isdisjoint(own):
            kinds.update(own)
        tables = _only(shipped, kinds.intersection(added)) + _only(model, kinds)
        return cls(model.perception, [Scorer(table) for table in tables])

    @property
    def thresholds(self) -> dict[str, tuple[float, float]]:
        """The early and confirmed thresholds of each kind."""
        actions = [action for scorer in self.scorers for action in scorer.table.actions]
        return {action.label: (action.early.threshold, action.confirmed.threshold) for action in actions}


def _only(model: Model, kinds: set[str]) -> list[Table]:
    kept = ((table, [action for action in table.actions if action.label in kinds]) for table in model.tables)
    return [table.model_copy(update={"actions": actions}) for table, actions in kept if actions]
