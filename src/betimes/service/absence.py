"""These two kinds tell of what no camera sees: no sign of anyone, and a bed that stays empty."""

import json
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta

from betimes.config.fields import plain_name
from betimes.config.hours import Hours
from betimes.config.service import BED_EXIT, INACTIVITY, BedExit, Inactivity
from betimes.config.settings import Site
from betimes.core import durations
from betimes.core.types import Alert
from betimes.service.cameras.messages import Presence
from betimes.service.cameras.workers import Watched
from betimes.service.incidents import IncidentService
from betimes.service.storage.store import Store

KINDS = INACTIVITY, BED_EXIT
_NOTE, _NOTE_EVERY = "absence", 60.0
_IN_BED_SECONDS, _OUT_SECONDS, _LEAVING_SECONDS = 5.0, 2.0, 10.0
_LEAST_WATCHED = 0.8  # of a morning, or its emptiness shows nothing


@dataclass
class _Quiet:
    """This counts the time for which some cameras have shown no sign of anyone."""

    seconds: float = 0.0  # that were watched, within the hours that count
    morning: float = 0.0  # watched since the day's `since`
    last_sign: float = 0.0  # Unix time
    judged: str = ""  # the last day whose `by` has been dealt with


@dataclass
class _Bed:
    """This follows one camera's rest zones. A sleeper may go unseen, so only a seen exit counts."""

    in_for: float = 0.0
    out_for: float = 0.0
    unseen_for: float = float("inf")  # since anyone was in it
    away: float | None = None  # seconds watched since they left it


