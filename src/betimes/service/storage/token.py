"""The token is the console's key, and signs the links that answer an incident."""

import secrets
from contextlib import suppress
from pathlib import Path

from betimes.core.errors import BetimesError
from betimes.core.files import read_text

ADDRESS_NOTE = "console"  # the store's note of where the console last listened
_LEAST_LENGTH = 20


def token_of(store_folder: Path) -> str:
    """Return the token, which is made on first use. On a full disk it lasts until the next start."""
    file = store_folder / "token"
    with suppress(BetimesError):
        if len(token := read_text(file).strip()) >= _LEAST_LENGTH:
            return token
    token = secrets.token_urlsafe(24)
    with suppress(OSError):
        file.touch(0o600)
        file.write_text(token)
    return token
