"""This fetches HTTP where FFmpeg falls short.

FFmpeg applies no trust to the parts of a playlist, answers no SHA-256 digest, and does not poll.
"""

import io
import time
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urljoin, urlsplit

import av
import requests
import urllib3
from requests.auth import AuthBase, HTTPBasicAuth, HTTPDigestAuth

from betimes.config.address import Address
from betimes.config.trust import Trust, tls_failure
from betimes.core.errors import InputError
from betimes.video.reader import ANY_TAGS

_MOST_REDIRECTS = 8
_SNAPSHOT_EVERY, _MOST_SNAPSHOT_BYTES = 0.08, 50_000_000


class LoginRefused(InputError):
    """The camera answered 401."""


@contextmanager
def open_http(
    address: Address, password: str, trust: Trust, options: dict[str, str], timeout: tuple[float, float]
) -> Iterator[av.container.InputContainer]:
    with trust.session() as session:
        client = _Client(session, address, password, timeout)
        options = options | {"http_persistent": "0", "http_multiple": "0"}  # these need FFmpeg's own HTTP
        try:
            with (
                client.get(address.url()) as body,
                av.open(
                    body, "r", options=options, timeout=timeout, io_open=client.part, **ANY_TAGS
                ) as video,
            ):
                yield video
        except (av.FFmpegError, InputError):  # a failure to fetch is the cause of these
            if not client.failure:
                raise
        if client.failure:
            raise client.failure


def snapshots(address: Address, password: str, trust: Trust, timeout: tuple[float, float]) -> Iterator[bytes]:
    """Yield picture after picture from an address that gives one for each request."""
    with trust.session() as session:
        client = _Client(session, address, password, timeout)
        while True:
            asked_at, content = time.monotonic(), b""
            with client.get(address.url()) as body:
                while part := body.read(1 << 16):
                    content += part
                    if len(content) > _MOST_SNAPSHOT_BYTES or time.monotonic() - asked_at > timeout[0]:
                        raise InputError("its picture is too large, or comes too slowly")
            if client.failure:
                raise client.failure
            yield content
            time.sleep(max(asked_at + _SNAPSHOT_EVERY - time.monotonic(), 0))


class _Client:
    def __init__(
        self, session: requests.Session, address: Address, password: str, timeout: tuple[float, float]
    ) -> None:
        self._session, self._address, self._password, self._timeout = session, address, password, timeout
        self._login: AuthBase | None = None
        self.failure: InputError | None = None  # kept here, since it cannot be raised through FFmpeg

    def get(self, url: str, headers: dict[str, str] | None = None) -> "_Body":
        try:
            response = self._request(url, headers)
            if response.status_code == 401 and not self._login and self._is_camera(response.url):
                response.close()
                self._login = self._answer_to(response.headers.get("www-authenticate", ""))
                response = self._request(response.url, headers)
        except requests.exceptions.SSLError as error:
            raise InputError(tls_failure(error)) from None
        except requests.Timeout:
            raise InputError("it does not answer") from None
        except (OSError, ValueError):  # their text holds the path, which may hold a password
            raise InputError("it cannot be reached") from None
        if not response.ok:
            response.close()
            status = response.status_code
            raise LoginRefused() if status == 401 else InputError(f"it answers HTTP {status}")
        return _Body(response, self)

    def part(self, url: str, flags: int, options: dict[str, str]) -> io.IOBase:
        span = (
            f"{options.get('offset', 0)}-{int(options['end_offset']) - 1}" if "end_offset" in options else ""
        )
        try:
            body, self.failure = self.get(url, {"range": f"bytes={span}"} if span else None), None
        except InputError as error:
            body, self.failure = None, error
        return body or io.BytesIO()

    def _request(self, url: str, headers: dict[str, str] | None) -> requests.Response:
        """Redirects are followed here, since `requests` would answer another host's Digest challenge."""
        for _ in range(_MOST_REDIRECTS):
            login = self._login if self._is_camera(url) else None
            response = self._session.get(
                url, headers=headers, auth=login, stream=True, timeout=self._timeout, allow_redirects=False
            )
            if not response.is_redirect:
                return response
            response.close()
            url = urljoin(url, response.headers["location"])
        raise InputError("it redirects too often")

    def _is_camera(self, url: str) -> bool:
        parts, own = urlsplit(url), self._address
        usual = 443 if own.scheme == "https" else 80
        return (parts.scheme, parts.hostname, parts.port or usual) == (
            own.scheme,
            own.hostname,
            own.port or usual,
        )

    def _answer_to(self, challenge: str) -> AuthBase:
        if "digest" in challenge.lower():
            return HTTPDigestAuth(self._address.username, self._password)
        return HTTPBasicAuth(self._address.username.encode(), self._password.encode())


class _Body(io.RawIOBase):
    def __init__(self, response: requests.Response, client: _Client) -> None:
        self._response, self._client, self._is_broken = response, client, False
        self.name = response.url  # a playlist's parts are relative to it

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        """Return what has arrived, since waiting to fill FFmpeg's buffer would hold frames back."""
        try:
            return b"" if self._is_broken else self._response.raw.read1(size, decode_content=True)
        except urllib3.exceptions.HTTPError as error:
            is_silent = isinstance(error, urllib3.exceptions.TimeoutError)
            self._client.failure = InputError("it does not answer" if is_silent else "the stream ended")
            self._is_broken = True
            return b""

    def close(self) -> None:
        self._response.close()
        super().close()
