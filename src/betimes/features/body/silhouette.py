"""These cues of a silhouette are the thesis's five models of movement, and richer ones of its shape."""

import math
from collections.abc import Sequence

import numpy as np

from betimes.core import boxes
from betimes.core.types import OUTLINE_SIDE, Bools, Observation, Track
from betimes.features.signal_cues import Signal, with_history
from betimes.features.signal_history import SignalHistory
from betimes.features.stream import CueSet

_WINDOW_SECONDS = 0.6  # a stream has no first frame to measure displacement from
_SPEED_SECONDS = 0.12
_STATURE_FADE = 0.05  # a second
_BANDS = ("head", "shoulders", "waist", "hips", "knees", "feet")
_CELLS = (np.arange(OUTLINE_SIDE) + 0.5) / OUTLINE_SIDE


class _Shape:
    """One outline, in body heights from the top left of its box."""

    def __init__(self, track: Track, stature: float) -> None:
        assert track.outline is not None and track.parts is not None
        self.width, self.height = boxes.extent(track.xyxy) / stature
        self.outline = track.outline if track.outline.any() else ~track.outline
        self.xs, self.ys = _CELLS * self.width, _CELLS * self.height
        self.parts = (track.parts - np.tile(track.xyxy[:2], 2)) / stature
        self.counts = self.outline.sum(axis=1)
        self.x = self.outline.sum(axis=0) @ self.xs / self.counts.sum()
        self.y = self.counts @ self.ys / self.counts.sum()
        # The ends of each row; an empty one counts as a point on the body's axis.
        self.lefts = np.where(self.counts, self.xs[self.outline.argmax(axis=1)], self.x)
        self.rights = np.where(self.counts, self.xs[-1 - self.outline[:, ::-1].argmax(axis=1)], self.x)
        self.filled = self.counts * self.width / OUTLINE_SIDE
        self.gaps = np.maximum(self.rights - self.lefts - self.filled, 0)

    def rows_of(self, part: int) -> Bools:
        rows = (self.ys >= self.parts[part, 1]) & (self.ys <= self.parts[part, 3])
        return rows if rows.any() else ~rows

    def spread(self, part: int) -> float:
        rows = self.rows_of(part)
        return float(self.rights[rows].max() - self.lefts[rows].min())


class _ThesisMeter:
    def __init__(self) -> None:
        self._trail = SignalHistory(6, _WINDOW_SECONDS)
        self._time = self.stature = 0.0

    def update(self, observation: Observation, tracks: Sequence[Track]) -> dict[str, float]:
        track, elapsed = tracks[0], observation.time - self._time
        assert track.parts is not None
        faded = self.stature * math.exp(-_STATURE_FADE * elapsed)
        self._time, self.stature = observation.time, max(boxes.longer_side(track.xyxy), faded)
        shape = self.shape = _Shape(track, self.stature)
        head, torso, _ = map(boxes.centre, track.parts)
        spreads = shape.spread(1) * self.stature, shape.spread(2) * self.stature
        self._trail.add(observation.time, np.array([*head, *torso, *spreads]))
        moved = (self._trail.highest(_WINDOW_SECONDS) - self._trail.lowest(_WINDOW_SECONDS)) / self.stature
        return {
            "m1": moved[1],
            "m2": moved[2],
            "m3": shape.gaps[shape.rows_of(2)].max(),
            "m4": moved[4],
            "m5": moved[5],
        }


class _ShapeMeter:
    """Left and right are never told apart: an offset is ahead or behind, by the way they travel."""

    def __init__(self) -> None:
        self._thesis = _ThesisMeter()
        self._places = SignalHistory(4, _WINDOW_SECONDS)

    def update(self, observation: Observation, tracks: Sequence[Track]) -> dict[str, float]:
        signals = self._thesis.update(observation, tracks)
        shape, stature = self._thesis.shape, self._thesis.stature
        left, top, _, bottom = tracks[0].xyxy.tolist()
        self._places.add(
            observation.time, np.array([left + shape.x * stature, top + shape.y * stature, top, bottom])
        )
        across, down, top_down, bottom_down = (self._places.rate(_SPEED_SECONDS) / stature).tolist()
        ahead = math.tanh(across / 0.4)
        signals |= {
            "speed": abs(across),
            "sinking": down,
            "top_sinking": top_down,
            "feet_sinking": bottom_down,
        }
        signals |= {"height": shape.height, "width": shape.width, "centre": shape.height - shape.y}
        return signals | _bands(shape, ahead) | _limbs(shape, ahead)


