"""Turn one view's frames into observations, with only the trackers that its behaviours need."""

import math
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from itertools import count

from betimes.core.errors import isolated
from betimes.core.types import GAP_SECONDS, REFRESH_SECONDS, Floats, Frame, Image, Need, Observation, Track
from betimes.perception.looking.scheduler import Ask, LookScheduler
from betimes.perception.looking.survey import survey
from betimes.perception.models.blazepose import EstimatePose
from betimes.perception.models.yolox import DetectPeople, ObjectDetector
from betimes.perception.motion.sensor import Motion, MotionSensor
from betimes.perception.objects.static_objects import StaticObjectDetector
from betimes.perception.preprocess.borders import Borders
from betimes.perception.preprocess.change_detection import ChangeDetector
from betimes.perception.preprocess.denoising import Denoiser
from betimes.perception.preprocess.exposure import Exposure
from betimes.perception.tracking.people import PeopleTracker
from betimes.perception.tracking.scheduler import InferenceScheduler
from betimes.perception.tracking.vehicles import VehicleTracker

# Seconds between thumbnails, and between analyses of a view that does not change.
_THUMBNAIL_EVERY, _STILL_EVERY, _EMPTY_EVERY = 0.06, 0.5, 3.0
_EMPTY_UPDATE_EVERY, _DESERTED_SECONDS = 0.75, 5.0
# Once people have not moved for the first, they are analysed and judged only this often.
_SETTLED_SECONDS, _SETTLED_EVERY, _SETTLED_UPDATE_EVERY = 8.0, 2.0, 0.75
_BLACK_LEVEL, _FADE_SECONDS = 12, 5.0


