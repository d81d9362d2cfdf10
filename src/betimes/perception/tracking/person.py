"""This holds where one followed person is, and the evidence that they are real."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from betimes.core import boxes
from betimes.core.types import JOINT_COUNT, Floats, Track
from betimes.perception.models.blazepose import Crop, Skeleton
from betimes.perception.models.yolox import Detection
from betimes.perception.motion.sensor import Motion
from betimes.perception.tracking.core import Lifespan, Phase

ACTIVE_SHARE = 0.015  # of a box's pixels must change for it to count as moving
SURE_DETECTION = 0.8  # chairs and bags reach 0.75
_FAIR_DETECTION = 0.65
_ON_FOREGROUND = 0.35
_EARNING_DISTANCE, _PROVING_DISTANCE = 0.06, 0.25  # body lengths
_CALM_SINKING, _CALM_STIRRING, _CALM_SECONDS = 0.22, 0.6, 0.3  # body lengths a second, for this long
_IDLE_SPEED = 0.2  # body lengths a second, which is slower than a walk
_SUDDEN_SINKING, _SUDDEN_SECONDS, _STILL_SECONDS = 0.27, 0.15, 0.4
_DROPPING, _LANDING_SECONDS = 0.42, 2.0
_LIFESPAN = Lifespan(tentative=1.21, confirmed=0.61, coasting=2.01)  # since there was evidence of them
_LYING_LIFESPAN = _LIFESPAN._replace(coasting=6.01)  # the detector seldom bears out someone who lies
_UNRECOGNISED_SECONDS = 30.0  # how long a shape alone holds a track: it may be a moved chair
_VERIFIED_SECONDS = 60.0


class Person:
    """A person starts as a candidate, which nobody is told of, and gets an `id` once it has earned one.

    The pose network holds a confident skeleton on furniture for ever, so a skeleton is never
    evidence by itself: it must lie on foreground, or the detector must agree.
    """

    def __init__(self, time: float, xyxy: Floats) -> None:
        self.id: int | None = None
        self.xyxy = self.expected = xyxy
        self.skeleton: Skeleton | None = None
        self.crop: Crop | None = None
        self.flow: Floats = np.full((3, 2), np.nan)
        self.measured_at = self.posed_at = self.searched_at = self.detected_at = -np.inf
        self.born_at = self.moved_at = self.supported_at = self._recognised_at = self._time = time
        self.on_foreground_at = self._stirred_at = self.verified_at = -np.inf
        self._sank_at = self._dropped_at = self._walked_at = -np.inf
        self._recognised = xyxy  # the last box that a network gave
        self.searches = 0
        self._hits = 0
        self._travel = np.zeros(2)
        self._surely_detected = False
        self.is_proven = False  # beyond doubt a person, and so never to be learned as background

    @classmethod
    def known_as(cls, id: int | None, time: float, xyxy: Floats, flow: Floats) -> "Person":
        """One of a crowd, who may be falling."""
        person = cls(time, xyxy)
        person.id, person.flow, person.is_proven = id, flow, True
        person._sank_at = time
        return person

    def drift(self, time: float, motion: Motion, size: tuple[int, int]) -> None:
        """Move with the pixels, so that the next crop is where a fast body has got to."""
        if motion.changing_share(self.xyxy) > ACTIVE_SHARE:
            if not self.id and self.is_undisturbed:  # a candidate's time starts when it does
                self.supported_at = time
            self.moved_at = time
        if motion.is_new_view:
            self.on_foreground_at = -np.inf
        self.flow = motion.velocity(self.xyxy)
        slowest, mean, fastest = self.flow / boxes.longer_side(self.xyxy)
        if abs(mean[0]) > _IDLE_SPEED:
            self._walked_at = time
        if not (max(fastest[1], -slowest[1]) < _CALM_SINKING and fastest[0] - slowest[0] < _CALM_STIRRING):
            self._stirred_at = time
        elapsed, self._time, top = min(time - self._time, motion.seconds), time, self.xyxy[1]
        if self.moved_at == time and not motion.is_new_view:
            self._carry(motion, elapsed, size)
            self._note_sinking(motion, fastest[1], (self.xyxy[1] - top) / max(elapsed, 1e-3))
        self.expected = self.xyxy

    def _note_sinking(self, motion: Motion, fastest: float, of_top: float) -> None:
        """Of the upper body: a stride toward the camera moves a leg down the picture too."""
        upper = self.xyxy - [0, 0, 0, (self.xyxy[3] - self.xyxy[1]) / 2]
        of_trunk = motion.velocity(upper)[2, 1] if fastest > _CALM_SINKING else 0.0
        sinking = max(of_trunk, of_top) / boxes.longer_side(self.xyxy)  # plain clothes show little flow
        if sinking > _SUDDEN_SINKING:
            self._sank_at = self._stirred_at = self._time
        if sinking > _DROPPING:
            self._dropped_at = self._time

    def _carry(self, motion: Motion, elapsed: float, size: tuple[int, int]) -> None:
        shift = self.flow[1] * elapsed
        edges = np.concatenate([shift, shift])
        if self.skeleton:
            before = self.skeleton.joints
            joints = before.copy()
            joints[:, :2] += motion.flow_at(before[:, :2] + shift) * elapsed
            # Up and down, the box goes with its highest and lowest joint. Sideways those are swinging limbs.
            edges[1::2] = [end.reduce(joints[:, 1]) - end.reduce(before[:, 1]) for end in (np.fmin, np.fmax)]
            self.skeleton = replace(self.skeleton, joints=joints)
        self.xyxy = boxes.clipped(self.xyxy + edges, size)
        self.crop = self.crop and replace(self.crop, centre=self.crop.centre + shift)
        self._travel += shift * (motion.foreground_share(self.xyxy) >= 0.1)

    def take_skeleton(self, skeleton: Skeleton | None) -> None:
        self.skeleton, self.posed_at = skeleton, self._time
        if skeleton:
            self.xyxy, self.crop, self.measured_at = skeleton.xyxy, skeleton.next_crop, self._time
        else:
            self.xyxy = self.expected

    def take_box(self, xyxy: Floats) -> None:
        self.skeleton, self.xyxy, self.measured_at = None, xyxy, self._time

    def take_detection(self, detection: Detection, motion: Motion) -> None:
        should_stand_out = self.id is not None and (self.on_foreground_at > -np.inf or not self.is_proven)
        if (
            should_stand_out
            and detection.score < _FAIR_DETECTION
            and motion.foreground_share(self.xyxy) < 0.05
        ):
            return  # furniture that the detector half believes in
        if not self.skeleton:
            if detection.crop:
                return  # a face that the pose network does not believe
            self.take_box(detection.xyxy)
        self.detected_at = self.supported_at = self._recognised_at = self._time
        self._hits += 1
        self._surely_detected |= detection.score >= SURE_DETECTION
        if detection.score >= _FAIR_DETECTION:
            self.verified_at = self._time

    def weigh_evidence(self, motion: Motion) -> None:
        self.is_proven |= self.id is not None and (
            self._surely_detected or self._travelled >= _PROVING_DISTANCE
        )
        if self.skeleton or self.detected_at == self._time:
            self._recognised = self.xyxy
        if self.skeleton and motion.foreground_under(self.skeleton.joints) >= _ON_FOREGROUND:
            self.on_foreground_at = self.supported_at = self._recognised_at = self._time
            self._hits += self.posed_at == self._time
        elif self.id and not self.skeleton and motion.foreground_share(self.xyxy) >= 0.2:
            self.supported_at = min(self._time, self._recognised_at + _UNRECOGNISED_SECONDS)

    def should_confirm(self, motion: Motion, known: Sequence[Floats]) -> bool:
        """By a sure detection, or by moving. Movement where a `known` box is belongs to them."""
        covered = max((boxes.share_inside(self.xyxy, other) for other in known), default=0.0)
        if covered > 0.25:
            self._travel[:] = 0
        if covered > 0.5 and not self.skeleton:  # one body may be detected as two halves, each of them surely
            self._surely_detected, self.verified_at = False, -np.inf
        stands_out = self.on_foreground_at == self._time or (
            not self.skeleton
            and self.detected_at == self._time
            and motion.foreground_share(self.xyxy) >= 0.15
        )
        # Someone who falls straight toward the camera hardly travels, so the detector's word counts for part.
        distance = _EARNING_DISTANCE / (3 if self.skeleton and self.verified_at > self.born_at else 1)
        return self._surely_detected or (self._travelled >= distance and stands_out and self._hits >= 3)

    def is_whole(self, blobs: Sequence[Floats]) -> bool:
        """They have a skeleton, which is not on just one end of a much larger shape."""
        holders = (blob for blob in blobs if boxes.share_inside(self.xyxy, boxes.grown(blob, 0.1)) > 0.7)
        is_part = any(boxes.longer_side(self.xyxy) < 0.62 * boxes.longer_side(blob) for blob in holders)
        return self.skeleton is not None and not is_part

    @property
    def _travelled(self) -> float:
        return float(np.hypot(*self._travel)) / boxes.longer_side(self.xyxy)

    @property
    def is_calm(self) -> bool:
        return self.skeleton is not None and self._time - self._stirred_at > _CALM_SECONDS

    @property
    def is_idle(self) -> bool:
        """They are calm, and stay where they are."""
        return self.is_calm and self._time - self._walked_at > _CALM_SECONDS and not self.has_just_dropped

    @property
    def is_stirring(self) -> bool:
        return self._stirred_at == self._time

    @property
    def is_sudden(self) -> bool:
        """Part of them is going down fast, or just was."""
        return self._time - self._sank_at < _SUDDEN_SECONDS

    @property
    def has_just_dropped(self) -> bool:
        return self._time - self._dropped_at < _LANDING_SECONDS

    @property
    def is_still(self) -> bool:
        return self._time - self.moved_at > _STILL_SECONDS

    @property
    def recognised_area(self) -> float:
        return boxes.area(self._recognised)

    @property
    def recognised_side(self) -> float:
        return boxes.longer_side(self._recognised)

    @property
    def is_upright(self) -> bool:
        return self.crop is not None and self.crop.is_upright

    @property
    def stood_out_lately(self) -> bool:
        """Then whatever matches the empty room cannot be them."""
        return self.id is not None and self._time - self.on_foreground_at < 1.0

    @property
    def _phase(self) -> Phase:
        lifespan = _LIFESPAN if self.is_upright or not self.skeleton else _LYING_LIFESPAN
        return lifespan.phase(
            self.id is not None, 0.0 if self.is_undisturbed else self._time - self.supported_at
        )

    @property
    def is_gone(self) -> bool:
        return boxes.area(self.xyxy) < 4 or self._phase is Phase.LOST

    @property
    def is_shown(self) -> bool:
        """One who has just left is remembered for a while, in case they return, but not reported."""
        return self.id is not None and (self.skeleton is not None or self._phase is Phase.CONFIRMED)

    @property
    def is_undisturbed(self) -> bool:
        """Nobody leaves without moving: no pixel here has changed since the detector saw them."""
        return self.moved_at <= self.detected_at

    def as_track(self, time: float) -> Track:
        assert self.id is not None
        joints = self.skeleton.joints if self.skeleton else np.full((JOINT_COUNT, 3), np.nan)
        # Single precision, as stored, so that a replay gives exactly what the live run gave.
        xyxy, joints, flow = (values.astype(np.float32) for values in (self.xyxy, joints, self.flow))
        return Track(
            self.id,
            xyxy,
            joints,
            flow,
            measured=self.measured_at == time,
            is_sure=time - self.verified_at < _VERIFIED_SECONDS,
        )
