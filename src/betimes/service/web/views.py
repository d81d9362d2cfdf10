"""These functions give cameras and incidents as one account may see them."""

from typing import Any

from fastapi import HTTPException, Response

from betimes.core.types import iso_time
from betimes.service.accounts import Account
from betimes.service.cameras.advice import advice_for
from betimes.service.cameras.workers import Watched
from betimes.service.storage.records import Incident
from betimes.service.watch import Service

Json = dict[str, Any]


def own_camera(service: Service, account: Account, name: str) -> Watched:
    """Another's camera gets the same answer as one that does not exist."""
    if name not in service.cameras or not account.sees(name):
        raise HTTPException(404, "no such camera")
    return service.cameras[name]


def own_incident(service: Service, account: Account, id: str) -> Incident:
    incident = service.incidents.get(id)
    if not incident or not any(map(account.sees, incident.sources)):
        raise HTTPException(404, "no such incident")
    return incident


def may_show(service: Service, account: Account, incident: Incident) -> bool:
    """An incident of a place may have its pictures from another's camera."""
    return account.sees(incident.source) and service.setup.may_show(incident)


def camera_view(service: Service, camera: Watched) -> Json:
    details, since = camera.status.details, service.problem_since(camera.name)
    cause, advice = advice_for(details["problem"]) if details["problem"] else (None, None)
    return details | {"cause": cause, "advice": advice, "since": iso_time(since) if since and cause else None}


def incident_view(service: Service, account: Account, incident: Incident) -> Json:
    details = incident.as_dict()
    if not may_show(service, account, incident):
        details |= {"has_snapshot": False, "has_clip": False}
    for part in (details, *details["alerts"]) if account.cameras is not None else ():
        if not account.sees(part["source"]):
            part["source"] = next(filter(account.sees, incident.sources))
        if "sources" in part:
            part["sources"] = list(filter(account.sees, part["sources"]))
    return details


def jpeg(content: bytes | None) -> Response:
    if not content:
        raise HTTPException(404, "there is no picture")
    return Response(content, media_type="image/jpeg")
