"""This notices a changed settings file, and prepares all that it needs before anything is touched."""

import hmac
from collections.abc import Sequence
from typing import NamedTuple

from betimes.config.address import Address, expanded
from betimes.config.service import Output
from betimes.core.errors import BetimesError
from betimes.perception.factory import Perception
from betimes.service.cameras.workers import Assignment
from betimes.service.notifications.sender import Sender
from betimes.service.setup import ServiceSetup

OUTPUTS_NOTE = "outputs"


class Prepared(NamedTuple):
    """These are checked settings, with what they call for. Nothing of it has been started."""

    setup: ServiceSetup
    assignments: Sequence[Assignment] = ()
    senders: Sequence[tuple[Output, Sender]] = ()
    heartbeat: Address | None = None

    @classmethod
    def of(cls, setup: ServiceSetup) -> "Prepared":
        """Raise whatever is wrong with the settings."""
        if not setup.cameras and not setup.may_be_empty:
            raise BetimesError(
                f"{setup.settings_file} lists no camera; add [[cameras]] with a name and a source"
            )
        assignments = [Assignment(setup.plan(camera), setup.source(camera)) for camera in setup.cameras]
        if any("vehicle" in each.plan.needs for each in assignments):
            Perception.find(needs=frozenset({"vehicle"}))  # it raises if the detector is not to be had
        return cls(
            setup, assignments, [(each, setup.sender(each)) for each in setup.site.outputs], setup.heartbeat()
        )


class SettingsWatch:
    """The watch says when the settings or the learned model have changed, and then stayed so."""

    def __init__(self, setup: ServiceSetup) -> None:
        self._setup = setup
        self._taken = self._seen = setup.text, setup.site_models.newest()

    def note(self, text: str) -> None:
        """Take this text as being in use."""
        self._taken = self._seen = text, self._setup.site_models.newest()

    def has_changed(self) -> bool:
        """An editor may write a file in several steps, so it must read the same twice."""
        try:
            text = self._setup.settings_text()
        except (BetimesError, OSError):
            text = "\0"  # the reload will say why
        before, self._seen = self._seen, (text, self._setup.site_models.newest())
        if self._seen != before or self._seen == self._taken:
            return False
        self._taken = self._seen
        return True


def mark_of(output: Output, token: str) -> str:
    """Return what tells one output's settings from another's, and gives none of them away."""
    secrets = [expanded(text) for text in (output.url, output.username, output.password, output.secret)]
    return hmac.digest(token.encode(), f"{output.model_dump_json()} {secrets}".encode(), "sha256")[:12].hex()
