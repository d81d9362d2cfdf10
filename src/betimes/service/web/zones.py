"""Write the zones that people draw into their settings file, keeping all else in it as it was."""

import threading
from collections.abc import Callable, MutableSequence
from typing import Any

import tomlkit

from betimes.config.fields import plain_name
from betimes.config.settings import Camera, Zone
from betimes.core.errors import BetimesError
from betimes.core.files import write_text
from betimes.service.cameras.messages import Replan
from betimes.service.cameras.workers import Watched
from betimes.service.setup import ServiceSetup

_editing = threading.Lock()


def add_zone(setup: ServiceSetup, camera: Watched, zone: Zone) -> None:
    points = [[round(x, 3), round(y, 3)] for x, y in zone.points]
    _edit(setup, camera, lambda zones: [*zones, zone.model_dump(exclude_none=True) | {"points": points}])


def remove_zone(setup: ServiceSetup, camera: Watched, name: str) -> None:
    if not any(zone.name == plain_name(name) for zone in camera.plan.camera.zones):
        raise BetimesError(f"there is no zone named {name!r}")
    _edit(
        setup,
        camera,
        lambda zones: [zone for zone in zones if plain_name(zone[_key(zone, "name")]) != plain_name(name)],
    )


def _edit(setup: ServiceSetup, camera: Watched, change: Callable[[list[Any]], list[Any]]) -> None:
    with _editing:
        setup.checked(text := setup.settings_text())  # it may have been edited since the start
        document = tomlkit.parse(text)
        entry = _entry(document, camera.name)
        if zones := change(list(entry.get(key := _key(entry, "zones"), []))):
            entry[key] = zones
        else:
            entry.pop(key, None)
        text = tomlkit.dumps(document)
        (saved,) = (each for each in setup.checked(text).site.cameras if each.name == camera.name)
        plan = setup.plan(camera.plan.camera.model_copy(update={"zones": saved.zones}))
        try:
            write_text(setup.settings_file, text)
        except OSError as error:
            raise BetimesError(f"{setup.settings_file.name} cannot be written: {error.strerror}") from None
        camera.send(Replan(plan))


def _entry(document: tomlkit.TOMLDocument, name: str) -> Any:
    cameras: MutableSequence[Any] = document.setdefault(_key(document, "cameras"), tomlkit.aot())
    for entry in cameras:
        if entry.get(_key(entry, "name"), Camera().name) == name:
            return entry
    cameras.append({"name": name})
    return cameras[-1]


def _key(table: Any, name: str) -> str:
    """As the file spells it."""
    return next((key for key in table if key.lower() == name), name)
