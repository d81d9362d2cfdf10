"""Read a picture, or a folder of numbered ones as a video."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import cv2
import numpy as np

from betimes.core import limits
from betimes.core.errors import InputError
from betimes.core.types import Frame, Image
from betimes.video.damage import Damage
from betimes.video.finding import PICTURE_SUFFIXES, numbered_pictures

log = logging.getLogger(__name__)

ASSUMED_RATE = 25.0


def read_picture(path: Path) -> Image | None:
    """None if its name is not that of a picture."""
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        return None
    content = np.fromfile(path, np.uint8) if path.is_file() else np.empty(0, np.uint8)
    if not content.size or (picture := cv2.imdecode(content, cv2.IMREAD_COLOR)) is None:
        raise InputError(f"{path}: missing, damaged or not a picture")
    return picture


class PictureFolder:
    """Each number is one frame later, so a missing picture is a dropped frame."""

    def __init__(self, folder: Path, rate: float | None) -> None:
        self._folder, self._files = folder, numbered_pictures(folder)
        if not self._files:
            raise InputError(f"{folder}: no numbered pictures in this folder")
        pictures = sum(
            file.suffix.lower() in PICTURE_SUFFIXES and not file.name.startswith(".")
            for file in folder.iterdir()
        )
        if others := pictures - len(self._files):
            log.warning("%s: %d pictures are named unlike the rest, and are not read.", folder, others)
        self.rate, self.is_rate_assumed = rate or ASSUMED_RATE, not rate
        self.duration = (self._files[-1][0] - self._files[0][0]) / self.rate

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """It holds nothing open."""

    def __iter__(self) -> Iterator[Frame]:
        damage = Damage()
        for number, file in self._files:
            time = (number - self._files[0][0]) / self.rate
            try:
                image = read_picture(file)
            except InputError:
                damage.begin()
                continue
            assert image is not None
            if problem := limits.oversize(*image.shape[1::-1]):
                raise InputError(f"{self._folder}: {problem}")
            damage.resume(time)
            yield Frame(time, image)
        if told := damage.told(self.duration):
            raise InputError(f"{self._folder}: {told}")
