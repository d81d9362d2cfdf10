"""This decides when each network is worth running. It goes by movement, never by a behaviour's score."""

import math
from collections.abc import Sequence

from betimes.core import boxes
from betimes.core.types import LONGEST_FLOW_STEP, Floats
from betimes.perception.motion.sensor import Motion
from betimes.perception.tracking.person import Person

# Seconds between runs. In between, optical flow carries a skeleton, and shows any sudden movement.
_POSE_CLOSE_EVERY, _POSE_WATCHFUL_EVERY, _POSE_STIRRING_EVERY = 0.13, 0.35, 0.45
_POSE_CALM_EVERY, _POSE_IDLE_EVERY, _POSE_STILL_EVERY = 0.75, 1.3, 2.0
_FOREGROUND_EVERY, _FOREGROUND_IDLE_EVERY = 0.19, 0.45
_DETECT_LOST_EVERY, _DETECT_MOVING_EVERY, _DETECT_DOUBTED_EVERY, _DETECT_CALM_EVERY = 0.12, 0.3, 0.9, 4.0
_SEARCH_MOVING_EVERY, _SEARCH_STILL_EVERY, _TRY_BLOBS_EVERY = 0.1, 1.0, 0.19
_FULL_DETECTION_EVERY, _TRY_BESIDE_EVERY = 2.0, 0.8
_IDLE_FLOW_STEP = 0.14  # the longest between analyses of someone idle
_PATIENCE, _MOST_PATIENCE = 1.4, 4.0  # each fruitless run lengthens the wait
_HURRY = 3.0  # on a busy machine, all that is not urgent waits this many times as long

_URGENT_SECONDS, _COMPANY_SECONDS = 2.5, 4.0
_COMPANY_REACH = 1.5  # body lengths
_LIKE_SIZE = 0.5
_SUPPORT_SECONDS = 0.4
_LEAST_CHANGE = 0.001  # of the picture
_LARGE_SHARE, _SMALL_INPUT = 0.25, 256  # of the picture's longer side; the detector's pixels for such people


