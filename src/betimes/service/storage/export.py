"""This packs incidents as one ZIP file: a table, every detail as JSON, and their snapshots and clips."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any
from zipfile import ZipFile

from betimes.service.storage.records import CLIP, SNAPSHOT, Incident
from betimes.service.storage.store import Store

_COLUMNS = (
    "id source kind began stage reason why confirmed acknowledged false_alarm held "
    "acknowledged_by outcome seconds_to_answer seconds_on_floor notes"
).split()
_PART_BYTES = 1 << 16


class _Pipe(io.RawIOBase):
    """A ZIP file is written into this, and taken out part by part."""

    def __init__(self) -> None:
        self.held = bytearray()

    def write(self, content: Any) -> int:
        self.held += content
        return len(content)

    def take(self, least: int = _PART_BYTES) -> Iterator[bytes]:
        if len(self.held) >= least:
            part, self.held = bytes(self.held), bytearray()
            yield part


def exported(
    store: Store,
    incidents: Iterable[Incident],
    may_show: Callable[[Incident], bool],
    details_of: Callable[[Incident], dict[str, Any]] = Incident.as_dict,
) -> Iterator[bytes]:
    """Yield the file in parts, as the incidents are read."""
    pipe: Any = _Pipe()
    with (
        TemporaryFile("w+", encoding="utf-8-sig", newline="") as table,
        ZipFile(pipe, "w", strict_timestamps=False) as archive,
    ):
        rows, media = csv.writer(table), list[Path]()
        rows.writerow(_COLUMNS)
        with archive.open("incidents.jsonl", "w", force_zip64=True) as lines:
            for incident in incidents:
                details = details_of(incident)
                lines.write(json.dumps(details).encode() + b"\n")
                details["notes"] = "\n".join(f"{note['by']}: {note['text']}" for note in details["notes"])
                rows.writerow(_as_text(details[column]) for column in _COLUMNS)
                if incident.files and may_show(incident):
                    media += (store.path(incident.id, suffix) for suffix in (SNAPSHOT, CLIP))
                yield from pipe.take()
        table.seek(0)
        yield from _copied(table.buffer, archive, "incidents.csv", pipe)
        for file in media:
            with suppress(FileNotFoundError):
                archive.write(file, file.name)
            yield from pipe.take()
    yield from pipe.take(1)


def _copied(source: Any, archive: ZipFile, name: str, pipe: _Pipe) -> Iterator[bytes]:
    with archive.open(name, "w", force_zip64=True) as entry:
        while part := source.read(_PART_BYTES):
            entry.write(part)
            yield from pipe.take()


def _as_text(value: object) -> object:
    """A spreadsheet would run a cell that begins like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
