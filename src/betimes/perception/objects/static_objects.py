"""Find things that are new and stay put: in the short-term background, and not in the long-term one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.types import Bools, Floats, Frame, Image, Track
from betimes.perception.models.blazepose import Crop
from betimes.perception.models.yolox import VEHICLES, ObjectDetector


@dataclass(frozen=True)
class StaticObjectConfig:
    """These numbers tune the search for objects that were put down."""

    work_pixels: int = 320 * 240  # enough to show a bag across a hall
    every: float = 0.25  # seconds between looks; nothing still needs more
    steady_seconds: float = 1.5  # without change, before a pixel counts as at rest
    long_seconds: float = 10.0  # the time constant of the long-term background
    steady_levels: int = 12  # of 255: less change than this is noise
    different_levels: int = 22  # of 255: more than this differs even on bright ground
    least_share: float = 0.0006  # of the picture: anything smaller is litter
    most_share: float = 0.08  # of the picture: anything larger is light or furniture
    margin: int = 4  # work pixels kept round an object's outline
    play: int = 2  # work pixels by which the camera may shift
    alike: float = 0.55  # the correlation above which two patches show the same thing
    replaced_seconds: float = 20.0  # of looking unlike itself, before it is given up
    gone_seconds: float = 1.0  # of bare ground, before it counts as taken
    same_pattern: float = 0.85  # the correlation above which only the light has changed
    most_objects: int = 32  # followed at once, which bounds the cost


_CONFIG = StaticObjectConfig()
_NOT_LUGGAGE = ("person", "dog", "cat", *VEHICLES)
_KERNEL = np.ones((3, 3), np.uint8)


@dataclass
class _StaticObject:
    id: int
    xyxy: Floats
    window: tuple[slice, slice]
    looks: Image
    hides: Image  # what was there before it
    missing_for: float = 0.0
    unlike_for: float = 0.0


class StaticObjectDetector:
    """The detector follows each object from when it is put down until it is taken."""

    def __init__(self, detector: ObjectDetector | None, ids: Iterator[int]) -> None:
        self._detector, self._ids = detector, ids
        self._objects: list[_StaticObject] = []
        self._time = -np.inf
        self._short: Image = np.empty(0)
        self._long: Image = np.empty(0)
        self._steady_for: Floats = np.empty(0)
        self._must_restart = True

    def tracks(self, time: float) -> list[Track]:
        return [Track.of_object(thing.id, "object", thing.xyxy, np.zeros(2), True) for thing in self._objects]

    def update(self, frame: Frame, people: Sequence[Floats], is_new_view: bool) -> None:
        self._must_restart |= is_new_view
        if frame.time - self._time < _CONFIG.every:
            return
        elapsed, self._time = min(frame.time - self._time, 1.0), frame.time
        scale = np.sqrt(_CONFIG.work_pixels / (frame.image.size / 3))
        small = cv2.resize(frame.image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        picture = cv2.blur(small, (2, 2)).astype(np.float32)
        if self._must_restart:
            self._short, self._long, self._must_restart = picture, picture.copy(), False
            self._steady_for = np.zeros(picture.shape[:2], np.float32)
        is_steady = _distance(picture, self._short) < _CONFIG.steady_levels
        self._steady_for = (self._steady_for + elapsed) * is_steady
        self._short = cv2.copyTo((picture + self._short) / 2, is_steady.view(np.uint8), picture)
        occupied = np.zeros(picture.shape[:2], bool)
        for xyxy in people:
            occupied[boxes.window(xyxy * scale, occupied.shape[::-1])] = True
        settled = (self._steady_for >= _CONFIG.steady_seconds) & ~occupied
        self._objects = [thing for thing in self._objects if self._is_there(thing, settled, elapsed)]
        self._level_light()
        # A dark bag on dark ground differs by few levels.
        darker = cv2.cvtColor(cv2.min(self._short, self._long), cv2.COLOR_BGR2GRAY)
        differs = _distance(self._short, self._long) > np.minimum(5 + 0.15 * darker, _CONFIG.different_levels)
        near_a_change = cv2.dilate((differs | occupied).view(np.uint8), _KERNEL, iterations=3) > 0
        learned = (settled & ~near_a_change).view(np.uint8)
        cv2.accumulateWeighted(self._short, self._long, elapsed / _CONFIG.long_seconds, learned)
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
            _CONFIG.least_share <= shape.sum() / _CONFIG.work_pixels <= _CONFIG.most_share
            and cv2.erode(shape.view(np.uint8), _KERNEL).sum()
            > 0.2 * shape.sum()  # not an edge that has shifted
            and _has_come(shape, now, before)
            and not _is_light(shape, now, before)
            and not any(boxes.shared_area(xyxy, boxes.grown(thing.xyxy, 0.2)) for thing in self._objects)
            and not self._is_alive_or_parked(frame.image, xyxy)
        ):
            thing = _StaticObject(next(self._ids), xyxy, window, now, before)
            self._objects = [*self._objects[1 - _CONFIG.most_objects :], thing]

    def _is_alive_or_parked(self, image: Image, xyxy: Floats) -> bool:
        """A close look finds someone who stands too still, or too far off, to be followed."""
        if not self._detector:
            return False
        view, side = Crop(boxes.centre(xyxy), 4 * boxes.longer_side(xyxy), 0.0), ObjectDetector.INPUT
        inside = (xyxy - np.tile(view.centre, 2)) * side / view.side + side / 2
        found = self._detector.any_of(view.cut(image, side, fill=114), _NOT_LUGGAGE, 0.4)
        return any(boxes.share_inside(inside, each.xyxy) > 0.75 for each in found)

    def _is_there(self, thing: _StaticObject, settled: Bools, elapsed: float) -> bool:
        if settled[thing.window].mean() < 0.8:  # hidden by someone, or being handled
            return True
        around = self._short[
            tuple(slice(max(s.start - _CONFIG.play, 0), s.stop + _CONFIG.play) for s in thing.window)
        ]
        as_left, as_before = (
            cv2.matchTemplate(around, each, cv2.TM_CCOEFF_NORMED).max() for each in (thing.looks, thing.hides)
        )
        is_bare = (
            as_before > max(as_left, _CONFIG.alike) or around.std(axis=(0, 1)).max() < 0.3 * thing.looks.std()
        )
        is_lit = around.mean() > 15
        thing.missing_for = thing.missing_for + elapsed if is_bare and is_lit else 0.0
        thing.unlike_for = thing.unlike_for + elapsed if as_left < _CONFIG.alike and is_lit else 0.0
        return thing.missing_for < _CONFIG.gone_seconds and thing.unlike_for < _CONFIG.replaced_seconds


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
            slice(max(top - _CONFIG.margin, 0), top + height + _CONFIG.margin),
            slice(max(left - _CONFIG.margin, 0), left + width + _CONFIG.margin),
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
    if cv2.matchTemplate(now, before, cv2.TM_CCOEFF_NORMED)[0, 0] > _CONFIG.same_pattern:
        return True
    inner = cv2.erode(shape.view(np.uint8), _KERNEL, iterations=2) > 0
    new, old = (np.log(each[inner if inner.sum() >= 9 else shape] + 8) for each in (now, before))
    gain = (new - old).mean(axis=0)
    pattern, unexplained = old.mean(axis=1).std(), (new - old).mean(axis=1).std()
    if pattern > 0.04:
        return bool(unexplained < 0.6 * pattern)
    return bool(unexplained < 0.05 and np.ptp(gain) < 0.2 and abs(gain.mean()) < 0.9)
