"""Call an outside address while all is well, so that its silence tells of what no output can."""

import threading
from collections.abc import Callable

from betimes.config.address import Address
from betimes.service.notifications.sender import NotDelivered, basic_login, request


class Heartbeat:
    """The heartbeat calls its address from a thread of its own."""

    def __init__(self, address: Address, every: float, is_well: Callable[[], bool]) -> None:
        self._address, self._every, self._is_well = address, every, is_well
        self._stopped = threading.Event()
        self.problem: str | None = None

    def start(self) -> None:
        threading.Thread(target=self._run, daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def beat(self) -> None:
        request("GET", self._address.url(), auth=basic_login(self._address))

    def _run(self) -> None:
        wait = 0.0
        while not self._stopped.wait(wait):
            wait = 1.0
            if self._is_well():
                try:
                    self.beat()
                    self.problem, wait = None, self._every
                except NotDelivered as error:
                    self.problem, wait = str(error), min(self._every, 10.0)
