"""A real Home Assistant, with the shipped blueprint. Start it only where loopback alone can be reached."""

import shutil
from pathlib import Path

import requests

from tests.support.rig import Server, free_port, until

ROOT = Path(__file__).parents[2]
PYTHON = ROOT / ".ci/env/home-assistant/bin/python"
# Whatever its settings say, it would load analytics and discovery.
_START = """
from homeassistant import __main__, bootstrap
bootstrap.DEFAULT_INTEGRATIONS = {"logger", "frontend", "network", "person", "automation"}
raise SystemExit(__main__.main())
"""
_SETTINGS = """
homeassistant:
http: {server_host: 127.0.0.1, server_port: PORT}
mqtt:
script:
  phone:
    mode: queued
    sequence:
      action: mqtt.publish
      data: {topic: phone, payload: "{{ {'title': title, 'data': data} | to_json ~ ' ' }}"}
automation:
  use_blueprint:
    path: betimes.yaml
    input: {sensor: binary_sensor.hall_fall, notify: script.phone, topic: betimes/hall}
"""


class HomeAssistant:
    """Its blueprint notifies the MQTT topic `phone`, which stands in for the companion app."""

    def __init__(self, rig, broker):
        folder, port = rig.folder / "home-assistant", free_port()
        (folder / "blueprints/automation").mkdir(parents=True)
        shutil.copy(
            ROOT / "deploy/home-assistant-blueprint.yaml", folder / "blueprints/automation/betimes.yaml"
        )
        settings = _SETTINGS.replace("PORT", str(port))
        (folder / "configuration.yaml").write_text(settings)
        rig.callback(Server([PYTHON, "-c", _START, "--skip-pip", "-c", folder], port, folder).stop)
        self._url, self._session = f"http://127.0.0.1:{port}/", requests.Session()
        until(lambda: self._session.get(self._url + "api/onboarding").ok, 90)
        user = {"name": "Test", "username": "test", "password": "for this test", "language": "en"}
        code = self.post("onboarding/users", client_id=self._url, **user)["auth_code"]
        grant = {"grant_type": "authorization_code", "code": code, "client_id": self._url}
        token = self._session.post(self._url + "auth/token", grant).json()["access_token"]
        self._session.headers["authorization"] = f"Bearer {token}"
        until(lambda: self._session.get(self._url + "api/config").json()["state"] == "RUNNING", 90)
        flow = self.post("config/config_entries/flow", handler="mqtt")["flow_id"]
        self.post(f"config/config_entries/flow/{flow}", broker="127.0.0.1", port=broker.port)

    def post(self, path, **body):
        response = self._session.post(f"{self._url}api/{path}", json=body)
        assert response.ok, response.text
        return response.json()

    def states(self):
        return {
            each["entity_id"]: each["state"] for each in self._session.get(self._url + "api/states").json()
        }
