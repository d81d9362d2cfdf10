"""Save observations and load them again, as plain arrays."""

import tempfile
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np

from betimes.types import BetimesError, Observation, Track

FORMAT = 1


def save_observations(observations: Sequence[Observation], file: Path) -> None:
    tracks = [track for observation in observations for track in observation.tracks]
    file.parent.mkdir(parents=True, exist_ok=True)
    # Renamed into place, so that an interrupted run leaves no half of a file.
    with tempfile.NamedTemporaryFile(dir=file.parent, suffix=".part", delete=False) as scratch:
        np.savez_compressed(
            scratch,
            format=FORMAT,
            time=[observation.time for observation in observations],
            size=[observation.size for observation in observations],
            track_count=[len(observation.tracks) for observation in observations],
            id=[track.id for track in tracks],
            xyxy=[track.xyxy for track in tracks],
            joints=[track.joints for track in tracks],
            flow=[track.flow for track in tracks],
            measured=[track.measured for track in tracks],
        )
    Path(scratch.name).replace(file)


def load_observations(file: Path) -> list[Observation]:
    with np.load(file, allow_pickle=False) as saved:
        if saved["format"] > FORMAT:
            raise BetimesError(f"{file}: saved by a newer version of Betimes")
        columns = saved["id"].tolist(), saved["xyxy"], saved["joints"], saved["flow"], saved["measured"].tolist()
        tracks = map(Track, *columns)
        frames = zip(saved["time"].tolist(), saved["size"].tolist(), saved["track_count"], strict=True)
        return [Observation(time, tuple(size), tuple(islice(tracks, count))) for time, size, count in frames]
