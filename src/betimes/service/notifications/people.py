"""This reaches phones and mail, through Apprise."""

import hashlib
import threading
import time
from functools import cache, lru_cache
from typing import Any
from urllib.parse import quote

import apprise
import requests
from apprise.attachment.memory import AttachMemory

from betimes.config.address import expanded
from betimes.config.service import Output
from betimes.core.errors import BetimesError
from betimes.service.notifications.sender import NotDelivered, PersonSender
from betimes.service.notifications.wording import Priority, Words, in_words
from betimes.service.storage.records import Message

_TYPES = {
    "urgent": apprise.NotifyType.FAILURE,
    "high": apprise.NotifyType.WARNING,
    "normal": apprise.NotifyType.INFO,
    "low": apprise.NotifyType.SUCCESS,
}
# By the start of a URL. A priority in the URL itself is kept for urgent messages alone.
_PRIORITIES = {
    "ntfy": {"urgent": "max", "high": "high", "normal": "default", "low": "low"},
    "pover": {"urgent": "high", "high": "normal", "normal": "normal", "low": "moderate"},
    "gotify": {"urgent": "high", "high": "normal", "normal": "normal", "low": "low"},
}
_OWN_SERVERS = ("ntfy", "gotify", "json", "form", "xml")  # whose URL names the host that is called
_failures = threading.local()


class People(PersonSender):
    """This sender delivers words to each recipient of one Apprise URL, once."""

    def __init__(self, output: Output) -> None:
        self._url = expanded(output.url).strip()
        self._scheme = self._url.partition(":")[0].lower()
        self._service = lru_cache(8)(_service_at)  # some log in, and must not do so for every message
        if not (service := _service_at(self._url)):
            raise BetimesError("Apprise does not accept its url; see that service's page in Apprise's manual")
        if self._scheme.startswith(_OWN_SERVERS):
            own = f"{'https' if service.secure else 'http'}://{service.host}:{service.port or ''}"
            self.server = service.cloud_notify_url if getattr(service, "mode", "") == "cloud" else own
        _note_failures()

    def send(self, message: Message, picture: bytes | None) -> None:
        self.say(in_words(message, None, time.time()), picture, "", message.delivered)

    def say(self, words: Words, picture: bytes | None, answer_link: str, delivered: list[str]) -> None:
        service = self._service(self._url_for(words.priority, words.link, answer_link))
        # Apprise remembers who has a message only between its own retries, which do not outlast a restart.
        service.is_delivered = lambda recipient, **_: _mark(recipient) in delivered
        service.mark_delivered = lambda recipient, **_: delivered.append(_mark(recipient))
        lines = [words.body, words.link]
        if answer_link and not self._scheme.startswith("ntfy"):
            lines.append(f"To say that you are on it: {answer_link}")

        def notify(attached: AttachMemory | None) -> bool:
            _failures.last = None
            return bool(
                apprise.Apprise(service, asset=_asset()).notify(
                    title=" ".join(words.title.split()),
                    body="\n".join(filter(None, lines)),
                    notify_type=_TYPES[words.priority],
                    body_format=apprise.NotifyFormat.TEXT,
                    attach=attached,
                )
            )

        # Many servers take no pictures, and the words matter more.
        if picture and notify(AttachMemory(picture, name="snapshot.jpg", mimetype="image/jpeg")):
            return
        if picture and _failures.last and _failures.last.retry_after:
            raise _failures.last
        if not notify(None):
            failure = _failures.last or NotDelivered("the service cannot be reached, or refuses the message")
            if delivered:
                raise NotDelivered(
                    f"one of its recipients is not reached: {failure}", True, failure.retry_after
                )
            raise failure

    def _url_for(self, priority: Priority, link: str, answer_link: str) -> str:
        base, _, query = self._url.partition("?")
        parts = [part for part in query.split("&") if part]
        if priority != "urgent":
            parts = [part for part in parts if not part.lower().startswith("priority=")]
        levels = next((own for start, own in _PRIORITIES.items() if self._scheme.startswith(start)), {})
        added = {"priority": levels.get(priority, "")}
        if self._scheme.startswith("ntfy"):
            added["click"] = link
            added["actions"] = answer_link and f"http, I am on it, {answer_link}, method=POST, clear=true"
        given = {part.partition("=")[0].lower() for part in parts}
        parts += [
            f"{key}={quote(value, safe='')}" for key, value in added.items() if value and key not in given
        ]
        return f"{base}?{'&'.join(parts)}" if parts else base


def _asset() -> apprise.AppriseAsset:
    # Either would send in Apprise's own threads, which keep the process from ending.
    asset = apprise.AppriseAsset(async_mode=False, service_timeout=0)
    asset.app_id = asset.app_desc = "Betimes"
    asset.app_url = asset.image_url_mask = asset.image_url_logo = ""  # receivers would fetch these
    return asset


def _service_at(url: str) -> Any:
    return apprise.Apprise.instantiate(url, asset=_asset())


def _mark(recipient: object) -> str:
    """A recipient may be a secret, such as an ntfy topic."""
    return hashlib.sha256(repr(recipient).encode()).hexdigest()[:16]


@cache
def _note_failures() -> None:
    """Apprise says only that a message failed, so its status and Retry-After are taken from `requests`."""
    send = requests.Session.send

    def noting(
        session: requests.Session, request: requests.PreparedRequest, **options: Any
    ) -> requests.Response:
        response = send(session, request, **options)
        if not response.ok:
            _failures.last = NotDelivered.of(response)
        return response

    requests.Session.send = noting  # type: ignore[method-assign,assignment]
