"""Scan a synthetic fall, and write a report."""

from pathlib import Path
from typing import Annotated

import typer

from betimes.cli.scan import run_scan
from betimes.cli.terminal import (
    notice,
)
from betimes.pipeline.planner import Planner
from betimes.pipeline.recordings import Recording
from betimes.synthetic.demo import write_video


def command(
    out: Annotated[Path, typer.Option(help="Where the video and the report go.")] = Path("betimes-demo"),
) -> None:
    out.mkdir(parents=True, exist_ok=True)
    notice("Drawing a synthetic scene: a figure walks, sits, stands, then falls.")
    write_video(out / "demo.mp4")
    raise typer.Exit(run_scan([str(out / "demo.mp4")], Planner(), Recording(), as_json=False, out=out))
