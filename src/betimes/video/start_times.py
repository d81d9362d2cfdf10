"""This reads from a recording's path when it began, and which camera made it."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import NamedTuple

_DAY = r"(?P<Y>20\d\d)[-_./]?(?P<m>\d\d)[-_./]?(?P<d>\d\d)"
_FRIGATE = re.compile(rf"/{_DAY}/(?P<H>\d\d)/(?P<camera>[^/]+)/(?P<M>\d\d)\.(?P<S>\d\d)\.mp4$")
_TIME = r"(?P<H>\d\d)[-_.:h]?(?P<M>\d\d)[-_.:m]?(?P<S>\d\d)(?:\d{3})?(?!\d)(?P<utc>Z?)"
# The time is in the file's name. The day is before it, there or in a folder that may be a few levels up.
_COMMON = [
    re.compile(rf"(?<!\d){_DAY}(?:[-_ T.]| at )?{_TIME}[^/]*$"),
    re.compile(rf"/{_DAY}/(?P<between>(?:[^/]+/){{0,3}})(?P<name>[^/\d]*){_TIME}[^/]*$"),
]
_FIELDS = {"Y": r"\d{4}", "y": r"\d\d"}


class Stamp(NamedTuple):
    """A stamp is what a path says of its recording."""

    start: float  # Unix time
    camera: str  # empty if it names none
    series: str  # the same for all of one camera's recordings


def stamp_of(file: Path, pattern: str = "", zone: tzinfo | None = None) -> Stamp | None:
    """Frigate's times are UTC, as is one that ends in Z. Any other is in the zone, or else the machine's."""
    path = file.absolute().as_posix()
    for form in [_from_pattern(pattern)] if pattern else [_FRIGATE, *_COMMON]:
        if not (found := form.search(path)):
            continue
        fields = found.groupdict()
        year = int(fields["Y"]) if "Y" in fields else 2000 + int(fields["y"])
        month, day, hour, minute, second = (int(fields.get(name, 0)) for name in "mdHMS")
        own_zone = UTC if form is _FRIGATE or fields.get("utc") else zone
        with suppress(ValueError):  # such digits may be something else
            start = datetime(year, month, day, hour, minute, second, tzinfo=own_zone).timestamp()
            before = path[: found.start()]
            camera = fields.get("camera") or fields.get("name", before.rpartition("/")[2]).strip("-_. ")
            before += re.sub(r"(?<![^/])\d\d/", "", fields.get("between", ""))  # but for a folder of an hour
            return Stamp(
                start, camera, f"{_without_days(before)} {camera} {_lens_of(path[found.start() :], fields)}"
            )
    return None


def _from_pattern(pattern: str) -> re.Pattern[str]:
    def field(found: re.Match[str]) -> str:
        digits = _FIELDS.get(found[1], r"\d\d?")
        return f"(?P<{found[1]}>{digits})"

    return re.compile(
        r"(?<!\d)" + re.sub("%(.)", field, re.escape(pattern.replace("\\", "/"))) + r"(?!\d)[^/]*$"
    )


def _without_days(folder: str) -> str:
    """A recorder begins a new folder each day or hour, which is no new camera."""
    return re.sub(r"/20\d\d[-_./]?\d\d[-_./]?\d\d(/?\d\d)?(?=/)", "", folder)


def _lens_of(rest: str, fields: dict[str, str]) -> str:
    """Return a camera's name or number that follows the time, as in `20260301_221000_ch2.mp4`."""
    found = (
        None if "camera" in fields else re.search(r"[a-z][a-z_ -]*\d{0,3}$", Path(rest).stem, re.IGNORECASE)
    )
    return found[0] if found and not re.fullmatch(r"[hmsz]\d*", found[0], re.IGNORECASE) else ""
