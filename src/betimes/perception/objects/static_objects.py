"""Find things that are new and stay put: in the short-term background, and not in the long-term one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.types import Bools, Floats, Frame, Image, Track
from betimes.perception.models.blazepose import Crop
from betimes.perception.models.yolox import ObjectDetector
from betimes.perception.tracking import vehicles

_WORK_PIXELS = 320 * 240
_EVERY, _STEADY_SECONDS, _LONG_SECONDS = 0.25, 1.5, 10.0
_STEADY_LEVELS, _DIFFERENT_LEVELS = 12, 22
_LEAST_SHARE, _MOST_SHARE = 0.0006, 0.08  # of the picture
_MARGIN, _PLAY = 4, 2  # work pixels: round a thing's outline, and that the camera may shift
_ALIKE, _REPLACED_SECONDS, _GONE_SECONDS = 0.55, 20.0, 1.0
_SAME_PATTERN = 0.85
_MOST_THINGS = 32
_NOT_LUGGAGE = ("person", "dog", "cat", *vehicles.CLASSES)
_KERNEL = np.ones((3, 3), np.uint8)


@dataclass
class _Thing:
    id: int
    xyxy: Floats
    window: tuple[slice, slice]
    looks: Image
    hides: Image  # what was there before it
    missing_for: float = 0.0
    unlike_for: float = 0.0


class StaticObjectDetector:
    def __init__(self, detector: ObjectDetector | None, ids: Iterator[int]) -> None:
        self._detector, self._ids = detector, ids
        self._things: list[_Thing] = []
        self._time = -np.inf
        self._short: Image = np.empty(0)
        self._long: Image = np.empty(0)
        self._steady_for: Floats = np.empty(0)
        self._must_restart = True

    def tracks(self, time: float) -> list[Track]:
        return [Track.of_object(thing.id, "object", thing.xyxy, np.zeros(2), True) for thing in self._things]

    def update(self, frame: Frame, people: Sequence[Floats], is_new_view: bool) -> None:
        self._must_restart |= is_new_view
        if frame.time - self._time < _EVERY:
            return
        elapsed, self._time = min(frame.time - self._time, 1.0), frame.time
        scale = np.sqrt(_WORK_PIXELS / (frame.image.size / 3))
        small = cv2.resize(frame.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        picture = cv2.blur(small, (2, 2)).astype(np.float32)
        if self._must_restart:
            self._short, self._long, self._must_restart = picture, picture.copy(), False
            self._steady_for = np.zeros(picture.shape[:2], np.float32)
        is_steady = _distance(picture, self._short) < _STEADY_LEVELS
        self._steady_for = (self._steady_for + elapsed) * is_steady
        self._short = cv2.copyTo((picture + self._short) / 2, is_steady.view(np.uint8), picture)
        occupied = np.zeros(picture.shape[:2], bool)
        for xyxy in people:
            occupied[boxes.window(xyxy * scale, occupied.shape[::-1])] = True
        settled = (self._steady_for >= _STEADY_SECONDS) & ~occupied
        self._things = [thing for thing in self._things if self._is_there(thing, settled, elapsed)]
        self._level_light()
        # A dark bag on dark ground differs by few levels.
        darker = cv2.cvtColor(cv2.min(self._short, self._long), cv2.COLOR_BGR2GRAY)
        differs = _distance(self._short, self._long) > np.minimum(5 + 0.15 * darker, _DIFFERENT_LEVELS)
        near_a_change = cv2.dilate((differs | occupied).view(np.uint8), _KERNEL, iterations=3) > 0
        learned = (settled & ~near_a_change).view(np.uint8)
        cv2.accumulateWeighted(self._short, self._long, elapsed / _LONG_SECONDS, learned)
        for shape, window in _shapes(differs, settled):
            if not occupied[window].any():
                self._examine(frame, shape, window, scale)

    def _level_light(self) -> None:
        """A cloud or the camera's exposure changes the whole picture at once."""
        gains = np.median((self._short[::6, ::6] + 8) / (self._long[::6, ::6] + 8), axis=(0, 1))
        if np.abs(gains - 1).max() > 0.02:
            self._long = np.clip((self._long + 8) * gains - 8, 0, 255).astype(np.float32)

    def _examine(self, frame: Frame, shape: Bools, window: tuple[slice, slice], scale: float) -> None:
        """Whatever it is, it becomes part of the long-term background: a thing is then kept by its looks."""
        now, before = self._short[window].copy(), self._long[window].copy()
        cv2.copyTo(now, cv2.dilate(shape.view(np.uint8), _KERNEL), self._long[window])
        left, top, width, height = cv2.boundingRect(shape.view(np.uint8))
        xyxy = (
            np.array([left, top, left + width, top + height]) + [window[1].start, window[0].start] * 2
        ) / scale
        if (
            _LEAST_SHARE <= shape.sum() / _WORK_PIXELS <= _MOST_SHARE
            and cv2.erode(shape.view(np.uint8), _KERNEL).sum()
            > 0.2 * shape.sum()  # not an edge that has shifted
            and _has_come(shape, now, before)
            and not _is_light(shape, now, before)
            and not any(boxes.shared_area(xyxy, boxes.grown(thing.xyxy, 0.2)) for thing in self._things)
            and not self._is_alive_or_parked(frame.image, xyxy)
        ):
            thing = _Thing(next(self._ids), xyxy, window, now, before)
            self._things = [*self._things[1 - _MOST_THINGS :], thing]

    def _is_alive_or_parked(self, image: Image, xyxy: Floats) -> bool:
        """A close look finds someone who stands too still, or too far off, to be followed."""
        if not self._detector:
            return False
        view, side = Crop(boxes.centre(xyxy), 4 * boxes.longer_side(xyxy), 0.0), ObjectDetector.INPUT
        inside = (xyxy - np.tile(view.centre, 2)) * side / view.side + side / 2
        found = self._detector.any_of(view.cut(image, side, fill=114), _NOT_LUGGAGE, 0.4)
        return any(boxes.share_inside(inside, each.xyxy) > 0.75 for each in found)

    def _is_there(self, thing: _Thing, settled: Bools, elapsed: float) -> bool:
        if settled[thing.window].mean() < 0.8:  # hidden by someone, or being handled
            return True
        around = self._short[tuple(slice(max(s.start - _PLAY, 0), s.stop + _PLAY) for s in thing.window)]
        as_left, as_before = (
            cv2.matchTemplate(around, each, cv2.TM_CCOEFF_NORMED).max() for each in (thing.looks, thing.hides)
        )
        is_bare = as_before > max(as_left, _ALIKE) or around.std(axis=(0, 1)).max() < 0.3 * thing.looks.std()
        thing.missing_for = (thing.missing_for + elapsed) * (is_bare and around.mean() > 15)
        thing.unlike_for = (thing.unlike_for + elapsed) * (as_left < _ALIKE and around.mean() > 15)
        return thing.missing_for < _GONE_SECONDS and thing.unlike_for < _REPLACED_SECONDS


