"""`betimes evaluate` and `betimes operators`."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

from betimes import fuzzy
from betimes.cli.clips import folded, gathered, observe_clips
from betimes.cli.scores import describe_folds, show_scores
from betimes.cli.terminal import notice, say, say_json, show_table
from betimes.datasets.labels import Clip, labels_of
from betimes.evaluation.classification_metrics import naming_summary
from betimes.evaluation.page import write_evaluation
from betimes.evaluation.replay import cross_validate, run_held_out, run_together
from betimes.evaluation.scoring import Outcome
from betimes.evaluation.summary import summarise
from betimes.perception.factory import Perception
from betimes.pipeline.planner import Planner
from betimes.training.trainer import Method


def run_evaluate(
    clips: Sequence[Clip], planner: Planner, rate: float | None, as_json: bool, out: Path | None, fresh: bool
) -> int:
    plans = {clip.path: planner.plan(str(clip.path)) for clip in clips}
    perception = planner.perception_for([str(clip.path) for clip in clips])
    cameras = {path: plan.camera for path, plan in plans.items()}
    observed = observe_clips(clips, perception, fresh, rate, cameras)
    by_path = {str(each.clip.path): each for each in observed}
    groups = planner.together(list(by_path))
    runs = (run_together({name: by_path[name] for name in group}, group) for group in groups)
    outcomes = gathered("Scoring", len(groups), runs)
    kinds = list(dict.fromkeys(kind for plan in plans.values() for kind in plan.kinds))
    _tell(outcomes, kinds, "not refitted, so optimistic on any footage that trained the models", as_json, out)
    return int(len(observed) < len(clips))


def run_cross_validation(
    clips: Sequence[Clip], method: Method, as_json: bool, out: Path | None, fresh: bool, use_detector: bool
) -> int:
    trainer, folds = folded(
        clips, method, Perception.find(method.perception, use_detector, method.needs_for(clips)), fresh
    )
    outcomes = gathered("Fitting and scoring", len(trainer.clips), cross_validate(trainer, folds))
    _tell(outcomes, method.labels_in(clips), describe_folds(folds), as_json, out)
    return int(len(outcomes) < len(clips))


def _tell(
    outcomes: Sequence[Outcome], kinds: Sequence[str], method: str, as_json: bool, out: Path | None
) -> None:
    summary = summarise(outcomes, kinds, method)
    if as_json:
        say_json(summary)
    else:
        show_scores(summary, by_name=True)
    if out:
        (notice if as_json else say)(f"Report: {write_evaluation(out, summary, outcomes)}")


def run_operators(
    clips: Sequence[Clip], method: Method, most_folds: int | None, as_json: bool, fresh: bool
) -> int:
    perception = Perception.find(method.perception, needs=method.needs_for(clips))
    trainer, folds = folded(clips, method, perception, fresh, most_folds)
    fits = gathered("Fitting", len(folds.held_out), map(trainer.fit_for_any_inference, folds.held_out))

    def cell(implication: str, structure: str) -> dict:
        outcomes = [
            outcome
            for held_out, fit in zip(folds.held_out, fits, strict=True)
            for outcome in run_held_out(trainer, held_out, fit(implication, structure))
        ]
        naming = naming_summary(outcomes, labels_of(clips))
        figures = {name: naming[name] for name in ("first_alert_accuracy", "mean_nttod")}
        best = naming["by_share_observed"][-1]["accuracy"]
        return {"implication": implication, "structure": structure, **figures, "accuracy_at_end": best}

    pairs = list(product(fuzzy.IMPLICATIONS, fuzzy.STRUCTURES))
    cells = gathered("Scoring", len(pairs), (cell(*pair) for pair in pairs))
    if as_json:
        for each in cells:
            say_json(each)
    else:
        say(f"{len(trainer.clips)} clips; {describe_folds(folds)}.")
        say("Each cell: first alert right / its mean NTtoD / highest membership right by the end.")
        rows = [
            [name, *(_cell_text(c) for c in cells if c["implication"] == name)] for name in fuzzy.IMPLICATIONS
        ]
        show_table(["Implication", *fuzzy.STRUCTURES], rows)
    return int(len(trainer.clips) < len(clips))


def _cell_text(cell: dict) -> str:
    nttod = "-" if cell["mean_nttod"] is None else f"{cell['mean_nttod']:.2f}"
    return f"{cell['first_alert_accuracy'] or 0:.0%} / {nttod} / {cell['accuracy_at_end'] or 0:.0%}"
