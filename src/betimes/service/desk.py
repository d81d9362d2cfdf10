"""The record of each live incident, who has been told of it, and what people have done about it."""

import json
import threading
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import Any, NamedTuple

from betimes.core.types import Alert, Spot, iso_time
from betimes.pipeline.plan import CameraPlan
from betimes.service.notifications.outbox import Outbox
from betimes.service.storage.records import SNAPSHOT, Incident, Message, MessageType
from betimes.service.storage.store import Store

EVERY_CAMERA = ""

Post = list[tuple[Outbox, Message]]


class Trouble(NamedTuple):
    what: str  # such as "Camera hall"
    problem: str
    camera: str | None = None
    output: str | None = None


def trial_message(camera: str, link: str) -> Message:
    now, name = time.time(), f"test-{uuid.uuid4().hex[:12]}"
    data = {"id": name, "source": camera, "kind": "test", "why": "this is a test", "utc": iso_time(now)}
    return Message(
        id=name, type="test", made_at=now, subject=name, data=data | ({"link": link} if link else {})
    )


class Desk:
    def __init__(
        self,
        store: Store,
        link: str,
        announce: Callable[[Alert], object],
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.outboxes: list[Outbox] = []
        self.counts: Counter[tuple[str, str, str]] = Counter()  # of alerts, by source, kind and stage
        self._store, self._link, self._announce, self._clock = store, link, announce, clock
        self._lock = threading.RLock()
        self._live = {incident.id: incident for incident in store.unsettled()}
        self._snapshots: dict[str, bytes] = {}  # of live incidents, in case the disk will not take them
        self._snoozes: dict[str, float] = json.loads(store.note("snoozes") or "{}")
        self._troubles: dict[str, tuple[Trouble, set[Outbox]]] = {}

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
            if alert.stage == "early":
                incident.forewarned = [
                    o.output.name for o in self._routed(incident) if not o.output.escalate_after
                ]
                post = self._follow_up(incident, "incident.early", alert)
            elif alert.stage == "confirmed":
                incident.was_snoozed = all(map(self.is_snoozed, incident.sources))
                post = self._overdue(incident)
            else:
                post = self._follow_up(incident, "incident.ended", alert)
            self._commit(incident, post)
            self._announce(alert)

    @contextmanager
    def editing(self, incident_id: str) -> Iterator[Incident | None]:
        with self._lock:
            incident = self._live.get(incident_id) or self._store.get(incident_id)
            yield incident
            self._store.save(incident)

    def acknowledge(self, incident_id: str) -> None:
        with self.editing(incident_id) as incident:
            if incident and incident.confirmation and incident.acknowledged_at is None:
                incident.acknowledged_at = self._clock()
                self._commit(
                    incident, self._follow_up(incident, "incident.acknowledged", incident.alerts[-1])
                )

    def close(self, incident_id: str, reason: str = "closed") -> None:
        self.acknowledge(incident_id)
        with self.editing(incident_id) as incident:
            if incident and incident.is_open:
                last, now = incident.alerts[-1], self._clock()
                moment = last.time + now - (last.utc or now)
                why = "a person closed it"
                self.advance(
                    incident, replace(last, stage="ended", time=moment, utc=now, reason=reason, why=why)
                )

    def remove(self, incident_id: str, may_be_removed: Callable[[Incident], bool]) -> None:
        with self._lock:  # someone may be putting it on hold
            if (incident := self._store.get(incident_id)) and may_be_removed(incident):
                self._store.remove(incident_id)

    @property
    def snoozes(self) -> dict[str, float]:
        return {camera: until for camera, until in self._snoozes.items() if until > self._clock()}

    def is_snoozed(self, camera: str) -> bool:
        return not self.snoozes.keys().isdisjoint((EVERY_CAMERA, camera))

    def snooze(self, camera: str, seconds: float) -> None:
        with self._lock:
            self._snoozes = self.snoozes | {camera: self._clock() + seconds}
            self._store.set_note("snoozes", json.dumps(self._snoozes))

    def send_to_all(self, message_for: Callable[[Outbox], Message]) -> None:
        with self._lock:
            self._commit(None, [(outbox, message_for(outbox)) for outbox in self.outboxes])

    def tick(self, troubles: Mapping[str, Trouble]) -> None:
        """Tell whoever has become due: by escalation, the end of a snooze, or the start of their hours."""
        with self._lock:
            for incident in list(self._live.values()):
                incident.is_settled = not incident.is_open and not self._may_escalate(incident)
                post = self._overdue(incident)
                if post or incident.is_settled:
                    self._commit(incident, post)
                if incident.is_settled:
                    del self._live[incident.id]
            waited_for = self._live.keys() | {s for outbox in self.outboxes for s in outbox.subjects}
            self._snapshots = {id: jpeg for id, jpeg in self._snapshots.items() if id in waited_for}
            self._commit(None, list(self._trouble_news(troubles)))

    def _routed(self, incident: Incident) -> list[Outbox]:
        awake = [source for source in incident.sources if not self.is_snoozed(source)]
        return [o for o in self._on_duty() if any(o.output.covers(source, incident.kind) for source in awake)]

    def _on_duty(self) -> list[Outbox]:
        moment = datetime.fromtimestamp(self._clock())
        return [outbox for outbox in self.outboxes if outbox.output.is_on_duty(moment)]

    def _overdue(self, incident: Incident) -> Post:
        confirmation, post = incident.confirmation, []
        if not confirmation or not incident.is_unanswered:
            return []
        for outbox in self._routed(incident):
            wait = outbox.output.escalate_after
            is_due = incident.is_open or (wait and not incident.was_snoozed)
            if is_due and self._waited(incident) >= wait and outbox.output.name not in incident.told:
                incident.told.append(outbox.output.name)
                post.append(
                    (
                        outbox,
                        self._message(
                            incident, "incident.unanswered" if wait else "incident.confirmed", confirmation
                        ),
                    )
                )
        return post

    def _waited(self, incident: Incident) -> float:
        confirmed_at = incident.confirmation and incident.confirmation.utc
        return max(self._clock() - (confirmed_at or 0.0), 0.0)

    def _may_escalate(self, incident: Incident) -> bool:
        longest = max((outbox.output.escalate_after for outbox in self.outboxes), default=0)
        return incident.is_unanswered and self._waited(incident) < longest

    def _follow_up(self, incident: Incident, type: MessageType, alert: Alert) -> Post:
        """Only those who know of an incident hear what became of it."""
        message = self._message(incident, type, alert)
        return [
            (o, message) for o in self.outboxes if o.output.name in (*incident.forewarned, *incident.told)
        ]

    def _message(self, incident: Incident, type: MessageType, alert: Alert) -> Message:
        data = alert.as_dict()
        if self._link:
            data["link"] = f"{self._link}#incident={incident.id}"
        if type == "incident.unanswered" and not incident.is_open:
            data["ended"] = incident.alerts[-1].reason
        name = f"{incident.id}-{type.removeprefix('incident.')}"
        return Message(id=name, type=type, made_at=self._clock(), subject=incident.id, data=data)

    def _trouble_news(self, troubles: Mapping[str, Trouble]) -> Iterator[tuple[Outbox, Message]]:
        for key in self._troubles.keys() - troubles.keys():
            trouble, told = self._troubles.pop(key)
            yield from ((outbox, self._trouble_message("trouble.ended", trouble)) for outbox in told)
        for key, trouble in troubles.items():
            _, told = self._troubles.setdefault(key, (trouble, set()))
            for outbox in self._on_duty() if not (trouble.camera and self.is_snoozed(trouble.camera)) else ():
                output = outbox.output
                # A second contact hears of a failing output, which may be the first contact's.
                is_concerned = output.name != trouble.output and (trouble.output or not output.escalate_after)
                if is_concerned and output.covers(trouble.camera) and outbox not in told:
                    told.add(outbox)
                    yield outbox, self._trouble_message("trouble.began", trouble)

    def _trouble_message(self, type: MessageType, trouble: Trouble) -> Message:
        now = self._clock()
        data: dict[str, Any] = {"what": trouble.what, "problem": trouble.problem, "utc": iso_time(now)}
        data |= {key: value for key, value in (("source", trouble.camera), ("link", self._link)) if value}
        return Message(
            id=f"trouble-{uuid.uuid4().hex[:12]}", type=type, made_at=now, subject=trouble.what, data=data
        )

    def _commit(self, incident: Incident | None, post: Post) -> None:
        """Stored first, so that what a crash keeps from being sent is sent after it."""
        post = [(outbox, message) for outbox, message in post if message.type not in outbox.sender.unwanted]
        self._store.save(incident, [(outbox.output.name, message) for outbox, message in post])
        for outbox, message in post:
            outbox.add(message)
