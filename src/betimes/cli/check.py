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
from betimes.core.errors import BetimesError
from betimes.core.files import safe_name, typed_path
from betimes.core.types import Frame, FrameResult, Image, Observation
from betimes.perception.preprocess.masks import Masks
from betimes.perception.preprocess.rotation import rotated
from betimes.pipeline.planner import Planner
from betimes.report.drawing import Annotator
from betimes.service.coverage import gaps_in
from betimes.video.feed import first_frame
from betimes.video.finding import PICTURE_SUFFIXES, VIDEO_SUFFIXES, find_videos
from betimes.video.pictures import read_picture
from betimes.video.reader import open_video
from betimes.video.sources import is_live, open_source

_BLANK = np.full((360, 640, 3), 90, np.uint8)


def command(
    config: Annotated[Path, typer.Argument(help="A site's settings, in TOML.")],
    model: options.ModelFile = None,
    camera: options.CameraName = None,
    frame: Annotated[
        Path | None, typer.Option(help="A video or picture to draw on, in place of the source.")
    ] = None,
    out: Annotated[Path, typer.Option(help="Where the pictures go.")] = Path("betimes-check"),
    connect: Annotated[bool, typer.Option(help="Open each camera's stream.")] = True,
) -> None:
    planner, status = Planner(config, model, camera=camera), 0
    site = planner.settings.site
    if not site.model_fields_set - {"format"}:
        raise BetimesError(f"{config}: it holds no settings; add [[cameras]] with a name and a source")
    for number, each in enumerate(planner.cameras or [Camera()], 1):
        plan = planner.plan_for(each)
        say(f"{each.name}: watches for {', '.join(plan.kinds)}")
        try:
            trust = Trust.of(planner.folder, each.ca_file, each.verify)
        except BetimesError as error:
            raise BetimesError(f"camera {each.name!r}: {error}") from None
        for gap in gaps_in(plan, site.outputs):
            complain(f"camera {each.name!r}: {gap}")
            status = 2
        image = None
        try:
            if connect and is_live(each.source):
                image = first_frame(
                    open_source(each.source, planner.folder, each.username, each.password, trust)
                ).image
                say(f"  its stream opens, at {image.shape[1]} x {len(image)}")
            if frame or (image is None and (each.zones or each.lines)):
                image = _first_frame(
                    frame or _own_footage(planner.folder, each), must_exist=frame is not None
                )
        except BetimesError as error:
            complain(f"camera {each.name!r}: {error}")
            status = max(status, 1)
        if each.zones or each.lines:
            picture = _draw(each, image, out / f"{number}-{safe_name(each.name)}.png")
            say(f"  zones drawn{' on grey (give --frame for footage)' if image is None else ''}: {picture}")
    if status:
        raise typer.Exit(status)
    is_unheard = not site.outputs and any(is_live(each.source) for each in planner.cameras)
    verdict = "there is no output, so alerts show only in the console" if is_unheard else "no mistakes"
    say(f"{config}: {verdict}.")


def _draw(camera: Camera, image: Image | None, file: Path) -> Path:
    shown = Masks(camera).blank(
        Frame(0.0, _BLANK) if image is None else rotated(Frame(0.0, image), camera.rotate)
    )
    drawn = Annotator(camera).draw(shown, FrameResult(Observation(0.0, shown.size, ())))
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(cv2.imencode(".png", drawn)[1].tobytes())
    return file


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
