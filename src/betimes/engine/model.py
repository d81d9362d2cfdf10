"""A learned model holds the relation S as tables that a person can read."""

from typing import Annotated, Literal, Self, cast

import numpy as np
from pydantic import Field, NonNegativeInt, model_validator

from betimes import fuzzy
from betimes.core.types import FLOW_GRID, PerceptionName
from betimes.engine.stored import Degree, NotNegative, Stored, Strict
from betimes.features.cue_sets import CUE_SETS, PERCEPTION_OF
from betimes.features.scene.motion_baseline import WAYS, MotionBaseline


class Row(Strict):
    """A row is what one cue says in one column of S."""

    weight: NotNegative
    usual: Degree  # its mean implication when the action is absent; `why` names the cues far above it
    s: list[Degree]  # for each term in rising order, then for `unknown`


class Column(Strict):
    """A column is one way for an action to look. Its membership is sigmoid(gain (product - midpoint))."""

    name: str
    midpoint: float = 0.5
    gain: NotNegative | None = None  # None leaves the product as it is
    needs_start: bool = False  # too little to open an incident; it can only confirm one
    rows: dict[str, Row]


class Detector(Strict):
    """A detector is one stage of an action. Its membership is that of its best column."""

    threshold: Degree
    tau: NotNegative  # of the space-time implication, in seconds
    hold: NotNegative = 0.0  # seconds above the threshold before it fires
    monotone: bool = False  # and not falling during them
    columns: list[Column] = Field(min_length=1)


class Action(Strict):
    """An action is a label with its early and its confirming detector."""

    label: str = Field(min_length=1)
    lasts: Literal["until-up", "while-seen"]
    early: Detector
    confirmed: Detector


class Inference(Strict):
    """This names the implication and the structure that a table's product uses."""

    implication: str = "reichenbach"
    structure: fuzzy.Structure = "mean"

    @model_validator(mode="after")
    def _names_an_implication(self) -> Self:
        if self.implication not in fuzzy.IMPLICATIONS:
            raise ValueError(f"the implication must be one of {', '.join(fuzzy.IMPLICATIONS)}")
        return self

    def changed(self, implication: str | None, structure: str | None) -> "Inference":
        chosen = {"implication": implication or self.implication, "structure": structure or self.structure}
        return Inference.model_validate(chosen)


class Table(Strict):
    """A table holds actions that share one set of cues and terms."""

    cues: str
    inference: Inference = Inference()
    core: float = Field(default=0.0, ge=0, lt=1)  # the terms' flat tops, as a share of their spacing
    terms: dict[str, list[float]] = Field(min_length=1)  # where each cue's terms peak
    actions: list[Action] = Field(min_length=1)

    @property
    def partitions(self) -> fuzzy.Partitions:
        return fuzzy.Partitions(list(self.terms.values()), self.core)

    @model_validator(mode="after")
    def _fits_its_cues(self) -> Self:
        if self.cues not in CUE_SETS:
            raise ValueError(f"unknown set of cues {self.cues!r}")
        if unknown := self.terms.keys() - {cue.name for cue in CUE_SETS[self.cues].cues}:
            raise ValueError(f"unknown cue {min(unknown)!r}")
        if len({action.label for action in self.actions}) < len(self.actions):
            raise ValueError("a label appears twice")
        self.partitions  # noqa: B018 - checks the peaks
        for action in self.actions:
            for column in action.early.columns + action.confirmed.columns:
                if not any(row.weight for row in column.rows.values()):
                    raise ValueError(f"column {column.name!r} has no weight")
                for name, row in column.rows.items():
                    if name not in self.terms or len(row.s) != len(self.terms[name]) + 1:
                        raise ValueError(f"{name!r} needs its terms, a degree for each, and one for unknown")
        return self


class Usual(Strict):
    """This stores a view's usual movement, in rows of cells from its top left."""

    passages: dict[str, list[list[NonNegativeInt]]]  # by way
    brisk: list[list[Annotated[float, Field(gt=0)]]]

    @classmethod
    def of(cls, motion_baseline: MotionBaseline) -> Self:
        passages = {way: motion_baseline.passages[..., at].tolist() for at, way in enumerate(WAYS)}
        return cls(passages=passages, brisk=motion_baseline.brisk.round(4).tolist())

    @property
    def motion_baseline(self) -> MotionBaseline:
        return MotionBaseline(np.dstack([self.passages[way] for way in WAYS]), np.array(self.brisk))

    @model_validator(mode="after")
    def _fills_the_grid(self) -> Self:
        columns, rows = FLOW_GRID
        for grid in (self.brisk, *(self.passages.get(way, []) for way in WAYS)):
            if [len(row) for row in cast(list, grid)] != [columns] * rows:
                raise ValueError(f"each of its grids needs {rows} rows of {columns} numbers")
        return self


class Model(Stored):
    """A model is the file that `train` and `usual` write."""

    perception: PerceptionName
    trained_on: str
    tables: list[Table]
    usual: Usual | None = None

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(action.label for table in self.tables for action in table.actions))

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if not self.tables and not self.usual:
            raise ValueError("it holds no table")
        if any(PERCEPTION_OF[table.cues] != self.perception for table in self.tables):
            raise ValueError(f"its cues cannot be measured with {self.perception} perception")
        return self
