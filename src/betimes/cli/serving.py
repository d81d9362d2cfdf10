"""These functions run the service in a terminal, for `watch` and `console`."""

import html
import os
import signal
import sys
import threading
import webbrowser
from datetime import datetime
from pathlib import Path

from betimes.cli.terminal import STAGE_STYLES, notice, say
from betimes.core.types import Alert
from betimes.service.searching import end_searches
from betimes.service.watch import Service
from betimes.service.web.server import serve


def run_until_stopped(service: Service, port: int | None) -> None:
    address, folder = serve(service, port), service.store.folder
    notice(f"Store: {folder}")
    if sys.stderr.isatty():
        notice(f"Console: {address}#token={service.token}")
    else:  # a log
        notice(f"Console: {address} (`betimes link` prints this with its token)")
    if service.watches and not service.cameras:
        notice("No camera has been added yet. Open the console to add one.")
        _open_browser(f"{address}#token={service.token}", folder)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: service.stop())
    try:
        service.run()
    finally:
        end_searches()


def _open_browser(link: str, folder: Path) -> None:
    """It goes by way of a private file, since every user of the machine can read a program's arguments."""
    has_screen = sys.platform != "linux" or os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")
    if has_screen and sys.stderr.isatty():
        (page := folder / "open.html").touch(0o600)
        page.write_text(f'<meta http-equiv="refresh" content="0; url={html.escape(link)}">')
        threading.Thread(target=webbrowser.open, args=[page.resolve().as_uri()], daemon=True).start()


def print_words(alert: Alert) -> None:
    moment = datetime.fromtimestamp(alert.utc or 0)
    line = (
        f"{moment:%Y-%m-%d %H:%M:%S} {alert.place or alert.source}: {alert.kind} {alert.outcome}: {alert.why}"
    )
    say(line, STAGE_STYLES.get(alert.stage))
