"""These routes tell how the site is doing, snooze it, and report on it."""

import time
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Body, HTTPException
from fastapi.responses import HTMLResponse

from betimes.core.types import iso_time
from betimes.report.html import POLICY
from betimes.service.accounts import Account
from betimes.service.notifications.router import EVERY_CAMERA, trial_message
from betimes.service.reports import period_page
from betimes.service.storage.records import Incident, Query
from betimes.service.watch import Service
from betimes.service.web.access import Carer, Manager, Viewer
from betimes.service.web.views import Json, camera_view, incident_view, own_camera

_LONGEST_SNOOZE_MINUTES = 24 * 60
_ALARM_SECONDS, _MOST_ALARMS = 7 * 86_400, 20  # an older unanswered one is left to the list
_FOR_A_MANAGER = {
    "what": "Betimes",
    "problem": "something is wrong, so alerts may not arrive; tell a manager",
}


def routes_of(service: Service) -> APIRouter:
    routes, router = APIRouter(tags=["site"]), service.router

    @routes.get("/status")
    def status(account: Viewer) -> Json:
        """Each camera's health, memberships and zones; each output's health; what is open or snoozed."""
        is_manager, troubles = account.may("manager"), list(service.troubles.values())
        shown = [
            {"what": t.what, "problem": t.problem}
            for t in troubles
            if is_manager or (t.camera and account.sees(t.camera))
        ]
        if not is_manager and any(each.is_grave and not each.camera for each in troubles):
            shown.append(_FOR_A_MANAGER)
        live = [each for each in service.incidents.live_incidents() if any(map(account.sees, each.sources))]
        still_open = [each for each in live if each.has_status("open")]
        return {
            "me": {"name": account.name, "role": account.role, "has_password": bool(account.password_hash)},
            "watching": service.watches,
            "has_index": bool(service.setup.site.console.index),
            "cameras": [
                camera_view(service, each) for name, each in service.cameras.items() if account.sees(name)
            ],
            "outputs": [
                {
                    "name": o.output.name,
                    "type": o.output.type,
                    "problem": o.problem,
                    "waiting": o.waiting,
                    "sent": o.sent,
                }
                for o in router.outboxes
                if is_manager
            ],
            "store": {"problem": service.store.problem if is_manager else None},
            "troubles": shown,
            "open": [incident_view(service, account, each) for each in still_open],
            "unanswered": [
                incident_view(service, account, each)
                | {"curve": [], "snoozed": all(map(router.is_snoozed, each.sources))}
                for each in _unanswered(service, account, still_open)
            ],
            "snoozes": [
                {"camera": name or None, "until": iso_time(until)}
                for name, until in router.snoozes.items()
                if name == EVERY_CAMERA or account.sees(name)
            ],
        }

    @routes.put("/snooze")
    def snooze(
        account: Carer,
        minutes: Annotated[float, Body(ge=0, le=_LONGEST_SNOOZE_MINUTES)],
        camera: Annotated[str | None, Body()] = None,
    ) -> Json:
        """Send nothing of one camera, or of all that are yours, for a while. 0 ends it."""
        if camera:
            names = [own_camera(service, account, camera).name]
        elif account.cameras is None:
            names = [EVERY_CAMERA]
        elif not minutes and EVERY_CAMERA in router.snoozes:
            raise HTTPException(403, "only someone who sees every camera may end this snooze")
        else:
            names = list(filter(account.sees, service.cameras))
        for name in names:
            router.snooze(name, minutes * 60)
            action = f"snoozed for {minutes:g} minutes" if minutes else "ended the snooze"
            service.trail.add(account.name, action, name or "every camera")
        return status(account)

    @routes.post("/test-alert")
    def test_alert(account: Manager, output: str | None = None) -> Json:
        """Queue a test message for every output, or for one."""
        chosen = [each for each in router.outboxes if output in (None, each.output.name)]
        if output and not chosen:
            raise HTTPException(404, "no such output")
        router.commit(
            None, [(o, trial_message(service.setup.first_camera_of(o.output), router.link)) for o in chosen]
        )
        return status(account)

    @routes.get("/report", response_class=HTMLResponse)
    def report(account: Carer, since: datetime | None = None, before: datetime | None = None) -> HTMLResponse:
        """The last seven days, or another period, on one printable page."""
        service.uptime.write()
        start, end = (each.timestamp() if each else None for each in (since, before))
        page = period_page(
            service.store, [each.name for each in service.setup.cameras], start, end, account.cameras
        )
        service.trail.add(account.name, "viewed a report")
        return HTMLResponse(page, headers={"content-security-policy": f"{POLICY}; frame-ancestors 'none'"})

    return routes


def _unanswered(service: Service, account: Account, still_open: list[Incident]) -> list[Incident]:
    """Return what a live camera raised and nobody has answered, the open ones first."""
    query = Query("unanswered", since=time.time() - _ALARM_SECONDS, cameras=account.cameras)
    ended = [
        each
        for each in service.store.find(query, _MOST_ALARMS)
        if not each.is_open and each.alerts[0].utc and not each.is_from_recording
    ]
    return [*(each for each in still_open if each.is_unanswered), *ended]
