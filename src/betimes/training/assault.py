"""This recipe learns `assault` from two skeletons, and from optical flow. Either raises it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from betimes.core.types import Floats
from betimes.datasets.observed import ObservedClip
from betimes.engine.model import Inference, Table
from betimes.engine.scorer import Scorer
from betimes.features.interaction.fight_flow import FIGHT_FLOW
from betimes.features.interaction.pair import CLOSE_PAIR
from betimes.kinds.shipped import ASSAULT
from betimes.training.actions import ActionExample, ActionRecipe, Tuning
from betimes.training.recipe import Example, TableMaker
from betimes.training.series import RecordedCues, Series
from betimes.training.thresholds import centred, cheapest_thresholds

# A fight has no pauses to leave out, and its own negatives and thresholds come from many clips.
_TUNING = Tuning(
    early_tau=0.14,
    early_bar=0.5,
    confirmed_tau=0.35,
    confirmed_bar=0.5,
    confirmed_hold=0.0,
    noise=0.35,
    blends=False,
    ordinary_weight=0.0,
    idle_effort=0.0,
)
_INNER_FOLDS = 4
_MISS_COSTS = (2.0, 1.4)  # early and confirmed, against one clip with a false alarm


@dataclass(frozen=True)
class AssaultExample(Example):
    """This is what one clip teaches of assault."""

    group: str
    is_assault: bool
    parts: list[ActionExample]
    series: list[list[Series]]


class AssaultRecipe:
    """The recipe fits both tables, and sets their thresholds together."""

    cue_sets, inference = (CLOSE_PAIR, FIGHT_FLOW), Inference()

    def __init__(self) -> None:
        self._parts = [
            ActionRecipe(CLOSE_PAIR, [ASSAULT], _TUNING._replace(smoothness=3)),
            ActionRecipe(FIGHT_FLOW, [ASSAULT], _TUNING._replace(smoothness=30, confirmed_tau=0.25)),
        ]

    def prepare(self, observed: ObservedClip, cues: Mapping[str, RecordedCues]) -> AssaultExample:
        parts = [recipe.prepare(observed, cues) for recipe in self._parts]
        is_assault = any(event.label == ASSAULT for event in observed.clip.events)
        series = [cues[cue_set.name].series for cue_set in self.cue_sets]
        followed = parts[0].followed or parts[1].followed
        return AssaultExample(followed, observed.clip.group or observed.clip.name, is_assault, parts, series)

    def fit(self, examples: Sequence[AssaultExample]) -> TableMaker | None:
        makers = self._fit_parts(examples)
        if not any(makers):
            return None
        # So many cues fit the training clips perfectly, so the thresholds come from folds within them.
        groups = sorted({example.group for example in examples})
        folds = np.array([groups.index(example.group) % _INNER_FOLDS for example in examples])
        inner = {
            fold: self._fit_parts([e for e, own in zip(examples, folds, strict=True) if own != fold])
            for fold in set(folds)
        }
        is_assault = np.array([example.is_assault for example in examples])

        def tables(inference: Inference) -> list[Table]:
            scorers = {
                fold: [make and Scorer(make(inference)[0]) for make in fitted]
                for fold, fitted in inner.items()
            }
            peaks = np.array(
                [list(map(_peaks, scorers[fold], e.series)) for e, fold in zip(examples, folds, strict=True)]
            )
            thresholds = [
                cheapest_thresholds(peaks[is_assault, :, stage], peaks[~is_assault, :, stage], cost)
                for stage, cost in enumerate(_MISS_COSTS)
            ]
            return [
                centred(make(inference)[0], *own)
                for make, *own in zip(makers, *thresholds, strict=True)
                if make
            ]

        return tables

    def _fit_parts(self, examples: Sequence[AssaultExample]) -> list[TableMaker | None]:
        return [
            recipe.fit([example.parts[at] for example in examples]) for at, recipe in enumerate(self._parts)
        ]


def _peaks(scorer: Scorer | None, everyone: list[Series]) -> Floats:
    """The highest early and confirmed memberships in one clip."""
    return np.max(
        [np.zeros(2), *(series.memberships(scorer).max(axis=0) for series in everyone if scorer)], axis=0
    )
