"""This turns the files and options that a user gives into a plan for each of their sources."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path

from betimes.config.address import is_address
from betimes.config.fields import plain_name
from betimes.config.loading import unknown
from betimes.config.settings import Camera
from betimes.core.errors import BetimesError
from betimes.core.files import read_text, typed_path
from betimes.engine.model import Model
from betimes.kinds.registry import KindRegistry
from betimes.perception.factory import Perception
from betimes.perception.io.track_files import has_boxes_only, is_track_file
from betimes.pipeline.plan import CameraPlan, RunOptions, SiteSettings, build_plan, needs_of
from betimes.pipeline.site_models import SiteModelHistory, load_model
from betimes.video.reader import file_and_track
from betimes.video.start_times import stamp_of


def perception_for(plans: Mapping[str, CameraPlan], use_detector: bool) -> Perception:
    """Track files alone need no weights."""
    videos = [plan for source, plan in plans.items() if not is_track_file(source)]
    return (
        Perception.find(videos[0].perception, use_detector, needs_of(videos))
        if videos
        else Perception("pose")
    )


class Planner:
    """The planner matches recordings to a site's cameras, and builds a plan for each."""

    def __init__(
        self,
        config: Path | None = None,
        model: Path | Model | None = None,
        detect: Sequence[str] = (),
        camera: str | None = None,
        use_detector: bool = True,
        store: Path | None = None,
    ) -> None:
        self._model = load_model(model) if isinstance(model, Path) else model
        self.settings = SiteSettings.load(config, self._model, store)
        self.cameras, self._detect = self.settings.site.cameras, detect
        self.config = config
        self.use_detector, self._files, self.folder = use_detector, (config, model), self.settings.folder
        if camera is not None:
            names = [each.name for each in self.cameras]
            if camera not in names:
                raise BetimesError(unknown("camera", camera, names))
            self.cameras = [self.cameras[names.index(camera)]]
        self._plans: dict[tuple[str, bool], CameraPlan] = {}

    def __getstate__(self) -> dict[str, object]:
        """Leave out the plans, whose compiled rules cannot be sent to another process."""
        return self.__dict__ | {"_plans": {}}

    def prefer(self, labels: Sequence[str]) -> None:
        """If no kinds were asked for, run the model's own, or else those among some labels."""
        if not any(self._detect):
            registry = KindRegistry(self._model, self.settings.site)
            self._detect = registry.own or [label for label in labels if label in registry.kinds]

    def plan(self, source: str) -> CameraPlan:
        return self.plan_for(self.camera_of(source), has_boxes_only(source))

    def plan_for(self, camera: Camera, boxes_only: bool = False) -> CameraPlan:
        key = camera.name, boxes_only
        if key not in self._plans:
            self._plans[key] = build_plan(
                self.settings, RunOptions(self._detect, self._model, camera, boxes_only)
            )
        return self._plans[key]

    def perception_for(self, sources: Sequence[str]) -> Perception:
        return perception_for({source: self.plan(source) for source in sources}, self.use_detector)

    @property
    def mark(self) -> object:
        """It differs whenever what runs might."""
        usual = [typed_path(self.folder, camera.usual) for camera in self.cameras if camera.usual]
        store = self.settings.store_folder
        learned = SiteModelHistory(store).newest() if store else None
        texts = [read_text(file) for file in (*self._files, *usual, learned) if isinstance(file, Path)]
        return texts, [camera.name for camera in self.cameras], list(self._detect), self.use_detector

    def together(self, sources: Sequence[str]) -> list[dict[str, CameraPlan]]:
        """The sources in groups: each alone, but for those that show one place at one time.

        Where a camera has several files, they are matched by what its `source` leaves open of their paths.
        """
        cameras = {source: self.camera_of(source) for source in sources}
        counts = Counter(camera.name for camera in cameras.values())
        in_series = {camera.place for camera in cameras.values() if counts[camera.name] > 1}
        groups: dict[tuple[str, ...], dict[str, CameraPlan]] = {}
        for source, camera in cameras.items():
            key = (
                (camera.place, *self._own_part(source, camera))
                if camera.place in in_series
                else (camera.place,)
            )
            if not camera.place or any(each.camera is camera for each in groups.get(key, {}).values()):
                key = "", source
            groups.setdefault(key, {})[source] = self.plan(source)
        return list(groups.values())

    def _own_part(self, source: str, camera: Camera) -> tuple[str, ...]:
        file, own = Path(source).resolve(), typed_path(self.folder, camera.source).resolve()
        if own in file.parents:
            return (str(file.relative_to(own).with_suffix("")),)
        pattern = re.sub(r"\\[*?]|\\\[.*?\\\]", "(.*)", re.escape(str(own)))
        return found.groups() if (found := re.fullmatch(pattern, str(file))) else (source,)

    def camera_of(self, source: str) -> Camera:
        """Never a guess among several: the wrong one's privacy masks would hide nothing."""
        if len(self.cameras) < 2:
            return self.cameras[0] if self.cameras else Camera(privacy=self.settings.site.privacy)
        file = file_and_track(source)[0].resolve()
        for camera in (camera for camera in self.cameras if not is_address(camera.source)):
            own = typed_path(self.folder, camera.source).resolve()
            if camera.source and (own in (file, *file.parents) or fnmatch(str(file), str(own))):
                return camera
        stamp = stamp_of(file)
        for camera in self.cameras:
            if stamp and plain_name(stamp.camera) == plain_name(camera.frigate_name or camera.name):
                return camera
        names = ", ".join(camera.name for camera in self.cameras)
        raise BetimesError(f"{source} is no camera's source; choose one with --camera: {names}")
