"""`Upkeep` does the store's slow work in threads of its own, so that no disk holds up an alert."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

from betimes.config.service import Storage
from betimes.service.cameras.cpu_scheduler import shared_cpu
from betimes.service.cameras.recorder import IncidentClip
from betimes.service.incidents import IncidentService
from betimes.service.storage import retention
from betimes.service.storage.records import CLIP, TRACKS, Query
from betimes.service.storage.store import Store

log = logging.getLogger(__name__)

_TIDY_SECONDS = 600.0
_CLIP_WAIT_SECONDS = 120.0  # at most, for the cameras to catch up
_LEAST_LOG_DAYS = 366  # for which the trail and the hours watched are kept
_LATEST = 50  # incidents, among which are all whose clips were being recorded


class Upkeep:
    """Upkeep writes clips, and removes the incidents that have expired."""

    def __init__(self, store: Store, incidents: IncidentService, limits: Storage) -> None:
        self._store, self._incidents, self.limits = store, incidents, limits
        self._thread, self._tidied_at = ThreadPoolExecutor(1), -math.inf
        self._tidier, self._is_finished = ThreadPoolExecutor(1), False  # apart, so that it delays no clip
        self._tidying: Future[None] | None = None
        self.do(self._adopt_drafts)

    def keep(self, clip: IncidentClip) -> None:
        """Write a clip. That takes much CPU time, so cameras that are behind go first."""
        if not (clip.is_draft and shared_cpu().is_overloaded):
            self.do(partial(self._write, clip, time.monotonic() + _CLIP_WAIT_SECONDS))

    def tick(self, now: float) -> None:
        if now - self._tidied_at > _TIDY_SECONDS and not (self._tidying and not self._tidying.done()):
            self._tidied_at, self._tidying = now, self._tidier.submit(self._tidy)
            self._tidying.add_done_callback(_log_failure)

    def do(self, chore: Callable[[], None]) -> None:
        """Run something slow, after the work that is waiting."""
        self._thread.submit(chore).add_done_callback(_log_failure)

    def finish(self) -> None:
        self._is_finished = True
        self._thread.shutdown()
        self._tidier.shutdown()

    def _write(self, clip: IncidentClip, deadline: float) -> None:
        while shared_cpu().is_overloaded and time.monotonic() < deadline and not self._is_finished:
            time.sleep(0.2)
        if (stored := self._store.get(clip.alert.id)) and stored.source != clip.alert.source:
            return  # another camera of its place confirmed it first
        files = clip.write(self._store)
        if clip.is_draft:
            return
        with self._incidents.editing(clip.alert.id) as incident:
            if incident:
                incident.curve, incident.files = clip.curve, incident.files | files
        self._tidied_at = -math.inf

    def _adopt_drafts(self) -> None:
        """A clip that a crash cut short is kept as far as it goes."""
        for found in self._store.find(Query(), _LATEST):
            files = {suffix: self._store.path(found.id, suffix) for suffix in (CLIP, TRACKS)}
            drafts = {
                s: file.stat().st_size for s, file in files.items() if s not in found.files and file.is_file()
            }
            with self._incidents.editing(found.id) if drafts else nullcontext() as incident:
                if incident:
                    incident.files |= drafts

    def _tidy(self) -> None:
        for choose, keeps_record in ((retention.expired, False), (retention.with_expired_files, True)):
            for incident_id in choose(self._store, self.limits, time.time()):
                if self._is_finished:
                    return
                self._incidents.expire(incident_id, keeps_record)
                time.sleep(0.002)  # so that whoever waits for the store gets it
        days = max(self.limits.keep_days, self.limits.keep_records_days, _LEAST_LOG_DAYS)
        retention.expire_logs(self._store, days)
        self._store.reserve_room()


def _log_failure(done: Future[None]) -> None:
    if error := done.exception():
        log.error("Work on the store failed: %s", error)
