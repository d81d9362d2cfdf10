"""Named accounts have a role and cameras, and sign in to sessions that can be revoked."""

import hashlib
import secrets
import threading
import time
from collections import OrderedDict
from functools import cache
from typing import Literal, get_args

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from pydantic import BaseModel

from betimes.config.fields import plain_name
from betimes.core.errors import BetimesError
from betimes.service.storage.store import Store

Role = Literal["viewer", "carer", "manager"]  # each may do all that those before it may
_LEAST_PASSWORD = 10
_SESSION_SECONDS, _SEEN_EVERY = 30 * 86_400.0, 3600.0  # a session lapses when unused for so long
_FREE_GUESSES, _LONGEST_WAIT, _NAMES_REMEMBERED = 3, 300.0, 10_000
_HASHER = PasswordHasher(time_cost=2, memory_cost=19_456, parallelism=1)  # as OWASP advises


class TooManyGuesses(BetimesError):
    """A name has had too many wrong passwords, and must wait."""


class Account(BaseModel, frozen=True):
    """An account is one person, and what they may see and do."""

    name: str
    role: Role
    cameras: frozenset[str] | None = None  # all, if None
    password_hash: str = ""

    def may(self, role: Role) -> bool:
        return get_args(Role).index(self.role) >= get_args(Role).index(role)

    def sees(self, camera: str | None) -> bool:
        return self.cameras is None or camera in self.cameras


class Session(BaseModel):
    """A session is one signed-in browser. Only the hash of its key is kept, as its id."""

    id: str
    name: str
    device: str
    seen_at: float


class Accounts:
    """They are also held in memory, so that a failing store signs nobody out."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock, self._hashing = store, threading.RLock(), threading.Lock()
        self._accounts: dict[str, Account] = {}
        self._sessions: dict[str, Session] = {}
        self._guesses: OrderedDict[str, tuple[int, float]] = (
            OrderedDict()
        )  # wrong ones, and when it may go on
        self.load()

    def load(self) -> None:
        with self._lock:
            for key, text in self._store.rows("SELECT * FROM accounts"):
                self._accounts.setdefault(key, Account.model_validate_json(text))
            for key, text in self._store.rows("SELECT * FROM sessions"):
                self._sessions.setdefault(key, Session.model_validate_json(text))

    def everyone(self) -> list[tuple[Account, list[Session]]]:
        with self._lock:
            live = [each for each in self._sessions.values() if time.time() - each.seen_at < _SESSION_SECONDS]
            return [
                (account, [s for s in live if s.name == key])
                for key, account in sorted(self._accounts.items())
            ]

    def get(self, name: str) -> Account | None:
        return self._accounts.get(plain_name(name))

    def save(self, account: Account, password: str | None = None) -> None:
        """Add or change an account. A new password ends its sessions."""
        key, old = plain_name(account.name), self.get(account.name)
        if (password is not None or not old) and len(password or "") < _LEAST_PASSWORD:
            raise BetimesError(f"the password needs at least {_LEAST_PASSWORD} characters")
        if account.role == "manager" and account.cameras is not None:
            raise BetimesError("a manager can change the settings, and so sees every camera")
        digest = _HASHER.hash(password) if password else old.password_hash if old else ""
        with self._lock:
            self._accounts[key] = saved = account.model_copy(update={"password_hash": digest})
            self._store.write(
                ("account", key), "REPLACE INTO accounts VALUES (?, ?)", key, saved.model_dump_json()
            )
            if password:
                self._guesses.pop(key, None)
                self._end_sessions_of(key)

    def remove(self, name: str) -> None:
        with self._lock:
            self._accounts.pop(key := plain_name(name), None)
            self._store.write(("account", key), "DELETE FROM accounts WHERE name = ?", key)
            self._end_sessions_of(key)

    def check(self, name: str, password: str) -> Account | None:
        """Return the account, if that is its password. A name that has none is treated just the same."""
        key = plain_name(name)
        # One at a time, so that guesses cannot take the cameras' cores, or slip past the count.
        if not self._hashing.acquire(timeout=1):
            raise TooManyGuesses("too many people are signing in; try again in a moment")
        try:
            wrong, free_at = self._guesses.get(key, (0, 0.0))
            if (wait := free_at - time.monotonic()) > 0:
                raise TooManyGuesses(f"too many wrong passwords; try again in {wait + 0.5:.0f} seconds")
            account = self.get(key)
            self._guesses.pop(key, None)
            _HASHER.verify(account.password_hash if account else _hash_of_nothing(), password)
        except VerificationError:
            wait = min(2.0 ** min(wrong - 1, 20), _LONGEST_WAIT) if wrong + 1 >= _FREE_GUESSES else 0.0
            self._guesses[key], account = (wrong + 1, time.monotonic() + wait), None
            if len(self._guesses) > _NAMES_REMEMBERED:
                self._guesses.popitem(last=False)
        finally:
            self._hashing.release()
        return account

    def begin_session(self, account: Account, device: str) -> str:
        """Return the key of a new session."""
        key = secrets.token_urlsafe(32)
        self._keep(
            Session(id=session_id(key), name=plain_name(account.name), device=device, seen_at=time.time())
        )
        return key

    def of_session(self, key: str) -> Account | None:
        with self._lock:
            if not (session := self._sessions.get(session_id(key))):
                return None
            if (unused := time.time() - session.seen_at) > _SESSION_SECONDS:
                self.end_session(session.id)
                return None
            if abs(unused) > _SEEN_EVERY:
                self._keep(session.model_copy(update={"seen_at": time.time()}))
            return self._accounts.get(session.name)

    def end_session(self, id: str) -> Session | None:
        with self._lock:
            self._store.write(("session", id), "DELETE FROM sessions WHERE id = ?", id)
            return self._sessions.pop(id, None)

    def shift(self, seconds: float) -> None:
        """Keep each session's age as it is, although the clock has been set by so much."""
        for session in list(self._sessions.values()):
            self._keep(session.model_copy(update={"seen_at": min(session.seen_at + seconds, time.time())}))

    def _keep(self, session: Session) -> None:
        with self._lock:
            id = session.id
            self._sessions[id] = session
            self._store.write(
                ("session", id), "REPLACE INTO sessions VALUES (?, ?)", id, session.model_dump_json()
            )

    def _end_sessions_of(self, key: str) -> None:
        for session in [each for each in self._sessions.values() if each.name == key]:
            self.end_session(session.id)


def session_id(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:32]


@cache
def _hash_of_nothing() -> str:
    return _HASHER.hash(secrets.token_hex())
