"""This keeps Home Assistant's entities in step with the service, and carries out its commands."""

import time
from collections.abc import Callable, Mapping
from datetime import datetime

from betimes.config.service import Output
from betimes.config.settings import Site
from betimes.service import absence
from betimes.service.cameras.workers import Watched
from betimes.service.incidents import IncidentService
from betimes.service.monitor import Trouble
from betimes.service.notifications.discovery import CameraState
from betimes.service.notifications.mqtt import Mqtt
from betimes.service.notifications.router import EVERY_CAMERA, NotificationRouter
from betimes.service.storage.records import Incident

_WHO = "someone at Home Assistant"
_SNOOZE_SECONDS = 3600.0
_OCCUPIED_SECONDS = 30.0  # after the last sight of anyone, since a track may be lost for a moment


class HomeAssistant:
    """This speaks for every MQTT output."""

    def __init__(
        self, incidents: IncidentService, router: NotificationRouter, close: Callable[[str, str, str], None]
    ) -> None:
        self._incidents, self._router, self._close = incidents, router, close
        self._occupied_at: dict[str, float] = {}

    def show(self, site: Site, cameras: Mapping[str, Watched], troubles: Mapping[str, Trouble]) -> None:
        if not (
            brokers := [(o.output, o.sender) for o in self._router.outboxes if isinstance(o.sender, Mqtt)]
        ):
            return
        now, blind = time.monotonic(), {trouble.camera: trouble.problem for trouble in troubles.values()}
        statuses = {name: camera.status for name, camera in cameras.items()}
        self._occupied_at |= {name: now for name, status in statuses.items() if status.presence.is_seen}
        still_open = [
            incident for incident in self._incidents.live_incidents() if incident.has_status("open")
        ]
        more = {kind: absence.cameras_for(kind, site, cameras) for kind in absence.KINDS}
        for output, sender in brokers:
            # A snooze holds back messages, but a sensor that said "safe" meanwhile would be false.
            shown = [
                each for each in still_open if output.name in each.told or output.is_on_duty(datetime.now())
            ]
            states = [
                CameraState(
                    name,
                    _by_kind(
                        output,
                        name,
                        [*camera.plan.kinds, *(kind for kind in more if name in more[kind])],
                        shown,
                    ),
                    statuses[name].has_frames,
                    blind.get(name),
                    now - self._occupied_at.get(name, -_OCCUPIED_SECONDS) < _OCCUPIED_SECONDS,
                    self._router.is_snoozed(name),
                )
                for name, camera in cameras.items()
                if output.covers(name)
            ]
            sender.show(states, self._router.link)

    def obey(self, command: str, camera: str, payload: str) -> None:
        """A button's press is for all of the camera's incidents; an id is for that one."""
        if command == "snooze":
            if payload in ("ON", "OFF"):
                self._router.snooze(camera, _SNOOZE_SECONDS if payload == "ON" else 0)
            if payload == "OFF":
                self._router.snooze(EVERY_CAMERA, 0)
            return
        is_press = payload in ("", "PRESS")
        for incident in (
            self._incidents.live_incidents()
            if is_press
            else filter(None, [self._incidents.get(payload.strip("'\""))])
        ):
            if camera not in incident.sources or not incident.confirmation:
                continue
            if command == "acknowledge":
                self._incidents.acknowledge(incident.id, _WHO)
            elif command == "close":
                self._close(incident.id, "closed", _WHO)
            elif incident.is_open or not is_press:  # a press must not mark a real fall that has ended
                self._close(incident.id, "false alarm", _WHO)


def _by_kind(
    output: Output, camera: str, kinds: list[str], incidents: list[Incident]
) -> dict[str, Incident | None]:
    newest = {incident.kind: incident for incident in incidents if camera in incident.sources}
    return {kind: newest.get(kind) for kind in kinds if output.covers(camera, kind)}
