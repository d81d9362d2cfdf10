"""A backup is one ZIP file of a store and its settings, made while the service runs."""

import os
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from betimes.core.errors import BetimesError
from betimes.service.storage import database

SETTINGS_NAME = "site.toml"
_KEPT = ("token", "settings.json", "learned/*", "media/[!.]*")


def back_up(store: Path, settings: Path, named: list[str], target: Path) -> None:
    """`named` are the files that the settings name. The store is only read, and is never migrated."""
    if not (store / database.FILE_NAME).is_file():
        raise BetimesError(f"{store}: nothing has been stored here yet")
    if target.exists():
        raise BetimesError(f"{target} exists; give -o another name")
    with TemporaryDirectory(dir=target.absolute().parent) as scratch:
        part, copy = Path(scratch) / "backup.zip", Path(scratch) / database.FILE_NAME
        _copy_database(store / database.FILE_NAME, copy)
        part.touch(0o600)  # it holds passwords
        with ZipFile(part, "w", strict_timestamps=False) as archive:
            archive.write(copy, database.FILE_NAME, ZIP_DEFLATED)
            files = {
                file.relative_to(store).as_posix(): file for pattern in _KEPT for file in store.glob(pattern)
            }
            files[SETTINGS_NAME] = settings
            files |= {name: settings.parent / name for name in named if _is_inside(name)}
            for name, file in files.items():
                with suppress(FileNotFoundError):  # retention may have just removed it
                    archive.write(file, name)
        part.replace(target)


def restore(backup: Path, store: Path) -> None:
    """Make a new store from a backup. If anything is wrong with it, nothing is left behind."""
    if store.exists() and (not store.is_dir() or any(store.iterdir())):
        raise BetimesError(f"{store} is not empty; restore to a new folder, so that nothing is lost")
    store.absolute().parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=store.absolute().parent) as scratch:
        (part := Path(scratch) / "store").mkdir(0o700)
        try:
            with ZipFile(backup) as archive:
                if database.FILE_NAME not in archive.namelist():
                    raise BetimesError(f"{backup}: it is damaged, or `betimes backup` did not write it")
                archive.extractall(part)
        except BadZipFile as error:
            raise BetimesError(f"{backup}: it is damaged, or is no ZIP file ({error})") from None
        for file in filter(Path.is_file, part.rglob("*")):
            file.chmod(0o600)
        if connection := database.connect(part / database.FILE_NAME, checks=True):
            with closing(connection), connection:
                connection.execute("DELETE FROM sessions")  # some may have been revoked since
        if store.exists():
            store.rmdir()
        part.replace(store)


def _copy_database(file: Path, copy: Path) -> None:
    try:
        with closing(sqlite3.connect(file, timeout=30)) as source, closing(sqlite3.connect(copy)) as target:
            source.execute("BEGIN")
            source.execute(
                "SELECT count(*) FROM notes"
            )  # it fails on a lock, for which a backup would wait for ever
            source.backup(target)
    except sqlite3.Error as error:
        raise BetimesError(f"{file}: {error}") from None


def _is_inside(name: str) -> bool:
    return bool(name) and not Path(name).is_absolute() and os.pardir not in Path(name).parts
