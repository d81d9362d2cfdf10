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

Labels = Annotated[Path, typer.Argument(help="A CSV of video,label,start,end,group, or a folder of LABEL/clip.mp4.")]
ModelFile = Annotated[Path | None, typer.Option("--model", help="A model made by `train`.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line, and nothing else.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Run perception again instead of using cached observations.")]
NoDetector = Annotated[bool, typer.Option("--no-detector", help="Find people without the object detector.")]


@app.command()
def demo(out: Annotated[Path, typer.Option(help="Where the video and the report go.")] = Path("betimes-demo")) -> None:
    """Draw a synthetic scene with a fall, scan it, and write a report."""
    from betimes.cli.scan import run_demo

    raise typer.Exit(run_demo(out))


@app.command()
def scan(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Video files, or folders of them.")],
    detect: Annotated[str, typer.Option(metavar="KIND,...", help="What to look for.", show_default="fall")] = "",
    model: ModelFile = None,
    as_json: Json = False,
    out: Annotated[Path | None, typer.Option(help="A folder for the alerts, annotated videos and a report.")] = None,
    no_detector: NoDetector = False,
) -> None:
    """Find events in recordings."""
    from betimes.cli.scan import run_scan

    raise typer.Exit(run_scan(paths, detect.split(","), model, as_json, out, not no_detector))


@app.command()
def train(
    labels: Labels,
    output: Annotated[Path, typer.Option("--output", "-o", help="The model file to write.")],
    fresh: Fresh = False,
) -> None:
    """Fit a model to labelled clips."""
    from betimes.cli.train import run_train

    raise typer.Exit(run_train(labels, output, fresh))


@app.command()
def evaluate(
    labels: Labels,
    model: ModelFile = None,
    cross_validate: Annotated[bool, typer.Option("--cross-validate", help="Refit with each group left out.")] = False,
    as_json: Json = False,
    fresh: Fresh = False,
    no_detector: NoDetector = False,
) -> None:
    """Measure what is found, how early, and the false alarms."""
    from betimes.cli.evaluate import run_evaluate

    raise typer.Exit(run_evaluate(labels, model, cross_validate, as_json, fresh, not no_detector))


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
