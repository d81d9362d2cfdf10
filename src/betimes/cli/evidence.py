"""Hand over an incident or a span of time: original packets, an annotated copy, hashes and a cover sheet."""

from pathlib import Path
from typing import Annotated

import typer

from betimes.archive.evidence import write_evidence
from betimes.archive.excerpts import Excerpt
from betimes.archive.search import Search
from betimes.cli import options
from betimes.cli.search import typed_search
from betimes.cli.terminal import notice, say
from betimes.core.errors import BetimesError
from betimes.core.types import Alert
from betimes.pipeline.planner import Planner
from betimes.pipeline.recordings import tell_gaps

_AROUND_SECONDS = 10.0


def command(
    folder: options.IndexFolder,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="A new folder.")],
    incident: Annotated[
        str | None, typer.Option(metavar="ID", help="From a search with the same options.")
    ] = None,
    camera: options.IndexedCamera = None,
    since: options.From = None,
    until: options.To = None,
    detect: options.Detect = "",
    model: options.ModelFile = None,
    config: options.Config = None,
    unmasked: Annotated[
        bool, typer.Option("--unmasked", help="Copy the originals despite privacy settings.")
    ] = False,
) -> None:
    if not incident and not (since and until):
        raise BetimesError("give --incident, or a span as --from and --to")
    search = typed_search(folder, Planner(config, model, detect.split(",")), camera, since, until)
    excerpts = [_of_incident(search, incident.strip().lower())] if incident else _of_span(search)
    write_evidence(search, excerpts, out, unmasked)
    if not any(out.glob("original-*")):
        notice(
            "The originals are left out, since they show what privacy settings hide; --unmasked adds them."
        )
    say(f"Evidence: {out / 'cover.html'}")


def _of_incident(search: Search, id: str) -> Excerpt:
    alerts: list[Alert] = []
    for found in search.alerts():
        if isinstance(found, Alert) and found.id == id:
            alerts.append(found)
            if found.stage == "ended":
                break
    if not alerts:
        raise BetimesError(
            f"this search finds no incident {id}; give the options of the search that found it"
        )
    return Excerpt.around(search, alerts, _AROUND_SECONDS, _AROUND_SECONDS, to_its_end=True)


def _of_span(search: Search) -> list[Excerpt]:
    if not search.runs:
        raise BetimesError("the index has no recording of that camera and time")
    tell_gaps(search.runs)
    starts, scope = [(run, run.start or 0.0) for run in search.runs], search.scope
    return [Excerpt(run, max(scope.since - start, 0.0), scope.before - start) for run, start in starts]
