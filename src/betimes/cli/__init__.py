"""The `betimes` command. Each subcommand imports its own needs, so that `--help` answers at once."""

import io
import logging
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from betimes.cli import service
from betimes.cli.options import (
    Actors,
    CameraName,
    Cluster,
    Config,
    CrossValidate,
    Detect,
    FoldCount,
    Fps,
    Fresh,
    Implication,
    Json,
    Labels,
    LabelSets,
    ModelFile,
    NoDetector,
    Output,
    PerceptionOption,
    Preset,
    Relabel,
    SceneModelFile,
    StoreFolder,
    Structure,
)
from betimes.core.errors import BetimesError, InputError

app = typer.Typer(
    help="Says that a fall or another sudden event has begun, before it is over, and why.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # drawing the help in boxes would double its time
)


def _tell_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(version("betimes"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_tell_version, help="Print the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="Where the video and the report go.")] = Path("betimes-demo"),
) -> None:
    """Scan a synthetic fall, and write a report."""
    from betimes.cli.scan import run_demo

    raise typer.Exit(run_demo(out))


@app.command()
def scan(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Videos, MOT track files, or folders.")
    ],
    detect: Detect = "",
    model: ModelFile = None,
    config: Config = None,
    camera: CameraName = None,
    start: Annotated[
        str | None, typer.Option(help="The local time of the first frame: 2026-03-01T22:15.")
    ] = None,
    fps: Fps = None,
    size: Annotated[
        str | None, typer.Option(metavar="WIDTHxHEIGHT", help="The picture size of track files.")
    ] = None,
    as_json: Json = False,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the alerts, annotated videos and a report.")
    ] = None,
    store: StoreFolder = None,
    no_detector: NoDetector = False,
    threads: Annotated[int, typer.Option(min=1, help="The most files to scan at once, one to a core.")] = 1,
    cluster: Cluster = None,
) -> None:
    """Find events in recordings."""
    from betimes.cli.scan import run_scan, typed_recording
    from betimes.pipeline.planner import Planner

    planner = Planner(config, model, detect.split(","), camera, not no_detector, store)
    raise typer.Exit(
        run_scan(paths, planner, typed_recording(start, fps, size), as_json, out, store, threads, cluster)
    )


@app.command()
def weights(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[pose|detector]...", show_default="all")
    ] = None,
) -> None:
    """Fetch the networks' weights now, for a machine that will be offline."""
    from betimes.cli.weights import run_weights

    raise typer.Exit(run_weights(names or ()))


@app.command()
def check(
    config: Annotated[Path, typer.Argument(help="A site's settings, in TOML.")],
    model: ModelFile = None,
    camera: CameraName = None,
    frame: Annotated[
        Path | None, typer.Option(help="A video or picture to draw on, in place of the source.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Where the pictures go.")] = Path("betimes-check"),
) -> None:
    """List every mistake in a settings file, and draw its zones."""
    from betimes.cli.check import run_check

    raise typer.Exit(run_check(config, model, camera, frame, out))


@app.command()
def train(
    labels: LabelSets,
    output: Output,
    detect: Annotated[str, typer.Option(metavar="LABEL,...", help="Learn only these labels.")] = "",
    relabel: Relabel = None,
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
    from betimes.datasets.labels import load_all
    from betimes.training.trainer import Method

    method = Method.chosen(perception, preset, actors, implication, structure, detect.split(","))
    raise typer.Exit(run_train(load_all(labels, relabel or ()), output, method, out, score, fresh))


@app.command()
def usual(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="One camera's ordinary footage.")],
    output: Output,
    config: Config = None,
    camera: CameraName = None,
    fps: Fps = None,
) -> None:
    """Learn a view's ordinary movement, for `unusual`."""
    from betimes.cli.usual import run_usual
    from betimes.pipeline.planner import Planner

    raise typer.Exit(run_usual(paths, Planner(config, camera=camera), fps, output))


