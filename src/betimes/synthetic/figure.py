"""This poses a figure one unit tall by a few angles, and looks at it through a camera."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from betimes.core.types import ANKLES, ELBOWS, HEAD, HIPS, JOINT_COUNT, KNEES, SHOULDERS, WRISTS, Floats

_STRIDE = 0.8  # distance covered by two steps
_FLESH = 0.05  # between a joint and what it rests on
_FACE = np.array(
    [[0.055, 0, 0], [0.045, 0.02, 0.02], [0.045, -0.02, 0.02], [0, 0.045, 0.01], [0, -0.045, 0.01]]
)


class Posture(NamedTuple):
    """A posture gives each part's degrees from upright. Forwards is positive."""

    torso: float = 0
    thigh: float = 0
    shin: float = 0
    roll: float = 0  # of the whole body, sideways
    arms: float = 0  # raised from hanging
    lift: float = 0  # off the floor: a bed, a jump
    gait: float = 0  # how far the legs swing


class Move(NamedTuple):
    """A move reaches a posture in some seconds, with the feet travelling forwards."""

    posture: Posture
    seconds: float
    travel: float = 0
    free: bool = False  # driven by gravity: it speeds up until it hits


def perform(start: Posture, moves: Sequence[Move], times: Floats) -> Floats:
    """(times, 17, 3) joints: forwards, to the figure's left, up."""
    values = np.tile([*start, 0.0], (len(times), 1))
    began, previous, was_free = 0.0, start, False
    for index, move in enumerate(moves):
        done = np.clip((times - began) / move.seconds, 0, 1)
        eased = done ** (1.2 if was_free else 2.0) if move.free else done * done * (3 - 2 * done)
        values[:, :-1] += np.outer(eased, np.subtract(move.posture, previous))
        values[:, -1] += move.travel * done
        began, previous, was_free = began + move.seconds, move.posture, moves[index].free
    return _joints(*values.T)


def _joints(
    torso: Floats,
    thigh: Floats,
    shin: Floats,
    roll: Floats,
    arms: Floats,
    lift: Floats,
    gait: Floats,
    feet: Floats,
) -> Floats:
    def limb(degrees: Floats, length: float) -> Floats:
        angle = np.radians(degrees)
        return length * np.stack([np.sin(angle), np.zeros_like(angle), np.cos(angle)], axis=-1)

    joints = np.zeros((len(torso), JOINT_COUNT, 3))
    hips = limb(shin, 0.24) + limb(thigh, 0.24)
    for side, sign in enumerate((1, -1)):
        swing = sign * gait * np.sin(2 * np.pi * feet / _STRIDE)
        out = np.array([0, sign, 0])
        hip = joints[:, HIPS[side]] = hips + 0.06 * out
        knee = joints[:, KNEES[side]] = hip - limb(thigh + swing, 0.24)
        joints[:, ANKLES[side]] = knee - limb(shin + swing + gait / 3, 0.24)
        shoulder = joints[:, SHOULDERS[side]] = hips + limb(torso, 0.3) + 0.11 * out
        hanging = np.minimum(torso, 0) - arms - swing
        elbow = joints[:, ELBOWS[side]] = shoulder - limb(hanging, 0.17) + 0.03 * out
        joints[:, WRISTS[side]] = elbow - limb(hanging - 15, 0.15) + 0.01 * out
    forward, up = limb(torso + 90, 1)[:, None], limb(torso, 1)[:, None]
    face = _FACE[:, :1] * forward + _FACE[:, 1:2] * np.array([0, 1, 0]) + _FACE[:, 2:] * up
    joints[:, HEAD] = (hips + limb(torso, 0.41))[:, None] + face

    sideways = (joints[..., 1] + 1j * joints[..., 2]) * np.exp(1j * np.radians(roll))[:, None]
    joints[..., 1], joints[..., 2] = sideways.real, sideways.imag
    bearing = joints[:, [*SHOULDERS, *HIPS, *KNEES, *ANKLES], 2].min(axis=1)
    joints[..., 2] = np.maximum(joints[..., 2] - bearing[:, None], 0) + _FLESH + lift[:, None]
    joints[..., 0] += feet[:, None]
    return joints


@dataclass(frozen=True)
class Camera:
    """A camera projects the figure into a picture."""

    size: tuple[int, int]
    focal: float  # pixels
    distance: float  # along the floor to `target`
    height: float
    bearing: float  # degrees: 0 faces the figure, 90 sees its left side
    target: tuple[float, float, float] = (0.0, 0.0, 0.45)

    def project(self, points: Floats) -> Floats:
        """(..., 3): x and y in pixels, and distance from the camera."""
        angle = np.radians(self.bearing)
        offset = np.array(
            [self.distance * np.cos(angle), self.distance * np.sin(angle), self.height - self.target[2]]
        )
        ahead = -offset / np.linalg.norm(offset)
        right = np.array([-np.sin(angle), np.cos(angle), 0])
        seen = (points - self.target - offset) @ np.array([right, np.cross(ahead, right), ahead]).T
        seen[..., 2] = np.maximum(seen[..., 2], 0.2)
        seen[..., :2] = seen[..., :2] / seen[..., 2:] * self.focal + np.array(self.size) / 2
        return seen
