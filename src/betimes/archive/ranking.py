"""This ranks an index's sightings by their likeness to some words, or to one of them. It names nobody."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from betimes.archive.index import vectors_of
from betimes.archive.search import Search
from betimes.archive.sightings import VIEW
from betimes.config.settings import Camera
from betimes.core import boxes
from betimes.core.errors import BetimesError
from betimes.core.types import Floats, iso_time

if TYPE_CHECKING:
    from betimes.perception.models.siglip_text import TextEmbedder

_BATCH = 2048  # vectors at a time, so that memory does not grow with the index
_SAME_MOMENT = 5.0  # seconds
_SIGHTINGS = "FROM sightings JOIN segments ON segment = segments.id"


class Hit(NamedTuple):
    """A hit is one sighting, and how like the question it is."""

    id: int
    score: float  # a cosine, which only ranks
    camera: str
    source: str
    time: float
    utc: float | None
    subject: str

    def as_dict(self) -> dict[str, Any]:
        found = self._asdict() | {"score": round(self.score, 4), "time": round(self.time, 3)}
        found["tracks"] = [] if found.pop("subject") == VIEW else list(map(int, self.subject.split()))
        return (
            found | {"utc": iso_time(self.utc)}
            if self.utc
            else {k: v for k, v in found.items() if k != "utc"}
        )


@cache
def _embedder() -> "TextEmbedder":
    from betimes.perception.models.siglip_text import TextEmbedder

    return TextEmbedder()


def by_words(search: Search, words: str, limit: int) -> list[Hit]:
    if not search.index.connection.execute("SELECT 1 FROM sightings LIMIT 1").fetchone():
        raise BetimesError(
            "this index holds no looks: nobody was seen, or it was made in skeleton mode or without SigLIP"
        )
    return _best(search, _embedder()(words), limit)


def like(search: Search, id: int, limit: int) -> list[Hit]:
    if not (example := hit_of(search, id)):
        raise BetimesError(f"the index has no sighting {id}; take an id from a search in words")
    (blob,) = search.index.connection.execute("SELECT vector FROM sightings WHERE id = ?", [id]).fetchone()
    return _best(search, vectors_of([blob])[0], limit, example)


def hit_of(search: Search, id: int, score: float = 1.0) -> Hit | None:
    """Return a sighting, unless it is another's or the settings now hide it."""
    chosen = (
        f"SELECT camera, name, time, start + time, subject, box, view {_SIGHTINGS} WHERE sightings.id = ?"
    )
    if not (row := search.index.connection.execute(chosen, [min(id, 2**62)]).fetchone()):
        return None
    hit, allowed = Hit(id, score, *row[:5]), search.scope.allowed
    is_shown = _may_show(search.camera_of(hit.camera, hit.source), np.frombuffer(row[5], "<f4"), row[6])
    return hit if is_shown and (allowed is None or hit.camera in allowed) else None


def _best(search: Search, wanted: Floats, limit: int, example: Hit | None = None) -> list[Hit]:
    hits = [example] if example else []
    for id, score in _ranked(search, wanted):
        if (hit := hit_of(search, id, score)) and not any(_is_same(hit, each) for each in hits):
            hits.append(hit)
        if len(hits) >= limit + bool(example):
            break
    return hits[1:] if example else hits


def _ranked(search: Search, wanted: Floats) -> Iterator[tuple[int, float]]:
    scope, connection = search.scope, search.index.connection
    cameras = [
        name
        for (name,) in connection.execute("SELECT DISTINCT camera FROM segments")
        if scope.has_camera(name)
    ]
    condition = f"camera IN ({', '.join('?' * len(cameras))})"
    span = [scope.since, scope.before] if scope.is_timed else []
    condition += " AND start + time >= ? AND start + time < ?" if span else ""
    rows = connection.execute(
        f"SELECT sightings.id, vector {_SIGHTINGS} WHERE {condition}", [*cameras, *span]
    )
    ids, scores = [np.empty(0, int)], [np.empty(0)]
    while batch := rows.fetchmany(_BATCH):
        ids.append(np.array([id for id, _ in batch]))
        scores.append(vectors_of([blob for _, blob in batch]) @ wanted)
    every_id, every_score = np.concatenate(ids), np.concatenate(scores)
    return ((int(every_id[at]), float(every_score[at])) for at in np.argsort(-every_score))


def _is_same(hit: Hit, other: Hit) -> bool:
    if hit.camera != other.camera or (hit.source != other.source and not (hit.utc and other.utc)):
        return False
    apart = abs(hit.utc - other.utc if hit.utc and other.utc else hit.time - other.time)
    is_shared = VIEW in (hit.subject, other.subject) or not set(hit.subject.split()).isdisjoint(
        other.subject.split()
    )
    return is_shared and apart < _SAME_MOMENT * (12 if hit.subject == other.subject else 1)


def _may_show(camera: Camera, box: Floats, view: str) -> bool:
    """The settings may have become stricter since it was indexed."""
    masked = [zone.points for zone in Camera.model_validate_json(view).zones]
    corners = (np.array(zone.points) for zone in camera.zones_of("privacy") if zone.points not in masked)
    is_covered = any(boxes.shared_area(box, np.r_[each.min(axis=0), each.max(axis=0)]) for each in corners)
    return camera.privacy == "picture" and not is_covered
