"""The running service joins the cameras, the incidents and the outputs."""

import json
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from queue import Empty, SimpleQueue

from filelock import FileLock, Timeout

from betimes.core import durations
from betimes.core.errors import BetimesError, isolated, on_fault
from betimes.core.types import Alert
from betimes.pipeline.camera import interrupted
from betimes.service import absence, privacy
from betimes.service.accounts import Accounts
from betimes.service.cameras.health import Faults
from betimes.service.cameras.messages import CameraEvent, CloseIncident, Moved, Raised, ResumeIncident, Stop
from betimes.service.cameras.recorder import IncidentClip
from betimes.service.cameras.roster import CameraRoster
from betimes.service.cameras.workers import Watched, Workers, local_workers
from betimes.service.clock import ClockWatch
from betimes.service.home_assistant import HomeAssistant
from betimes.service.incidents import IncidentService
from betimes.service.monitor import HealthMonitor, Trouble
from betimes.service.notifications.answers import answer_link
from betimes.service.notifications.outbox import Sources
from betimes.service.notifications.outputs import HEARTBEAT, Outputs
from betimes.service.notifications.router import NotificationRouter
from betimes.service.reloading import OUTPUTS_NOTE, Prepared, SettingsWatch, mark_of
from betimes.service.setup import ServiceSetup
from betimes.service.storage.records import Incident
from betimes.service.storage.store import Store
from betimes.service.storage.token import token_of
from betimes.service.storage.uptime import Uptime
from betimes.service.upkeep import Upkeep

log = logging.getLogger(__name__)

