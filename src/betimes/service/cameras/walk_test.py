"""The walk test finds where in the view a whole body is seen, while someone walks about."""

from typing import Any

import numpy as np

from betimes.core import boxes
from betimes.core.types import ANKLES, HIPS, KNEES, SHOULDERS, Observation, Track

_COLUMNS, _ROWS = 10, 8
_LEAST_SECONDS = 0.2  # in a cell, before it is judged
_LEAST_PIXELS = 60
_EDGE = 0.01


class WalkTest:
    """This keeps the map of one walk test."""

    def __init__(self) -> None:
        self._seconds = np.zeros((2, _ROWS, _COLUMNS))  # seen; seen well
        self._time: float | None = None

    def add(self, observation: Observation) -> None:
        elapsed = min(observation.time - (self._time or observation.time), 0.2)
        self._time = observation.time
        for track in observation.tracks:
            feet = np.divide([boxes.centre(track.xyxy)[0], track.xyxy[3]], observation.size)
            column, row = (feet.clip(0, 0.999) * (_COLUMNS, _ROWS)).astype(int)
            self._seconds[:, row, column] += elapsed, elapsed * _is_seen_well(track, observation.size)

    def as_dict(self) -> dict[str, Any]:
        """Each cell where feet were, with the share of that time in which the body was seen well."""
        seen, well = self._seconds
        cells = [
            {"column": column, "row": row, "well": round(float(well[row, column] / seen[row, column]), 2)}
            for row, column in np.argwhere(seen >= _LEAST_SECONDS).tolist()
        ]
        return {"columns": _COLUMNS, "rows": _ROWS, "cells": cells}


def _is_seen_well(track: Track, size: tuple[int, int]) -> bool:
    """A fall is judged by the torso and legs, and needs floor in view to land on."""
    seen = ~np.isnan(track.joints[:, 0])
    is_whole = seen[SHOULDERS + HIPS].all() and seen[KNEES + ANKLES].sum() >= 2
    return bool(
        is_whole and boxes.longer_side(track.xyxy) >= _LEAST_PIXELS and track.xyxy[3] < (1 - _EDGE) * size[1]
    )
