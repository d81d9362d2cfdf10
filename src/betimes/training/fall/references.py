"""A model must still find these cues of real falls after learning from false alarms."""

from collections.abc import Sequence
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from betimes.core.types import Look, Observation
from betimes.features.body.descent import DESCENT
from betimes.features.body.landing import LANDING
from betimes.training.fall.correction import Cues
from betimes.training.series import Series, measure

FILE_NAME = "reference_falls.npz"
_PACES = 0.88, 1.12  # two plays of one recording differ by about this much
_CUE_SETS = DESCENT, LANDING
_BEFORE, _AFTER, _STEP = 0.6, 3.0, 0.12  # seconds, about the fastest moment


def cues_by_person(observations: Sequence[Observation]) -> dict[int, Cues]:
    """Measure every cue of the fall model, for each person in some observations."""
    people: dict[int, dict[str, Series]] = {}
    for cue_set in _CUE_SETS:
        for series in measure(observations, cue_set):
            people.setdefault(series.subject, {})[cue_set.name] = series
    return dict(people)


def excerpt(cues: Cues, fastest: float) -> Cues:
    """Return the seconds round a fall, thinned."""
    parts = {}
    for name, series in cues.items():
        near = np.flatnonzero((series.times >= fastest - _BEFORE) & (series.times <= fastest + _AFTER))
        if len(kept := near[np.unique(series.times[near] // _STEP, return_index=True)[1]]):
            parts[name] = Series(0, series.times[kept] - fastest, series.values[kept])
    return parts


def save_references(falls: Sequence[Cues], file: Path) -> None:
    arrays: dict[str, Any] = {}
    for cue_set in _CUE_SETS:
        name = cue_set.name
        rows = [np.column_stack([fall[name].times, fall[name].values]) for fall in falls if name in fall]
        arrays[name], arrays[f"{name}_cues"] = np.concatenate(rows).astype(np.float16), cue_set.names
        arrays[f"{name}_lengths"] = [len(fall[name].times) if name in fall else 0 for fall in falls]
    np.savez_compressed(file, **arrays)


def shipped_references() -> list[Cues]:
    falls: dict[int, dict[str, Series]] = {}
    with files("betimes.training.fall").joinpath(FILE_NAME).open("rb") as file, np.load(file) as saved:
        for cue_set in _CUE_SETS:
            name = cue_set.name
            assert saved[f"{name}_cues"].tolist() == cue_set.names, "the cues have changed: rebuild this file"
            for at, part in enumerate(
                np.split(saved[name].astype(float), np.cumsum(saved[f"{name}_lengths"]))
            ):
                if len(part):
                    falls.setdefault(at, {})[name] = Series(0, part[:, 0], part[:, 1:])
    return list(falls.values())


def takes_of(observations: Sequence[Observation]) -> list[list[Observation]]:
    """Return the observations as recorded, and as the same movement might be seen another time."""
    takes = [list(observations)]
    for pace in _PACES:
        start = observations[0].time
        takes.append(
            [
                replace(
                    seen,
                    time=start + (seen.time - start) / pace,
                    tracks=tuple(replace(track, flow=track.flow * pace) for track in seen.tracks),
                    looks=tuple(_quickened(look, start, pace) for look in seen.looks),
                )
                for seen in observations
            ]
        )
    return takes


def _quickened(look: Look, start: float, pace: float) -> Look:
    time, since = (start + (moment - start) / pace for moment in (look.time, look.since))
    impact = look.impact._replace(sinking=look.impact.sinking * pace, speed=look.impact.speed * pace)
    return replace(look, time=time, since=since, impact=impact)
