"""This defines what the service asks of a watched camera, and makes those of this process."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from betimes.config.settings import Site
from betimes.engine.fusion import CameraGroup
from betimes.perception.factory import Perception
from betimes.pipeline.plan import CameraPlan, needs_of
from betimes.service.cameras.cpu_scheduler import shared_cpu
from betimes.service.cameras.live_camera import LiveCamera
from betimes.service.cameras.messages import CameraCommand, CameraEvent, CameraStatus
from betimes.service.storage.records import Incident
from betimes.video.feed import Feed
from betimes.video.sources import Source


class Assignment(NamedTuple):
    """An assignment is one camera to be watched."""

    plan: CameraPlan
    source: Source


class Watched(Protocol):
    """The service sees a camera through this, whether it runs in a thread or on a cluster."""

    name: str

    @property
    def plan(self) -> CameraPlan: ...

    @property
    def status(self) -> CameraStatus: ...

    def start(self, still_open: list[Incident]) -> None: ...

    def send(self, command: CameraCommand) -> None: ...

    def picture(self) -> bytes | None: ...


class Tell(Protocol):
    """A camera calls this to reach the service."""

    def __call__(self, event: CameraEvent | Callable[[], object], /) -> None:
        """It is handled, or called, in the service's own thread and in order."""


Workers = Callable[[Sequence[Assignment], Site, Tell, Callable[[], list[Incident]]], Sequence[Watched]]


def local_workers(
    assignments: Sequence[Assignment],
    site: Site,
    tell: Callable[[CameraEvent], None],
    *_: object,
    streams: int = 2,
) -> list[LiveCamera]:
    """Return cameras that share each network, which as many as `streams` of them can run at once."""
    needs = needs_of(assignment.plan for assignment in assignments)
    perception = Perception.find(assignments[0].plan.perception, needs=needs, is_live=True).shared_by(
        min(len(assignments), streams)
    )
    perception.warm_up()
    groups, cpu = (
        {name: CameraGroup(name) for assignment in assignments if (name := assignment.plan.camera.place)},
        shared_cpu(),
    )
    return [
        LiveCamera(plan, perception, Feed(source), site, tell, groups.get(plan.camera.place), cpu)
        for plan, source in assignments
    ]
