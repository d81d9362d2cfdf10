"""An outbox sends one output's messages, in a thread of its own, until each has been taken."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from betimes.config.service import Output
from betimes.service.notifications.sender import NotDelivered, PersonSender, Sender, is_reachable
from betimes.service.notifications.wording import in_words, summary_of
from betimes.service.storage.records import BY_A_PERSON, Incident, Message
from betimes.service.storage.store import Store

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class OutboxConfig:
    """These numbers say when a message is tried again, and when it is given up. All are seconds."""

    first_retry: float = 1.0
    last_retry: float = 30.0  # so that an alert soon follows the end of an outage
    last_refused_retry: float = 3600.0  # for a message that the server itself refuses
    attempt: float = 25.0  # a server that trickles its answer never times out
    early_lasts: float = 60.0  # a later "it has begun" would only set off automations for nothing
    trouble_lasts: float = 86_400.0
    probe_every: float = 20.0  # between connections to an idle output's server


_CONFIG = OutboxConfig()
_MOST_STUCK = 8  # attempts that have not returned, each of which holds a thread and a socket
_ALARMS = ("incident.confirmed", "incident.unanswered")


class Sources(NamedTuple):
    """An outbox asks these, as it sends, what has become of an incident."""

    incident: Callable[[str], Incident | None]
    snapshot: Callable[[str], bytes | None] = lambda _: None
    answer_link: Callable[[str, str], str] = lambda *_: ""  # of an incident, for an output


@dataclass(eq=False)
class _Pending:
    message: Message
    attempts: int = 0
    due: float = 0.0
    is_refused: bool = False


class Outbox:
    """An outbox holds one output's waiting messages. Those of open incidents go first."""

    def __init__(self, output: Output, sender: Sender, store: Store, sources: Sources) -> None:
        self.output, self.sender, self._store, self._sources = output, sender, store, sources
        self._pending: list[_Pending] = []
        self._changed, self._is_stopped = threading.Condition(), False
        self._failure: NotDelivered | None = None  # of the last attempt, if that failed
        self._is_reachable, self._probed_at = True, -float("inf")
        self._failures, self._quiet_until = 0, 0.0  # in a row; and as the server has asked
        self._stuck: list[Future[None]] = []
        self.sent = self.failed = 0
        self.load()

    def load(self) -> None:
        """Take up the messages that wait in the store."""
        stored = self._store.unsent(self.output.name)
        with self._changed:
            known = {pending.message.id for pending in self._pending}
            self._pending[:0] = (_Pending(message) for message in stored if message.id not in known)
            self._changed.notify()

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        with self._changed:
            self._is_stopped = True
            self._changed.notify()
        self.sender.close()

    def add(self, message: Message) -> None:
        """It must be in the store already."""
        with self._changed:
            for earlier in self._pending:
                if earlier.message.subject == message.subject:
                    earlier.due = 0.0
            self._pending.append(_Pending(message))
            self._changed.notify()

    def retry_now(self) -> None:
        with self._changed:
            for pending in self._pending:
                pending.due = pending.due if pending.is_refused else 0.0
            self._changed.notify()

    def shift(self, seconds: float) -> None:
        """Keep each message's age as it is, although the clock has been set by so much."""
        with self._changed:
            for pending in self._pending:
                pending.message.made_at += seconds

    @property
    def waiting(self) -> int:
        return len(self._pending)

    @property
    def subjects(self) -> set[str]:
        return {pending.message.subject for pending in self._pending}

    def holds(self, subject: str, *types: str) -> bool:
        """Say whether a message of one of these types still waits, and has reached nobody."""
        waiting = (pending.message for pending in self._pending)
        return any(each.subject == subject and each.type in types and not each.delivered for each in waiting)

    @property
    def problem(self) -> str | None:
        failure = self._failure
        if failure and (failure.is_refusal or any(pending.attempts for pending in self._pending)):
            return self.sender.problem or str(failure)
        return self.sender.problem or (None if self._is_reachable else "it cannot be reached")

    def _run(self) -> None:
        while not self._is_stopped:
            try:
                self._turn()
            except Exception:  # or this output would be mute for good
                log.exception("Output %s failed, and goes on.", self.output.name)
                self._failure = NotDelivered("sending keeps failing; the log has the cause", is_refusal=True)
                time.sleep(_CONFIG.last_retry)

    def _turn(self) -> None:
        if not (due := self._wait()):
            if self.sender.server and not self._is_stopped:
                self._is_reachable = is_reachable(self.sender.server)
            self._probed_at = time.monotonic()
            return
        incidents = {
            each: self._sources.incident(each.message.subject) for each in due if _is_of_incident(each)
        }
        if outdated := [each for each in due if self._is_outdated(each, incidents.get(each))]:
            # Someone who never heard of an incident need not hear what became of it.
            unheard = {each.message.subject for each in outdated if each.message.type in _ALARMS}
            self._remove(
                [each for each in self._pending if each in outdated or each.message.subject in unheard]
            )
            return
        due.sort(key=lambda each: (each.is_refused, not ((own := incidents.get(each)) and own.is_open)))
        # If the first fails, a second shows whether the output is down or only dislikes that one.
        for pending in dict.fromkeys([due[0], min(reversed(due), key=lambda each: each.attempts)]):
            if self._attempt(pending, incidents) or time.monotonic() < self._quiet_until:
                return
        if self._failure and not self._failure.is_refusal:
            self._failures += 1
            with self._changed:
                for pending in due:
                    pending.due = max(
                        pending.due, time.monotonic() + _backoff(self._failures, _CONFIG.last_retry)
                    )

    def _wait(self) -> list[_Pending]:
        """Return the next message of each subject that is due, or nothing when it is time for a probe."""
        with self._changed:
            while not self._is_stopped:
                first: dict[str, _Pending] = {}
                for pending in self._pending:
                    # One that some recipients have holds up nothing for them.
                    first.setdefault(
                        pending.message.id if pending.message.delivered else pending.message.subject, pending
                    )
                now, probe_at = time.monotonic(), self._probed_at + _CONFIG.probe_every
                times = {pending: max(pending.due, self._quiet_until) for pending in first.values()}
                if (due := [pending for pending, at in times.items() if at <= now]) or probe_at <= now:
                    return due
                self._changed.wait(min([probe_at, *times.values()]) - now)
        return []

    def _is_outdated(self, pending: _Pending, incident: Incident | None) -> bool:
        message, age = pending.message, time.time() - pending.message.made_at
        later = [
            each.message
            for each in self._pending
            if each.message.subject == message.subject and each is not pending
        ]
        # An early alert that will not go must not hold up its confirmation.
        if message.type in ("incident.early", "test"):
            return age > _CONFIG.early_lasts or bool(pending.attempts and later)
        if not _is_of_incident(pending):
            return age > _CONFIG.trouble_lasts
        if not incident:  # retention has removed it
            return not self._store.problem and not self._store.missed_reads
        if not isinstance(self.sender, PersonSender):
            return False
        if message.type in _ALARMS:
            return incident.is_false_alarm and not message.delivered
        if message.type == "incident.reminder":
            return not incident.is_unanswered or any(
                each.type == message.type and each.made_at > message.made_at for each in later
            )
        if message.type == "incident.acknowledged":  # closing it answers it too, and says more
            return incident.is_unanswered or incident.alerts[-1].reason in BY_A_PERSON
        if message.type == "incident.ended":  # its closing has been undone
            return incident.is_open
        return message.type == "incident.still_down" and not incident.is_open

    def _attempt(self, pending: _Pending, incidents: dict[_Pending, Incident | None]) -> bool:
        told, send = self._prepared(pending, incidents)
        try:
            self._within_time(send)
        except Exception as error:  # other errors' texts may hold the address
            self._note_failure(
                pending, error if isinstance(error, NotDelivered) else NotDelivered(type(error).__name__)
            )
            return False
        self._remove(told)
        had_failed, self._failures, self._is_reachable = self._failure, 0, True
        if not any(each.is_refused or each.attempts for each in self._pending):
            self._failure = None
        self.sent += 1
        if had_failed and pending.attempts:
            self.retry_now()
        return True

    def _prepared(
        self, pending: _Pending, incidents: dict[_Pending, Incident | None]
    ) -> tuple[list[_Pending], Callable[[], None]]:
        """Return the messages that one sending will settle, and that sending."""
        message, incident, sender = pending.message, incidents.get(pending), self.sender
        picture = (
            self._sources.snapshot(message.subject)
            if self.output.pictures and message.type in _ALARMS
            else None
        )
        if not isinstance(sender, PersonSender):
            return [pending], partial(sender.send, message, picture)
        ended = [
            (p, own)
            for p, own in incidents.items()
            if own and not own.is_open and p.message.type in _ALARMS and not p.message.delivered
        ]
        is_summary = len(ended) > 1 and any(pending is each for each, _ in ended)
        words = (
            summary_of([(p.message, own) for p, own in ended])
            if is_summary
            else in_words(message, incident, time.time())
        )
        # Words that say how it ended leave nothing more to tell of it.
        subjects = {each.message.subject for each, _ in ended if is_summary or each is pending}
        told = [each for each in self._pending if each is pending or each.message.subject in subjects]
        link = self._sources.answer_link(message.subject, self.output.name) if words.asks_for_answer else ""
        return told, partial(sender.say, words, None if is_summary else picture, link, message.delivered)

    def _within_time(self, send: Callable[[], None]) -> None:
        self._stuck = [attempt for attempt in self._stuck if not attempt.done()]
        if len(self._stuck) >= _MOST_STUCK:
            raise NotDelivered("it answers too slowly")
        done: Future[None] = Future()

        def run() -> None:
            try:
                send()
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        try:
            done.result(_CONFIG.attempt)
        except TimeoutError:
            self._stuck.append(done)
            raise NotDelivered("it answers too slowly") from None

    def _note_failure(self, pending: _Pending, failure: NotDelivered) -> None:
        if not self.problem:
            log.warning("Output %s: %s; it will be tried again.", self.output.name, failure)
        pending.attempts, pending.is_refused = pending.attempts + 1, failure.is_refusal
        self._failure, self.failed, now = failure, self.failed + 1, time.monotonic()
        longest = _CONFIG.last_refused_retry if failure.is_refusal else _CONFIG.last_retry
        asked = min(failure.retry_after, _CONFIG.last_refused_retry)
        pending.due = now + max(
            _backoff(pending.attempts, longest) if failure.is_refusal else 0, asked, _CONFIG.first_retry
        )
        if pending.message.delivered:
            self._store.save(None, [(self.output.name, pending.message)])
        else:
            self._quiet_until = now + asked

    def _remove(self, settled: list[_Pending]) -> None:
        for pending in settled:
            self._store.mark_sent(self.output.name, pending.message)
        with self._changed:
            self._pending = [pending for pending in self._pending if pending not in settled]


def _is_of_incident(pending: _Pending) -> bool:
    return pending.message.type.startswith("incident.")


def _backoff(failures: int, longest: float) -> float:
    return min(_CONFIG.first_retry * 2 ** min(failures - 1, 20), longest)
