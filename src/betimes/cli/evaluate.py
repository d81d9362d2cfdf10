"""`betimes evaluate`."""

import json
from pathlib import Path

from betimes.cli.clips import observe_clips
from betimes.cli.terminal import ProgressBar, say, show_table
from betimes.learning.evaluate import cross_validate, folds_by_group, run, summary
from betimes.learning.labels import load_labels
from betimes.learning.trainer import Trainer
from betimes.library import Selection, load_model
from betimes.perception.factory import Perception
from betimes.types import BetimesError


def run_evaluate(labels: Path, model: Path | None, refit: bool, as_json: bool, fresh: bool, use_detector: bool) -> int:
    if model and refit:
        raise BetimesError("give --model or --cross-validate, not both")
    clips = load_labels(labels)
    selection = Selection.of(load_model(model) if model else None)
    observed = observe_clips(clips, Perception.find(use_detector), fresh)
    if refit:
        outcomes = list(cross_validate(Trainer(observed), folds_by_group([o.clip for o in observed])))
    else:
        outcomes = [run(clip, selection.tables) for clip in observed]
    print(json.dumps(summary(outcomes, list(selection.thresholds))))
    return int(len(observed) < len(clips))
