"""This recipe for `fall` says which frames teach what, and where the thresholds go."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from betimes.core.types import Bools, Floats, Observation
from betimes.datasets.observed import ObservedClip
from betimes.engine.model import Action, Detector, Inference, Table
from betimes.engine.scorer import Scorer
from betimes.features.body.descent import DESCENT, FALLEN, FALLING
from betimes.features.body.tracker import with_bodies
from betimes.features.stream import Cue
from betimes.fuzzy.fitting import place_terms
from betimes.kinds.fall import FALL
from betimes.synthetic import routines
from betimes.synthetic.tracks import hall_camera, observe_routine, random_camera
from betimes.training import augment
from betimes.training.columns import fit_columns
from betimes.training.fall.landing import Landings, fit_landings, landings_in
from betimes.training.recipe import Example, Followed, TableMaker
from betimes.training.series import RecordedCues, Series, measure
from betimes.training.thresholds import centred, cheapest_thresholds

_TERMS, _SMOOTHNESS = 7, 10.0
_FALL_WEIGHT, _MOST_CALM_FRAMES, _DULL_STRIDE = 10.0, 200, 8
_FRAME_SECONDS = 0.08
_SIMULATED_EACH = 40  # clips of each way to fall, and of each other activity
_SPEEDS = (1.2, 0.85)
_GENTLE_SPEED = 0.36  # a fall this slow is lying down
_BOX_LAG = 0.45
_COPIES_WEIGHT = 4.0  # of a clip and all its altered copies, which together count as one
_OUTLINE = "outline only"
_FLAT_DEGREES = 42
_KNEELING_HEIGHT, _KNEELING_DEGREES = 0.42, 50

Span = tuple[float, float]


class _Stage(NamedTuple):
    cues: Sequence[Cue]
    tau: float
    miss_cost: float  # against one clip with a false alarm
    kinds: Callable[[Floats], dict[str, Bools]]  # its columns, and which rows each is for
    hold: float = 0.0


def _by_sight(values: Floats) -> dict[str, Bools]:
    has_skeleton = ~np.isnan(_cue(values, "torso_tilt"))
    return {"skeleton seen": has_skeleton, _OUTLINE: ~has_skeleton}


def _by_posture(values: Floats) -> dict[str, Bools]:
    kneeling, across = _is_kneeling(values), _cue(values, "flatness") > _FLAT_DEGREES
    sights = _by_sight(values)
    kinds = {
        f"lying {way} the view, {sight}": lying & seen & ~kneeling
        for way, lying in (("along", ~across), ("across", across))
        for sight, seen in sights.items()
    }
    # A half-height outline is more often someone half hidden, so kneeling needs the skeleton.
    return kinds | {"kneeling or sitting": kneeling & sights["skeleton seen"]}


def _is_kneeling(values: Floats) -> Bools:
    return (_cue(values, "height") > _KNEELING_HEIGHT) & (_cue(values, "flatness") < _KNEELING_DEGREES)


_EARLY = _Stage(FALLING, tau=0.05, miss_cost=3.2, kinds=_by_sight)
# A duck only brushes the threshold. The hold is three judgements of someone who lies still.
_CONFIRMED = _Stage(FALLEN, tau=0.35, miss_cost=4.0, kinds=_by_posture, hold=0.38)


@dataclass(frozen=True)
class _Run:
    """One person's cues, and each of their falls as its start, fastest moment and end."""

    series: Series
    falls: list[tuple[float, float, float]] = field(default_factory=list)
    weight: float = 1.0

    def frames(self, stage: _Stage) -> tuple[list[Bools], Bools]:
        """Masks: the positive frames of each fall, and the negative ones. Those between teach nothing."""
        times = self.series.times
        positives, negative = [], np.ones(len(times), bool)
        for start, fastest, end in self.falls:
            if stage is _EARLY:
                positives.append((times >= max(start, fastest - 0.3)) & (times <= fastest + 0.15))
                negative &= (times < start - 0.2) | (times > end + 1.5)
            else:
                # People crouch quickly on purpose too, but are soon up again.
                wait = np.where(_is_kneeling(self.series.values), 1.5, 0.5)
                positives.append((times >= fastest + wait) & (times <= fastest + 2.7))
                negative &= times < fastest - 0.3
        return positives, negative


