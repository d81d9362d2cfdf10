"""These limits keep requests from using up the memory and the descriptors that an alert needs."""

import asyncio
import time
from typing import Any

from starlette.datastructures import Headers
from uvicorn.protocols.http.h11_impl import H11Protocol

BODY_BYTES = 65_536
CONNECTIONS = 128
BACKLOG = 64  # as many are accepted at once, before any can be dropped
ZONE_POINTS = 100


def refusal_of(headers: Headers) -> tuple[int, str] | None:
    """Say why a request's body will not be read, if it will not."""
    if "transfer-encoding" in headers:
        return 411, "a body needs a Content-Length"
    if int(headers.get("content-length", 0)) > BODY_BYTES:
        return 413, f"a body is limited to {BODY_BYTES // 1024} KB"
    return None


class BoundedProtocol(H11Protocol):
    """Past the limit, a new connection ends the one that has been silent or half sent for longest."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.made_at = time.monotonic()
        super().connection_made(transport)
        others: list[Any] = list(self.connections)
        others = [each for each in others if not each.transport.is_closing()]
        if len(others) > CONNECTIONS:
            min(others, key=lambda each: (each.is_being_answered, each.made_at)).transport.abort()

    @property
    def is_being_answered(self) -> bool:
        return bool(self.cycle) and not self.cycle.more_body and not self.cycle.response_complete
