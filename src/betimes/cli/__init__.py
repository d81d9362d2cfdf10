"""The `betimes` command. Each subcommand imports its own needs, so that `--help` answers at once."""

import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from betimes.types import BetimesError, InputError

app = typer.Typer(
    help="Says that a fall or another sudden event has begun, before it is over, and why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

Labels = Annotated[
    Path,
    typer.Argument(
        help="A CSV of video,label,start,end,group, a folder of LABEL/clip.mp4, or a Label Studio export."
    ),
]
ModelFile = Annotated[Path | None, typer.Option("--model", help="A model made by `train`.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line, and nothing else.")]
Fresh = Annotated[
    bool, typer.Option("--fresh", help="Run perception again instead of using cached observations.")
]
NoDetector = Annotated[bool, typer.Option("--no-detector", help="Find people without the object detector.")]
Output = Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")]
SceneModelFile = Annotated[Path | None, typer.Option("--model", help="A model made by `scene-train`.")]
CrossValidate = Annotated[
    bool, typer.Option("--cross-validate", help="Refit with each group left out in turn.")
]
PerceptionOption = Annotated[
    str | None, typer.Option("--perception", metavar="pose|silhouette", show_default="pose")
]
Actors = Annotated[
    int | None, typer.Option(min=1, max=2, help="One person, or a pair.", show_default="as the clips show")
]
Preset = Annotated[
    str | None, typer.Option(metavar="default|thesis", help="`thesis` is the method as published.")
]
Implication = Annotated[
    str | None, typer.Option("--implication", "--operator", metavar="NAME", show_default="reichenbach")
]
Structure = Annotated[
    str | None, typer.Option(metavar="harsh|mean|de-baets-kerre|k7|k9", show_default="mean")
]


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="Where the video and the report go.")] = Path("betimes-demo"),
) -> None:
    """Draw a synthetic scene with a fall, scan it, and write a report."""
    from betimes.cli.scan import run_demo

    raise typer.Exit(run_demo(out))


@app.command()
def scan(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Video files, or folders of them.")],
    detect: Annotated[
        str, typer.Option(metavar="KIND,...", help="What to look for.", show_default="fall")
    ] = "",
    model: ModelFile = None,
    as_json: Json = False,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the alerts, annotated videos and a report.")
    ] = None,
    no_detector: NoDetector = False,
) -> None:
    """Find events in recordings."""
    from betimes.cli.scan import run_scan

    raise typer.Exit(run_scan(paths, detect.split(","), model, as_json, out, not no_detector))


@app.command()
def train(
    labels: Labels,
    output: Output,
    perception: PerceptionOption = None,
    actors: Actors = None,
    preset: Preset = None,
    implication: Implication = None,
    structure: Structure = None,
    out: Annotated[Path | None, typer.Option(help="A folder for a page that shows whom it followed.")] = None,
    score: Annotated[bool, typer.Option(help="Also score it on held-out clips.")] = True,
    fresh: Fresh = False,
) -> None:
    """Teach it actions from labelled clips."""
    from betimes.cli.train import run_train
    from betimes.learning.trainer import Method

    method = Method.chosen(perception, preset, actors, implication, structure)
    raise typer.Exit(run_train(labels, output, method, out, score, fresh))


@app.command()
def evaluate(
    labels: Labels,
    model: ModelFile = None,
    cross_validate: CrossValidate = False,
    perception: PerceptionOption = None,
    actors: Actors = None,
    preset: Preset = None,
    implication: Implication = None,
    structure: Structure = None,
    as_json: Json = False,
    out: Annotated[Path | None, typer.Option(help="A folder for a report with curves.")] = None,
    fresh: Fresh = False,
    no_detector: NoDetector = False,
) -> None:
    """Measure what is found, how early, and the false alarms."""
    from betimes.cli.evaluate import run_evaluate
    from betimes.learning.trainer import Method

    choices = perception, preset, actors, implication, structure
    _require_one_source_of_model(model, cross_validate)
    if any(choices) and not cross_validate:
        raise BetimesError("a model records how it was fitted; to choose that here, add --cross-validate")
    refit = Method.chosen(*choices) if cross_validate else None
    raise typer.Exit(run_evaluate(labels, model, refit, as_json, out, fresh, not no_detector))


@app.command()
def operators(
    labels: Labels,
    perception: PerceptionOption = None,
    actors: Actors = None,
    preset: Preset = None,
    folds: Annotated[int | None, typer.Option(min=2, help="Deal the groups into this many folds.")] = None,
    as_json: Json = False,
    fresh: Fresh = False,
) -> None:
    """Cross-validate every implication operator with every inference structure."""
    from betimes.cli.evaluate import run_operators
    from betimes.learning.trainer import Method

    raise typer.Exit(run_operators(labels, Method.chosen(perception, preset, actors), folds, as_json, fresh))


@app.command()
def scene(
    path: Annotated[Path, typer.Argument(help="A video, a picture, or a LabelMe XML file.")],
    model: SceneModelFile = None,
    as_json: Json = False,
) -> None:
    """Say what kind of place a camera sees, and print starter settings for it."""
    from betimes.cli.scenes import run_scene

    raise typer.Exit(run_scene(path, model, as_json))


@app.command()
def scene_train(labels: Labels, output: Output) -> None:
    """Learn kinds of place from labelled pictures, videos or LabelMe files."""
    from betimes.cli.scenes import run_scene_train

    raise typer.Exit(run_scene_train(labels, output))


@app.command()
def scene_evaluate(
    labels: Labels,
    model: SceneModelFile = None,
    cross_validate: CrossValidate = False,
    alpha: Annotated[float, typer.Option(min=0, help="How severely a partly right answer is scored.")] = 1.0,
    beta: Annotated[float, typer.Option(min=0, max=1, help="The cost of a missed scene.")] = 1.0,
    gamma: Annotated[float, typer.Option(min=0, max=1, help="The cost of a false one.")] = 1.0,
    as_json: Json = False,
) -> None:
    """Score a scene model by alpha-evaluation."""
    from betimes.cli.scenes import run_scene_evaluate

    _require_one_source_of_model(model, cross_validate)
    raise typer.Exit(run_scene_evaluate(labels, model, cross_validate, (alpha, beta, gamma), as_json))


def _require_one_source_of_model(model: Path | None, cross_validate: bool) -> None:
    if model and cross_validate:
        raise BetimesError("give --model or --cross-validate, not both")


def main() -> None:
    from betimes.cli.terminal import NoticeHandler, complain

    logging.getLogger("betimes").addHandler(NoticeHandler())
    logging.getLogger("betimes").setLevel(logging.INFO)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on arrays this small, its threads only spin
    try:
        app()
    except BetimesError as error:
        complain(error)
        sys.exit(1 if isinstance(error, InputError) else 2)
    except OSError as error:
        complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        sys.exit(2)
