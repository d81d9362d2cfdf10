"""Observe labelled clips for `train` and `evaluate`, with progress bars."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from betimes.cli.terminal import ProgressBar, complain
from betimes.config.settings import Camera
from betimes.core.errors import BetimesError, InputError
from betimes.datasets.labels import Clip
from betimes.datasets.observed import ObservedClip, observe
from betimes.evaluation.replay import Folds
from betimes.perception.factory import Perception
from betimes.training.trainer import Method, Trainer, require_something_to_learn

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


def folded(
    clips: Sequence[Clip], method: Method, perception: Perception, fresh: bool, most_folds: int | None = None
) -> tuple[Trainer, Folds]:
    require_something_to_learn(clips)
    observed = observe_clips(clips, perception, fresh)
    if len(observed) < 2:
        raise BetimesError("cross-validation needs more than one clip")
    return new_trainer(observed, method), Folds.of([each.clip for each in observed], most_folds)
