"""Replay the streaming pipeline over observed clips, with a given model or with each group left out."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from betimes.core.errors import BetimesError
from betimes.datasets.labels import Clip, labels_of
from betimes.datasets.observed import ObservedClip
from betimes.engine.event_engine import CueSource
from betimes.engine.model import Model
from betimes.evaluation.scoring import Outcome
from betimes.kinds.shipped import UNUSUAL, labels_of_model
from betimes.pipeline.camera import group_of, in_step, replay
from betimes.pipeline.plan import CameraPlan, RunOptions, build_plan
from betimes.training.trainer import Trainer

_FOLDS_WITHOUT_GROUPS = 5


def run(observed: ObservedClip, plan: CameraPlan, cues: Mapping[str, CueSource] | None = None) -> Outcome:
    return run_together({observed.clip.name: observed}, {observed.clip.name: plan}, cues)


def run_together(
    views: Mapping[str, ObservedClip],
    plans: Mapping[str, CameraPlan],
    cues: Mapping[str, CueSource] | None = None,
) -> Outcome:
    """The clips of one place give one outcome, against the first one's labels and on its clock."""
    (lead, first), place = next(iter(views.items())), group_of(plans.values())
    times = np.array([observation.time for observation in first.observations])
    curves = {kind: np.zeros(len(times)) for plan in plans.values() for kind in plan.kinds}
    streams = {
        name: replay(view.clip.name, view.observations, plans[name], cues, place)
        for name, view in views.items()
    }
    alerts = []
    for name, step in in_step(streams, plans):
        lag = plans[name].camera.offset - plans[lead].camera.offset
        alerts += [replace(alert, time=alert.time + lag) for alert in step.told]
        frame = min(int(times.searchsorted(step.observation.time + lag)), len(times) - 1)
        for reading in step.readings:
            curves[reading.kind][frame] = max(curves[reading.kind][frame], reading.early)
    return Outcome(first.clip, first.seconds, alerts, times, curves)


@dataclass(frozen=True)
class Folds:
    """Folds say which clips are left out together."""

    held_out: list[list[int]]
    by_group: bool  # otherwise the same person and room may be on both sides
    is_of_one_view: bool = False  # as is right for what is learned for one camera

    @property
    def words(self) -> str:
        refitted = f"refitted {len(self.held_out)} times"
        if self.by_group:
            return f"{refitted}, each time leaving out whole groups"
        if self.is_of_one_view:
            return f"{refitted}, each time leaving out one clip of the view"
        return (
            f"{refitted}, leaving out clips. This score is optimistic: with no groups, "
            "the same people and rooms are on both sides"
        )

    @classmethod
    def of_trainer(cls, trainer: Trainer, most: int | None = None) -> "Folds":
        if len(trainer.clips) < 2:
            raise BetimesError("cross-validation needs more than one clip")
        return cls.of([each.clip for each in trainer.clips], most)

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
    plan = build_plan(options=RunOptions(labels_of_model(model), model)) if model else CameraPlan()
    for at in held_out:
        yield run(trainer.clips[at], plan, trainer.cues[at])