LOCK_NAME = "watch.lock"
_TICK_SECONDS = 0.5
_STOP_SECONDS, _DRAIN_SECONDS = 3.0, 10.0
_JUMP_WORTH_TELLING = 600.0  # seconds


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
        prepared, self.watches = Prepared.of(setup) if watches else Prepared(setup), watches
        self._events: SimpleQueue[CameraEvent | Callable[[], object]] = SimpleQueue()
        self._roster = CameraRoster(workers, self._events.put, self._followed_by_cameras)
        self._roster.take_up(prepared.assignments, setup.site)
        self._lock = _locked(setup)
        self.store = Store(setup.store_folder, must_work=not watches)
        self.token = token_of(setup.store_folder)
        self._voice = ThreadPoolExecutor(1)  # a full pipe must not hold up an alert
        self.router = NotificationRouter(self.store, setup.site.console.url)
        self.incidents = IncidentService(
            self.store, self.router, lambda alert: self._voice.submit(announce, alert)
        )
        self.accounts, self.trail, self.uptime = (
            Accounts(self.store),
            self.incidents.trail,
            Uptime(self.store),
        )
        self._upkeep = Upkeep(self.store, self.incidents, setup.site.store)
        self._monitor, self._faults = HealthMonitor(setup.site.health.patience), Faults("The service")
        self._home = HomeAssistant(self.incidents, self.router, self.close)
        self._absence = absence.AbsenceWatch(self.store, self.incidents)
        self._outputs = Outputs(
            self.router,
            self.store,
            Sources(self.incidents.get, self.snapshot, self._answer_link),
            lambda *command: self._events.put(partial(self._obey, *command)),
            partial(self.is_well, apart_from=HEARTBEAT),
        )
        self._clock, self._settings = ClockWatch(self.store), SettingsWatch(setup)
        self._settings_problem = ""
        self._ticked_at, self._stopped = -float("inf"), threading.Event()
        self._site_model, self._listens_at = setup.site_models.newest(), _fixed_part(setup)
        self._take_up(prepared)

    @property
    def cameras(self) -> dict[str, Watched]:
        return self._roster.cameras

    @property
    def troubles(self) -> dict[str, Trouble]:
        return self._monitor.troubles

    def is_well(self, apart_from: str = "") -> bool:
        """Say whether a fall would be seen on every camera, and would reach every output."""
        is_turning = time.monotonic() - self._ticked_at < _DRAIN_SECONDS
        has_trouble = any(each.is_grave and each.what != apart_from for each in self.troubles.values())
        has_frames = bool(self.cameras) and all(each.status.has_frames for each in self.cameras.values())
        return is_turning and has_frames and not has_trouble

    def run(self) -> None:
        """Run until `stop`, or until every source is a file that has ended."""
        on_fault.set(self._faults.note)
        self.store.reserve_room()
        if self.watches:
            self._follow_clock()
            self._start()
        try:
            while not self._stopped.is_set() and (not self.cameras or self._any_camera_runs()):
                self._turn()
        finally:
            self._finish()

    def stop(self) -> None:
        self._stopped.set()

    def snapshot(self, incident_id: str) -> bytes | None:
        incident = self.incidents.get(incident_id)
        return self.incidents.snapshot(incident_id) if incident and self.setup.may_show(incident) else None

    def close(self, incident_id: str, reason: str = "closed", by: str = "") -> None:
        """End an incident that a person has dealt with, or has found to be a false alarm."""
        if reason == "false alarm":
            self.incidents.record_outcome(incident_id, "not-a-fall", by)
        self.incidents.close(incident_id, reason, by)
        for camera in self.cameras.values():
            camera.send(CloseIncident(incident_id))

    def reopen(self, incident_id: str, by: str) -> None:
        """Undo an incident's answer or closing."""
        if (incident := self.incidents.reopen(incident_id, by)) and incident.kind not in absence.KINDS:
            for camera in self.cameras.values():
                camera.send(ResumeIncident(incident))

    def reload(self) -> None:
        """Take up the settings file now, and return when it is in use. It is called from another thread."""
        done = threading.Event()
        self._events.put(self._reload)
        self._events.put(done.set)
        while not (done.wait(_TICK_SECONDS) or self._stopped.is_set()):
            pass
        if self._settings_problem and self.setup.text != self.setup.settings_text():
            raise BetimesError(self._settings_problem)

    def problem_since(self, camera: str) -> float | None:
        return self._monitor.since.get(f"Camera {camera}")

    def _take_up(self, prepared: Prepared) -> None:
        self.setup, site = prepared.setup, prepared.setup.site
        self.router.link, self._upkeep.limits, self._monitor.patience = (
            site.console.url,
            site.store,
            site.health.patience,
        )
        self._outputs.take_up(prepared.senders, prepared.heartbeat, site.health.heartbeat_every)
        if self.watches:
            privacy.note_settings(self.store.folder, self.setup.settings_file, site)
        self.store.set_note(
            OUTPUTS_NOTE, json.dumps([mark_of(each, self.token) for each, _ in prepared.senders])
        )

    def _start(self) -> None:
        """Start what is new, and end the incidents that no camera follows any more."""
        for incident in self._followed_by_cameras():
            if self.cameras.keys().isdisjoint(incident.followed_by):
                last = incident.alerts[-1]
                self.incidents.advance(incident, replace(interrupted(last, last.time), utc=time.time()))
        self._outputs.start()
        self._roster.start()

    def _reload(self) -> None:
        try:
            prepared = Prepared.of(self.setup.again())
            site_model = prepared.setup.site_models.newest()
            self._roster.take_up(prepared.assignments, prepared.setup.site, site_model != self._site_model)
        except BetimesError as error:
            self._settings_problem = (
                f"the change was not taken up, and the earlier settings stay in use: {error}"
            )
            log.warning("The settings: %s.", self._settings_problem)
            return
        log.info(
            "The %s changed, and the change is in use.",
            "fall model has" if site_model != self._site_model else "settings have",
        )
        needs_restart = _fixed_part(prepared.setup) != self._listens_at
        self._settings_problem = (
            "the store's folder and the console's host and port change only at a restart"
            if needs_restart
            else ""
        )
        self._site_model = site_model
        self._settings.note(prepared.setup.text)
        self._take_up(prepared)
        self._start()

    def _any_camera_runs(self) -> bool:
        return any(camera.status.is_running for camera in self.cameras.values())

    def _followed_by_cameras(self) -> list[Incident]:
        return [
            each
            for each in self.incidents.live_incidents()
            if each.is_open and each.kind not in absence.KINDS
        ]

    def _answer_link(self, incident_id: str, contact: str) -> str:
        return answer_link(self.router.link, self.token, incident_id, contact, time.time())

    def _finish(self) -> None:
        """Incidents stay open, and unsent messages stay in the outbox, for the next start."""
        deadline = time.monotonic() + (_STOP_SECONDS if self._stopped.is_set() else _DRAIN_SECONDS)
        self._stopped.set()
        self._outputs.stop_heartbeat()
        for camera in self.cameras.values():
            camera.send(Stop())
        while time.monotonic() < deadline and (
            self._any_camera_runs()
            or not self._events.empty()
            or any(o.waiting for o in self.router.outboxes)
        ):
            self._turn(0.05)
        if self.watches:
            self._tell_who_is_due()
        for outbox in self.router.outboxes:
            outbox.stop()
        self._upkeep.finish()
        self._voice.shutdown()
        self.uptime.write()
        self.store.flush()
        self._lock.release()

    def _turn(self, patience: float = _TICK_SECONDS) -> None:
        with isolated("handling an alert"), suppress(Empty):
            self._handle(self._events.get(timeout=patience))
        if (elapsed := time.monotonic() - self._ticked_at) >= _TICK_SECONDS:
            self._ticked_at = time.monotonic()
            self.store.flush(only_if_due=True)
            if self.watches:
                self._tick(min(elapsed, 2 * _TICK_SECONDS))

    def _handle(self, event: CameraEvent | Callable[[], object]) -> None:
        if isinstance(event, Raised):
            self._follow_clock()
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

    def _tick(self, elapsed: float) -> None:
        self._follow_clock()
        with isolated("reading the store"):
            self._follow_store()
        with isolated("watching for absence"):
            self._absence.update(self.setup.site, self.cameras, elapsed, datetime.now())
        with isolated("checking health"):
            self._monitor.update(self._parts(), self._ticked_at)
            seeing = [name for name, each in self.cameras.items() if each.status.sees]
            self.uptime.add(seeing, elapsed, time.time())
        self._tell_who_is_due()
        self._upkeep.tick(self._ticked_at)
        with isolated("reloading the settings"):
            if not self._stopped.is_set() and self._settings.has_changed():
                self.trail.add("someone at this machine", "changed the settings file or the learned model")
                self._reload()

    def _tell_who_is_due(self) -> None:
        with isolated("sending reminders"):
            self.incidents.tick()
        with isolated("telling of troubles"):
            self.router.tell_troubles(self.troubles)
        self._show()

    def _follow_clock(self) -> None:
        if jump := self._clock.jump():
            self.incidents.shift(jump)
            self.accounts.shift(jump)
            words = f"it was set {'forward' if jump > 0 else 'back'} by {durations.in_words(abs(jump))}"
            if abs(jump) > _JUMP_WORTH_TELLING:
                self._monitor.notice(
                    "The clock", f"{words}, so check it; nothing was removed for that", time.monotonic()
                )

    def _follow_store(self) -> None:
        if kept := self.store.set_aside:
            self.store.set_aside = None
            problem = f"its file was damaged, and is kept as {kept.name}; a new one is in use"
            self._monitor.notice("The earlier store", problem, time.monotonic())
        if self.store.missed_reads and not self.store.problem:
            self.store.missed_reads = False
            self.incidents.load()
            self.accounts.load()
            for outbox in self.router.outboxes:
                outbox.load()

    def _parts(self) -> list[Trouble]:
        statuses = {name: camera.status for name, camera in self.cameras.items()}
        return [
            *(
                Trouble(f"Camera {name}", s.problem or "", camera=name, at_once=s.is_failing)
                for name, s in statuses.items()
            ),
            *self._outputs.parts(),
            Trouble("Watching", "" if statuses else "no camera has been added"),
            Trouble("The store", self.store.problem or ""),
            Trouble("The service", self._faults.problem or "", at_once=True),
            Trouble(
                "The settings",
                self._settings_problem or self.setup.model_problem or "",
                at_once=True,
                is_grave=False,
            ),
        ]

    def _show(self) -> None:
        with isolated("updating Home Assistant"):
            self._home.show(self.setup.site, self.cameras, self.troubles)

    def _obey(self, command: str, camera: str, payload: str) -> None:
        self._home.obey(command, camera, payload)
        self._show()


def _locked(setup: ServiceSetup) -> FileLock:
    lock = FileLock(setup.store_folder / LOCK_NAME, timeout=0, thread_local=False)
    try:
        setup.store_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise BetimesError(f"{setup.store_folder} is in use by another Betimes") from None
    except OSError:  # nor can the store be written, which its trouble will say
        pass
    return lock


def _fixed_part(setup: ServiceSetup) -> object:
    return setup.site.store.folder, setup.site.console.host, setup.site.console.port
