"""Save observations and load them again, as plain arrays."""

import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from betimes.types import BetimesError, Observation, Track

FORMAT = 1
_TRACK_FIELDS = ("id", "xyxy", "joints", "flow", "measured")
_SILHOUETTE_FIELDS = ("parts", "outline")


def save_observations(observations: Sequence[Observation], file: Path) -> None:
    tracks = [track for observation in observations for track in observation.tracks]
    fields = _TRACK_FIELDS + (_SILHOUETTE_FIELDS if tracks and tracks[0].outline is not None else ())
    arrays: dict[str, Any] = {name: [getattr(track, name) for track in tracks] for name in fields}
    sightings = [observation.sightings for observation in observations]
    file.parent.mkdir(parents=True, exist_ok=True)
    # Renamed into place, so that an interrupted run leaves no half of a file.
    with tempfile.NamedTemporaryFile(dir=file.parent, suffix=".part", delete=False) as scratch:
        np.savez_compressed(
            scratch,
            format=FORMAT,
            time=[observation.time for observation in observations],
            size=[observation.size for observation in observations],
            track_count=[len(observation.tracks) for observation in observations],
            has_grid=[observation.flow is not None for observation in observations],
            grid=[observation.flow for observation in observations if observation.flow is not None],
            sighting_count=[-1 if each is None else len(each) for each in sightings],
            sightings=np.concatenate(
                [np.empty((0, 5), np.float32), *(each for each in sightings if each is not None)]
            ),
            **arrays,
        )
    Path(scratch.name).replace(file)


def load_observations(file: Path) -> list[Observation]:
    with np.load(file, allow_pickle=False) as saved:
        if saved["format"] > FORMAT:
            raise BetimesError(f"{file}: saved by a newer version of Betimes")
        columns = [saved[name] for name in _TRACK_FIELDS + _SILHOUETTE_FIELDS if name in saved]
        tracks = map(Track, *(column.tolist() if column.ndim == 1 else column for column in columns))
        grids, counts = iter(saved["grid"]), saved["sighting_count"]
        sightings = np.split(saved["sightings"], np.cumsum(counts.clip(0)))
        return list(
            map(
                Observation,
                saved["time"].tolist(),
                map(tuple, saved["size"].tolist()),
                [tuple(islice(tracks, count)) for count in saved["track_count"]],
                [next(grids) if has_grid else None for has_grid in saved["has_grid"]],
                [None if count < 0 else each for count, each in zip(counts, sightings, strict=False)],
            )
        )
