"""The trail records who viewed, answered, exported or changed what."""

import time
import uuid
from typing import Any

from betimes.core.types import iso_time
from betimes.service.storage.store import Store

_VIEW_SECONDS = 600.0  # within which viewing one thing again is the same viewing


class Trail:
    """Entries are only ever added, until they expire."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._viewed: dict[tuple[str, str, str], float] = {}

    def add(self, who: str, action: str, subject: str = "") -> None:
        entry = time.time(), who, action, subject
        self._store.write(("trail", uuid.uuid4().hex), "INSERT INTO trail VALUES (?, ?, ?, ?)", *entry)

    def add_once(self, who: str, action: str, subject: str = "") -> None:
        """Add what may be repeated many times a second, such as fetching a live picture."""
        now, key = time.monotonic(), (who, action, subject)
        if now - self._viewed.get(key, -_VIEW_SECONDS) >= _VIEW_SECONDS:
            recent = {each: at for each, at in self._viewed.copy().items() if now - at < _VIEW_SECONDS}
            self._viewed = recent | {key: now}
            self.add(*key)

    def newest(self, limit: int, before: int | None = None) -> list[dict[str, Any]]:
        """Return the newest entries, or those before the one of that number."""
        chosen = "SELECT rowid, * FROM trail WHERE rowid < ? ORDER BY rowid DESC LIMIT ?"
        return [
            {"number": number, "at": iso_time(at), "who": who, "action": action, "subject": subject}
            for number, at, who, action, subject in self._store.rows(chosen, before or 2**62, limit)
        ]
