"""Observations of labelled clips, made once and then kept in the cache."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path

from betimes.learning.labels import Clip
from betimes.perception.factory import Perception
from betimes.perception.storage import load_observations, save_observations
from betimes.perception.weights import cache_folder
from betimes.types import InputError, Observation
from betimes.video.reader import VideoFile

_MAX_WORKERS = 4


@dataclass(frozen=True)
class ObservedClip:
    clip: Clip
    observations: list[Observation]

    @property
    def seconds(self) -> float:
        return self.observations[-1].time


def observe(
    clips: Sequence[Clip], perception: Perception, fresh: bool = False
) -> Iterator[ObservedClip | InputError]:
    """One result for each clip, in order. `fresh` runs perception again whatever the cache holds."""
    folder = cache_folder() / "observations"
    files = [folder / f"{perception.fingerprint(c.path)}.npz" if c.path.is_file() else None for c in clips]
    # Processes start only when there is work for them.
    with ProcessPoolExecutor(min(os.cpu_count() or 1, _MAX_WORKERS), get_context("spawn")) as pool:
        jobs = [
            pool.submit(_perceive, clip.path, perception, file)
            if file and (fresh or not file.is_file())
            else None
            for clip, file in zip(clips, files, strict=True)
        ]
        try:
            for clip, file, job in zip(clips, files, jobs, strict=True):
                if not file:
                    yield InputError(f"{clip.path}: no such file")
                else:
                    yield (job and job.result()) or ObservedClip(clip, load_observations(file))
        finally:
            pool.shutdown(cancel_futures=True)


def _perceive(video: Path, perception: Perception, file: Path) -> InputError | None:
    tracker = perception.new_tracker()
    try:
        with VideoFile(video) as frames:
            save_observations([tracker.update(frame) for frame in frames], file)
    except InputError as error:
        return error
    return None
