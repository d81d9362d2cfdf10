"""Follow vehicles: the detector finds them, and their own pixels carry them between its runs.

The detector loses a car just when it spins or rolls, and its boxes tremble too much to show a jolt.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Frame, Image, Track
from betimes.perception.models.yolox import VEHICLES, Detection, ObjectDetector
from betimes.perception.motion.sensor import Motion
from betimes.perception.tracking.core import Lifespan, Phase, associate

_WORK_SIDE = 640
_DETECT_MOVING_EVERY, _DETECT_STILL_EVERY = 0.12, 1.0
_LEAST_SCORE, _BIRTH_SCORE, _SURE_SCORE, _LEAST_MATCH = 0.15, 0.3, 0.5, 0.25
_LIFESPAN = Lifespan(tentative=0.41, confirmed=2.51, coasting=2.51)  # since the last detection
_ADRIFT_SECONDS = 0.4
_LEGIBLE_SHARE = 20 / ObjectDetector.INPUT  # the boxes of smaller ones jump between neighbours
_GRID = np.stack(np.meshgrid(*[np.linspace(0.2, 0.8, 5)] * 2), axis=-1).reshape(-1, 2)
_LEAST_POINTS, _RETURN_PIXELS = 5, 1.5
_FLOW = {"winSize": (11, 11), "maxLevel": 3, "flags": cv2.OPTFLOW_USE_INITIAL_FLOW}


class _Vehicle:
    def __init__(self, time: float, xyxy: Floats, velocity: Floats) -> None:
        self.id: int | None = None
        self.xyxy, self.velocity = xyxy, velocity
        self.detected_at = self.followed_at = self.apart_at = time
        self.verified_at = -np.inf
        self.hits = 0

    def carry(self, time: float, elapsed: float, start: Floats, end: Floats) -> None:
        """By the points that were followed. With too few, it keeps its course."""
        growth = 1.0
        if len(start) >= _LEAST_POINTS:
            self.velocity, self.followed_at = np.median(end - start, axis=0) / elapsed, time
            before, after = (np.linalg.norm(each - each[:, None], axis=-1) for each in (start, end))
            growth = float(np.clip(np.median(after[before > 0] / before[before > 0]), 0.9, 1.1))
        centre, half = boxes.centre(self.xyxy) + self.velocity * elapsed, growth * boxes.extent(self.xyxy) / 2
        self.xyxy = np.concatenate([centre - half, centre + half])

    def is_lost(self, time: float) -> bool:
        is_adrift = self.id is not None and time - max(self.followed_at, self.detected_at) > _ADRIFT_SECONDS
        return is_adrift or _LIFESPAN.phase(self.id is not None, time - self.detected_at) is Phase.LOST


class VehicleTracker:
    """This tracker follows the vehicles of one view."""

    def __init__(self, detector: ObjectDetector, ids: Iterator[int], size: tuple[int, int]) -> None:
        self._detector, self._ids, self._size = detector, ids, size
        self._vehicles: list[_Vehicle] = []
        self._scale = min(_WORK_SIDE / max(*size, 1), 1.0)
        self._previous: tuple[float, Image] | None = None
        self._detected_at = -np.inf

    def update(self, frame: Frame, motion: Motion) -> None:
        grey = cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY)
        grey = cv2.resize(grey, None, fx=self._scale, fy=self._scale, interpolation=cv2.INTER_AREA)
        if self._previous and self._vehicles:
            self._carry(frame.time, grey, *self._previous)
        self._previous = frame.time, grey
        is_busy = motion.changing.mean() > 0.001 or not all(vehicle.id for vehicle in self._vehicles)
        if frame.time - self._detected_at >= (_DETECT_MOVING_EVERY if is_busy else _DETECT_STILL_EVERY):
            self._detected_at = frame.time
            self._use(frame.time, self._detector.any_of(frame.image, VEHICLES, _LEAST_SCORE), motion)
        self._merge_doubles(frame.time)
        picture = np.array([0, 0, *self._size])
        self._vehicles = [
            vehicle
            for vehicle in self._vehicles
            if not vehicle.is_lost(frame.time) and boxes.share_inside(vehicle.xyxy, picture) > 0.4
        ]

    def tracks(self, time: float) -> list[Track]:
        return [
            Track.of_object(
                vehicle.id,
                "vehicle",
                boxes.clipped(vehicle.xyxy, self._size),
                vehicle.velocity,
                measured=vehicle.followed_at == time,
                is_sure=self._detected_at - vehicle.verified_at < _ADRIFT_SECONDS,
            )
            for vehicle in self._vehicles
            if vehicle.id
        ]

    def _carry(self, time: float, grey: Image, then: float, before: Image) -> None:
        elapsed = time - then
        places = np.array([v.xyxy[:2] + _GRID * boxes.extent(v.xyxy) for v in self._vehicles])
        expected = places + np.array([v.velocity for v in self._vehicles])[:, None] * elapsed
        start, guess = ((each * self._scale).reshape(-1, 2).astype(np.float32) for each in (places, expected))
        end, found, _ = cv2.calcOpticalFlowPyrLK(before, grey, start, guess, **_FLOW)  # type: ignore[call-overload]
        back, refound, _ = cv2.calcOpticalFlowPyrLK(grey, before, end, start.copy(), **_FLOW)  # type: ignore[call-overload]
        is_sound = (found & refound).ravel().astype(bool) & (np.hypot(*(back - start).T) < _RETURN_PIXELS)
        ends = end.reshape(places.shape) / self._scale
        for vehicle, own, sound, arrived in zip(
            self._vehicles, places, is_sound.reshape(places.shape[:2]), ends, strict=True
        ):
            # Points that a nearer vehicle covers are that one's.
            for other in self._vehicles:
                if other.id and other.xyxy[3] > vehicle.xyxy[3] and other is not vehicle:
                    sound = sound & ~((own > other.xyxy[:2]) & (own < other.xyxy[2:])).all(axis=1)
            vehicle.carry(time, elapsed, own[sound], arrived[sound])

    def _merge_doubles(self, time: float) -> None:
        """A lorry's cab is often found as a car. It stays inside the lorry, and moves with it."""
        for inner in list(self._vehicles):
            if inner not in self._vehicles:  # it held another, and was merged into that one
                continue
            side = boxes.longer_side(inner.xyxy)
            holders = [
                outer
                for outer in self._vehicles
                if outer.id and boxes.area(outer.xyxy) > boxes.area(inner.xyxy)
                if boxes.share_inside(inner.xyxy, outer.xyxy) > 0.7
                if np.hypot(*(inner.velocity - outer.velocity)) < 0.5 * side
            ]
            if not holders:
                inner.apart_at = time
            elif time - inner.apart_at > _ADRIFT_SECONDS:
                self._vehicles.remove(max(inner, holders[0], key=lambda vehicle: vehicle.id or np.inf))

    def _use(self, time: float, detections: list[Detection], motion: Motion) -> None:
        pairs, left = associate(
            self._vehicles, detections, lambda a, b: boxes.iou(a.xyxy, b.xyxy), _LEAST_MATCH
        )
        for vehicle, found in pairs:
            self._take(time, vehicle, found)
        for found in left:
            is_double = any(
                boxes.iou(found.xyxy, vehicle.xyxy) > 0.45
                or boxes.share_inside(found.xyxy, vehicle.xyxy) > 0.8
                for vehicle in self._vehicles
            )
            if found.score >= _BIRTH_SCORE and not is_double:
                velocity = np.nan_to_num(motion.velocity(found.xyxy)[1])
                self._vehicles.append(_Vehicle(time, found.xyxy, velocity))
                self._take(time, self._vehicles[-1], found)

    def _take(self, time: float, vehicle: _Vehicle, found: Detection) -> None:
        vehicle.xyxy = vehicle.xyxy + (found.xyxy - vehicle.xyxy) * min(0.3 + found.score, 0.8)
        vehicle.detected_at, vehicle.hits = time, vehicle.hits + 1
        if found.score >= _BIRTH_SCORE and boxes.area(found.xyxy) >= (_LEGIBLE_SHARE * max(self._size)) ** 2:
            vehicle.verified_at = time
        if not vehicle.id and (vehicle.hits >= 2 or found.score >= _SURE_SCORE):
            vehicle.id = next(self._ids)
