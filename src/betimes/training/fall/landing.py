"""This recipe fits the fall model's second table, which judges each landing that was looked at."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from betimes.core.types import Floats, Impact, Look, Observation
from betimes.engine.model import Action, Column, Detector, Inference, Row, Table
from betimes.engine.scorer import Scorer
from betimes.features.body.landing import FROM_ABOVE, LANDING, LEAST_LYING, cues_of
from betimes.features.body.tracker import with_bodies
from betimes.kinds.fall import FALL
from betimes.training.columns import fit_columns
from betimes.training.thresholds import centred, cheapest_thresholds

# Fixed terms, since a few rooms would place them by their own cameras.
_TERMS = {
    "seen_lying": [0.2, 0.35, 0.5, 0.65, 0.8],
    "fastest_sinking": [0.2, 0.4, 0.6, 0.8, 1.0],
    "longest_drop": [0.1, 0.2, 0.3, 0.4, 0.5],
    "head_drop": [0.15, 0.3, 0.45, 0.6],
    "in_one_movement": [0.3, 0.45, 0.6, 0.75],
    "fastest_movement": [0.3, 0.6, 0.9, 1.2, 1.5],
}
_SMOOTHNESS, _MISS_COST = 0.3, 1.0  # the other table finds most falls too, so a miss here costs little
_GENTLE_SPEED, _COPY_WEIGHT = 0.4, 0.3  # a fall this slow is lying down
# Written, not fitted, since one room shows falls from above: it takes a clear look and a hard landing both.
_FROM_ABOVE = Column(
    name="seen lying, from above",
    midpoint=0.969,
    gain=150,
    rows={name: Row(weight=1, usual=0.85, s=[0, 0, 0.2, 0.55, 1, 0]) for name in FROM_ABOVE},
)


class Landings(NamedTuple):
    """These are the landings of one clip: the clearest look at each fall, and the looks at anything else."""

    falls: list[Look]
    others: list[Look]


def landings_in(observations: Sequence[Observation], spans: Sequence[tuple[float, float] | None]) -> Landings:
    states = (state for seen in with_bodies(observations) if seen.looks for state in seen.bodies.values())
    left = list(dict.fromkeys(state.landing for state in states if state.landing))
    falls = []
    for span in spans:
        start, end = span or (-np.inf, np.inf)
        own = [look for look in left if start - 0.5 <= look.since <= end + 1]
        if best := max(own, key=lambda look: look.verdict.lying, default=None):
            falls.append(best)
            left = [look for look in left if abs(look.since - best.since) > 1.5]
    first = min((span[0] if span else -np.inf for span in spans), default=np.inf)
    return Landings(falls, [look for look in left if look.time < first])


def fit_landings(clips: Sequence[Landings]) -> Callable[[Inference], Table] | None:
    """Return None if no fall was seen lying, as without the appearance network."""
    falls = [look for clip in clips for look in clip.falls if look.verdict.lying > LEAST_LYING]
    others = [look for clip in clips for look in clip.others]
    if not falls or not others:
        return None
    # Few clips show lying down on purpose, or a hard landing on a seat, so the falls are altered into both.
    gentle = [_row(look, impact=_slowed(look.impact)) for look in falls]
    harmless = [look for look in others if look.verdict.lying < LEAST_LYING] or others
    seated = [_row(harmless[at % len(harmless)], impact=look.impact) for at, look in enumerate(falls)]
    values = np.array([*map(_row, falls + others), *gentle, *seated])
    rows = np.arange(len(values))[:, None]
    weights = np.where(rows < len(falls) + len(others), 1.0, _COPY_WEIGHT)
    fitted = fit_columns(LANDING.cues, _TERMS, values, rows < len(falls), weights, _SMOOTHNESS)

    def table(inference: Inference) -> Table:
        detector = Detector(threshold=0.5, tau=0.0, columns=[fitted.column(0, "seen lying", inference)])
        action = Action(label=FALL, lasts="until-up", early=detector, confirmed=detector)
        raw = Table(cues=LANDING.name, inference=inference, terms=_TERMS, actions=[action])
        scorer = Scorer(raw)

        def peak(looks: Sequence[Look]) -> float:
            return max(
                float(scorer.score(scorer.new_memory(), _row(look), 0).memberships[1]) for look in looks
            )

        wanted, unwanted = [peak([look]) for look in falls], [peak(c.others) for c in clips if c.others]
        (threshold,) = cheapest_thresholds(np.c_[wanted], np.c_[unwanted], _MISS_COST)
        (action,) = centred(raw, *[max(threshold, 0.5)] * 2).actions
        detector = detector.model_copy(update={"columns": [*action.confirmed.columns, _FROM_ABOVE]})
        action = action.model_copy(update={"early": detector, "confirmed": detector})
        return raw.model_copy(update={"actions": [action]})

    return table


def _slowed(impact: Impact) -> Impact:
    sinking, drop, descent, speed, head_drop = impact
    part = _GENTLE_SPEED**0.7  # a drop is timed over longer than a fall takes, so it shrinks less
    return Impact(sinking * _GENTLE_SPEED, drop * part, descent, speed * _GENTLE_SPEED, head_drop * part)


def _row(look: Look, impact: Impact | None = None) -> Floats:
    named = cues_of(look.verdict, impact or look.impact)
    return np.array([named[name] for name in LANDING.names])
