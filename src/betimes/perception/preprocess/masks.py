"""Privacy masks blank pixels before anything sees them. Ignore masks drop what stays inside them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import cv2
import numpy as np

from betimes.config.settings import Camera, Zone
from betimes.core import boxes
from betimes.core.types import FLOW_GRID, Frame, Image, Observation

_MOSTLY = 0.8  # of a box
_REAL_AFTER_SECONDS = 0.3  # outside: a skeleton on a screen spills over its edge for a frame or two
_REMEMBER_SECONDS = 5.0


@dataclass(frozen=True)
class _Blanked:
    frame: Frame
    mask_of: Callable[[tuple[int, int]], Image]

    @property
    def size(self) -> tuple[int, int]:
        return self.frame.size

    def image(self) -> Image:
        return self._hidden(self.frame.image.copy())

    def thumbnail(self) -> Image:
        return self._hidden(self.frame.thumbnail().copy())

    def _hidden(self, image: Image) -> Image:
        image[self.mask_of((image.shape[1], image.shape[0]))] = 0
        return image


class Masks:
    """This applies one camera's privacy and ignore zones."""

    def __init__(self, camera: Camera) -> None:
        self._private, self._ignored = camera.zones_of("privacy"), camera.zones_of("ignore")
        self._drawn: dict[tuple[bool, tuple[int, int]], Image] = {}
        self._outside_for: dict[int, tuple[float, float]] = {}  # by track: when last seen, seconds outside

    @property
    def hidden(self) -> Image | None:
        """A coarse map of the privacy masks."""
        return self._mask(True, (128, 96)) if self._private else None

    def blank(self, frame: Frame) -> Frame:
        return Frame(frame.time, _Blanked(frame, partial(self._mask, True))) if self._private else frame

    def sift(self, observation: Observation) -> Observation:
        """Someone who has been outside the mask is real, and stays so in front of it."""
        if not self._ignored:
            return observation
        time, mask, real = observation.time, self._mask(False, observation.size), []
        self._outside_for = {k: v for k, v in self._outside_for.items() if time - v[0] < _REMEMBER_SECONDS}
        for track in observation.everything:
            then, seconds = self._outside_for.get(track.id, (time, 0.0))
            share = mask[boxes.window(track.xyxy, observation.size)].mean()
            if share < _MOSTLY:
                seconds += time - then if share > _MOSTLY / 2 else _REAL_AFTER_SECONDS
            elif seconds < _REAL_AFTER_SECONDS:
                seconds = 0.0
            self._outside_for[track.id] = time, seconds
            if seconds >= _REAL_AFTER_SECONDS:
                real.append(track)
        flow = observation.flow
        if flow is not None:
            hidden = self._mask(False, FLOW_GRID).copy()
            for track in real:
                hidden[boxes.flow_cells(track.xyxy, observation.size)] = False
            flow = flow * ~hidden[..., None]
        detections = observation.detections
        if detections is not None:
            detections = detections[
                [mask[boxes.window(each[:4], observation.size)].mean() < _MOSTLY for each in detections]
            ]
        looks = tuple(
            look
            for look in observation.looks
            if mask[boxes.window(look.xyxy, observation.size)].mean() < _MOSTLY / 2
            or any(boxes.iou(look.xyxy, track.xyxy) > 0.3 for track in real)
        )
        return replace(observation.showing(real), flow=flow, detections=detections, looks=looks)

    def _mask(self, private: bool, size: tuple[int, int]) -> Image:
        if (private, size) not in self._drawn:
            self._drawn[private, size] = _filled(self._private if private else self._ignored, size)
        return self._drawn[private, size]


def _filled(zones: list[Zone], size: tuple[int, int]) -> Image:
    mask = np.zeros(size[::-1], np.uint8)
    for zone in zones:
        cv2.fillPoly(mask, [(np.array(zone.points) * size).astype(np.int32)], 1)
    return cv2.dilate(mask, np.ones((2, 2), np.uint8), anchor=(0, 0)) > 0
