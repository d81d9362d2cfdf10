"""Read a settings file, carrying on past each mistake so that all of them can be told at once."""

import re
import tomllib
from collections.abc import Iterable
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

from betimes.config.service import BedExit, Console, Health, Inactivity, Output, Storage
from betimes.config.settings import ONE_STEP_KEYS, Behaviour, Camera, Line, Rule, Site, Step, Zone

KeyPath = tuple[str | int, ...]
_SECTIONS = (
    Site,
    Camera,
    Zone,
    Line,
    Behaviour,
    Rule,
    Step,
    Output,
    Storage,
    Console,
    Health,
    Inactivity,
    BedExit,
)
_KEYS = {field.alias or name for s in _SECTIONS for name, field in s.model_fields.items()} | {
    "seconds",
    "floor_seconds",
}
_HINTS = {
    r"\\": "put text with a backslash in 'single quotes'",
    "[“”‘’]": "use straight quotes",
    r"=\s*\d+,\d": "write decimals with a point, as 0.5",
    r"=\s*\d+:\d\d": "write a length of time in seconds, and put hours in quotes",
    r"^[^=\[]*$": "begin a title or a note with #",
}


def nearest(word: object, names: Iterable[str]) -> str | None:
    return next(iter(get_close_matches(str(word).lower(), sorted(names), n=1, cutoff=0.5)), None)


def unknown(what: str, word: object, names: Iterable[str]) -> str:
    names = sorted(set(names))
    if close := nearest(word, names):
        return f"unknown {what} {word!r}; did you mean {close!r}?"
    return f"unknown {what} {word!r}; " + (
        f"choose from {', '.join(names[:25])}" if names else "there is none"
    )


def parse_site(text: str) -> tuple[Site, list[str]]:
    """What could be made of it, and its mistakes. Only a site without any may be run."""
    try:
        content = _in_lower_case(tomllib.loads(text))
    except tomllib.TOMLDecodeError as unreadable:
        return Site(), [f"not TOML: {unreadable}{_hint(text, unreadable)}"]
    except RecursionError:
        return Site(), ["its lists or tables are nested too deeply"]
    mistakes: list[str] = []
    dropped: set[str] = set()
    while True:
        try:
            return Site.model_validate(content), mistakes
        except ValidationError as invalid:
            # A wrong name comes first: mending it may also supply what seems to be missing.
            error = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
        place = _as_written(content, error["loc"])
        where, message = _describe(content, place), _mend(content, place, error)
        if where not in dropped:
            mistakes.append(f"{where}: {message}")
        dropped.add(where)


def _in_lower_case(value: Any, key: str = "") -> Any:
    """Keys, but for the names that a rule gives to its own roles, settings and terms."""
    if isinstance(value, list):
        return [_in_lower_case(item) for item in value]
    if not isinstance(value, dict) or key in ("settings", "terms", "roles"):
        return value
    names = {name: name.lower() if name.lower() in _KEYS - value.keys() else name for name in value}
    return {names[name]: _in_lower_case(item, names[name]) for name, item in value.items()}


def _hint(text: str, error: tomllib.TOMLDecodeError) -> str:
    """The line itself is never shown, since it may hold a password."""
    at = re.search(r"line (\d+)", str(error))
    line = text.split("\n")[int(at[1]) - 1] if at else text.rstrip().rpartition("\n")[2]
    return next((f"; {hint}" for pattern, hint in _HINTS.items() if re.search(pattern, line)), "")


def _as_written(content: Any, place: KeyPath) -> KeyPath:
    """A rule of one step is written without its list."""
    if place[0] == "rules" and place[2:4] == ("steps", 0) and "steps" not in content["rules"][place[1]]:
        return place[:2] + place[4:]
    return tuple(key for key in place if key != "[key]")


def _mend(content: Any, place: KeyPath, error: Any) -> str:
    """Replace what is wrong by the nearest valid name, or else take it out. Returns what was wrong."""
    path = _walk(content, place)
    holder, key = path[-1]
    if error["type"] == "extra_forbidden":
        names = _keys_at(place[:-1])
        value, close = holder.pop(key), nearest(key, names)
        if close and close not in holder and close != key:
            holder[close] = value
        return unknown("key", key, names) if key not in names else "belongs inside a step, since it has steps"
    if error["type"] == "literal_error" and key != "format":
        names = error["ctx"]["expected"].replace(" or ", ", ").replace("'", "").split(", ")
        if key == "rotate":
            del holder[key]
            return "is 90, 180 or 270: the clockwise turn that makes the picture upright"
        holder[key] = nearest(error["input"], names) or names[-1]
        return unknown(str(key), error["input"], names)
    # One bad number spoils its whole list of points.
    holder, key = next(((h, k) for h, k in path if k == "points"), (holder, key))
    del holder[key]
    if error["type"] == "missing":
        return "is missing"
    return "needs a newer Betimes" if key == "format" else error["msg"].removeprefix("Value error, ")


def _walk(content: Any, place: KeyPath) -> list[tuple[Any, Any]]:
    """Each container on the way to a place with its key there, as far as they exist."""
    path = []
    for key in place:
        if not (
            key in content
            if isinstance(content, dict)
            else isinstance(content, list) and key in range(len(content))
        ):
            break
        path.append((content, key))
        content = content[key]
    return path


def _describe(content: Any, place: KeyPath) -> str:
    """Such as: camera 'hall', zone 'bed', points."""
    words: list[str] = []
    values = [holder[key] for holder, key in _walk(content, place)]
    for depth, key in enumerate(place):
        value = values[depth] if depth < len(values) else None
        if isinstance(key, str):
            words.append(key)
        elif isinstance(value, dict):
            words[-1] = f"{words[-1].removesuffix('s')} {value.get('name', key + 1)!r}"
    return ", ".join(words)


def _keys_at(place: KeyPath) -> list[str]:
    section: type[BaseModel] = Site
    for key in place:
        if isinstance(key, str):
            annotation = section.model_fields[key.replace("-", "_")].annotation
            section, *_ = get_args(annotation) or (annotation,)
    keys = [field.alias or name for name, field in section.model_fields.items()]
    return [*keys, *ONE_STEP_KEYS] if section is Rule else keys
