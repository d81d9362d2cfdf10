"""This decides which of a folder's files are footage."""

import os
import re
from collections.abc import Collection
from itertools import pairwise
from pathlib import Path
from statistics import median

from betimes.core.errors import InputError

VIDEO_SUFFIXES = frozenset(
    (
        ".264 .265 .3gp .asf .avi .dav .flv .h264 .h265 .hevc .m2ts .m4v .mjpeg .mjpg .mkv .mov .mp4 .mpeg "
        ".mpg .mts .mxf .ogv .ts .vob .webm .wmv"
    ).split()
)
PICTURE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})
ANNOTATED_SUFFIX = ".annotated.mp4"  # our own output, which a folder's next scan must not take for footage
_NUMBERED = re.compile(r"(.*?)(\d+)(\D*)")
_LEAST_FRAMES, _WIDEST_STEP = 5, 10


def find_videos(path: str, suffixes: Collection[str] = VIDEO_SUFFIXES) -> list[str]:
    """The path itself, or the videos anywhere below it. A folder of numbered pictures is one video."""
    if not Path(path).is_dir():
        return [path]
    found: list[Path] = []
    for name, folders, names in os.walk(path):
        folder = Path(name)
        folders[:] = [each for each in folders if not each.startswith((".", "@eaDir", "$RECYCLE"))]
        own = [
            folder / each
            for each in names
            if Path(each).suffix.lower() in suffixes
            if not each.startswith(".") and not each.endswith(ANNOTATED_SUFFIX)
        ]
        # Beside videos, pictures are thumbnails. Beside either, text files are notes rather than tracks.
        footage = [file for file in own if file.suffix.lower() in VIDEO_SUFFIXES | PICTURE_SUFFIXES]
        found += footage or ([folder] if numbered_pictures(folder) else own)
    if not found:
        raise InputError(f"{path}: no video files or numbered pictures in this folder")
    return [str(file) for file in sorted(found)]


def numbered_pictures(folder: Path) -> list[tuple[int, Path]]:
    """The longest run of pictures whose names differ only in a count, in its order."""
    runs: dict[tuple[str, str], dict[int, Path]] = {}
    for file in folder.iterdir():
        parts = _NUMBERED.fullmatch(file.stem)
        if parts and file.suffix.lower() in PICTURE_SUFFIXES and not file.name.startswith("."):
            runs.setdefault((parts[1].lower(), parts[3].lower()), {})[int(parts[2])] = file
    longest = sorted(max(runs.values(), key=len, default={}).items())
    steps = [later - earlier for (earlier, _), (later, _) in pairwise(longest)]
    return longest if len(longest) >= _LEAST_FRAMES and median(steps) <= _WIDEST_STEP else []
