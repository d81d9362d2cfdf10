"""From the files and options that a user gives, to what runs on each of their sources."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path

from betimes.behaviours.judge import Selection, needs_of
from betimes.behaviours.model import Model
from betimes.errors import BetimesError
from betimes.files import read_text, typed_path
from betimes.library import Library, load_model
from betimes.perception.factory import Perception
from betimes.perception.mot import is_track_file
from betimes.site.address import is_address
from betimes.site.reading import parse_site, unknown
from betimes.site.settings import Camera


def checked_library(settings: str, file: Path, model: Model | None, fall: Model | None = None) -> Library:
    site, mistakes = parse_site(settings)
    library = Library(model, site, fall, file.parent)
    if mistakes := [*mistakes, *library.mistakes()]:
        raise BetimesError(*(f"{file}: {mistake}" for mistake in mistakes))
    return library


def perception_for(selections: Mapping[str, Selection], use_detector: bool) -> Perception:
    """Track files alone need no weights."""
    videos = [selection for source, selection in selections.items() if not is_track_file(source)]
    return (
        Perception.find(videos[0].perception, use_detector, needs_of(videos))
        if videos
        else Perception("pose")
    )


class Choices:
    def __init__(
        self,
        config: Path | None = None,
        model: Path | None = None,
        detect: Sequence[str] = (),
        camera: str | None = None,
        use_detector: bool = True,
    ) -> None:
        own = load_model(model) if model else None
        self.library = checked_library(read_text(config), config, own) if config else Library(own)
        self.cameras, self._detect = self.library.site.cameras, detect
        self.use_detector, self._files = use_detector, (config, model)
        self.folder = config.parent if config else Path()
        if camera is not None:
            names = [each.name for each in self.cameras]
            if camera not in names:
                raise BetimesError(unknown("camera", camera, names))
            self.cameras = [self.cameras[names.index(camera)]]
        self._selections: dict[tuple[str, bool], Selection] = {}

    def prefer(self, labels: Sequence[str]) -> None:
        """If no kinds were asked for, run the model's own, or else those among some labels."""
        if not any(self._detect):
            self._detect = self.library.own or [label for label in labels if label in self.library.kinds]

    def selection(self, source: str) -> Selection:
        camera = self.camera_of(source)
        key = camera.name, is_track_file(source)
        if key not in self._selections:
            self._selections[key] = self.library.select(camera, self._detect, boxes_only=key[1])
        return self._selections[key]

    def perception_for(self, sources: Sequence[str]) -> Perception:
        return perception_for({source: self.selection(source) for source in sources}, self.use_detector)

    @property
    def mark(self) -> object:
        """It differs whenever what runs might."""
        usual = [typed_path(self.folder, camera.usual) for camera in self.cameras if camera.usual]
        texts = [read_text(file) for file in (*self._files, *usual) if file]
        return texts, [camera.name for camera in self.cameras], list(self._detect), self.use_detector

    def together(self, sources: Sequence[str]) -> list[dict[str, Selection]]:
        """The sources in groups: each alone, but for those that show one place at one time.

        Where a camera has several files, they are matched by what its `source` leaves open of their paths.
        """
        cameras = {source: self.camera_of(source) for source in sources}
        counts = Counter(camera.name for camera in cameras.values())
        in_series = {camera.place for camera in cameras.values() if counts[camera.name] > 1}
        groups: dict[tuple[str, ...], dict[str, Selection]] = {}
        for source, camera in cameras.items():
            key = (
                (camera.place, *self._own_part(source, camera))
                if camera.place in in_series
                else (camera.place,)
            )
            if not camera.place or any(each.camera is camera for each in groups.get(key, {}).values()):
                key = "", source
            groups.setdefault(key, {})[source] = self.selection(source)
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
            return self.cameras[0] if self.cameras else Camera(privacy=self.library.site.privacy)
        file = Path(source).resolve()
        for camera in (camera for camera in self.cameras if not is_address(camera.source)):
            own = typed_path(self.folder, camera.source).resolve()
            if camera.source and (own in (file, *file.parents) or fnmatch(str(file), str(own))):
                return camera
        names = ", ".join(camera.name for camera in self.cameras)
        raise BetimesError(f"{source} is no camera's source; choose one with --camera: {names}")
