"""Replay the streaming pipeline over observed clips, with a given model or with each group left out."""

from collections.abc import Iterator, Sequence
from typing import Any

from betimes.behaviours.model import Table
from betimes.learning.labels import Clip
from betimes.learning.observe import ObservedClip
from betimes.learning.scoring import Outcome, tally
from betimes.learning.trainer import Trainer
from betimes.pipeline import replay
from betimes.types import BetimesError


def run(observed: ObservedClip, tables: Sequence[Table]) -> Outcome:
    steps = replay(observed.clip.name, observed.observations, tables)
    return Outcome(observed.clip, observed.seconds, [alert for step in steps for alert in step.alerts])


def folds_by_group(clips: Sequence[Clip]) -> list[list[int]]:
    groups = sorted({clip.group for clip in clips})
    if len(groups) < 2:
        raise BetimesError("cross-validation needs at least two groups (rooms or people) in the `group` column")
    return [[at for at, clip in enumerate(clips) if clip.group == group] for group in groups]


def cross_validate(trainer: Trainer, folds: Sequence[Sequence[int]]) -> Iterator[Outcome]:
    for held_out in folds:
        model = trainer.fit([at for at in range(len(trainer.clips)) if at not in held_out])
        for at in held_out:
            yield run(trainer.clips[at], model.tables)


def summary(outcomes: Sequence[Outcome], kinds: Sequence[str]) -> dict[str, Any]:
    return {
        "clips": len(outcomes),
        "hours": round(sum(outcome.seconds for outcome in outcomes) / 3600, 4),
        "kinds": {
            kind: {"early": tally(outcomes, kind, "early").as_dict(), "confirmed": tally(outcomes, kind, "confirmed").as_dict()}
            for kind in kinds
        },
    }
