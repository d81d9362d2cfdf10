"""These are the kinds of value that settings hold."""

import unicodedata
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from betimes.config.hours import Hours


def plain_name(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).split()).lower()


def plain(value: Any) -> Any:
    return plain_name(value) if isinstance(value, str) else value


def listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _on_the_picture(share: float) -> float:
    if not 0 <= share <= 1:
        raise ValueError(f"{share:g} is not between 0 and 1; divide pixels by the picture's width or height")
    return share


def _without_escapes(text: str) -> str:
    if not set(text).isdisjoint("\b\t\n\f\r"):
        raise ValueError("a backslash in it was read as an escape; put it in 'single quotes'")
    return text


def _readable_hours(text: str) -> str:
    Hours.parse(text)
    return text


Name = Annotated[str, BeforeValidator(plain), Field(min_length=1)]
Degree = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0, le=86_400)]
Point = tuple[
    Annotated[float, AfterValidator(_on_the_picture)], Annotated[float, AfterValidator(_on_the_picture)]
]
Names = Annotated[list[Name], BeforeValidator(listed)]
WeeklyHours = Annotated[list[Annotated[str, AfterValidator(_readable_hours)]], BeforeValidator(listed)]
Text = Annotated[str, AfterValidator(_without_escapes)]
Secret = Annotated[Text, Field(repr=False)]  # may name the environment's variables, as ${NAME}


class Section(BaseModel):
    """A section of the settings is frozen, and refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)
