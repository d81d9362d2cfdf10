"""This defines what every output does, and the HTTP request that several of them make."""

import socket
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from betimes.config.address import Address
from betimes.config.service import Output
from betimes.config.trust import tls_failure
from betimes.core.errors import BetimesError
from betimes.service.notifications.wording import Words
from betimes.service.storage.records import Message, MessageType

TIMEOUT_SECONDS = 10.0
WEB = ("http", "https")


class NotDelivered(Exception):
    """A message was not taken. The text is fit to show: it holds no address and no secret."""

    def __init__(self, cause: str, is_refusal: bool = False, retry_after: float = 0.0) -> None:
        """A refusal is an answer that trying again soon will not change."""
        super().__init__(cause)
        self.is_refusal, self.retry_after = is_refusal, retry_after

    @classmethod
    def of(cls, response: requests.Response) -> "NotDelivered":
        status = response.status_code
        try:
            retry_after = Retry().parse_retry_after(response.headers.get("retry-after", "0"))
        except InvalidHeader:
            retry_after = 0
        return cls(f"it answers HTTP {status}", status < 500 and status not in (408, 425, 429), retry_after)


class Sender:
    """A sender delivers one message at a time to one output."""

    unwanted: frozenset[MessageType] = frozenset({"incident.reminder", "incident.still_down"})
    server: str | None = None  # a URL whose host can be tried for a connection, without sending anything

    @property
    def problem(self) -> str | None:
        """Why it could not send now, if it knows without trying."""
        return None

    def send(self, message: Message, picture: bytes | None) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Most hold nothing open."""


class PersonSender(Sender):
    """This sender reaches a person, who is told in words and may answer."""

    unwanted = frozenset[MessageType]({"incident.early"})

    def say(self, words: Words, picture: bytes | None, answer_link: str, delivered: list[str]) -> None:
        """Deliver to each recipient who is not yet in `delivered`, and add them to it."""
        raise NotImplementedError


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
        response = send(method, url, timeout=TIMEOUT_SECONDS, allow_redirects=False, stream=True, **options)
        response.close()  # only its status and headers matter, and a body may never end
    except requests.exceptions.SSLError as error:
        raise NotDelivered(tls_failure(error) if session else "its certificate is not trusted") from None
    except requests.Timeout:
        raise NotDelivered("it does not answer") from None
    except requests.RequestException:
        raise NotDelivered("it cannot be reached") from None
    if not 200 <= response.status_code < 300:
        raise NotDelivered.of(response)
    return response


def is_reachable(url: str) -> bool:
    """Say whether a server takes connections. Behind a proxy that cannot be known, so it is taken to."""
    parts = urlsplit(url)
    if requests.utils.get_environ_proxies(url):
        return True
    try:
        socket.create_connection(
            (parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)), 5
        ).close()
    except OSError:
        return False
    return True
