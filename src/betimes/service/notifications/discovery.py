"""These retained topics make each camera a device in Home Assistant."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, get_args

from betimes.config.service import Output
from betimes.core.files import safe_name
from betimes.service.cameras.workers import Watched
from betimes.service.storage.records import Incident, MessageType

COMMANDS = ("acknowledge", "close")
_ORIGIN = {"name": "Betimes", "sw_version": version("betimes")}


@dataclass(frozen=True)
class CameraState:
    """This is what Home Assistant is shown of one camera."""

    name: str
    kinds: dict[str, bool]  # whether an incident of each is open
    has_frames: bool
    trouble: str | None


def event_type(message_type: str) -> str:
    return message_type.removeprefix("incident.").replace(".", "_")


def camera_topic(output: Output, camera: str) -> str:
    return f"{output.topic}/{safe_name(camera)}"


def retained_topics(output: Output, camera: CameraState) -> dict[str, str]:
    own, device = camera_topic(output, camera.name), safe_name(f"{output.topic}_{camera.name}")
    service, sight = {"topic": f"{output.topic}/status"}, {"topic": f"{own}/availability"}
    components: dict[str, dict[str, Any]] = {
        f"sensor_{safe_name(kind)}": {
            "platform": "binary_sensor",
            "name": kind.capitalize(),
            "device_class": "safety",
            "state_topic": f"{own}/{safe_name(kind)}/state",
            "json_attributes_topic": f"{own}/{safe_name(kind)}/incident",
            "availability": [service, sight],
            "availability_mode": "all",
        }
        for kind in camera.kinds
    }
    components["event"] = {
        "platform": "event",
        "name": "Incident",
        "state_topic": f"{own}/event",
        "event_types": [event_type(each) for each in get_args(MessageType) if each != "incident.unanswered"],
    }
    components["problem"] = {
        "platform": "binary_sensor",
        "name": "Problem",
        "device_class": "problem",
        "entity_category": "diagnostic",
        "state_topic": f"{own}/problem",
    }
    for command in COMMANDS:
        components[command] = {
            "platform": "button",
            "name": command.capitalize(),
            "command_topic": f"{own}/{command}",
        }
    if output.pictures:
        components["snapshot"] = {"platform": "image", "name": "Snapshot", "image_topic": f"{own}/snapshot"}
    config = {
        "device": {"identifiers": [device], "name": camera.name, "manufacturer": "Betimes"},
        "origin": _ORIGIN,
        "components": {
            key: {"unique_id": f"{device}_{key}", "availability": [service], "qos": 1} | component
            for key, component in components.items()
        },
    }
    # "Unavailable" would hide that someone is still down.
    is_available = (camera.has_frames and not camera.trouble) or any(camera.kinds.values())
    return {
        f"{output.discovery_prefix}/device/{device}/config": json.dumps(config),
        **{
            f"{own}/{safe_name(kind)}/state": "ON" if is_on else "OFF" for kind, is_on in camera.kinds.items()
        },
        f"{own}/problem": "ON" if camera.trouble else "OFF",
        sight["topic"]: "online" if is_available else "offline",
    }


def camera_states(
    output: Output,
    cameras: Iterable[Watched],
    incidents: Iterable[Incident],
    troubles: Mapping[str | None, str],
) -> list[CameraState]:
    """Return what an output is to show of each camera that it covers."""
    on = {
        (source, incident.kind)
        for incident in incidents
        if incident.has_status("open") and output.name in incident.told
        for source in incident.sources
    }
    return [
        CameraState(
            camera.name,
            {
                kind: (camera.name, kind) in on
                for kind in camera.plan.kinds
                if output.covers(camera.name, kind)
            },
            camera.status.has_frames,
            troubles.get(camera.name),
        )
        for camera in cameras
        if output.covers(camera.name)
    ]
