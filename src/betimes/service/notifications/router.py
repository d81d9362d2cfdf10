"""`NotificationRouter` decides who is due which message, and hands it to their outbox."""

import json
import math
import time
import uuid
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from betimes.config.service import BED_EXIT, INACTIVITY
from betimes.core.types import Alert, iso_time
from betimes.kinds.fall import FALL
from betimes.service.monitor import Trouble
from betimes.service.notifications.outbox import Outbox
from betimes.service.notifications.sender import PersonSender
from betimes.service.storage.records import BY_A_PERSON, Incident, Message, MessageType
from betimes.service.storage.store import Store

EVERY_CAMERA = ""

Post = list[tuple[Outbox, Message]]


def trial_message(camera: str, link: str) -> Message:
    now, name = time.time(), f"test-{uuid.uuid4().hex[:12]}"
    data = {"id": name, "source": camera, "kind": "test", "why": "this is a test", "utc": iso_time(now)}
    return Message(
        id=name, type="test", made_at=now, subject=name, data=data | ({"link": link} if link else {})
    )


@dataclass(frozen=True)
class ReminderConfig:
    """These numbers say for how long people go on hearing of an incident."""

    steady: int = 5  # reminders at the output's own interval, after which each wait doubles
    longest_wait: float = 1800.0  # seconds, so that one who cannot answer is not worn out
    after_end: float = 900.0  # seconds for which an unanswered fall is repeated once they are up
    still_down: float = 600.0  # seconds on the floor, after which everyone is told again


_CONFIG = ReminderConfig()
# How these end is worth a message, and how a trespass does is not.
_OF_A_PERSON = FALL, INACTIVITY, BED_EXIT


