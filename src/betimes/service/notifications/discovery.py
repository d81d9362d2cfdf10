"""These retained topics make each camera a device in Home Assistant."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

from betimes.config.service import Output
from betimes.core.files import safe_name
from betimes.service.storage.records import Incident

BUTTONS = {"acknowledge": "Acknowledge", "close": "Close", "false-alarm": "False alarm"}
COMMANDS = (*BUTTONS, "snooze")
_EVENTS = ["early", "confirmed", "acknowledged", "ended", "trouble_began", "trouble_ended", "test"]
_ORIGIN = {"name": "Betimes", "sw_version": version("betimes")}


@dataclass(frozen=True)
class CameraState:
    """This is what Home Assistant is shown of one camera."""

    name: str
    kinds: Mapping[str, Incident | None]  # the newest open incident of each
    has_frames: bool
    trouble: str | None
    is_occupied: bool
    is_snoozed: bool


def event_type(message_type: str) -> str:
    return message_type.removeprefix("incident.").replace(".", "_")


def camera_topic(output: Output, camera: str) -> str:
    return f"{output.topic}/{safe_name(camera)}"


def config_topic(output: Output, camera: str) -> str:
    return f"{output.discovery_prefix}/device/{safe_name(f'{output.topic}_{camera}')}/config"


def config_of(output: Output, camera: CameraState) -> dict[str, Any]:
    """Return the discovery message of one camera's device."""
    own, device = camera_topic(output, camera.name), safe_name(f"{output.topic}_{camera.name}")
    service = {"topic": f"{output.topic}/status"}
    while_seeing = {"availability": [service, {"topic": f"{own}/availability"}], "availability_mode": "all"}

    def sensor(name: str, device_class: str, topic: str, **more: Any) -> dict[str, Any]:
        return {
            "platform": "binary_sensor",
            "name": name,
            "device_class": device_class,
            "state_topic": f"{own}/{topic}",
            **more,
        }

    components = {
        f"sensor_{safe_name(kind)}": sensor(
            kind.capitalize(),
            "safety",
            f"{safe_name(kind)}/state",
            json_attributes_topic=f"{own}/{safe_name(kind)}/incident",
            **while_seeing,
        )
        for kind in camera.kinds
    }
    components["event"] = {
        "platform": "event",
        "name": "Incident",
        "state_topic": f"{own}/event",
        "event_types": _EVENTS,
    }
    components["problem"] = sensor("Problem", "problem", "problem", entity_category="diagnostic")
    for command, name in BUTTONS.items():
        components[command] = {"platform": "button", "name": name, "command_topic": f"{own}/{command}"}
    components["occupancy"] = sensor("Occupancy", "occupancy", "occupancy", **while_seeing)
    components["snooze"] = {
        "platform": "switch",
        "name": "Snooze",
        "command_topic": f"{own}/snooze",
        "state_topic": f"{own}/snoozed",
    }
    if output.pictures:
        components["snapshot"] = {"platform": "image", "name": "Snapshot", "image_topic": f"{own}/snapshot"}
    return {
        "device": {"identifiers": [device], "name": camera.name, "manufacturer": "Betimes"},
        "origin": _ORIGIN,
        "components": {
            key: {"unique_id": f"{device}_{key}", "availability": [service], "qos": 1} | component
            for key, component in components.items()
        },
    }


def states_of(output: Output, camera: CameraState, link: str) -> dict[str, str]:
    """Return each topic's payload in order: an automation reads the attributes as the sensor turns on."""
    own, states = camera_topic(output, camera.name), {}
    for kind, incident in camera.kinds.items():
        if incident and incident.confirmation:
            alert = {
                "event_type": "confirmed",
                "message_id": f"{incident.id}-confirmed",
                **incident.confirmation.as_dict(),
            }
            states[f"{own}/{safe_name(kind)}/incident"] = json.dumps(
                alert | ({"link": f"{link}#incident={incident.id}"} if link else {})
            )
        states[f"{own}/{safe_name(kind)}/state"] = _switch(incident)
    # "Unavailable" would hide that someone is still down.
    is_available = (camera.has_frames and not camera.trouble) or any(camera.kinds.values())
    return states | {
        f"{own}/problem": _switch(camera.trouble),
        f"{own}/occupancy": _switch(camera.is_occupied),
        f"{own}/snoozed": _switch(camera.is_snoozed),
        f"{own}/availability": "online" if is_available else "offline",
    }


def own_components(output: Output, payload: bytes) -> dict[str, Any]:
    """Return the entities of a discovery message, if this service's topic once published it."""
    try:
        components = json.loads(payload)["components"]
        return {
            key: component
            for key, component in components.items()
            if {"topic": f"{output.topic}/status"} in component.get("availability", ())
        }
    except (ValueError, LookupError, TypeError, AttributeError):
        return {}


def retained_by(component: Mapping[str, Any]) -> list[str]:
    """Return the topics that hold one entity's state."""
    topics = [component[key] for key in ("state_topic", "json_attributes_topic") if key in component]
    return topics if component["platform"] != "event" else []


def _switch(is_on: object) -> str:
    return "ON" if is_on else "OFF"