def _bands(shape: _Shape, ahead: float) -> dict[str, float]:
    lefts, rights = (
        shape.lefts.reshape(len(_BANDS), -1).min(axis=1),
        shape.rights.reshape(len(_BANDS), -1).max(axis=1),
    )
    offsets = (lefts + rights) / 2 - shape.x
    filled = shape.filled.reshape(len(_BANDS), -1).mean(axis=1)
    measures = {"width": rights - lefts, "bulk": filled, "ahead": offsets * ahead, "aside": np.abs(offsets)}
    return {
        f"{band}_{name}": value
        for name, values in measures.items()
        for band, value in zip(_BANDS, values.tolist(), strict=True)
    }


def _limbs(shape: _Shape, ahead: float) -> dict[str, float]:
    half = OUTLINE_SIDE // 2
    axis = (shape.parts[2, 0] + shape.parts[2, 2]) / 2
    reaches = axis - shape.lefts[:half].min(), shape.rights[:half].max() - axis
    legs = shape.outline[half:]
    lowest = np.where(legs.any(axis=0), shape.ys[-1 - legs[::-1].argmax(axis=0)], np.nan)
    seen = shape.height - lowest[~np.isnan(lowest)] if legs.any() else np.zeros(1)
    third = max(len(seen) // 3, 1)
    lifts = seen[:third].min(), seen[-third:].min()
    return {
        "far_reach": max(reaches),
        "near_reach": min(reaches),
        "foot_lift": max(lifts),
        "front_foot_lift": (lifts[1] - lifts[0]) * ahead,
        "arm_gap": shape.gaps[:half].max(),
    }


_MODELS = (
    Signal("m1", "head", "level", "bobbing"),
    Signal("m2", "body", "in one place", "displaced"),
    Signal("m3", "legs", "together", "apart"),
    Signal("m4", "hands", "still", "moving"),
    Signal("m5", "feet", "still", "moving"),
)
_SHAPE = (
    Signal("speed", "travel", "slow", "fast"),
    Signal("sinking", "body", "rising", "sinking"),
    Signal("top_sinking", "top of the body", "rising", "sinking"),
    Signal("feet_sinking", "feet", "rising", "sinking"),
    Signal("height", "body", "short", "tall"),
    Signal("width", "body", "narrow", "wide"),
    Signal("centre", "weight", "low", "high"),
    Signal("far_reach", "one arm", "close", "far out"),
    Signal("near_reach", "both arms", "close", "far out"),
    Signal("foot_lift", "one foot", "down", "lifted"),
    Signal("front_foot_lift", "lifted foot", "behind", "in front"),
    Signal("arm_gap", "arms", "against the body", "clear of the body"),
    *(Signal(f"{band}_width", f"outline at the {band}", "narrow", "wide") for band in _BANDS),
    *(Signal(f"{band}_bulk", f"body at the {band}", "thin", "thick") for band in _BANDS),
    *(Signal(f"{band}_ahead", band, "trailing", "leading") for band in _BANDS),
    *(Signal(f"{band}_aside", f"outline at the {band}", "centred", "to one side") for band in _BANDS),
)
_EFFORT = "m1", "m2", "m4", "m5"
THESIS = CueSet("thesis", tuple(signal.cues[0] for signal in _MODELS), _ThesisMeter, effort=_EFFORT)
SILHOUETTE = with_history("silhouette", _MODELS + _SHAPE, _ShapeMeter, 1.0, effort=_EFFORT)
