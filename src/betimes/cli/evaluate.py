"""Measure what is found, how early, and the false alarms."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from betimes.cli import options
from betimes.cli.clips import folded, gathered, observe_clips
from betimes.cli.scores import describe_folds, show_scores
from betimes.cli.terminal import notice, say, say_json
from betimes.core.errors import BetimesError
from betimes.datasets.labels import Clip, labels_of, load_all
from betimes.evaluation.page import write_evaluation
from betimes.evaluation.replay import cross_validate, run_together
from betimes.evaluation.scoring import Outcome
from betimes.evaluation.summary import summarise
from betimes.perception.factory import Perception
from betimes.pipeline.planner import Planner
from betimes.training.trainer import Method


def command(
    labels: options.LabelSets,
    model: options.ModelFile = None,
    cross_validate: options.CrossValidate = False,
    detect: Annotated[
        str, typer.Option(metavar="KIND,...", help="What to score.", show_default="the labels")
    ] = "",
    relabel: options.Relabel = None,
    config: options.Config = None,
    camera: options.CameraName = None,
    fps: options.Fps = None,
    perception: options.PerceptionOption = None,
    actors: options.Actors = None,
    preset: options.Preset = None,
    implication: options.Implication = None,
    structure: options.Structure = None,
    as_json: options.Json = False,
    out: Annotated[Path | None, typer.Option(help="A folder for a report with curves.")] = None,
    fresh: options.Fresh = False,
    no_detector: options.NoDetector = False,
) -> None:
    options.require_one_source_of_model(model, cross_validate)
    fitting = perception, preset, actors, implication, structure
    if any(fitting) and not cross_validate:
        raise BetimesError("a model records how it was fitted; to choose that here, add --cross-validate")
    if cross_validate and (config or fps):
        raise BetimesError("--cross-validate fits models to videos, and takes neither --config nor --fps")
    clips = load_all(labels, relabel or ())
    if cross_validate:
        method = Method.chosen(*fitting, detect.split(","))
        raise typer.Exit(_cross_validation(clips, method, as_json, out, fresh, not no_detector))
    planner = Planner(config, model, detect.split(","), camera, not no_detector)
    planner.prefer(labels_of(clips))
    raise typer.Exit(_evaluate(clips, planner, fps, as_json, out, fresh))


def _evaluate(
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


def _cross_validation(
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
