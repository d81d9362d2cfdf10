"""This writes starter settings for a place, as TOML."""

import json
from collections.abc import Sequence
from pathlib import Path

from betimes.core import boxes
from betimes.core.types import Floats
from betimes.scenes.objects import Contents

_PUBLIC_PLACES = frozenset({"street", "car park", "station"})
_RESTING_PLACES = {"bed": "bed", "couch": "sofa"}
_LEAST_DEGREE = 0.6  # a rest zone silences falls, so a doubtful bed gets none


def starter_settings(source: Path, scenes: Sequence[str], contents: Contents) -> str:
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
    zones: list[Floats] = []
    for thing in sorted(contents.objects, key=lambda thing: -thing.degree):
        if thing.name not in _RESTING_PLACES or thing.xyxy is None or thing.degree < _LEAST_DEGREE:
            continue
        if all(boxes.share_inside(thing.xyxy, zone) < 0.6 for zone in zones):
            zones.append(thing.xyxy)
            left, top, right, bottom = thing.xyxy.clip(0, 1).round(2).tolist()
            lines += [
                "",
                "[[cameras.zones]]",
                f'name = "{_RESTING_PLACES[thing.name]} {len(zones)}"',
                'kind = "rest"',
            ]
            lines.append(f"points = {[[left, top], [right, top], [right, bottom], [left, bottom]]}")
    return "\n".join(lines)


def _toml(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)  # JSON's strings and lists are TOML's too
