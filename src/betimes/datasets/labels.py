"""Read labels: a CSV, a folder of `LABEL/clip.mp4`, or a Label Studio export."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from betimes.config.fields import plain_name
from betimes.config.loading import unknown
from betimes.core.errors import BetimesError
from betimes.core.files import read_text, typed_path
from betimes.datasets.label_studio import read_tasks
from betimes.perception.io.track_files import KEYPOINT_SUFFIXES
from betimes.video.finding import VIDEO_SUFFIXES, find_videos

NOTHING = "none"
_COLUMNS = ("video", "label", "start", "end", "group")


@dataclass(frozen=True)
class Event:
    """An event is one labelled thing that happens in a clip."""

    label: str
    span: tuple[float, float] | None = None  # None: somewhere in the video


@dataclass
class Clip:
    """A clip is one labelled video."""

    name: str  # as the labels give it
    path: Path
    group: str = ""
    events: list[Event] = field(default_factory=list)


@dataclass(frozen=True)
class _Row:
    where: str
    video: str
    event: Event
    group: str = ""


def load_labels(path: Path, suffixes: Collection[str] = VIDEO_SUFFIXES) -> list[Clip]:
    if path.is_dir() and (path / "labels.csv").is_file():
        path = path / "labels.csv"
    if path.is_dir():
        clips = _clips(_folder_rows(path, suffixes), path)
    else:
        clips = _clips(_studio_rows(path) if path.suffix.lower() == ".json" else _csv_rows(path), path.parent)
    if not clips:
        raise BetimesError(f"{path}: no labelled video")
    return clips


def load_all(paths: Sequence[Path], renamed: Sequence[str] = ()) -> list[Clip]:
    """Several sets as one. `renamed` holds texts such as "kick,punch=assault"."""
    clips = [clip for path in paths for clip in load_labels(path)]
    for text in renamed:
        olds, _, new = text.partition("=")
        if not plain_name(new):
            raise BetimesError(f"write --relabel OLD,OLD=NEW, not {text!r}")
        for old in map(plain_name, olds.split(",")):
            if old not in labels_of(clips):
                raise BetimesError(unknown("label", old, labels_of(clips)))
            for clip in clips:
                events = [replace(e, label=plain_name(new)) if e.label == old else e for e in clip.events]
                clip.events = [event for event in events if event.label != NOTHING]
    return clips


def labels_of(clips: Iterable[Clip]) -> list[str]:
    return sorted({event.label for clip in clips for event in clip.events})


def _clips(rows: Iterable[_Row], folder: Path) -> list[Clip]:
    clips: dict[Path, Clip] = {}
    for row in rows:
        name = row.video.replace("\\", "/")
        path = typed_path(folder, name)
        clip = clips.setdefault(path.resolve(), Clip(name, path, row.group))
        if row.group and clip.group and row.group != clip.group:
            raise BetimesError(f"{row.where}: {name} is in two groups, {clip.group!r} and {row.group!r}")
        clip.group = clip.group or row.group
        if row.event.label != NOTHING:
            clip.events.append(row.event)
    return list(clips.values())


def _folder_rows(folder: Path, suffixes: Collection[str]) -> Iterator[_Row]:
    """In LABEL/GROUP/clip.mp4, the inner folder is the group."""
    for video in find_videos(
        str(folder), suffixes, otherwise=KEYPOINT_SUFFIXES if ".mp4" in suffixes else ()
    ):
        relative = Path(video).relative_to(folder)
        if len(relative.parts) < 2:
            raise BetimesError(f"{video}: move it into a folder named after its label, or after {NOTHING!r}")
        group = plain_name(relative.parts[1]) if len(relative.parts) > 2 else ""
        yield _Row(video, relative.as_posix(), Event(plain_name(relative.parts[0])), group)


def _studio_rows(file: Path) -> Iterator[_Row]:
    for task in read_tasks(file):
        events = [Event(plain_name(label), (start, end)) for label, start, end in task.spans] or [
            Event(NOTHING)
        ]
        yield from (_Row(str(file), task.video, event, plain_name(task.group)) for event in events)


def _csv_rows(file: Path) -> Iterator[_Row]:
    lines = io.StringIO(read_text(file))
    skipped, header, delimiter = _find_header(lines, file)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        where = f"{file}, line {skipped + reader.line_num}"
        if not any(cells) or [_column(cell) for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise BetimesError(f"{where}: more values than columns; quote any value that holds {delimiter!r}")
        row = dict.fromkeys(_COLUMNS, "") | dict(zip(header, cells, strict=False))
        if not row["video"] or not row["label"]:
            raise BetimesError(f"{where}: a row needs a video and a label ({NOTHING!r} if nothing happens)")
        event = Event(plain_name(row["label"]), _span(row["start"], row["end"], where))
        yield _Row(where, row["video"], event, plain_name(row["group"]))


def _find_header(lines: Iterable[str], file: Path) -> tuple[int, list[str], str]:
    """Its line number, names and delimiter. A spreadsheet may put a title above it."""
    for number, line in enumerate(lines, 1):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [_column(cell) for cell in cells]
            if {"video", "label"} <= set(names):
                return number, names, delimiter
    raise BetimesError(f"{file}: no header line; it should read {','.join(_COLUMNS)}")


def _column(text: str) -> str:
    return "video" if plain_name(text) in ("image", "file") else plain_name(text)


def _span(start: str, end: str, where: str) -> tuple[float, float] | None:
    if not start and not end:
        return None
    if not start or not end:
        raise BetimesError(f"{where}: give both start and end, or neither")
    span = seconds_in(start, where), seconds_in(end, where)
    if span[0] >= span[1]:
        raise BetimesError(f"{where}: the end, {end}, is not after the start, {start}")
    return span


def seconds_in(text: str, where: str) -> float:
    if not re.fullmatch(r"\d+(:[0-5]?\d){1,2}([.,]\d*)?|(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d\d?)?", text):
        raise BetimesError(
            f"{where}: {text!r} is not a time; write seconds (62.5) or minutes:seconds (1:02.5)"
        )
    parts = reversed(text.replace(",", ".").split(":"))
    return math.fsum(float(part) * 60**place for place, part in enumerate(parts))
