"""This decides who may use the console. Their key is in a header, so no other page can send it."""

import ipaddress
import secrets
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import Depends, HTTPException, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from betimes.config.service import Console
from betimes.service.accounts import Account, Role

OWNER = Account(name="someone at the console", role="manager")  # whoever holds the store's token
_TICKET_SECONDS = 60.0


class Tickets:
    """A ticket stands for a key in one address, once and briefly, since a download cannot send a header."""

    def __init__(self) -> None:
        self._keys: dict[str, tuple[str, float]] = {}

    def issue(self, key: str) -> str:
        now, ticket = time.monotonic(), secrets.token_urlsafe(24)
        self._keys = {each: own for each, own in self._keys.copy().items() if now < own[1]}
        self._keys[ticket] = key, now + _TICKET_SECONDS
        return ticket

    def redeem(self, ticket: str) -> str:
        key, expires_at = self._keys.pop(ticket, ("", 0.0))
        return key if time.monotonic() < expires_at else ""


def _key(
    request: Request,
    given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))],
) -> str:
    if given:
        return given.credentials
    ticket = request.query_params.get("ticket", "") if request.method == "GET" else ""
    return request.app.state.tickets.redeem(ticket)


Key = Annotated[str, Depends(_key)]


def _at_least(role: Role) -> Callable[..., Account]:
    def account_of(request: Request, key: Key) -> Account:
        service = request.app.state.service
        is_owner = secrets.compare_digest(key.encode(), service.token.encode())
        if not (account := OWNER if is_owner else service.accounts.of_session(key)):
            raise HTTPException(401, "the token is missing or wrong", {"www-authenticate": "Bearer"})
        if not account.may(role):
            raise HTTPException(403, f"only a {role} may do this")
        return account

    return account_of


Viewer = Annotated[Account, Depends(_at_least("viewer"))]
Carer = Annotated[Account, Depends(_at_least("carer"))]
Manager = Annotated[Account, Depends(_at_least("manager"))]


def is_our_host(host: str, settings: Console) -> bool:
    """Another site's name can be pointed at this machine; an address, or a name of our own, cannot."""
    with suppress(ValueError):
        name, own = urlsplit(f"//{host}").hostname or "", socket.gethostname().lower()
        ours = "localhost", own, f"{own}.local", settings.host.lower(), urlsplit(settings.url).hostname
        return name in ours or bool(ipaddress.ip_address(name))
    return False


def is_our_origin(origin: str | None, host: str, settings: Console) -> bool:
    return origin is None or origin.partition("://")[2] in {host, urlsplit(settings.url).netloc} - {""}
