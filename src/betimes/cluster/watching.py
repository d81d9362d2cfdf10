"""Run each place's cameras as one Ray actor, on whichever node has room."""

from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

import ray

from betimes.config.settings import Site
from betimes.service.cameras.link import Link, Worker, by_place
from betimes.service.cameras.workers import Assignment, Tell, Watched
from betimes.service.storage.records import Incident

_CORES_A_CAMERA = 0.1


def remote_workers(
    assignments: Sequence[Assignment], site: Site, tell: Tell, still_open: Callable[[], list[Incident]]
) -> list[Watched]:
    links = (Link(partial(_RayActor, len(own)), own, site, tell, still_open) for own in by_place(assignments))
    return [camera for link in links for camera in link.cameras.values()]


class _RayActor:
    def __init__(self, cameras: int) -> None:
        options = {"num_cpus": min(_CORES_A_CAMERA * cameras, 1.0), "scheduling_strategy": "SPREAD"}
        self._handle: Any = ray.remote(Worker).options(**options, max_concurrency=4).remote(streams=2)

    def call(self, method: str, *arguments: object) -> Future[Any]:
        return getattr(self._handle, method).remote(*arguments).future()

    def kill(self) -> None:
        ray.kill(self._handle)
