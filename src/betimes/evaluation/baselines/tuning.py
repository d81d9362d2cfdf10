"""Cross-validate one published method, choosing its setting and its pooling on the training side."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from scipy.signal import lfilter

from betimes.core.types import Floats, Image, Ints
from betimes.datasets.labels import NOTHING, Clip
from betimes.evaluation.baselines.baseline import Baseline, Predictor, Rows, Segment
from betimes.evaluation.comparison_metrics import Standing, earliness, mean_accuracy
from betimes.evaluation.replay import Folds
from betimes.evaluation.scoring import Outcome
from betimes.video.reader import open_video

_HEIGHT = 120  # one for all clips, so that a picture's size tells nothing
_BEFORE_SECONDS, _AFTER_SECONDS = 0.3, 4.0  # round an event, steps teach nothing
_INNER_FOLDS = 3


class Run(NamedTuple):
    """A run holds one person's rows, or the whole picture's."""

    steps: Ints
    rows: Rows
    acts_in: Sequence[str]  # the labels that they were taken to be doing


@dataclass(frozen=True)
class Sample:
    """A sample is one clip, as a method reads it."""

    clip: Clip
    seconds: float
    times: Floats  # of its steps
    people: list[Run]  # with our cues


def _smoothed(share: float) -> Callable[[Floats], Floats]:
    return lambda leads: lfilter([share], [1, share - 1], leads, axis=0)


_POOLINGS = [_smoothed(1.0), _smoothed(0.45), _smoothed(0.15)]
_POOLINGS_FROM_THE_START: list[Callable[[Floats], Floats]] = [
    lambda leads: leads.cumsum(axis=0),
    lambda leads: leads * np.arange(1, len(leads) + 1)[:, None] ** 2,  # the latest word outweighs the earlier
]


class _Fitted(NamedTuple):
    classes: list[str]
    with_setting: Callable[[object], Predictor]


class Trial:
    """A trial fits one method to some samples, and scores others."""

    def __init__(
        self, rival: Baseline, samples: Sequence[Sample], labels: Sequence[str], is_trimmed: bool
    ) -> None:
        self._rival, self._samples, self._labels = rival, samples, labels
        self._poolings = _POOLINGS + _POOLINGS_FROM_THE_START * is_trimmed

    def run(self, folds: Folds) -> Standing:
        cv2.setNumThreads(0)
        logging.getLogger("hmmlearn").setLevel(logging.ERROR)
        began = time.process_time()
        self._runs = [self._described(sample) for sample in self._samples]
        running, fitting, named, detected = time.process_time() - began, 0.0, [], []
        with warnings.catch_warnings(action="ignore"):  # of fits that stop early, as they are meant to
            for held_out in folds.held_out:
                training = [at for at in range(len(self._samples)) if at not in held_out]
                setting, for_naming, for_detecting, scale = self._tuned(training)
                began = time.process_time()
                fitted = self._fit(training)
                predict = fitted and fitted.with_setting(setting)
                fitting += (ready := time.process_time()) - began
                leads = {at: self._leads(at, fitted, predict) for at in held_out}
                running += time.process_time() - ready
                named += self._outcomes(leads, for_naming)
                detected += self._outcomes(leads, for_detecting, scale)
        return Standing(named, detected, fitting / len(folds.held_out), running)

    def _described(self, sample: Sample) -> list[Run]:
        if not self._rival.describe:
            return sample.people
        rows = list(self._rival.describe(_frames(sample)))
        table = np.array(rows) if rows[0].ndim == 1 else rows
        return [Run(np.arange(len(rows)), table, self._labels)]

    def _tuned(self, training: list[int]) -> tuple[object, int, int, tuple[float, float]]:
        """On a third of the training clips: a setting, two poolings, and a scale that folds can share."""
        kept_back = Folds.of([self._samples[at].clip for at in training], _INNER_FOLDS).held_out[0]
        judged = [training[at] for at in kept_back]
        fitted, tried = self._fit([at for at in training if at not in judged]), []
        for setting in self._rival.settings:
            predict = fitted and fitted.with_setting(setting)
            leads = {at: self._leads(at, fitted, predict) for at in judged}
            ways = [self._outcomes(leads, pooling) for pooling in range(len(self._poolings))]
            accuracies = [mean_accuracy(outcomes, self._labels) for outcomes in ways]
            delays = [earliness(outcomes, self._labels).loss for outcomes in ways]
            earliest = int(np.argmin(delays))
            choice = setting, int(np.argmax(accuracies)), earliest, _scale(ways[earliest])
            tried.append((max(accuracies) - min(delays), choice))
        return max(tried, key=lambda each: each[0])[1]

    def _fit(self, training: Sequence[int]) -> _Fitted | None:
        stretches = [stretch for at in training for stretch in self._stretches(at)]
        classes = sorted({label for _, label in stretches})
        if len(classes) < 2:
            return None
        return _Fitted(
            classes, self._rival.fit([Segment(rows, classes.index(label)) for rows, label in stretches])
        )

    def _stretches(self, at: int) -> Iterator[tuple[Rows, str]]:
        sample = self._samples[at]
        events = [event for event in sample.clip.events if event.label in self._labels]
        for run in self._runs[at]:
            times = sample.times[run.steps]
            names = np.full(len(times), NOTHING, object)
            for is_core in (False, True):
                for event in events:
                    start, end = event.span or (0.0, np.inf)
                    before, after = (0, 0) if is_core else (_BEFORE_SECONDS, _AFTER_SECONDS)
                    acts = is_core and event.label in run.acts_in
                    names[(times >= start - before) & (times <= end + after)] = event.label if acts else ""
            for steps in np.split(np.arange(len(names)), np.flatnonzero(names[1:] != names[:-1]) + 1):
                if len(steps) > 1 and names[steps[0]]:
                    yield run.rows[steps[0] : steps[-1] + 1], names[steps[0]]

    def _leads(self, at: int, fitted: _Fitted | None, predict: Predictor | None) -> list[dict[str, Floats]]:
        """For each run and label, how far its score is ahead of the best other class's."""
        leads = []
        for run in self._runs[at] if fitted and predict else ():
            assert fitted and predict
            scores = predict(run.rows)
            second, first = np.sort(scores, axis=1)[:, -2:, None].transpose(1, 0, 2)
            leads.append(
                dict(zip(fitted.classes, (scores - np.where(scores == first, second, first)).T, strict=True))
            )
        return leads

    def _outcomes(
        self, leads: dict[int, list[dict[str, Floats]]], pooling: int, scale: tuple[float, float] = (0.0, 1.0)
    ) -> list[Outcome]:
        outcomes = []
        for at, own in leads.items():
            sample = self._samples[at]
            curves = {label: np.zeros(len(sample.times)) for label in self._labels}
            for run, by_label in zip(self._runs[at], own, strict=False):
                for label in curves.keys() & by_label.keys():
                    pooled = self._poolings[pooling](by_label[label][:, None])[:, 0]
                    degrees = 0.5 + np.arctan((pooled - scale[0]) / scale[1]) / np.pi
                    curves[label][run.steps] = np.maximum(curves[label][run.steps], degrees)
            outcomes.append(Outcome(sample.clip, sample.seconds, [], sample.times, curves))
        return outcomes


def _scale(outcomes: Sequence[Outcome]) -> tuple[float, float]:
    """Where the highest false leads lie, and how far above them the true ones do."""
    peaks: tuple[list[float], list[float]] = [], []
    for outcome in outcomes:
        for label, curve in outcome.curves.items():
            is_true = any(event.label == label for event in outcome.clip.events)
            if curve.any():
                peaks[is_true].append(np.tan((curve.max() - 0.5) * np.pi))
    if not all(peaks):
        return 0.0, 1.0
    false = float(np.quantile(peaks[False], 0.9))
    return false, max(abs(float(np.median(peaks[True])) - false), 1e-3)


def _frames(sample: Sample) -> Iterator[Image]:
    wanted, size = set(sample.times.tolist()), None
    with open_video(sample.clip.path) as video:
        for frame in (frame for frame in video if frame.time in wanted):
            size = size or (max(round(frame.size[0] * _HEIGHT / frame.size[1]), 1), _HEIGHT)
            yield cv2.resize(
                cv2.cvtColor(frame.image, cv2.COLOR_BGR2GRAY), size, interpolation=cv2.INTER_AREA
            )
