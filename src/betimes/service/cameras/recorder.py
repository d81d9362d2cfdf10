"""Remember one source's last seconds, so that an incident's clip can start before it."""

from collections import deque
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np

from betimes.config.service import Storage
from betimes.config.settings import Camera
from betimes.core.types import Alert, Frame, FrameResult, Image
from betimes.perception.io.observations import save_observations
from betimes.perception.preprocess.change_detection import ChangeDetector
from betimes.perception.preprocess.masks import Masks
from betimes.report.drawing import NO_PIXELS, Annotator, as_jpeg
from betimes.report.plots import curve_of
from betimes.service.storage.records import CLIP, TRACKS
from betimes.service.storage.store import Store
from betimes.video.writer import ClipWriter

_CLIP_SIDE, _CLIP_STEP, _STILL_CLIP_STEP = 640, 0.075, 0.9
_CURVE_STEP = 0.06
_LONGEST_START = 6.0  # seconds from early to confirmed that a clip makes room for


class Moment(NamedTuple):
    """A moment is one frame's result, with its picture if one was kept."""

    step: FrameResult
    utc: float | None
    camera: Camera
    jpeg: bytes | None = None  # None between the clip's frames; empty if no pixels may be kept

    @property
    def time(self) -> float:
        return self.step.observation.time

    def of(self, alert: Alert) -> "Moment":
        """Return it with no caption of another incident, unless that was confirmed."""
        step = self.step
        shown = [
            each
            for each in step.open_incidents
            if each.alert.id == alert.id or each.alert.stage == "confirmed"
        ]
        readings = [each for each in step.readings if each.kind == alert.kind]
        return self._replace(step=replace(step, open_incidents=tuple(shown), readings=readings))

    def drawn(self, pixels: Image | None = None) -> Image:
        if pixels is None and self.jpeg:
            kept: Any = cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR)
            pixels = Masks(self.camera).blank(Frame(self.time, kept)).image
        caption = f"{datetime.fromtimestamp(self.utc):%Y-%m-%d %H:%M:%S}" if self.utc else None
        frame = Frame(self.time, NO_PIXELS if pixels is None else pixels)
        return Annotator(self.camera).draw(frame, self.step, caption)


@dataclass(frozen=True)
class IncidentClip:
    """A clip holds the moments around one confirmed alert."""

    alert: Alert
    moments: list[Moment]
    is_draft: bool = False  # it ends at the alert, and stands in if the service dies before the rest

    @property
    def curve(self) -> list[tuple[float, float, float]]:
        points = curve_of(self.alert, (moment.step for moment in self.moments))
        thinned = {time // _CURVE_STEP: (time, early, late) for time, early, late in points}
        return [(round(time, 2), round(early, 3), round(late, 3)) for time, early, late in thinned.values()]

    def write(self, store: Store) -> dict[str, int]:
        """The sizes of the files that the disk took, by suffix."""
        observations = [moment.step.observation for moment in self.moments]
        sizes = {
            TRACKS: store.write_file(
                self.alert.id, TRACKS, lambda file: save_observations(observations, file)
            ),
            CLIP: store.write_file(self.alert.id, CLIP, self._write_clip),
        }
        return {suffix: size for suffix, size in sizes.items() if size}

    def _write_clip(self, file: Path) -> None:
        # The newest settings apply to all of it, since a privacy zone may have been drawn meanwhile.
        camera = self.moments[-1].camera if self.moments else Camera()
        pictured = [moment._replace(camera=camera) for moment in self.moments if moment.jpeg is not None]
        with ClipWriter(file, threads=1) as writer:
            for moment in pictured:
                writer.write(Frame(moment.time - pictured[0].time, moment.of(self.alert).drawn()))


class Recorder:
    """The recorder keeps a source's last seconds, and cuts a clip for each confirmed alert."""

    def __init__(self, settings: Storage) -> None:
        self._before, self._after = settings.seconds_before, settings.seconds_after
        self._moments: deque[Moment] = deque()
        self._pictured_at = -np.inf
        self._began_at: dict[str, float] = {}
        self._waiting: list[tuple[Alert, float]] = []  # with when each one's clip starts
        self.latest: tuple[Moment, Frame | None] | None = None
        self._change_detector, self._jpeg = ChangeDetector(), (-np.inf, b"")

    def add(self, frame: Frame, step: FrameResult, camera: Camera, utc: float | None = None) -> None:
        self.note(step.alerts)
        moment = Moment(replace(step, frame=None), utc, camera)
        shown = frame if camera.privacy == "picture" else None
        self.latest = moment, shown
        if frame.time - self._pictured_at >= _CLIP_STEP:
            self._pictured_at = frame.time
            moment = moment._replace(jpeg=self._jpeg_of(shown) if shown else b"")
        self._moments.append(moment)
        while frame.time - self._moments[0].time > self._before + _LONGEST_START + self._after:
            self._moments.popleft()

    def _jpeg_of(self, frame: Frame) -> bytes:
        """A still view is encoded, and held in memory, only once."""
        if not self._change_detector.holds(frame) or frame.time - self._jpeg[0] > _STILL_CLIP_STEP:
            self._change_detector.keep()
            self._jpeg = frame.time, as_jpeg(_small(frame.image))
        return self._jpeg[1]

    def note(self, alerts: list[Alert]) -> None:
        for alert in alerts:
            if alert.stage == "early":
                self._began_at[alert.id] = alert.time
            elif alert.stage == "confirmed":
                began_at = max(self._began_at.pop(alert.id, alert.time), alert.time - _LONGEST_START)
                self._waiting.append((alert, began_at - self._before))
            else:
                self.forget(alert.id)

    def forget(self, incident_id: str) -> None:
        self._began_at.pop(incident_id, None)

    def picture(self, alert: Alert | None = None) -> bytes | None:
        """Return the newest frame as a JPEG, drawn on for the live view or for one alert."""
        if not (latest := self.latest):
            return None
        moment, frame = latest
        return as_jpeg((moment.of(alert) if alert else moment).drawn(frame.image if frame else None))

    def drafts(self, alerts: list[Alert]) -> list[IncidentClip]:
        """Return the clips, as far as they go, of the incidents that these alerts confirm."""
        confirmed = {alert.id for alert in alerts if alert.stage == "confirmed"}
        own = (
            [(alert, start) for alert, start in self._waiting if alert.id in confirmed] if self._after else []
        )
        return [self._clip(alert, start, is_draft=True) for alert, start in own if self._moments]

    def _clip(self, alert: Alert, start: float, is_draft: bool = False) -> IncidentClip:
        return IncidentClip(alert, [moment for moment in self._moments if moment.time >= start], is_draft)

    def ready_clips(self, time: float = np.inf) -> list[IncidentClip]:
        """Return the clips that are complete by this time, once each."""
        ready = [(alert, start) for alert, start in self._waiting if time >= alert.time + self._after]
        self._waiting = [waiting for waiting in self._waiting if waiting not in ready]
        return [self._clip(alert, start) for alert, start in ready]


def _small(image: Image) -> Image:
    scale = _CLIP_SIDE / max(image.shape[:2])
    return cv2.resize(image, None, fx=scale, fy=scale) if scale < 1 else image
