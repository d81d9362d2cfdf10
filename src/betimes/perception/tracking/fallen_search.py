"""Keep hold of people on the floor: find those whom the tracker has missed, and check those whom it has."""

import numpy as np

from betimes.core import boxes
from betimes.core.types import Floats, Frame
from betimes.perception.motion.sensor import Motion
from betimes.perception.tracking.person import Person
from betimes.perception.tracking.rotated_detector import TURNS, Find, RotatedDetector

# Seconds between looks. Each fruitless one in doubt waits longer.
_IN_DOUBT_EVERY, _NEW_VIEW_EVERY, _CALM_EVERY, _PATIENCE = 0.25, 2.0, 10.0, 1.35
_CHECK_EVERY, _RECHECK_AFTER = 1.5, 20.0
_SURE, _FAIR, _BORNE_OUT = 0.7, 0.5, 0.55
_COMMOTION_SECONDS = 3.0
_LEAST_CHANGE = 0.003  # of the picture: more than a clock in its corner
_SMALL_SHARE = 0.15  # of the picture's longer side


class FallenSearch:
    """This schedules the turned detector."""

    def __init__(self, rotated: RotatedDetector) -> None:
        self._rotated = rotated
        self._looked_at = self._checked_at = -np.inf
        self._looks_in_view = self._looks_in_doubt = self._looks_unchanged = 0
        self._commotion: tuple[float, Floats] | None = None

    def update(self, frame: Frame, motion: Motion, people: list[Person], blobs: list[Floats]) -> list[Person]:
        """Mends the people given, and returns any new ones."""
        if motion.is_new_view:
            self._looks_in_view, self._looked_at = 0, frame.time - _NEW_VIEW_EVERY / 2
        shown = [person for person in people if person.is_shown]
        self._check(frame, shown)
        if (commotion := motion.commotion()) is not None:
            self._commotion = frame.time, commotion
        # The foreground may be in pieces, but a body that has just landed fills the place where it moved.
        if self._commotion and frame.time - self._commotion[0] < _COMMOTION_SECONDS:
            blobs = [*blobs, self._commotion[1]]
        doubts = _doubts(shown, blobs, _SMALL_SHARE * max(frame.image.shape[:2]))
        # A body on the move is the upright detector's job; this starts afresh whenever it comes to rest.
        is_moving = any(
            np.hypot(*motion.velocity(xyxy)[1]) > 0.25 * boxes.longer_side(xyxy) for xyxy in doubts
        )
        if not doubts or is_moving:
            self._looks_in_doubt = 0
        if motion.changed_share > _LEAST_CHANGE:
            self._looks_unchanged = 0
        wait = self._wait_without_doubts(shown)
        if doubts and not is_moving:
            wait = min(wait, _IN_DOUBT_EVERY * _PATIENCE ** min(self._looks_in_doubt, 12))
        if frame.time - self._looked_at < wait or is_moving:
            return []
        self._looked_at, self._looks_unchanged = frame.time, self._looks_unchanged + 1
        turn = self._likeliest_turn(doubts) if doubts else None
        self._looks_in_view, self._looks_in_doubt = (
            self._looks_in_view + (not doubts),
            self._looks_in_doubt + 1,
        )
        finds = self._rotated.look(frame.image, [person.xyxy for person in shown if person.skeleton], turn)
        return [new for find in finds if (new := self._place(frame, find, people, blobs))]

    def _wait_without_doubts(self, shown: list[Person]) -> float:
        """A picture that has been seen every way up, and has not changed, has no more to show."""
        if self._looks_unchanged >= len(TURNS):
            return np.inf
        return _NEW_VIEW_EVERY if self._looks_in_view < len(TURNS) and not shown else _CALM_EVERY

    def _likeliest_turn(self, doubts: list[Floats]) -> float:
        width, height = boxes.extent(max(doubts, key=boxes.area))
        turns = TURNS if width > 0.8 * height else (180, *TURNS[3:], *TURNS[:2])
        return turns[self._looks_in_doubt % len(turns)]

    def _place(self, frame: Frame, find: Find, people: list[Person], blobs: list[Floats]) -> Person | None:
        skeleton, shown = find.skeleton, [person for person in people if person.is_shown]
        reach = boxes.grown(skeleton.xyxy, 0.1)
        there = [
            p for p in shown if boxes.share_inside(p.xyxy, reach) > 0.6 or boxes.iou(p.xyxy, reach) > 0.35
        ]
        owners = [person for person in there if not (person.is_whole(blobs) and person.is_upright)]
        if not owners and (
            skeleton.next_crop.is_upright or any(boxes.iou(p.xyxy, reach) > 0.35 for p in there)
        ):
            return None
        if find.score < _SURE:
            opinion = self._rotated.second_opinion(frame.image, skeleton.next_crop)
            if opinion < (_FAIR if owners else _BORNE_OUT if find.score >= _FAIR else _SURE):
                return None
        owner = max(owners, key=lambda person: boxes.iou(person.xyxy, reach), default=None)
        for whole in (p for p in people if not owner and not p.id and p.skeleton):
            if (
                boxes.share_inside(skeleton.xyxy, whole.xyxy) > 0.8
                and frame.time - whole.on_foreground_at < 0.5
            ):
                whole.mark_verified()  # the find is on a part of them
                return None
        person = owner or Person(frame.time, skeleton.xyxy)
        person.take_skeleton(skeleton)
        person.mark_verified()
        for piece in owners:
            if piece is not owner and not piece.is_whole(blobs):
                piece.drop()
        return None if owner else person

    def _check(self, frame: Frame, shown: list[Person]) -> None:
        """Whether a skeleton that lies still is on a person, and not on something they have left."""
        due = [
            person
            for person in shown
            if person.skeleton and not person.is_upright and person.is_calm
            if frame.time - person.verified_at > _RECHECK_AFTER
            or frame.time - person.supported_at > 0.5
            and not person.is_undisturbed
        ]
        if due and frame.time - self._checked_at >= _CHECK_EVERY:
            person = min(due, key=lambda person: person.checked_at)
            self._checked_at = person.checked_at = frame.time
            if person.crop and self._rotated.second_opinion(frame.image, person.crop) >= _FAIR:
                person.mark_verified()


def _doubts(shown: list[Person], blobs: list[Floats], least_side: float) -> list[Floats]:
    """Large shapes, and tracks, that no whole skeleton accounts for."""
    whole = [person.xyxy for person in shown if person.is_whole(blobs)]
    shapes = [blob for blob in blobs if all(boxes.share_inside(xyxy, blob) < 0.3 for xyxy in whole)]
    partial = [person.xyxy for person in shown if not person.is_whole(blobs)]
    return [xyxy for xyxy in shapes if boxes.longer_side(xyxy) > 2 * least_side] + [
        xyxy for xyxy in partial if boxes.longer_side(xyxy) > least_side
    ]
