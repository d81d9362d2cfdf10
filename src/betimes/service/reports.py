"""These pages are for people to read and print: one incident, and a period such as a week."""

import base64
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import pairwise
from pathlib import Path
from statistics import median
from typing import Any

from betimes.core import durations
from betimes.core.errors import BetimesError
from betimes.core.types import iso_time
from betimes.kinds.fall import FALL
from betimes.report.html import local_time, render_page
from betimes.service.storage.records import CLIP, SNAPSHOT, Incident, Query
from betimes.service.storage.store import Store
from betimes.service.storage.uptime import hours_watched

_OUTCOMES = {"hurt": "Hurt", "unhurt": "Unhurt", "not-a-fall": "False alarm", None: "Not recorded"}
_MOST_LISTED, _MOST_DAYS, _WEEK = 20, 8, timedelta(days=7)  # which fit on a page


@dataclass
class _Tally:
    """A tally counts one camera's confirmed incidents."""

    falls: int = 0
    hurt: int = 0
    others: int = 0
    false_alarms: int = 0
    unanswered: int = 0
    waits: list[float] = field(default_factory=list)

    def add(self, incident: Incident) -> None:
        if incident.is_false_alarm:
            self.false_alarms += 1
        elif incident.kind == FALL:
            self.falls += 1
        else:
            self.others += 1
        self.hurt += incident.outcome == "hurt"
        self.unanswered += incident.is_unanswered
        if (wait := incident.seconds_to_answer) is not None:
            self.waits.append(wait)

    @property
    def usual_wait(self) -> str:
        return durations.in_words(median(self.waits)) if self.waits else ""


def incident_page(store: Store, details: dict[str, Any]) -> str:
    """Return one incident, from its details as the API gives them, with its pictures inside the page."""
    id = details["id"]
    picture = _inlined(store.path(id, SNAPSHOT), "image/jpeg") if details["has_snapshot"] else None
    clip = _inlined(store.path(id, CLIP), "video/mp4") if details["has_clip"] else None
    return render_page("incident.html", incident=details, picture=picture, clip=clip, **_HELPERS)


def period_page(
    store: Store,
    cameras: Sequence[str],
    since: float | None = None,
    before: float | None = None,
    only: frozenset[str] | None = None,
) -> str:
    """Return the report of a period, which by default is the seven days to its end, or to now."""
    now = time.time()
    if before is None:
        before = now
    if since is None:
        since = (_midnight(before - 1) + timedelta(days=1) - _WEEK).timestamp()
    if before <= since:
        raise BetimesError("the report must end after it begins")
    midnights = ((_midnight(since) + timedelta(days=n)).timestamp() for n in range(1, _MOST_DAYS + 1))
    edges = [since, *(each for each in midnights if each < before), before]
    days = list(pairwise(edges)) if len(edges) <= _MOST_DAYS + 1 else []
    total, by_day = hours_watched(store, since, before), [hours_watched(store, *day) for day in days]
    tallies, listed, count = defaultdict[str, _Tally](_Tally), [], 0
    for count, incident in enumerate(store.find(Query(since=since, before=before, cameras=only)), 1):
        camera = next(name for name in incident.sources if only is None or name in only)
        tallies[camera].add(incident)
        if count <= _MOST_LISTED:
            listed.append(incident.as_dict() | {"source": camera})
    return render_page(
        "period.html",
        span=(iso_time(since), iso_time(before)),
        hours=max(min(before, now) - since, 0) / 3600,
        days=[f"{datetime.fromtimestamp(start):%a %d}" for start, _ in days],
        cameras=[
            (name, [day.get(name, 0) for day in by_day], total.get(name, 0), tallies[name])
            for name in dict.fromkeys([*cameras, *total, *tallies])
            if only is None or name in only
        ],
        incidents=listed,
        unlisted=count - len(listed),
        **_HELPERS,
    )


def _midnight(moment: float) -> datetime:
    return datetime.fromtimestamp(moment).replace(hour=0, minute=0, second=0, microsecond=0)


def _inlined(file: Path, media_type: str) -> str | None:
    return (
        f"data:{media_type};base64,{base64.b64encode(file.read_bytes()).decode()}" if file.is_file() else None
    )


_HELPERS = {
    "local": local_time,
    "lasting": lambda seconds: "" if seconds is None else durations.in_words(seconds),
    "outcomes": _OUTCOMES,
}
