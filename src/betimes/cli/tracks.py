"""Export a video's tracks, as MOT boxes or COCO keypoints."""

from pathlib import Path
from typing import Annotated

import typer

from betimes.api.files import analyse
from betimes.cli import options
from betimes.cli.terminal import say
from betimes.core.errors import BetimesError
from betimes.perception.io.track_files import has_boxes_only


def command(
    path: Annotated[str, typer.Argument(help="A video.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="FILE.txt for MOT, or FILE.json for COCO.")],
    detect: options.Detect = "",
    model: options.ModelFile = None,
    config: options.Config = None,
    camera: options.CameraName = None,
    fps: options.Fps = None,
) -> None:
    if not has_boxes_only(output) and output.suffix.lower() != ".json":
        raise BetimesError(f"{output}: end its name in .txt for MOT, or in .json for COCO")
    if output.exists():
        raise BetimesError(f"{output} exists; give -o another name")
    result = analyse(path, detect, model, config=config, camera=camera, fps=fps)
    (result.to_mot if has_boxes_only(output) else result.to_coco)(output)
    say(f"Tracks: {output}")
