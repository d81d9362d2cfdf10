"""An index is a folder: a database of recordings and sightings, and a file of observations for each."""

import hashlib
import sqlite3
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from betimes.config.settings import Camera
from betimes.core import boxes
from betimes.core.errors import BetimesError, InputError
from betimes.core.types import Floats, Need, Observation
from betimes.perception.io.observations import load_observations
from betimes.video.timeline import Run, Segment, moved

FORMAT, FILE_NAME = 1, "index.sqlite"
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE segments (
        id INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE, start REAL, duration REAL, camera TEXT NOT NULL,
        series TEXT NOT NULL, mark TEXT NOT NULL, needs TEXT NOT NULL, perception TEXT NOT NULL,
        piece TEXT NOT NULL, view TEXT NOT NULL, error TEXT NOT NULL
    );
    CREATE TABLE sightings (
        id INTEGER PRIMARY KEY AUTOINCREMENT, segment INTEGER NOT NULL REFERENCES segments ON DELETE CASCADE,
        time REAL NOT NULL, subject TEXT NOT NULL, box BLOB NOT NULL, vector BLOB NOT NULL
    );
    CREATE INDEX by_segment ON sightings (segment);
    CREATE TABLE crops (id INTEGER PRIMARY KEY REFERENCES sightings ON DELETE CASCADE, jpeg BLOB NOT NULL);
    PRAGMA user_version = {FORMAT};
    COMMIT;
"""


class Sighting(NamedTuple):
    """A sighting is how one person, one group or the whole view looked at one moment."""

    time: float  # in its segment
    subject: str
    box: Floats  # of its crop, in shares of the picture
    vector: Floats
    jpeg: bytes


@dataclass(frozen=True)
class Entry:
    """An entry says how one segment was indexed."""

    segment: Segment
    mark: str  # it differs when the file, or what may be kept of it, has changed
    needs: frozenset[Need]
    perception: str
    piece: str  # the segments of one piece were watched in one go, and so share their tracks' ids
    view: str  # as `view_of` gives it
    error: str = ""


class Index:
    """Only one process writes an index, while any number read it."""

    def __init__(self, folder: Path, creates: bool = False) -> None:
        self.folder, file = folder, folder / FILE_NAME
        if not file.is_file():
            if not creates:
                raise BetimesError(f"{folder} is no index; make one with `betimes index`")
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            self.connection = sqlite3.connect(file, timeout=30)
            self.connection.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
            (version,) = self.connection.execute("PRAGMA user_version").fetchone()
            if not version:
                self.connection.executescript(_SCHEMA)
        except sqlite3.Error as error:
            raise BetimesError(f"{file}: {error}") from None
        if version > FORMAT:
            raise BetimesError(f"{folder}: an index of format {version} needs a newer Betimes")

    def entries(self) -> dict[str, Entry]:
        """Return every entry, by the name of its file."""
        rows = self.connection.execute("SELECT * FROM segments ORDER BY name")
        return {
            name: Entry(Segment(name, start, duration, camera, series), mark, frozenset(needs.split()), *rest)
            for _, name, start, duration, camera, series, mark, needs, *rest in rows
        }

    def add(self, entry: Entry, sightings: Sequence[Sighting]) -> None:
        """Record a segment whose observations have been saved, in place of any earlier record of it."""
        segment = entry.segment
        where = segment.name, segment.start, segment.duration, segment.camera, segment.series
        how = (
            entry.mark,
            " ".join(sorted(entry.needs)),
            entry.perception,
            entry.piece,
            entry.view,
            entry.error,
        )
        with self.connection as write:
            write.execute("DELETE FROM segments WHERE name = ?", [segment.name])
            id = write.execute(
                "INSERT INTO segments VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", where + how
            ).lastrowid
            for time, subject, box, vector, jpeg in sightings:
                row = id, time, subject, box.astype("<f4").tobytes(), vector.astype("<f2").tobytes()
                added = write.execute("INSERT INTO sightings VALUES (NULL, ?, ?, ?, ?, ?)", row)
                write.execute("INSERT INTO crops VALUES (?, ?)", (added.lastrowid, jpeg))

    def correct(self, segments: Sequence[Segment]) -> None:
        """Take up the times and cameras that the settings now give some indexed segments."""
        rows = [(each.start, each.camera, each.series, each.name) for each in segments]
        with self.connection as write:
            write.executemany("UPDATE segments SET start = ?, camera = ?, series = ? WHERE name = ?", rows)

    def crop(self, sighting: int) -> bytes | None:
        row = self.connection.execute("SELECT jpeg FROM crops WHERE id = ?", [sighting]).fetchone()
        return row[0] if row else None

    def observations(self, run: Run, entries: dict[str, Entry]) -> Iterator[Observation]:
        """Yield a run's observations, a segment at a time. Any damage is raised at the end."""
        ids, last, piece, errors = _Ids(), None, entries[run.segments[0].name].piece, list[str]()
        for segment in run.segments:
            entry, file = entries[segment.name], observations_file(self.folder, segment.name)
            errors += filter(None, [entry.error])
            if not file.is_file():
                errors += (
                    [] if entry.error else [f"{segment.name}: its observations are missing from the index"]
                )
                continue
            for seen in load_observations(file):
                if entry.piece != piece:
                    ids.join(last, seen)
                    piece = entry.piece
                seen = ids.applied(shifted(seen, segment.offset))
                if not last or seen.time > last.time:
                    last = seen
                    yield seen
        if errors:
            raise InputError(*errors)


class _Ids:
    """This keeps a person's id across the joint of two pieces, which each count their tracks from one."""

    def __init__(self) -> None:
        self._known: dict[int, int] = {}
        self._base = self._highest = 0

    def join(self, last: Observation | None, first: Observation) -> None:
        self._base, self._known = self._highest, {}
        for old in last.everything if last else ():
            alike = [new for new in first.everything if new.sort == old.sort and new.id not in self._known]
            best = max(alike, key=lambda new: boxes.iou(new.xyxy, old.xyxy), default=None)
            if best and boxes.iou(best.xyxy, old.xyxy) > 0.3:
                self._known[best.id] = old.id

    def applied(self, seen: Observation) -> Observation:
        if self._base and seen.everything:
            seen = seen.showing(
                [replace(t, id=self._known.get(t.id, self._base + t.id)) for t in seen.everything]
            )
        self._highest = max([self._highest, *(track.id for track in seen.everything)])
        return seen


def view_of(camera: Camera) -> str:
    """Return the settings that say how a camera's pictures may be shown, which an index never forgets."""
    private = camera.model_copy(update={"zones": camera.zones_of("privacy")})
    return private.model_dump_json(include={"privacy", "rotate", "zones", "time_zone"})


def shifted(seen: Observation, seconds: float) -> Observation:
    if not seconds:
        return seen
    looks = (
        replace(each, time=moved(each.time, seconds), since=moved(each.since, seconds)) for each in seen.looks
    )
    return replace(seen, time=moved(seen.time, seconds), looks=tuple(looks))


def observations_file(folder: Path, name: str) -> Path:
    key = hashlib.sha256(ascii(name).encode()).hexdigest()
    return folder / "observations" / key[:2] / f"{key[2:26]}.npz"


def vectors_of(blobs: Sequence[bytes]) -> Floats:
    return np.frombuffer(b"".join(blobs), "<f2").reshape(len(blobs), -1).astype(np.float32)
