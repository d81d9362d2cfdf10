"""Follow the people whom another program has found. Their joints stand in for the pixels."""

from collections import deque
from dataclasses import dataclass, field
from itertools import count

import numpy as np
from numpy.typing import ArrayLike

from betimes.core import boxes, keypoints, limits
from betimes.core.errors import BetimesError
from betimes.core.types import UNKNOWN_SIZE, Floats, Observation, Track
from betimes.perception.tracking.core import associate


@dataclass(frozen=True)
class KeypointConfig:
    """These numbers say how people are followed by their keypoints."""

    flow_seconds: float = 0.1  # over which a joint's speed is taken, since an estimator jitters
    longest_step: float = 1.0  # seconds: over more, nobody knows how a body moved
    lost_seconds: float = 3.0  # for which someone's id is kept for them
    reach: float = 1.0  # body lengths, between the middles of one person's boxes


_CONFIG = KeypointConfig()


@dataclass(eq=False)
class _Person:
    id: int
    past: deque[tuple[float, Floats, Floats]] = field(default_factory=deque)  # time, box and joints

    def track(self, time: float, xyxy: Floats, joints: Floats) -> Track:
        while len(self.past) > 1 and time - self.past[1][0] >= _CONFIG.flow_seconds:
            self.past.popleft()
        flow = np.full((3, 2), np.nan)
        if self.past and (elapsed := time - self.past[0][0]) <= _CONFIG.longest_step:
            steps = (joints - self.past[0][2])[:, :2]
            steps = steps[np.isfinite(steps[:, 0])]
            if len(steps) < keypoints.LEAST_JOINTS:
                steps = (xyxy - self.past[0][1]).reshape(2, 2)
            ranked, fifth = np.sort(steps, axis=0) / elapsed, len(steps) // 5
            flow = np.array([ranked[fifth], ranked.mean(axis=0), ranked[-1 - fifth]])
        self.past.append((time, xyxy, joints))
        xyxy, joints, flow = (each.astype(np.float32) for each in (xyxy, joints, flow))
        return Track(self.id, xyxy, joints, flow, measured=True)


class KeypointTracker:
    """The tracker turns each frame's keypoints into an observation, and gives ids to those who lack them."""

    def __init__(self, size: tuple[int, int] | None = None) -> None:
        self._size, self._ids = size, count(1)
        self._people: dict[int, _Person] = {}

    def update(
        self, people: ArrayLike, time: float, ids: ArrayLike | None = None, xyxy: ArrayLike | None = None
    ) -> Observation:
        """`people` is (n, 17, 2 or 3). Someone with no box and too few joints is left out."""
        everyone = keypoints.joints_of(people)
        if problem := limits.overcrowded(len(everyone)):
            raise BetimesError(problem)
        given_ids, found = _checked_ids(ids, len(everyone)), self._boxes(everyone, xyxy)
        self._people = {
            id: each for id, each in self._people.items() if time - each.past[-1][0] < _CONFIG.lost_seconds
        }
        if given_ids is None:
            pairs, _ = associate(
                list(self._people.values()), list(found), lambda p, at: _likeness(p, found[at])
            )
            known = {at: person.id for person, at in pairs}
            fresh = (id for id in self._ids if id not in self._people)
            id_of = {at: known[at] if at in known else next(fresh) for at in found}
        else:
            id_of = {at: given_ids[at] for at in found}
        tracks = (
            self._people.setdefault(id, _Person(id)).track(time, found[at], everyone[at])
            for at, id in id_of.items()
        )
        return Observation(time, self._size or UNKNOWN_SIZE, tuple(tracks))

    def _boxes(self, everyone: Floats, given: ArrayLike | None) -> dict[int, Floats]:
        own = np.full((len(everyone), 4), np.nan) if given is None else keypoints.numbers(given, "boxes")
        if own.size != 4 * len(everyone) or ((own := own.reshape(-1, 4))[:, 2:] < own[:, :2]).any():
            raise BetimesError("boxes are left, top, right and bottom, one for each person")
        found = (
            xyxy if np.isfinite(xyxy).all() else keypoints.box_round(joints)
            for xyxy, joints in zip(own, everyone, strict=True)
        )
        return {
            at: boxes.clipped(xyxy, self._size) if self._size else xyxy
            for at, xyxy in enumerate(found)
            if xyxy is not None
        }


def _checked_ids(given: ArrayLike | None, people: int) -> list[int] | None:
    if given is None:
        return None
    ids = keypoints.numbers(given, "ids").ravel()
    if (
        not len(ids) == len(set(ids)) == people
        or not (np.isfinite(ids) & (ids >= 0) & (ids == ids.round())).all()
    ):
        raise BetimesError("ids are whole numbers from 0 up, a different one for each person")
    return [int(id) for id in ids]


def _likeness(person: _Person, xyxy: Floats) -> float:
    last = person.past[-1][1]
    apart = float(np.hypot(*(boxes.centre(last) - boxes.centre(xyxy)))) / max(
        map(boxes.longer_side, (last, xyxy))
    )
    return boxes.iou(last, xyxy) + max(1 - apart / _CONFIG.reach, 0)
