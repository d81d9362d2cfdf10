"""Two cameras on one place, alone and fused, also with either one blocked. The model never saw their room.

python -m benchmarks.fusion FALLS_FOLDER WORK_FOLDER

The blocking is synthetic: a black picture, throughout or from the middle of the fall on.
"""

import json
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.altered import held_out_models
from betimes.config.settings import Camera
from betimes.core.types import Observation
from betimes.datasets.labels import load_labels
from betimes.datasets.observed import ObservedClip, observe
from betimes.evaluation.replay import run_together
from betimes.evaluation.scoring import tally
from betimes.perception.factory import Perception


def blocked(view: ObservedClip, midway: bool) -> ObservedClip:
    """Perception finds nobody in a black picture."""
    spans = [event.span for event in view.clip.events if event.span]
    since = (sum(spans[0]) / 2 if spans else view.seconds / 2) if midway else 0.0
    seen = [
        each if each.time < since else Observation(each.time, each.size, ()) for each in view.observations
    ]
    return ObservedClip(view.clip, seen)


CASES = {
    "camera 1": lambda one, two: [one],
    "camera 2": lambda one, two: [two],
    "fused": lambda one, two: [one, two],
    "1 blocked": lambda one, two: [blocked(one, False), two],
    "2 blocked": lambda one, two: [one, blocked(two, False)],
    "1 blocked midway": lambda one, two: [blocked(one, True), two],
    "2 blocked midway": lambda one, two: [one, blocked(two, True)],
}


def score(pairs, plan, case: str) -> dict:
    plan = replace(plan, camera=Camera(place="room"))
    groups = ({view.clip.name: view for view in CASES[case](*pair)} for pair in pairs)
    outcomes = [run_together(views, dict.fromkeys(views, plan)) for views in groups]
    early, confirmed = (tally(outcomes, "fall", stage).as_dict() for stage in ("early", "confirmed"))
    row = {key: confirmed[key] for key in ("found", "events", "false_alarms", "median_delay")}
    return {"case": case, **row, "false_early": early["false_alarms"], "nttod": early["median_nttod"]}


if __name__ == "__main__":
    clips = load_labels(Path(sys.argv[1]))
    held_out = held_out_models(clips, Path(sys.argv[2]))["upfall"]
    views = list(
        observe(sorted((c for c in clips if c.group == "upfall"), key=lambda c: c.name), Perception.find())
    )
    for name in CASES:
        print(json.dumps(score(zip(views[::2], views[1::2], strict=True), held_out, name)), flush=True)
