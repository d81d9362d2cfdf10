"""`betimes incidents` and `betimes link`."""

from datetime import datetime
from pathlib import Path
from typing import cast, get_args

from betimes.cli.terminal import notice, say, say_json, show_table
from betimes.config.fields import plain_name
from betimes.config.loading import unknown
from betimes.core.errors import BetimesError
from betimes.service.setup import ServiceSetup
from betimes.service.storage.export import export
from betimes.service.storage.records import Incident, Query, Status
from betimes.service.storage.store import Store
from betimes.service.web.access import ADDRESS_NOTE, token_of


def typed_query(status: str, camera: str | None, kind: str | None, since: datetime | None) -> Query:
    if (status := plain_name(status)) not in get_args(Status):
        raise BetimesError(unknown("status", status, get_args(Status)))
    return Query(cast(Status, status), camera, kind and plain_name(kind), since.timestamp() if since else 0.0)


def run_incidents(setup: ServiceSetup, query: Query, archive: Path | None, as_json: bool) -> None:
    store = Store.existing(setup.store_folder)
    found = store.find(query)
    if archive:
        with archive.open("xb") as file:
            notice(f"{export(store, found, file, setup.may_show)} exported: {archive}")
    elif as_json:
        for incident in found:
            say_json(incident.as_dict())
    else:
        show_table(["Began", "Source", "Kind", "State", "Id", "Why"], map(_row, found))


def _row(incident: Incident) -> list[str]:
    state = "false alarm" if incident.is_false_alarm else incident.alerts[-1].reason or "open"
    began = f"{datetime.fromtimestamp(incident.began_at):%Y-%m-%d %H:%M:%S}"
    return [began, incident.source, incident.kind, state, incident.id, incident.as_dict()["why"]]


def run_link(setup: ServiceSetup) -> None:
    local = Store.existing(setup.store_folder).note(ADDRESS_NOTE)
    addresses = [address for address in (local, setup.site.console.url) if address]
    if not addresses:
        raise BetimesError("this store has not been served yet; run `betimes watch` or `betimes console`")
    for address in addresses:
        say(f"{address}#token={token_of(setup.store_folder)}")
