"""`NotificationRouter` decides who is due which message, and hands it to their outbox."""

import json
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import Any

from betimes.core.types import Alert, iso_time
from betimes.service.monitor import Trouble
from betimes.service.notifications.outbox import Outbox
from betimes.service.storage.records import Incident, Message, MessageType
from betimes.service.storage.store import Store

EVERY_CAMERA = ""

Post = list[tuple[Outbox, Message]]


def trial_message(camera: str, link: str) -> Message:
    now, name = time.time(), f"test-{uuid.uuid4().hex[:12]}"
    data = {"id": name, "source": camera, "kind": "test", "why": "this is a test", "utc": iso_time(now)}
    return Message(
        id=name, type="test", made_at=now, subject=name, data=data | ({"link": link} if link else {})
    )


class NotificationRouter:
    """The router applies each output's cameras, kinds, hours and escalation, and the snoozes."""

    def __init__(self, store: Store, link: str, clock: Callable[[], float] = time.time) -> None:
        self.outboxes: list[Outbox] = []
        self._store, self._link, self._clock = store, link, clock
        self._snoozes: dict[str, float] = json.loads(store.note("snoozes") or "{}")
        self._troubles: dict[str, tuple[Trouble, set[Outbox]]] = {}

    @property
    def snoozes(self) -> dict[str, float]:
        return {camera: until for camera, until in self._snoozes.items() if until > self._clock()}

    def is_snoozed(self, camera: str) -> bool:
        return not self.snoozes.keys().isdisjoint((EVERY_CAMERA, camera))

    def snooze(self, camera: str, seconds: float) -> None:
        self._snoozes = self.snoozes | {camera: self._clock() + seconds}
        self._store.set_note("snoozes", json.dumps(self._snoozes))

    def send_to_all(self, message_for: Callable[[Outbox], Message]) -> None:
        self.commit(None, [(outbox, message_for(outbox)) for outbox in self.outboxes])

    def tell_troubles(self, troubles: Mapping[str, Trouble]) -> None:
        """Tell whoever has not heard that a trouble began, or that it has ended."""
        self.commit(None, list(self._trouble_post(troubles)))

    def post_for(self, incident: Incident, alert: Alert) -> Post:
        """Return the messages that an incident's newest alert calls for."""
        if alert.stage == "early":
            incident.forewarned = [
                o.output.name for o in self._routed(incident) if not o.output.escalate_after
            ]
            return self.follow_up(incident, "incident.early", alert)
        if alert.stage == "confirmed":
            incident.was_snoozed = all(map(self.is_snoozed, incident.sources))
            return self.overdue(incident)
        return self.follow_up(incident, "incident.ended", alert)

    def _routed(self, incident: Incident) -> list[Outbox]:
        awake = [source for source in incident.sources if not self.is_snoozed(source)]
        return [o for o in self._on_duty() if any(o.output.covers(source, incident.kind) for source in awake)]

    def _on_duty(self) -> list[Outbox]:
        moment = datetime.fromtimestamp(self._clock())
        return [outbox for outbox in self.outboxes if outbox.output.is_on_duty(moment)]

    def overdue(self, incident: Incident) -> Post:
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

    def may_escalate(self, incident: Incident) -> bool:
        longest = max((outbox.output.escalate_after for outbox in self.outboxes), default=0)
        return incident.is_unanswered and self._waited(incident) < longest

    def follow_up(self, incident: Incident, type: MessageType, alert: Alert) -> Post:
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

    def _trouble_post(self, troubles: Mapping[str, Trouble]) -> Iterator[tuple[Outbox, Message]]:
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

    def commit(self, incident: Incident | None, post: Post) -> None:
        """Stored first, so that what a crash keeps from being sent is sent after it."""
        post = [(outbox, message) for outbox, message in post if message.type not in outbox.sender.unwanted]
        self._store.save(incident, [(outbox.output.name, message) for outbox, message in post])
        for outbox, message in post:
            outbox.add(message)
