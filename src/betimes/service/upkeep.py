"""`Upkeep` does the store's slow work in a thread of its own, so that no disk holds up an alert."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from functools import partial

from betimes.config.service import Storage
from betimes.service.cameras.recorder import IncidentClip
from betimes.service.incidents import IncidentService
from betimes.service.storage import retention
from betimes.service.storage.records import CLIP, TRACKS, Query
from betimes.service.storage.store import Store

log = logging.getLogger(__name__)

_TIDY_SECONDS = 600.0
_LATEST = 50  # incidents, among which are all whose clips were being recorded


class Upkeep:
    """Upkeep writes clips, and removes the incidents that have expired."""

    def __init__(self, store: Store, incidents: IncidentService, limits: Storage) -> None:
        self._store, self._incidents, self.limits = store, incidents, limits
        self._thread, self._tidied_at = ThreadPoolExecutor(1), -math.inf
        self.do(self._adopt_drafts)

    def keep(self, clip: IncidentClip) -> None:
        self.do(partial(self._write, clip))

    def tick(self, now: float) -> None:
        if now - self._tidied_at > _TIDY_SECONDS:
            self._tidied_at = now
            self.do(self._tidy)

    def do(self, chore: Callable[[], None]) -> None:
        """Run something slow, after the work that is waiting."""

        def check(done: Future[None]) -> None:
            if error := done.exception():
                log.error("Work on the store failed: %s", error)

        self._thread.submit(chore).add_done_callback(check)

    def finish(self) -> None:
        self._thread.shutdown()

    def _write(self, clip: IncidentClip) -> None:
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
        for incident_id in retention.expired(self._store, self.limits, time.time()):
            self._incidents.remove(incident_id, retention.may_be_removed)
        self._store.reserve_room()
