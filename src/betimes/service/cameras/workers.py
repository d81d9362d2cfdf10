"""What the service asks of a watched camera, and how it makes those of this process."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from betimes.config.settings import Site
from betimes.core.cpu import cores
from betimes.engine.fusion import CameraGroup
from betimes.perception.factory import Perception
from betimes.pipeline.plan import CameraPlan, needs_of
from betimes.service.cameras.cpu_scheduler import CpuScheduler
from betimes.service.cameras.live_camera import CameraEvent, CameraStatus, LiveCamera
from betimes.service.storage.records import Incident
from betimes.video.feed import Feed
from betimes.video.sources import Source


class Assignment(NamedTuple):
    """One camera to be watched."""

    plan: CameraPlan
    source: Source


class Watched(Protocol):
    name: str
    plan: CameraPlan  # it may be replaced at any time

    @property
    def status(self) -> CameraStatus: ...

    def start(self, still_open: list[Incident]) -> None: ...

    def stop(self) -> None: ...

    def forget(self, incident_id: str) -> None: ...

    def picture(self) -> bytes | None: ...

    def set_walk_test(self, is_on: bool) -> None: ...


class Tell(Protocol):
    def __call__(self, news: CameraEvent | Callable[[], object], /) -> None:
        """It is handled, or called, in the service's own thread and in order."""


Workers = Callable[[Sequence[Assignment], Site, Tell, Callable[[], list[Incident]]], Sequence[Watched]]


def local_workers(
    assignments: Sequence[Assignment], site: Site, tell: Callable[[CameraEvent], None], *_: object
) -> list[LiveCamera]:
    """They share one compiled copy of each network."""
    needs = needs_of(assignment.plan for assignment in assignments)
    perception = Perception.find(assignments[0].plan.perception, needs=needs).shared_by(len(assignments))
    perception.warm_up()
    places, turns = (
        {name: CameraGroup(name) for assignment in assignments if (name := assignment.plan.camera.place)},
        CpuScheduler(cores()),
    )
    return [
        LiveCamera(plan, perception, Feed(source), site, tell, places.get(plan.camera.place), turns)
        for plan, source in assignments
    ]
