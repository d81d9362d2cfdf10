"""`betimes watch` as a process, against MediaMTX and Mosquitto on loopback, with the demo's fall."""

import json
import resource
import signal
from datetime import datetime

import av
import cv2
import psutil
import pytest
from standardwebhooks import Webhook

import betimes
from betimes.core.cpu import cores
from tests.support.rig import SECRET, Scene, images_of, until


@pytest.fixture(scope="module")
def fall(demo_video):
    return images_of(demo_video)


class Home:
    def __init__(self, rig, fall, extra=""):
        self.scene, self.hook = Scene(fall[0]), rig.receiver()
        self.video, self.broker = rig.mediamtx("viewer", "p@ss#word"), rig.mosquitto()
        self.subscriber = rig.subscriber(self.broker)
        rig.publish(self.video, "hall", self.scene)
        self.settings = rig.settings(f"""
            {extra}
            [[cameras]]
            name = "hall"
            source = "rtsp://viewer:p@ss#word@127.0.0.1:{self.video.port}/hall"
            [[outputs]]
            type = "mqtt"
            url = "mqtt://127.0.0.1:{self.broker.port}"
            [[outputs]]
            type = "webhook"
            url = "http://{self.hook.host}/hook"
            secret = "{SECRET}"
        """)

    def shows(self, topic, text):
        return until(lambda: self.subscriber.on(topic)[-1:] == [text])


def test_a_fall_over_rtsp_reaches_everyone_as_the_incident_that_scan_finds(servers, any_fall):
    fall = images_of(any_fall)
    home = Home(servers, fall)
    watcher = servers.watch(home.settings)
    assert (
        "watching for fall, assault, snatch, scatter" in watcher.log and "mqtt (mqtt); webhook" in watcher.log
    )
    home.shows("betimes/hall/availability", "online")
    home.scene.play(fall)
    (event,) = until(lambda: home.subscriber.events("confirmed"))
    (hooked,) = until(lambda: home.hook.of_type("incident.confirmed"))
    alert = Webhook(SECRET).verify(hooked.body, hooked.headers)["data"]
    (listed,) = watcher.get("incidents")
    assert event.json["id"] == alert["id"] == listed["id"] == home.subscriber.events("early")[0].json["id"]
    assert "snapshot" not in alert and not home.subscriber.on("betimes/hall/snapshot")

    (scanned,) = [each for each in betimes.scan(any_fall) if each.stage == "confirmed"]
    into_clip = datetime.fromisoformat(alert["utc"]).timestamp() - home.scene.played_at
    assert alert["kind"] == scanned.kind and into_clip == pytest.approx(scanned.time, abs=1.5)

    (config_topic,) = {each.place for each in home.subscriber.received if each.place.endswith("/config")}
    parts = json.loads(home.subscriber.on(config_topic)[-1])["components"]
    assert {"sensor_fall", "sensor_assault", "event", "problem", "occupancy", "snooze"} <= parts.keys()
    home.shows(parts["sensor_fall"]["state_topic"], "ON")
    home.subscriber.client.publish("homeassistant/status", "online")
    until(lambda: len(home.subscriber.on(config_topic)) == 2)

    until(lambda: watcher.get(f"incidents/{alert['id']}")["has_clip"])
    assert watcher.get(f"incidents/{alert['id']}")["curve"][0][0] < listed["alerts"][0]["time"] - 2
    with av.open(str(watcher.store / "media" / f"{alert['id']}.mp4")) as clip:
        assert not clip.streams.audio and clip.duration / av.time_base > 8

    home.subscriber.client.publish(parts["acknowledge"]["command_topic"], "PRESS")
    until(lambda: home.hook.of_type("incident.acknowledged"))
    assert home.subscriber.on("betimes/hall/fall/state")[-1] == "ON"
    home.subscriber.client.publish(parts["close"]["command_topic"], "PRESS")
    home.shows("betimes/hall/fall/state", "OFF")
    assert [a.get("reason") for a in until(lambda: watcher.alerts("ended"))] == ["closed"]
    assert len(watcher.alerts("confirmed")) == 1


def test_no_confirmed_incident_is_lost_to_restarts_or_a_kill(servers, fall):
    home = Home(servers, fall)
    watcher = servers.watch(home.settings)
    home.shows("betimes/hall/availability", "online")
    home.video.stop()
    home.shows("betimes/hall/availability", "offline")
    home.video.start()
    home.shows("betimes/hall/availability", "online")

    home.broker.stop()
    home.hook.status = 500
    home.scene.play(fall)
    (refused, *_) = until(lambda: home.hook.of_type("incident.confirmed"))
    watcher.process.send_signal(signal.SIGKILL)
    watcher.process.wait()
    home.hook.received.clear()
    home.hook.status = 200
    until(lambda: home.scene.is_still)

    watcher = servers.watch(home.settings)
    home.broker.start()
    (taken,) = until(lambda: home.hook.of_type("incident.confirmed"))
    assert (taken.headers["webhook-id"], taken.body) == (refused.headers["webhook-id"], refused.body)
    (event,) = until(lambda: home.subscriber.events("confirmed"))
    assert event.json["message_id"] == taken.headers["webhook-id"]
    watcher.wait_until_watching()
    home.shows("betimes/hall/fall/state", "ON")
    assert [incident["id"] for incident in watcher.get("incidents", status="open")] == [event.json["id"]]

    home.scene.play(fall[::-1])
    (ended,) = until(lambda: home.subscriber.events("ended"))
    assert (ended.json["id"], ended.json["reason"]) == (event.json["id"], "recovered")
    watcher.process.send_signal(signal.SIGKILL)
    home.shows("betimes/status", "offline")


