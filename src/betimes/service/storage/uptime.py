"""This records for how long each camera was really watched."""

from collections.abc import Iterable

from betimes.service.storage.store import Store

_SLOT_SECONDS = 900  # every time zone's midnight begins one
_WRITE_SECONDS = 60.0


class Uptime:
    """This adds up each camera's seconds in the present quarter of an hour."""

    def __init__(self, store: Store) -> None:
        self._store, self._start, self._unwritten_for = store, 0, 0.0
        self._seconds: dict[str, float] = {}

    def add(self, cameras: Iterable[str], elapsed: float, now: float) -> None:
        if (start := int(now // _SLOT_SECONDS) * _SLOT_SECONDS) != self._start:
            self.write()
            self._start = start
            self._seconds = dict(
                self._store.rows("SELECT camera, seconds FROM watched WHERE start = ?", start)
            )
        for name in cameras:
            self._seconds[name] = min(self._seconds.get(name, 0.0) + elapsed, _SLOT_SECONDS)
        self._unwritten_for += elapsed
        if self._unwritten_for > _WRITE_SECONDS:
            self.write()

    def write(self) -> None:
        self._unwritten_for = 0.0
        for name, seconds in self._seconds.copy().items():
            key = "watched", str(self._start), name
            self._store.write(key, "REPLACE INTO watched VALUES (?, ?, ?)", self._start, name, seconds)


def hours_watched(store: Store, since: float, before: float) -> dict[str, float]:
    """Return the hours in which each camera had a picture and no problem."""
    chosen = "SELECT camera, sum(seconds) / 3600 FROM watched WHERE start >= ? AND start < ? GROUP BY camera"
    return dict(store.rows(chosen, since, before))
