"""This asks a camera how it wants to be logged in to, without sending a login."""

import socket
from contextlib import suppress

from betimes.config.address import Address


def offers_only_sha256(address: Address, timeout: float) -> bool:
    """Say whether every challenge of a plain RTSP or HTTP camera is a digest that FFmpeg cannot answer."""
    if address.scheme == "rtsp":
        port, request = 554, f"DESCRIBE {address.url()} RTSP/1.0\r\nCSeq: 1\r\n\r\n"
    elif address.scheme == "http":
        port, request = 80, f"GET {address.path or '/'} HTTP/1.1\r\nHost: {address.host}\r\n\r\n"
    else:
        return False
    challenges = []
    with (
        suppress(OSError),
        socket.create_connection((address.hostname, address.port or port), timeout) as line,
    ):
        line.sendall(request.encode())
        head = line.recv(8192).decode("latin-1").lower().partition("\r\n\r\n")[0]
        challenges = [header for header in head.splitlines() if header.startswith("www-authenticate:")]
    return bool(challenges) and all("sha-256" in challenge for challenge in challenges)