def test_a_disk_that_takes_nothing_stops_no_alert_and_loses_no_incident(servers, fall, cli):
    home = Home(servers, fall, "health.patience = 3")
    watcher = servers.watch(home.settings)
    watcher.wait_until_watching()
    resource.prlimit(watcher.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    home.scene.play(fall)
    (event,) = until(lambda: home.subscriber.events("confirmed"))
    assert [incident["id"] for incident in watcher.get("incidents")] == [event.json["id"]]
    assert watcher.request("GET", f"api/incidents/{event.json['id']}/snapshot").ok
    until(lambda: [t for t in home.hook.of_type("trouble.began") if t.json["data"]["what"] == "The store"])
    resource.prlimit(watcher.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    until(lambda: not watcher.get("status")["store"]["problem"])
    watcher.process.send_signal(signal.SIGKILL)
    assert json.loads(cli("incidents", watcher.store, "--json").stdout)["id"] == event.json["id"]


def test_a_camera_that_fails_is_told_of_and_touches_no_other(rig, fall):
    scene = Scene(fall[0])
    sound, failing, hook, pulse = map(rig.receiver, (Scene(fall[0]), scene, None, None))
    watcher = rig.watch(
        rig.settings(f"""
        health = {{ patience = 3, heartbeat = "http://{pulse.host}/ping", heartbeat_every = 1 }}
        cameras = [
            {{ name = "a", source = "http://{sound.host}/" }},
            {{ name = "b", source = "http://{failing.host}/" }},
        ]
        outputs = [{{ type = "webhook", url = "http://{hook.host}/", secret = "{SECRET}" }}]
    """)
    )
    until(lambda: pulse.received and watcher.request("GET", "healthz").ok)
    hook.received.clear()
    failing.is_stalled = True
    (trouble,) = until(lambda: hook.of_type("trouble.began"))
    assert trouble.json["data"]["source"] == "b" and "no picture" in trouble.json["data"]["problem"]
    beats = len(pulse.received)
    assert watcher.request("GET", "healthz").status_code == 503
    until(lambda: "does not answer" in (watcher.get("status")["cameras"][1]["problem"] or ""))
    assert len(pulse.received) == beats and watcher.get("status")["cameras"][0]["problem"] is None

    scene.play([cv2.resize(fall[0], (480, 270))])
    failing.is_stalled = False
    until(lambda: hook.of_type("trouble.ended") and len(pulse.received) > beats)
    assert watcher.get("status")["cameras"][1]["size"] == [480, 270] and not watcher.alerts()


@pytest.mark.parametrize("in_environment", [False, True])
def test_an_address_alone_is_enough_and_its_password_shows_nowhere(rig, fall, in_environment):
    password = "Zq7@:/#?% x%41"
    camera = rig.receiver(Scene(fall[0]), f"admin:{password}")
    typed = "${CAMERA_PASSWORD}" if in_environment else password
    watcher = rig.watch(f"http://admin:{typed}@{camera.host}/video", CAMERA_PASSWORD=password)
    watcher.wait_until_watching()
    camera.stop()
    until(lambda: "refused" in (watcher.get("status")["cameras"][0]["problem"] or ""))
    pages = [watcher.request("GET", path).text for path in ("api/status", "metrics")]
    assert "betimes_frames_analysed_total" in pages[1]
    stored = [file.read_bytes().decode("latin-1") + str(file) for file in watcher.store.iterdir()]
    shown = "".join([*pages, *stored, *psutil.Process(watcher.process.pid).cmdline(), watcher.log])
    assert "Zq7@" not in shown and "Zq7%" not in shown and watcher.token not in watcher.log
    assert watcher.stop() == 0


def test_a_file_is_played_in_real_time_and_then_it_ends(rig, demo_video):
    watcher = rig.watch(str(demo_video))
    assert watcher.process.wait(60) == 0
    assert [
        alert.get("reason", alert["stage"])
        for alert in until(lambda: watcher.alerts("ended") and watcher.alerts())
    ] == ["early", "confirmed", "input ended"]
    assert sorted(file.suffix for file in (watcher.store / "media").iterdir()) == [".jpg", ".mp4", ".npz"]


@pytest.mark.skipif(cores() < 2, reason="on one core, one process watches every camera")
def test_many_cameras_share_processes_and_outlive_the_loss_of_one(servers, fall):
    scene, video = Scene(fall[0]), servers.mediamtx()
    servers.publish(video, "hall", scene)
    cameras = "".join(
        f'[[cameras]]\nname = "c{n}"\nsource = "rtsp://127.0.0.1:{video.port}/hall"\n' for n in range(9)
    )
    watcher = servers.watch(servers.settings(cameras))
    watcher.wait_until_watching()
    (child,) = psutil.Process(watcher.process.pid).children()
    assert watcher.request("GET", "api/picture", params={"camera": "c1"}).content.startswith(b"\xff\xd8")
    scene.play(fall)
    until(lambda: len(watcher.alerts("confirmed")) == 9)

    child.kill()
    until(lambda: "c1, c3, c5, c7: its worker was lost" in watcher.log)
    watcher.wait_until_watching()
    (heir,) = psutil.Process(watcher.process.pid).children()
    assert sorted(each["source"] for each in watcher.alerts("confirmed")) == [f"c{n}" for n in range(9)]
    assert not watcher.alerts("ended")
    watcher.process.kill()
    until(lambda: not heir.is_running() or heir.status() == psutil.STATUS_ZOMBIE)
