"""This defines what every output does, and the HTTP request that several of them make."""

from pathlib import Path
from typing import Any

import requests

from betimes.config.address import Address
from betimes.config.service import Output
from betimes.config.trust import tls_failure
from betimes.core.errors import BetimesError
from betimes.service.storage.records import Message, MessageType

TIMEOUT_SECONDS = 10.0
WEB = ("http", "https")


class NotDelivered(Exception):
    """A message was not taken. The text is fit to show: it holds no address and no secret."""


class Sender:
    """A sender delivers one message at a time to one output."""

    unwanted: frozenset[MessageType] = frozenset()

    @property
    def problem(self) -> str | None:
        """Why it could not send now, if it knows without trying."""
        return None

    def send(self, message: Message, picture: bytes | None) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Most hold nothing open."""


def trusted_certificates(output: Output, folder: Path) -> str | None:
    if output.ca_file and not (folder / output.ca_file).is_file():
        raise BetimesError(f"ca_file {output.ca_file}: no such file")
    return str(folder / output.ca_file) if output.ca_file else None


def basic_login(address: Address) -> tuple[bytes, bytes] | None:
    return (address.username.encode(), address.passwords[0].encode()) if address.username else None


def request(
    method: str, url: str, session: requests.Session | None = None, **options: Any
) -> requests.Response:
    """A redirect is a failure: nobody configured the address that it names."""
    send = session.request if session else requests.request
    try:
        response = send(method, url, timeout=TIMEOUT_SECONDS, allow_redirects=False, **options)
    except requests.exceptions.SSLError as error:
        raise NotDelivered(tls_failure(error) if session else "its certificate is not trusted") from None
    except requests.Timeout:
        raise NotDelivered("it does not answer") from None
    except requests.RequestException:
        raise NotDelivered("it cannot be reached") from None
    if not 200 <= response.status_code < 300:
        raise NotDelivered(f"it answers HTTP {response.status_code}")
    return response
