"""One home with a real `betimes watch`, ntfy and Mosquitto, and the failures that can befall it."""

import json
import signal
import sqlite3
import time
from contextlib import closing, contextmanager

import requests

from tests.support.rig import SECRET, Scene, free_port, images_of, until

YEAR, DAY = 365 * 86_400, 86_400


class Household:
    """Anna hears first, on ntfy. Ben is the second contact. The fall is the demo's, from after it sits."""

    def __init__(self, rig, demo_video):
        self.rig, self._fall = rig, images_of(demo_video)[150::2]
        self.scene, self._is_down = Scene(self._fall[0], 12.5), False
        self.camera, self.ben, self.robot, self.pulse = map(rig.receiver, (self.scene, None, None, None))
        self.ntfy, self.broker, self._port = rig.ntfy(), rig.mosquitto(), free_port()
        self._faults, self.settings = (
            {},
            f"""
            console.url = "http://127.0.0.1:{self._port}/"
            health = {{ patience = 5, heartbeat = "http://{self.pulse.host}/", heartbeat_every = 1 }}
            store = {{ seconds_before = 1, seconds_after = 3 }}
            [[cameras]]
            name = "hall"
            source = "http://{self.camera.host}/"
            detect = "fall"
            [[outputs]]
            name = "anna"
            type = "apprise"
            url = "ntfy://127.0.0.1:{self.ntfy.port}/anna"
            pictures = true
            [[outputs]]
            name = "ben"
            type = "apprise"
            url = "json://{self.ben.host}/"
            escalate_after = 600
            [[outputs]]
            type = "mqtt"
            url = "mqtt://127.0.0.1:{self.broker.port}"
            [[outputs]]
            name = "robot"
            type = "webhook"
            url = "http://{self.robot.host}/"
            secret = "{SECRET}"
            """,
        )
        rig.settings(self.settings)

    def start(self):
        self.watcher = self.rig.watch("site.toml", module="tests.support.faulty", port=self._port)
        self.watcher.wait_until_watching()

    def inject(self, **faults):
        self._faults |= faults
        (self.rig.folder / "faults.json").write_text(json.dumps(self._faults))

    def fall(self):
        self._play(self._fall)
        self._is_down = True

    def get_up(self):
        if self._is_down:
            self._play(self._fall[::-1] + self._fall[:1] * 20)
        self._is_down = False

    def is_well(self):
        return self.watcher.request("GET", "healthz").ok

    def anna(self, since=0.0):
        """Return the messages that ntfy has for her."""
        try:
            lines = requests.get(f"http://127.0.0.1:{self.ntfy.port}/anna/json?poll=1", timeout=9).text
        except requests.ConnectionError:
            return []
        return [each for each in map(json.loads, lines.splitlines()) if each["time"] >= int(since)]

    def heard(self, since):
        """Return who was told what, and when."""
        told = [("anna", each["title"], each["time"] + 0.5) for each in self.anna(since)]
        return told + [("ben", each.json["title"], each.at) for each in self.ben.received if each.at >= since]

    def _play(self, images):
        self.scene.play(images)
        until(lambda: self.scene.is_still)


@contextmanager
def _stopped(server):
    server.stop()
    yield
    server.start()


@contextmanager
def _set(thing, name):
    setattr(thing, name, True)
    yield
    setattr(thing, name, False)


@contextmanager
def _injected(home, **faults):
    home.inject(**faults)
    yield
    home.inject(**dict.fromkeys(faults, 0))


@contextmanager
def _locked_store(home):
    with closing(sqlite3.connect(home.watcher.store / "incidents.sqlite", 20)) as other:
        other.execute("BEGIN EXCLUSIVE")
        home.watcher.request("PUT", "api/snooze", json={"minutes": 0})  # which writes
        yield


@contextmanager
def _bad_edit(home):
    home.rig.settings(home.settings.replace("pictures", "picturs"))
    yield
    home.rig.settings(home.settings)


@contextmanager
def _snoozed(home):
    home.watcher.request("PUT", "api/snooze", json={"minutes": 5})
    yield
    home.get_up()
    home.watcher.request("PUT", "api/snooze", json={"minutes": 0})


@contextmanager
def _killed_before_sending(home):
    with _stopped(home.ntfy):
        yield
        home.watcher.process.send_signal(signal.SIGKILL)
        home.watcher.process.wait()
    home.start()


@contextmanager
def _damaged_store(home):
    home.watcher.stop()
    (home.watcher.store / "incidents.sqlite").write_bytes(b"no database " * 999)
    home.start()
    yield


# Each gives the failure as a context, and how the message about it begins, if one is due.
FAILURES = {
    "nothing": (lambda home: _injected(home), None),
    "ntfy is down": (lambda home: _stopped(home.ntfy), "Output anna"),
    "the broker is down": (lambda home: _stopped(home.broker), "Output mqtt"),
    "a webhook trickles its answer": (lambda home: _set(home.robot, "is_trickling"), None),
    "the camera stalls": (lambda home: _set(home.camera, "is_stalled"), "Camera hall: no picture"),
    "analysis keeps failing": (lambda home: _injected(home, raise_every=1), "Camera hall: analysis"),
    "the machine is overloaded": (
        lambda home: _injected(home, seconds_a_frame=0.25),
        "Camera hall: overloaded",
    ),
    "the store is locked": (_locked_store, "The store"),
    "a bad edit of the settings": (_bad_edit, "The settings"),
    "the fall ends during a snooze": (_snoozed, None),
    "the clock is set forward a year": (lambda home: _injected(home, clock=YEAR), "The clock"),
}
RESTARTS = {
    "a kill before the alert is sent": (_killed_before_sending, "Output anna"),
    "the store is damaged at start-up": (_damaged_store, "The earlier store"),
}


def wait_for_message(home, since, words, seconds=60):
    """Return who first heard a title with these words, and after how many seconds."""
    found = until(
        lambda: time.sleep(0.2) or [each for each in home.heard(since) if words in each[1]], seconds
    )
    who, _, at = min(found, key=lambda each: each[2])
    return who, round(max(at - since, 0))
