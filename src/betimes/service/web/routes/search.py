"""These routes search the site's index of recordings, within each account's cameras."""

import math
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Response
from fastapi import Query as Parameter

from betimes.archive.search import Scope
from betimes.service import searching
from betimes.service.searching import Question, Searcher
from betimes.service.watch import Service
from betimes.service.web.access import Carer
from betimes.service.web.views import Json, jpeg


def _scope(
    account: Carer, camera: str | None = None, since: datetime | None = None, before: datetime | None = None
) -> Scope:
    start, end = since.timestamp() if since else -math.inf, before.timestamp() if before else math.inf
    return Scope(camera, start, end, account.cameras)


InScope = Annotated[Scope, Depends(_scope)]


def routes_of(service: Service) -> APIRouter:
    routes, searcher = APIRouter(prefix="/search", tags=["search"]), Searcher()

    @routes.get("/hits")
    def hits(
        account: Carer,
        scope: InScope,
        text: Annotated[str, Parameter(max_length=500)] = "",
        like: int | None = None,
    ) -> list[Json]:
        """People and moments, ranked by some words or by their likeness to a hit."""
        service.trail.add(account.name, "searched recordings", text if like is None else f"like {like}")
        return searcher.ask(searching.hits, Question.of(service.setup, scope), text, like)

    @routes.get("/crop", response_class=Response)
    def crop(account: Carer, scope: InScope, id: int) -> Response:
        return jpeg(searching.crop(Question.of(service.setup, scope), id))

    @routes.get("/summary")
    def summary(account: Carer, scope: InScope, detect: str = "") -> Json:
        """The confirmed incidents of some kinds, with counts, crossings and gaps."""
        service.trail.add(account.name, "searched recordings", detect)
        return searcher.ask(searching.glance, Question.of(service.setup, scope, detect))

    return routes
