"""This sends webhooks, signed to the Standard Webhooks specification."""

import base64
import hmac
import json
import time
from pathlib import Path

from betimes.config.address import Address, expanded
from betimes.config.service import Output
from betimes.core.errors import BetimesError
from betimes.core.types import iso_time
from betimes.service.notifications.sender import WEB, Sender, basic_login, request, trusted_certificates
from betimes.service.storage.records import Message

_LEAST_KEY_BYTES = 16


class Webhook(Sender):
    """This sender posts each message as signed JSON."""

    def __init__(self, output: Output, folder: Path) -> None:
        self._address = Address.parse(output.url, WEB, output.username, output.password)
        self.server = str(self._address)
        self._certificates = trusted_certificates(output, folder)
        try:
            self._key = base64.b64decode(expanded(output.secret).strip().removeprefix("whsec_") + "==")
        except ValueError:
            self._key = b""
        if len(self._key) < _LEAST_KEY_BYTES:
            raise BetimesError(
                'it needs a secret of whsec_ and random base64: echo "whsec_$(openssl rand -base64 32)"'
            )

    def send(self, message: Message, picture: bytes | None) -> None:
        data = message.data | ({"snapshot": base64.b64encode(picture).decode()} if picture else {})
        body = json.dumps({"type": message.type, "timestamp": iso_time(message.made_at), "data": data})
        now = int(time.time())
        signature = hmac.digest(self._key, f"{message.id}.{now}.{body}".encode(), "sha256")
        headers = {
            "content-type": "application/json",
            "webhook-id": message.id,
            "webhook-timestamp": str(now),
            "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        login = basic_login(self._address)
        request(
            "POST", self._address.url(), data=body, headers=headers, auth=login, verify=self._certificates
        )
