"""Collisions at junctions, against labels that a model made from the clips' frames.

python -m benchmarks.traffic TRAFFIC_FOLDER [--fresh]

Each label starts at the first frame that shows contact, to 0.1 s, and is given 1.5 s.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

from betimes.datasets.labels import load_labels
from betimes.datasets.observed import observe
from betimes.evaluation.replay import run
from betimes.evaluation.scoring import tally
from betimes.perception.factory import Perception
from betimes.pipeline.plan import RunOptions, build_plan

LABELS = Path(__file__).with_name("labels") / "traffic.csv"
KINDS = ["collision", "sudden-stop", "wrong-way"]


def outcomes(folder: Path, fresh: bool = False, names: list[str] | None = None) -> list:
    clips = [replace(c, path=folder / c.name) for c in load_labels(LABELS) if not names or c.name in names]
    plan = build_plan(options=RunOptions(KINDS))
    return [run(each, plan) for each in observe(clips, Perception.find(needs=plan.needs), fresh)]


if __name__ == "__main__":
    everything = outcomes(Path(sys.argv[1]), "--fresh" in sys.argv)
    for group in dict.fromkeys(outcome.clip.group for outcome in everything):
        own = [outcome for outcome in everything if outcome.clip.group == group]
        for stage in ("early", "confirmed"):
            found = tally(own, "collision", stage).as_dict()
            row = {key: found[key] for key in ("found", "events", "median_delay", "false_alarms")}
            others = {kind: len(tally(own, kind, stage).false_alarms) for kind in KINDS[1:]}
            errors = {key: [each["video"] for each in found[key]] for key in ("missed", "false")}
            seconds = round(sum(outcome.seconds for outcome in own))
            print(json.dumps({"group": group, "seconds": seconds, "stage": stage, **row, **others, **errors}))
