"""Every kind of model is stored as readable JSON with a format version."""

import json
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from betimes.core.errors import BetimesError

FORMAT = 1

Degree = Annotated[float, Field(ge=0, le=1)]
NotNegative = Annotated[float, Field(ge=0)]


class Strict(BaseModel):
    """This part of a model refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


class Stored(Strict):
    """This is a whole file, which reads and writes its own text."""

    format: int = FORMAT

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
            raise BetimesError(
                f"{name}: not a valid model for this command: {place}: {first['msg']}"
            ) from None

    def as_text(self) -> str:
        return _json(self.model_dump(exclude_none=True)) + "\n"


def _json(value: Any, indent: str = "") -> str:
    """Indented, but with each row of S and each list of numbers on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and not (isinstance(value.get("s"), list) and "weight" in value):
        lines = [f"{inner}{_json(key)}: {_json(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        return "[\n" + ",\n".join(inner + _json(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False)
