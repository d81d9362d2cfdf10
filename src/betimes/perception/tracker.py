"""Follow everyone in one view, spending the networks where something moves."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

import numpy as np
from scipy.optimize import linear_sum_assignment

from betimes import boxes
from betimes.perception import furniture
from betimes.perception.crowd import Crowd, Walker
from betimes.perception.detectors import Detection, ObjectDetector, PoseDetector
from betimes.perception.fallen import FallenSearch
from betimes.perception.motion import Motion
from betimes.perception.person import ACTIVE_SHARE, Person
from betimes.perception.pose import Crop, PoseEstimator, Skeleton
from betimes.perception.survey import Survey
from betimes.types import Floats, Frame, Track

# Seconds between runs.
_POSE_CALM_EVERY, _POSE_STILL_EVERY = 0.13, 0.35
_DETECT_LOST_EVERY, _DETECT_MOVING_EVERY, _DETECT_STILL_EVERY = 0.12, 0.3, 1.0
_SEARCH_STILL_EVERY = 1.0
_TRY_BLOBS_EVERY = 0.19

_SETTLE_SECONDS, _NEWCOMER_SECONDS = 0.4, 1.0
_MIN_POSE_PIXELS = 40
_MIN_MATCH = 0.25
_MIN_BIRTH_SCORE = 0.35
_GOOD_FIT = 0.5


class PeopleTracker:
    def __init__(
        self,
        detector: ObjectDetector | PoseDetector,
        pose: PoseEstimator,
        ids: Iterator[int],
        size: tuple[int, int],
    ) -> None:
        self._detector, self._pose, self._ids, self._size = detector, pose, ids, size
        self._furniture = furniture.Furniture()
        self._fallen = FallenSearch(Survey(detector, pose)) if isinstance(detector, ObjectDetector) else None
        self._people: list[Person] = []
        self._crowd = Crowd(ids, size)
        self._sightings: Floats | None = None
        self._is_calm = False
        self._view_began_at = self._detected_at = self._tried_blobs_at = -np.inf

    def tracks(self, time: float) -> tuple[Track, ...]:
        everyone: list[Person | Walker] = [*self._people, *self._crowd.walkers]
        tracks = tuple(person.as_track(time) for person in everyone if person.is_shown)
        # Without the object detector, nothing could vouch for anyone.
        return tracks if self._fallen else tuple(replace(track, is_sure=True) for track in tracks)

    def detected(self, time: float) -> tuple[Floats | None, Floats | None]:
        """The sightings and the furniture, if the detector ran on this frame."""
        return (self._sightings, self._furniture.boxes) if self._detected_at == time else (None, None)

    def occupied(self, time: float) -> tuple[list[Floats], list[Floats]]:
        """The boxes of whoever may be a person, and of those who surely are."""
        everyone = [
            person
            for person in self._people
            if person.is_shown or (person.born_at == self._view_began_at and time - person.moved_at < 0.2)
        ]
        proven = [person for person in self._people if person.id and person.is_proven]
        return [boxes.grown(p.xyxy, 0.05) for p in everyone], [boxes.grown(p.xyxy, 0.05) for p in proven]

    def update(self, frame: Frame, motion: Motion) -> None:
        known = [person for person in self._people if person.id]
        if motion.is_new_view:
            self._view_began_at = frame.time
        for person in self._people:
            person.drift(frame.time, motion, self._size)
        blobs = motion.blobs()
        moving_blobs = [blob for blob in blobs if motion.changing_share(blob) > ACTIVE_SHARE]
        self._is_calm = self._is_one_calm_person(frame.time, moving_blobs)
        for person in self._people:
            self._follow(person, frame, motion)
        for walker in self._crowd.coast(frame.time, motion):
            known.append(
                Person.known_as(walker.id, frame.time, boxes.clipped(walker.xyxy, self._size), walker.flow)
            )
            self._people.append(known[-1])
        self._separate()

        if frame.time - self._detected_at >= self._detector_interval(frame.time, bool(moving_blobs)):
            self._detected_at = frame.time
            self._use_detections(frame, motion)
        for person in known:
            if person in self._people and not person.skeleton and person.measured_at < frame.time:
                self._recover(person, frame, motion)
        if frame.time - self._tried_blobs_at >= _TRY_BLOBS_EVERY:
            self._try_blobs(frame, motion, moving_blobs)
        if self._fallen and not self._crowd.walkers:
            self._people += self._fallen.update(frame, motion, self._people, blobs)
        self._separate()

        for person in self._people:
            person.weigh_evidence(motion)
        for candidate in [person for person in self._people if not person.id]:
            rivals = [p for p in self._people if p.is_shown and (p.skeleton or not candidate.skeleton)]
            if candidate.earns_id(motion, [boxes.grown(rival.xyxy, 0.05) for rival in rivals]):
                self._admit(candidate)
        self._people = [person for person in self._people if not person.is_gone]

    def _is_one_calm_person(self, time: float, moving_blobs: list[Floats]) -> bool:
        """Then the networks can run less often: optical flow shows any sudden movement at the next look."""
        shown = [person for person in self._people if person.is_shown]
        if len(shown) != 1 or self._crowd.walkers or time - shown[0].born_at < _NEWCOMER_SECONDS:
            return False
        reach = boxes.grown(shown[0].xyxy, 0.25)
        return shown[0].is_calm and all(boxes.share_inside(blob, reach) > 0.5 for blob in moving_blobs)

    def _detector_interval(self, time: float, anything_moves: bool) -> float:
        moving = [person for person in self._people if time - person.moved_at < _SETTLE_SECONDS]
        if self._crowd.walkers or any(
            person.id and person.is_shown and not person.skeleton for person in moving
        ):
            return _DETECT_LOST_EVERY
        is_busy = (moving or anything_moves) and not self._is_calm
        return _DETECT_MOVING_EVERY if is_busy else _DETECT_STILL_EVERY

    def _follow(self, person: Person, frame: Frame, motion: Motion) -> None:
        """Run the pose network where the last skeleton said that the next one would be."""
        still = frame.time - person.moved_at > _SETTLE_SECONDS
        resting = still and (not person.id or frame.time - person.posed_at < _POSE_STILL_EVERY)
        resting |= self._is_calm and frame.time - person.posed_at < _POSE_CALM_EVERY
        if not person.skeleton or not person.crop or resting:
            return
        skeleton = self._pose(frame.image, person.crop)
        if skeleton:
            jumped = boxes.iou(skeleton.xyxy, person.expected) < 0.2
            slipped = person.stood_out_lately and motion.foreground_under(skeleton.joints) < 0.1
            if jumped or slipped:
                skeleton = None
        person.take_skeleton(skeleton)

    def _detect(self, frame: Frame) -> list[Detection]:
        if isinstance(self._detector, PoseDetector):
            return self._detector(frame.image)
        objects = self._detector.objects(frame.image, ["person", *furniture.CLASSES])
        people = [found for name, found in objects if name == "person"]
        bodies = [person.xyxy for person in self._people if person.is_shown]
        self._furniture.note(frame.time, [found for name, found in objects if name != "person"], bodies)
        return people

    def _use_detections(self, frame: Frame, motion: Motion) -> None:
        detections = self._detect(frame)
        self._sightings = np.array([[*found.xyxy, found.score] for found in detections], np.float32).reshape(
            -1, 5
        )
        detections = self._share_with_crowd(frame, detections)
        matches = np.array(
            [[_match(person, found, motion) for found in detections] for person in self._people]
        )
        matches = matches.reshape(len(self._people), len(detections))
        unclaimed = dict(enumerate(detections))
        for row, column in zip(*linear_sum_assignment(matches, maximize=True), strict=True):
            if matches[row, column] > 0:
                person, found = self._people[row], unclaimed.pop(column)
                fit = _fit(person.skeleton, found.xyxy)
                if not person.skeleton or (fit < _GOOD_FIT and not found.crop):
                    self._search(person, frame, motion, found.xyxy, found.crop)
                person.take_detection(found, motion)
        for found in unclaimed.values():
            part_of_someone = found.score < 0.7 and self._is_explained(found.xyxy, 0.8)
            if found.score >= _MIN_BIRTH_SCORE and not part_of_someone:
                person = Person(frame.time, found.xyxy)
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
        between_detections = frame.time - person.detected_at < _DETECT_MOVING_EVERY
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
            holds_someone = any(boxes.share_inside(xyxy, blob) > 0.5 for xyxy in followed)
            if not holds_someone and not self._is_explained(blob, 0.4):
                self._tried_blobs_at = frame.time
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
        moving = frame.time - person.moved_at <= _SETTLE_SECONDS
        waited = frame.time - person.searched_at
        if boxes.longer_side(xyxy) < _MIN_POSE_PIXELS or waited < (0.1 if moving else _SEARCH_STILL_EVERY):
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


def _match(person: Person, found: Detection, motion: Motion) -> float:
    """How well a detection suits a track; 0 for not at all. Known people come before candidates."""
    if person.stood_out_lately and motion.foreground_share(found.xyxy) < 0.08:
        return 0.0
    if found.score < 0.5 and boxes.area(found.xyxy) > 2.5 * person.recognised_area:
        return 0.0
    overlap = max(boxes.iou(person.xyxy, found.xyxy), boxes.iou(person.expected, found.xyxy))
    return overlap + 0.2 * bool(person.id) if overlap >= _MIN_MATCH else 0.0


def _fit(skeleton: Skeleton | None, xyxy: Floats) -> float:
    return skeleton.quality * boxes.iou(skeleton.xyxy, xyxy) if skeleton else 0.0


def _same_body(a: Skeleton, b: Skeleton) -> bool:
    gaps = np.linalg.norm(a.joints[:, :2] - b.joints[:, :2], axis=1)
    gaps = gaps[~np.isnan(gaps)]
    close = gaps.size > 0 and np.median(gaps) < 0.1 * boxes.longer_side(a.xyxy)
    return bool(close) or boxes.iou(a.xyxy, b.xyxy) > 0.75