class InferenceScheduler:
    """The scheduler keeps the intervals of one view."""

    def __init__(self, follows_limbs: bool) -> None:
        self._follows_limbs = follows_limbs
        self.is_hurried = False
        self.is_settled = False  # the picture is long unchanged, so no network would say anything new
        self.frame_step = 0.0  # seconds, as a rule
        self.is_solitary = False  # as in `Observation`
        self.is_stirring = False  # someone's flow is worth telling at every analysis
        self.detected_at = self._tried_blobs_at = self._surveyed_at = self._fully_detected_at = -math.inf
        self._time, self._sudden_at, self._company_at, self._changed_at = 0.0, -math.inf, -math.inf, 0.0
        self._shown: list[Person] = []
        self._strays: list[Floats] = []  # what moves, and no whole skeleton accounts for
        self._fruitless_detections = self._fruitless_tries = self._times_seen_alone = 0
        self.has_walkers = False
        self._was_small = True

    @property
    def is_urgent(self) -> bool:
        """Someone may be falling, or has just fallen."""
        return self._time - self._sudden_at < _URGENT_SECONDS

    def note(
        self, time: float, motion: Motion, shown: list[Person], moving: Sequence[Floats], has_walkers: bool
    ) -> None:
        if {person.id for person in shown} - {person.id for person in self._shown} or motion.is_new_view:
            self._fruitless_detections = self._times_seen_alone = 0
        self._surveyed_at, self._shown, self.has_walkers = time, shown, has_walkers
        reaches = [boxes.grown(person.xyxy, 0.25) for person in shown]
        self._strays = [b for b in moving if all(boxes.share_inside(b, reach) <= 0.5 for reach in reaches)]
        self._strays += [person.xyxy for person in shown if person.skeleton and not person.is_whole(moving)]
        if motion.changed_share > _LEAST_CHANGE:
            self._changed_at = time
        if len(shown) > 1 or has_walkers:
            self._company_at = time
        if not self._strays and not any(map(self._is_lost, shown)):
            self._fruitless_tries = 0
            self._fruitless_detections = max(self._fruitless_detections - 1, 0)
        is_alone = time - self._company_at > _COMPANY_SECONDS and self._times_seen_alone >= 2
        if not shown:
            self.is_solitary = not self._strays and not has_walkers
        else:  # a shadow or a shifted chair is looked into, but is nobody to struggle with
            least = _LIKE_SIZE * boxes.longer_side(shown[0].xyxy)
            has_rival = any(boxes.longer_side(stray) > least for stray in self._strays)
            self.is_solitary = is_alone and not has_rival and not self._is_lost(shown[0])

    def note_movement(self, time: float, shown: list[Person]) -> None:
        self._time, self.is_stirring = time, any(person.is_stirring for person in shown)
        if any(person.is_sudden for person in shown):
            self._sudden_at = time

    def allows_flow_alone(self, time: float) -> bool:
        """Say whether flow will do for this frame. It is enough to see someone start to fall."""
        is_settled = self.is_solitary and self._shown and all(person.skeleton for person in self._shown)
        wait = _FOREGROUND_IDLE_EVERY if self._is_idle else _FOREGROUND_EVERY
        return bool(is_settled) and time - self._surveyed_at < wait

    @property
    def _is_idle(self) -> bool:
        return self.is_solitary and all(person.is_idle for person in self._shown)

    def can_wait(self, seconds: float) -> bool:
        """Say whether the next frame will do, so long after the last analysis. It does for someone idle."""
        return self._is_idle and not self._follows_limbs and seconds + self.frame_step < _IDLE_FLOW_STEP

    def wants_pose(self, person: Person) -> bool:
        waited = self._time - person.posed_at
        if self.is_settled:
            return False
        if person.is_sudden:
            return True
        if person.has_just_dropped and waited >= (
            _POSE_CLOSE_EVERY if person.is_stirring else _POSE_WATCHFUL_EVERY
        ):
            return True  # a skeleton takes a few runs to settle on someone who has landed
        if person.is_still:
            is_concerned = self._is_in_company(person) and not all(other.is_still for other in self._shown)
            wait = _POSE_WATCHFUL_EVERY if is_concerned else _POSE_STILL_EVERY
            return bool(person.id) and waited >= self._stretched(wait)
        has_few_frames = self.frame_step > LONGEST_FLOW_STEP and not self.is_hurried
        if has_few_frames or self._is_in_company(person) or (self._follows_limbs and not person.is_calm):
            return waited >= _POSE_CLOSE_EVERY or not self.is_hurried
        if self._follows_limbs or not person.id:
            return waited >= _POSE_CLOSE_EVERY
        wait = _POSE_IDLE_EVERY if self._is_idle else _POSE_CALM_EVERY
        return waited >= self._stretched(wait if person.is_calm else _POSE_STIRRING_EVERY)

    def wants_search(self, person: Person) -> bool:
        """For a skeleton that they lack."""
        if self.is_settled:
            return False
        wait = _SEARCH_STILL_EVERY if person.is_still else _SEARCH_MOVING_EVERY
        if person.has_just_dropped:
            wait = min(
                self._stretched(wait, 0 if person.is_sudden else person.searches), _SEARCH_STILL_EVERY / 2
            )
        elif not self._is_in_company(person):
            wait = self._stretched(wait, person.searches)
        return self._time - person.searched_at >= wait

    def wants_blobs_tried(self) -> bool:
        # Beside someone who is followed, it is nearly always their shadow or something that they moved.
        is_followed = self._shown and all(person.skeleton for person in self._shown)
        wait = _TRY_BESIDE_EVERY if is_followed else _TRY_BLOBS_EVERY
        return self._time - self._tried_blobs_at >= self._stretched(wait, self._fruitless_tries)

    def note_blob_tried(self) -> None:
        self._tried_blobs_at, self._fruitless_tries = self._time, self._fruitless_tries + 1

    def wants_detection(self, everyone: Sequence[Person]) -> bool:
        return self._time - self.detected_at >= self._detection_wait(everyone)

    def note_detection(self, people: Sequence[Floats], longer_side: int) -> None:
        """Of the boxes that may be people and are not furniture, largest first."""
        self.detected_at, self._fruitless_detections = self._time, self._fruitless_detections + 1
        apart = [xyxy for xyxy in people if boxes.share_inside(xyxy, people[0]) < 0.85]
        self._times_seen_alone = 0 if apart else self._times_seen_alone + 1
        if apart:
            self._company_at, self._fruitless_detections = self._time, 0
        self._was_small = bool(people) and boxes.longer_side(people[0]) < _LARGE_SHARE * longer_side

    def detector_input(self, everyone: Sequence[Person], longer_side: int) -> int | None:
        """Fewer pixels than the most serve while one large person is all there is."""
        moving = [person.recognised_side for person in self._shown or everyone if not person.is_still]
        largest = max(moving or [person.recognised_side for person in self._shown] or [0.0])
        if not self._shown:
            largest = max([largest, *map(boxes.longer_side, self._strays)])
        is_large = largest > _LARGE_SHARE * longer_side
        is_alone = self._time - self._company_at > _COMPANY_SECONDS and not self._was_small
        # Something small that moves by itself may be someone far off.
        is_due = self._time - self._fully_detected_at > _FULL_DETECTION_EVERY
        if is_large and is_alone and not (is_due and (self._strays or not self._shown)):
            return _SMALL_INPUT
        self._fully_detected_at = self._time
        return None

    def _detection_wait(self, everyone: Sequence[Person]) -> float:
        if self.has_walkers:
            return self._stretched(_DETECT_LOST_EVERY)
        lost = list(filter(self._is_lost, self._shown))
        if any(person.is_sudden or self._is_in_company(person) for person in lost):
            return _DETECT_LOST_EVERY
        if lost:
            return self._stretched(_DETECT_LOST_EVERY, self._fruitless_detections)
        if self._strays:
            return self._stretched(_DETECT_MOVING_EVERY, max(self._fruitless_detections - 2, 0))
        moving = [person for person in self._shown if not person.is_still]
        if moving and (self._times_seen_alone < 2 or any(map(self._is_in_company, moving))):
            return self._stretched(_DETECT_MOVING_EVERY)
        # Whoever was there from the start is part of the background, and has only the detector's word.
        if any(
            self._time - person.supported_at > _SUPPORT_SECONDS and not person.is_undisturbed
            for person in everyone
            if person.id
        ):
            return _DETECT_DOUBTED_EVERY
        is_stale = self._changed_at > self.detected_at - _DETECT_CALM_EVERY / 2
        return self._stretched(_DETECT_CALM_EVERY) if is_stale else math.inf

    def _is_lost(self, person: Person) -> bool:
        return not person.skeleton and not person.is_still

    def _is_in_company(self, person: Person) -> bool:
        reach = boxes.grown(person.xyxy, _COMPANY_REACH)
        return any(
            other is not person and boxes.shared_area(other.xyxy, reach) and _are_alike(person, other)
            for other in self._shown
        )

    def _stretched(self, wait: float, fruitless: int = 0) -> float:
        wait *= min(_PATIENCE ** min(fruitless, 10), _MOST_PATIENCE)
        return wait * _HURRY if self.is_hurried and not self.is_urgent else wait


def _are_alike(a: Person, b: Person) -> bool:
    """In size, and so in distance from the camera."""
    small, large = sorted(map(boxes.longer_side, (a.xyxy, b.xyxy)))
    return small > _LIKE_SIZE * large
