"""The store keeps incidents, their files and the outbox."""

import logging
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from heapq import merge
from itertools import islice
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from betimes.core.errors import BetimesError
from betimes.service.storage import database, listing
from betimes.service.storage.records import CLIP, SNAPSHOT, TRACKS, Incident, Message, Query

_LEAST_FREE_BYTES = 20_000_000  # pictures never take the last of a disk
SHIFT_NOTE = "shift"  # the seconds by which the clock has been set, in all
_PAGE = 200
_RETRY_SECONDS = 3.0

log = logging.getLogger(__name__)


class Store:
    """A store is one folder. What its disk will not take stays in memory until it does."""

    def __init__(self, folder: Path, must_work: bool = True) -> None:
        """Unless it must work, no failure is raised: it says what is wrong, and goes on in memory."""
        self.folder, self._file, self._must_work = folder, folder / database.FILE_NAME, must_work
        self.set_aside: Path | None = None  # a damaged file that it has replaced
        self._lock, self._empty = threading.RLock(), database.stand_in()
        self._unwritten: dict[tuple[str, ...], tuple[str, tuple[object, ...]]] = {}
        self._unsaved: dict[str, Incident] = {}
        self._connection: sqlite3.Connection | None = None
        self._error: str | None = None
        self._retry_at = 0.0
        self.missed_reads = False  # so what it holds must be read again once it works
        if must_work:
            self._connect()
        else:
            self.set_note("opened", "")  # only a write shows that it is read-only

    def _connect(self) -> None:
        self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not self._file.exists():
            self._file.touch(0o600)
        try:
            self._connection = database.connect(self._file, checks=not self._must_work)
        except database.Damaged:
            if self._must_work:
                raise
            self.set_aside = database.set_aside(self._file)
            self._file.touch(0o600)
            self._connection = database.connect(self._file)

    @classmethod
    def existing(cls, folder: Path) -> "Store":
        if not (folder / database.FILE_NAME).is_file():
            raise BetimesError(f"{folder}: nothing has been stored here yet")
        return cls(folder)

    @property
    def problem(self) -> str | None:
        if not os.path.exists(self._file):  # noqa: PTH110 - `Path.exists` raises if it may not be read
            return (
                f"it cannot be written ({self._error})"
                if self._error
                else "its folder has gone, so nothing is being stored"
            )
        if shutil.disk_usage(self.folder).free < _LEAST_FREE_BYTES:
            return "the disk is full, so no clips are being stored"
        return self._error and f"it cannot be written ({self._error})"

    def save(self, incident: Incident | None, messages: Iterable[tuple[str, Message]] = ()) -> None:
        """In one transaction: an incident, and the messages that it owes to outputs of these names."""
        with self._lock:
            if incident:
                self._unsaved[incident.id] = incident.model_copy(deep=True)
                flags = incident.confirmation is not None, incident.is_settled
                row = (
                    incident.id,
                    incident.began_at,
                    *flags,
                    incident.model_dump_json(),
                    *listing.values_of(incident),
                )
                self._unwritten["incident", incident.id] = (
                    f"REPLACE INTO incidents VALUES ({', '.join('?' * len(row))})",
                    row,
                )
            for output, message in messages:
                entry = output, message.id, message.model_dump_json()
                self._unwritten["outbox", output, message.id] = "REPLACE INTO outbox VALUES (?, ?, ?)", entry
            self.flush(only_if_due=True)

    def mark_sent(self, output: str, message: Message) -> None:
        self.write(
            ("outbox", output, message.id),
            "DELETE FROM outbox WHERE output = ? AND id = ?",
            output,
            message.id,
        )

    def set_note(self, name: str, value: str) -> None:
        self.write(("note", name), "REPLACE INTO notes VALUES (?, ?)", name, value)

    def flush(self, only_if_due: bool = False) -> None:
        """Write what waits. After a failure it is not due for a while, since a locked file takes a second."""
        with self._lock:
            if not self._unwritten or (only_if_due and time.monotonic() < self._retry_at):
                return
            try:
                if not self._connection:
                    self._connect()
                if not self._connection:
                    raise sqlite3.OperationalError("the disk is full")
                with self._connection:
                    for statement, values in self._unwritten.values():
                        self._connection.execute(statement, values)
            except (sqlite3.Error, OSError, BetimesError) as error:
                self._fail(error)
            else:
                self._unwritten, self._unsaved, self._error, self._retry_at = {}, {}, None, 0.0

    def shift(self, seconds: float) -> None:
        """Keep every incident's age as it is, although the clock has been set by so much."""
        with self._lock:
            self.set_note(SHIFT_NOTE, str(float(self.note(SHIFT_NOTE) or 0) + seconds))
            moved = "stored_at = stored_at + ?, record = json_set(record, '$.stored_at', stored_at + ?)"
            self.write(("shift", str(time.monotonic())), f"UPDATE incidents SET {moved}", seconds, seconds)

    def _fail(self, error: Exception) -> None:
        self._error = (
            error.strerror if isinstance(error, OSError) else str(error).removeprefix(f"{self._file}: ")
        )
        self._retry_at = time.monotonic() + _RETRY_SECONDS

    def reserve_room(self) -> None:
        with self._lock:
            if self._connection and not self._error:
                database.reserve_room(self._connection)

    def note(self, name: str) -> str | None:
        return next(iter(self._read("SELECT value FROM notes WHERE name = ?", name)), None)

    def unsent(self, output: str) -> list[Message]:
        texts = self._read("SELECT message FROM outbox WHERE output = ? ORDER BY rowid", output)
        return list(map(Message.model_validate_json, texts))

    def get(self, incident_id: str) -> Incident | None:
        with self._lock:
            if incident_id in self._unsaved:
                return self._unsaved[incident_id].model_copy(deep=True)
            return next(self._incidents("id = ?", incident_id), None)

    def unsettled(self) -> list[Incident]:
        return list(self._incidents("NOT is_settled ORDER BY began_at"))

    def find(self, query: Query, limit: int | None = None) -> Iterator[Incident]:
        """Newest first."""
        unsaved = self._unsaved.copy()
        saved = (
            incident
            for incident in self._newest_first(query, min(limit or _PAGE, _PAGE))
            if incident.id not in unsaved
        )
        recent = sorted(unsaved.values(), key=lambda incident: -incident.began_at)
        return islice(filter(query.matches, merge(saved, recent, key=lambda i: -i.began_at)), limit)

    def path(self, incident_id: str, suffix: str) -> Path:
        return self.folder / "media" / f"{incident_id}{suffix}"

    def write_file(self, incident_id: str, suffix: str, write: Callable[[Path], object]) -> int | None:
        """Its size, or None if the disk would not take it."""
        file = self.path(incident_id, suffix)
        # Written apart, so that a crash leaves an earlier file whole.
        part = file.with_name(f".part{threading.get_ident()}{suffix}")
        try:
            if shutil.disk_usage(self.folder).free < _LEAST_FREE_BYTES:
                return None
            file.parent.mkdir(mode=0o700, exist_ok=True)
            write(part)
            return part.replace(file).stat().st_size
        except OSError:
            with suppress(OSError):
                part.unlink()
            return None

    def keep_snapshot(self, incident: Incident, jpeg: bytes) -> None:
        if size := self.write_file(incident.id, SNAPSHOT, lambda file: file.write_bytes(jpeg)):
            incident.files[SNAPSHOT] = size

    def remove_files(self, incident_id: str) -> None:
        for suffix in (SNAPSHOT, CLIP, TRACKS):
            self.path(incident_id, suffix).unlink(missing_ok=True)

    def remove(self, incident_id: str) -> None:
        self.remove_files(incident_id)
        self.write(("incident", incident_id), "DELETE FROM incidents WHERE id = ?", incident_id)

    def _newest_first(self, query: Query, size: int) -> Iterator[Incident]:
        """A page at a time, so that no reader keeps an alert from being written."""
        (condition, values), last = listing.condition_of(query), (query.before, "")
        chosen = f"{condition} AND (began_at, id) < (?, ?) ORDER BY began_at DESC, id DESC LIMIT {size}"
        table = f"incidents INDEXED BY {listing.index_for(query)}"
        while True:
            page = self.rows(f"SELECT began_at, id, record FROM {table} WHERE {chosen}", *values, *last)
            yield from _parsed(record for *_, record in page)
            if len(page) < size:
                return
            last = page[-1][:2]

    def _incidents(self, condition: str, *values: object) -> Iterator[Incident]:
        return _parsed(self._read(f"SELECT record FROM incidents WHERE {condition}", *values))

    def _read(self, statement: str, *values: object) -> list[str]:
        return [text for (text,) in self.rows(statement, *values)]

    def rows(self, statement: str, *values: object) -> list[Any]:
        with self._lock:
            is_resting = self.missed_reads and time.monotonic() < self._retry_at
            self.missed_reads |= not self._connection
            try:
                connection = self._empty if is_resting or not self._connection else self._connection
                return connection.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                if self._must_work:
                    raise BetimesError(f"{self._file}: {error}") from None
                self._fail(error)
                self.missed_reads = True
                self.set_note("opened", "")  # its writing will show when the store works again
                return []

    def write(self, key: tuple[str, ...], statement: str, *values: object) -> None:
        """Write now or as soon as the disk allows. A later statement of the same key replaces this one."""
        with self._lock:
            self._unwritten[key] = statement, values
            self.flush(only_if_due=True)


def _parsed(records: Iterable[str]) -> Iterator[Incident]:
    for record in records:
        try:
            yield Incident.model_validate_json(record)
        except ValidationError:
            log.warning("A stored incident cannot be read, and is passed over.")
