"""These cues describe a body going down, and what it does afterwards."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from betimes.core.types import Observation, Track
from betimes.features.body.parts import Body, ramp, tilt
from betimes.features.signal_history import SignalHistory
from betimes.features.stream import SILENT, Cue, CueSet

_MEMORY = 4.0
UPRIGHT_SECONDS = 10.0  # for which someone counts as lately upright
_QUICK, _STEADY = 0.2, 0.5  # seconds over which a rate is taken
_SLIVER, _AT_EDGE = 0.25, 0.08  # standing heights; a skeleton stops a little short of the edge
_BEARING_OUT = 0.02, 0.2  # standing heights a second
_FLOW_SHORTFALL = 1.5  # optical flow reads low on plain clothes and blur

_MOTION = (
    Cue("head_rate", high="head dropping fast"),
    Cue("shoulders_quick", high="shoulders dropping fast"),
    Cue("hips_quick", high="hips dropping fast"),
    Cue("hips_rate", high="hips dropping fast"),
    Cue("top_quick", high="head dropping fast"),
    Cue("top_rate", high="head dropping fast"),
    Cue("sinking_quick", high="body moving down fast"),
    Cue("plunge_quick", high="whole body dropping"),
    Cue("plunge_rate", high="whole body dropping"),
    Cue("plunge_depth", high="a long drop within a second"),
    Cue("speeding_up", high="drop speeding up"),
    Cue("acceleration", high="drop speeding up"),
    Cue("folding_rate", high="body losing height fast"),
    Cue("tipping_rate", high="torso tipping"),
    Cue("flattening_rate", high="outline turning flat"),
    Cue("sideways_quick", high="lurching sideways"),
    Cue("activity", high="moving abruptly"),
    Cue("off_balance", high="weight no longer over the feet"),
    Cue("sinking_now", high="body moving down fast"),
    Cue("toppling_rate", high="whole body toppling"),
    Cue("overbalancing", high="weight no longer over the feet"),
    Cue("plunge_now", high="whole body dropping"),
    Cue("plunge_from_rest", high="drop speeding up"),
)
_POSTURE = (
    Cue("torso_lean", high="torso far from upright"),
    Cue("torso_tilt", high="torso far from upright"),
    Cue("legs_tilt", high="legs not under the body"),
    Cue("body_tilt", high="whole body tilted"),
    Cue("travel_rate", low=SILENT),
    Cue("in_view", high=SILENT),
)
_AFTERMATH = (
    Cue("height", low="body low"),
    Cue("head_over_hips", low="head level with the hips"),
    Cue("hips_over_feet", low="hips as low as the feet"),
    Cue("hips_over_floor", low="hips at floor level"),
    Cue("top_over_floor", low="whole body near the floor"),
    Cue("drop_held", high="staying down"),
    Cue("drop_held_long", high="staying down"),
    Cue("drop_share", high="most of their height lost"),
    Cue("sunk_depth", high="body far below where it was"),
    Cue("top_drop", high="head far below where it was"),
    Cue("hips_drop", high="hips far below where they were"),
    Cue("height_lost", high="most of their height lost"),
    Cue("tipped", high="torso tipped over"),
    Cue("abruptness", high="went down in one movement"),
    Cue("travel", low=SILENT),
    Cue("flatness_before", low=SILENT),
    Cue("rising", low="not getting up"),
    Cue("restlessness", low="lying still"),
)
# The largest value that a cue of the rest of the name took within the memory, if they are still down.
_PEAKS = (
    Cue("peak_top_rate", high="head dropped fast"),
    Cue("peak_folding_rate", high="lost height fast"),
    Cue("peak_sinking_quick", high="went down fast"),
    Cue("peak_hips_quick", high="hips dropped fast"),
    Cue("peak_hips_rate", high="hips dropped fast"),
    Cue("peak_plunge_quick", high="went down fast"),
    Cue("peak_plunge_rate", high="went down fast"),
    Cue("peak_plunge_depth", high="a long drop within a second"),
    Cue("peak_sinking_when_low", high="hit the floor at speed"),
    Cue("peak_sinking_when_flat", high="hit the floor at speed"),
    Cue("peak_activity_when_low", high="hit the floor at speed"),
    Cue("peak_top_when_flat", high="hit the floor at speed"),
    Cue("peak_flattening_rate", high="outline turned flat fast"),
    Cue("peak_tipping_rate", high="torso tipped fast"),
    Cue("peak_sideways_quick", high="lurched sideways"),
    Cue("peak_activity", high="moved abruptly"),
)
_OF_THE_MOMENT = {cue.name for cue in _POSTURE} | {"flatness", "height", "head_over_hips", "hips_over_feet"}
_PEAK_NAMES = [cue.name for cue in _PEAKS] + ["peak_top_depth"]
_REMEMBERED = [name.removeprefix("peak_") for name in _PEAK_NAMES]
_SINKING, _ACTIVITY = _REMEMBERED.index("sinking_quick"), _REMEMBERED.index("activity")


class DescentSignals(NamedTuple):
    """These signals grow as a body goes down. Lengths come first, then angles."""

    top: float
    head: float
    shoulders: float
    hips: float
    bottom: float
    shortness: float
    sunk: float  # optical flow, summed
    slid: float
    overhang: float  # of the trunk, sideways from the feet
    lean: float
    flatness: float
    topple: float


_SUNK, _LENGTHS = DescentSignals._fields.index("sunk"), DescentSignals._fields.index("lean")
_NEEDS_BEARING_OUT = np.isin(DescentSignals._fields, ["sunk", "slid", "bottom"], invert=True)


class _DescentMeter:
    def __init__(self) -> None:
        self._places = SignalHistory(len(DescentSignals._fields), _MEMORY)
        self._motions = SignalHistory(len(_REMEMBERED), _MEMORY)
        self._time: float | None = None
        self._sunk = self._slid = 0.0

    def update(self, observation: Observation, tracks: Sequence[Track]) -> dict[str, float]:
        time, body = observation.time, Body.of(tracks[0])
        elapsed = 0.0 if self._time is None else min(time - self._time, 0.5)
        self._time = time
        state = observation.bodies[tracks[0].id]
        stature = state.stature
        if not math.isnan(body.flow_y):
            self._sunk += (body.flow_down if body.flow_y > 0 else body.flow_y) * elapsed
            self._slid += body.flow_x * elapsed
        flatness = math.degrees(math.atan2(body.width, body.height))
        heights = body.top, body.head.y, body.shoulders.y, body.hips.y, body.bottom, -body.height
        angles = body.lean, flatness, tilt(body.ankles, body.shoulders)
        now = np.array([*heights, self._sunk, self._slid, body.overhang, *angles])
        self._places.add(time, now)

        rates = self._places.rate(_QUICK), self._places.rate(_STEADY)
        scaled = np.array([*rates, now - self._places.lowest(1.0), now - self._places.lowest(_MEMORY)])
        scaled[:, :_LENGTHS] /= stature
        # A skeleton that slips, or a cut in the video, moves the body's parts down but none of its pixels.
        borne_out = ramp(max(scaled[:2, _SUNK].tolist()), *_BEARING_OUT)
        if borne_out != 1:
            np.fmin(scaled[:3], scaled[:3] * borne_out, out=scaled[:3], where=_NEEDS_BEARING_OUT)
        quick, steady, second, dropped = map(DescentSignals._make, scaled.tolist())
        cues = _motion(body, stature, quick, steady, second) | _posture(body, stature, flatness)
        low, flat = ramp(dropped.top, 0.3, 0.55), ramp(flatness, 35, 55)
        cues |= {
            "sinking_when_low": quick.sunk * low,
            "sinking_when_flat": quick.sunk * flat,
            "activity_when_low": cues["activity"] * low,
            "top_when_flat": quick.top * flat * ramp(cues["activity"], 0.1, 0.3),
        }
        self._motions.add(time, np.array([cues[name] for name in _REMEMBERED]))
        peaks = self._motions.highest(_MEMORY).tolist()
        cues |= self._aftermath(body, stature, dropped)
        still_down = ramp(cues["drop_share"], 0.1, 0.35)  # a jolt that they are up from tells nothing
        cues.update(zip(_PEAK_NAMES, [peak * still_down for peak in peaks], strict=True))
        cues |= {
            "acceleration": self._motions.rate(0.25)[_SINKING],
            "restlessness": self._motions.mean(0.6)[_ACTIVITY],
            "abruptness": cues["peak_top_depth"] / max(dropped.top, 0.3),
            "in_view": _in_view(body, stature, observation.edges, cues["travel"]),
        }
        if time - state.upright_at > UPRIGHT_SECONDS:
            cues |= dict.fromkeys(cues.keys() - _OF_THE_MOMENT, math.nan)  # there was no height to lose
        return cues if cues["in_view"] > 0 else dict.fromkeys(cues, math.nan)

    def _aftermath(self, body: Body, stature: float, dropped: DescentSignals) -> dict[str, float]:
        """The body now, against the moment when it stood tallest."""
        tallest = DescentSignals._make(self._places.when_lowest(0, _MEMORY).tolist())
        lately = DescentSignals._make(self._places.lowest(0.5).tolist())
        return {
            "height": -lately.shortness / stature,
            "hips_over_floor": (tallest.bottom - body.hips.y) / stature,
            "top_over_floor": (tallest.bottom - body.top) / stature,
            "drop_held": (lately.top - tallest.top) / stature,
            "drop_held_long": (self._places.lowest(1.5)[0] - tallest.top) / stature,
            "drop_share": (body.top - tallest.top) / max(-tallest.shortness, 0.3 * stature),
            "sunk_depth": dropped.sunk,
            "top_drop": dropped.top,
            "hips_drop": dropped.hips,
            "height_lost": min(dropped.shortness, 2 * dropped.top),
            "travel": max(body.bottom - tallest.bottom, 0.0) / stature,
            "tipped": dropped.lean,
            "flatness_before": tallest.flatness,
            "rising": (self._places.highest(1.5)[0] - body.top) / stature,
        }


def _motion(
    body: Body, stature: float, quick: DescentSignals, steady: DescentSignals, second: DescentSignals
) -> dict[str, float]:
    # A box that jumps while no pixel moves is a tracking error, so a plunge needs both.
    return {
        "sinking_now": body.flow_down / stature,
        "toppling_rate": steady.topple,
        "overbalancing": steady.overhang,
        "plunge_now": min(quick.top, _FLOW_SHORTFALL * body.flow_down / stature),
        "plunge_from_rest": body.flow_down / stature - steady.sunk,
        "head_rate": steady.head,
        "shoulders_quick": quick.shoulders,
        "hips_quick": quick.hips,
        "hips_rate": steady.hips,
        "top_quick": quick.top,
        "top_rate": steady.top,
        "top_depth": second.top,
        "sinking_quick": quick.sunk,
        "plunge_quick": min(quick.top, _FLOW_SHORTFALL * quick.sunk),
        "plunge_rate": min(steady.top, _FLOW_SHORTFALL * steady.sunk),
        "plunge_depth": min(second.top, _FLOW_SHORTFALL * second.sunk),
        "speeding_up": quick.sunk - steady.sunk,
        "folding_rate": min(steady.shortness, 2 * steady.top),  # hidden legs shorten a box too
        # Under a high camera, walking toward it also moves a body down the picture, but feet and all.
        "travel_rate": max(min(steady.bottom, steady.top), 0.0),
        "tipping_rate": steady.lean,
        "flattening_rate": steady.flatness,
        "sideways_quick": abs(quick.slid),
        "activity": body.speed / stature,
    }


def _in_view(body: Body, stature: float, edges: tuple[int, int, int, int], travel: float) -> float:
    """0 for a scrap at the picture's edge: the last of someone walking out looks like a fallen body."""
    to_edge = min(body.room_at_sides(edges), edges[3] - body.bottom) / stature
    left_of_them = ramp(body.width * body.height / stature**2, 0.05, 0.25)
    is_at_side = body.room_at_sides(edges) < _AT_EDGE * stature
    is_in_corner = edges[3] - body.bottom < _AT_EDGE * stature and body.width < body.height
    if is_at_side and body.width < _SLIVER * stature * (2 if is_in_corner else 1):
        return 0.0
    has_walked_out = math.isnan(body.lean) and travel > 0.6
    return max(ramp(to_edge, 0.1, 0.25), 0.0 if has_walked_out else left_of_them)


def _posture(body: Body, stature: float, flatness: float) -> dict[str, float]:
    return {
        "flatness": flatness,
        "torso_lean": body.lean,
        "torso_tilt": tilt(body.hips, body.shoulders),
        "legs_tilt": tilt(body.ankles, body.hips),
        "body_tilt": tilt(body.ankles, body.shoulders),
        "off_balance": body.overhang / stature,
        "head_over_hips": (body.hips.y - body.head.y) / stature,
        "hips_over_feet": (body.bottom - body.hips.y) / stature,
    }


FALLING = _MOTION + _POSTURE
FALLEN = _POSTURE + _AFTERMATH + _PEAKS
DESCENT = CueSet(
    "descent", (*_MOTION, *FALLEN, Cue("flatness", high="outline flat")), _DescentMeter, needs_fixed_view=True
)
