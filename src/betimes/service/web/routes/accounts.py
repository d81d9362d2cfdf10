"""These routes sign people in and out, manage their accounts, and show the trail."""

from typing import Annotated

from fastapi import APIRouter, Body, HTTPException, Request
from fastapi import Query as Parameter
from pydantic import Field

from betimes.config.fields import Section
from betimes.core.types import iso_time
from betimes.service.accounts import Account, Role, session_id
from betimes.service.editing.cameras import Label
from betimes.service.watch import Service
from betimes.service.web.access import Key, Manager, Viewer
from betimes.service.web.views import Json

Typed = Annotated[str, Body(embed=True, max_length=200)]


class AccountChange(Section):
    """This is all of an account. Without a password it keeps the one that it has."""

    name: Label
    role: Role
    cameras: list[str] | None = None  # all, if None
    password: Annotated[str, Field(max_length=200)] | None = None


def routes_of(service: Service) -> APIRouter:
    routes, accounts, trail = APIRouter(tags=["accounts"]), service.accounts, service.trail

    def begin(account: Account, request: Request) -> Json:
        return {"key": accounts.begin_session(account, request.headers.get("user-agent", "")[:200])}

    def save(manager: Account, change: AccountChange, action: str) -> list[Json]:
        cameras = None if change.cameras is None else frozenset(change.cameras)
        accounts.save(Account(name=change.name, role=change.role, cameras=cameras), change.password)
        scope = "every camera" if cameras is None else ", ".join(sorted(cameras))
        trail.add(manager.name, action, f"{change.name}: {change.role}, {scope}")
        return everyone(manager)

    @routes.post("/sign-in")
    def sign_in(request: Request, name: Typed, password: Typed) -> Json:
        """It needs no token, and gives a key to send in its place."""
        if not (account := accounts.check(name, password)):
            known = accounts.get(name)  # what else was typed there may be a password
            trail.add_once(known.name if known else "an unknown name", "gave a wrong password")
            raise HTTPException(401, "that name or password is wrong")
        trail.add(account.name, "signed in")
        return begin(account, request)

    @routes.post("/sign-out")
    def sign_out(account: Viewer, key: Key) -> Json:
        if accounts.end_session(session_id(key)):
            trail.add(account.name, "signed out")
        return {}

    @routes.put("/password")
    def change_password(account: Viewer, request: Request, old: Typed, new: Typed) -> Json:
        """Change your own. It ends all your sessions, and gives the key of a new one."""
        if not account.password_hash or not accounts.check(account.name, old):
            raise HTTPException(403, "the present password is wrong")
        accounts.save(account, new)
        trail.add(account.name, "changed their password")
        return begin(account, request)

    @routes.post("/tickets")
    def ticket(account: Viewer, request: Request, key: Key) -> Json:
        """It lets one GET within a minute carry `?ticket=` in place of the header."""
        return {"ticket": request.app.state.tickets.issue(key)}

    @routes.get("/accounts")
    def everyone(account: Manager) -> list[Json]:
        return [
            {
                "name": each.name,
                "role": each.role,
                "cameras": None if each.cameras is None else sorted(each.cameras),
                "sessions": [{"id": s.id, "device": s.device, "seen": iso_time(s.seen_at)} for s in sessions],
            }
            for each, sessions in accounts.everyone()
        ]

    @routes.post("/accounts")
    def add_account(account: Manager, change: AccountChange) -> list[Json]:
        if accounts.get(change.name):
            raise HTTPException(409, "that name is taken")
        return save(account, change, "added an account")

    @routes.put("/accounts")
    def change_account(account: Manager, change: AccountChange) -> list[Json]:
        if not accounts.get(change.name):
            raise HTTPException(404, "no such account")
        return save(account, change, "set a new password" if change.password else "changed an account")

    @routes.delete("/accounts")
    def remove_account(account: Manager, name: str) -> list[Json]:
        if not accounts.get(name):
            raise HTTPException(404, "no such account")
        accounts.remove(name)
        trail.add(account.name, "removed an account", name)
        return everyone(account)

    @routes.delete("/sessions")
    def revoke(account: Manager, id: str) -> list[Json]:
        if session := accounts.end_session(id):
            trail.add(account.name, "ended a session", session.name)
        return everyone(account)

    @routes.get("/trail")
    def entries(
        account: Manager,
        limit: Annotated[int, Parameter(ge=1, le=1000)] = 100,
        before: Annotated[int | None, Parameter(ge=1, le=2**62)] = None,
    ) -> list[Json]:
        """Newest first. For more, pass the last one's `number` as `before`."""
        return trail.newest(limit, before)

    return routes
