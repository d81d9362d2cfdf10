"""These cues describe what one person does to the nearest other, and how the other answers."""

import math
from collections.abc import Sequence
from dataclasses import replace

from betimes.core.types import ANKLES, KNEES, WRISTS, Observation, Track
from betimes.features.body.parts import Body, Point, distance
from betimes.features.body.skeleton import SKELETON_SIGNALS, SkeletonMeter, limb_signals, ranked
from betimes.features.signal_cues import Signal, with_history


class _PairMeter:
    def __init__(self) -> None:
        self._own = SkeletonMeter()
        self._toward = math.nan  # 1 if the other is to the right; kept while two merge into one box

    def update(self, observation: Observation, tracks: Sequence[Track]) -> dict[str, float]:
        signals = dict.fromkeys(_PAIR_NAMES, math.nan) | self._own.update(observation, tracks)
        actor, unit = Body.of(tracks[0]), self._own.stature
        signals["company"] = len(tracks) - 1
        if len(tracks) == 2:
            other = Body.of(tracks[1])
            self._toward = math.copysign(1, other.left + other.right - actor.left - actor.right)
            signals |= _between(actor, other, unit)
            signals |= {f"other_{name}": value for name, value in _toward(other, -self._toward, unit).items()}
        return signals | _toward(actor, self._toward, unit)


def _toward(body: Body, sign: float, unit: float) -> dict[str, float]:
    def ahead(rows: list[int], origin: float) -> list[float]:
        return [sign * (joint.x - origin) / unit for joint in body.joints(rows)]

    raised = [(body.shoulders.y - wrist.y) / unit for wrist in body.joints(WRISTS)]
    return {
        **ranked("hand_toward", ahead(WRISTS, body.shoulders.x)),
        "foot_toward": ranked("foot", ahead(ANKLES, body.hips.x))["one_foot"],
        "knee_toward": ranked("knee", ahead(KNEES, body.hips.x))["one_knee"],
        "lean_toward": sign * (body.shoulders.x - body.hips.x) / unit,
        "advance": sign * body.flow_x / unit,
        "hand_level": ranked("hand", raised)["one_hand"],
    }


def _between(actor: Body, other: Body, unit: float) -> dict[str, float]:
    def nearest(rows: list[int], targets: list[Point]) -> float:
        gaps = [distance(joint, target) / unit for joint in actor.joints(rows) for target in targets]
        return min((gap for gap in gaps if not math.isnan(gap)), default=math.nan)

    return {
        "gap": abs(other.left + other.right - actor.left - actor.right) / 2 / unit,
        "heads_gap": distance(actor.head, other.head) / unit,
        "hands_gap": nearest(WRISTS, other.joints(WRISTS)),
        "hand_to_chest": nearest(WRISTS, [other.shoulders]),
        "foot_to_body": nearest(ANKLES, [other.hips]),
    }


_TOWARD = (
    *limb_signals("hand_toward", "one hand", "both hands", "drawn back", "reaching out"),
    Signal("foot_toward", "one foot", "under the body", "thrust out"),
    Signal("knee_toward", "one knee", "under the body", "thrust out"),
    Signal("lean_toward", "torso", "leaning away", "leaning in"),
    Signal("advance", "body", "backing off", "closing in"),
)
_PAIR = (
    *_TOWARD,
    *(Signal(f"other_{s.name}", f"the other, with {s.thing}", s.low, s.high) for s in _TOWARD),
    Signal("other_hand_level", "the other, with one hand", "low", "raised"),
    Signal("company", "person", "alone", "with another"),
    Signal("gap", "the two", "close", "apart"),
    Signal("heads_gap", "their heads", "close", "apart"),
    Signal("hands_gap", "their hands", "touching", "apart"),
    Signal("hand_to_chest", "one hand", "at the other's chest", "far from the other"),
    Signal("foot_to_body", "one foot", "at the other's body", "far from the other"),
)
_PAIR_NAMES = [signal.name for signal in _PAIR]
_EFFORT = "one_hand_out_most", "foot_lift_most"
PAIR = with_history(
    "pair",
    SKELETON_SIGNALS + _PAIR,
    _PairMeter,
    1.2,
    actors=2,
    effort=_EFFORT,
    reads_joints=True,
    needs_limbs=True,
)
CLOSE_PAIR = replace(PAIR, name="close pair", needs_company=True, needs_limbs=False)
