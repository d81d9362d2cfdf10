"""Observe labelled clips for `train` and `evaluate`, with progress bars."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from betimes.cli.terminal import ProgressBar, complain
from betimes.errors import InputError
from betimes.learning.labels import Clip
from betimes.learning.observe import ObservedClip, observe
from betimes.learning.trainer import Method, Trainer
from betimes.perception.factory import Perception
from betimes.site.settings import Camera

Item = TypeVar("Item")


def gathered(description: str, total: int, items: Iterable[Item]) -> list[Item]:
    done = []
    with ProgressBar() as progress:
        progress.begin(description, total)
        for item in items:
            done.append(item)
            progress.reach(len(done))
    return done


def observe_clips(
    clips: Sequence[Clip],
    perception: Perception,
    fresh: bool,
    rate: float | None = None,
    cameras: Mapping[Path, Camera] | None = None,
) -> list[ObservedClip]:
    """Those that could be read. Each other one is named in an error."""
    results = gathered("Watching the clips", len(clips), observe(clips, perception, fresh, rate, cameras))
    for result in results:
        if isinstance(result, InputError):
            complain(result)
    observed = [result for result in results if isinstance(result, ObservedClip)]
    if not observed:
        raise InputError("none of the labelled videos could be read")
    return observed


def new_trainer(observed: Sequence[ObservedClip], method: Method) -> Trainer:
    with ProgressBar() as progress:
        progress.begin("Measuring cues", len(observed))
        return Trainer(observed, method, lambda: progress.advance(progress.task_ids[0]))
