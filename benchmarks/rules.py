"""Learned rules beside the written ones: python -m benchmarks.rules DATA

CAVIAR's fights are learned with each sequence left out. The snatches are simulated: a rule is learned from
four runs of each scene and tried on ten new ones, and then again with each scene left out.
"""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from betimes.core.progress import QUIET
from betimes.datasets.labels import load_all
from betimes.datasets.observed import ObservedClip
from betimes.evaluation.replay import run
from betimes.evaluation.scoring import Outcome, tally
from betimes.pipeline.plan import RunOptions, SiteSettings, build_plan
from betimes.training.rules.induction import RuleLearner
from tests.support.snatches import NEAR_MISSES, SNATCHES, labelled


def outcomes(settings: str, kind: str, clips: Sequence[ObservedClip]) -> list[Outcome]:
    plan = build_plan(SiteSettings.parse(settings, Path("learned.toml")), RunOptions([kind], boxes_only=True))
    return [run(clip, plan) for clip in clips]


def tell(name: str, kind: str, found: Sequence[Outcome]) -> None:
    counts = tally(found, kind, "confirmed").as_dict()
    wanted = "events", "found", "quiet_clips", "quiet_clips_with_alarm", "false_alarms", "median_delay"
    print(json.dumps({"rule": name} | {key: counts[key] for key in wanted}), flush=True)


def fights(data: Path) -> None:
    written = RuleLearner.watching(load_all([data / "caviar"]), "assault", 2, QUIET, rate=25).clips
    tell("fights, written", "assault", outcomes("", "assault", written))
    learner = RuleLearner.watching(load_all([data / "caviar"], ["assault=fight"]), "fight", 2, QUIET, rate=25)
    print(learner.text(), file=sys.stderr)
    left_out = [
        each
        for at, clip in enumerate(learner.clips)
        for each in outcomes(learner.text([at]), "fight", [clip])
    ]
    tell("fights, learned, each sequence left out", "fight", left_out)


def snatches() -> None:
    learner, unseen, left_out = RuleLearner(labelled(range(100, 104)), "snatch", 2), labelled(range(10)), []
    print(text := learner.text(), file=sys.stderr)
    tell("snatches, written", "snatch", outcomes("", "snatch", unseen))
    tell("snatches, learned", "snatch", outcomes(text, "snatch", unseen))
    for scene in SNATCHES | NEAR_MISSES:
        text = learner.text([at for at, each in enumerate(learner.clips) if each.clip.name == scene])
        left_out += outcomes(text, "snatch", [each for each in unseen if each.clip.name == scene])
    tell("snatches, learned, each scene left out", "snatch", left_out)


if __name__ == "__main__":
    snatches()
    fights(Path(sys.argv[1]))
