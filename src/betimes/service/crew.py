"""What the service asks of a watched camera, and how it makes those of this process."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from betimes.behaviours.fusion import Place
from betimes.behaviours.judge import Selection, needs_of
from betimes.cores import cores
from betimes.perception.factory import Perception
from betimes.service.camera import CameraStatus, LiveCamera, News
from betimes.service.records import Incident
from betimes.service.turns import Turns
from betimes.site.settings import Site
from betimes.video.feed import Feed
from betimes.video.sources import Source


class Assignment(NamedTuple):
    """One camera to be watched."""

    selection: Selection
    source: Source


class Watched(Protocol):
    name: str
    selection: Selection  # it may be replaced at any time

    @property
    def status(self) -> CameraStatus: ...

    def start(self, still_open: list[Incident]) -> None: ...

    def stop(self) -> None: ...

    def forget(self, incident_id: str) -> None: ...

    def picture(self) -> bytes | None: ...

    def set_walk_test(self, is_on: bool) -> None: ...


class Tell(Protocol):
    def __call__(self, news: News | Callable[[], object], /) -> None:
        """It is handled, or called, in the service's own thread and in order."""


Crew = Callable[[Sequence[Assignment], Site, Tell, Callable[[], list[Incident]]], Sequence[Watched]]


def local_crew(
    assignments: Sequence[Assignment], site: Site, tell: Callable[[News], None], *_: object
) -> list[LiveCamera]:
    """They share one compiled copy of each network."""
    needs = needs_of(assignment.selection for assignment in assignments)
    perception = Perception.find(assignments[0].selection.perception, needs=needs).shared_by(len(assignments))
    perception.warm_up()
    places, turns = (
        {name: Place(name) for assignment in assignments if (name := assignment.selection.camera.place)},
        Turns(cores()),
    )
    return [
        LiveCamera(selection, perception, Feed(source), site, tell, places.get(selection.camera.place), turns)
        for selection, source in assignments
    ]