class AbsenceWatch:
    """The watch counts only time in which its cameras see, since a dead camera is not an empty room."""

    def __init__(self, store: Store, incidents: IncidentService) -> None:
        self._store, self._incidents, self._unnoted_for = store, incidents, 0.0
        noted = json.loads(store.note(_NOTE) or "{}")
        self._quiet = _Quiet(**noted.get("quiet", {}))
        self._beds = {name: _Bed(away=away) for name, away in noted.get("away", {}).items()}

    def update(self, site: Site, cameras: Mapping[str, Watched], elapsed: float, now: datetime) -> None:
        watched = {kind: cameras_for(kind, site, cameras) for kind in KINDS}
        for incident in self._incidents.live_incidents():
            if incident.kind in KINDS and incident.is_open and incident.source not in watched[incident.kind]:
                self._end(
                    incident.kind, incident.source, "no longer watched", "it is no longer watched for", now
                )
        if site.inactivity and watched[INACTIVITY]:
            self._follow_quiet(site.inactivity, [cameras[name] for name in watched[INACTIVITY]], elapsed, now)
        self._beds = {name: self._beds.get(name) or _Bed() for name in watched[BED_EXIT]}
        for name in self._beds if site.bed_exit else ():
            self._follow_bed(site.bed_exit or BedExit(), cameras[name], elapsed, now)
        self._unnoted_for += elapsed
        if self._unnoted_for > _NOTE_EVERY and any(watched.values()):
            self._unnoted_for, away = 0.0, {name: bed.away for name, bed in self._beds.items()}
            self._store.set_note(_NOTE, json.dumps({"quiet": vars(self._quiet), "away": away}))

    def _follow_quiet(
        self, limits: Inactivity, cameras: list[Watched], elapsed: float, now: datetime
    ) -> None:
        quiet, statuses = self._quiet, [camera.status for camera in cameras]
        if any(status.presence.is_moving for status in statuses):
            quiet.seconds, quiet.last_sign = 0.0, now.timestamp()
            self._end(INACTIVITY, None, "seen again", "someone is moving about", now)
            return
        # Nobody is up and about in a dark room, so that is no blindness here.
        if not all(status.has_frames and status.problem in (None, "too dark") for status in statuses):
            return
        before, where = quiet.seconds, ", ".join(camera.name for camera in cameras)
        quiet.seconds += elapsed if _is_within(limits.hours, now) else 0.0
        if limits.minutes and before < 60 * limits.minutes <= quiet.seconds:
            self._begin(
                INACTIVITY,
                cameras,
                f"no sign of anyone for {durations.in_words(quiet.seconds)} ({where})",
                now,
            )
        if limits.by is None:
            return
        deadline = datetime.combine(now.date(), limits.by)
        start = datetime.combine(now.date(), limits.since if limits.since < limits.by else time())
        quiet.morning = quiet.morning + elapsed if now >= start and quiet.judged != str(now.date()) else 0.0
        # Time for which a camera was blind is made up after the deadline.
        is_due = now >= deadline and timedelta(seconds=quiet.morning) >= _LEAST_WATCHED * (deadline - start)
        if is_due and quiet.judged != str(now.date()):
            quiet.judged = str(now.date())
            if quiet.last_sign < start.timestamp():
                self._begin(INACTIVITY, cameras, f"no sign of anyone since {start:%H:%M} ({where})", now)

    def _follow_bed(self, limits: BedExit, camera: Watched, elapsed: float, now: datetime) -> None:
        bed, status = self._beds[camera.name], camera.status
        if not status.sees:
            return
        presence: Presence = status.presence
        if presence.is_in_bed:
            bed.in_for, bed.out_for, bed.unseen_for = bed.in_for + elapsed, 0.0, 0.0
            if bed.in_for >= _IN_BED_SECONDS:
                bed.away = None
                self._end(BED_EXIT, camera.name, "back in bed", "someone is in the rest zone again", now)
            return
        bed.unseen_for += elapsed
        bed.out_for += elapsed if presence.is_out_of_bed else 0.0
        has_left = (
            bed.in_for >= _OUT_SECONDS and bed.out_for >= _OUT_SECONDS and bed.unseen_for < _LEAVING_SECONDS
        )
        if has_left or bed.unseen_for >= _LEAVING_SECONDS:
            bed.in_for = 0.0
        if has_left and bed.away is None and _is_within(limits.hours, now):
            bed.away = -1e-6
        if bed.away is not None:
            before, bed.away = bed.away, bed.away + elapsed
            if before < 60 * limits.minutes <= bed.away:
                away = durations.in_words(bed.away + _OUT_SECONDS)
                self._begin(BED_EXIT, [camera], f"out of bed for {away}, and not back", now)

    def _begin(self, kind: str, cameras: list[Watched], why: str, now: datetime) -> None:
        live = self._incidents.live_incidents()
        if any(each.kind == kind and each.is_open and each.source == cameras[0].name for each in live):
            return
        first, names = cameras[0], tuple(camera.name for camera in cameras)
        alert = Alert(
            uuid.uuid4().hex[:12],
            first.name,
            kind,
            "early",
            first.status.reached,
            (),
            1.0,
            why,
            utc=now.timestamp(),
            sources=names,
        )
        for stage in (alert, replace(alert, stage="confirmed")):
            self._incidents.take(stage, first.plan, None, None)

    def _end(self, kind: str, camera: str | None, reason: str, why: str, now: datetime) -> None:
        for incident in self._incidents.live_incidents():
            if incident.kind == kind and incident.is_open and camera in (None, incident.source):
                last = incident.alerts[-1]
                moment = last.time + now.timestamp() - (last.utc or 0.0)
                self._incidents.advance(
                    incident,
                    replace(last, stage="ended", time=moment, utc=now.timestamp(), reason=reason, why=why),
                )


def cameras_for(kind: str, site: Site, cameras: Mapping[str, Watched]) -> list[str]:
    """Return the names of the cameras that one of these kinds is set for."""
    if not (section := site.inactivity if kind == INACTIVITY else site.bed_exit):
        return []
    chosen = [name for name in cameras if not section.cameras or plain_name(name) in section.cameras]
    return [name for name in chosen if kind == INACTIVITY or cameras[name].plan.camera.zones_of("rest")]


def _is_within(hours: list[str], now: datetime) -> bool:
    return not hours or any(now in Hours.parse(text) for text in hours)
