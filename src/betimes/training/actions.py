"""This recipe fits each taught action against all the others, and against doing nothing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from betimes.core.types import Bools, Floats, Ints
from betimes.datasets.labels import Event
from betimes.datasets.observed import ObservedClip
from betimes.engine.model import Action, Detector, Inference, Table
from betimes.features.signal_cues import CUES_PER_SIGNAL
from betimes.features.stream import CueSet
from betimes.fuzzy.fitting import place_terms
from betimes.training import augment
from betimes.training.columns import FittedColumns, fit_columns
from betimes.training.ordinary import ordinary_life
from betimes.training.recipe import Example, Followed, TableMaker
from betimes.training.series import RecordedCues, Series, measure
from betimes.training.thresholds import centred


@dataclass(frozen=True)
class ActionRecipeConfig:
    """These numbers tune how a taught action is fitted."""

    terms: int = 5  # for each cue, as in the thesis
    iterations: int = 30  # of the fit; more only learn the few clips by heart
    event_weight: float = 30.0  # of one event, however long it is
    still_weight: float = 0.3  # of a frozen pose, which is no action
    most_calm_weight: float = 120.0  # of one person's frames between events
    row_seconds: float = 0.07  # nearer rows than this repeat each other
    most_rows: int = 150  # of one person in one event, or between events
    before_seconds: float = 0.3  # before an event, frames teach nothing of it
    after_seconds: float = 1.2  # and after it
    early_bonus: float = 2.0  # the extra weight of an event's first frames
    early_seconds: float = 0.5  # over which that bonus fades
    alike: float = 0.15  # ordinary life that outscores this share of an action's own frames is that action
    knocked_out: float = 0.05  # of cues are hidden at random, as occlusion would


_CONFIG = ActionRecipeConfig()


class Tuning(NamedTuple):
    """These numbers differ between the recipes that build on this one."""

    smoothness: float = 1.0  # the penalty on steps between neighbouring terms
    # A short memory and a high bar: one clear frame then tells, as it does for a classifier of frames.
    early_tau: float = 0.07
    early_bar: float = 0.8
    confirmed_tau: float = 0.2
    confirmed_bar: float = 0.7
    confirmed_hold: float = 0.2  # seconds, so that what only brushes an action is withdrawn
    noise: float = 0.35  # of each cue's spread: other people differ by about so much
    blends: bool = True
    ordinary_weight: float = 2500.0  # of all the shipped rows of ordinary life
    signal_share: float = 1 / 3  # of a skeleton's signals may be in a column, so that it can be read
    idle_effort: float = 0.55  # of a clip's greatest: with less, a pair has yet to act, or has finished


# With more noise, a silhouette's action is told a frame sooner, and no more often wrongly.
FOR_SILHOUETTES = Tuning(noise=0.5, early_bar=0.73, confirmed_tau=0.35, confirmed_bar=0.6)


class Rows(NamedTuple):
    """These are rows of cues, with what each should teach."""

    values: Floats  # (rows, cues)
    targets: Floats  # (rows, labels): 1 where it is happening, 0 where not, NaN where that is unsure
    weights: Floats  # (rows,)
    ages: Floats  # (rows,): seconds since a timed event began, else infinite

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass(frozen=True)
class ActionExample(Example):
    """This is what one clip teaches of some actions."""

    rows: list[Rows]


class ActionRecipe:
    """The recipe fits one table for some labels over one set of cues."""

    inference = Inference()

    def __init__(self, cue_set: CueSet, labels: Sequence[str], tuning: Tuning | None = None) -> None:
        self._tuning = tuning or Tuning()
        self.cue_set, self.cue_sets, self.labels = cue_set, [cue_set], labels

    def prepare(self, observed: ObservedClip, cues: Mapping[str, RecordedCues]) -> ActionExample:
        events, everyone = observed.clip.events, cues[self.cue_set.name].series
        actors = [self._actor(event, everyone) for event in events]
        followed, rows = [], []
        for event, actor in zip(events, actors, strict=True):
            if actor and event.label in self.labels:
                effort = self._effort(actor) * _during(event, actor.times)
                followed.append(Followed(event.label, actor.subject, float(actor.times[effort.argmax()])))
        for series in everyone:
            # Bystanders may be doing anything, but the other of a pair is doing no other labelled thing.
            is_partner = self.cue_set.actors == 2 and all(
                len(series.times) > 0.4 * len(a.times) for a in actors if a
            )
            if not events or is_partner or any(series is actor for actor in actors):
                rows += self._rows(series, events, [series is actor for actor in actors])
        still = measure(augment.frozen(observed.observations), self.cue_set)[:1]
        blind = measure(augment.without_joints(augment.glimpse(observed.observations)), self.cue_set)[:1]
        for series in still + blind * self.cue_set.needs_limbs:
            count = len(series.times)
            nothing = np.zeros((count, len(self.labels)))
            rows.append(
                Rows(series.values, nothing, np.full(count, _CONFIG.still_weight), np.full(count, np.inf))
            )
        return ActionExample(followed, rows)

    def fit(self, examples: Sequence[ActionExample]) -> TableMaker | None:
        labels, rows = self.gather(examples)
        if not rows:
            return None
        placed = (place_terms(values, rows.weights, _CONFIG.terms) for values in rows.values.T)
        terms = {name: peaks for name, peaks in zip(self.cue_set.names, placed, strict=True) if peaks}
        if not terms:
            return None
        values, targets, weights = _lesson(rows, self.cue_set.reads_joints, self._tuning)
        used = [at for at, name in enumerate(self.cue_set.names) if name in terms]
        fitted = self._fitted(terms, used, values, targets, weights)

        def tables(inference: Inference) -> list[Table]:
            def detector(column: int, name: str, tau: float, hold: float = 0.0) -> Detector:
                return Detector(
                    threshold=0.5, tau=tau, hold=hold, columns=[fitted.column(column, name, inference)]
                )

            actions = [
                Action(
                    label=label,
                    lasts="while-seen",
                    early=detector(at, "unlike the other actions", self._tuning.early_tau),
                    confirmed=detector(
                        len(labels) + at,
                        "typical throughout",
                        self._tuning.confirmed_tau,
                        self._tuning.confirmed_hold,
                    ),
                )
                for at, label in enumerate(labels)
            ]
            table = Table(cues=self.cue_set.name, inference=inference, terms=terms, actions=actions)
            return [centred(table, self._tuning.early_bar, self._tuning.confirmed_bar)]

        return tables

    def gather(self, examples: Sequence[ActionExample]) -> tuple[list[str], Rows | None]:
        """The labels that these examples show, and their rows."""
        shown = {followed.label for example in examples for followed in example.followed}
        if not shown:
            return [], None
        rows = Rows.joined([part for example in examples for part in example.rows])
        kept = [at for at, label in enumerate(self.labels) if label in shown]
        return [self.labels[at] for at in kept], rows._replace(targets=rows.targets[:, kept])

    def _fitted(
        self,
        terms: dict[str, list[float]],
        used: list[int],
        values: Floats,
        targets: Floats,
        weights: Floats,
    ) -> FittedColumns:
        """A first fit shows which signals tell most, and which of ordinary life is the action itself."""
        tuning, cues, own = self._tuning, [self.cue_set.cues[at] for at in used], len(values)
        if tuning.ordinary_weight and len(ordinary := ordinary_life(self.cue_set)):
            nothing = np.zeros((len(ordinary), targets.shape[1]))
            values, targets = np.vstack([values, ordinary]), np.vstack([targets, nothing])
            weights = np.vstack([weights, nothing + tuning.ordinary_weight / len(ordinary)])
        values = values[:, used]
        fitted = fit_columns(cues, terms, values, targets, weights, tuning.smoothness, _CONFIG.iterations)
        if own == len(values):
            return fitted
        r, positives = fitted.fit.partitions(values), weights * targets
        odds = r @ fitted.fit.coefficients
        for column in np.flatnonzero(positives.any(axis=0)):
            typical = np.quantile(
                odds[:, column], _CONFIG.alike, weights=positives[:, column], method="inverted_cdf"
            )
            weights[own:, column] *= odds[own:, column] < typical
        lifts = fitted.fit.coefficients * (
            r.T @ positives / positives.sum(axis=0).clip(1e-9) - fitted.fit.usual
        )
        signal_of_cue = np.array(used) // CUES_PER_SIGNAL
        of_signals = np.zeros((signal_of_cue.max() + 1, lifts.shape[1]))
        np.add.at(of_signals, signal_of_cue[fitted.fit.partitions.cue_of_term], lifts)
        allowed = (
            np.argsort(np.argsort(-of_signals, axis=0), axis=0) < tuning.signal_share * len(of_signals)
        )[signal_of_cue]
        return fit_columns(
            cues, terms, values, targets, weights, tuning.smoothness, _CONFIG.iterations, allowed
        )

    def _effort(self, series: Series) -> Floats:
        columns = [self.cue_set.names.index(name) for name in self.cue_set.effort]
        return np.nan_to_num(series.values[:, columns]).max(axis=1) + 1e-3

    def _actor(self, event: Event, everyone: list[Series]) -> Series | None:
        """Labels name no actor, so it is whoever does most during the event."""
        present = [series for series in everyone if _during(event, series.times).any()]
        return max(
            present, key=lambda s: (self._effort(s) ** 2 * _during(event, s.times)).sum(), default=None
        )

    def _rows(self, series: Series, events: Sequence[Event], is_actor: Sequence[bool]) -> list[Rows]:
        times = series.times
        targets, ages = np.zeros((len(times), len(self.labels))), np.full(len(times), np.inf)
        for event in events:
            if event.label in self.labels:
                targets[
                    _during(event, times, _CONFIG.before_seconds, _CONFIG.after_seconds),
                    self.labels.index(event.label),
                ] = np.nan
        calm, shares = np.ones(len(times), bool), []
        for event, acts in zip(events, is_actor, strict=True):
            during = _during(event, times)
            calm &= ~during
            if acts and event.label in self.labels:
                targets[during, self.labels.index(event.label)] = 1
            share = during.astype(float)
            if during.any() and (self.cue_set.actors != 1 or not event.span):
                # Two people wait and approach before they act, and so may someone in an untimed clip.
                effort = self._effort(series)
                effort = effort / effort[during].max()
                share *= 0.05 + effort**2
                if self.cue_set.actors == 2:  # one person's action may be to hold a pose
                    targets[during & (effort < self._tuning.idle_effort)] = 0
            elif event.span:
                ages[during] = times[during] - event.span[0]
            shares.append((share, _CONFIG.event_weight))
        # A false alarm comes in the busiest moment of a calm clip, so those teach most.
        busy = calm * (0.2 + (self._effort(series) / self._effort(series).max()) ** 2)
        shares.append((busy, min(calm.sum() / 2, _CONFIG.most_calm_weight)))
        rows = []
        for share, total in shares:
            if len(kept := _thinned(times, share > 0)):
                weights = total * share[kept] / share[kept].sum()
                rows.append(Rows(series.values[kept], targets[kept], weights, ages[kept]))
        return rows


def _during(event: Event, times: Floats, before: float = 0.0, after: float = 0.0) -> Bools:
    start, end = event.span or (-np.inf, np.inf)
    return (times >= start - before) & (times <= end + after)


def _thinned(times: Floats, wanted: Bools) -> Ints:
    rows = np.flatnonzero(wanted)
    spacing = np.median(np.diff(times)) if len(times) > 1 else 1.0
    stride = max(round(_CONFIG.row_seconds / spacing), -(-len(rows) // _CONFIG.most_rows), 1)
    return rows[min(stride, len(rows)) // 2 :: stride]


def _lesson(rows: Rows, may_be_hidden: bool, tuning: Tuning) -> tuple[Floats, Floats, Floats]:
    """Values, then the targets and weights of every early column and every confirmed one."""
    rng = np.random.default_rng(0)
    values = rows.values + tuning.noise * rng.normal(size=rows.values.shape) * np.ma.masked_invalid(
        rows.values
    ).std(axis=0).filled(0)

    def some_signals(count: int, share: float) -> Bools:
        return np.repeat(
            rng.random((count, values.shape[1] // CUES_PER_SIGNAL)) < share, CUES_PER_SIGNAL, axis=1
        )

    values[some_signals(len(values), _CONFIG.knocked_out * may_be_hidden)] = np.nan
    targets, sure = np.nan_to_num(rows.targets), ~np.isnan(rows.targets) * rows.weights[:, None]
    early = sure * (1 + _CONFIG.early_bonus * np.exp(-rows.ages / _CONFIG.early_seconds))[:, None]
    early *= sure.sum() / early.sum()

    # Half of one action and half of another is neither: this is what keeps it quiet on one never taught.
    a, b = rng.integers(len(values), size=(2, len(values) // 2 * tuning.blends))
    unlike = (targets[a] != targets[b]).any(axis=1)
    a, b = a[unlike], b[unlike]
    blends = np.where(some_signals(len(a), 0.5), values[a], values[b])
    nothing = np.zeros((len(a), targets.shape[1]))
    return (
        np.vstack([values, blends]),
        np.block([[targets, targets], [nothing, nothing]]),
        np.block([[early, sure], [nothing, np.minimum(sure[a], sure[b])]]),
    )
