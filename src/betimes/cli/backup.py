"""Save a store and its settings as one ZIP file, also while the service runs."""

from pathlib import Path
from typing import Annotated

import typer

from betimes.cli import options
from betimes.cli.terminal import say
from betimes.service.setup import ServiceSetup
from betimes.service.storage.backup import back_up


def command(
    target: options.Stored,
    out: Annotated[Path, typer.Option("--out", "-o", metavar="FILE.zip", help="A new file.")],
    model: options.ModelFile = None,
    store: options.StoreFolder = None,
) -> None:
    setup = ServiceSetup(target, store, model)
    named = [name for camera in setup.site.cameras for name in (camera.usual, camera.ca_file)]
    back_up(
        setup.store_folder, setup.settings_file, named + [each.ca_file for each in setup.site.outputs], out
    )
    say(f"Saved {out}. It holds pictures, passwords and the token, so keep it private.")
