"""The commands of the live service, and of its store."""

from datetime import datetime
from pathlib import Path
from typing import Annotated

import typer

from betimes.cli.options import Cluster, Detect, Json, ModelFile, StoreFolder

app = typer.Typer()

Target = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE_OR_CONFIG", help="A settings file, a camera's address, a webcam's number or a video."
    ),
]
Stored = Annotated[
    str, typer.Argument(metavar="SOURCE_OR_CONFIG", help="What `watch` was given, or a store's folder.")
]
Port = Annotated[int | None, typer.Option(min=0, max=65_535, help="The console's port.", show_default="8765")]
Status = Annotated[str, typer.Option(metavar="confirmed|open|unanswered|false-alarm|held|withdrawn|all")]
OfCamera = Annotated[str | None, typer.Option("--camera", help="Only this camera's.")]
OfKind = Annotated[str | None, typer.Option("--kind", help="Only this kind.")]
Since = Annotated[
    datetime | None, typer.Option(formats=["%Y-%m-%d", "%Y-%m-%dT%H:%M"], help="In local time.")
]


@app.command()
def watch(
    target: Target,
    detect: Detect = "",
    model: ModelFile = None,
    store: StoreFolder = None,
    port: Port = None,
    as_json: Json = False,
    cluster: Cluster = None,
) -> None:
    """Watch live cameras, keep incidents, and alert people."""
    from betimes.cli.watch import run_watch
    from betimes.service.setup import ServiceSetup

    raise typer.Exit(run_watch(ServiceSetup(target, store, model, detect.split(",")), port, as_json, cluster))


@app.command()
def node(
    head: Annotated[
        str | None,
        typer.Argument(metavar="[HOST:PORT]", help="The head to join. Without it, this is the head."),
    ] = None,
    host: Annotated[str, typer.Option(help="This machine's address, as the others reach it.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65_535, help="The head's port.")] = 6379,
    cores: Annotated[int | None, typer.Option(min=0, help="How many to lend.", show_default="all")] = None,
) -> None:
    """Lend this machine to a cluster, until stopped."""
    from betimes.cluster.joining import run_node

    raise typer.Exit(run_node(head, host, port, cores))


@app.command()
def test_alert(target: Target, model: ModelFile = None) -> None:
    """Send a test alert through every output."""
    from betimes.cli.outputs import run_test_alert
    from betimes.service.setup import ServiceSetup

    raise typer.Exit(run_test_alert(ServiceSetup(target, model=model)))


@app.command()
def link(target: Stored, model: ModelFile = None, store: StoreFolder = None) -> None:
    """Print the console's address, with its token."""
    from betimes.cli.store import run_link
    from betimes.service.setup import ServiceSetup

    run_link(ServiceSetup(target, store, model))


@app.command()
def console(target: Stored, model: ModelFile = None, store: StoreFolder = None, port: Port = None) -> None:
    """Serve a store's incidents, without watching any camera."""
    from betimes.cli.watch import run_console
    from betimes.service.setup import ServiceSetup

    run_console(ServiceSetup(target, store, model), port)


@app.command()
def incidents(
    target: Stored,
    status: Status = "confirmed",
    camera: OfCamera = None,
    kind: OfKind = None,
    since: Since = None,
    export: Annotated[Path | None, typer.Option(help="A new ZIP file for them, with their clips.")] = None,
    model: ModelFile = None,
    store: StoreFolder = None,
    as_json: Json = False,
) -> None:
    """List or export stored incidents."""
    from betimes.cli.store import run_incidents, typed_query
    from betimes.service.setup import ServiceSetup

    run_incidents(
        ServiceSetup(target, store, model), typed_query(status, camera, kind, since), export, as_json
    )


@app.command()
def learn(
    target: Stored,
    undo: Annotated[bool, typer.Option("--undo", help="Go back to before the last lesson.")] = False,
    model: ModelFile = None,
    store: StoreFolder = None,
) -> None:
    """Learn from the falls that were marked as false alarms."""
    from betimes.cli.learn import run_learn, run_undo
    from betimes.service.setup import ServiceSetup

    raise typer.Exit((run_undo if undo else run_learn)(ServiceSetup(target, store, model)))
