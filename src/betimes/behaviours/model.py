"""A learned model: the relation S as tables that a person can read."""

import json
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from betimes import fuzzy
from betimes.cues.sets import CUE_SETS
from betimes.types import BetimesError, PerceptionName

FORMAT = 1

Degree = Annotated[float, Field(ge=0, le=1)]
NotNegative = Annotated[float, Field(ge=0)]


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Row(_Strict):
    """What one cue says in one column of S."""

    weight: NotNegative
    usual: Degree  # its mean implication when the action is absent; `why` names the cues far above it
    s: list[Degree]  # for each term in rising order, then for `unknown`


class Column(_Strict):
    """One way for an action to look. Its membership is sigmoid(gain (product - midpoint))."""

    name: str
    midpoint: float = 0.5
    gain: NotNegative | None = None  # None leaves the product as it is
    rows: dict[str, Row]


class Detector(_Strict):
    """One stage of an action. Its membership is that of its best column."""

    threshold: Degree
    tau: NotNegative  # of the space-time implication, in seconds
    hold: NotNegative = 0.0  # seconds above the threshold before it fires
    monotone: bool = False  # and not falling during them
    columns: list[Column] = Field(min_length=1)


class Action(_Strict):
    label: str = Field(min_length=1)
    lasts: Literal["until-up", "while-seen"]
    early: Detector
    confirmed: Detector


class Inference(_Strict):
    implication: str = "reichenbach"
    structure: fuzzy.Structure = "mean"

    @model_validator(mode="after")
    def _names_an_implication(self) -> Self:
        if self.implication not in fuzzy.IMPLICATIONS:
            raise ValueError(f"the implication must be one of {', '.join(fuzzy.IMPLICATIONS)}")
        return self


class Table(_Strict):
    """Actions that share one set of cues and terms."""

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
        self.partitions  # noqa: B018 - checks the peaks
        for action in self.actions:
            for column in action.early.columns + action.confirmed.columns:
                if not any(row.weight for row in column.rows.values()):
                    raise ValueError(f"column {column.name!r} has no weight")
                for name, row in column.rows.items():
                    if name not in self.terms or len(row.s) != len(self.terms[name]) + 1:
                        raise ValueError(f"{name!r} needs its terms, a degree for each, and one for unknown")
        return self


class Model(_Strict):
    format: int = FORMAT
    perception: PerceptionName
    trained_on: str
    tables: list[Table] = Field(min_length=1)

    @property
    def labels(self) -> list[str]:
        return [action.label for table in self.tables for action in table.actions]

    @classmethod
    def parse(cls, text: str, name: str) -> Self:
        try:
            content = json.loads(text)
            if isinstance(content, dict) and content.get("format", FORMAT) != FORMAT:
                raise BetimesError(f"{name}: model format {content['format']} needs a newer Betimes")
            return cls.model_validate(content)
        except json.JSONDecodeError as error:
            raise BetimesError(f"{name}: not a model: {error.msg} at line {error.lineno}") from None
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "the file"
            raise BetimesError(f"{name}: not a valid model: {place}: {first['msg']}") from None

    def as_text(self) -> str:
        return _json(self.model_dump()) + "\n"


def _json(value: Any, indent: str = "") -> str:
    """Indented, but with each row of S and each list of numbers on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and value.keys() != Row.model_fields.keys():
        lines = [f"{inner}{_json(key)}: {_json(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        return "[\n" + ",\n".join(inner + _json(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)
