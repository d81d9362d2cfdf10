"""Send one output's messages, in a thread of its own, until each has been taken."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from betimes.config.service import Output
from betimes.service.notifications.sender import NotDelivered, Sender
from betimes.service.storage.records import Message
from betimes.service.storage.store import Store

log = logging.getLogger(__name__)

_FIRST_RETRY, _LAST_RETRY = 1.0, 30.0
_EARLY_LASTS = 60.0  # a later "it has begun" would only set off automations for nothing


@dataclass
class _Pending:
    message: Message
    attempts: int = 0
    due: float = 0.0


class Outbox:
    """An outbox holds one output's waiting messages."""

    def __init__(
        self,
        output: Output,
        sender: Sender,
        store: Store,
        snapshot: Callable[[str], bytes | None],
        lasts: float,
    ) -> None:
        self.output, self.sender = output, sender
        self._store, self._snapshot, self._lasts = store, snapshot, lasts
        self._pending = [_Pending(message) for message in store.unsent(output.name)]
        self._changed, self._is_stopped = threading.Condition(), False
        self._refusal: str | None = None
        self.sent = self.failed = 0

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
                pending.due = 0.0
            self._changed.notify()

    @property
    def waiting(self) -> int:
        return len(self._pending)

    @property
    def subjects(self) -> set[str]:
        return {pending.message.subject for pending in self._pending}

    @property
    def problem(self) -> str | None:
        return self.sender.problem or (self._refusal if any(p.attempts for p in self._pending) else None)

    def _run(self) -> None:
        while pending := self._next():
            message = pending.message
            lasts = _EARLY_LASTS if message.type in ("incident.early", "test") else self._lasts
            if time.time() - message.made_at > lasts or self._attempt(pending) or self._is_outdated(message):
                self._store.mark_sent(self.output.name, message)
                with self._changed:
                    self._pending.remove(pending)

    def _next(self) -> _Pending | None:
        """Each subject's messages go in order, and one that keeps failing holds up no other subject."""
        with self._changed:
            while not self._is_stopped:
                first = {p.message.subject: p for p in reversed(self._pending)}
                now = time.monotonic()
                if due := [pending for pending in first.values() if pending.due <= now]:
                    return min(due, key=lambda pending: (pending.attempts, pending.message.made_at))
                self._changed.wait(min((pending.due - now for pending in first.values()), default=None))
        return None

    def _is_outdated(self, message: Message) -> bool:
        """An early alert that will not go must not hold up its confirmation."""
        kin = sum(pending.message.subject == message.subject for pending in self._pending)
        return message.type == "incident.early" and kin > 1

    def _attempt(self, pending: _Pending) -> bool:
        message = pending.message
        has_picture = self.output.pictures and message.type in ("incident.confirmed", "incident.unanswered")
        try:
            self.sender.send(message, self._snapshot(message.subject) if has_picture else None)
        except Exception as error:  # other errors' texts may hold the address
            refusal = str(error) if isinstance(error, NotDelivered) else type(error).__name__
            if not self.problem:
                log.warning("Output %s: %s; it will be tried again.", self.output.name, refusal)
            self._refusal, self.failed = refusal, self.failed + 1
            pending.due = time.monotonic() + min(_FIRST_RETRY * 2 ** min(pending.attempts, 10), _LAST_RETRY)
            pending.attempts += 1
            return False
        self.sent += 1
        if pending.attempts:
            self.retry_now()
        return True
