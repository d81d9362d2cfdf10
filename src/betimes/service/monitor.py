"""`HealthMonitor` turns the problems of the service's parts into troubles, once they have lasted."""

import logging
from collections.abc import Iterable
from typing import NamedTuple

from betimes.service.cameras.health import Patience

log = logging.getLogger(__name__)


class Trouble(NamedTuple):
    """A trouble names a part of the service, and what is wrong with it."""

    what: str  # such as "Camera hall"
    problem: str
    camera: str | None = None
    output: str | None = None


class HealthMonitor:
    """The monitor keeps the present troubles, by what each concerns."""

    def __init__(self, patience: float) -> None:
        self.troubles: dict[str, Trouble] = {}
        self._seconds = patience
        self._patience: dict[str, Patience] = {}

    def update(self, parts: Iterable[Trouble], now: float) -> None:
        """Take every part's present problem, which is empty if it has none."""
        troubles = {}
        for part in parts:
            patience = self._patience.setdefault(part.what, Patience(self._seconds, now))
            if problem := patience.update(part.problem, now):
                troubles[part.what] = part._replace(problem=problem)
        for what in troubles.keys() - self.troubles.keys():
            log.warning("%s: %s.", what, troubles[what].problem)
        for what in self.troubles.keys() - troubles.keys():
            log.info("%s works again.", what)
        self.troubles = troubles
