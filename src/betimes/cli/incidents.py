"""List or export stored incidents."""

import math
from dataclasses import replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Annotated, cast, get_args

import typer

from betimes.cli import options
from betimes.cli.alerts import when
from betimes.cli.terminal import notice, say_json, show_table
from betimes.config.fields import plain_name
from betimes.config.loading import unknown
from betimes.core.errors import BetimesError
from betimes.service.setup import ServiceSetup
from betimes.service.storage.export import exported
from betimes.service.storage.records import Incident, Query, Status
from betimes.service.storage.store import Store
from betimes.service.storage.trail import Trail

OfStatus = Annotated[str, typer.Option(metavar="confirmed|open|unanswered|false-alarm|held|withdrawn|all")]
OfCamera = Annotated[str | None, typer.Option("--camera", help="Only this camera's.")]
OfKind = Annotated[str | None, typer.Option("--kind", help="Only this kind.")]


def command(
    target: options.Stored,
    status: OfStatus = "confirmed",
    camera: OfCamera = None,
    kind: OfKind = None,
    since: options.Since = None,
    until: options.Until = None,
    export: Annotated[Path | None, typer.Option(help="A new ZIP file for them, with their clips.")] = None,
    model: options.ModelFile = None,
    store: options.StoreFolder = None,
    as_json: options.Json = False,
) -> None:
    setup = ServiceSetup(target, store, model)
    query = replace(_typed_query(status, camera, kind, since), before=options.end_of(until) or math.inf)
    _list(setup, query, export, as_json)


def _typed_query(status: str, camera: str | None, kind: str | None, since: datetime | None) -> Query:
    if (status := plain_name(status)) not in get_args(Status):
        raise BetimesError(unknown("status", status, get_args(Status)))
    return Query(cast(Status, status), camera, kind and plain_name(kind), since.timestamp() if since else 0.0)


def _list(setup: ServiceSetup, query: Query, archive: Path | None, as_json: bool) -> None:
    store = Store.existing(setup.store_folder)
    found = store.find(query)
    if archive:
        with archive.open("xb") as file:
            numbers = count()  # it counts the incidents as they pass
            file.writelines(
                exported(store, (each for each, _ in zip(found, numbers, strict=False)), setup.may_show)
            )
        notice(f"{next(numbers)} exported: {archive}")
        Trail(store).add(options.AT_THE_TERMINAL, "exported incidents")
    elif as_json:
        for incident in found:
            say_json(incident.as_dict())
    else:
        show_table(["Began", "Source", "Kind", "State", "Id", "Why"], map(_row, found))


def _row(incident: Incident) -> list[str]:
    state = "false alarm" if incident.is_false_alarm else incident.alerts[-1].reason or "open"
    began = when(incident.began_at, 0) if incident.began_at else "not known"
    return [began, incident.source, incident.kind, state, incident.id, incident.as_dict()["why"]]
