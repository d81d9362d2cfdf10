"""This adds, changes and removes the outputs that reach people."""

import secrets
from typing import Any

import segno

from betimes.config.address import Address
from betimes.config.fields import Names, Seconds, Section, WeeklyHours
from betimes.core.errors import BetimesError
from betimes.service.editing import document as doc
from betimes.service.editing.cameras import Label, Typed
from betimes.service.notifications.sender import WEB
from betimes.service.watch import Service


class NewContact(Section):
    """A contact is a phone with the ntfy app, or else any Apprise URL."""

    name: Label
    server: Typed = "https://ntfy.sh"
    url: Typed = ""


class ContactChange(Section):
    """This says what a contact hears of, and when."""

    cameras: Names = []
    hours: WeeklyHours = []
    escalate_after: Seconds = 0
    pictures: bool = False


def add_contact(service: Service, contact: NewContact) -> dict[str, Any]:
    """Return how a phone subscribes. That is a secret, and is shown only this once."""
    if "${" in contact.url + contact.server:
        raise BetimesError("an address from the environment can be set only in the settings file")
    url, subscription = (contact.url, {}) if contact.url else _new_topic(contact.server)
    with doc.editing(service) as document:
        doc.add_entry(document, "outputs", {"name": contact.name, "type": "apprise", "url": url})
    return subscription


def change_contact(service: Service, name: str, change: ContactChange) -> None:
    with doc.editing(service) as document:
        values = {key: value or None for key, value in change.model_dump(exclude_unset=True).items()}
        doc.put(doc.entry_in(document, "outputs", name), values)


def remove_contact(service: Service, name: str) -> None:
    with doc.editing(service) as document:
        doc.remove_entry(document, "outputs", doc.entry_in(document, "outputs", name))


def _new_topic(typed: str) -> tuple[str, dict[str, Any]]:
    server, topic = (
        Address.parse(typed if "://" in typed else f"https://{typed}", WEB),
        f"betimes-{secrets.token_hex(12)}",
    )
    is_secure = server.scheme == "https"
    login_and_host = server.url(server.passwords[0]).partition("://")[2].partition("/")[0]
    url = f"{'ntfys' if is_secure else 'ntfy'}://{login_and_host}/{topic}?mode=private"
    link = f"ntfy://{server.host}/{topic}{'' if is_secure else '?secure=false'}"
    qr = segno.make(link, micro=False).png_data_uri(scale=6)
    return url, {"server": str(server), "topic": topic, "link": link, "qr": qr}
