"""Save observations and load them again, as plain arrays."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from betimes.core.errors import BetimesError
from betimes.core.types import Floats, Ints, Look, Observation, Track

FORMAT = 1
_TRACK_FIELDS = ("id", "xyxy", "joints", "flow", "measured", "is_sure", "sort")
# An observation's fields, and their names in a file.
_FLAGS = {
    "is_new_view": "is_new_view",
    "has_update": "is_news",
    "is_solitary": "is_solitary",
    "looking": "looking",
}
_SILHOUETTE_FIELDS = ("parts", "outline")


def save_observations(observations: Sequence[Observation], file: Path) -> None:
    tracks = [track for observation in observations for track in observation.everything]
    fields = _TRACK_FIELDS + (_SILHOUETTE_FIELDS if tracks and tracks[0].outline is not None else ())
    arrays: dict[str, Any] = {name: [getattr(track, name) for track in tracks] for name in fields}
    arrays |= {
        key: [getattr(observation, name) for observation in observations] for name, key in _FLAGS.items()
    }
    for field, name, width in (("detections", "sightings", 5), ("furniture", "furniture", 4)):
        tables = [getattr(observation, field) for observation in observations]
        arrays[f"{name}_count"] = [-1 if table is None else len(table) for table in tables]
        arrays[name] = np.concatenate(
            [np.empty((0, width), np.float32), *(t for t in tables if t is not None)]
        )
    arrays["look_count"] = [len(observation.looks) for observation in observations]
    arrays["looks"] = [look.as_row() for observation in observations for look in observation.looks]
    file.parent.mkdir(parents=True, exist_ok=True)
    # Renamed into place, so that an interrupted run leaves no half of a file.
    with tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        np.savez_compressed(
            Path(scratch) / "part.npz",
            format=FORMAT,
            time=[observation.time for observation in observations],
            size=[observation.size for observation in observations],
            edges=[observation.edges for observation in observations],
            track_count=[len(observation.everything) for observation in observations],
            has_grid=[observation.flow is not None for observation in observations],
            grid=[observation.flow for observation in observations if observation.flow is not None],
            **arrays,
        )
        (Path(scratch) / "part.npz").replace(file)


def load_observations(file: Path) -> list[Observation]:
    with np.load(file, allow_pickle=False) as saved:
        if saved["format"] > FORMAT:
            raise BetimesError(f"{file}: saved by a newer version of Betimes")
        names = [name for name in _TRACK_FIELDS + _SILHOUETTE_FIELDS if name in saved]
        columns = [column.tolist() if column.ndim == 1 else column for column in (saved[n] for n in names)]
        tracks = (Track(**dict(zip(names, row, strict=True))) for row in zip(*columns, strict=True))
        grids = iter(saved["grid"])
        mixed = list(
            map(
                Observation,
                saved["time"].tolist(),
                map(tuple, saved["size"].tolist()),
                [tuple(islice(tracks, count)) for count in saved["track_count"]],
                [next(grids) if has_grid else None for has_grid in saved["has_grid"]],
                _tables(saved["sightings"], saved["sightings_count"]),
                _tables(saved["furniture"], saved["furniture_count"]),
            )
        )
        stored = {name: saved[key].tolist() for name, key in _FLAGS.items() if key in saved}
        flags = [dict(zip(stored, row, strict=True)) for row in zip(*stored.values(), strict=True)]
        looks = map(Look.of_row, saved.get("looks", ()))
        counts = saved.get("look_count", [0] * len(mixed))
        return [
            replace(seen.showing(seen.tracks), view=tuple(edges), looks=tuple(islice(looks, count)), **own)
            for seen, edges, count, own in zip(mixed, saved["edges"].tolist(), counts, flags, strict=True)
        ]


def _tables(rows: Floats, counts: Ints) -> list[Floats | None]:
    parts = np.split(rows, np.cumsum(counts.clip(0)))
    return [None if count < 0 else part for count, part in zip(counts, parts, strict=False)]
