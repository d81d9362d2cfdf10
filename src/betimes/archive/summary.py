"""This sums up what a search found: counts by camera, kind and hour, crossings, and gaps."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from betimes.archive.search import Search
from betimes.core.errors import InputError
from betimes.core.types import Alert, Frame, FrameResult, iso_time
from betimes.pipeline.scanning import Scan
from betimes.video.timeline import gaps_in

UNKNOWN_HOUR = "not known"


class Summary:
    """A summary runs a search, and keeps its alerts and what it counted on the way."""

    def __init__(self, search: Search) -> None:
        self._search = search
        self.alerts: list[Alert] = []
        self.errors: list[str] = []
        self.crossings: Counter[tuple[str, str, str]] = Counter()  # by camera, line and way

    def run(self) -> Iterator[Alert]:
        for found in self._search.alerts(self._counting):
            if isinstance(found, InputError):
                self.errors += found.args
            else:
                self.alerts.append(found)
                yield found

    @property
    def confirmed(self) -> list[Alert]:
        return [alert for alert in self.alerts if alert.stage == "confirmed"]

    def as_dict(self) -> dict[str, Any]:
        """Hours are those of this machine's clock."""
        scope = self._search.scope
        counts = Counter(
            (
                each.camera,
                each.kind,
                f"{datetime.fromtimestamp(each.utc):%Y-%m-%d %H:00}" if each.utc else UNKNOWN_HOUR,
            )
            for each in self.confirmed
        )
        gaps = (
            gap for gap in gaps_in(self._search.runs) if gap.end > scope.since and gap.start < scope.before
        )
        return {
            "counts": _rows(("camera", "kind", "hour"), counts),
            "crossings": _rows(("camera", "line", "direction"), self.crossings),
            "gaps": [
                {"camera": gap.camera, "from": iso_time(gap.start), "to": iso_time(gap.end)} for gap in gaps
            ],
            "errors": self.errors,
        }

    def _counting(self, scan: Scan) -> Iterator[tuple[Frame, FrameResult]]:
        counted, start = Counter[tuple[str, str]](), scan.run.start
        for frame, step in scan:
            if scan.plan.camera.lines and (now := Counter(scan.pipeline.crossings)) != counted:
                if self._search.scope.has_time(None if start is None else start + frame.time):
                    self.crossings.update(
                        {(scan.run.camera, *key): count for key, count in (now - counted).items()}
                    )
                counted = now
            yield frame, step


def _rows(names: tuple[str, ...], counts: Counter[tuple[str, str, str]]) -> list[dict[str, Any]]:
    return [dict(zip(names, key, strict=True)) | {"count": count} for key, count in sorted(counts.items())]
