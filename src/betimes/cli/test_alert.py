"""Send a test alert through every output."""

from contextlib import closing

import typer

from betimes.cli import options
from betimes.cli.terminal import complain, say
from betimes.core.errors import BetimesError
from betimes.core.types import Frame, FrameResult, Observation
from betimes.report.drawing import NO_PIXELS, Annotator, as_jpeg
from betimes.service.notifications.router import trial_message
from betimes.service.notifications.sender import NotDelivered
from betimes.service.setup import ServiceSetup


def command(target: options.Target, model: options.ModelFile = None) -> None:
    # It ignores hours and snoozes, and works beside a running service as well as without one.
    setup = ServiceSetup(target, model=model)
    senders = [(output, setup.sender(output)) for output in setup.site.outputs]
    if not senders:
        raise BetimesError("there is no output to test; add [[outputs]] to a settings file")
    card = Annotator().draw(
        Frame(0, NO_PIXELS), FrameResult(Observation(0, (640, 360), ())), "Betimes test picture"
    )
    failed = False
    for output, sender in senders:
        message = trial_message(setup.first_camera_of(output), setup.site.console.url)
        try:
            with closing(sender):
                sender.send(message, as_jpeg(card) if output.pictures else None)
            say(f"{output.name}: sent")
        except NotDelivered as error:
            complain(f"{output.name}: {error}")
            failed = True
    raise typer.Exit(int(failed))
