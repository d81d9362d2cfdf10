"""This decides who may use the console. The token is in a header, so no other page can send it."""

import ipaddress
import socket
from contextlib import suppress
from urllib.parse import urlsplit

from betimes.config.service import Console

ADDRESS_NOTE = "console"


def is_our_host(host: str, settings: Console) -> bool:
    """Another site's name can be pointed at this machine; an address, or a name of our own, cannot."""
    with suppress(ValueError):
        name, own = urlsplit(f"//{host}").hostname or "", socket.gethostname().lower()
        ours = "localhost", own, f"{own}.local", settings.host.lower(), urlsplit(settings.url).hostname
        return name in ours or bool(ipaddress.ip_address(name))
    return False


def is_our_origin(origin: str | None, host: str, settings: Console) -> bool:
    return origin is None or origin.partition("://")[2] in {host, urlsplit(settings.url).netloc} - {""}
