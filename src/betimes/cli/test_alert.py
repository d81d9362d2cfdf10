"""Send a test alert through every output."""

import json
import time
from contextlib import closing

import typer
from filelock import FileLock, Timeout

from betimes.cli import options
from betimes.cli.terminal import complain, say
from betimes.core.errors import BetimesError
from betimes.core.types import Frame, FrameResult, Observation
from betimes.report.drawing import NO_PIXELS, Annotator, as_jpeg
from betimes.service.notifications.router import trial_message
from betimes.service.notifications.sender import NotDelivered
from betimes.service.reloading import OUTPUTS_NOTE, mark_of
from betimes.service.setup import ServiceSetup
from betimes.service.storage.store import Store
from betimes.service.storage.token import token_of
from betimes.service.watch import LOCK_NAME


def command(target: options.Target, model: options.ModelFile = None) -> None:
    # It ignores hours and snoozes, and works beside a running service as well as without one.
    setup = ServiceSetup(target, model=model)
    senders = [(output, setup.sender(output)) for output in setup.site.outputs]
    if not senders:
        raise BetimesError("there is no output to test; add [[outputs]] to a settings file")
    card = Annotator().draw(
        Frame(0, NO_PIXELS), FrameResult(Observation(0, (640, 360), ())), "Betimes test picture"
    )
    failed, running = False, _outputs_of_running_service(setup)
    for output, sender in senders:
        message = trial_message(setup.first_camera_of(output), setup.site.console.url)
        try:
            with closing(sender):
                sender.send(message, as_jpeg(card) if output.pictures else None)
            if running is None or mark_of(output, token_of(setup.store_folder)) in running:
                say(f"{output.name}: sent")
            else:
                complain(
                    f"{output.name}: this test went out, but a real alert would not. The running service "
                    "has not taken up this output: see its Health page, or restart it"
                )
                failed = True
        except NotDelivered as error:
            complain(f"{output.name}: {error}")
            failed = True
    raise typer.Exit(int(failed))


def _outputs_of_running_service(setup: ServiceSetup) -> list[str] | None:
    """Return their marks, once it has had time to reload, or None if no service is running."""
    if not (lock := setup.store_folder / LOCK_NAME).exists():
        return None
    try:
        with FileLock(lock, timeout=0):
            return None
    except Timeout:
        wanted, deadline = (
            {mark_of(each, token_of(setup.store_folder)) for each in setup.site.outputs},
            time.monotonic() + 3,
        )
    while True:
        running = json.loads(Store(setup.store_folder).note(OUTPUTS_NOTE) or "[]")
        if wanted <= set(running) or time.monotonic() > deadline:
            return running
        time.sleep(0.25)
