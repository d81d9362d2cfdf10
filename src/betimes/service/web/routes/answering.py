"""These routes answer one incident from a signed link. Merely fetching a link changes nothing."""

import time

from fastapi import APIRouter
from fastapi.responses import HTMLResponse
from jinja2 import Template

from betimes.service.notifications import answers
from betimes.service.watch import Service

_PAGE = Template(
    """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>Betimes</title>
<link rel="stylesheet" href="../style.css"><main><section class="card"><h2>{{ title }}</h2><p>{{ text }}</p>
{% if asks %}<form method="post"><button class="main">I am on it</button></form>{% endif %}
</section></main>""",
    autoescape=True,
)
_HEADERS = {
    "content-security-policy": "default-src 'none'; style-src 'self'; frame-ancestors 'none'",
    "access-control-allow-origin": "*",
}


def routes_of(service: Service) -> APIRouter:
    routes = APIRouter(prefix=f"/{answers.PATH}", include_in_schema=False)

    def page(signed: str, is_answered_now: bool) -> HTMLResponse:
        answer = answers.read_answer(service.token, signed, time.time())
        if answer and is_answered_now:
            service.incidents.acknowledge(answer.incident_id, answer.contact)
        if not answer or not (incident := service.incidents.get(answer.incident_id)):
            text = "It has expired, or is not whole. Answer in the console instead."
            return HTMLResponse(_PAGE.render(title="This link does not work", text=text), 403, _HEADERS)
        if incident.is_unanswered:
            text = "Nobody has answered yet."
        elif incident.acknowledged_by == answer.contact:
            text = "You are on it. The others have been told."
        else:
            text = f"It has been answered by {incident.acknowledged_by or 'someone'}."
        title = f"{incident.kind.capitalize()}: {incident.source}"
        return HTMLResponse(_PAGE.render(title=title, text=text, asks=incident.is_unanswered), 200, _HEADERS)

    @routes.get("/{signed}")
    def ask(signed: str) -> HTMLResponse:
        return page(signed, is_answered_now=False)

    @routes.post("/{signed}")
    def acknowledge(signed: str) -> HTMLResponse:
        return page(signed, is_answered_now=True)

    return routes
