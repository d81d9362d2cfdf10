"""This adds, changes and removes cameras in the settings."""

from dataclasses import replace
from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints

from betimes.config.address import Address, is_address
from betimes.config.fields import Degree, Name, Names, Section, WeeklyHours, listed, plain_name
from betimes.config.settings import Camera, Privacy
from betimes.core.errors import BetimesError, InputError
from betimes.service.cameras.advice import advice_for
from betimes.service.editing import document as doc
from betimes.service.editing.onvif import substream_of
from betimes.service.watch import Service
from betimes.video.feed import first_frame
from betimes.video.sources import STREAM_SCHEMES, is_live

Typed = Annotated[str, StringConstraints(strip_whitespace=True, max_length=500)]
Label = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=60, pattern=r"^[^\x00-\x1f]*$")
]
_CLOCKWISE = {"up": "right", "right": "down", "down": "left", "left": "up"}


class Tuning(Section):
    """This says how keenly, and when, one kind is watched for."""

    sensitivity: Degree
    hours: WeeklyHours = []


class CameraChange(Section):
    """This holds what is to change of a camera. A login is taken only with its address."""

    name: Label | None = None
    address: Typed | None = None
    username: Typed = ""
    password: Annotated[str, Field(max_length=500)] = ""
    rotate: Literal[0, 90, 180, 270] | None = None
    privacy: Privacy | None = None
    detect: Annotated[Names, Field(min_length=1)] | None = None
    behaviours: dict[Name, Tuning] = {}


def camera_in(service: Service, document: Any, name: str) -> Any:
    """Return a camera's entry. One that was given by its address gets an entry when it first needs one."""
    only = service.setup.only
    if only and all(doc.value_in(each, "name") != name for each in doc.value_in(document, "cameras", ())):
        return doc.add_entry(document, "cameras", {"name": only.name})
    return doc.entry_in(document, "cameras", name, Camera().name)


def add_camera(service: Service, change: CameraChange) -> None:
    if not (change.name and change.address):
        raise BetimesError("give the camera a name and an address")
    connection = _connection(service, change)
    with doc.editing(service) as document:
        # A home wants falls alone. Assault and the rest can be switched on.
        doc.add_entry(
            document, "cameras", {"name": change.name, **connection, "detect": change.detect or ["fall"]}
        )


def change_camera(service: Service, name: str, change: CameraChange) -> None:
    camera, is_renamed = service.cameras[name].plan.camera, change.name not in (None, name)
    if is_renamed:
        _require_own_settings(service)
    connection = _connection(service, change) if change.address else {}
    with doc.editing(service) as document:
        entry = camera_in(service, document, name)
        if change.rotate is not None:
            _turn_places(entry, (change.rotate - camera.rotate) % 360)
            doc.put(entry, {"rotate": change.rotate or None})
        doc.put(
            entry, connection | change.model_dump(include={"name", "privacy", "detect"}, exclude_none=True)
        )
        for kind, tuning in change.behaviours.items():
            now = service.setup.site.behaviour(camera, kind)
            if changed := {key: value for key, value in tuning if value != getattr(now, key)}:
                doc.put(doc.section_in(doc.section_in(entry, "behaviours"), kind), changed)
        if is_renamed:
            _rename_everywhere(document, name, change.name)
    for account, _ in service.accounts.everyone() if is_renamed else ():
        if account.cameras and name in account.cameras:  # the old name stays, for its incidents
            service.accounts.save(account.model_copy(update={"cameras": account.cameras | {change.name}}))


def remove_camera(service: Service, name: str) -> None:
    _require_own_settings(service)
    with doc.editing(service) as document:
        doc.remove_entry(document, "cameras", camera_in(service, document, name))
        _rename_everywhere(document, name, None)


def _require_own_settings(service: Service) -> None:
    if service.setup.only:
        raise BetimesError(
            "this camera was given on the command line; run `betimes watch` alone to set up cameras"
        )


def _connection(service: Service, change: CameraChange) -> dict[str, str | None]:
    """Return the keys that connect to a camera, once a picture has come through them."""
    _require_own_settings(service)
    source, username, password = change.address or "", change.username, change.password
    if "${" in source:
        raise BetimesError("an address from the environment can be set only in the settings file")
    if not is_live(source) or "/onvif" in source.lower().rpartition("@")[2] and source.startswith("http"):
        source, username, password = substream_of(source, username, password)
    if "${" in username + password and is_address(source):  # in a key of its own, it would name a variable
        address = replace(Address.parse(source, STREAM_SCHEMES), username=username)
        source, username, password = address.url(password), "", ""
    try:
        first_frame(
            service.setup.source(
                Camera(name=change.name or "camera", source=source, username=username, password=password)
            )
        )
    except InputError as error:
        raise BetimesError(f"{' '.join(advice_for(str(error)))} ({str(error).partition(': ')[2]})") from None
    return {"source": source, "username": username or None, "password": password or None}


def _turn_places(entry: Any, degrees: int) -> None:
    """Zones turn with the picture, or a privacy zone would uncover what it hides."""
    for place in (each for key in ("zones", "lines") for each in doc.value_in(entry, key, ())):
        for _ in range(degrees // 90):
            points = [[round(1 - float(y), 6), float(x)] for x, y in doc.value_in(place, "points")]
            direction = doc.value_in(place, "direction")
            doc.put(
                place,
                {"points": points, "direction": direction and _CLOCKWISE.get(direction.lower(), direction)},
            )


def _rename_everywhere(document: Any, old: str, new: str | None) -> None:
    sections = [doc.value_in(document, key, {}) for key in ("inactivity", "bed-exit")]
    for section in (*doc.value_in(document, "outputs", ()), *sections):
        names = [str(name) for name in listed(doc.value_in(section, "cameras", []))]
        kept = [each for name in names if (each := new if plain_name(name) == plain_name(old) else name)]
        if names and not kept:  # an empty list would mean every camera
            raise BetimesError(
                f"{doc.value_in(section, 'name', 'a setting')} is for this camera alone; change that first"
            )
        if kept != names:
            doc.put(section, {"cameras": kept})
