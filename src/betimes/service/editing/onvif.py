"""This asks one camera, over ONVIF, for the address of its substream. It scans no network."""

import asyncio
import os
from typing import Any
from urllib.parse import urlsplit

from betimes.config.address import Address
from betimes.core.errors import BetimesError

_SECONDS = 12.0
_LEAST_WIDTH = 480  # under this, someone across a room is too small
_INSTEAD = "or give its whole rtsp:// address, from its manual"


def substream_of(typed: str, username: str, password: str) -> tuple[str, str, str]:
    """Return the stream's address, and the login, for a camera's host with or without its ONVIF port."""
    address = Address.parse(typed if "://" in typed else f"http://{typed}", ("http",))
    username, password = username or address.username, password or address.passwords[0]
    try:
        uri = urlsplit(asyncio.run(asyncio.wait_for(_stream_uri(address, username, password), _SECONDS)))
        port = f":{uri.port}" if uri.port else ""
    except Exception as error:  # its text may hold the login
        if "auth" in str(error).lower() or "401" in str(error):
            raise BetimesError(
                "The camera refuses the login. Some need an ONVIF user of their own."
            ) from None
        raise BetimesError(
            f"No camera answers ONVIF at {address.host}. Turn ONVIF on in the camera and add its port, "
            f"such as :2020 or :8000, {_INSTEAD}."
        ) from None
    # Only the host that was typed is ever contacted, whichever one the camera names.
    host = f"[{address.hostname}]" if ":" in address.hostname else address.hostname
    return uri._replace(netloc=host + port).geturl(), username, password


async def _stream_uri(address: Address, username: str, password: str) -> str:
    from onvif import ONVIFCamera

    environment = dict(os.environ)
    camera = ONVIFCamera(
        address.hostname,
        address.port or 80,
        username,
        password,
        no_cache=True,
        adjust_time=True,
        nat_override=True,
    )
    os.environ.update(environment)  # it removes the proxies, which the outputs may need
    try:
        await camera.update_xaddrs()
        media = await camera.create_media_service()
        profile = min(
            (each for each in await media.GetProfiles() if each.VideoEncoderConfiguration), key=_cost
        )
        setup = {"Stream": "RTP-Unicast", "Transport": {"Protocol": "RTSP"}}
        return str((await media.GetStreamUri({"StreamSetup": setup, "ProfileToken": profile.token})).Uri)
    finally:
        await camera.close()


def _cost(profile: Any) -> tuple[bool, int]:
    """The smallest picture that is large enough is best, and otherwise the largest."""
    width = profile.VideoEncoderConfiguration.Resolution.Width
    return (False, width) if width >= _LEAST_WIDTH else (True, -width)
