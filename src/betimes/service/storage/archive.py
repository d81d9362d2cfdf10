"""Add a recording's incidents to a store. Nobody is notified of them."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from betimes.config.service import Storage
from betimes.core.errors import BetimesError
from betimes.core.types import Alert, Frame, FrameResult
from betimes.pipeline.plan import CameraPlan
from betimes.service.cameras.recorder import Recorder
from betimes.service.storage.records import UNKNOWN_TIME, Incident
from betimes.service.storage.store import Store
from betimes.video.timeline import Run, moved

log = logging.getLogger(__name__)

_MARKS = "acknowledged_at", "acknowledged_by", "is_false_alarm", "is_hurt", "is_held", "notes"


class Archive:
    """The archive stores the incidents of scans."""

    def __init__(self, folder: Path, settings: Storage) -> None:
        self._store, self._settings = Store(folder), settings
        self._found: dict[str, Incident] = {}  # the cameras of one place share theirs
        self._names: dict[str, str] = {}  # of cameras, by run
        self._recorders, self._has_told_of_time = 0, False

    def record(
        self, steps: Iterable[tuple[Frame, FrameResult]], plan: CameraPlan, run: Run
    ) -> Iterator[tuple[Frame, FrameResult]]:
        """Pass a run's steps through. An incident that was stored is corrected, but for its marks."""
        recorder, found, self._recorders = Recorder(self._settings), self._found, self._recorders + 1
        self._names[run.name] = run.camera or run.name
        try:
            for frame, step in steps:
                recorder.add(frame, step, plan.camera, None if run.start is None else run.start + frame.time)
                for told in step.told:
                    # Its clip and its curve run on through the files, so it keeps the run's time.
                    time = moved(told.time, run.segment_at(frame.time).offset)
                    sources = tuple(self._names.get(name, name) for name in told.sources)
                    alert = replace(told, source=self._names[run.name], time=time, sources=sources)
                    if alert.stage == "early":
                        found[alert.id] = self._begun(alert, plan)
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

    def _begun(self, alert: Alert, plan: CameraPlan) -> Incident:
        if alert.utc is None and not self._has_told_of_time:
            self._has_told_of_time = True
            log.warning(
                "%s: its incidents are stored with no time, since neither its name nor --start gives one.",
                alert.source,
            )
        fresh = Incident.begun(alert, plan, alert.utc or UNKNOWN_TIME)
        fresh.is_from_recording, stored = True, self._store.get(alert.id)
        return fresh.model_copy(update={name: getattr(stored, name) for name in _MARKS}) if stored else fresh

    def _keep_clips(self, recorder: Recorder, time: float, found: dict[str, Incident]) -> None:
        for clip in recorder.ready_clips(time):
            if (incident := found.get(clip.alert.id)) and incident.source == self._names[clip.alert.source]:
                incident.curve, incident.files = clip.curve, incident.files | clip.write(self._store)
