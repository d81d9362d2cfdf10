"""Watch live cameras, keep incidents, and alert people."""

from typing import Annotated

import typer

from betimes.cli import options
from betimes.cli.serving import print_words, run_until_stopped
from betimes.cli.terminal import keep_results_apart, notice, say_json
from betimes.config.service import Output
from betimes.core.errors import InputError
from betimes.core.types import Alert
from betimes.service.cameras.processes import spread_workers
from betimes.service.cameras.workers import Workers
from betimes.service.setup import ServiceSetup
from betimes.service.watch import Service


def command(
    target: Annotated[
        str | None,
        typer.Argument(
            metavar="[SOURCE_OR_CONFIG]",
            help="A settings file, a camera's address, a webcam's number or a video. "
            "With none, it uses site.toml here, which you set up in the console.",
        ),
    ] = None,
    detect: options.Detect = "",
    model: options.ModelFile = None,
    store: options.StoreFolder = None,
    port: options.Port = None,
    as_json: options.Json = False,
    cluster: options.Cluster = None,
) -> None:
    setup = ServiceSetup(target, store, model, detect.split(","))
    workers: Workers = spread_workers
    if cluster:
        from betimes.cluster.joining import join

        keep_results_apart()
        join(cluster)
        from betimes.cluster.watching import remote_workers

        workers = remote_workers
    service = Service(setup, _print_json if as_json else print_words, workers=workers)
    for name, camera in service.cameras.items():
        source = setup.source(camera.plan.camera)
        outputs = [_described(output) for output in setup.site.outputs if output.covers(name)]
        privacy = ", as skeletons only" if camera.plan.camera.privacy == "skeleton" else ""
        notice(f"{name} ({source}): watching for {', '.join(camera.plan.kinds)}{privacy}")
        notice(f"  outputs: {'; '.join(outputs) or 'none, so alerts show only here and in the console'}")
    if learned := setup.site_models.newest():
        notice(f"Falls are judged with what was learned here: {learned}")
    run_until_stopped(service, port)
    if damaged := [damage for camera in service.cameras.values() if (damage := camera.status.damage)]:
        raise InputError(*damaged)


def _described(output: Output) -> str:
    conditions = [*output.kinds, *output.hours]
    if output.pictures:
        conditions.append("with pictures")
    if output.escalate_after:
        conditions.append(f"if unanswered for {output.escalate_after:g} s")
    return f"{output.name} ({', '.join([output.type, *conditions])})"


def _print_json(alert: Alert) -> None:
    say_json(alert.as_dict())
