"""`IncidentService` keeps the record of each live incident, and of what people have done about it."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from betimes.core.types import Alert, Spot
from betimes.pipeline.plan import CameraPlan
from betimes.service.notifications.router import NotificationRouter
from betimes.service.storage.records import BY_A_PERSON, SNAPSHOT, Incident, Outcome
from betimes.service.storage.retention import may_be_removed
from betimes.service.storage.store import Store
from betimes.service.storage.trail import Trail


class IncidentService:
    """Every change to an incident passes through here, and is stored with the messages that it calls for."""

    def __init__(
        self,
        store: Store,
        router: NotificationRouter,
        announce: Callable[[Alert], object],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.counts: Counter[tuple[str, str, str]] = Counter()  # of alerts, by source, kind and stage
        self._store, self._router, self._announce, self._clock = store, router, announce, clock
        self._lock, self.trail = threading.RLock(), Trail(store)
        self._live: dict[str, Incident] = {}
        self._snapshots: dict[str, bytes] = {}  # of live incidents, in case the disk will not take them
        self.load()

    def load(self) -> None:
        """Take up the unsettled incidents that are in the store."""
        with self._lock:
            self._live = {incident.id: incident for incident in self._store.unsettled()} | self._live

    def get(self, incident_id: str) -> Incident | None:
        """Return an incident as it is now. It must not be changed."""
        return self._live.get(incident_id) or self._store.get(incident_id)

    def shift(self, seconds: float) -> None:
        """Keep every age and wait as it is, although the clock has been set by so much."""
        with self._lock:
            self._store.shift(seconds)
            self._router.shift(seconds)
            for incident in self._live.values():
                incident.stored_at, incident.clock_shift = (
                    incident.stored_at + seconds,
                    incident.clock_shift + seconds,
                )
                incident.reminders = {
                    name: (count, at + seconds) for name, (count, at) in incident.reminders.items()
                }
                self._store.save(incident)

    def live_incidents(self) -> list[Incident]:
        """Those that are open, or may yet be escalated."""
        with self._lock:
            return list(self._live.values())

    def snapshot(self, incident_id: str) -> bytes | None:
        file = self._store.path(incident_id, SNAPSHOT)
        return self._snapshots.get(incident_id) or (file.read_bytes() if file.is_file() else None)

    def take(self, alert: Alert, plan: CameraPlan, spot: Spot | None, snapshot: bytes | None) -> None:
        with self._lock:
            if alert.stage == "early":
                self._live[alert.id] = Incident.begun(alert, plan, alert.utc or self._clock())
            incident = self._live.get(alert.id)
            if not incident or (incident.alerts and not incident.is_open):
                return  # someone closed it meanwhile
            incident.note_camera(alert, plan)
            if alert.stage == "confirmed":
                incident.spots[alert.source] = spot
            if snapshot:
                self._snapshots[alert.id] = snapshot
                self._store.keep_snapshot(incident, snapshot)
            self.advance(incident, alert)

    def advance(self, incident: Incident, alert: Alert) -> None:
        with self._lock:
            incident.alerts.append(alert)
            self.counts[alert.source, alert.kind, alert.stage] += 1
            self._router.commit(incident, self._router.post_for(incident, alert))
            self._announce(alert)

    @contextmanager
    def editing(self, incident_id: str) -> Iterator[Incident | None]:
        with self._lock:
            incident = self.get(incident_id)
            yield incident
            self._store.save(incident)

    def acknowledge(self, incident_id: str, by: str = "") -> None:
        with self.editing(incident_id) as incident:
            if incident and incident.confirmation and incident.acknowledged_at is None:
                incident.acknowledged_at, incident.acknowledged_by = self._clock(), by
                self.note(by, "acknowledged", incident)
                self._router.commit(
                    incident, self._router.follow_up(incident, "incident.acknowledged", incident.alerts[-1])
                )

    def close(self, incident_id: str, reason: str = "closed", by: str = "") -> None:
        self.acknowledge(incident_id, by)
        with self.editing(incident_id) as incident:
            if incident and incident.is_open:
                last, now = incident.alerts[-1], self._clock()
                moment = last.time + now - (last.utc or now)
                why = "a person closed it"
                self.note(by, "closed", incident)
                self.advance(
                    incident, replace(last, stage="ended", time=moment, utc=now, reason=reason, why=why)
                )

    def record_outcome(self, incident_id: str, outcome: Outcome | None, by: str) -> None:
        with self.editing(incident_id) as incident:
            if not incident or incident.outcome == outcome:
                return
            incident.is_false_alarm = outcome == "not-a-fall"
            incident.is_hurt = outcome == "hurt" if outcome in ("hurt", "unhurt") else None
            if incident.alerts[-1].reason == "false alarm" and not incident.is_false_alarm:
                incident.alerts[-1] = replace(incident.alerts[-1], reason="closed")
            self.note(by, f"set the outcome to {outcome}" if outcome else "cleared the outcome", incident)

    def reopen(self, incident_id: str, by: str) -> Incident | None:
        """Undo its answer, and any closing by a person. Return it if it is open again."""
        with self._lock:
            if not (incident := self.get(incident_id)) or incident.acknowledged_at is None:
                return None
            if was_closed := incident.alerts[-1].reason in BY_A_PERSON:
                incident.alerts.pop()
                incident.told = []  # they have heard that it is over
            incident.acknowledged_at, incident.acknowledged_by, incident.is_false_alarm = None, "", False
            incident.reminders, incident.is_settled = {}, incident.is_from_recording
            incident.reopenings += 1
            if not incident.is_settled:
                self._live[incident.id] = incident
            self._store.save(incident)
            self.note(by, "reopened", incident)
            return incident.model_copy(deep=True) if was_closed else None

    def note(self, by: str, action: str, incident: Incident) -> None:
        self.trail.add(by or "someone", action, incident.title)

    def expire(self, incident_id: str, keeps_record: bool) -> None:
        with self._lock:  # someone may be putting it on hold
            if not (incident := self._store.get(incident_id)) or not may_be_removed(incident):
                return
            if keeps_record:
                self._store.remove_files(incident_id)
                self._store.save(incident.model_copy(update={"files": {}}))
            else:
                self._store.remove(incident_id)

    def tick(self) -> None:
        """Tell whoever has become due: by escalation, the end of a snooze, or the start of their hours."""
        with self._lock:
            for incident in list(self._live.values()):
                post = self._router.overdue(incident)
                incident.is_settled = not incident.is_open and not self._router.has_more_to_tell(incident)
                if post or incident.is_settled:
                    self._router.commit(incident, post)
                if incident.is_settled:
                    del self._live[incident.id]
            waited_for = self._live.keys() | {s for outbox in self._router.outboxes for s in outbox.subjects}
            self._snapshots = {id: jpeg for id, jpeg in self._snapshots.items() if id in waited_for}
