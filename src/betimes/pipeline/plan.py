"""`build_plan` decides what runs on one camera, for every command and for the Python API."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Self

from betimes.config.fields import plain_name
from betimes.config.loading import parse_site
from betimes.config.settings import Camera, Site
from betimes.core.errors import BetimesError
from betimes.core.files import read_text, typed_path
from betimes.core.types import Need, PerceptionName
from betimes.engine.model import Model, Usual
from betimes.engine.spec import KindSpec
from betimes.features.scene.motion_baseline import MotionBaseline
from betimes.kinds.registry import KindRegistry
from betimes.kinds.validation import mistakes_in
from betimes.pipeline.site_models import SiteModelHistory, load_model


@dataclass(frozen=True)
class SiteSettings:
    """A site's checked settings, and the folders that go with them."""

    site: Site = field(default_factory=Site)
    folder: Path = Path()  # in which the files that the settings name are looked for
    store_folder: Path | None = None  # it holds any fall model that the site has learned

    @classmethod
    def parse(cls, text: str, file: Path, model: Model | None = None, store: Path | None = None) -> Self:
        """Check a settings file's text, whose rules may name the model's actions, and raise every mistake."""
        site, mistakes = parse_site(text)
        if mistakes := [*mistakes, *mistakes_in(KindRegistry(model, site))]:
            raise BetimesError(*(f"{file}: {mistake}" for mistake in mistakes))
        own = str(Path(site.store.folder or f"{file.stem}-store").expanduser())
        return cls(site, file.parent, store or typed_path(file.parent, own))

    @classmethod
    def load(cls, file: Path | None, model: Model | None = None, store: Path | None = None) -> Self:
        """Read and check a settings file. With none, every setting has its default."""
        return cls.parse(read_text(file), file, model, store) if file else cls(store_folder=store)


@dataclass(frozen=True)
class RunOptions:
    """What one run adds to a site's settings."""

    detect: Sequence[str] = ()  # the kinds asked for; with none, the camera's own
    model: Model | None = None
    camera: Camera = field(default_factory=Camera)
    boxes_only: bool = False  # the source is a track file with no keypoints


@dataclass(frozen=True)
class CameraPlan:
    """A plan says what runs on one camera. By default that is nothing but its masks."""

    camera: Camera = field(default_factory=Camera)
    perception: PerceptionName = "pose"
    specs: Sequence[KindSpec] = ()  # each after those that it names
    alerting: Sequence[str] = ()  # the other specs only serve rules
    motion_baseline: MotionBaseline | None = None

    @cached_property
    def kinds(self) -> dict[str, KindSpec]:
        """Return the kinds that raise alerts, by name."""
        specs = {spec.name: spec for spec in self.specs}
        return {name: specs[name] for name in self.alerting}

    @cached_property
    def needs(self) -> frozenset[Need]:
        """Return what perception must follow."""
        needs = frozenset[Need]().union(*(spec.needs for spec in self.specs))
        return needs | {"flow"} if self.motion_baseline and "person" in needs else needs

    @property
    def thresholds(self) -> dict[str, tuple[float, float]]:
        return {name: (kind.early.threshold, kind.confirmed.threshold) for name, kind in self.kinds.items()}


def needs_of(plans: Iterable[CameraPlan]) -> frozenset[Need]:
    """Return what perception must follow to serve all of some plans."""
    return frozenset().union(*(plan.needs for plan in plans))


def build_plan(settings: SiteSettings | None = None, options: RunOptions | None = None) -> CameraPlan:
    """Choose the kinds for a camera, and put each together, with any fall model that the site has learned."""
    settings, options = settings or SiteSettings(), options or RunOptions()
    site_model = SiteModelHistory(settings.store_folder).model() if settings.store_folder else None
    registry, camera = KindRegistry(options.model, settings.site, site_model), options.camera
    asked = list(filter(None, map(plain_name, options.detect))) or camera.detect
    for kind in asked:
        if obstacle := registry.obstacle(kind, camera, options.boxes_only):
            raise BetimesError(obstacle)
    kinds = asked or registry.defaults(camera, options.boxes_only)
    if set(kinds).isdisjoint(registry.own):
        kinds = [*kinds, *(label for label in registry.own if label in registry.actions)]
    kinds = list(dict.fromkeys(kinds))
    usual = _usual_in(typed_path(settings.folder, camera.usual)) if camera.usual else registry.usual
    baseline = usual.motion_baseline if usual else None
    return CameraPlan(camera, registry.perception, registry.specs(kinds, camera), kinds, baseline)


def _usual_in(file: Path) -> Usual:
    if not (usual := load_model(file).usual):
        raise BetimesError(f"{file}: not a file that `betimes usual` wrote")
    return usual
