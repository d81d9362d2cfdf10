"""Run each place's cameras as one actor, and start it again elsewhere when its worker dies.

The store, the outputs and the console stay with the service. It gets alerts and their evidence alone.
"""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

import ray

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
from betimes.service.cameras.workers import Assignment, Tell, Watched, local_workers
from betimes.service.storage.records import Incident

log = logging.getLogger(__name__)

_CORES_A_CAMERA = 0.1
_POLL_SECONDS, _SILENT_SECONDS, _RETRY_SECONDS = 0.5, 10.0, 1.0


def remote_workers(
    assignments: Sequence[Assignment], site: Site, tell: Tell, still_open: Callable[[], list[Incident]]
) -> list[Watched]:
    places: dict[tuple[str, str], list[Assignment]] = {}
    for assignment in assignments:
        camera = assignment.plan.camera
        places.setdefault((camera.place, "" if camera.place else camera.name), []).append(assignment)
    return [
        camera for own in places.values() for camera in _Link(own, site, tell, still_open).cameras.values()
    ]


class _Worker:
    """The actor watches the cameras of one place on some node."""

    def start(self, assignments: list[Assignment], site: Site, still_open: list[Incident]) -> None:
        self._events: SimpleQueue[CameraEvent] = SimpleQueue()
        self._cameras = {camera.name: camera for camera in local_workers(assignments, site, self._events.put)}
        for camera in self._cameras.values():
            camera.start(still_open)

    def poll(self) -> tuple[list[CameraEvent], dict[str, CameraStatus]]:
        """It returns as soon as there is an event."""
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


class _Link:
    """The service's end of one actor."""

    def __init__(
        self, assignments: list[Assignment], site: Site, tell: Tell, still_open: Callable[[], list[Incident]]
    ) -> None:
        self.cameras = {
            assignment.plan.camera.name: _RemoteCamera(assignment, self) for assignment in assignments
        }
        self._site, self._tell, self._still_open = site, tell, still_open
        self._actor: Any = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        self.is_stopped = False

    def start(self) -> None:
        if not self._thread.ident:
            self._thread.start()

    def send(self, camera: "_RemoteCamera", command: CameraCommand) -> None:
        """With no actor it is dropped, since the next one starts from the present settings and incidents."""
        if not (actor := self._actor):
            return
        answer = actor.obey.remote(camera.name, command)
        # These come from the service's own thread, where a silent node would hold up other cameras' alerts.
        if not isinstance(command, Stop | CloseIncident):
            with suppress(ray.exceptions.RayError):
                details = ray.get(answer, timeout=_SILENT_SECONDS).details
                camera.status = camera.status._replace(details=details)

    def picture(self, camera: "_RemoteCamera") -> bytes | None:
        with suppress(ray.exceptions.RayError):
            if actor := self._actor:
                return ray.get(actor.picture.remote(camera.name), timeout=_SILENT_SECONDS)
        return None

    def _run(self) -> None:
        while not self.is_stopped and any(camera.status.is_running for camera in self.cameras.values()):
            wanted = min(_CORES_A_CAMERA * len(self.cameras), 1.0)
            options = {"num_cpus": wanted, "max_concurrency": 4, "scheduling_strategy": "SPREAD"}
            actor: Any = ray.remote(_Worker).options(**options).remote()
            try:
                self._follow(actor)
            except ray.exceptions.RayError as error:
                cause = getattr(error, "cause", None)
                problem = str(cause) if isinstance(cause, BetimesError) else "its worker was lost"
                log.warning("%s: %s; starting again.", ", ".join(self.cameras), problem)
                for camera in self.cameras.values():
                    camera.lose(problem)
                time.sleep(_RETRY_SECONDS)
            finally:
                self._actor = None
                ray.kill(actor)  # one that is merely cut off must not go on beside the next
        for camera in self.cameras.values():
            camera.status = camera.status._replace(is_running=False)

    def _follow(self, actor: Any) -> None:
        ray.get(actor.__ray_ready__.remote())
        incidents: Future[list[Incident]] = Future()
        self._tell(
            lambda: incidents.set_result(self._still_open())
        )  # once all earlier events have been handled
        assignments = [camera.assignment() for camera in self.cameras.values()]
        ray.get(actor.start.remote(assignments, self._site, incidents.result()))
        self._actor = actor
        for camera, assignment in zip(self.cameras.values(), assignments, strict=True):
            camera.catch_up(assignment, incidents.result(), self._still_open())
        while any(camera.status.is_running for camera in self.cameras.values()):
            events, statuses = ray.get(actor.poll.remote(), timeout=_SILENT_SECONDS)
            for each in events:
                self._tell(each)
            for name, status in statuses.items():
                self.cameras[name].status = status


class _RemoteCamera:
    def __init__(self, assignment: Assignment, link: _Link) -> None:
        self.name, self._link = assignment.plan.camera.name, link
        self.plan, self._source = assignment
        self.status = CameraStatus(None, False, True, None, 0.0, dict.fromkeys(AGE_BOUNDS, 0), 0.0, 0, {})
        self.lose("waiting for a node")

    def assignment(self) -> Assignment:
        self._source.resume_at(self.status.reached)
        return Assignment(self.plan, self._source)

    def catch_up(self, assignment: Assignment, then_open: list[Incident], now_open: list[Incident]) -> None:
        """With what people did while its actor was starting."""
        if assignment.plan is not self.plan:
            self.send(Replan(self.plan))
        for closed in {each.id for each in then_open} - {each.id for each in now_open}:
            self.send(CloseIncident(closed))
        if self._link.is_stopped:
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
            self._link.is_stopped = True
        self._link.send(self, command)

    def picture(self) -> bytes | None:
        return self._link.picture(self)
