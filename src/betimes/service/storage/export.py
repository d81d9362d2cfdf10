"""This packs incidents as one ZIP file: a table, every detail as JSON, and their snapshots and clips."""

import csv
import io
import json
from collections.abc import Callable, Iterable
from typing import IO
from zipfile import ZipFile

from betimes.service.storage.records import CLIP, SNAPSHOT, Incident
from betimes.service.storage.store import Store

_COLUMNS = "id source kind began stage reason why confirmed acknowledged false_alarm held".split()


def export_incidents(
    store: Store, incidents: Iterable[Incident], target: IO[bytes], may_show: Callable[[Incident], bool]
) -> int:
    table, lines = io.StringIO(), []
    rows = csv.writer(table)
    rows.writerow(_COLUMNS)
    with ZipFile(target, "w", strict_timestamps=False) as archive:
        for incident in incidents:
            details = incident.as_dict()
            rows.writerow(_as_text(details[column]) for column in _COLUMNS)
            lines.append(json.dumps(details) + "\n")
            for file in (
                store.path(incident.id, suffix) for suffix in (SNAPSHOT, CLIP) if may_show(incident)
            ):
                if file.is_file():
                    archive.write(file, file.name)
        archive.writestr("incidents.csv", table.getvalue().encode("utf-8-sig"))
        archive.writestr("incidents.jsonl", "".join(lines))
    return len(lines)


def _as_text(value: object) -> object:
    """A spreadsheet would run a cell that begins like a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value
