"""Watch recordings once, and keep what was seen for `search`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from filelock import FileLock, Timeout

from betimes.archive.index import Index
from betimes.archive.indexing import Workers, on_all_cores, pieces_of
from betimes.cli import options
from betimes.cli.terminal import ProgressBar, complain, keep_results_apart, say
from betimes.core.errors import BetimesError, InputError
from betimes.core.types import Need
from betimes.perception.factory import Perception
from betimes.perception.io.track_files import is_track_file
from betimes.pipeline.plan import needs_of
from betimes.pipeline.planner import Planner
from betimes.pipeline.recordings import Recording, runs_in
from betimes.pipeline.scanning import find_sources
from betimes.video.timeline import Run


def command(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Videos, or folders of them.")],
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="A new index, or one to add to.")],
    detect: options.Detect = "",
    model: options.ModelFile = None,
    config: options.Config = None,
    camera: options.CameraName = None,
    start: Annotated[str | None, typer.Option(help="The local time of one recording's first frame.")] = None,
    fps: options.Fps = None,
    cluster: options.Cluster = None,
) -> None:
    planner, recording = Planner(config, model, detect.split(","), camera), Recording.typed(start, fps, None)
    names, errors = list[str](), list[str]()
    for path in paths:
        try:
            names += (
                name for name in find_sources(str(Path(path).resolve()), recording) if not is_track_file(name)
            )
        except InputError as error:
            errors += error.args
    plans = {_named(run): planner.plan(run.name) for run in runs_in(names, planner, recording)}
    if not plans:
        raise InputError(*errors or ["there is no video to index; a track file needs no index"])
    needs = needs_of(plans.values()) | frozenset[Need]({"looks"})  # the network that searches in words need
    perception, index = (
        Perception.find(next(iter(plans.values())).perception, needs=needs),
        Index(out, creates=True),
    )
    try:
        lock = FileLock(out / "index.lock", timeout=0).acquire()
    except Timeout:
        raise BetimesError(f"{out} is being added to by another Betimes") from None
    with lock, ProgressBar() as progress:
        entries = index.entries()
        # A time that was typed once is kept.
        index.correct([each for run in plans for each in run.segments if each.name in entries and each.start])
        pieces = [
            p for run, plan in plans.items() for p in pieces_of(run, plan, perception, index, entries, fps)
        ]
        progress.begin("Indexing", total := sum(len(piece.new) for piece in pieces))
        added = 0
        for done in _workers(cluster)(pieces):
            for entry, sightings in done:
                index.add(entry, sightings)
                errors += filter(None, [entry.error])
            progress.reach(added := added + len(done))
    for line in errors:
        complain(line)
    say(f"{total} added and {len(names) - total} there already: {out}")
    raise typer.Exit(int(bool(errors)))


def _named(run: Run) -> Run:
    """Return it with a camera's name, which is its folder's if nothing else gives one."""
    folders = (each.name for each in Path(run.name).parents if each.name.strip("-_.0123456789"))  # no dates
    camera = run.camera or next(folders, "camera")
    return replace(run, segments=tuple(replace(each, camera=camera) for each in run.segments))


def _workers(cluster: str | None) -> Workers:
    if not cluster:
        return on_all_cores
    from betimes.cluster.joining import join

    keep_results_apart()
    join(cluster)
    from betimes.cluster.indexing import on_cluster

    return on_cluster
