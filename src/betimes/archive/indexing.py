"""This adds to an index the recordings that it lacks, a piece of a run at a time."""

import hashlib
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import replace
from itertools import groupby
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from betimes.archive.index import Entry, Index, Sighting, observations_file, shifted, view_of
from betimes.archive.sightings import Sighter
from betimes.config.settings import Camera
from betimes.core.cpu import cores
from betimes.core.errors import InputError, failing_alone
from betimes.core.types import Observation
from betimes.perception.factory import Perception
from betimes.perception.io.observations import save_observations
from betimes.perception.models.siglip import Appearance
from betimes.pipeline.camera import CameraPipeline
from betimes.pipeline.plan import CameraPlan
from betimes.video.reader import file_and_track
from betimes.video.timeline import Run, Segment, moved

_PIECE_SECONDS = 1800.0  # a kill loses at most this much, and one camera's day can use many cores
_WARM_UP_SECONDS = 60.0  # watched again before a piece, so that its background and tracks are known


class Piece(NamedTuple):
    """A piece is one task: some new segments of a run, after any that only warm it up."""

    run: Run
    new: tuple[Segment, ...]
    camera: Camera
    perception: Perception
    folder: Path
    rate: float | None


Done = list[tuple[Entry, list[Sighting]]]
Workers = Callable[[Sequence[Piece]], Iterator[Done]]


def pieces_of(
    run: Run,
    plan: CameraPlan,
    perception: Perception,
    index: Index,
    entries: dict[str, Entry],
    rate: float | None,
) -> Iterator[Piece]:
    """Yield the tasks for those of a run's segments that are new, have changed, or lack what is now asked."""

    def is_new(segment: Segment) -> bool:
        entry = entries.get(segment.name)
        return (
            not entry
            or entry.mark != _mark(segment, plan.camera, perception, rate)
            or not plan.needs <= entry.needs
        )

    for (is_wanted, _), group in groupby(
        run.segments, lambda each: (is_new(each), each.offset // _PIECE_SECONDS)
    ):
        if is_wanted:
            new = tuple(group)
            earlier = run.between(new[0].offset - _WARM_UP_SECONDS, new[0].offset).segments
            own = replace(run, segments=(*earlier, *new))
            # What an earlier indexing followed is not given up.
            needs = plan.needs.union(*(entries[each.name].needs for each in new if each.name in entries))
            yield Piece(own, new, plan.camera, perception.following(needs), index.folder.absolute(), rate)


def index_piece(piece: Piece) -> Done:
    """Watch a piece, save its observations, and return what the database is to hold of it."""
    run, new, camera, perception, folder, rate = piece
    pipeline = CameraPipeline(run.name, CameraPlan(camera), perception)
    keeps_looks = perception.appearance and camera.privacy == "picture"
    sighter = (
        Sighter(Appearance(perception.appearance).embed) if perception.appearance and keeps_looks else None
    )
    sightings, errors = {each.name: list[Sighting]() for each in new}, ()
    segment, kept, last = new[0], list[Observation](), None
    for each in new:
        observations_file(folder, each.name).unlink(missing_ok=True)

    def save() -> None:
        if kept:
            save_observations(
                [shifted(seen, -segment.offset) for seen in kept], observations_file(folder, segment.name)
            )
            kept.clear()

    try:
        with failing_alone(new[0].name):
            for frame in (each for each in run.frames(rate) if each.time >= new[0].offset - _WARM_UP_SECONDS):
                last, shown = pipeline.observe(frame)
                if pipeline.past_limit:
                    raise InputError(f"{run.segment_at(frame.time).name}: {pipeline.past_limit}")
                if frame.time < new[0].offset or not last.has_update:  # the engine judges no other frame
                    continue
                if (now := run.segment_at(frame.time)) is not segment:
                    save()
                    segment = now
                kept.append(last)
                for sighting in sighter.update(pipeline.masks.sift(last), shown) if sighter else ():
                    sightings[segment.name].append(
                        sighting._replace(time=moved(sighting.time, -segment.offset))
                    )
    except InputError as error:
        errors = error.args
    if last and kept:
        kept += filter(None, [None if last.has_update else last, pipeline.observe_end()])
    save()
    name = uuid.uuid4().hex
    return [
        (
            Entry(
                each,
                _mark(each, camera, perception, rate),
                perception.needs,
                perception.name,
                name,
                view_of(camera),
                _error_of(each, errors),
            ),
            sightings[each.name],
        )
        for each in new
    ]


def on_all_cores(pieces: Sequence[Piece]) -> Iterator[Done]:
    if len(pieces) < 2 or cores() < 2:
        yield from map(index_piece, pieces)
        return
    pool = ProcessPoolExecutor(min(cores(), len(pieces)), get_context("spawn"))
    try:
        for job in as_completed(pool.submit(index_piece, piece) for piece in pieces):
            yield job.result()
    finally:
        pool.shutdown(cancel_futures=True)


def _error_of(segment: Segment, errors: Sequence[str]) -> str:
    return "; ".join(line for line in errors if line.startswith(f"{segment.name}:"))


def _mark(segment: Segment, camera: Camera, perception: Perception, rate: float | None) -> str:
    file = file_and_track(segment.name)[0]
    state = file.stat() if file.exists() else None
    hidden = [zone.points for zone in camera.zones_of("privacy")], camera.privacy, camera.rotate
    parts = (
        state and (state.st_size, state.st_mtime_ns),
        hidden,
        perception.name,
        bool(perception.appearance),
        rate,
    )
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
