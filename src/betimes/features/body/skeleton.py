"""These cues describe what one person's limbs do. Left and right are never told apart."""

import math
from collections.abc import Sequence

import numpy as np

from betimes.core.types import ANKLES, ELBOWS, HIPS, KNEES, SHOULDERS, WRISTS, Observation, Track
from betimes.features.body.parts import Body, Point, Stature, distance, tilt
from betimes.features.signal_cues import Signal, with_history
from betimes.features.signal_history import SignalHistory

_SPEED_SECONDS = 0.15


def ranked(name: str, both: Sequence[float]) -> dict[str, float]:
    """The greater and the lesser of a pair of limbs. One that is seen alone is taken as the greater."""
    seen = sorted(value for value in both if not math.isnan(value))
    return {
        f"one_{name}": seen[-1] if seen else math.nan,
        f"both_{name}": seen[0] if len(seen) == 2 else math.nan,
    }


def _bend(a: Point, joint: Point, b: Point) -> float:
    """0 for a straight limb, 1 for a folded one."""
    return 1 - distance(a, b) / (distance(a, joint) + distance(joint, b) + 1e-6)


class SkeletonMeter:
    """This meter measures one person's limbs."""

    def __init__(self) -> None:
        self._stature = Stature()
        self._ends = SignalHistory(9, 1.0)
        self._time: float | None = None
        self.stature = math.nan

    def update(self, observation: Observation, tracks: Sequence[Track]) -> dict[str, float]:
        track, body = tracks[0], Body.of(tracks[0])
        elapsed, self._time = observation.time - (self._time or observation.time), observation.time
        unit = self.stature = self._stature.update(body, elapsed)
        shoulders, elbows, wrists, hips, knees, ankles = map(
            body.joints, (SHOULDERS, ELBOWS, WRISTS, HIPS, KNEES, ANKLES)
        )
        ends = track.joints[WRISTS + ANKLES, :2] - [body.shoulders[:2]] * 4
        self._ends.add(observation.time, np.append(ends, body.top))
        *rates, top_rate = (self._ends.rate(_SPEED_SECONDS) / unit).tolist()
        speeds = list(map(math.hypot, rates[::2], rates[1::2]))
        return {
            **ranked("hand_high", [(body.shoulders.y - wrist.y) / unit for wrist in wrists]),
            **ranked("hand_out", [abs(wrist.x - body.shoulders.x) / unit for wrist in wrists]),
            **ranked("hand_speed", speeds[:2]),
            **ranked("elbow_high", [(body.shoulders.y - elbow.y) / unit for elbow in elbows]),
            **ranked("arm_bent", list(map(_bend, shoulders, elbows, wrists))),
            **ranked("knee_high", [(body.hips.y - knee.y) / unit for knee in knees]),
            **ranked("leg_bent", list(map(_bend, hips, knees, ankles))),
            **ranked("foot_speed", speeds[2:]),
            "hands_apart": distance(*wrists) / unit,
            "feet_apart": abs(ankles[0].x - ankles[1].x) / unit,
            "foot_lift": abs(ankles[0].y - ankles[1].y) / unit,
            "lean": tilt(body.hips, body.shoulders),
            "height": body.height / unit,
            "width": body.width / unit,
            "speed": abs(body.flow_x) / unit,
            "sinking": body.flow_y / unit,
            "top_sinking": top_rate,
            "stir": float(np.hypot(*(track.flow[2] - track.flow[0]))) / unit,
        }


def limb_signals(name: str, one: str, both: str, low: str, high: str) -> tuple[Signal, Signal]:
    return Signal(f"one_{name}", one, low, high), Signal(f"both_{name}", both, low, high)


SKELETON_SIGNALS = (
    *limb_signals("hand_high", "one hand", "both hands", "low", "raised"),
    *limb_signals("hand_out", "one hand", "both hands", "close to the body", "far out"),
    *limb_signals("hand_speed", "one hand", "both hands", "still", "fast"),
    *limb_signals("elbow_high", "one elbow", "both elbows", "low", "raised"),
    *limb_signals("arm_bent", "one arm", "both arms", "straight", "bent"),
    *limb_signals("knee_high", "one knee", "both knees", "low", "raised"),
    *limb_signals("leg_bent", "one leg", "both legs", "straight", "bent"),
    *limb_signals("foot_speed", "one foot", "both feet", "still", "fast"),
    Signal("hands_apart", "hands", "together", "apart"),
    Signal("feet_apart", "feet", "together", "apart"),
    Signal("foot_lift", "one foot", "down", "lifted"),
    Signal("lean", "torso", "upright", "leaning"),
    Signal("height", "body", "short", "tall"),
    Signal("width", "body", "narrow", "wide"),
    Signal("speed", "travel", "slow", "fast"),
    Signal("sinking", "body", "rising", "sinking"),
    Signal("top_sinking", "head", "rising", "sinking"),
    Signal("stir", "limbs", "calm", "busy"),
)
_EFFORT = "one_hand_speed_mean", "one_foot_speed_mean", "speed_mean", "stir_mean"
SKELETON = with_history(
    "skeleton", SKELETON_SIGNALS, SkeletonMeter, 1.2, effort=_EFFORT, reads_joints=True, needs_limbs=True
)
