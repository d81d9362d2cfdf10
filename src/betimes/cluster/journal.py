"""The journal keeps the finished parts of a long scan until all of it has been told."""

import hashlib
import shutil
from collections.abc import Iterable
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from betimes.core.files import write_text
from betimes.core.types import Alert
from betimes.perception.models.weights import cache_folder
from betimes.video.reader import file_and_track

_ALERTS = TypeAdapter(list[Alert])


class Journal:
    """A journal lets an interrupted scan on a cluster carry on where it stopped."""

    def __init__(self, settings: object) -> None:
        """Only a scan whose `settings` read the same can take it up."""
        self._folder = cache_folder() / "scans" / _mark(settings)

    def recall(self, names: Iterable[str]) -> list[Alert] | None:
        try:
            return _ALERTS.validate_json(self._file(names).read_bytes())
        except (OSError, ValidationError):
            return None

    def keep(self, names: Iterable[str], alerts: list[Alert]) -> None:
        write_text(self._file(names), _ALERTS.dump_json(alerts).decode())

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _file(self, names: Iterable[str]) -> Path:
        """A recording that has changed since is another one."""
        states = [
            (name, (stat := file_and_track(name)[0].stat()).st_size, stat.st_mtime_ns) for name in names
        ]
        return self._folder / f"{_mark(states)}.json"


def _mark(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:24]
