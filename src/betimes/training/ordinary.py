"""Cues of ordinary life are shipped, so that a few clips of one action do not match everything."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path

import numpy as np

from betimes.core.types import Floats
from betimes.features.interaction.pair import PAIR
from betimes.features.stream import CueSet

FILE_NAME = "ordinary_life.npz"
_UNKNOWN = 255  # each cue is kept in one byte


def save_ordinary(rows: Floats, file: Path) -> None:
    """Write rows of a pair's cues, which include those of one skeleton."""
    low, high = np.nanquantile(rows, [0.002, 0.998], axis=0)
    step = np.maximum(high - low, 1e-6) / (_UNKNOWN - 1)
    levels = np.nan_to_num(((rows - low) / step).round().clip(0, _UNKNOWN - 1), nan=_UNKNOWN)
    np.savez_compressed(file, cues=PAIR.names, low=low, step=step, levels=levels.T.astype(np.uint8))


@cache
def _shipped() -> tuple[Sequence[str], Floats]:
    with files("betimes.training").joinpath(FILE_NAME).open("rb") as file, np.load(file) as saved:
        levels = saved["levels"].T
        return saved["cues"].tolist(), np.where(
            levels == _UNKNOWN, np.nan, saved["low"] + levels * saved["step"]
        )


def ordinary_life(cue_set: CueSet) -> Floats:
    """Return (rows, cues) of a set. There are none for silhouettes."""
    names, rows = _shipped()
    if not cue_set.reads_joints:
        return np.empty((0, len(cue_set.names)))
    return rows[:, [names.index(name) for name in cue_set.names]]
