"""List every mistake in a settings file, and draw its zones."""

from pathlib import Path
from typing import Annotated

import cv2
import numpy as np
import typer

from betimes.cli import options
from betimes.cli.terminal import complain, say
from betimes.config.address import is_address
from betimes.config.settings import Camera
from betimes.config.trust import Trust
from betimes.core.errors import BetimesError, InputError
from betimes.core.files import safe_name, typed_path
from betimes.core.types import Frame, FrameResult, Observation
from betimes.perception.preprocess.masks import Masks
from betimes.pipeline.planner import Planner
from betimes.report.drawing import Annotator
from betimes.video.finding import PICTURE_SUFFIXES, VIDEO_SUFFIXES, find_videos
from betimes.video.pictures import read_picture
from betimes.video.reader import open_video

_BLANK = np.full((360, 640, 3), 90, np.uint8)


def command(
    config: Annotated[Path, typer.Argument(help="A site's settings, in TOML.")],
    model: options.ModelFile = None,
    camera: options.CameraName = None,
    frame: Annotated[
        Path | None, typer.Option(help="A video or picture to draw on, in place of the source.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Where the pictures go.")] = Path("betimes-check"),
) -> None:
    planner, failed = Planner(config, model, camera=camera), False
    for number, each in enumerate(planner.cameras or [Camera()], 1):
        say(f"{each.name}: watches for {', '.join(planner.plan_for(each).kinds)}")
        try:
            Trust.of(planner.folder, each.ca_file, each.verify)
        except BetimesError as error:
            raise BetimesError(f"camera {each.name!r}: {error}") from None
        if not each.zones and not each.lines:
            continue
        try:
            image = _first_frame(frame or _own_footage(planner.folder, each), must_exist=frame is not None)
        except InputError as error:
            complain(error)
            image, failed = None, True
        shown = Masks(each).blank(Frame(0.0, _BLANK if image is None else image))
        drawn = Annotator(each).draw(
            shown, FrameResult(Observation(0.0, (shown.image.shape[1], len(shown.image)), ()))
        )
        out.mkdir(parents=True, exist_ok=True)
        (picture := out / f"{number}-{safe_name(each.name)}.png").write_bytes(
            cv2.imencode(".png", drawn)[1].tobytes()
        )
        say(f"  zones drawn{' on grey (give --frame for footage)' if image is None else ''}: {picture}")
    say(f"{config}: no mistakes.")
    raise typer.Exit(int(failed))


def _own_footage(folder: Path, camera: Camera) -> Path:
    """Its source may be a file, a folder or a pattern."""
    if is_address(camera.source):
        return folder
    source = typed_path(folder, camera.source)
    pattern = source / "*" if source.is_dir() else source
    found = [source] if source.is_file() else sorted(pattern.parent.glob(pattern.name))
    return next(
        (
            file
            for file in found
            if camera.source and file.suffix.lower() in VIDEO_SUFFIXES | PICTURE_SUFFIXES
        ),
        source,
    )


def _first_frame(path: Path, must_exist: bool) -> np.ndarray | None:
    if not must_exist and not path.is_file():
        return None
    if (picture := read_picture(path)) is not None:
        return picture
    with open_video(find_videos(str(path))[0]) as video:
        return next(iter(video)).image
