"""Confirmed falls an hour where nobody falls: python -m benchmarks.false_alarms WORK_FOLDER LABELS FOLDER...

The first set is judged by models that left its rooms out. The others never trained the shipped model.
"""

import json
import sys
from pathlib import Path

from scipy.stats import chi2

from benchmarks.altered import held_out_models
from betimes.datasets.labels import Clip, load_labels
from betimes.datasets.observed import observe
from betimes.evaluation.replay import run
from betimes.perception.factory import Perception
from betimes.pipeline.plan import RunOptions, build_plan
from betimes.video.finding import find_videos


def clips_of(folder: Path) -> list[Clip]:
    if (folder / "labels.csv").is_file():
        return load_labels(folder)
    return [Clip(name, Path(name)) for name in find_videos(str(folder))]


def tell(name: str, alarms: int, hours: float) -> None:
    """The bound is Poisson's, one-sided, at 95%."""
    rates = {"an_hour": alarms / hours, "at_most": chi2.ppf(0.95, 2 * alarms + 2) / 2 / hours}
    row = {"set": name, "alarms": alarms, "hours": round(hours, 2)}
    print(json.dumps(row | {key: round(rate, 1) for key, rate in rates.items()}), flush=True)


if __name__ == "__main__":
    work, *folders = map(Path, sys.argv[1:])
    held_out, shipped = held_out_models(clips_of(folders[0]), work), build_plan(options=RunOptions(["fall"]))
    counts = []
    for folder in folders:
        quiet = [clip for clip in clips_of(folder) if all(event.label != "fall" for event in clip.events)]
        outcomes = [
            run(each, held_out[each.clip.group] if folder == folders[0] else shipped)
            for each in observe(quiet, Perception.find())
        ]
        alarms = sum(alert.stage == "confirmed" for outcome in outcomes for alert in outcome.alerts)
        counts.append((alarms, sum(outcome.seconds for outcome in outcomes) / 3600))
        tell(folder.name, *counts[-1])
    tell("all", *map(sum, zip(*counts, strict=True)))
