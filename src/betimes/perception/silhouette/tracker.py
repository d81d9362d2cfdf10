"""Follow people as silhouettes. It needs no neural weights."""

from dataclasses import dataclass, field
from itertools import count

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.types import JOINT_COUNT, OUTLINE_SIDE, Floats, Frame, Image, Observation, Track
from betimes.perception.silhouette.foreground import Foreground, stands_out
from betimes.perception.silhouette.parts import PartTracker
from betimes.perception.tracking.core import Lifespan, Phase, associate

_WORK_PIXELS = 320 * 240
_MIN_BODY_SHARE = 0.003  # of the picture
_JOIN_SHARE = 0.05  # of its height: pieces this near are one body
_MIN_MATCH = 0.1
_LIFESPAN = Lifespan(tentative=0.0, confirmed=0.0, coasting=0.6)  # a figure has its id at once
_PROVING_SECONDS, _STILL_SECONDS = 1.0, 30.0


@dataclass
class _Figure:
    id: int
    xyxy: Floats
    born_at: float
    seen_at: float
    rested_at: tuple[float, Floats]  # when it came to its present place, and that place
    parts: PartTracker = field(default_factory=PartTracker)


class SilhouetteTracker:
    """This tracker gives each piece of foreground an id, an outline and three parts."""

    is_urgent = False

    def __init__(self) -> None:
        self._ids = count(1)
        self._start_view((0, 0))

    def _start_view(self, size: tuple[int, int]) -> None:
        self._size, self._foreground = size, Foreground()
        self._figures: list[_Figure] = []

    def update(self, frame: Frame, is_hurried: bool = False) -> Observation:
        time, size = frame.time, (frame.image.shape[1], frame.image.shape[0])
        if size != self._size:
            self._start_view(size)
        scale = min(np.sqrt(_WORK_PIXELS / np.prod(size)), 1.0)
        image = cv2.resize(frame.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        self._figures = [
            figure
            for figure in self._figures
            if _LIFESPAN.phase(True, time - figure.seen_at) is not Phase.LOST
        ]
        # What has not moved for long may be a chair, and is left to fade into the background.
        alive = [figure.xyxy for figure in self._figures if time - figure.rested_at[0] < _STILL_SECONDS]
        proven = [
            figure.xyxy
            for figure in self._figures
            if time - figure.born_at > _PROVING_SECONDS and time - figure.rested_at[0] < _STILL_SECONDS
        ]
        foreground, flow = self._foreground.update(Frame(time, image), alive)
        bodies = [
            (xyxy, mask)
            for xyxy, mask in _bodies(foreground)
            if any(boxes.iou(xyxy, known) > 0.5 for known in proven) or stands_out(image, mask)
        ]
        tracks = []
        for figure, (xyxy, mask) in zip(
            self._identify([xyxy for xyxy, _ in bodies], time), bodies, strict=True
        ):
            figure.xyxy, figure.seen_at = xyxy, time
            if boxes.iou(xyxy, figure.rested_at[1]) < 0.8:
                figure.rested_at = time, xyxy
            left, top, right, bottom = xyxy.astype(int)
            cut = mask[top:bottom, left:right] * np.uint8(255)
            outline = cv2.resize(cut, (OUTLINE_SIDE, OUTLINE_SIDE), interpolation=cv2.INTER_AREA) > 127
            box, parts = (
                (pixels / scale).astype(np.float32)
                for pixels in (xyxy, figure.parts.update(image, mask, xyxy))
            )
            unseen = np.full((JOINT_COUNT, 3), np.nan, np.float32)
            tracks.append(Track(figure.id, box, unseen, unseen[:3, :2], True, parts, outline))
        return Observation(time, size, tuple(tracks), None if flow is None else flow / np.float16(scale))

    def restart(self) -> None:
        self._start_view(self._size)

    def look_at(self, xyxy: Floats) -> None:
        """Silhouettes come with no network to ask."""

    def finish(self) -> None:
        """Nothing is ever left to be done."""

    def _identify(self, found: list[Floats], time: float) -> list[_Figure]:
        def likeness(row: int, figure: _Figure) -> float:
            return boxes.iou(boxes.grown(figure.xyxy, 0.1), boxes.grown(found[row], 0.1))

        known = dict(associate(range(len(found)), self._figures, likeness, _MIN_MATCH)[0])
        for row, xyxy in enumerate(found):
            if row not in known:
                known[row] = _Figure(next(self._ids), xyxy, time, time, (time, xyxy))
                self._figures.append(known[row])
        return [known[row] for row in range(len(found))]


def _bodies(mask: Image) -> list[tuple[Floats, Image]]:
    """The box and own mask of each piece of foreground that is large enough."""
    reach = max(round(_JOIN_SHARE * len(mask)), 3)
    labels = cv2.connectedComponents(cv2.dilate(mask, np.ones((reach, reach // 2 + 1), np.uint8)))[1] * mask
    bodies = []
    for label in (
        np.flatnonzero(np.bincount(labels.ravel().astype(int))[1:] >= _MIN_BODY_SHARE * mask.size) + 1
    ):
        own = (labels == label).astype(np.uint8)
        left, top, width, height = cv2.boundingRect(own)
        bodies.append((np.array([left, top, left + width, top + height], float), own))
    return bodies