class NotificationRouter:
    """The router applies each output's cameras, kinds, hours, escalation and reminders, and the snoozes."""

    def __init__(self, store: Store, link: str, clock: Callable[[], float] = time.time) -> None:
        self.outboxes: list[Outbox] = []
        self.link, self._store, self._clock = link, store, clock
        self._snoozes: dict[str, float] = json.loads(store.note("snoozes") or "{}")
        self._troubles: dict[str, tuple[Trouble, set[str]]] = {}  # with the outputs that were told

    @property
    def snoozes(self) -> dict[str, float]:
        return {camera: until for camera, until in self._snoozes.items() if until > self._clock()}

    def is_snoozed(self, camera: str) -> bool:
        return not self.snoozes.keys().isdisjoint((EVERY_CAMERA, camera))

    def snooze(self, camera: str, seconds: float) -> None:
        self._snoozes = self.snoozes | {camera: self._clock() + seconds}
        self._store.set_note("snoozes", json.dumps(self._snoozes))

    def shift(self, seconds: float) -> None:
        """Keep every wait as long as it was, although the clock has been set by so much."""
        self._snoozes = {camera: until + seconds for camera, until in self._snoozes.items()}
        self._store.set_note("snoozes", json.dumps(self._snoozes))
        for outbox in self.outboxes:
            outbox.shift(seconds)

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

    def overdue(self, incident: Incident) -> Post:
        """Return the messages that have become due with time."""
        if not (confirmation := incident.confirmation):
            return []
        post, routed = [], self._routed(incident)
        for outbox in routed if incident.is_unanswered else ():
            name, wait = outbox.output.name, outbox.output.escalate_after
            is_due = incident.is_open or (
                self._is_held_back(incident) if not wait else not incident.was_snoozed
            )
            if name not in incident.told and is_due and self._waited(incident) >= wait:
                incident.told.append(name)
                incident.reminders[name] = 0, self._clock()
                post.append(
                    (
                        outbox,
                        self._message(
                            incident, "incident.unanswered" if wait else "incident.confirmed", confirmation
                        ),
                    )
                )
                if not (incident.is_open or wait or isinstance(outbox.sender, PersonSender)):
                    post.append((outbox, self._message(incident, "incident.ended", incident.alerts[-1])))
            elif name in incident.told and self._is_reminder_due(incident, outbox):
                incident.reminders[name] = (
                    (count := incident.reminders.get(name, (0, 0))[0] + 1),
                    self._clock(),
                )
                post.append((outbox, self._message(incident, "incident.reminder", confirmation, f"-{count}")))
        is_still_down = (
            incident.kind == FALL and incident.is_open and self._waited(incident) >= _CONFIG.still_down
        )
        if is_still_down and not incident.told_still_down and routed:
            incident.told_still_down = True
            # Whoever hears of it only now has had enough for one moment.
            earlier = [
                o
                for o in routed
                if o.output.name in incident.told
                and all(o is not each or m.type == "incident.reminder" for each, m in post)
            ]
            post = [(o, m) for o, m in post if m.type != "incident.reminder"]
            post += [(o, self._message(incident, "incident.still_down", confirmation)) for o in earlier]
        return post

    def has_more_to_tell(self, incident: Incident) -> bool:
        """Say whether an incident that has ended may yet be escalated, repeated, or told after a snooze."""
        if not incident.is_unanswered:
            return False
        longest = max((outbox.output.escalate_after for outbox in self.outboxes), default=0)
        is_snoozed = self._is_held_back(incident) and all(map(self.is_snoozed, incident.sources))
        return (
            self._waited(incident) < longest
            or is_snoozed
            or any(self._repeats(incident, o) for o in self.outboxes)
        )

    def follow_up(self, incident: Incident, type: MessageType, alert: Alert) -> Post:
        """Only those who know of an incident hear what became of it."""

        def is_concerned(outbox: Outbox) -> bool:
            name = outbox.output.name
            if not isinstance(outbox.sender, PersonSender):
                return name in (*incident.forewarned, *incident.told)
            if type == "incident.acknowledged":
                return name in incident.told and name != incident.acknowledged_by
            is_worth_telling = incident.kind in _OF_A_PERSON or alert.reason in BY_A_PERSON
            return name in incident.told and is_worth_telling

        return [
            (outbox, self._message(incident, type, alert)) for outbox in self.outboxes if is_concerned(outbox)
        ]

    def commit(self, incident: Incident | None, post: Post) -> None:
        """Store messages first, so that what a crash keeps from being sent is sent after it."""
        post = [(outbox, message) for outbox, message in post if message.type not in outbox.sender.unwanted]
        self._store.save(incident, [(outbox.output.name, message) for outbox, message in post])
        for outbox, message in post:
            outbox.add(message.model_copy(deep=True))

    def _routed(self, incident: Incident) -> list[Outbox]:
        awake = [source for source in incident.sources if not self.is_snoozed(source)]
        return [o for o in self._on_duty() if any(o.output.covers(source, incident.kind) for source in awake)]

    def _on_duty(self) -> list[Outbox]:
        moment = datetime.fromtimestamp(self._clock())
        return [outbox for outbox in self.outboxes if outbox.output.is_on_duty(moment)]

    @staticmethod
    def _is_held_back(incident: Incident) -> bool:
        """Someone who fell during a snooze may be hurt, although they are up."""
        return incident.was_snoozed and incident.kind == FALL

    def _waited(self, incident: Incident) -> float:
        confirmed_at = incident.confirmation and incident.confirmation.utc
        return max(self._clock() - (confirmed_at or 0.0) - incident.clock_shift, 0.0)

    def _repeats(self, incident: Incident, outbox: Outbox) -> bool:
        if not (
            isinstance(outbox.sender, PersonSender)
            and outbox.output.repeat_every
            and outbox.output.name in incident.told
        ):
            return False
        ended_for = self._clock() - (incident.alerts[-1].utc or 0.0) - incident.clock_shift
        return incident.is_open or (incident.kind == FALL and ended_for < _CONFIG.after_end)

    def _is_reminder_due(self, incident: Incident, outbox: Outbox) -> bool:
        name, every = outbox.output.name, outbox.output.repeat_every
        count, last = incident.reminders.get(name, (0, -math.inf))
        if outbox.holds(incident.id, "incident.confirmed", "incident.unanswered", "incident.reminder"):
            incident.reminders[name] = count, self._clock()  # the wait runs from when they have it
            return False
        doublings = max(count - _CONFIG.steady + 1, 0) if incident.is_open else count + 1
        wait = min(every * 2 ** min(doublings, 20), max(_CONFIG.longest_wait, every))
        return self._repeats(incident, outbox) and self._clock() - last >= wait

    def _message(self, incident: Incident, type: MessageType, alert: Alert, number: str = "") -> Message:
        data = alert.as_dict()
        if self.link:
            data["link"] = f"{self.link}#incident={incident.id}"
        if type == "incident.unanswered" and not incident.is_open:
            data["ended"] = incident.alerts[-1].reason
        if type == "incident.acknowledged" and incident.acknowledged_by:
            data["by"] = incident.acknowledged_by
        name = f"{incident.id}-{type.removeprefix('incident.')}{number}"
        if incident.reopenings:  # or a receiver would take it for a message that it has had
            name += f"-again-{incident.reopenings}"
        return Message(id=name, type=type, made_at=self._clock(), subject=incident.id, data=data)

    def _trouble_post(self, troubles: Mapping[str, Trouble]) -> Iterator[tuple[Outbox, Message]]:
        for key in self._troubles.keys() - troubles.keys():
            trouble, told = self._troubles.pop(key)
            for outbox in self.outboxes:
                if outbox.output.name in told and (
                    trouble.is_grave or not isinstance(outbox.sender, PersonSender)
                ):
                    yield outbox, self._trouble_message("trouble.ended", trouble)
        for key, trouble in troubles.items():
            _, told = self._troubles.setdefault(key, (trouble, set()))
            if trouble.camera and self.is_snoozed(trouble.camera):
                continue
            concerned = [
                o
                for o in self._on_duty()
                if o.output.name != trouble.output and o.output.covers(trouble.camera)
            ]
            # A second contact hears only if the first may not: of a failing output, or with no first on duty.
            first = [o for o in concerned if not o.output.escalate_after]
            has_person = any(isinstance(o.sender, PersonSender) and not o.problem for o in first)
            for outbox in concerned if trouble.output or (trouble.is_grave and not has_person) else first:
                if outbox.output.name not in told:
                    told.add(outbox.output.name)
                    yield outbox, self._trouble_message("trouble.began", trouble)

    def _trouble_message(self, type: MessageType, trouble: Trouble) -> Message:
        now = self._clock()
        data: dict[str, Any] = {"what": trouble.what, "problem": trouble.problem, "utc": iso_time(now)}
        extras = ("source", trouble.camera), ("link", self.link), ("is_notice", not trouble.is_grave)
        data |= {key: value for key, value in extras if value}
        return Message(
            id=f"trouble-{uuid.uuid4().hex[:12]}", type=type, made_at=now, subject=trouble.what, data=data
        )
