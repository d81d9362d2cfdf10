"""Draw what the pipeline saw and said onto a frame."""

import cv2
import numpy as np

from betimes.config.settings import DIRECTIONS, Camera, Line, Zone
from betimes.core.types import Frame, FrameResult, Image, Track

_BONES = [
    (5, 6),
    (5, 7),
    (7, 9),
    (6, 8),
    (8, 10),
    (5, 11),
    (6, 12),
    (11, 12),
    (11, 13),
    (13, 15),
    (12, 14),
    (14, 16),
]
_BONES += [(0, 5), (0, 6)]
_COLOURS = {None: (120, 200, 60), "early": (0, 170, 255), "confirmed": (50, 50, 230)}
_PART_COLOURS = [(255, 200, 0), (220, 80, 220), (255, 120, 60)]  # head, torso, legs
_INK, _PAPER = (255, 255, 255), (35, 30, 25)
_SMALLEST_SIDE, _LARGEST_SIDE = 640, 1280
_PLACE_COLOURS = {"restricted": (60, 60, 220), "rest": (90, 160, 40), "loitering": (0, 140, 230)}
_WORTH_SHOWING = 0.2
_FONT = cv2.FONT_HERSHEY_SIMPLEX
NO_PIXELS = np.full((1, 1, 3), 70, np.uint8)


class Annotator:
    """The annotator draws one camera's zones, tracks and open incidents."""

    def __init__(self, camera: Camera | None = None) -> None:
        self._camera = camera or Camera()

    def draw(self, frame: Frame, step: FrameResult, caption: str | None = None) -> Image:
        """The frame may be a smaller copy of the one observed."""
        open_alerts = [incident.alert for incident in step.open_incidents]
        size = step.observation.size
        scale = min(max(*frame.image.shape[:2], _SMALLEST_SIDE), _LARGEST_SIDE) / max(size)
        pixels = frame.image if self._camera.privacy == "picture" else NO_PIXELS
        image = cv2.resize(pixels, [max(round(side * scale), 1) for side in size])
        _draw_places(image, self._camera)
        for track in step.observation.everything:
            stages = [alert.stage for alert in open_alerts if track.id in alert.tracks]
            colour = _COLOURS[min(stages, default=None)]  # "confirmed" sorts first
            draw_track(image, track, scale, colour)
            readings = [reading for reading in step.readings if reading.tracks[:1] == (track.id,)]
            best = max(readings, key=lambda reading: max(reading.early, reading.confirmed), default=None)
            degree = max(best.early, best.confirmed) if best else 0.0
            label = (
                f"{track.id}  {best.kind} {degree:.2f}"
                if best and degree >= _WORTH_SHOWING
                else str(track.id)
            )
            left, top = (track.xyxy[:2] * scale).astype(int)
            write_line(image, label, (left, max(top - 22, 0)), _PAPER)
        for row, alert in enumerate(open_alerts):
            write_line(
                image, f"{alert.kind} {alert.stage}: {alert.why}", (0, 22 * row), _COLOURS[alert.stage]
            )
        write_line(image, caption or f"{frame.time:.2f} s", (0, len(image) - 22), _PAPER)
        return image


def _draw_places(image: Image, camera: Camera) -> None:
    places: list[Zone | Line] = [*camera.zones, *camera.lines]
    for place in places:
        points = (np.array(place.points) * (np.array(image.shape[1::-1]) - 1)).astype(np.int32)
        colour = _PLACE_COLOURS.get(place.kind, (190, 120, 40))
        cv2.polylines(image, [points], isinstance(place, Zone), colour, 2, cv2.LINE_AA)
        if place.direction in DIRECTIONS:
            middle, step = points.mean(axis=0).astype(int), 20 * np.array(DIRECTIONS[str(place.direction)])
            cv2.arrowedLine(image, middle - step, middle + step, colour, 2, cv2.LINE_AA, tipLength=0.3)
        left, top = points[points.sum(axis=1).argmin()]
        write_line(image, f"{place.name} ({place.kind})", (left, min(top, len(image) - 22)), colour)


def draw_track(image: Image, track: Track, scale: float, colour: tuple[int, int, int]) -> None:
    left, top, right, bottom = (track.xyxy * scale).astype(int)
    cv2.rectangle(image, (left, top), (right, bottom), colour, 1)
    if track.outline is not None and track.parts is not None:
        outline = cv2.resize(track.outline.astype(np.uint8), (max(right - left, 1), max(bottom - top, 1)))
        edges = cv2.findContours(outline, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(left, top))[0]
        cv2.drawContours(image, edges, -1, colour, 1)
        for part, part_colour in zip((track.parts * scale).astype(int), _PART_COLOURS, strict=True):
            cv2.rectangle(image, part[:2], part[2:], part_colour, 2)
    for bone in track.joints[_BONES, :2] * scale:
        if not np.isnan(bone).any():
            cv2.polylines(image, [bone.astype(np.int32)], False, colour, 2, cv2.LINE_AA)


def write_line(image: Image, text: str, corner: tuple[int, int], background: tuple[int, int, int]) -> None:
    """Write one line of text, shrunk and shifted to stay inside the picture."""
    width = cv2.getTextSize(text, _FONT, 0.5, 1)[0][0]
    shrink = min(1.0, (image.shape[1] - 10) / max(width, 1))
    width = int(width * shrink) + 10
    left, top = min(corner[0], image.shape[1] - width), corner[1]
    cv2.rectangle(image, (left, top), (left + width, top + 21), background, cv2.FILLED)
    cv2.putText(image, text, (left + 5, top + 16), _FONT, 0.5 * shrink, _INK, 1, cv2.LINE_AA)


def as_jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
