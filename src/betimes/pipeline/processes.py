"""Scan recordings in several processes, since threads share Python's lock. The order is that of one."""

import logging
import os
import signal
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from dataclasses import replace
from logging.handlers import QueueHandler
from multiprocessing import active_children, get_context, parent_process
from multiprocessing.queues import Queue
from queue import Empty

from betimes.config.settings import Camera
from betimes.core.cpu import cores
from betimes.core.errors import InputError
from betimes.perception.factory import Perception
from betimes.pipeline.planner import Planner
from betimes.pipeline.recordings import Group, Recording
from betimes.pipeline.scanning import Finding, findings, scan_together
from betimes.video.timeline import Run

_MOST_BY_DEFAULT = 8  # each holds its own copy of the networks
_SECONDS_A_PROCESS = 30.0  # of video: on less, one does not earn its start-up

_Message = tuple[int, Finding | None] | logging.LogRecord  # a group's next finding, or its end
_outbox: "Queue[_Message]"  # in a worker


def processes_for(groups: Sequence[Group], asked: int | None) -> int:
    """Return how many processes should scan some groups."""
    seconds = sum(run.duration or 0.0 for group in groups for run in group)
    worthwhile = min(_MOST_BY_DEFAULT, int(seconds / _SECONDS_A_PROCESS))
    return max(min(asked or worthwhile, cores(), len(groups)), 1)


def scan_in_processes(
    groups: Sequence[Group], planner: Planner, perception: Perception, recording: Recording, processes: int
) -> Iterator[Finding]:
    """Yield the findings in order, and those of the group whose turn it is as they are made."""
    context, others = get_context("spawn"), set(active_children())
    inbox: Queue[_Message] = context.Queue()
    pool = ProcessPoolExecutor(processes, context, _start, (inbox,))
    waiting = [deque[Finding | None]() for _ in groups]
    try:
        jobs = [
            pool.submit(
                _scan, at, {run: plan.camera for run, plan in group.items()}, planner, perception, recording
            )
            for at, group in enumerate(groups)
        ]
        for group, job, own in zip(groups, jobs, waiting, strict=True):
            while not own or own[0]:
                if own:
                    yield from filter(None, [own.popleft()])
                elif not _receive(inbox, waiting) and job.done() and (error := job.exception()):
                    if not isinstance(error, BrokenProcessPool):
                        raise error
                    lost = "it was not scanned to its end, since a worker process died; try --threads 1"
                    own += [
                        *(Finding(run.name, 0.0, InputError(f"{run.name}: {lost}")) for run in group),
                        None,
                    ]
    finally:
        for worker in set(active_children()) - others:
            worker.terminate()
        pool.shutdown(cancel_futures=True)


def _receive(inbox: "Queue[_Message]", waiting: Sequence[deque[Finding | None]]) -> bool:
    with suppress(Empty):
        if isinstance(message := inbox.get(timeout=0.1), logging.LogRecord):
            logging.getLogger(message.name).handle(message)
        else:
            waiting[message[0]].append(message[1])
        return True
    return False


def _start(outbox: "Queue[_Message]") -> None:
    global _outbox
    _outbox = outbox
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the first process hears it too, and ends the others
    logging.getLogger("betimes").addHandler(QueueHandler(outbox))
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _scan(
    at: int, cameras: dict[Run, Camera], planner: Planner, perception: Perception, recording: Recording
) -> None:
    group = {run: replace(planner.plan(run.name), camera=camera) for run, camera in cameras.items()}
    for finding in findings(scan_together(group, perception, recording)):
        _outbox.put((at, finding))
    _outbox.put((at, None))
