"""A `Link` has some cameras watched in another process, and starts another if that one dies.

The store, the outputs and the console stay with the service. It gets alerts and their evidence alone.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from logging.handlers import QueueHandler
from queue import Empty, SimpleQueue
from typing import Any, Protocol

from betimes.config.settings import Site
from betimes.core.errors import BetimesError
from betimes.service.cameras.messages import (
    AGE_BOUNDS,
    CameraCommand,
    CameraEvent,
    CameraStatus,
    CloseIncident,
    Replan,
    Stop,
    unseen_details,
)
from betimes.service.cameras.workers import Assignment, Tell, local_workers
from betimes.service.storage.records import Incident

log = logging.getLogger(__name__)

_POLL_SECONDS, _SILENT_SECONDS, _RETRY_SECONDS = 0.5, 10.0, 1.0


class Actor(Protocol):
    """An actor is a `Worker` in another process, on this machine or another."""

    def call(self, method: str, *arguments: object) -> Future[Any]: ...

    def kill(self) -> None: ...


def by_place(assignments: Sequence[Assignment]) -> list[list[Assignment]]:
    """Group the cameras that share their incidents, and so must share a process."""
    places: dict[tuple[str, str], list[Assignment]] = {}
    for assignment in assignments:
        camera = assignment.plan.camera
        places.setdefault((camera.place, "" if camera.place else camera.name), []).append(assignment)
    return list(places.values())


class Worker:
    """The worker watches some cameras for the service, and hands over their events and its log."""

    def __init__(self, streams: int) -> None:
        self._events: SimpleQueue[CameraEvent | logging.LogRecord] = SimpleQueue()
        self._streams = streams

    def begin_log(self, level: int) -> None:
        logger = logging.getLogger("betimes")
        logger.handlers, logger.propagate = [QueueHandler(self._events)], False
        logger.setLevel(level)

    def start(self, assignments: list[Assignment], site: Site, still_open: list[Incident]) -> None:
        cameras = local_workers(assignments, site, self._events.put, streams=self._streams)
        self._cameras = {camera.name: camera for camera in cameras}
        for camera in self._cameras.values():
            camera.start(still_open)

    def poll(self) -> tuple[list[CameraEvent | logging.LogRecord], dict[str, CameraStatus]]:
        """Return the events and the statuses, as soon as there is an event."""
        events = []
        with suppress(Empty):
            events.append(self._events.get(timeout=_POLL_SECONDS))
        # Before the rest of the events, so that a camera that has stopped has nothing more to tell.
        statuses = {name: camera.status for name, camera in self._cameras.items()}
        while not self._events.empty():
            events.append(self._events.get())
        return events, statuses

    def obey(self, name: str, command: CameraCommand) -> CameraStatus:
        self._cameras[name].send(command)
        return self._cameras[name].status

    def picture(self, name: str) -> bytes | None:
        return self._cameras[name].picture()


class Link:
    """A link is the service's end of one actor."""

    def __init__(
        self,
        new_actor: Callable[[], Actor],
        assignments: list[Assignment],
        site: Site,
        tell: Tell,
        still_open: Callable[[], list[Incident]],
    ) -> None:
        self._new_actor = new_actor
        self.cameras = {
            assignment.plan.camera.name: _RemoteCamera(assignment, self) for assignment in assignments
        }
        self._site, self._tell, self._still_open = site, tell, still_open
        self._actor: Actor | None = None
        self._thread = threading.Thread(target=self._run, daemon=True)

    def start(self) -> None:
        if not self._thread.ident:
            self._thread.start()

    def send(self, camera: "_RemoteCamera", command: CameraCommand) -> None:
        """With no actor it is dropped, since the next one starts from the present settings and incidents."""
        if not (actor := self._actor):
            return
        answer = actor.call("obey", camera.name, command)
        # These come from the service's own thread, where a silent node would hold up other cameras' alerts.
        if not isinstance(command, Stop | CloseIncident):
            with suppress(Exception):  # its loss is noticed at the next poll
                details = answer.result(_SILENT_SECONDS).details
                camera.status = camera.status._replace(details=details)

    def picture(self, camera: "_RemoteCamera") -> bytes | None:
        with suppress(Exception):  # its loss is noticed at the next poll
            if actor := self._actor:
                return actor.call("picture", camera.name).result(_SILENT_SECONDS)
        return None

    def _run(self) -> None:
        while wanted := [
            each for each in self.cameras.values() if each.status.is_running and not each.is_stopped
        ]:
            try:
                self._follow(wanted)
            except Exception as error:
                cause = getattr(error, "cause", error)  # Ray wraps it
                problem = str(cause) if isinstance(cause, BetimesError) else "its worker was lost"
                log.warning("%s: %s; starting again.", ", ".join(each.name for each in wanted), problem)
                for camera in wanted:
                    camera.lose(problem)
                time.sleep(_RETRY_SECONDS)
        for camera in self.cameras.values():
            camera.status = camera.status._replace(is_running=False)

    def _follow(self, cameras: list["_RemoteCamera"]) -> None:
        actor = self._new_actor()
        try:
            self._begin(actor, cameras)
            while any(camera.status.is_running for camera in cameras):
                events, statuses = actor.call("poll").result(_SILENT_SECONDS)
                for each in events:
                    if isinstance(each, logging.LogRecord):
                        logging.getLogger(each.name).handle(each)
                    else:
                        self._tell(each)
                for name, status in statuses.items():
                    self.cameras[name].status = status
        finally:
            self._actor = None
            actor.kill()  # one that is merely cut off must not go on beside the next

    def _begin(self, actor: Actor, cameras: list["_RemoteCamera"]) -> None:
        actor.call("begin_log", log.getEffectiveLevel()).result()
        incidents: Future[list[Incident]] = Future()
        # In the service's thread, once all earlier events have been handled.
        self._tell(lambda: incidents.set_result(self._still_open()))
        assignments = [camera.assignment() for camera in cameras]
        actor.call("start", assignments, self._site, incidents.result()).result()
        self._actor = actor
        for camera, assignment in zip(cameras, assignments, strict=True):
            camera.catch_up(assignment, incidents.result(), self._still_open())


class _RemoteCamera:
    def __init__(self, assignment: Assignment, link: Link) -> None:
        self.name, self._link = assignment.plan.camera.name, link
        self.plan, self._source = assignment
        self.is_stopped = False
        self.status = CameraStatus(None, False, True, None, 0.0, dict.fromkeys(AGE_BOUNDS, 0), 0.0, 0, {})
        self.lose("waiting for its worker")

    def assignment(self) -> Assignment:
        self._source.resume_at(self.status.reached)
        return Assignment(self.plan, self._source)

    def catch_up(self, assignment: Assignment, then_open: list[Incident], now_open: list[Incident]) -> None:
        """Pass on what people did while its actor was starting."""
        if assignment.plan is not self.plan:
            self.send(Replan(self.plan))
        for closed in {each.id for each in then_open} - {each.id for each in now_open}:
            self.send(CloseIncident(closed))
        if self.is_stopped:
            self.send(Stop())

    def lose(self, problem: str) -> None:
        details = unseen_details(self.plan, problem)
        self.status = self.status._replace(problem=problem, has_frames=False, details=details)

    def start(self, still_open: list[Incident]) -> None:
        self._link.start()

    def send(self, command: CameraCommand) -> None:
        if isinstance(command, Replan):
            self.plan = command.plan
        elif isinstance(command, Stop):
            self.is_stopped = True
        self._link.send(self, command)

    def picture(self) -> bytes | None:
        return self._link.picture(self)
