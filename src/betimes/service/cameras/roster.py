"""`CameraRoster` holds the running cameras, and changes only those that new settings touch."""

from collections.abc import Callable, Sequence

from betimes.config.settings import Camera, Site
from betimes.service.cameras.messages import Replan, Stop
from betimes.service.cameras.workers import Assignment, Tell, Watched, Workers
from betimes.service.storage.records import Incident

_CONNECTION = {"source", "username", "password", "ca_file", "verify", "rotate", "place"}


class CameraRoster:
    """The roster starts, replans and stops cameras."""

    def __init__(self, workers: Workers, tell: Tell, still_open: Callable[[], list[Incident]]) -> None:
        self.cameras: dict[str, Watched] = {}
        self._workers, self._tell, self._still_open = workers, tell, still_open
        self._site = Site()
        self._unstarted: list[Watched] = []

    def take_up(self, assignments: Sequence[Assignment], site: Site, is_model_new: bool = False) -> None:
        """Make the cameras that are new or connect differently. If that fails, nothing has changed."""
        wanted = {assignment.plan.camera.name: assignment for assignment in assignments}
        then = {name: _key(each.plan.camera, self._site) for name, each in self.cameras.items()}
        now = {name: _key(each.plan.camera, site) for name, each in wanted.items()}
        changed = {name for name in then.keys() | now.keys() if then.get(name) != now.get(name)}
        # The cameras of one place share their incidents, and so start together.
        everyone = [each.plan.camera for each in self.cameras.values()]
        everyone += [each.plan.camera for each in assignments]
        places = {camera.place for camera in everyone if camera.place and camera.name in changed}
        changed |= {camera.name for camera in everyone if camera.place in places}
        fresh = [assignment for name, assignment in wanted.items() if name in changed]
        made = {c.name: c for c in self._workers(fresh, site, self._tell, self._still_open)} if fresh else {}
        are_rules_new = is_model_new or (site.rules, site.behaviours) != (
            self._site.rules,
            self._site.behaviours,
        )
        for name, camera in self.cameras.items():
            if name in changed:
                camera.send(Stop())
            elif are_rules_new or camera.plan.camera != wanted[name].plan.camera:
                camera.send(Replan(wanted[name].plan))
        self.cameras = {name: made.get(name) or self.cameras[name] for name in wanted}
        self._site, self._unstarted = site, list(made.values())

    def start(self) -> None:
        """Start the cameras that have been made since the last call."""
        still_open, unstarted, self._unstarted = self._still_open(), self._unstarted, []
        for camera in unstarted:
            camera.start(still_open)


def _key(camera: Camera, site: Site) -> object:
    return camera.model_dump(include=_CONNECTION), site.store.seconds_before, site.store.seconds_after
