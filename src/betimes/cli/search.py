"""Ask an index what happened, or find people and moments by words. No video is decoded."""

import math
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from betimes.archive import pages, ranking
from betimes.archive.index import Index
from betimes.archive.search import Scope, Search
from betimes.archive.summary import Summary
from betimes.cli import options
from betimes.cli.alerts import show_alerts, tally_of, when
from betimes.cli.terminal import complain, heading, notice, say, say_json, show_table
from betimes.core.errors import BetimesError, InputError
from betimes.pipeline.planner import Planner
from betimes.pipeline.recordings import tell_gaps
from betimes.pipeline.scanning import Scan

_STEP_CHANGE = 0.2  # of a step's degree, which is worth a row


def command(
    folder: options.IndexFolder,
    detect: options.Detect = "",
    model: options.ModelFile = None,
    config: options.Config = None,
    text: Annotated[
        str | None, typer.Option(metavar="WORDS", help="Rank people and moments by these.")
    ] = None,
    like: Annotated[int | None, typer.Option(metavar="ID", help="Rank them by likeness to this hit.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=500, help="The most hits to show.")] = 10,
    camera: options.IndexedCamera = None,
    since: options.From = None,
    until: options.To = None,
    summary: Annotated[bool, typer.Option("--summary", help="Count by camera, kind and hour.")] = False,
    steps: Annotated[
        bool, typer.Option("--steps", help="Show the degree of each step of the rules.")
    ] = False,
    as_json: options.Json = False,
    out: Annotated[Path | None, typer.Option(help="A folder for a page, with the crops or a reel.")] = None,
) -> None:
    asked = [text is not None, like is not None, summary, steps]
    if sum(asked) > 1 or (any(asked[:2]) and detect):
        raise BetimesError(
            "give one of --text, --like, --summary and --steps; the first two take no --detect"
        )
    search = typed_search(folder, Planner(config, model, detect.split(",")), camera, since, until)
    if text is not None or like is not None:
        hits = (
            ranking.like(search, like, limit)
            if like is not None
            else ranking.by_words(search, text or "", limit)
        )
        _show_hits(hits, as_json)
        page = out and pages.write_hits(search, hits, out)
    elif steps:
        return _show_steps(search, as_json)
    else:
        found = _find(search, summary, as_json)
        page = out and pages.write_summary(search, found, out)
    if page:
        (notice if as_json else say)(f"Report: {page}")
    raise typer.Exit(int(not any(asked[:2]) and bool(found.errors)))


def typed_search(
    folder: Path, planner: Planner, camera: str | None, since: datetime | None, until: datetime | None
) -> Search:
    scope = Scope(camera, since.timestamp() if since else -math.inf, options.end_of(until) or math.inf)
    return Search(Index(folder), planner, scope)


def _find(search: Search, as_summary: bool, as_json: bool) -> Summary:
    if not search.runs:
        notice("The index has no recording of that camera and time.")
    tell_gaps(search.runs)
    found = Summary(search)
    for alert in found.run():
        if as_json and not as_summary:
            say_json(alert.as_dict())
    for line in found.errors:
        complain(line)
    if as_json and as_summary:
        say_json(found.as_dict())
    elif as_summary:
        for title, name in (("Confirmed incidents", "counts"), ("Crossings", "crossings")):
            if rows := found.as_dict()[name]:
                heading(title)
                show_table([key.capitalize() for key in rows[0]], (list(row.values()) for row in rows))
    elif not as_json:
        show_alerts(found.alerts)
    if not as_json:
        say(f"{tally_of(found.alerts)}.")
    return found


def _show_hits(hits: list[ranking.Hit], as_json: bool) -> None:
    if as_json:
        for hit in hits:
            say_json(hit.as_dict())
    else:
        rows = ([hit.id, f"{hit.score:.3f}", hit.camera, when(hit.utc, hit.time), hit.source] for hit in hits)
        show_table(["Id", "Score", "Camera", "Time", "File"], rows)


def _show_steps(search: Search, as_json: bool) -> None:
    """Print a row whenever the degree of one of a rule's steps has changed for someone."""
    last: dict[tuple[str, str, tuple[int, ...]], list[float]] = {}

    def note(scan: Scan, kind: str, time: float, cast: tuple[int, ...], degrees: list[float]) -> None:
        before, utc = (
            last.get((scan.name, kind, cast), [0.0] * len(degrees)),
            scan.run.start and scan.run.start + time,
        )
        pairs = zip(before, degrees, strict=True)
        if search.scope.has_time(utc) and any(
            abs(a - b) >= _STEP_CHANGE or (a != b and b in (0, 1)) for a, b in pairs
        ):
            last[scan.name, kind, cast], segment = degrees, scan.run.segment_at(time)
            rounded = [round(degree, 2) for degree in degrees]
            if as_json:
                say_json(
                    {
                        "source": segment.name,
                        "time": round(time - segment.offset, 3),
                        "kind": kind,
                        "tracks": cast,
                        "steps": rounded,
                    }
                )
            else:
                who, shown = "+".join(map(str, cast)), "  ".join(f"{each:.2f}" for each in rounded)
                say(f"{segment.camera}  {when(utc, time)}  {kind} {who}:  {shown}")

    for run in search.runs:
        plan = search.plan_of(run)
        if not (rules := [(name, rule) for name, spec in plan.kinds.items() for rule in spec.rules]):
            raise BetimesError(f"{', '.join(plan.kinds)} has no rule, and so no steps")
        scan = search.scan_of(run)
        for name, rule in rules:
            rule.listener = partial(note, scan, name)
        try:
            for _, step in scan:
                for alert in step.told if not as_json else ():
                    say(
                        f"{alert.camera}  {when(alert.utc, alert.time)}  {alert.kind} {alert.outcome}",
                        "bold",
                    )
        except InputError as error:
            complain("; ".join(error.args))
