"""Match alerts to labels, one to one, and count what was found, missed and false."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, median
from typing import Any, NamedTuple

from scipy.special import betaincinv

from betimes.core.types import Alert, Floats, Stage
from betimes.datasets.labels import Clip, Event

BEFORE_SECONDS, AFTER_SECONDS = 0.5, 3.0


@dataclass(frozen=True)
class Outcome:
    """An outcome is what the pipeline said of one clip."""

    clip: Clip
    seconds: float
    alerts: list[Alert]
    times: Floats
    curves: Mapping[str, Floats]  # each kind's early membership in every frame, for whoever's is highest


class Match(NamedTuple):
    """A match pairs a labelled event with its alert, if it had one."""

    clip: Clip
    event: Event
    alert: Alert | None

    @property
    def delay(self) -> float | None:
        return self.alert.time - self.event.span[0] if self.alert and self.event.span else None

    @property
    def nttod(self) -> float | None:
        """The share of the event that had passed: infinite for a miss, None without times."""
        if not self.event.span:
            return None
        start, end = self.event.span
        return max(self.alert.time - start, 0) / (end - start) if self.alert else math.inf


def match(clip: Clip, events: Sequence[Event], alerts: Sequence[Alert]) -> tuple[list[Match], list[Alert]]:
    """A match for each event, and the alerts left over. Taking the earliest deadline first finds the most."""
    left, matches = sorted(alerts, key=lambda alert: alert.time), []
    for event in sorted(events, key=lambda event: event.span[1] if event.span else math.inf):
        start, end = event.span or (-math.inf, math.inf)
        suitable = (
            a
            for a in left
            if a.kind == event.label and start - BEFORE_SECONDS <= a.time <= end + AFTER_SECONDS
        )
        matches.append(Match(clip, event, alert := next(suitable, None)))
        if alert:
            left.remove(alert)
    return matches, left


@dataclass
class Tally:
    """A tally counts one kind at one stage, over many clips."""

    matches: list[Match] = field(default_factory=list)
    false_alarms: list[Alert] = field(default_factory=list)
    quiet_clips: int = 0  # those without this kind of event
    quiet_clips_with_alarm: int = 0
    clips: int = 0
    seconds: float = 0.0

    def as_dict(self) -> dict[str, Any]:
        """JSON has no infinity, so a median NTtoD that falls on a miss is null."""
        found = [match.alert for match in self.matches if match.alert]
        delays = [match.delay for match in self.matches if match.delay is not None]
        nttods = [match.nttod for match in self.matches if match.nttod is not None]
        finite = [nttod for nttod in nttods if nttod < math.inf]
        return {
            "events": len(self.matches),
            "found": len(found),
            "found_at_end": sum(alert.at_end for alert in found),
            "recall": share(len(found), len(self.matches)),
            "recall_interval": interval(len(found), len(self.matches)),
            "quiet_clips": self.quiet_clips,
            "quiet_clips_with_alarm": self.quiet_clips_with_alarm,
            "quiet_alarm_rate": share(self.quiet_clips_with_alarm, self.quiet_clips),
            "quiet_alarm_interval": interval(self.quiet_clips_with_alarm, self.quiet_clips),
            "false_alarms": len(self.false_alarms),
            "false_alarms_per_clip": share(len(self.false_alarms), self.clips),
            "false_alarms_per_hour": share(len(self.false_alarms), self.seconds / 3600),
            "median_delay": round(median(delays), 3) if delays else None,
            "median_nttod": round(median(nttods), 3) if 2 * len(finite) > len(nttods) else None,
            "mean_nttod_of_found": round(fmean(finite), 3) if finite else None,
            "by_source": {
                source: {
                    "found": sum(alert.raised_by == source for alert in found),
                    "false_alarms": sum(alert.raised_by == source for alert in self.false_alarms),
                }
                for source in sorted({alert.raised_by for alert in (*found, *self.false_alarms)})
            },
            "missed": [{"video": m.clip.name, "span": m.event.span} for m in self.matches if not m.alert],
            "false": [{"video": a.source, "time": round(a.time, 3), "why": a.why} for a in self.false_alarms],
        }


def tally(outcomes: Sequence[Outcome], kind: str, stage: Stage) -> Tally:
    total = Tally()
    for outcome in outcomes:
        events = [event for event in outcome.clip.events if event.label == kind]
        alerts = [alert for alert in outcome.alerts if (alert.kind, alert.stage) == (kind, stage)]
        matches, false_alarms = match(outcome.clip, events, alerts)
        total.matches += matches
        total.false_alarms += false_alarms
        total.quiet_clips += not events
        total.quiet_clips_with_alarm += bool(alerts and not events)
        total.clips += 1
        total.seconds += outcome.seconds
    return total


def share(part: float, whole: float) -> float | None:
    return round(part / whole, 4) if whole else None


def interval(count: int, total: int) -> tuple[float, float] | None:
    """Clopper and Pearson's 95% interval. It takes the clips as independent, which flatters them."""
    if not total:
        return None
    low = betaincinv(count, total - count + 1, 0.025) if count else 0.0
    high = betaincinv(count + 1, total - count, 0.975) if count < total else 1.0
    return round(float(low), 4), round(float(high), 4)