@dataclass(frozen=True)
class FallExample(Example):
    """This is what one clip teaches of falls."""

    as_filmed: list[_Run]
    altered: list[_Run]
    landings: Landings = Landings([], [])


class FallRecipe:
    """The recipe fits the fall model to real clips, their altered copies and simulated bodies."""

    cue_sets, inference = (DESCENT,), Inference()

    def prepare(self, observed: ObservedClip, cues: Mapping[str, RecordedCues]) -> FallExample:
        spans = [event.span for event in observed.clip.events if event.label == FALL]
        example = _example(observed.observations, cues[DESCENT.name].series, spans)
        return replace(example, landings=landings_in(observed.observations, spans))

    def fit(self, examples: Sequence[FallExample]) -> TableMaker | None:
        if not any(example.followed for example in examples):
            return None
        landing_table = fit_landings([example.landings for example in examples])
        examples = [*examples, *_simulated()]
        runs = [run for example in examples for run in example.as_filmed + example.altered]
        lessons = [(stage, *_lesson(runs, stage)) for stage in (_EARLY, _CONFIRMED)]
        terms: dict[str, list[float]] = {}
        for stage, values, positive, weights in lessons:
            balanced = weights / np.where(positive, weights[positive].sum(), weights[~positive].sum())
            for cue in stage.cues:
                terms[cue.name] = place_terms(_cue(values, cue.name), balanced, _TERMS) or [0.0, 1.0]
        early, confirmed = (_detector(terms, *lesson) for lesson in lessons)

        def tables(inference: Inference) -> list[Table]:
            action = Action(
                label=FALL, lasts="until-up", early=early(inference), confirmed=confirmed(inference)
            )
            table = Table(cues=DESCENT.name, inference=inference, terms=terms, actions=[action])
            descent = _with_thresholds(table, examples)
            return [descent, landing_table(inference)] if landing_table else [descent]

        return tables


def _example(
    observations: list[Observation], everyone: list[Series], spans: Sequence[Span | None]
) -> FallExample:
    """With no `observations`, it has no altered copies."""
    runs = fallers(everyone, spans) if spans else [_Run(series) for series in everyone]
    followed = [Followed(FALL, run.series.subject, fastest) for run in runs for _, fastest, _ in run.falls]
    if not observations:
        return FallExample(followed, runs, [])
    altered, known = [], [replace(seen, looks=()) for seen in with_bodies(observations)]
    for run in runs:
        alone = augment.only(known, run.series.subject)
        copies = [(augment.without_joints(alone), run.falls, 0.3)]
        for speed in _SPEEDS:
            falls = [(start / speed, fastest / speed, end / speed) for start, fastest, end in run.falls]
            copies.append((augment.at_speed(alone, speed), falls, 0.5))
        going_down = np.nan_to_num(_cue(run.series.values, "sinking_quick"))
        lost_at = run.falls[0][1] if run.falls else float(run.series.times[going_down.argmax()])
        nearby = [seen for seen in alone if -4 < seen.time - lost_at < 4]
        copies.append((augment.losing_hold(nearby, lost_at - 0.1, _BOX_LAG), run.falls, 0.5))
        for start, _, end in run.falls:
            fall = [seen for seen in alone if start - 1 <= seen.time <= end + 1.5]
            copies += [
                (augment.at_speed(fall, _GENTLE_SPEED), [], 1.0),
                (augment.at_speed(fall, -1), [], 0.2),
            ]
        altered += [
            _Run(series, falls, weight / _COPIES_WEIGHT)
            for copy, falls, weight in copies
            for series in measure(copy, DESCENT)
        ]
    return FallExample(followed, [replace(run, weight=1 / _COPIES_WEIGHT) for run in runs], altered)


def fallers(everyone: list[Series], spans: Sequence[Span | None]) -> list[_Run]:
    """Sets mark a fall's onset differently, so each is anchored on the fastest drop in its span."""
    runs = [_Run(series) for series in everyone]
    for span in spans if everyone else ():
        start, end = span or (0.0, np.inf)
        drops = []
        for run in runs:
            times, values = run.series.times, run.series.values
            free = (times >= start) & (times <= end + 0.2)
            for _, taken, _ in run.falls:
                free &= np.abs(times - taken) > 2.0
            speed = np.nan_to_num(_cue(values, "sinking_quick") + _cue(values, "top_quick") / 2) * free
            drops.append((speed.max(), float(times[speed.argmax()])))
        peak, fastest = max(drops)
        if peak > 0:
            start, end = span or (fastest - 1.0, fastest + 0.5)
            runs[drops.index((peak, fastest))].falls.append((start, fastest, end))
    return [run for run in runs if run.falls]


