"""This publishes events over MQTT, and keeps retained states in step with the service."""

import json
import socket
import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTMessageInfo
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from betimes.config.address import Address
from betimes.config.service import Output
from betimes.core.files import safe_name
from betimes.service.notifications.discovery import (
    COMMANDS,
    CameraState,
    camera_topic,
    event_type,
    retained_topics,
)
from betimes.service.notifications.sender import NotDelivered, Sender, trusted_certificates
from betimes.service.storage.records import Message

_KEEPALIVE_SECONDS, _WAIT_SECONDS = 15, 5.0
_UNREACHABLE = "the broker cannot be reached"

Command = Callable[[str, str, str], None]  # its name, the camera, and the payload


class Mqtt(Sender):
    """This sender holds one connection to a broker, and takes commands from it."""

    def __init__(self, output: Output, folder: Path) -> None:
        self._output, self._status = output, f"{output.topic}/status"
        self._address = Address.parse(output.url, ("mqtt", "mqtts"), output.username, output.password)
        self._client = Client(CallbackAPIVersion.VERSION2, f"betimes-{uuid.uuid4().hex[:12]}")
        self._client.reconnect_delay_set(1, 5)
        self._client.on_connect, self._client.on_disconnect = self._on_connect, self._on_disconnect
        self._client.on_message = self._on_message
        if self._address.username:
            self._client.username_pw_set(self._address.username, self._address.passwords[0])
        if self._address.scheme == "mqtts":
            self._client.tls_set(trusted_certificates(output, folder))
        self._connected, self._must_repeat = threading.Event(), threading.Event()
        self._refusal, self._is_started = _UNREACHABLE, False
        self._shown: dict[str, str] = {}
        self._showing = threading.Lock()
        self._cameras: dict[str, str] = {}  # by topic
        self._obey: Command | None = None
        self._reconnected: Callable[[], None] = lambda: None

    def serve(self, obey: Command, reconnected: Callable[[], None]) -> None:
        """Speak for a running service. Without this it only sends, as a test does beside one."""
        self._obey, self._reconnected = obey, reconnected
        self._client.will_set(self._status, "offline", qos=1, retain=True)
        self._start()

    @property
    def problem(self) -> str | None:
        return None if self._connected.is_set() else self._refusal

    def show(self, cameras: Sequence[CameraState]) -> None:
        self._cameras = {camera_topic(self._output, camera.name): camera.name for camera in cameras}
        if self._must_repeat.is_set():
            self._must_repeat.clear()
            self._shown = {}
        topics = {t: text for camera in cameras for t, text in retained_topics(self._output, camera).items()}
        for topic, text in (topics | {self._status: "online"}).items() if self._connected.is_set() else ():
            self._retain(topic, text)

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

    def close(self) -> None:
        if self._obey and self._connected.is_set():
            _is_acknowledged(self._client.publish(self._status, "offline", qos=1, retain=True))
        self._client.disconnect()

    def _start(self) -> None:
        if not self._is_started:
            self._is_started = True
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
        if reason.is_failure:
            return
        if isinstance(connection := client.socket(), socket.socket):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._obey:
            commands = [(f"{self._output.topic}/+/{command}", 1) for command in COMMANDS]
            client.subscribe([(f"{self._output.discovery_prefix}/status", 1), *commands])
        self._must_repeat.set()
        self._connected.set()
        self._reconnected()

    def _on_disconnect(self, *_: Any) -> None:
        self._connected.clear()

    def _on_message(self, client: Client, userdata: Any, message: MQTTMessage) -> None:
        own, _, command = message.topic.rpartition("/")
        if command == "status":
            self._must_repeat.set()
        elif self._obey and own in self._cameras and not message.retain:  # a retained press is an old one
            self._obey(command, self._cameras[own], message.payload.decode(errors="replace").strip())


def _is_acknowledged(receipt: MQTTMessageInfo) -> bool:
    with suppress(RuntimeError, ValueError):  # the connection was lost meanwhile
        receipt.wait_for_publish(_WAIT_SECONDS)
        return receipt.is_published()
    return False
