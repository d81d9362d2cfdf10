"""A signed link lets one contact answer one incident, for a day, with no other access."""

import base64
import hmac
import json
from typing import NamedTuple

PATH = "answer"
_LASTS = 86_400


class Answer(NamedTuple):
    """This is what a link stands for."""

    incident_id: str
    contact: str
    expires_at: int


def answer_link(console_url: str, token: str, incident_id: str, contact: str, now: float) -> str:
    """Return the link, or nothing if no address of the console is set."""
    claim = (
        base64.urlsafe_b64encode(json.dumps([incident_id, contact, int(now) + _LASTS]).encode())
        .decode()
        .rstrip("=")
    )
    return console_url and f"{console_url.rstrip('/')}/{PATH}/{claim}.{_signature(token, claim)}"


def read_answer(token: str, signed: str, now: float) -> Answer | None:
    """Return what a link's last part stands for, unless it is forged or has expired."""
    claim, _, signature = signed.partition(".")
    if not hmac.compare_digest(signature.encode(), _signature(token, claim).encode()):
        return None
    answer = Answer(*json.loads(base64.urlsafe_b64decode(claim + "==")))
    return answer if now < answer.expires_at else None


def _signature(token: str, claim: str) -> str:
    return hmac.digest(token.encode(), f"{PATH} {claim}".encode(), "sha256")[:18].hex()
