"""`betimes test-alert`."""

from contextlib import closing

from betimes.cli.terminal import complain, say
from betimes.core.errors import BetimesError
from betimes.core.types import Frame, FrameResult, Observation
from betimes.report.drawing import NO_PIXELS, Annotator, as_jpeg
from betimes.service.desk import trial_message
from betimes.service.notifications.sender import NotDelivered
from betimes.service.setup import ServiceSetup


def run_test_alert(setup: ServiceSetup) -> int:
    """Whatever their hours and snoozes. It works beside a running service, and without one."""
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
    return int(failed)
