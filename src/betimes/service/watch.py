"""The running service: it joins the cameras, the desk and the outputs, and watches their health."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from queue import Empty, SimpleQueue

from filelock import FileLock, Timeout

from betimes.core.errors import BetimesError
from betimes.core.types import Alert
from betimes.pipeline.camera import interrupted
from betimes.service.cameras.health import Patience
from betimes.service.cameras.live_camera import CameraEvent, Moved, Raised
from betimes.service.cameras.recorder import IncidentClip
from betimes.service.cameras.workers import Assignment, Workers, local_workers
from betimes.service.desk import Desk, Trouble
from betimes.service.notifications.discovery import CameraState
from betimes.service.notifications.heartbeat import Heartbeat
from betimes.service.notifications.mqtt import Mqtt
from betimes.service.notifications.outbox import Outbox
from betimes.service.setup import ServiceSetup
from betimes.service.storage import retention
from betimes.service.storage.records import Incident
from betimes.service.storage.store import Store

log = logging.getLogger(__name__)

_TICK_SECONDS, _TIDY_SECONDS = 0.5, 600.0
_STOP_SECONDS, _DRAIN_SECONDS = 3.0, 10.0


class Service:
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
        self._news: SimpleQueue[CameraEvent | Callable[[], object]] = SimpleQueue()
        watched = workers(assignments, site, self._news.put, self._still_open) if assignments else []
        self.cameras = {camera.name: camera for camera in watched}
        self.store = Store(setup.store_folder)
        self._lock = FileLock(setup.store_folder / "watch.lock", timeout=0, thread_local=False)
        try:
            self._lock.acquire()
        except Timeout:
            raise BetimesError(f"{setup.store_folder} is in use by another Betimes") from None
        # Neither a slow disk nor a full pipe may hold up an alert.
        self._chores, self._voice = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self.desk = Desk(self.store, site.console.url, lambda alert: self._voice.submit(announce, alert))
        lasts = site.store.keep_days * retention.DAY_SECONDS
        self.desk.outboxes = [Outbox(*each, self.store, self.snapshot, lasts) for each in senders]
        self._heartbeat = address and Heartbeat(
            address, site.health.heartbeat_every, lambda: self.is_detecting
        )
        self._patience: dict[str, Patience] = {}
        self.troubles: dict[str, Trouble] = {}
        self._watches, self._lesson = watches, setup.site_models.newest()
        self._ticked_at = self._tidied_at = -_TIDY_SECONDS
        self._stopped = threading.Event()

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
        return self.desk.snapshot(incident_id) if incident and self.setup.may_show(incident) else None

    def close(self, incident_id: str, reason: str = "closed") -> None:
        self.desk.close(incident_id, reason)
        for camera in self.cameras.values():
            camera.forget(incident_id)

    def _any_camera_runs(self) -> bool:
        return any(camera.status.is_running for camera in self.cameras.values())

    def _still_open(self) -> list[Incident]:
        return [incident for incident in self.desk.live_incidents() if incident.is_open]

    def _start(self) -> None:
        self.store.reserve_room()
        still_open = self._still_open()
        for incident in still_open if self._watches else ():
            if self.cameras.keys().isdisjoint(incident.followed_by):
                last = incident.alerts[-1]
                self.desk.advance(incident, replace(interrupted(last, last.time), utc=time.time()))
        for outbox in self.desk.outboxes:
            if isinstance(outbox.sender, Mqtt):
                outbox.sender.serve(
                    lambda *command: self._news.put(partial(self._obey, *command)), outbox.retry_now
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
            camera.stop()
        while time.monotonic() < deadline and (
            self._any_camera_runs() or not self._news.empty() or any(o.waiting for o in self.desk.outboxes)
        ):
            self._turn(0.05)
        if self._watches:
            self.desk.tick(self.troubles)
        self._show()
        for outbox in self.desk.outboxes:
            outbox.stop()
        self._chores.shutdown()
        self._voice.shutdown()
        self.store.flush()
        self._lock.release()

    def _turn(self, patience: float = _TICK_SECONDS) -> None:
        try:
            self._handle(self._news.get(timeout=patience))
        except Empty:
            self.store.flush()
        if (now := time.monotonic()) - self._ticked_at >= _TICK_SECONDS:
            self._ticked_at = now
            if self._watches:
                self._tick(now)

    def _handle(self, news: CameraEvent | Callable[[], object]) -> None:
        if isinstance(news, Raised):
            self.desk.take(*news)
            self._show()
        elif isinstance(news, Moved):
            with self.desk.editing(news.incident_id) as incident:
                if incident:
                    incident.spots[news.source] = news.spot
        elif isinstance(news, IncidentClip):
            self._do(partial(self._keep, news))
        else:
            news()

    def _tick(self, now: float) -> None:
        self._check_health(now)
        self.desk.tick(self.troubles)
        self._show()
        if now - self._tidied_at > _TIDY_SECONDS:
            self._tidied_at = now
            self._do(self._tidy)
        if (lesson := self.setup.site_models.newest()) != self._lesson:
            self._lesson = lesson
            self._do(self._take_up_lessons)

    def _check_health(self, now: float) -> None:
        parts = [
            Trouble(f"Camera {c.name}", c.status.problem or "", camera=c.name) for c in self.cameras.values()
        ]
        parts += [
            Trouble(f"Output {o.output.name}", o.problem or "", output=o.output.name)
            for o in self.desk.outboxes
        ]
        parts.append(Trouble("The store", self.store.problem or ""))
        parts.append(Trouble("The heartbeat", (self._heartbeat and self._heartbeat.problem) or ""))
        troubles = {}
        for part in parts:
            patience = self._patience.setdefault(part.what, Patience(self.setup.site.health.patience, now))
            if problem := patience.update(part.problem, now):
                troubles[part.what] = part._replace(problem=problem)
        for what in troubles.keys() - self.troubles.keys():
            log.warning("%s: %s.", what, troubles[what].problem)
        for what in self.troubles.keys() - troubles.keys():
            log.info("%s works again.", what)
        self.troubles = troubles

    def _show(self) -> None:
        still_open = [incident for incident in self.desk.live_incidents() if incident.has_status("open")]
        blind = {trouble.camera: trouble.problem for trouble in self.troubles.values()}
        for output, sender in ((outbox.output, outbox.sender) for outbox in self.desk.outboxes):
            if isinstance(sender, Mqtt):
                on = {
                    (source, incident.kind)
                    for incident in still_open
                    for source in incident.sources
                    if output.name in incident.told
                }
                sender.show(
                    [
                        CameraState(
                            name,
                            {
                                kind: (name, kind) in on
                                for kind in camera.plan.kinds
                                if output.covers(name, kind)
                            },
                            camera.status.has_frames,
                            blind.get(name),
                        )
                        for name, camera in self.cameras.items()
                        if output.covers(name)
                    ]
                )

    def _obey(self, command: str, camera: str, payload: str) -> None:
        """A button's press is for all of the camera's incidents; an id is for that one."""
        for incident in self.desk.live_incidents():
            if camera in incident.sources and incident.confirmation and payload in ("", "PRESS", incident.id):
                (self.close if command == "close" else self.desk.acknowledge)(incident.id)
        self._show()

    def _do(self, chore: Callable[[], None]) -> None:
        def check(done: Future[None]) -> None:
            if error := done.exception():
                log.error("Work on the store failed: %s", error)

        self._chores.submit(chore).add_done_callback(check)

    def _keep(self, take: IncidentClip) -> None:
        if (stored := self.store.get(take.alert.id)) and stored.source != take.alert.source:
            return  # another camera of its place confirmed it first
        files = take.write(self.store)
        with self.desk.editing(take.alert.id) as incident:
            if incident:
                incident.curve, incident.files = take.curve, incident.files | files
        self._tidied_at = -_TIDY_SECONDS

    def _tidy(self) -> None:
        for incident_id in retention.expired(self.store, self.setup.site.store, time.time()):
            self.desk.remove(incident_id, retention.may_be_removed)
        self.store.reserve_room()

    def _take_up_lessons(self) -> None:
        for camera in self.cameras.values():
            camera.plan = self.setup.plan(camera.plan.camera)
        log.info("The fall model has changed, and is now in use.")
