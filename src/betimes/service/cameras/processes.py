"""Spread many cameras over several processes, since the threads of one share Python's lock."""

import math
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from typing import Any

import cloudpickle

from betimes.config.settings import Site
from betimes.core.cpu import cores
from betimes.service.cameras.link import Link, Worker, by_place
from betimes.service.cameras.workers import Assignment, Tell, Watched, local_workers
from betimes.service.storage.records import Incident

_CAMERAS_A_PROCESS = 8  # one keeps up with so many busy ones, and each further one has its own networks


def spread_workers(
    assignments: Sequence[Assignment], site: Site, tell: Tell, still_open: Callable[[], list[Incident]]
) -> list[Watched]:
    """Return cameras of which the service's own process watches the first share."""
    processes = min(math.ceil(len(assignments) / _CAMERAS_A_PROCESS), cores())
    if processes == 1:
        return [*local_workers(assignments, site, tell)]
    shares: list[list[Assignment]] = [[] for _ in range(processes)]
    for place in by_place(assignments):
        min(shares, key=len).extend(place)
    links = (Link(ProcessActor, share, site, tell, still_open) for share in shares[1:] if share)
    return [
        *local_workers(shares[0], site, tell, streams=1),
        *(each for link in links for each in link.cameras.values()),
    ]


class ProcessActor:
    """This calls a worker in a child process, through its standard input and output."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        self._process: Any = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._waiting: dict[int, Future[Any]] = {}
        self._numbers = count()
        self._sender = ThreadPoolExecutor(1)  # a child that hangs must hold up nobody
        threading.Thread(target=self._receive, daemon=True).start()

    def call(self, method: str, *arguments: object) -> Future[Any]:
        answer = self._waiting[number := next(self._numbers)] = Future()
        self._sender.submit(self._send, number, method, arguments)
        return answer

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def _send(self, number: int, *request: object) -> None:
        try:
            _write(self._process.stdin, (number, *request))
        except Exception as error:
            self._answer(number, error)

    def _receive(self) -> None:
        try:
            while True:
                self._answer(*pickle.load(self._process.stdout))
        except Exception as error:
            self.kill()
            with suppress(OSError):
                self._process.stdin.close()
            self._process.stdout.close()
            for number in list(self._waiting):
                self._answer(number, error)

    def _answer(self, number: int, result: object) -> None:
        if answer := self._waiting.pop(number, None):
            answer.set_exception(result) if isinstance(result, Exception) else answer.set_result(result)


def _write(pipe: Any, message: object) -> None:
    pipe.write(cloudpickle.dumps(message))  # plain pickle cannot send the gates of a plan
    pipe.flush()


def _serve() -> None:
    """Answer calls until the service has gone. It hears the same signals, and ends its cameras in order."""
    for each in (signal.SIGINT, signal.SIGTERM):
        signal.signal(each, signal.SIG_IGN)
    worker, writing, answers = Worker(streams=1), threading.Lock(), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a library prints must not spoil an answer

    def answer(number: int, method: str, arguments: Sequence[object]) -> None:
        try:
            result = getattr(worker, method)(*arguments)
        except Exception as error:
            result = error
        with writing:
            _write(answers, (number, result))

    polls, commands = (
        ThreadPoolExecutor(1),
        ThreadPoolExecutor(1),
    )  # a poll waits, and commands keep their order
    with suppress(EOFError, pickle.UnpicklingError):
        while request := pickle.load(sys.stdin.buffer):
            (polls if request[1] == "poll" else commands).submit(answer, *request)
    os._exit(0)


if __name__ == "__main__":
    _serve()
