"""These routes show and change the settings file. No secret in it is ever given back."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Body

from betimes.config.address import Address, is_address
from betimes.config.settings import Camera
from betimes.core.errors import BetimesError
from betimes.kinds.shipped import DEFAULT_KINDS
from betimes.service.coverage import gaps_in
from betimes.service.editing import cameras, contacts
from betimes.service.editing import document as doc
from betimes.service.editing.cameras import CameraChange
from betimes.service.editing.contacts import ContactChange, NewContact
from betimes.service.watch import Service
from betimes.service.web.access import Manager
from betimes.service.web.views import Json, own_camera
from betimes.video.sources import STREAM_SCHEMES


def routes_of(service: Service) -> APIRouter:
    routes, trail = APIRouter(prefix="/settings", tags=["settings"]), service.trail

    @routes.get("")
    def settings(account: Manager) -> Json:
        site, plans = service.setup.site, [camera.plan for camera in service.cameras.values()]
        return {
            "cameras": [
                plan.camera.model_dump(include={"name", "rotate", "privacy"})
                | {
                    "host": _host_of(plan.camera),
                    "detect": list(plan.kinds),
                    "behaviours": {
                        kind: site.behaviour(plan.camera, kind).model_dump(include={"sensitivity", "hours"})
                        for kind in (*DEFAULT_KINDS, *plan.kinds)
                    },
                    "gaps": list(gaps_in(plan, site.outputs)),
                }
                for plan in plans
            ],
            "contacts": [
                each.model_dump(include={"name", "type", *ContactChange.model_fields})
                for each in site.outputs
            ],
            "console_url": site.console.url,
        }

    @routes.post("/cameras")
    def add_camera(account: Manager, change: CameraChange) -> Json:
        """It is saved only if a picture comes. A bare host is asked for its substream over ONVIF."""
        cameras.add_camera(service, change)
        trail.add(account.name, "added a camera", change.name or "")
        return settings(account)

    @routes.patch("/cameras")
    def change_camera(account: Manager, name: str, change: CameraChange) -> Json:
        cameras.change_camera(service, own_camera(service, account, name).name, change)
        trail.add(account.name, f"changed a camera's {', '.join(sorted(change.model_fields_set))}", name)
        return settings(account)

    @routes.delete("/cameras")
    def remove_camera(account: Manager, name: str) -> Json:
        cameras.remove_camera(service, own_camera(service, account, name).name)
        trail.add(account.name, "removed a camera", name)
        return settings(account)

    @routes.post("/contacts")
    def add_contact(account: Manager, contact: NewContact) -> Json:
        """With no `url`, it makes an ntfy topic, and gives that and its QR code this once."""
        subscription = contacts.add_contact(service, contact)
        trail.add(account.name, "added a contact", contact.name)
        return settings(account) | {"subscription": subscription or None}

    @routes.patch("/contacts")
    def change_contact(account: Manager, name: str, change: ContactChange) -> Json:
        contacts.change_contact(service, name, change)
        trail.add(account.name, "changed a contact", name)
        return settings(account)

    @routes.delete("/contacts")
    def remove_contact(account: Manager, name: str) -> Json:
        contacts.remove_contact(service, name)
        trail.add(account.name, "removed a contact", name)
        return settings(account)

    @routes.put("/console")
    def set_console(account: Manager, url: Annotated[str, Body(embed=True, max_length=500)]) -> Json:
        """Set the address at which phones reach the console."""
        with doc.editing(service) as document:
            doc.put(doc.section_in(document, "console"), {"url": url.strip() or None})
        trail.add(account.name, "changed the console's address")
        return settings(account)

    return routes


def _host_of(camera: Camera) -> str:
    with suppress(BetimesError):
        return (
            str(Address.parse(camera.source, STREAM_SCHEMES)) if is_address(camera.source) else camera.source
        )
    return ""
