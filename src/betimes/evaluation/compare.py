"""Set our method beside the published ones, on the same clips, steps, folds and figures."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from betimes.core.cpu import cores
from betimes.core.types import Floats, Ints
from betimes.datasets.observed import observations_of
from betimes.evaluation.baselines import BASELINES
from betimes.evaluation.baselines.tuning import Run, Sample, Trial
from betimes.evaluation.comparison_metrics import Standing
from betimes.evaluation.replay import Folds, run_held_out
from betimes.features.cue_sets import CUE_SETS
from betimes.features.stream import SCENE
from betimes.perception.factory import Perception
from betimes.training.series import Series, measure
from betimes.training.trainer import Trainer
from betimes.video.reader import open_video

OURS = "bk"
METHODS = [OURS, *BASELINES]
_STEP_SECONDS, _STALE_SECONDS = 0.06, 0.3
_TRIMMED_SECONDS = 0.5
_TIMED_CLIPS = 6


def compare(
    trainer: Trainer, folds: Folds, perception: Perception, labels: Sequence[str], methods: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """A row for each method, in order."""
    cue_set = max(trainer.cues[0], key=lambda name: sum(bool(cues[name].series) for cues in trainer.cues))
    samples = [_sample(trainer, at, cue_set) for at in range(len(trainer.clips))]
    spans = [event.span for sample in samples for event in sample.clip.events if event.span]
    is_trimmed = all(start < _TRIMMED_SECONDS for start, _ in spans)
    perceiving = _cost_of_cues(trainer, perception, cue_set) * sum(sample.seconds for sample in samples)

    def row(name: str, family: str, standing: Standing, reads_cues: bool) -> dict[str, Any]:
        figures = standing._replace(running=standing.running + perceiving * reads_cues).as_dict(labels)
        return {"method": name, "family": family, "reads": "cues" if reads_cues else "pixels", **figures}

    if OURS in methods:
        yield row(OURS, "Ours", _our_standing(trainer, folds, samples), True)
    rivals = [BASELINES[name] for name in methods if name != OURS]
    fit = [rival for rival in rivals if is_trimmed or not rival.needs_trimmed]
    trials = (delayed(Trial(rival, samples, labels, is_trimmed).run)(folds) for rival in fit)
    standings = Parallel(max(min(cores(), len(fit)), 1), return_as="generator")(trials)
    for rival in rivals:
        if rival in fit:
            yield row(rival.name, rival.family, next(standings), not rival.describe)
        else:
            yield {"method": rival.name, "family": rival.family, "skipped": "it needs trimmed clips"}


def _our_standing(trainer: Trainer, folds: Folds, samples: Sequence[Sample]) -> Standing:
    outcomes, fitting, running = [], 0.0, 0.0
    for held_out in folds.held_out:
        began = time.process_time()
        model = trainer.fit(held_out)
        fitting += (ready := time.process_time()) - began
        for at, outcome in zip(held_out, run_held_out(trainer, held_out, model), strict=True):
            steps = outcome.times.searchsorted(samples[at].times)
            curves = {kind: curve[steps] for kind, curve in outcome.curves.items()}
            outcomes.append(replace(outcome, alerts=[], times=samples[at].times, curves=curves))
        running += time.process_time() - ready
    return Standing(outcomes, outcomes, fitting / len(folds.held_out), running)


def _sample(trainer: Trainer, at: int, cue_set: str) -> Sample:
    observed, kept = trainer.clips[at], [-np.inf]
    for observation in observed.observations:
        if observation.time - kept[-1] >= _STEP_SECONDS:
            kept.append(observation.time)
    times, people = np.array(kept[1:]), []
    for series in trainer.cues[at][cue_set].series:
        steps, rows = _held(series, times)
        acts_in = [each.label for each in trainer.followed(at) if series.subject in (each.subject, SCENE)]
        if len(steps):
            people.append(Run(steps, rows, acts_in))
    return Sample(observed.clip, observed.seconds, times, people)


def _held(series: Series, times: Floats) -> tuple[Ints, Floats]:
    """The steps at which someone was in view, and their latest cues at each."""
    latest = series.times.searchsorted(times, "right") - 1
    steps = np.flatnonzero((latest >= 0) & (times - series.times[latest] < _STALE_SECONDS))
    return steps, series.values[latest[steps]]


def _cost_of_cues(trainer: Trainer, perception: Perception, cue_set: str) -> float:
    """CPU seconds for a second of video, from a few clips: the others' observations may be from the cache."""
    clips = trainer.clips[:: len(trainer.clips) // _TIMED_CLIPS + 1]
    perception.warm_up()
    began = time.process_time()
    for observed in clips:
        with open_video(observed.clip.path) as video:
            measure(observations_of(video, perception), CUE_SETS[cue_set])
    return (time.process_time() - began) / max(sum(observed.seconds for observed in clips), 1e-3)
