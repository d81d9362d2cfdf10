"""This writes the page of `train --out`: a frame of each clip, with whoever was followed drawn on it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from betimes.core.types import Frame, FrameResult, Observation
from betimes.perception.io.track_files import extent_of, is_track_file
from betimes.report.drawing import Annotator
from betimes.report.html import inline_picture, write_page
from betimes.video.reader import open_video


class Shown(NamedTuple):
    """This is one clip's entry on the page."""

    caption: str
    flags: Sequence[str]
    video: Path
    observation: Observation
    subject: int | None  # None draws everyone


def write_training_page(folder: Path, clips: Iterable[Shown]) -> Path:
    page = folder / "training.html"
    write_page(page, "training.html", clips=[(clip.caption, clip.flags, _picture(clip)) for clip in clips])
    return page


def _picture(clip: Shown) -> str:
    tracks = tuple(track for track in clip.observation.tracks if clip.subject in (None, track.id))
    if is_track_file(clip.video):
        width, height = extent_of([clip.observation])
        frame = Frame(clip.observation.time, np.full((height + 16, width + 16, 3), 90, np.uint8))
    else:
        with open_video(clip.video) as video:
            frame = next(frame for frame in video if frame.time >= clip.observation.time)
    return inline_picture(
        Annotator().draw(frame, FrameResult(replace(clip.observation, tracks=tracks))), width=320
    )
