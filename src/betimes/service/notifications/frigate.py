"""This puts incidents on Frigate's timeline, as its manual events."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

import requests

from betimes.config.address import Address
from betimes.config.service import Output
from betimes.config.trust import Trust
from betimes.service.notifications.sender import WEB, Sender, request
from betimes.service.storage.records import Message

_SECONDS = 30  # an event left open would keep Frigate recording if its end were lost


class Frigate(Sender):
    """This sender creates one event for each confirmed incident."""

    unwanted = Sender.unwanted | frozenset(
        {"incident.early", "incident.acknowledged", "incident.ended", "trouble.began", "trouble.ended"}
    )

    def __init__(self, output: Output, folder: Path, names: Mapping[str, str]) -> None:
        """`names`: Frigate's name for each camera."""
        self._address = Address.parse(output.url, WEB, output.username, output.password)
        self.server = str(self._address)
        self._trust, self._names = Trust.of(folder, output.ca_file, output.verify), names

    def send(self, message: Message, picture: bytes | None) -> None:
        with self._trust.session() as session:
            self._create_event(session, message)

    def _create_event(self, session: requests.Session, message: Message) -> None:
        api, headers = self._address.url().rstrip("/").removesuffix("/api") + "/api", {}
        if self._address.username:
            login = {"user": self._address.username, "password": self._address.passwords[0]}
            cookies = request("POST", f"{api}/login", session, json=login).cookies
            headers["cookie"] = "; ".join(f"{cookie.name}={cookie.value}" for cookie in cookies)
        data = message.data
        camera, label = (
            quote(part, safe="") for part in (self._names.get(data["source"], data["source"]), data["kind"])
        )
        # Frigate dates an event by its arrival, so a late one must say when it really was.
        moment = datetime.fromisoformat(data["utc"]).astimezone()
        event = {"sub_label": f"Betimes {moment:%H:%M:%S}", "duration": _SECONDS, "include_recording": True}
        request("POST", f"{api}/events/{camera}/{label}/create", session, json=event, headers=headers)