class PosePerception:
    """This is the tracker that uses the networks. It sleeps while its view does not change."""

    def __init__(
        self,
        needs: Collection[Need],
        detector: DetectPeople,
        pose: EstimatePose,
        ask: Ask | None = None,
    ) -> None:
        self._looks = LookScheduler(ask, partial(survey, detector)) if ask else None
        self._picture: tuple[Image, list[Floats]] | None = None  # the last one analysed, and its foreground
        self._needs, self._detector, self._pose = needs, detector, pose
        self._ids, self._change_detector = count(1), ChangeDetector()
        self._borders, self._was_black = Borders((0, 0), (0, 0, 0, 0)), True
        self._thumbnail_at = self._told_at = self._occupied_at = self._changed_at = -math.inf
        self._passed_over: Frame | None = None
        self._is_asleep = False
        self._frame_at = self._frame_step = 0.0
        self._last = Observation(0.0, (0, 0), ())  # with nothing in it that was of one frame alone
        self._start_view((0, 0))

    def _start_view(self, size: tuple[int, int]) -> None:
        self._size, self._analysed_at, self._passed_over = size, -math.inf, None
        needs, ids = self._needs, self._ids
        self._sensor = MotionSensor(for_bodies="person" in needs and "flow" not in needs)
        self._exposure, self._denoiser = Exposure(), Denoiser()
        namer = self._detector if isinstance(self._detector, ObjectDetector) else None
        self._scheduler = InferenceScheduler(follows_limbs="limbs" in needs)
        self._people = (
            PeopleTracker(self._detector, self._pose, ids, size, self._scheduler)
            if "person" in needs
            else None
        )
        self._vehicles = VehicleTracker(namer, ids, size) if namer and "vehicle" in needs else None
        self._static_objects = StaticObjectDetector(namer, ids) if "object" in needs else None

    @property
    def is_urgent(self) -> bool:
        return self._scheduler.is_urgent

    def update(self, frame: Frame, is_hurried: bool = False) -> Observation:
        time, last = frame.time, self._last
        self._frame_step += (min(time - self._frame_at, _STILL_EVERY) - self._frame_step) / 10
        if self._looks and last.size == frame.size and time - self._frame_at > GAP_SECONDS:
            self._looks.resumed_at = time
        self._frame_at = time
        self._scheduler.is_hurried, self._scheduler.frame_step = is_hurried, self._frame_step
        if self._is_due(time - self._thumbnail_at) or frame.size != last.size:
            self._thumbnail_at = time
            is_still = self._change_detector.holds(frame, self._exposure.gain, self._is_asleep)
            self._changed_at = self._changed_at if is_still else time
            # One more analysis after the last change, which finds everything at rest.
            if not (is_still and self._is_asleep and time - self._analysed_at < self._longest_sleep()):
                self._scheduler.is_settled = self._is_settled
                return self._analyse(frame, is_still)
            self._passed_over = frame
        return Observation(
            time,
            last.size,
            last.tracks,
            view=last.view,
            objects=last.objects,
            has_update=self._has_update(time),
            is_solitary=last.is_solitary,
            looking=self._looks.looking if self._looks else "off",
        )

    def _is_due(self, waited: float) -> bool:
        if waited < _THUMBNAIL_EVERY:
            return False
        return not (self._last.is_solitary and not self._vehicles and self._scheduler.can_wait(waited))

    def _longest_sleep(self) -> float:
        if self._vehicles:  # each is held by points followed from frame to frame
            return 0.0
        if self._looks and self._looks.is_expecting:
            return REFRESH_SECONDS
        if self._static_objects or (self._people and self._people.has_any):
            return _SETTLED_EVERY if self._is_settled else _STILL_EVERY
        return _EMPTY_EVERY

    @property
    def _is_settled(self) -> bool:
        is_of_people = not (self._static_objects or self._vehicles or "limbs" in self._needs)
        return is_of_people and self._frame_at - self._changed_at > _SETTLED_SECONDS

    def _has_update(self, time: float, is_eventful: bool = False) -> bool:
        if self._last.tracks or self._last.objects:
            self._occupied_at = time
        wait = _SETTLED_UPDATE_EVERY if self._is_settled else REFRESH_SECONDS
        wait = wait if time - self._occupied_at < _DESERTED_SECONDS else _EMPTY_UPDATE_EVERY
        if has_update := is_eventful or time - self._told_at >= wait:
            self._told_at = time
        return has_update

    def _analyse(self, frame: Frame, is_still: bool) -> Observation:
        is_brief = self._scheduler.allows_flow_alone(frame.time) and frame.size == self._last.size
        is_brief &= not (self._vehicles or self._static_objects)
        if not is_brief:
            self._find_borders(frame)
        if self._passed_over and not is_still:  # movement is measured from the last thumbnail
            self._sensor.remember(self._prepared(self._passed_over, True))
        self._change_detector.keep()
        self._analysed_at, self._is_asleep, self._passed_over = frame.time, is_still, None
        time, people = frame.time, self._people
        motion = self._follow(prepared := self._prepared(frame, is_brief), is_brief)
        objects: tuple[Track, ...] = ()
        for tracker in (self._vehicles, self._static_objects):
            with isolated("following vehicles and objects"):
                objects += tuple(tracker.tracks(time)) if tracker else ()
        tracks = people.tracks(time) if people else ()
        is_solitary = bool(people) and self._scheduler.is_solitary and "flow" not in self._needs
        is_eventful = (
            not is_solitary
            or motion.is_new_view
            or any(track.measured for track in tracks + objects)
            or [track.id for track in tracks] != [track.id for track in self._last.tracks]
        )
        detections, furniture = people.detected(time) if people else (None, None)
        has_update = self._has_update(time, is_eventful or detections is not None)
        seen = self._borders.restore(
            Observation(
                time,
                self._size,
                tracks,
                motion.grid() if has_update or self._scheduler.is_stirring else None,
                detections,
                furniture,
                motion.is_new_view,
                objects=objects,
                has_update=has_update,
                is_solitary=is_solitary,
            )
        )
        self._last = seen.showing([replace(t, measured=False) if t.measured else t for t in seen.everything])
        if self._looks:
            self._looks.is_hurried = self._scheduler.is_hurried
            blobs = None if motion.is_brief else [blob + seen.edges[:2] * 2 for blob in motion.blobs]
            self._picture = (
                prepared.image,
                self._picture[1] if self._picture and blobs is None else blobs or [],
            )
            with isolated("looking at the floor"):
                return self._looks.update(prepared.image, seen, blobs)
        return seen

    def restart(self) -> None:
        self._start_view(self._size)

    def look_at(self, xyxy: Floats) -> None:
        if self._looks:
            self._looks.look_at(xyxy)

    def finish(self) -> Observation | None:
        if not (self._looks and self._picture):
            return None
        (image, blobs), last = self._picture, self._last
        seen = Observation(
            self._frame_at + 1e-3,
            last.size,
            last.tracks,
            view=last.view,
            objects=last.objects,
            is_solitary=last.is_solitary,
        )
        was_waiting = self._looks.looking == "waiting"
        seen = self._looks.update(image, seen, blobs, is_last=True)
        return seen if seen.looks or was_waiting else None

    def _find_borders(self, frame: Frame) -> None:
        image = frame.image
        if not self._borders.still_hold(image) or (self._was_black and Borders.of(image) != self._borders):
            self._borders = Borders.of(image)
            self._start_view(self._borders.cut(image).shape[1::-1])
        self._was_black = (
            self._was_black and frame.time < _FADE_SECONDS and float(image[::16, ::16].mean()) < _BLACK_LEVEL
        )  # as in a fade-in

    def _prepared(self, frame: Frame, is_brief: bool) -> Frame:
        inside = Frame(frame.time, self._borders.cut(frame.image))
        if not is_brief:
            self._exposure.meter(inside)
        return self._denoiser(self._exposure(inside), is_brief)

    def _follow(self, frame: Frame, is_brief: bool) -> Motion:
        everyone, proven = self._people.occupied(frame.time) if self._people and not is_brief else ((), ())
        held = self._looks.held if self._looks and not is_brief else []
        held = [xyxy - self._borders.inside[:2] * 2 for xyxy in held]
        self._sensor.is_crowded = self._scheduler.has_walkers
        # Or someone who lies still with no track would become background.
        motion = self._sensor.update(frame, everyone, [*proven, *held], is_brief)
        if self._vehicles:  # first: its detections, at full size, serve for people too
            with isolated("following vehicles"):
                self._vehicles.update(frame, motion)
        if self._people:
            self._people.update(frame, motion, held)
        if self._static_objects:
            people = self._people.tracks(frame.time) if self._people else ()
            with isolated("finding left objects"):
                self._static_objects.update(frame, [person.xyxy for person in people], motion.is_new_view)
        return motion
