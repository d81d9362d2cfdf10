"""A model must still find these cues of real falls after learning from false alarms."""

from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

import numpy as np

from betimes.features.body.descent import DESCENT
from betimes.training.series import Series

FILE_NAME = "reference_falls.npz"
_BEFORE, _AFTER, _STEP = 0.6, 3.0, 0.12  # seconds, about the fastest moment


def excerpt(series: Series, fastest: float) -> Series:
    near = np.flatnonzero((series.times >= fastest - _BEFORE) & (series.times <= fastest + _AFTER))
    kept = near[np.unique(series.times[near] // _STEP, return_index=True)[1]]
    return Series(0, series.times[kept] - fastest, series.values[kept])


def save_references(falls: Sequence[Series], file: Path) -> None:
    rows = np.concatenate([np.column_stack([fall.times, fall.values]) for fall in falls])
    lengths = [len(fall.times) for fall in falls]
    np.savez_compressed(file, cues=DESCENT.names, lengths=lengths, rows=rows.astype(np.float16))


def shipped_references() -> list[Series]:
    with files("betimes.training.fall").joinpath(FILE_NAME).open("rb") as file, np.load(file) as saved:
        assert saved["cues"].tolist() == DESCENT.names, "the cues have changed: rebuild the reference falls"
        parts = np.split(saved["rows"].astype(float), np.cumsum(saved["lengths"])[:-1])
    return [Series(0, part[:, 0], part[:, 1:]) for part in parts]
