"""This chooses the moments at which a person, a group or the view is kept for searches in words."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from betimes.archive.index import Sighting
from betimes.core import boxes
from betimes.core.types import Floats, Frame, Image, Observation
from betimes.perception.models.siglip import crop_of, surroundings_of
from betimes.report.drawing import as_jpeg

VIEW = "view"


@dataclass(frozen=True)
class SightingConfig:
    """These numbers say how often the network is asked, at a tenth of a CPU-second each time."""

    first_seconds: float = 0.7  # for which a subject must have been there
    again_seconds: float = 3.0  # until its second sighting; each wait is three times the one before
    longest_seconds: float = 60.0
    changed: float = 0.6  # a subject has changed when it correlates less than this with its last sighting
    reshaped: float = 2.0  # a box whose width over height is this many times what it was ends the wait
    least_pixels: int = 32  # of a subject's longer side
    burst: float = 3.0  # sightings at once
    refill_seconds: float = 3.0  # for each further one, which bounds the cost of a crowd
    crop_pixels: int = 160


_CONFIG = SightingConfig()


@dataclass
class _Subject:
    due: float
    seen_at: float
    wait: float = _CONFIG.again_seconds
    thumbnail: Image | None = None
    shape: float = 0.0  # the logarithm of its width over its height, at its last sighting


class Sighter:
    """The sighter keeps one run's sightings few: the new and the changed, as far as its allowance goes."""

    def __init__(self, embed: Callable[[Image], Floats]) -> None:
        self._embed, self._allowance, self._time = embed, _CONFIG.burst, 0.0
        self._subjects: dict[str, _Subject] = {}

    def update(self, seen: Observation, frame: Frame) -> Iterator[Sighting]:
        """The frame must be masked already."""
        time = seen.time
        self._allowance = min(self._allowance + (time - self._time) / _CONFIG.refill_seconds, _CONFIG.burst)
        self._time, places = time, _places_in(seen)
        self._subjects = {
            key: each for key, each in self._subjects.items() if time - each.seen_at < 5 or key == VIEW
        }
        for key in places:
            wait = _CONFIG.longest_seconds if key == VIEW else _CONFIG.again_seconds
            self._subjects.setdefault(key, _Subject(time + _CONFIG.first_seconds, time, wait)).seen_at = time
        # Whoever has had no sighting yet goes first.
        for key in sorted(places, key=lambda key: self._subjects[key].thumbnail is not None):
            subject, shape = self._subjects[key], math.log(np.divide(*boxes.extent(places[key]).clip(1)))
            if abs(shape - subject.shape) > math.log(_CONFIG.reshaped):  # as when someone lies down
                subject.due = min(subject.due, time + _CONFIG.again_seconds / 2)
            if time < subject.due or self._allowance < 1:
                continue
            part = frame.image[boxes.window(places[key], seen.size)]
            thumbnail = cv2.resize(part, (16, 16), interpolation=cv2.INTER_AREA)
            before, subject.due = subject.thumbnail, time + _CONFIG.first_seconds
            if (
                before is None
                or cv2.matchTemplate(thumbnail, before, cv2.TM_CCOEFF_NORMED)[0, 0] < _CONFIG.changed
            ):
                subject.thumbnail, subject.shape, subject.due = thumbnail, shape, time + subject.wait
                subject.wait, self._allowance = (
                    min(3 * subject.wait, _CONFIG.longest_seconds),
                    self._allowance - 1,
                )
                yield self._sighting(key, places[key], seen, frame.image)

    def _sighting(self, subject: str, xyxy: Floats, seen: Observation, image: Image) -> Sighting:
        around = surroundings_of(xyxy)
        part = image[boxes.window(around, seen.size)]
        scale = min(_CONFIG.crop_pixels / max(part.shape[:2]), 1.0)
        small = cv2.resize(part, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        box = (around / np.tile(seen.size, 2)).clip(0, 1)
        return Sighting(seen.time, subject, box, self._embed(crop_of(image, xyxy)), as_jpeg(small))


def _places_in(seen: Observation) -> dict[str, Floats]:
    """Return a box for each person or group of people who touch, each object, and a view with any in it."""
    groups: list[tuple[list[int], Floats]] = []
    for track in seen.tracks:
        ids, xyxy = [track.id], track.xyxy
        for group in [each for each in groups if len(each[0]) < 3 and boxes.shared_area(each[1], xyxy)][:1]:
            groups = [each for each in groups if each is not group]
            ids, xyxy = group[0] + ids, boxes.union(group[1], xyxy)
        groups.append((ids, xyxy))
    groups += [([track.id], track.xyxy) for track in seen.objects]
    places = {
        " ".join(map(str, sorted(ids))): xyxy
        for ids, xyxy in groups
        if boxes.longer_side(xyxy) >= _CONFIG.least_pixels
    }
    return places | {VIEW: np.array(seen.edges, float)} if groups else {}
