"""The running service joins the cameras, the incidents and the outputs."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue

from filelock import FileLock, Timeout

from betimes.core.errors import BetimesError
from betimes.core.types import Alert
from betimes.pipeline.camera import interrupted
from betimes.service.cameras.messages import CameraEvent, CloseIncident, Moved, Raised, Replan, Stop
from betimes.service.cameras.recorder import IncidentClip
from betimes.service.cameras.workers import Assignment, Workers, local_workers
from betimes.service.incidents import IncidentService
from betimes.service.monitor import HealthMonitor, Trouble
from betimes.service.notifications.discovery import camera_states
from betimes.service.notifications.heartbeat import Heartbeat
from betimes.service.notifications.mqtt import Mqtt
from betimes.service.notifications.outbox import Outbox
from betimes.service.notifications.router import NotificationRouter
from betimes.service.setup import ServiceSetup
from betimes.service.storage import retention
from betimes.service.storage.records import Incident
from betimes.service.storage.store import Store
from betimes.service.upkeep import Upkeep

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.5
_STOP_SECONDS, _DRAIN_SECONDS = 3.0, 10.0


class Service:
    """The service handles every camera's events in one thread, in order."""

    def __init__(
        self,
        setup: ServiceSetup,
        announce: Callable[[Alert], object],
        watches: bool = True,
        workers: Workers = local_workers,
    ) -> None:
        """Whatever is wrong with the settings is raised here. Without `watches`, it only serves the store."""
        self.setup, site = setup, setup.site
        assignments = [Assignment(setup.plan(c), setup.source(c)) for c in setup.cameras if watches]
        senders = [(output, setup.sender(output)) for output in site.outputs if watches]
        address = setup.heartbeat() if watches else None
        self._events: SimpleQueue[CameraEvent | Callable[[], object]] = SimpleQueue()
        watched = workers(assignments, site, self._events.put, self._still_open) if assignments else []
        self.cameras = {camera.name: camera for camera in watched}
        self.store = Store(setup.store_folder)
        self._lock = FileLock(setup.store_folder / "watch.lock", timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise BetimesError(f"{setup.store_folder} is in use by another Betimes") from None
        self._voice = ThreadPoolExecutor(1)  # a full pipe must not hold up an alert
        self.router = NotificationRouter(self.store, site.console.url)
        self.incidents = IncidentService(
            self.store, self.router, lambda alert: self._voice.submit(announce, alert)
        )
        self._upkeep = Upkeep(self.store, self.incidents, site.store)
        lasts = site.store.keep_days * retention.DAY_SECONDS
        self.router.outboxes = [Outbox(*each, self.store, self.snapshot, lasts) for each in senders]
        self._heartbeat = address and Heartbeat(
            address, site.health.heartbeat_every, lambda: self.is_detecting
        )
        self._monitor = HealthMonitor(site.health.patience)
        self._watches, self._site_model = watches, setup.site_models.newest()
        self._ticked_at = -float("inf")
        self._stopped = threading.Event()

    @property
    def troubles(self) -> dict[str, Trouble]:
        return self._monitor.troubles

    @property
    def is_detecting(self) -> bool:
        """Every camera's frames are being analysed, and none has a lasting trouble."""
        is_blind = any(trouble.camera for trouble in self.troubles.values())
        is_turning = time.monotonic() - self._ticked_at < _DRAIN_SECONDS
        return (
            is_turning and not is_blind and all(camera.status.has_frames for camera in self.cameras.values())
        )

    def run(self) -> None:
        """Until `stop`, or until every source is a file that has ended."""
        self._start()
        try:
            while not self._stopped.is_set() and (not self.cameras or self._any_camera_runs()):
                self._turn()
        finally:
            self._finish()

    def stop(self) -> None:
        self._stopped.set()

    def snapshot(self, incident_id: str) -> bytes | None:
        incident = self.store.get(incident_id)
        return self.incidents.snapshot(incident_id) if incident and self.setup.may_show(incident) else None

    def close(self, incident_id: str, reason: str = "closed") -> None:
        self.incidents.close(incident_id, reason)
        for camera in self.cameras.values():
            camera.send(CloseIncident(incident_id))

    def _any_camera_runs(self) -> bool:
        return any(camera.status.is_running for camera in self.cameras.values())

    def _still_open(self) -> list[Incident]:
        return [incident for incident in self.incidents.live_incidents() if incident.is_open]

    def _start(self) -> None:
        self.store.reserve_room()
        still_open = self._still_open()
        for incident in still_open if self._watches else ():
            if self.cameras.keys().isdisjoint(incident.followed_by):
                last = incident.alerts[-1]
                self.incidents.advance(incident, replace(interrupted(last, last.time), utc=time.time()))
        for outbox in self.router.outboxes:
            if isinstance(outbox.sender, Mqtt):
                outbox.sender.serve(
                    lambda *command: self._events.put(partial(self._obey, *command)), outbox.retry_now
                )
            outbox.start()
        for camera in self.cameras.values():
            camera.start(still_open)
        if self._heartbeat:
            self._heartbeat.start()

    def _finish(self) -> None:
        """Incidents stay open, and unsent messages stay in the outbox, for the next start."""
        deadline = time.monotonic() + (_STOP_SECONDS if self._stopped.is_set() else _DRAIN_SECONDS)
        if self._heartbeat:
            self._heartbeat.stop()
        for camera in self.cameras.values():
            camera.send(Stop())
        while time.monotonic() < deadline and (
            self._any_camera_runs()
            or not self._events.empty()
            or any(o.waiting for o in self.router.outboxes)
        ):
            self._turn(0.05)
        if self._watches:
            self._tell_who_is_due()
        self._show()
        for outbox in self.router.outboxes:
            outbox.stop()
        self._upkeep.finish()
        self._voice.shutdown()
        self.store.flush()
        self._lock.release()

    def _turn(self, patience: float = _TICK_SECONDS) -> None:
        try:
            self._handle(self._events.get(timeout=patience))
        except Empty:
            self.store.flush()
        if (now := time.monotonic()) - self._ticked_at >= _TICK_SECONDS:
            self._ticked_at = now
            if self._watches:
                self._tick(now)

    def _handle(self, event: CameraEvent | Callable[[], object]) -> None:
        if isinstance(event, Raised):
            self.incidents.take(*event)
            self._show()
        elif isinstance(event, Moved):
            with self.incidents.editing(event.incident_id) as incident:
                if incident:
                    incident.spots[event.source] = event.spot
        elif isinstance(event, IncidentClip):
            self._upkeep.keep(event)
        else:
            event()

    def _tick(self, now: float) -> None:
        self._check_health(now)
        self._tell_who_is_due()
        self._show()
        self._upkeep.tick(now)
        if (site_model := self.setup.site_models.newest()) != self._site_model:
            self._site_model = site_model
            self._upkeep.do(self._take_up_site_model)

    def _tell_who_is_due(self) -> None:
        self.incidents.tick()
        self.router.tell_troubles(self.troubles)

    def _check_health(self, now: float) -> None:
        parts = [
            Trouble(f"Camera {c.name}", c.status.problem or "", camera=c.name) for c in self.cameras.values()
        ]
        parts += [
            Trouble(f"Output {o.output.name}", o.problem or "", output=o.output.name)
            for o in self.router.outboxes
        ]
        parts.append(Trouble("The store", self.store.problem or ""))
        parts.append(Trouble("The heartbeat", (self._heartbeat and self._heartbeat.problem) or ""))
        self._monitor.update(parts, now)

    def _show(self) -> None:
        incidents, blind = (
            self.incidents.live_incidents(),
            {t.camera: t.problem for t in self.troubles.values()},
        )
        for outbox in self.router.outboxes:
            if isinstance(outbox.sender, Mqtt):
                outbox.sender.show(camera_states(outbox.output, self.cameras.values(), incidents, blind))

    def _obey(self, command: str, camera: str, payload: str) -> None:
        """A button's press is for all of the camera's incidents; an id is for that one."""
        for incident in self.incidents.live_incidents():
            if camera in incident.sources and incident.confirmation and payload in ("", "PRESS", incident.id):
                (self.close if command == "close" else self.incidents.acknowledge)(incident.id)
        self._show()

    def _take_up_site_model(self) -> None:
        for camera in self.cameras.values():
            camera.send(Replan(self.setup.plan(camera.plan.camera)))
        log.info("The fall model has changed, and is now in use.")
