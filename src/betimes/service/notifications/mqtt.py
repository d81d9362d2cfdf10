"""This publishes events over MQTT, and keeps retained states in step with the service."""

import json
import math
import socket
import threading
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.reasoncodes import ReasonCode

from betimes.config.address import Address
from betimes.config.service import Output
from betimes.core.files import safe_name
from betimes.service.notifications import discovery
from betimes.service.notifications.discovery import COMMANDS, CameraState, camera_topic, event_type
from betimes.service.notifications.sender import NotDelivered, Sender, trusted_certificates
from betimes.service.storage.records import Message

_KEEPALIVE_SECONDS, _WAIT_SECONDS = 15, 5.0
_RECHECK_SECONDS = 10.0  # after a denial, everything is published again
_UNREACHABLE = "the broker cannot be reached"
_DENIED = "the broker denies its messages; let this user publish and subscribe under its topics"

Command = Callable[[str, str, str], None]  # its name, the camera, and the payload


class Mqtt(Sender):
    """This sender holds one connection to a broker, and takes commands from it."""

    def __init__(self, output: Output, folder: Path) -> None:
        self._output, self._status = output, f"{output.topic}/status"
        self._address = Address.parse(output.url, ("mqtt", "mqtts"), output.username, output.password)
        self._certificates = trusted_certificates(output, folder) if self._address.scheme == "mqtts" else None
        self._connected, self._must_repeat = threading.Event(), threading.Event()
        self._refusal, self._is_started = _UNREACHABLE, False
        self._shown: dict[str, str] = {}
        self._showing = threading.RLock()
        self._cameras: dict[str, str] = {}  # by topic
        self._obey: Command | None = None
        self._reconnected: Callable[[], None] = lambda: None
        self._entities: dict[str, dict[str, Any]] = {}  # that the broker has been seen to hold, by device
        self._denials: dict[int, str] = {}  # by the id of a message
        self._denied_at = self._repeated_at = -math.inf
        # Only version 5 says when an ACL denies a message.
        self._client = self._new_client(MQTTProtocolVersion.MQTTv5)

    def _new_client(self, protocol: MQTTProtocolVersion) -> Client:
        client = Client(CallbackAPIVersion.VERSION2, f"betimes-{uuid.uuid4().hex[:12]}", protocol=protocol)
        client.reconnect_delay_set(1, 5)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_message, client.on_publish = self._on_message, self._on_publish
        if self._address.username:
            client.username_pw_set(self._address.username, self._address.passwords[0])
        if self._address.scheme == "mqtts":
            client.tls_set(self._certificates)
        return client

    def serve(self, obey: Command, reconnected: Callable[[], None]) -> None:
        """Speak for a running service. Without this it only sends, as a test does beside one."""
        self._obey, self._reconnected = obey, reconnected
        self._start()

    @property
    def problem(self) -> str | None:
        if not self._connected.is_set():
            return self._refusal
        return _DENIED if time.monotonic() - self._denied_at < 2 * _RECHECK_SECONDS else None

    def show(self, cameras: Sequence[CameraState], link: str) -> None:
        """Bring the retained topics up to date, and take away what is no longer there."""
        output, now = self._output, time.monotonic()
        self._cameras = {camera_topic(output, camera.name): camera.name for camera in cameras}
        if not self._connected.is_set():
            return
        with self._showing:
            if self._must_repeat.is_set() or self._repeated_at <= self._denied_at < now - _RECHECK_SECONDS:
                self._must_repeat.clear()
                self._shown, self._repeated_at = {}, now
            configs = {
                discovery.config_topic(output, each.name): discovery.config_of(output, each)
                for each in cameras
            }
            for topic, entities in list(self._entities.items()):
                self._withdraw(topic, entities, configs.get(topic))
            self._entities = {topic: dict(config["components"]) for topic, config in configs.items()}
            for topic, config in configs.items():
                self._retain(topic, json.dumps(config))
            for camera in cameras:
                for topic, text in discovery.states_of(output, camera, link).items():
                    self._retain(topic, text)
            self._retain(self._status, "online")

    def _withdraw(self, topic: str, entities: dict[str, Any], config: dict[str, Any] | None) -> None:
        """Left alone, a camera or a kind that is no longer watched would stay available, and safe."""
        if not (
            gone := {
                key: each for key, each in entities.items() if not config or key not in config["components"]
            }
        ):
            return
        # Home Assistant removes an entity that has only its platform, and a device whose message is empty.
        stubs = {key: {"platform": each["platform"]} for key, each in gone.items()}
        self._retain(
            topic, json.dumps(config | {"components": config["components"] | stubs}) if config else ""
        )
        for entity in gone.values():
            sight = [each["topic"] for each in entity["availability"][1:]] if not config else []
            for held in (*discovery.retained_by(entity), *sight):
                self._retain(held, "")

    def send(self, message: Message, picture: bytes | None) -> None:
        self._start()
        if not self._connected.wait(_WAIT_SECONDS):
            raise NotDelivered(self._refusal)
        data = message.data
        own = camera_topic(self._output, data["source"]) if data.get("source") else self._output.topic
        event = json.dumps({"event_type": event_type(message.type), "message_id": message.id, **data})
        if picture:
            self._client.publish(f"{own}/snapshot", picture, qos=1)
        receipt = self._client.publish(f"{own}/event", event, qos=1)
        if message.type == "incident.confirmed":
            # Even if it has ended while the broker was away: automations that watch the sensor must fire.
            self._retain(f"{own}/{safe_name(data['kind'])}/incident", event)
            self._retain(f"{own}/{safe_name(data['kind'])}/state", "ON")
        if not _is_acknowledged(receipt):
            raise NotDelivered("the broker did not acknowledge the message")
        if self._denials.pop(receipt.mid, None):
            raise NotDelivered(_DENIED)

    def close(self) -> None:
        if self._obey and self._connected.is_set():
            _is_acknowledged(self._client.publish(self._status, "offline", qos=1, retain=True))
        self._client.disconnect()
        threading.Thread(target=self._client.loop_stop, daemon=True).start()  # it may be stuck connecting

    def _start(self) -> None:
        if not self._is_started:
            self._is_started = True
            if self._obey:
                self._client.will_set(self._status, "offline", qos=1, retain=True)
            port = self._address.port or (8883 if self._address.scheme == "mqtts" else 1883)
            self._client.connect_async(self._address.hostname, port, _KEEPALIVE_SECONDS)
            self._client.loop_start()

    def _retain(self, topic: str, text: str) -> None:
        with self._showing:
            if self._shown.get(topic) != text:
                self._shown[topic] = text
                self._client.publish(topic, text, qos=1, retain=True)

    def _on_connect(self, client: Client, userdata: Any, flags: Any, reason: ReasonCode, *_: Any) -> None:
        self._refusal = f"the broker says: {reason}" if reason.is_failure else _UNREACHABLE
        if reason == "Unsupported protocol version" and client.protocol == MQTTProtocolVersion.MQTTv5:
            client.loop_stop()
            self._client, self._is_started = self._new_client(MQTTProtocolVersion.MQTTv311), False
            self._start()
        if reason.is_failure:
            return
        if isinstance(connection := client.socket(), socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._obey:
            prefix = self._output.discovery_prefix
            commands = [(f"{self._output.topic}/+/{command}", 1) for command in COMMANDS]
            client.subscribe([(f"{prefix}/status", 1), (f"{prefix}/device/+/config", 1), *commands])
        self._must_repeat.set()
        self._connected.set()
        self._reconnected()

    def _on_publish(self, client: Client, userdata: Any, mid: int, reason: ReasonCode, *_: Any) -> None:
        self._denials.pop(mid, None)  # ids are used again
        if reason.is_failure:
            self._denials[mid], self._denied_at = str(reason), time.monotonic()

    def _on_disconnect(self, *_: Any) -> None:
        self._connected.clear()

    def _on_message(self, client: Client, userdata: Any, message: MQTTMessage) -> None:
        own, _, command = message.topic.rpartition("/")
        if command == "status":
            self._must_repeat.set()
        elif command == "config":
            with self._showing:
                self._entities.setdefault(message.topic, {}).update(
                    discovery.own_components(self._output, bytes(message.payload))
                )
        elif self._obey and own in self._cameras and not message.retain:  # a retained press is an old one
            self._obey(command, self._cameras[own], message.payload.decode(errors="replace").strip())


def _is_acknowledged(receipt: MQTTMessageInfo) -> bool:
    with suppress(RuntimeError, ValueError):  # the connection was lost meanwhile
        receipt.wait_for_publish(_WAIT_SECONDS)
        return receipt.is_published()
    return False
