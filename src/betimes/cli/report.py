"""Write a week of incidents, and the hours that each camera was watched, on one printable page."""

from pathlib import Path
from typing import Annotated

import typer

from betimes.cli import options
from betimes.cli.terminal import say
from betimes.core.errors import BetimesError
from betimes.core.files import write_text
from betimes.service.reports import period_page
from betimes.service.setup import ServiceSetup
from betimes.service.storage.store import Store


def command(
    target: options.Stored,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE.html")],
    since: options.Since = None,
    until: options.Until = None,
    model: options.ModelFile = None,
    store: options.StoreFolder = None,
) -> None:
    if out.exists() and out.suffix.lower() not in (".html", ".htm"):
        raise BetimesError(f"{out} exists and is not a page; give -o another name, such as week.html")
    setup = ServiceSetup(target, store, model)
    names, start = [camera.name for camera in setup.cameras], since.timestamp() if since else None
    write_text(out, period_page(Store.existing(setup.store_folder), names, start, options.end_of(until)))
    say(f"Report: {out}")
