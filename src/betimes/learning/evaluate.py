"""Replay the streaming pipeline over observed clips, with a given model or with each group left out."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from betimes.behaviours.judge import CueSource, Selection
from betimes.behaviours.model import UNUSUAL, Model
from betimes.learning.labels import Clip, labels_of
from betimes.learning.observe import ObservedClip
from betimes.learning.scoring import Outcome
from betimes.learning.trainer import Trainer
from betimes.library import Library
from betimes.pipeline import in_step, place_of, replay
from betimes.site.settings import Camera

_FOLDS_WITHOUT_GROUPS = 5


def run(observed: ObservedClip, selection: Selection, cues: Mapping[str, CueSource] | None = None) -> Outcome:
    return run_together({observed.clip.name: observed}, {observed.clip.name: selection}, cues)


def run_together(
    views: Mapping[str, ObservedClip],
    selections: Mapping[str, Selection],
    cues: Mapping[str, CueSource] | None = None,
) -> Outcome:
    """The clips of one place give one outcome, against the first one's labels and on its clock."""
    (lead, first), place = next(iter(views.items())), place_of(selections.values())
    times = np.array([observation.time for observation in first.observations])
    curves = {kind: np.zeros(len(times)) for selection in selections.values() for kind in selection.kinds}
    streams = {
        name: replay(view.clip.name, view.observations, selections[name], cues, place)
        for name, view in views.items()
    }
    alerts = []
    for name, step in in_step(streams, selections):
        lag = selections[name].camera.offset - selections[lead].camera.offset
        alerts += [replace(alert, time=alert.time + lag) for alert in step.told]
        frame = min(int(times.searchsorted(step.observation.time + lag)), len(times) - 1)
        for reading in step.readings:
            curves[reading.kind][frame] = max(curves[reading.kind][frame], reading.early)
    return Outcome(first.clip, first.seconds, alerts, times, curves)


@dataclass(frozen=True)
class Folds:
    held_out: list[list[int]]
    by_group: bool  # otherwise the same person and room may be on both sides
    is_of_one_view: bool = False  # as is right for what is learned for one camera

    @classmethod
    def of(cls, clips: Sequence[Clip], most: int | None = None) -> "Folds":
        """Each group in turn, or dealt into `most` folds. Without groups, clips are dealt by label."""
        groups = sorted({clip.group for clip in clips})
        if len(groups) > 1:
            places, count = [groups.index(clip.group) for clip in clips], most or len(groups)
        elif labels_of(clips) == [UNUSUAL] and not most:
            return cls([[at] for at in range(len(clips))], by_group=False, is_of_one_view=True)
        else:
            by_label = sorted(
                range(len(clips)), key=lambda at: sorted(event.label for event in clips[at].events)
            )
            places, count = np.argsort(by_label).tolist(), most or _FOLDS_WITHOUT_GROUPS
        folds = [[at for at, place in enumerate(places) if place % count == fold] for fold in range(count)]
        return cls([fold for fold in folds if fold], len(groups) > 1)


def cross_validate(trainer: Trainer, folds: Folds) -> Iterator[Outcome]:
    # Fitting is mostly matrix products, which leave Python free to replay the fold before.
    with ThreadPoolExecutor(1) as fitter:
        for held_out, model in zip(folds.held_out, fitter.map(trainer.fit, folds.held_out), strict=True):
            yield from run_held_out(trainer, held_out, model)


def run_held_out(trainer: Trainer, held_out: Sequence[int], model: Model | None) -> Iterator[Outcome]:
    selection = (
        Library(model).select(detect=model.labels) if model else Selection("pose", [], [], {}, Camera())
    )
    for at in held_out:
        yield run(trainer.clips[at], selection, trainer.cues[at])