def _distance(first: Image, second: Image) -> Image:
    blue, green, red = cv2.split(cv2.absdiff(first, second))
    return cv2.max(blue, cv2.max(green, red))


def _shapes(differs: Bools, settled: Bools) -> Iterator[tuple[Bools, tuple[slice, slice]]]:
    """Each piece that differs and is at rest as a whole. The still foot of a moving body is not one."""
    solid = cv2.morphologyEx(differs.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(
        cv2.morphologyEx(solid, cv2.MORPH_CLOSE, _KERNEL, iterations=2)
    )
    for label, (left, top, width, height, _) in enumerate(stats[1:].tolist(), 1):
        window = (
            slice(max(top - _MARGIN, 0), top + height + _MARGIN),
            slice(max(left - _MARGIN, 0), left + width + _MARGIN),
        )
        shape = labels[window] == label
        if settled[window][shape].mean() > 0.9:
            yield shape, window


def _has_come(shape: Bools, now: Image, before: Image) -> bool:
    """Its outline is an edge now. Where something has been taken away, it was one before."""
    outline = cv2.morphologyEx(shape.view(np.uint8), cv2.MORPH_GRADIENT, _KERNEL) > 0
    edge_now, edge_before = (
        cv2.morphologyEx(np.log(each + 16), cv2.MORPH_GRADIENT, _KERNEL)[outline].mean()
        for each in (now, before)
    )
    return bool(edge_now > 1.25 * edge_before)


def _is_light(shape: Bools, now: Image, before: Image) -> bool:
    """A shadow or a sunbeam scales what was there, so the ground's pattern and colour show through."""
    change, beyond = _distance(now, before), cv2.dilate(shape.view(np.uint8), _KERNEL) == 0
    if not beyond.any() or np.median(change[beyond]) > 0.3 * np.median(change[shape]):
        return True  # it fades out, where a thing would end
    if cv2.matchTemplate(now, before, cv2.TM_CCOEFF_NORMED)[0, 0] > _SAME_PATTERN:
        return True
    inner = cv2.erode(shape.view(np.uint8), _KERNEL, iterations=2) > 0
    new, old = (np.log(each[inner if inner.sum() >= 9 else shape] + 8) for each in (now, before))
    gain = (new - old).mean(axis=0)
    pattern, unexplained = old.mean(axis=1).std(), (new - old).mean(axis=1).std()
    if pattern > 0.04:
        return bool(unexplained < 0.6 * pattern)
    return bool(unexplained < 0.05 and np.ptp(gain) < 0.2 and abs(gain.mean()) < 0.9)
