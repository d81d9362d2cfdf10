"""This saves the zones and lines that people draw."""

from typing import Any

from betimes.config.settings import Line, Zone
from betimes.core.errors import BetimesError
from betimes.service.editing import document as doc
from betimes.service.editing.cameras import camera_in
from betimes.service.watch import Service

_KIND_FOR = {"restricted": "trespass", "loitering": "loitering", "lane": "wrong-way"}


def save_place(service: Service, camera: str, place: Zone | Line, old_name: str | None = None) -> None:
    """Add a zone or a line, or change the one of the old name. The camera then watches for what it is for."""
    list_name, kind = "zones" if isinstance(place, Zone) else "lines", _KIND_FOR.get(place.kind)
    if place.kind == "lane" and not place.direction:
        kind = None
    asked = [each.strip().lower() for each in service.setup.detect if each]
    if kind and asked and kind not in asked:
        raise BetimesError(
            f"it would have no effect, since `watch` was started with a --detect that lacks {kind}"
        )
    values: dict[str, Any] = place.model_dump() | {
        "points": [[round(x, 3), round(y, 3)] for x, y in place.points]
    }
    with doc.editing(service) as document:
        entry = camera_in(service, document, camera)
        if old_name is None:
            doc.add_entry(entry, list_name, values)
        else:
            doc.put(doc.entry_in(entry, list_name, old_name), values)
        if kind and (kinds := service.cameras[camera].plan.camera.detect) and kind not in kinds:
            doc.put(entry, {"detect": [*kinds, kind]})


def remove_place(service: Service, camera: str, list_name: str, name: str) -> None:
    with doc.editing(service) as document:
        entry = camera_in(service, document, camera)
        place = doc.entry_in(entry, list_name, name)
        doc.remove_entry(entry, list_name, place)
        # Trespass cannot be watched for with nowhere to trespass.
        others = [each for key in ("zones", "lines") for each in doc.value_in(entry, key, ())]
        is_restricted = any(
            doc.value_in(each, "kind", "restricted").lower() == "restricted" for each in others
        )
        if not is_restricted and "trespass" in (kinds := service.cameras[camera].plan.camera.detect):
            doc.put(entry, {"detect": [kind for kind in kinds if kind != "trespass"] or None})