@cache
def _simulated() -> list[FallExample]:
    """Falls and their look-alikes from camera positions that no footage covers."""
    return [_example([], measure(observations, DESCENT), spans) for observations, spans in _simulated_clips()]


def _simulated_clips() -> Iterator[tuple[list[Observation], list[Span]]]:
    rng = np.random.default_rng(0)
    for name in [*routines.FALLS, *routines.ACTIVITIES] * _SIMULATED_EACH:
        routine = (routines.random_fall if name in routines.FALLS else routines.random_activity)(name, rng)
        camera = hall_camera(rng) if "hall" in name else random_camera(rng)
        yield observe_routine(routine, camera, rng), [routine.fall] if routine.fall else []


def _lesson(runs: Sequence[_Run], stage: _Stage) -> tuple[Floats, Bools, Floats]:
    """Rows of cues, whether each is positive, and its weight."""
    parts = []
    for run in runs:
        values = run.series.values
        positives, negative = run.frames(stage)
        # Most frames show nobody going down, so a few of them stand for the rest.
        is_dull = ~(_cue(values, "top_drop") > 0.1)
        kept = np.where(is_dull, _DULL_STRIDE * (np.arange(len(values)) % _DULL_STRIDE == 1), 1)
        # Calm moments are measured less often, so a row counts for the time that it stands for.
        times = run.series.times
        frames = np.minimum(np.diff(times, prepend=times[0] - _FRAME_SECONDS) / _FRAME_SECONDS, 3)
        weights = negative * kept * frames * min(_MOST_CALM_FRAMES / max(frames[negative].sum(), 1), 1.0)
        positive = np.zeros(len(values), bool)
        for rows in positives:
            weights[rows], positive[rows] = _FALL_WEIGHT * frames[rows] / max(frames[rows].sum(), 1), True
        used = (weights > 0) & ~np.isnan(values).all(axis=1)
        parts.append((values[used], positive[used], run.weight * weights[used]))
    values, positive, weights = map(np.concatenate, zip(*parts, strict=True))
    return values, positive, weights


def _detector(
    terms: dict[str, list[float]],
    stage: _Stage,
    values: Floats,
    positive: Bools,
    weights: Floats,
) -> Callable[[Inference], Detector]:
    """Each column learns its own kind of positive frame against all the negative ones."""
    kinds = stage.kinds(values)
    targets = np.column_stack(list(kinds.values())) & positive[:, None]
    used = values[:, [DESCENT.names.index(cue.name) for cue in stage.cues]]
    fitted = fit_columns(
        stage.cues, terms, used, targets, weights[:, None] * (targets | ~positive[:, None]), _SMOOTHNESS
    )

    def detector(inference: Inference) -> Detector:
        # A box alone also shrinks when a track slips, so it confirms a fall but cannot find one afterwards.
        columns = [
            fitted.column(at, name, inference, needs_start=stage is _CONFIRMED and _OUTLINE in name)
            for at, name in enumerate(kinds)
        ]
        return Detector(threshold=0.5, tau=stage.tau, hold=stage.hold, columns=columns)

    return detector


def _with_thresholds(table: Table, examples: Sequence[FallExample]) -> Table:
    scorer = Scorer(table)
    scored = [[(run, run.series.memberships(scorer)) for run in example.as_filmed] for example in examples]
    thresholds = []
    for at, stage in enumerate((_EARLY, _CONFIRMED)):
        falls, others = [], []
        for clip in scored:
            calm = []
            for run, memberships in clip:
                positives, negative = run.frames(stage)
                falls += [memberships[frames, at].max() for frames in positives if frames.any()]
                calm.append(memberships[negative, at].max(initial=0))
            others.append(max(calm, default=0))
        thresholds += cheapest_thresholds(np.c_[falls], np.c_[others], stage.miss_cost)
    return centred(table, *thresholds)


def _cue(values: Floats, name: str) -> Floats:
    return values[:, DESCENT.names.index(name)]
