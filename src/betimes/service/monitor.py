"""`HealthMonitor` turns the problems of the service's parts into troubles, once they have lasted."""

import logging
import time
from collections.abc import Iterable
from typing import NamedTuple

from betimes.service.cameras.health import Patience

log = logging.getLogger(__name__)

_NOTICE_SECONDS = 3600.0


class Trouble(NamedTuple):
    """A trouble names a part of the service, and what is wrong with it."""

    what: str  # such as "Camera hall"
    problem: str
    camera: str | None = None
    output: str | None = None
    at_once: bool = False  # it will not pass by itself, so there is no waiting
    is_grave: bool = True  # a fall might not be seen, or might not reach a person


class HealthMonitor:
    """The monitor keeps the present troubles, by what each concerns."""

    def __init__(self, patience: float) -> None:
        self.troubles: dict[str, Trouble] = {}
        self.patience = patience
        self.since: dict[str, float] = {}  # the Unix time at which each part's present problem began
        self._notices: dict[str, tuple[Trouble, float]] = {}
        self._patience: dict[str, Patience] = {}

    def notice(self, what: str, problem: str, now: float) -> None:
        """Tell of something that has happened once, and show it for a while."""
        self._notices[what] = Trouble(what, problem, at_once=True, is_grave=False), now + _NOTICE_SECONDS

    def update(self, parts: Iterable[Trouble], now: float) -> None:
        """Take every part's present problem, which is empty if it has none."""
        self._notices = {what: each for what, each in self._notices.items() if now < each[1]}
        troubles = {what: notice for what, (notice, _) in self._notices.items()}
        parts = list(parts)
        self.since = {p.what: self.since.get(p.what, time.time()) for p in parts if p.problem}
        self._patience = {p.what: self._patience[p.what] for p in parts if p.what in self._patience}
        for part in parts:
            patience = self._patience.setdefault(part.what, Patience(self.patience, now))
            if problem := patience.update(part.problem, now, part.at_once):
                troubles[part.what] = part._replace(problem=problem)
        for what in troubles.keys() - self.troubles.keys():
            log.warning("%s: %s.", what, troubles[what].problem)
        for what in self.troubles.keys() - troubles.keys():
            if self.troubles[what].is_grave and what in self._patience:
                log.info("%s works again.", what)
        self.troubles = troubles
