"""Evidence is a folder: the original packets, an annotated copy, their hashes, and a cover sheet."""

from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import av
import pooch

from betimes.archive.excerpts import Excerpt, annotated, copy_packets
from betimes.archive.search import Search
from betimes.config.settings import Camera
from betimes.core.errors import BetimesError, InputError
from betimes.core.types import Frame
from betimes.report.html import write_page
from betimes.video.reader import file_and_track
from betimes.video.writer import ClipWriter

_COPIED_AS = {".mp4": ".mp4", ".mov": ".mov", ".ts": ".ts", ".avi": ".avi"}  # any other goes into Matroska


def write_evidence(search: Search, excerpts: Sequence[Excerpt], folder: Path, unmasked: bool = False) -> None:
    """Write a new folder. Originals show what privacy settings hide, so there they need `unmasked`."""
    if folder.exists():
        raise BetimesError(f"{folder} exists; evidence goes into a new folder")
    folder.absolute().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.absolute().parent) as scratch:
        (part := Path(scratch) / "evidence").mkdir(0o700)
        parts = [_written(search, each, part, number, unmasked) for number, each in enumerate(excerpts, 1)]
        hashes = {file.name: pooch.file_hash(file) for file in sorted(part.iterdir())}
        made = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
        write_page(
            part / "cover.html",
            "evidence.html",
            parts=parts,
            hashes=hashes,
            made=made,
            version=version("betimes"),
        )
        hashes["cover.html"] = pooch.file_hash(part / "cover.html")
        (part / "SHA256SUMS").write_text("".join(f"{digest}  {name}\n" for name, digest in hashes.items()))
        part.replace(folder)


def _written(search: Search, excerpt: Excerpt, folder: Path, number: int, unmasked: bool) -> dict[str, Any]:
    run, start, end, alerts = excerpt
    camera, end = search.view_of(run), min(end, run.duration or end)
    is_withheld = not unmasked and (camera.privacy == "skeleton" or bool(camera.zones_of("privacy")))
    with ClipWriter(folder / f"annotated-{number}.mp4") as writer:
        for frame in annotated(search, excerpt):
            writer.write(Frame(frame.time - start, frame.image))
    originals = []
    for at, segment in enumerate(run.between(start, end).segments, 1):
        file = file_and_track(segment.name)[0]
        own: dict[str, Any] = {
            "source": segment.name,
            "hash": pooch.file_hash(file) if file.is_file() else "",
            "copied": None,
        }
        if not is_withheld and file.is_file():
            own["copied"] = f"original-{number}-{at:03}{_COPIED_AS.get(file.suffix.lower(), '.mkv')}"
            try:
                began = copy_packets(
                    segment.name, start - segment.offset, end - segment.offset, folder / own["copied"]
                )
            except (av.FFmpegError, ValueError) as error:
                raise InputError(
                    f"{segment.name}: its packets cannot be copied ({error}); hand over the whole file"
                ) from None
            own["begins"] = _clock(run.start, segment.offset + began, camera)
        originals.append(own)
    return {
        "camera": run.camera,
        "from": _clock(run.start, start, camera),
        "to": _clock(run.start, end, camera),
        "is_timed": run.start is not None,
        "alerts": [
            (_clock(each.utc, 0, camera) if each.utc else f"{each.time:.1f} s", each) for each in alerts
        ],
        "annotated": f"annotated-{number}.mp4",
        "originals": originals,
        "is_withheld": is_withheld,
    }


def _clock(start: float | None, seconds: float, camera: Camera) -> str:
    if start is None:
        return f"{seconds:.1f} s into the recording"
    moment = datetime.fromtimestamp(start + seconds).astimezone(camera.zone)
    return f"{moment:%Y-%m-%d %H:%M:%S} {camera.time_zone or moment.tzname()} (UTC{moment:%z})"
