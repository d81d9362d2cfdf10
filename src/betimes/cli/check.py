"""`betimes check`."""

from pathlib import Path

import cv2
import numpy as np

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


def run_check(
    config: Path, model: Path | None, camera_name: str | None, footage: Path | None, out: Path
) -> int:
    planner, failed = Planner(config, model, camera=camera_name), False
    for number, camera in enumerate(planner.cameras or [Camera()], 1):
        say(f"{camera.name}: watches for {', '.join(planner.plan_for(camera).kinds)}")
        try:
            Trust.of(planner.folder, camera.ca_file, camera.verify)
        except BetimesError as error:
            raise BetimesError(f"camera {camera.name!r}: {error}") from None
        if not camera.zones and not camera.lines:
            continue
        try:
            image = _first_frame(
                footage or _own_footage(planner.folder, camera), must_exist=footage is not None
            )
        except InputError as error:
            complain(error)
            image, failed = None, True
        frame = Masks(camera).blank(Frame(0.0, _BLANK if image is None else image))
        drawn = Annotator(camera).draw(
            frame, FrameResult(Observation(0.0, (frame.image.shape[1], len(frame.image)), ()))
        )
        out.mkdir(parents=True, exist_ok=True)
        (picture := out / f"{number}-{safe_name(camera.name)}.png").write_bytes(
            cv2.imencode(".png", drawn)[1].tobytes()
        )
        say(f"  zones drawn{' on grey (give --frame for footage)' if image is None else ''}: {picture}")
    say(f"{config}: no mistakes.")
    return int(failed)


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
