"""Serve the console's page, the API, the health check and the metrics."""

import json
import socket
import threading
from collections.abc import Awaitable, Callable
from importlib.metadata import version
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from betimes.core.errors import BetimesError
from betimes.service.accounts import TooManyGuesses
from betimes.service.notifications import answers
from betimes.service.storage.token import ADDRESS_NOTE
from betimes.service.watch import Service
from betimes.service.web import access, limits
from betimes.service.web.access import Manager, Viewer
from betimes.service.web.metrics import registry_of
from betimes.service.web.routes import accounts, answering, cameras, incidents, search, settings, site

_USUAL_PORT = 8765
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' blob: data:; media-src blob:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "no-referrer",
    "cache-control": "no-store",
}
# FastAPI would export to whatever OTEL_* variables name, and its own docs pages load outside scripts.
_QUIET: dict[str, Any] = {
    "telemetry": {"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    "openapi_url": None,
}


def new_app(service: Service) -> FastAPI:
    app, registry = FastAPI(title="Betimes", version=version("betimes"), **_QUIET), registry_of(service)
    app.state.service, app.state.tickets = service, access.Tickets()

    @app.middleware("http")
    async def only_our_pages(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        host, console = request.headers.get("host", ""), service.setup.site.console
        # A link that answers an incident is its own key, and ntfy's web page posts to it.
        is_signed = request.scope["path"].startswith(f"/{answers.PATH}/")
        is_our_page = is_signed or access.is_our_origin(request.headers.get("origin"), host, console)
        if refusal := limits.refusal_of(request.headers):
            response: Response = JSONResponse({"detail": refusal[1]}, refusal[0], {"connection": "close"})
        elif access.is_our_host(host, console) and is_our_page:
            response = await answer(request)
        else:
            response = JSONResponse({"detail": "to use this address, set it as the console's url"}, 403)
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @app.exception_handler(BetimesError)
    def refuse(_: Request, error: BetimesError) -> Response:
        return JSONResponse({"detail": str(error)}, 429 if isinstance(error, TooManyGuesses) else 400)

    @app.exception_handler(RequestValidationError)
    def explain(_: Request, error: RequestValidationError) -> Response:
        """What was sent is left out, since it may be a password, or a NaN that JSON cannot hold."""
        mistakes = [{key: each[key] for key in ("type", "loc", "msg")} for each in error.errors()]
        return Response(json.dumps({"detail": mistakes}), 422, media_type="application/json")

    @app.get("/healthz", tags=["site"])
    def health() -> Response:
        """200 while a fall would be seen and would reach every output, else 503. It needs no token."""
        is_well = service.is_well()
        return JSONResponse({"ok": is_well}, 200 if is_well else 503)

    @app.get("/metrics", tags=["site"], response_class=Response)
    def metrics(account: Manager) -> Response:
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    @app.get("/api/openapi.json", include_in_schema=False)
    def schema(account: Viewer) -> dict[str, Any]:
        return app.openapi()

    for module in (site, cameras, incidents, search, settings, accounts):
        app.include_router(module.routes_of(service), prefix="/api")
    app.include_router(answering.routes_of(service))
    app.mount("/", StaticFiles(packages=[(__package__, "static")], html=True))
    return app


def serve(service: Service, port: int | None = None) -> str:
    """Start it in a thread, and return its address."""
    console = service.setup.site.console
    listener = _listen(console.host, console.port if port is None else port)
    app = new_app(service)
    config = uvicorn.Config(
        app,
        log_config=None,
        log_level="error",
        access_log=False,
        lifespan="off",
        ws="none",
        http=limits.BoundedProtocol,
        backlog=limits.BACKLOG,
    )
    threading.Thread(target=uvicorn.Server(config).run, args=([listener],), daemon=True).start()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(console.host, console.host)
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    service.store.set_note(ADDRESS_NOTE, address)
    return address


def _listen(host: str, port: int | None) -> socket.socket:
    """With no port asked for, a busy one is no reason to leave a room unwatched."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, _USUAL_PORT if port is None else port), family=family)
    except OSError as error:
        if port is None:
            return _listen(host, 0)
        raise BetimesError(f"the console cannot listen on {host}, port {port}: {error.strerror}") from None
