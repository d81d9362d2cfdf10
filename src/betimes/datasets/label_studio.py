"""Read Label Studio's timeline labels, from its JSON or JSON-MIN export."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qs, unquote, urlsplit

from betimes.core.errors import BetimesError
from betimes.core.files import read_text
from betimes.video.finding import VIDEO_SUFFIXES
from betimes.video.reader import VideoFile

_UPLOAD_PREFIX = re.compile(r"^[0-9a-f]{8}-")


class Task(NamedTuple):
    """A task is one video of an export, with its labelled spans."""

    video: str
    group: str
    spans: list[tuple[str, float, float]]  # label, start, end


def read_tasks(file: Path) -> Iterator[Task]:
    """The tasks that someone has finished. Their videos are looked for beside the export, never fetched."""
    try:
        tasks = json.loads(read_text(file))
        for task in tasks if isinstance(tasks, list) else [tasks]:
            if (regions := _regions(task)) is not None:
                yield _task(task.get("data", task), regions, file)
    except json.JSONDecodeError as error:
        raise BetimesError(f"{file}, line {error.lineno}: not JSON: {error.msg}") from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise BetimesError(f"{file}: not a Label Studio export of timeline labels") from None


def _regions(task: dict[str, Any]) -> list[dict[str, Any]] | None:
    if "data" not in task:
        lists = [value for value in task.values() if isinstance(value, list)]
        regions = [
            region for values in lists for region in values if isinstance(region, dict) and "ranges" in region
        ]
        return regions if regions or task["annotation_id"] else None
    finished = [
        annotation for annotation in task.get("annotations", []) if not annotation.get("was_cancelled")
    ]
    if not finished:
        return None
    chosen = max(
        finished, key=lambda annotation: (bool(annotation.get("ground_truth")), annotation.get("id", 0))
    )
    return [result["value"] for result in chosen["result"] if result["type"] == "timelinelabels"]


def _task(data: dict[str, Any], regions: list[dict[str, Any]], file: Path) -> Task:
    addresses = [_path_of(value) for value in data.values() if isinstance(value, str)]
    wanted = next((path for path in addresses if path.suffix.lower() in VIDEO_SUFFIXES), None)
    if not wanted:
        raise BetimesError(f"{file}: a task names no video")
    video = _find(wanted, file)
    rate = data.get("fps") or data.get("frameRate")
    if regions and not rate:
        with VideoFile(file.parent / video) as opened:
            rate = opened.rate
    spans = [
        (
            label,
            (frames["start"] - 1) / float(rate or 1),
            frames["end"] / float(rate or 1),
        )  # from 1, ends included
        for region in regions
        for label in region.get("timelinelabels", [])
        for frames in region["ranges"]
    ]
    return Task(video, str(data.get("group") or ""), spans)


def _path_of(address: str) -> Path:
    parts = urlsplit(address)
    return Path(parse_qs(parts.query)["d"][0] if "local-files" in parts.path else unquote(parts.path))


def _find(wanted: Path, file: Path) -> str:
    """The file of that name below the export. An upload gains a prefix, and loses its spaces."""
    names = {wanted.name, _UPLOAD_PREFIX.sub("", wanted.name)}
    found = [
        path
        for path in file.parent.rglob(f"*{wanted.suffix}")
        if {path.name, path.name.replace(" ", "_")} & names
    ]
    if len(found) > 1:
        found = [path for path in found if path.parent.name == wanted.parent.name] or found
    if len(found) != 1:
        problem = "several files match" if found else "cannot find"
        raise BetimesError(f"{file}: {problem} {wanted.name} in or below its folder")
    return found[0].relative_to(file.parent).as_posix()
