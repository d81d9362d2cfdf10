"""The shipped models and rules are loaded here, with what switches each shipped kind on."""

from collections.abc import Callable
from functools import cache
from importlib.resources import files

from betimes.config.loading import parse_site
from betimes.config.settings import Camera, Rule
from betimes.engine.model import Model
from betimes.kinds.fall import FALL

ASSAULT = "assault"
UNUSUAL = "unusual"
LEARNED_KINDS = FALL, ASSAULT
DEFAULT_KINDS = (FALL, ASSAULT, "snatch", "scatter")

# Kinds that run unasked on a camera whose settings show that they are wanted.
SWITCHED_ON_BY: dict[str, Callable[[Camera], bool]] = {
    "trespass": lambda camera: "restricted" in camera.place_names(),
    "loitering": lambda camera: "loitering" in camera.place_names(),
    "wrong-way": lambda camera: any(zone.direction for zone in camera.zones),
    UNUSUAL: lambda camera: bool(camera.usual),
}
# From boxes alone, a fall cannot be told from a walk under a high camera, so it must be asked for.
NOT_DEFAULT_FOR_BOXES = (FALL,)


def _text(name: str) -> str:
    return files("betimes.kinds").joinpath(name).read_text("utf-8")


@cache
def shipped_model(kind: str = FALL) -> Model:
    """Return the learned model of a shipped kind."""
    return Model.parse(_text(f"{kind}/model.json"), f"the shipped {kind} model")


def fall_model(site_model: Model | None) -> Model:
    """Return a site's own fall model, with any shipped table that it lacks."""
    if not site_model:
        return shipped_model()
    own = {table.cues for table in site_model.tables}
    added = [table for table in shipped_model().tables if table.cues not in own]
    return site_model.model_copy(update={"tables": [*site_model.tables, *added]})


@cache
def shipped_rules() -> list[Rule]:
    """Return every shipped rule."""
    site, mistakes = parse_site(_text("shipped.toml"))
    assert not mistakes, mistakes
    return site.rules


def labels_of_model(model: Model) -> list[str]:
    """Return the kinds that a user's model brings: its actions, and `unusual` if it knows what is usual."""
    return [*model.labels, UNUSUAL] if model.usual else model.labels
