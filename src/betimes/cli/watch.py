"""`betimes watch` and `betimes console`."""

import signal
import sys
from datetime import datetime

from betimes.cli.terminal import STAGE_STYLES, keep_results_apart, notice, say, say_json
from betimes.config.service import Output
from betimes.core.errors import BetimesError, InputError
from betimes.core.types import Alert
from betimes.service.cameras.workers import Workers, local_workers
from betimes.service.setup import ServiceSetup
from betimes.service.storage.store import Store
from betimes.service.watch import Service
from betimes.service.web.access import token_of
from betimes.service.web.server import serve


def run_watch(setup: ServiceSetup, port: int | None, as_json: bool, cluster: str | None = None) -> int:
    if not setup.cameras:
        raise BetimesError(f"{setup.settings_file} lists no camera; add [[cameras]] with a name and a source")
    workers: Workers = local_workers
    if cluster:
        from betimes.cluster.joining import join

        keep_results_apart()
        join(cluster)
        from betimes.cluster.watching import remote_crew

        workers = remote_crew
    service = Service(setup, _print_json if as_json else _print_words, workers=workers)
    for name, camera in service.cameras.items():
        source = setup.source(camera.plan.camera)
        outputs = [_described(output) for output in setup.site.outputs if output.covers(name)]
        privacy = ", as skeletons only" * (camera.plan.camera.privacy == "skeleton")
        notice(f"{name} ({source}): watching for {', '.join(camera.plan.kinds)}{privacy}")
        notice(f"  outputs: {'; '.join(outputs) or 'none, so alerts show only here and in the console'}")
    if lesson := setup.site_models.newest():
        notice(f"Falls are judged with what was learned here: {lesson}")
    _run(service, port)
    if damaged := [damage for camera in service.cameras.values() if (damage := camera.status.damage)]:
        raise InputError(*damaged)
    return 0


def run_console(setup: ServiceSetup, port: int | None) -> None:
    Store.existing(setup.store_folder)
    _run(Service(setup, _print_words, watches=False), port)


def _run(service: Service, port: int | None) -> None:
    address, folder = serve(service, port), service.store.folder
    notice(f"Store: {folder}")
    if sys.stderr.isatty():
        notice(f"Console: {address}#token={token_of(folder)}")
    else:  # a log
        notice(f"Console: {address} (`betimes link` prints this with its token)")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: service.stop())
    service.run()


def _described(output: Output) -> str:
    conditions = [
        *output.kinds,
        *output.hours,
        *["with pictures"] * output.pictures,
        *[f"if unanswered for {output.escalate_after:g} s"] * bool(output.escalate_after),
    ]
    return f"{output.name} ({', '.join([output.type, *conditions])})"


def _print_json(alert: Alert) -> None:
    say_json(alert.as_dict())


def _print_words(alert: Alert) -> None:
    moment = datetime.fromtimestamp(alert.utc or 0)
    line = (
        f"{moment:%Y-%m-%d %H:%M:%S} {alert.place or alert.source}: {alert.kind} {alert.outcome}: {alert.why}"
    )
    say(line, STAGE_STYLES.get(alert.stage))
