"""These routes show a camera, and change its zones and lines."""

from typing import Annotated

from fastapi import APIRouter, Body, Response
from pydantic import Field

from betimes.config.fields import Point
from betimes.config.settings import Line, Zone
from betimes.service.accounts import Account
from betimes.service.cameras.messages import SetWalkTest
from betimes.service.editing import places
from betimes.service.watch import Service
from betimes.service.web.access import Carer, Manager, Viewer
from betimes.service.web.limits import ZONE_POINTS
from betimes.service.web.views import Json, camera_view, jpeg, own_camera


class DrawnZone(Zone):
    """A zone that comes through the API has a limited number of corners."""

    points: list[Point] = Field(min_length=3, max_length=ZONE_POINTS)


def routes_of(service: Service) -> APIRouter:
    routes = APIRouter(tags=["cameras"])

    def save(account: Account, camera: str, place: Zone | Line, old_name: str | None = None) -> Json:
        places.save_place(service, own_camera(service, account, camera).name, place, old_name)
        service.trail.add(
            account.name,
            "drew" if old_name is None else "changed",
            f"{place.name} ({place.kind}) at {camera}",
        )
        return camera_view(service, own_camera(service, account, camera))

    def remove(account: Account, camera: str, list_name: str, name: str) -> Json:
        places.remove_place(service, own_camera(service, account, camera).name, list_name, name)
        service.trail.add(account.name, "removed", f"{name} at {camera}")
        return camera_view(service, own_camera(service, account, camera))

    @routes.get("/picture", response_class=Response)
    def picture(account: Viewer, camera: str) -> Response:
        """The newest frame, with skeletons and zones, as a JPEG."""
        response = jpeg(own_camera(service, account, camera).picture())
        service.trail.add_once(account.name, "watched live", camera)
        return response

    @routes.post("/zones")
    def add_zone(account: Manager, camera: str, zone: DrawnZone) -> Json:
        """Add a zone, at once and to the settings file."""
        return save(account, camera, zone)

    @routes.put("/zones")
    def change_zone(account: Manager, camera: str, name: str, zone: DrawnZone) -> Json:
        return save(account, camera, zone, name)

    @routes.delete("/zones")
    def remove_zone(account: Manager, camera: str, name: str) -> Json:
        return remove(account, camera, "zones", name)

    @routes.post("/lines")
    def add_line(account: Manager, camera: str, line: Line) -> Json:
        return save(account, camera, line)

    @routes.put("/lines")
    def change_line(account: Manager, camera: str, name: str, line: Line) -> Json:
        return save(account, camera, line, name)

    @routes.delete("/lines")
    def remove_line(account: Manager, camera: str, name: str) -> Json:
        return remove(account, camera, "lines", name)

    @routes.put("/walk-test")
    def walk_test(account: Carer, camera: str, on: Annotated[bool, Body(embed=True)]) -> Json:
        """Start one afresh, or end it. Its map, and then its advice, are in the camera's status."""
        live = own_camera(service, account, camera)
        live.send(SetWalkTest(on))
        return camera_view(service, live)

    return routes
