"""These routes list, show, answer and export incidents."""

import time
from datetime import datetime
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Body, Depends, HTTPException, Response
from fastapi import Query as Parameter
from fastapi.responses import FileResponse, HTMLResponse, StreamingResponse

from betimes.core.files import safe_name
from betimes.service.accounts import Account
from betimes.service.reports import incident_page
from betimes.service.storage.export import exported
from betimes.service.storage.records import CLIP, Note, Outcome, Query, Status
from betimes.service.watch import Service
from betimes.service.web.access import Carer, Viewer
from betimes.service.web.views import Json, incident_view, jpeg, may_show, own_incident

Switch = Annotated[bool, Body(embed=True)]
_NOTE_LENGTH, _MOST_NOTES = 2000, 200


def _query(
    account: Viewer,
    status: Status = "confirmed",
    source: str | None = None,
    kind: str | None = None,
    since: datetime | None = None,
    before: datetime | None = None,
) -> Query:
    start, end = since.timestamp() if since else -float("inf"), before.timestamp() if before else float("inf")
    # Asking by another's camera would show which of a place's incidents it saw.
    cameras = account.cameras if source is None or account.sees(source) else frozenset()
    return Query(status, source, kind, start, end, cameras)


Filters = Annotated[Query, Depends(_query)]


def routes_of(service: Service) -> APIRouter:
    routes, store, trail = APIRouter(tags=["incidents"]), service.store, service.trail

    def view(account: Account, id: str) -> Json:
        return incident_view(service, account, own_incident(service, account, id))

    @routes.get("/incidents")
    def incidents(
        account: Viewer, query: Filters, limit: Annotated[int, Parameter(ge=1, le=1000)] = 50
    ) -> list[Json]:
        """Newest first, without their curves. For more, pass the last one's `began` as `before`."""
        return [incident_view(service, account, each) | {"curve": []} for each in store.find(query, limit)]

    @routes.get("/export", response_class=StreamingResponse)
    def export(account: Carer, query: Filters) -> StreamingResponse:
        """A ZIP file of the incidents that match, with their snapshots and clips."""
        trail.add(
            account.name,
            "exported incidents",
            ", ".join(filter(None, [query.status, query.source, query.kind])),
        )
        parts = exported(
            store,
            store.find(query),
            partial(may_show, service, account),
            partial(incident_view, service, account),
        )
        return StreamingResponse(parts, media_type="application/zip", headers=_saved_as("incidents.zip"))

    @routes.get("/incidents/{id}")
    def incident(account: Viewer, id: str) -> Json:
        trail.add_once(account.name, "viewed", own_incident(service, account, id).title)
        return view(account, id)

    @routes.get("/incidents/{id}/snapshot", response_class=Response)
    def snapshot(account: Viewer, id: str) -> Response:
        found = own_incident(service, account, id)
        response = jpeg(service.snapshot(id) if may_show(service, account, found) else None)
        trail.add_once(account.name, "viewed snapshots", found.source)
        return response

    @routes.get("/incidents/{id}/clip", response_class=FileResponse)
    def clip(account: Viewer, id: str) -> FileResponse:
        if not view(account, id)["has_clip"] or not store.path(id, CLIP).is_file():
            raise HTTPException(404, "it has no clip")
        trail.add_once(account.name, "viewed the clip", own_incident(service, account, id).title)
        return FileResponse(store.path(id, CLIP), media_type="video/mp4")

    @routes.get("/incidents/{id}/page", response_class=HTMLResponse)
    def page(account: Carer, id: str) -> HTMLResponse:
        """One file to keep or hand on: a readable page with its clip inside."""
        found = own_incident(service, account, id)
        service.incidents.note(account.name, "exported", found)
        began = f"{datetime.fromtimestamp(found.began_at):%Y-%m-%d-%H%M%S}" if found.began_at else found.id
        name = f"{safe_name(found.kind)}-{began}.html"
        return HTMLResponse(incident_page(store, view(account, id)), headers=_saved_as(name))

    @routes.post("/incidents/{id}/acknowledge")
    def acknowledge(account: Carer, id: str) -> Json:
        """Someone is seeing to it, so it is not repeated or escalated. It stays open."""
        service.incidents.acknowledge(own_incident(service, account, id).id, account.name)
        return view(account, id)

    @routes.post("/incidents/{id}/close")
    def close(account: Carer, id: str) -> Json:
        service.close(own_incident(service, account, id).id, by=account.name)
        return view(account, id)

    @routes.post("/incidents/{id}/reopen")
    def reopen(account: Carer, id: str) -> Json:
        """Undo its answer, and any closing by a person, so that it alarms again."""
        service.reopen(own_incident(service, account, id).id, account.name)
        return view(account, id)

    @routes.put("/incidents/{id}/outcome")
    def set_outcome(
        account: Carer, id: str, outcome: Annotated[Outcome | None, Body(embed=True)] = None
    ) -> Json:
        """`not-a-fall` marks it as a false alarm, and closes it. The others acknowledge it."""
        service.incidents.record_outcome(own_incident(service, account, id).id, outcome, account.name)
        if outcome == "not-a-fall":
            service.close(id, "false alarm", account.name)
        elif outcome:
            service.incidents.acknowledge(id, account.name)
        return view(account, id)

    @routes.put("/incidents/{id}/false-alarm")
    def false_alarm(account: Carer, id: str, on: Switch) -> Json:
        """Marking it also closes it."""
        is_unchanged = not on and not own_incident(service, account, id).is_false_alarm
        return view(account, id) if is_unchanged else set_outcome(account, id, "not-a-fall" if on else None)

    @routes.post("/incidents/{id}/notes")
    def add_note(
        account: Carer,
        id: str,
        text: Annotated[str, Body(embed=True, max_length=_NOTE_LENGTH, pattern=r"\S")],
    ) -> Json:
        with service.incidents.editing(own_incident(service, account, id).id) as noted:
            if not noted or len(noted.notes) >= _MOST_NOTES:
                raise HTTPException(400, f"an incident is limited to {_MOST_NOTES} notes")
            noted.notes.append(Note(by=account.name, at=time.time(), text=text.strip()))
            service.incidents.note(account.name, "wrote a note", noted)
        return view(account, id)

    @routes.put("/incidents/{id}/hold")
    def hold(account: Carer, id: str, on: Switch) -> Json:
        """Retention never removes a held incident."""
        with service.incidents.editing(own_incident(service, account, id).id) as held:
            if held:
                held.is_held = on
                service.incidents.note(account.name, "held" if on else "released", held)
        return view(account, id)

    return routes


def _saved_as(name: str) -> dict[str, str]:
    return {"content-disposition": f'attachment; filename="{name}"'}