@app.command()
def evaluate(
    labels: LabelSets,
    model: ModelFile = None,
    cross_validate: CrossValidate = False,
    detect: Annotated[
        str, typer.Option(metavar="KIND,...", help="What to score.", show_default="the labels")
    ] = "",
    relabel: Relabel = None,
    config: Config = None,
    camera: CameraName = None,
    fps: Fps = None,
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
    from betimes.cli.evaluate import run_cross_validation, run_evaluate
    from betimes.datasets.labels import labels_of, load_all
    from betimes.pipeline.planner import Planner
    from betimes.training.trainer import Method

    _require_one_source_of_model(model, cross_validate)
    fitting = perception, preset, actors, implication, structure
    if any(fitting) and not cross_validate:
        raise BetimesError("a model records how it was fitted; to choose that here, add --cross-validate")
    if cross_validate and (config or fps):
        raise BetimesError("--cross-validate fits models to videos, and takes neither --config nor --fps")
    clips = load_all(labels, relabel or ())
    if cross_validate:
        method = Method.chosen(*fitting, detect.split(","))
        raise typer.Exit(run_cross_validation(clips, method, as_json, out, fresh, not no_detector))
    planner = Planner(config, model, detect.split(","), camera, not no_detector)
    planner.prefer(labels_of(clips))
    raise typer.Exit(run_evaluate(clips, planner, fps, as_json, out, fresh))


@app.command()
def operators(
    labels: LabelSets,
    perception: PerceptionOption = None,
    actors: Actors = None,
    preset: Preset = None,
    folds: FoldCount = None,
    as_json: Json = False,
    fresh: Fresh = False,
) -> None:
    """Cross-validate every implication and structure."""
    from betimes.cli.evaluate import run_operators
    from betimes.datasets.labels import load_all
    from betimes.training.trainer import Method

    method = Method.chosen(perception, preset, actors)
    raise typer.Exit(run_operators(load_all(labels), method, folds, as_json, fresh))


@app.command()
def compare(
    labels: LabelSets,
    perception: PerceptionOption = None,
    actors: Actors = None,
    relabel: Relabel = None,
    methods: Annotated[str, typer.Option(metavar="NAME,...", help="Only these.", show_default="all")] = "",
    folds: FoldCount = None,
    as_json: Json = False,
    out: Annotated[Path, typer.Option(help="A folder for the page with the curves.")] = Path(
        "betimes-compare"
    ),
    fresh: Fresh = False,
) -> None:
    """Cross-validate this method beside the published ones."""
    from betimes.cli.compare import run_compare
    from betimes.datasets.labels import load_all
    from betimes.training.trainer import Method

    clips, method = load_all(labels, relabel or ()), Method.chosen(perception, actors=actors)
    raise typer.Exit(run_compare(clips, method, methods.split(","), folds, as_json, out, fresh))


@app.command()
def scene(
    path: Annotated[Path, typer.Argument(help="A video, a picture, or a LabelMe XML file.")],
    model: SceneModelFile = None,
    as_json: Json = False,
) -> None:
    """Name the kind of place, and print starter settings."""
    from betimes.cli.scenes import run_scene

    raise typer.Exit(run_scene(path, model, as_json))


@app.command()
def scene_train(labels: Labels, output: Output) -> None:
    """Learn kinds of place from labelled pictures or videos."""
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


app.add_typer(service.app)


def _require_one_source_of_model(model: Path | None, cross_validate: bool) -> None:
    if model and cross_validate:
        raise BetimesError("give --model or --cross-validate, not both")


class _NoticeHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from betimes.cli.terminal import notice

        for line in self.format(record).splitlines():
            notice(line)


def main() -> None:
    if any("://" in argument for argument in sys.argv):
        from setproctitle import setproctitle

        setproctitle(" ".join(["betimes", *sys.argv[1:2]]))  # an address may hold a password
    logging.getLogger("betimes").addHandler(_NoticeHandler())
    logging.getLogger("betimes").setLevel(logging.INFO)
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # on arrays this small, its threads only spin
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app()
    except (BetimesError, OSError) as error:
        from betimes.cli.terminal import complain

        if isinstance(error, OSError):
            complain(f"{error.filename}: {error.strerror}" if error.filename else error)
        else:
            for line in error.args:
                complain(line)
        sys.exit(1 if isinstance(error, InputError) else 2)
