"""`Upkeep` does the store's slow work in a thread of its own, so that no disk holds up an alert."""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from betimes.config.service import Storage
from betimes.service.cameras.recorder import IncidentClip
from betimes.service.incidents import IncidentService
from betimes.service.storage import retention
from betimes.service.storage.store import Store

log = logging.getLogger(__name__)

_TIDY_SECONDS = 600.0


class Upkeep:
    """Upkeep writes clips, and removes the incidents that have expired."""

    def __init__(self, store: Store, incidents: IncidentService, limits: Storage) -> None:
        self._store, self._incidents, self._limits = store, incidents, limits
        self._thread, self._tidied_at = ThreadPoolExecutor(1), -math.inf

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
        with self._incidents.editing(clip.alert.id) as incident:
            if incident:
                incident.curve, incident.files = clip.curve, incident.files | files
        self._tidied_at = -math.inf

    def _tidy(self) -> None:
        for incident_id in retention.expired(self._store, self._limits, time.time()):
            self._incidents.remove(incident_id, retention.may_be_removed)
        self._store.reserve_room()
