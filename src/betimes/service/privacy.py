"""This decides whether an incident's stored pictures may still be shown."""

import json
from contextlib import suppress
from pathlib import Path

from betimes.config.loading import parse_site
from betimes.config.settings import Site
from betimes.core.errors import BetimesError
from betimes.core.files import read_text, write_text
from betimes.service.storage.records import Incident

_POINTER = "settings.json"


def may_show(incident: Incident, site: Site) -> bool:
    """A camera that is no longer listed may have been renamed, so the strictest setting holds for it."""
    own = [camera.privacy for camera in site.cameras if camera.name == incident.source]
    return not incident.has_pixels or "skeleton" not in (own or _settings_of(site))


def note_settings(store_folder: Path, settings_file: Path, site: Site) -> None:
    """Let a store name its settings, so that their privacy holds when it is opened by its folder."""
    pointer = {"file": str(settings_file.resolve()), "has_skeletons": "skeleton" in _settings_of(site)}
    with suppress(OSError):  # the store's own trouble is told elsewhere
        write_text(store_folder / _POINTER, json.dumps(pointer))


def settings_of_store(store_folder: Path) -> Site:
    """Return a store's settings as they are now, or else as strict as they last were."""
    folder = store_folder.resolve()
    pointer = {"file": folder.with_name(folder.name.removesuffix("-store") + ".toml"), "has_skeletons": False}
    with suppress(BetimesError, ValueError):
        pointer |= json.loads(read_text(folder / _POINTER))
    with suppress(BetimesError):
        site, mistakes = parse_site(read_text(Path(str(pointer["file"]))))
        if not mistakes or "skeleton" in _settings_of(site):
            return site
    return Site(privacy="skeleton" if pointer["has_skeletons"] else "picture")


def _settings_of(site: Site) -> list[str]:
    return [site.privacy, *(camera.privacy for camera in site.cameras)]
