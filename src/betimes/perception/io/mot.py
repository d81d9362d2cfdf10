"""Read another tracker's output, in the MOTChallenge format, as observations."""

import configparser
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from betimes.core import limits
from betimes.core.errors import BetimesError, InputError
from betimes.core.files import read_text
from betimes.core.types import JOINT_COUNT, UNKNOWN_SIZE, Floats, Observation, Sort, Track

_FLOW_SECONDS = 0.12
# MOTChallenge's classes, but for 2, which is an object as in CAVIAR.
_SORTS: dict[float, Sort] = {-1: "person", 1: "person", 2: "object", 3: "vehicle", 5: "vehicle"}
# Trackers such as BoxMOT write COCO's classes instead, in which alone there is a 0.
_COCO_SORTS: dict[float, Sort] = {0: "person", 24: "object", 26: "object", 28: "object"}
_COCO_SORTS |= {2: "vehicle", 3: "vehicle", 5: "vehicle", 7: "vehicle"}


class TrackFile:
    """A track file has rows of frame, id, left, top, width, height and, optionally, confidence and class."""

    def __init__(
        self, path: str | Path, rate: float | None = None, size: tuple[int, int] | None = None
    ) -> None:
        self.name = str(path)
        self._frames: dict[int, dict[int, Floats]] = defaultdict(dict)
        self._sorts: dict[int, Sort] = {}
        self._read(Path(path))
        sequence = _sequence_info(Path(path))
        if not (rate := rate or sequence.get("framerate")):
            raise InputError(f"{path}: a track file needs its frame rate; give --fps")
        if not size and {"imwidth", "imheight"} <= sequence.keys():
            size = int(sequence["imwidth"]), int(sequence["imheight"])
        self.rate, self.size = rate, size
        self._first = min(*self._frames, 1)
        if max(self._frames) > limits.TRACK_FRAMES:
            raise InputError(
                f"{path}: frame {max(self._frames)} is over the limit of {limits.TRACK_FRAMES:,}"
            )
        if problem := limits.overcrowded(max(map(len, self._frames.values()))) or limits.oversize(
            *size or (1, 1)
        ):
            raise InputError(f"{path}: {problem}")
        self.duration = (max(self._frames) - self._first) / rate

    def __iter__(self) -> Iterator[Observation]:
        unseen = np.full((JOINT_COUNT, 3), np.nan)
        back = max(round(_FLOW_SECONDS * self.rate), 1)
        for frame in range(self._first, max(self._frames) + 1):
            tracks = []
            for id, xyxy in self._frames.get(frame, {}).items():
                # The box's edges stand in for the pixels that optical flow would follow.
                edges = (
                    (xyxy - self._frames.get(frame - back, {}).get(id, np.nan)).reshape(2, 2)
                    * self.rate
                    / back
                )
                tracks.append(
                    Track(
                        id,
                        xyxy,
                        unseen,
                        np.array([edges.min(axis=0), edges.mean(axis=0), edges.max(axis=0)]),
                        True,
                        sort=self._sorts[id],
                    )
                )
            yield Observation((frame - self._first) / self.rate, self.size or UNKNOWN_SIZE, ()).showing(
                tracks
            )

    def _read(self, path: Path) -> None:
        try:
            lines = read_text(path).splitlines()
        except BetimesError as error:
            raise InputError(str(error)) from None
        rows: list[list[float]] = []
        for number, line in enumerate(lines, 1):
            cells = re.split(r"\s*[,;]\s*|\s+", line.replace('"', "").strip(" \t,;"))
            if not re.match(r"-?\d", cells[0]) and (not rows or not cells[0] or line.startswith("#")):
                continue  # a header, a comment or an empty line
            try:
                frame, id, left, top, width, height, *rest = values = [float(cell) for cell in cells]
                if (
                    not all(map(math.isfinite, values))
                    or frame % 1
                    or id % 1
                    or min(frame, width, height) < 0
                ):
                    raise ValueError
            except ValueError:
                raise InputError(f"{path}, line {number}: not frame,id,left,top,width,height") from None
            if id < 0:
                raise InputError(f"{path}, line {number}: these are detections, with no track ids")
            rows.append(values)
        sorts = _COCO_SORTS if any(len(row) == 9 and row[7] == 0 for row in rows) else _SORTS
        for frame, id, left, top, width, height, *rest in rows:
            # Of nine columns, the seventh says if a row counts, and the eighth gives its class.
            in_frame = self._frames[int(frame)]
            if sort := "person" if len(rest) != 3 else sorts.get(rest[1]) if rest[0] else None:
                self._sorts[int(id)] = sort
                in_frame[int(id)] = np.array([left, top, left + width, top + height])
        if not self._frames:
            raise InputError(f"{path}: not a video, and holds no MOT tracks")
        if not self._sorts:
            raise InputError(
                f"{path}: every row has a confidence of 0, or a class that is no person, object or vehicle"
            )


def _sequence_info(path: Path) -> dict[str, float]:
    """MOTChallenge keeps seqinfo.ini beside the folder of a sequence's tracks."""
    info = configparser.ConfigParser()
    try:
        info.read([path.parent.parent / "seqinfo.ini", path.parent / "seqinfo.ini"], encoding="utf-8-sig")
        keys = [key for key in ("framerate", "imwidth", "imheight") if info.has_option("Sequence", key)]
        return {key: info.getfloat("Sequence", key) for key in keys}
    except (configparser.Error, ValueError):
        raise InputError(f"{path}: its seqinfo.ini cannot be read") from None
