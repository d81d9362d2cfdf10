"""These functions run the service in a terminal, for `watch` and `console`."""

import signal
import sys
from datetime import datetime

from betimes.cli.terminal import STAGE_STYLES, notice, say
from betimes.core.types import Alert
from betimes.service.watch import Service
from betimes.service.web.server import serve


def run_until_stopped(service: Service, port: int | None) -> None:
    address, folder = serve(service, port), service.store.folder
    notice(f"Store: {folder}")
    if sys.stderr.isatty():
        notice(f"Console: {address}#token={service.token}")
    else:  # a log
        notice(f"Console: {address} (`betimes link` prints this with its token)")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: service.stop())
    service.run()


def print_words(alert: Alert) -> None:
    moment = datetime.fromtimestamp(alert.utc or 0)
    line = (
        f"{moment:%Y-%m-%d %H:%M:%S} {alert.place or alert.source}: {alert.kind} {alert.outcome}: {alert.why}"
    )
    say(line, STAGE_STYLES.get(alert.stage))
