"""This decides which of a folder's files are footage."""

import os
import re
from collections.abc import Callable, Collection
from itertools import accumulate, pairwise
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
_LEAST_FRAMES, _WIDEST_STEP = 5, 10


def find_videos(
    path: str,
    suffixes: Collection[str] = VIDEO_SUFFIXES,
    is_video: Callable[[Path], bool] = lambda _: False,
    otherwise: Collection[str] = (),
) -> list[str]:
    """Return the path itself, or the videos anywhere below it. A folder of numbered pictures is one video.

    A file with one of the suffixes is always taken, so that a damaged one is reported. Any other is read.
    Files with the suffixes of `otherwise` are taken only if there is nothing else.
    """
    if not Path(path).is_dir():
        return [path]
    found: list[Path] = []
    for name, folders, names in os.walk(path):
        folder = Path(name)
        folders[:] = [each for each in folders if not each.startswith((".", "@eaDir", "$RECYCLE"))]
        files = [
            folder / each
            for each in names
            if not each.startswith(".") and not each.endswith(ANNOTATED_SUFFIX)
        ]
        own = [file for file in files if file.suffix.lower() in suffixes]
        # Beside videos, pictures are thumbnails. Beside either, text files are notes rather than tracks.
        footage = [file for file in own if file.suffix.lower() in VIDEO_SUFFIXES | PICTURE_SUFFIXES]
        footage += [
            file
            for file in files
            if file.suffix.lower() not in {*suffixes, *PICTURE_SUFFIXES} and is_video(file)
        ]
        found += footage or ([folder] if numbered_pictures(folder) else own)
    if not found and otherwise:
        return find_videos(path, otherwise)
    if not found:
        raise InputError(f"{path}: no video files or numbered pictures in this folder")
    return [str(file) for file in sorted(found)]


def numbered_pictures(folder: Path) -> list[tuple[int, Path]]:
    """Return the most pictures whose names differ only in numbers, in order, each with its frame's number."""
    runs: dict[str, dict[tuple[int, ...], Path]] = {}
    for file in folder.iterdir():
        numbers = tuple(map(int, re.findall(r"\d+", file.stem)))
        if numbers and file.suffix.lower() in PICTURE_SUFFIXES and not file.name.startswith("."):
            runs.setdefault(re.sub(r"\d+", "#", file.stem.lower()), {})[numbers] = file
    longest = sorted(max(runs.values(), key=len, default={}).items())
    if len(longest) < _LEAST_FRAMES:
        return []
    # The last number that changes is the count. It restarts where an earlier one changes, such as the second.
    count = max(at for at, column in enumerate(zip(*dict(longest), strict=True)) if len(set(column)) > 1)
    steps = [b[count] - a[count] if a[:count] == b[:count] else None for a, b in pairwise(dict(longest))]
    counted = [step for step in steps if step]
    if 2 * len(counted) < len(steps) or median(counted) > _WIDEST_STEP:
        return []
    frames = accumulate((step or 1 for step in steps), initial=longest[0][0][count])
    return [(frame, file) for frame, (_, file) in zip(frames, longest, strict=True)]
