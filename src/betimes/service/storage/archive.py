"""Add a recording's incidents to a store. Nobody is notified of them."""

import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path

from betimes.config.service import Storage
from betimes.core.errors import BetimesError
from betimes.core.types import Frame, FrameResult
from betimes.pipeline.plan import CameraPlan
from betimes.service.cameras.recorder import Recorder
from betimes.service.storage.records import Incident
from betimes.service.storage.store import Store


class Archive:
    """The archive stores the incidents of scans."""

    def __init__(self, folder: Path, settings: Storage) -> None:
        self._store, self._settings = Store(folder), settings
        self._found: dict[str, Incident] = {}  # the cameras of one place share theirs
        self._recorders = 0

    def record(
        self, steps: Iterable[tuple[Frame, FrameResult]], plan: CameraPlan, started: datetime | None
    ) -> Iterator[tuple[Frame, FrameResult]]:
        """Pass a source's steps through. An incident that is stored already keeps its marks."""
        recorder, origin = Recorder(self._settings), started.timestamp() if started else time.time()
        found, self._recorders = self._found, self._recorders + 1
        try:
            for frame, step in steps:
                recorder.add(frame, step, plan.camera, origin + frame.time if started else None)
                for alert in step.told:
                    if alert.stage == "early" and not self._store.get(alert.id):
                        found[alert.id] = Incident.begun(alert, plan, origin + alert.time)
                    if incident := found.get(alert.id):
                        incident.note_camera(alert, plan)
                        incident.alerts.append(alert)
                        if alert.stage == "confirmed":
                            self._store.keep_snapshot(incident, recorder.picture(alert) or b"")
                self._keep_clips(recorder, frame.time, found)
                yield frame, step
        finally:
            self._keep_clips(recorder, float("inf"), found)
            for incident in (incident for incident in found.values() if not incident.is_open):
                incident.is_settled = True
                self._store.save(incident)
            self._recorders -= 1
            is_stored, self._found = bool(found), found if self._recorders else {}
        if is_stored and (problem := self._store.problem):
            raise BetimesError(f"{self._store.folder}: {problem}")

    def _keep_clips(self, recorder: Recorder, time: float, found: dict[str, Incident]) -> None:
        for clip in recorder.ready_clips(time):
            if (incident := found.get(clip.alert.id)) and incident.source == clip.alert.source:
                incident.curve, incident.files = clip.curve, incident.files | clip.write(self._store)
