"""The walk test finds where in the view a whole body is seen, while someone walks about."""

from collections import Counter
from typing import Any

import numpy as np

from betimes.core import boxes
from betimes.core.types import ANKLES, HIPS, SHOULDERS, Observation, Track

_COLUMNS, _ROWS = 10, 8
_LEAST_SECONDS = 0.2  # in a cell, before it is judged
_LEAST_PIXELS = 60
_EDGE = 0.01
_LEAST_WALK, _LEAST_CELLS = 3.0, 6  # seconds and squares, under which the test says little
_WORTH_ADVICE = 0.2  # of the time
_ADVICE = {
    "cut": "your feet were below the picture. Tilt the camera down, or move it further back.",
    "hidden": "your feet were hidden. Falls behind furniture may be missed, so mount the camera higher.",
    "small": "you were too small in the picture. Move the camera closer, or use a sharper stream.",
    "partial": "your upper body was not seen. Tilt the camera up, or add light.",
}


class WalkTest:
    """This keeps the map of one walk test."""

    def __init__(self) -> None:
        self._seconds = np.zeros((2, _ROWS, _COLUMNS))  # with feet seen; with all seen well
        self._flaws: Counter[str | None] = Counter()  # in milliseconds
        self._time: float | None = None

    def add(self, observation: Observation) -> None:
        elapsed = min(observation.time - (self._time or observation.time), 0.2)
        self._time = observation.time
        for track in observation.tracks:
            # The feet of someone who sits on a bed, or lies, say nothing of the floor.
            if (state := observation.bodies.get(track.id)) and state.posture != "upright":
                continue
            flaw, feet = _flaw_of(track, observation.size), track.joints[ANKLES, :2]
            self._flaws[flaw] += round(1000 * elapsed)
            if flaw not in ("cut", "hidden"):
                place = np.nanmean(feet, axis=0) / observation.size
                column, row = (place.clip(0, 0.999) * (_COLUMNS, _ROWS)).astype(int)
                self._seconds[:, row, column] += elapsed, 0.0 if flaw else elapsed

    def as_dict(self) -> dict[str, Any]:
        """Return each cell where feet were seen, with the share of that time in which all was seen well."""
        seen, well = self._seconds
        cells = [
            {"column": column, "row": row, "well": round(float(well[row, column] / seen[row, column]), 2)}
            for row, column in np.argwhere(seen >= _LEAST_SECONDS).tolist()
        ]
        return {"columns": _COLUMNS, "rows": _ROWS, "cells": cells}

    def advice(self) -> list[str]:
        """Return the result, in sentences."""
        if (total := self._flaws.total()) < 1000 * _LEAST_WALK:
            return ["Nobody was seen walking for long enough. Check the light and the view, and try again."]
        shares = {flaw: count / total for flaw, count in self._flaws.most_common() if flaw}
        advice = [
            f"For {s:.0%} of the time, {_ADVICE[flaw]}" for flaw, s in shares.items() if s >= _WORTH_ADVICE
        ]
        if len(self.as_dict()["cells"]) < _LEAST_CELLS:
            advice.append("Only a little of the floor was tried. If there is more, walk over that too.")
        verdict = "The view is good" if sum(shares.values()) < _WORTH_ADVICE else "The view could be better"
        return [
            f"{verdict}: your whole body was seen for {self._flaws[None] / total:.0%} of the time.",
            *advice,
        ]


def _flaw_of(track: Track, size: tuple[int, int]) -> str | None:
    """A fall is judged by the torso and legs, and needs floor in view to land on."""
    seen = ~np.isnan(track.joints[:, 0])
    if track.xyxy[3] >= (1 - _EDGE) * size[1]:
        return "cut"
    is_small = boxes.longer_side(track.xyxy) < _LEAST_PIXELS
    if not seen[ANKLES].any():
        return "hidden"
    return "small" if is_small else None if seen[SHOULDERS + HIPS].all() else "partial"
