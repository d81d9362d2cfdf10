"""These functions show the alerts of recordings in a terminal."""

from collections.abc import Sequence
from datetime import datetime
from itertools import groupby
from pathlib import Path

from betimes.cli.terminal import STAGE_STYLES, say, show_table
from betimes.core.types import Alert


def show_alerts(alerts: Sequence[Alert]) -> None:
    for source, group in groupby(alerts, key=_heading):
        own = list(group)
        rows = [
            [
                when(a.utc, a.time),
                a.kind,
                a.outcome,
                "+".join(map(str, a.tracks)),
                f"{a.membership:.2f}",
                _why(a),
                a.id,
            ]
            for a in own
        ]
        say(source, "bold")
        show_table(
            ["Time", "Kind", "Stage", "Who", "Degree", "Why", "Id"],
            rows,
            [STAGE_STYLES.get(a.stage) for a in own],
        )
        say()


def tally_of(alerts: Sequence[Alert]) -> str:
    confirmed = sum(alert.stage == "confirmed" for alert in alerts)
    return f"{confirmed} confirmed, {sum(alert.reason == 'withdrawn' for alert in alerts)} withdrawn"


def when(utc: float | None, seconds: float) -> str:
    """Return the time on this machine's clock, or else in the recording."""
    if utc is not None:
        return f"{datetime.fromtimestamp(utc):%Y-%m-%d %H:%M:%S}"
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes}:{hundredths / 100:05.2f}"


def _heading(alert: Alert) -> str:
    return alert.place or (alert.utc and alert.camera) or alert.source


def _why(alert: Alert) -> str:
    names = ", ".join(Path(source).name for source in alert.sources)
    return f"{alert.why} ({names})" if alert.place else alert.why
