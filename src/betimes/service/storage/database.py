"""Open the store's SQLite file, with room set aside for the day that the disk is full."""

import logging
import sqlite3
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from betimes.core.errors import BetimesError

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
    """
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
    for number, script in enumerate(_MIGRATIONS[version:], version + 1):
        connection.executescript(f"BEGIN; {script} PRAGMA user_version = {number}; COMMIT;")
    return connection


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
