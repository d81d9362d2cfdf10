"""This writes starter settings for a place, as TOML."""

import json
from collections.abc import Sequence
from pathlib import Path

_PUBLIC_PLACES = frozenset({"street", "car park", "station"})


def starter_settings(source: Path, scenes: Sequence[str]) -> str:
    """It draws no rest zone: the box round a bed covers floor too, where a zone would silence falls."""
    kinds = (
        ["fall", "assault", "snatch", "scatter"]
        if _PUBLIC_PLACES.intersection(scenes) or not scenes
        else ["fall"]
    )
    lines = [
        "[[cameras]]",
        f"name = {_toml(source.stem)}",
        f"source = {_toml(str(source))}",
        f"detect = {_toml(kinds)}",
    ]
    return "\n".join(lines)


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON's strings and lists are TOML's too
