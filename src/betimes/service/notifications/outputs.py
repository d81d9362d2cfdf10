"""`Outputs` holds the running outboxes and the heartbeat, and changes only those that new settings touch."""

from collections.abc import Callable, Iterator, Sequence

from betimes.config.address import Address
from betimes.config.service import Output
from betimes.service.monitor import Trouble
from betimes.service.notifications.heartbeat import Heartbeat
from betimes.service.notifications.mqtt import Command, Mqtt
from betimes.service.notifications.outbox import Outbox, Sources
from betimes.service.notifications.router import NotificationRouter
from betimes.service.notifications.sender import Sender
from betimes.service.storage.store import Store

HEARTBEAT = "The heartbeat"


class Outputs:
    """This starts and stops all that speaks for the service."""

    def __init__(
        self,
        router: NotificationRouter,
        store: Store,
        sources: Sources,
        obey: Command,
        is_well: Callable[[], bool],
    ) -> None:
        self._router, self._store, self._sources, self._obey, self._is_well = (
            router,
            store,
            sources,
            obey,
            is_well,
        )
        self._heartbeat: Heartbeat | None = None
        self._unstarted: list[Outbox | Heartbeat] = []

    def take_up(
        self, senders: Sequence[tuple[Output, Sender]], heartbeat: Address | None, every: float
    ) -> None:
        """An output that has changed takes over the waiting messages of its name."""
        kept = {
            o.output.name: o
            for o in self._router.outboxes
            if any(o.output == output for output, _ in senders)
        }
        for outbox in self._router.outboxes:
            if outbox.output.name not in kept:
                outbox.stop()
        self._router.outboxes = [
            kept.get(output.name) or Outbox(output, sender, self._store, self._sources)
            for output, sender in senders
        ]
        self._unstarted = [outbox for outbox in self._router.outboxes if outbox.output.name not in kept]
        self.stop_heartbeat()
        self._heartbeat = Heartbeat(heartbeat, every, self._is_well) if heartbeat else None
        self._unstarted += filter(None, [self._heartbeat])

    def start(self) -> None:
        """Start whatever has been made since the last call."""
        unstarted, self._unstarted = self._unstarted, []
        for each in unstarted:
            if isinstance(each, Outbox) and isinstance(each.sender, Mqtt):
                each.sender.serve(self._obey, each.retry_now)
            each.start()

    def stop_heartbeat(self) -> None:
        if self._heartbeat:
            self._heartbeat.stop()

    def parts(self) -> Iterator[Trouble]:
        """Yield each one's present problem."""
        for outbox in self._router.outboxes:
            yield Trouble(f"Output {outbox.output.name}", outbox.problem or "", output=outbox.output.name)
        if self._heartbeat:
            yield Trouble(HEARTBEAT, self._heartbeat.problem or "")
