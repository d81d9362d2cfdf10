"""Open the store's SQLite file, with room set aside for the day that the disk is full."""

import logging
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from betimes.core.errors import BetimesError
from betimes.service.storage import listing
from betimes.service.storage.records import Incident

log = logging.getLogger(__name__)

FILE_NAME = "incidents.sqlite"
# Each brings the schema to the next version.
_MIGRATIONS = [
    """
    CREATE TABLE incidents (
        id TEXT PRIMARY KEY, began_at REAL NOT NULL, is_confirmed INTEGER NOT NULL,
        is_settled INTEGER NOT NULL, record TEXT NOT NULL
    );
    CREATE INDEX by_time ON incidents (began_at);
    CREATE TABLE outbox (output TEXT NOT NULL, id TEXT NOT NULL, message TEXT NOT NULL, UNIQUE (output, id));
    CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE reserve (filling BLOB);
    """,
    """
    ALTER TABLE incidents ADD kind TEXT;
    ALTER TABLE incidents ADD sources TEXT;
    ALTER TABLE incidents ADD is_open INTEGER;
    ALTER TABLE incidents ADD is_unanswered INTEGER;
    ALTER TABLE incidents ADD is_false_alarm INTEGER;
    ALTER TABLE incidents ADD is_held INTEGER;
    ALTER TABLE incidents ADD stored_at REAL;
    ALTER TABLE incidents ADD bytes INTEGER;
    UPDATE incidents
    SET (kind, sources, is_open, is_unanswered, is_false_alarm, is_held, stored_at, bytes) = (
        listed(record, 0), listed(record, 1), listed(record, 2), listed(record, 3),
        listed(record, 4), listed(record, 5), listed(record, 6), listed(record, 7)
    );
    DROP INDEX by_time;
    CREATE INDEX by_time ON incidents (began_at, id, sources);
    CREATE INDEX by_stage ON incidents (is_confirmed, began_at, id, sources);
    CREATE INDEX by_kind ON incidents (kind, began_at, id, is_confirmed, sources);
    CREATE INDEX by_both ON incidents (kind, is_confirmed, began_at, id, sources);
    CREATE INDEX open ON incidents (began_at, id, kind, sources, is_open) WHERE is_open;
    CREATE INDEX waiting ON incidents (began_at, id, kind, sources, is_unanswered) WHERE is_unanswered;
    CREATE INDEX marked ON incidents (began_at, id, kind, sources, is_false_alarm) WHERE is_false_alarm;
    CREATE INDEX held ON incidents (began_at, id, kind, sources, is_held) WHERE is_held;
    CREATE INDEX unsettled ON incidents (began_at) WHERE NOT is_settled;
    CREATE INDEX by_age ON incidents (stored_at, bytes, is_settled, is_held, is_confirmed, id);
    CREATE TABLE accounts (name TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE sessions (id TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE trail (at REAL NOT NULL, who TEXT NOT NULL, action TEXT NOT NULL, subject TEXT NOT NULL);
    CREATE TABLE watched (start INTEGER, camera TEXT, seconds REAL NOT NULL, PRIMARY KEY (start, camera));
    """,
]
_RESERVE_BYTES = 2_000_000
_OUT_OF_ROOM = ("SQLITE_FULL", "SQLITE_IOERR")


class Damaged(BetimesError):
    """The file is no sound database."""


def connect(file: Path, checks: bool = False) -> sqlite3.Connection | None:
    """Return None if the disk has no room to create it. With `checks`, all of the file is read first."""
    try:
        return _prepared(str(file), checks)
    except sqlite3.Error as error:
        if error.sqlite_errorname.startswith(_OUT_OF_ROOM):
            return None
        is_damaged = error.sqlite_errorname.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB"))
        raise (Damaged if is_damaged else BetimesError)(f"{file}: {error}") from None


def set_aside(file: Path) -> Path:
    """Move a damaged file, and its journal, to a name of its own."""
    kept = file.with_name(f"{file.stem}-damaged-{datetime.now():%Y%m%d-%H%M%S}{file.suffix}")
    for ending in ("-journal", ""):
        with suppress(FileNotFoundError):
            Path(f"{file}{ending}").rename(f"{kept}{ending}")
    return kept


def stand_in() -> sqlite3.Connection:
    return _prepared(":memory:")


def _prepared(name: str, checks: bool = False) -> sqlite3.Connection:
    connection = sqlite3.connect(name, timeout=1.0, check_same_thread=False)
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    if version > len(_MIGRATIONS):
        raise BetimesError(f"{name}: schema version {version} needs a newer Betimes")
    if checks and connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
        raise Damaged(f"{name}: it is damaged")
    connection.execute("PRAGMA journal_mode = PERSIST")  # so that its journal keeps the room it has taken
    connection.execute("PRAGMA journal_size_limit = -1")
    connection.execute("PRAGMA secure_delete = FAST")
    connection.create_function("listed", 2, lambda record, at: _listed(record)[at])
    for number, script in enumerate(_MIGRATIONS[version:], version + 1):
        connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
    return connection


@lru_cache(1)
def _listed(record: str) -> Sequence[Any]:
    """A record that cannot be read is kept, and is in no list."""
    try:
        return listing.values_of(Incident.model_validate_json(record))
    except ValidationError:
        return [None] * 8


def reserve_room(connection: sqlite3.Connection) -> None:
    """Grow the file and its journal, then free the pages: later writes need nothing more of the disk."""
    (free,), (size,) = (connection.execute(f"PRAGMA {n}").fetchone() for n in ("freelist_count", "page_size"))
    if free * size >= _RESERVE_BYTES / 2:
        return
    for statement in (
        f"INSERT INTO reserve VALUES (zeroblob({_RESERVE_BYTES}))",
        f"UPDATE reserve SET filling = randomblob({_RESERVE_BYTES})",
        "DELETE FROM reserve",
    ):
        try:
            with connection:
                connection.execute(statement)
        except sqlite3.OperationalError as error:
            log.debug("No room was reserved: %s", error)
