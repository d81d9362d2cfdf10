"""Follow everyone in one view, spending the networks where something moves."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, permutations

import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Frame, Track
from betimes.perception.models.blazepose import Crop, EstimatePose, Skeleton
from betimes.perception.models.yolox import Detection, DetectPeople, ObjectDetector
from betimes.perception.motion.sensor import Motion
from betimes.perception.objects import furniture
from betimes.perception.tracking.core import associate
from betimes.perception.tracking.crowd import Crowd, Walker
from betimes.perception.tracking.person import ACTIVE_SHARE, SURE_DETECTION, Person
from betimes.perception.tracking.scheduler import InferenceScheduler

_SETTLE_SECONDS, _FRESH_SECONDS = 0.4, 0.3
_MIN_POSE_PIXELS = 40
_MIN_MATCH = 0.25
_MIN_BIRTH_SCORE = 0.35
_GOOD_FIT = 0.5


class PeopleTracker:
    """This tracker joins detections, skeletons and foreground into people."""

    def __init__(
        self,
        detector: DetectPeople,
        pose: EstimatePose,
        ids: Iterator[int],
        size: tuple[int, int],
        scheduler: InferenceScheduler,
    ) -> None:
        self._scheduler = scheduler
        self._detector, self._pose, self._ids, self._size = detector, pose, ids, size
        self._furniture = furniture.Furniture()
        self._people: list[Person] = []
        self._crowd = Crowd(ids, size)
        self._detections: Floats | None = None
        self._view_began_at = -np.inf

    @property
    def has_any(self) -> bool:
        return bool(self._crowd.walkers) or any(person.id or not person.is_still for person in self._people)

    def tracks(self, time: float) -> tuple[Track, ...]:
        everyone: list[Person | Walker] = [*self._people, *self._crowd.walkers]
        tracks = tuple(person.as_track(time) for person in everyone if person.is_shown)
        # Without the object detector, nothing could vouch for anyone.
        return (
            tracks
            if isinstance(self._detector, ObjectDetector)
            else tuple(replace(track, is_sure=True) for track in tracks)
        )

    def detected(self, time: float) -> tuple[Floats | None, Floats | None]:
        """The sightings and the furniture, if the detector ran on this frame."""
        return (
            (self._detections, self._furniture.boxes) if self._scheduler.detected_at == time else (None, None)
        )

    def occupied(self, time: float) -> tuple[list[Floats], list[Floats]]:
        """The boxes of whoever may be a person, and of those who surely are."""
        everyone = [
            person
            for person in self._people
            if person.is_shown or (person.born_at == self._view_began_at and time - person.moved_at < 0.2)
        ]
        proven = [person for person in self._people if person.id and person.is_proven]
        return [boxes.grown(p.xyxy, 0.05) for p in everyone], [boxes.grown(p.xyxy, 0.05) for p in proven]

    def update(self, frame: Frame, motion: Motion, held: Sequence[Floats] = ()) -> None:
        """Follow everyone into a frame. `held` gives the places where looks have found someone lying."""
        known = [person for person in self._people if person.id]
        if motion.is_new_view:
            self._view_began_at = frame.time
        for person in self._people:
            person.drift(frame.time, motion, self._size)
        shown = [person for person in self._people if person.is_shown]
        self._scheduler.note_movement(frame.time, shown)
        if motion.is_brief:
            for person in shown:
                self._follow(person, frame, motion)
            return
        moving_blobs = [
            blob
            for blob in motion.blobs
            if motion.changing_share(blob) > ACTIVE_SHARE and not _is_limb_of(held, blob)
        ]
        self._scheduler.note(frame.time, motion, shown, moving_blobs, bool(self._crowd.walkers))
        for person in self._people:
            self._follow(person, frame, motion)
        for walker in self._crowd.coast(frame.time, motion):
            known.append(
                Person.known_as(walker.id, frame.time, boxes.clipped(walker.xyxy, self._size), walker.flow)
            )
            self._people.append(known[-1])
        self._separate()

        if self._scheduler.wants_detection(self._people):
            self._use_detections(frame, motion)
        for person in known:
            if person in self._people and not person.skeleton and person.measured_at < frame.time:
                self._recover(person, frame, motion)
        for person in self._people:
            has_woken = (
                not person.id and not person.skeleton and person.moved_at == frame.time > person.born_at
            )
            if has_woken and person.searches < 2 and not self._is_explained(person.xyxy, 0.0):
                self._search(person, frame, motion, person.xyxy, None)
        if self._scheduler.wants_blobs_tried():
            self._try_blobs(frame, motion, moving_blobs)
        self._separate()

        for person in self._people:
            person.weigh_evidence(motion)
        for candidate in [person for person in self._people if not person.id]:
            rivals = [p for p in self._people if p.is_shown and (p.skeleton or not candidate.skeleton)]
            if candidate.should_confirm(motion, [boxes.grown(rival.xyxy, 0.05) for rival in rivals]):
                self._admit(candidate)
        self._merge_heads()
        self._people = [person for person in self._people if not person.is_gone]

    def _follow(self, person: Person, frame: Frame, motion: Motion) -> None:
        """Run the pose network where the last skeleton said that the next one would be."""
        if not person.skeleton or not person.crop or not self._scheduler.wants_pose(person):
            return
        skeleton = self._pose(frame.image, person.crop)
        if skeleton:
            jumped = boxes.iou(skeleton.xyxy, person.expected) < 0.2
            slipped = person.stood_out_lately and motion.foreground_under(skeleton.joints) < 0.1
            if jumped or slipped:
                skeleton = None
        person.take_skeleton(skeleton)

    def _detect(self, frame: Frame) -> list[Detection]:
        if not isinstance(self._detector, ObjectDetector):
            return self._detector(frame.image)
        side = self._scheduler.detector_input(self._people, max(self._size))
        objects = self._detector.objects(frame.image, ["person", *furniture.CLASSES], side)
        people = [found for name, found in objects if name == "person"]
        bodies = [person.xyxy for person in self._people if person.is_shown]
        self._furniture.note(frame.time, [found for name, found in objects if name != "person"], bodies)
        return people

    def _use_detections(self, frame: Frame, motion: Motion) -> None:
        detections = self._detect(frame)
        self._detections = np.array([[*found.xyxy, found.score] for found in detections], np.float32).reshape(
            -1, 5
        )
        lively = [f.xyxy for f in detections if f.score >= _MIN_BIRTH_SCORE and _is_lively(f, motion)]
        self._scheduler.note_detection(sorted(lively, key=boxes.area, reverse=True), max(self._size))
        detections = self._share_with_crowd(frame, detections)
        pairs, left = associate(self._people, detections, lambda person, found: _match(person, found, motion))
        for person, found in pairs:
            fit = _fit(person.skeleton, found.xyxy)
            is_wanted = person.id or _is_lively(found, motion)
            if is_wanted and (not person.skeleton or (fit < _GOOD_FIT and not found.crop)):
                self._search(person, frame, motion, found.xyxy, found.crop)
            person.take_detection(found, motion)
        for found in left:
            part_of_someone = found.score < 0.7 and self._is_explained(found.xyxy, 0.8)
            if found.score >= _MIN_BIRTH_SCORE and not part_of_someone:
                person = Person(frame.time, found.xyxy)
                if _is_lively(found, motion):
                    self._search(person, frame, motion, found.xyxy, found.crop)
                person.take_detection(found, motion)
                self._people.append(person)

    def _share_with_crowd(self, frame: Frame, detections: list[Detection]) -> list[Detection]:
        """Hand over whoever is only walking in a busy view, and return the detections that are left."""
        if any(found.crop for found in detections):
            return detections  # without the object detector there are no boxes to follow
        self._crowd.note(frame.time, detections)
        for person in [person for person in self._people if self._crowd.suits(frame.time, person.xyxy)]:
            if not person.id or frame.time - person.born_at > _SETTLE_SECONDS:
                self._people.remove(person)
                if person.id:
                    self._crowd.adopt(frame, person.xyxy, person.id)
        shown = [person.xyxy for person in self._people if person.is_shown]
        is_ours = [any(boxes.iou(found.xyxy, xyxy) > 0.5 for xyxy in shown) for found in detections]
        left = self._crowd.claim(
            frame, [found for found, ours in zip(detections, is_ours, strict=True) if not ours]
        )
        return [
            found
            for found, ours in zip(detections, is_ours, strict=True)
            if ours or any(found is f for f in left)
        ]

    def _recover(self, person: Person, frame: Frame, motion: Motion) -> None:
        """Look for a lost skeleton in the foreground where the person was."""
        others = [other.xyxy for other in self._people if other is not person and other.id and other.is_shown]
        shape = motion.outline_within(boxes.grown(person.xyxy, 0.15), others)
        if shape is None:
            return
        self._search(person, frame, motion, shape, person.crop, must_be_foreground=True)
        between_detections = frame.time - person.detected_at < _FRESH_SECONDS
        body_sized = boxes.area(shape) < 1.8 * person.recognised_area
        if (
            not person.skeleton
            and not between_detections
            and body_sized
            and boxes.iou(shape, person.xyxy) > _MIN_MATCH
        ):
            person.take_box(shape)

    def _try_blobs(self, frame: Frame, motion: Motion, blobs: list[Floats]) -> None:
        """Offer the pose network the largest moving thing that nobody accounts for."""
        for blob in blobs:
            followed = [p.xyxy for p in self._people if p.is_shown or p.on_foreground_at >= frame.time - 0.2]
            followed += [walker.xyxy for walker in self._crowd.walkers]
            holds_someone = any(
                boxes.share_inside(xyxy, blob) > 0.5 or boxes.share_inside(blob, xyxy) > 0.7
                for xyxy in followed
            )
            if not holds_someone and not self._is_explained(blob, 0.4):
                self._scheduler.note_blob_tried()
                person = Person(frame.time, blob)
                self._search(person, frame, motion, blob, None, must_be_foreground=True)
                if person.skeleton:
                    self._people.append(person)
                return

    def _search(
        self,
        person: Person,
        frame: Frame,
        motion: Motion,
        xyxy: Floats,
        hint: Crop | None,
        must_be_foreground: bool = False,
    ) -> None:
        """Try two ways up for the body in a box, and keep the skeleton that fits the box best."""
        if boxes.longer_side(xyxy) < _MIN_POSE_PIXELS or not self._scheduler.wants_search(person):
            return
        width, height = boxes.extent(xyxy)
        angles = (
            (90, -90) if width > 1.2 * height else (0, 90, -90, 180) if height < 1.7 * width else (0, 180, 0)
        )
        crops = ([hint] if hint else []) + [Crop.around(xyxy, angle) for angle in angles]
        best = person.skeleton
        for attempt in range(2):
            skeleton = self._pose(frame.image, crops[(2 * person.searches + attempt) % len(crops)])
            if skeleton and must_be_foreground and motion.foreground_under(skeleton.joints) < 0.3:
                continue
            if _fit(skeleton, xyxy) > max(_fit(best, xyxy), 0.2):
                best = skeleton
            if _fit(best, xyxy) > _GOOD_FIT:
                break
        person.searched_at = frame.time
        person.searches = 0 if _fit(best, xyxy) > _GOOD_FIT else person.searches + 1
        if best is not person.skeleton:
            person.take_skeleton(best)
        elif best and boxes.iou(best.xyxy, xyxy) < 0.2:
            person.take_skeleton(None)

    def _is_explained(self, xyxy: Floats, share: float) -> bool:
        shown = [person.xyxy for person in self._people if person.is_shown]
        shown += [walker.xyxy for walker in self._crowd.walkers if walker.id]
        return any(boxes.share_inside(xyxy, boxes.grown(other, 0.05)) > share for other in shown)

    def _separate(self) -> None:
        """Where two tracks hold one body, it stays with the one that expected it there."""
        for a, b in combinations(self._people, 2):
            if a.skeleton and b.skeleton and _same_body(a.skeleton, b.skeleton):
                loser = min(b, a, key=lambda p: (bool(p.id), round(boxes.iou(p.expected, p.xyxy), 1)))
                loser.take_skeleton(None)
                if not loser.id:
                    loser.supported_at = -np.inf

    def _merge_heads(self) -> None:
        """The pose network can see a whole figure in the back of a head, as someone enters from below."""
        for part, whole in permutations([person for person in self._people if person.id], 2):
            top, bottom = whole.xyxy[1::2]
            is_head = boxes.share_inside(part.xyxy, boxes.grown(whole.xyxy, 0.05)) > 0.9 and part.xyxy[
                3
            ] < top + 0.6 * (bottom - top)
            if is_head and whole.is_upright and whole.verified_at > max(part.detected_at, part.born_at):
                whole.id = min(whole.id or 0, part.id or 0)
                self._people.remove(part)
                return

    def _admit(self, newcomer: Person) -> None:
        """Give an id: that of someone just lost at this spot, or else a new one."""
        reach = boxes.grown(newcomer.xyxy, 0.15)
        lost = [
            person
            for person in self._people
            if person.id and not person.skeleton
            if person.detected_at < newcomer.born_at or boxes.iou(person.xyxy, newcomer.xyxy) > 0.5
            if max(boxes.share_inside(person.xyxy, reach), boxes.share_inside(newcomer.xyxy, person.xyxy))
            > 0.4
        ]
        if lost:
            former = max(lost, key=lambda person: boxes.iou(person.xyxy, newcomer.xyxy))
            self._people.remove(former)
            newcomer.id, newcomer.is_proven = former.id, former.is_proven
        else:
            newcomer.id = next(self._ids)


def _is_limb_of(held: Sequence[Floats], blob: Floats) -> bool:
    """What stirs within someone who lies there is no newcomer."""
    return any(boxes.share_inside(blob, boxes.grown(xyxy, 0.1)) > 0.9 for xyxy in held)


def _is_lively(found: Detection, motion: Motion) -> bool:
    """Otherwise it is probably furniture, and is not worth a skeleton until it moves."""
    is_moving = not motion.is_new_view and motion.changing_share(found.xyxy) > ACTIVE_SHARE
    return (
        bool(found.crop)
        or found.score >= SURE_DETECTION
        or is_moving
        or motion.foreground_share(found.xyxy) > 0.15
    )


def _match(person: Person, found: Detection, motion: Motion) -> float:
    """How well a detection suits a track; 0 for not at all. Known people come before candidates."""
    if person.stood_out_lately and motion.foreground_share(found.xyxy) < 0.08:
        return 0.0
    if found.score < 0.5 and boxes.area(found.xyxy) > 2.5 * person.recognised_area:
        return 0.0
    overlap = max(boxes.iou(person.xyxy, found.xyxy), boxes.iou(person.expected, found.xyxy))
    return 0.0 if overlap < _MIN_MATCH else overlap + 0.2 if person.id else overlap


def _fit(skeleton: Skeleton | None, xyxy: Floats) -> float:
    return skeleton.quality * boxes.iou(skeleton.xyxy, xyxy) if skeleton else 0.0


def _same_body(a: Skeleton, b: Skeleton) -> bool:
    gaps = np.linalg.norm(a.joints[:, :2] - b.joints[:, :2], axis=1)
    gaps = gaps[~np.isnan(gaps)]
    close = gaps.size > 0 and np.median(gaps) < 0.1 * boxes.longer_side(a.xyxy)
    return bool(close) or boxes.iou(a.xyxy, b.xyxy) > 0.75
