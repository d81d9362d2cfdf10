"""Measure what is found, how early, and the false alarms."""

from pathlib import Path
from typing import Annotated

import typer

from betimes.cli import options
from betimes.cli.progress import TERMINAL
from betimes.cli.scores import show_scores
from betimes.cli.terminal import notice, say, say_json
from betimes.datasets.labels import load_all
from betimes.evaluation.evaluating import Evaluation
from betimes.evaluation.page import write_evaluation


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
    fitting = perception, preset, actors, implication, structure
    evaluation = Evaluation(
        model, cross_validate, detect.split(","), config, camera, fps, fitting, fresh, not no_detector
    )
    summary, outcomes, is_whole = evaluation.of(load_all(labels, relabel or ()), TERMINAL)
    if as_json:
        say_json(summary)
    else:
        show_scores(summary, by_name=True)
    if out:
        (notice if as_json else say)(f"Report: {write_evaluation(out, summary, outcomes)}")
    raise typer.Exit(int(not is_whole))
