"""These routes are the JSON API. Their caller has checked the token."""

import tempfile
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

from fastapi import APIRouter, Body, Depends, HTTPException, Response
from fastapi import Query as Parameter
from fastapi.responses import FileResponse, StreamingResponse

from betimes.config.settings import Zone
from betimes.core.types import iso_time
from betimes.service.cameras.messages import SetWalkTest
from betimes.service.cameras.workers import Watched
from betimes.service.notifications.router import EVERY_CAMERA, trial_message
from betimes.service.storage.export import export_incidents
from betimes.service.storage.records import CLIP, Incident, Query, Status
from betimes.service.watch import Service
from betimes.service.web import zones

Json = dict[str, Any]
Switch = Annotated[bool, Body(embed=True)]
_LONGEST_SNOOZE_MINUTES = 24 * 60
_WHO = "someone at the console"


def _query(
    status: Status = "confirmed",
    source: str | None = None,
    kind: str | None = None,
    since: datetime | None = None,
    before: datetime | None = None,
) -> Query:
    start, end = since.timestamp() if since else -float("inf"), before.timestamp() if before else float("inf")
    return Query(status, source, kind, start, end)


Filters = Annotated[Query, Depends(_query)]


def site_routes(service: Service) -> APIRouter:
    routes, router = APIRouter(tags=["site"]), service.router

    @routes.get("/status")
    def status() -> Json:
        """Each camera's health, memberships and zones; each output's health; what is open or snoozed."""
        return {
            "cameras": [camera.status.details for camera in service.cameras.values()],
            "outputs": [
                {
                    "name": o.output.name,
                    "type": o.output.type,
                    "problem": o.problem,
                    "waiting": o.waiting,
                    "sent": o.sent,
                }
                for o in router.outboxes
            ],
            "store": {"problem": service.store.problem},
            "troubles": [{"what": each.what, "problem": each.problem} for each in service.troubles.values()],
            "open": [
                incident.as_dict()
                for incident in service.incidents.live_incidents()
                if incident.has_status("open")
            ],
            "snoozes": [
                {"camera": name or None, "until": iso_time(until)} for name, until in router.snoozes.items()
            ],
        }

    @routes.put("/snooze")
    def snooze(
        minutes: Annotated[float, Body(ge=0, le=_LONGEST_SNOOZE_MINUTES)],
        camera: Annotated[str | None, Body()] = None,
    ) -> Json:
        """Send nothing of one camera, or of all, for a while. 0 ends it."""
        router.snooze(_camera(service, camera).name if camera else EVERY_CAMERA, minutes * 60)
        return status()

    @routes.post("/test-alert")
    def test_alert() -> Json:
        """Queue a test message for every output."""
        link = service.setup.site.console.url
        router.send_to_all(lambda outbox: trial_message(service.setup.first_camera_of(outbox.output), link))
        return status()

    return routes


def camera_routes(service: Service) -> APIRouter:
    routes = APIRouter(tags=["cameras"])

    @routes.get("/picture", response_class=Response)
    def picture(camera: str) -> Response:
        """The newest frame, with skeletons and zones, as a JPEG."""
        return _jpeg(_camera(service, camera).picture())

    @routes.post("/zones")
    def add_zone(camera: str, zone: Zone) -> Json:
        """Add a zone, at once and to the settings file."""
        zones.add_zone(service.setup, live := _camera(service, camera), zone)
        return live.status.details

    @routes.delete("/zones")
    def remove_zone(camera: str, name: str) -> Json:
        zones.remove_zone(service.setup, live := _camera(service, camera), name)
        return live.status.details

    @routes.put("/walk-test")
    def walk_test(camera: str, on: Switch) -> Json:
        """Start one afresh, or end it. Its map is in the camera's status."""
        live = _camera(service, camera)
        live.send(SetWalkTest(on))
        return live.status.details

    return routes


def incident_routes(service: Service) -> APIRouter:
    routes, store = APIRouter(tags=["incidents"]), service.store

    def stored(id: str) -> Incident:
        if not (incident := store.get(id) or service.incidents.get(id)):
            raise HTTPException(404, "no such incident")
        return incident

    @routes.get("/incidents")
    def incidents(query: Filters, limit: Annotated[int, Parameter(ge=1, le=1000)] = 50) -> list[Json]:
        """Newest first, without their curves. For more, pass the last one's `began` as `before`."""
        return [incident.as_dict() | {"curve": []} for incident in store.find(query, limit)]

    @routes.get("/export", response_class=StreamingResponse)
    def exported(query: Filters) -> StreamingResponse:
        """A ZIP file of the incidents that match, with their snapshots and clips."""

        def content() -> Iterator[bytes]:
            with tempfile.TemporaryFile() as file:
                export_incidents(store, store.find(query), file, service.setup.may_show)
                file.seek(0)
                yield from iter(lambda: file.read(1 << 20), b"")

        return StreamingResponse(content(), media_type="application/zip")

    @routes.get("/incidents/{id}")
    def incident(id: str) -> Json:
        return stored(id).as_dict()

    @routes.get("/incidents/{id}/snapshot", response_class=Response)
    def snapshot(id: str) -> Response:
        return _jpeg(service.snapshot(id))

    @routes.get("/incidents/{id}/clip", response_class=FileResponse)
    def clip(id: str) -> FileResponse:
        found = stored(id)
        if CLIP not in found.files or not service.setup.may_show(found) or not store.path(id, CLIP).is_file():
            raise HTTPException(404, "it has no clip")
        return FileResponse(store.path(id, CLIP), media_type="video/mp4")

    @routes.post("/incidents/{id}/acknowledge")
    def acknowledge(id: str) -> Json:
        """Someone is seeing to it, so it is not escalated. It stays open."""
        service.incidents.acknowledge(id, _WHO)
        return incident(id)

    @routes.post("/incidents/{id}/close")
    def close(id: str) -> Json:
        service.close(stored(id).id, by=_WHO)
        return incident(id)

    @routes.put("/incidents/{id}/false-alarm")
    def false_alarm(id: str, on: Switch) -> Json:
        """Marking it also closes it."""
        with service.incidents.editing(stored(id).id) as marked:
            if marked:
                marked.is_false_alarm = on
        if on:
            service.close(id, "false alarm", _WHO)
        return incident(id)

    @routes.put("/incidents/{id}/hold")
    def hold(id: str, on: Switch) -> Json:
        """Retention never removes a held incident."""
        with service.incidents.editing(id) as held:
            if held:
                held.is_held = on
        return incident(id)

    return routes


def _camera(service: Service, name: str) -> Watched:
    if name not in service.cameras:
        raise HTTPException(404, "no such camera")
    return service.cameras[name]


def _jpeg(content: bytes | None) -> Response:
    if not content:
        raise HTTPException(404, "there is no picture")
    return Response(content, media_type="image/jpeg")
