"""What a user of 0.1.0 has on disk still opens whole. Mend the product, never the fixtures."""

import json
import os
import shutil
from base64 import b64decode
from datetime import datetime
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest
from standardwebhooks import Webhook

import betimes
from betimes.perception.io.observations import load_observations
from tests.support.rig import SECRET, Scene, images_of, until

RELEASE = Path(__file__).parents[1] / "fixtures/release-0.1.0"
MEDIA = RELEASE / "store/media"


def objects(lines):
    return [json.loads(line) for line in lines.splitlines()]


INCIDENTS = objects((RELEASE / "expected/incidents.jsonl").read_text("utf-8"))
CONFIRMED = [incident for incident in INCIDENTS if incident["confirmed"]]
(OPEN,) = [incident for incident in CONFIRMED if incident["stage"] != "ended"]
(HELD,) = [incident for incident in CONFIRMED if incident["held"]]
(FALSE,) = [incident for incident in CONFIRMED if incident["false_alarm"]]
(RECOVERED,) = [incident for incident in CONFIRMED if incident["reason"] == "recovered"]


def as_released(now, then):
    """Without the fields that have been added since."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: as_released(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(as_released, now, then))
    return now


def confirmed_kinds(video, *arguments, **options):
    alerts = betimes.scan(f"videos/{video}.mp4", *arguments, **options)
    return [alert.kind for alert in alerts if alert.stage == "confirmed"]


@pytest.fixture(autouse=True)
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True))


@pytest.fixture
def listed(cli):
    def run(status):
        result = cli("incidents", "site.toml", "--status", status, "--json")
        assert result.returncode == 0, result.stderr
        return objects(result.stdout)

    return run


@pytest.fixture
def site(rig):
    """The service starts again, with the person of the open incident still on the floor."""
    rig.fall = images_of(RELEASE / "videos/fall.mp4")
    rig.scene, rig.hook = Scene(rig.fall[-1]), rig.receiver()
    rig.watcher = rig.watch(
        "site.toml",
        HALL_URL=f"http://{rig.receiver(rig.scene).host}/",
        CARER_URL=f"http://{rig.hook.host}/",
        CARER_SECRET=SECRET,
    )
    return rig


def test_every_incident_is_listed_with_every_field(listed):
    assert as_released(listed("all"), INCIDENTS) == INCIDENTS
    withdrawn = [incident for incident in INCIDENTS if not incident["confirmed"]]
    for status, wanted in {
        "open": [OPEN],
        "held": [HELD],
        "false-alarm": [FALSE],
        "withdrawn": withdrawn,
    }.items():
        assert [each["id"] for each in listed(status)] == [each["id"] for each in wanted], status


def test_an_export_holds_every_snapshot_and_clip(cli):
    assert cli("incidents", "site.toml", "--export", "all.zip").returncode == 0
    with ZipFile("all.zip") as archive:
        assert as_released(objects(archive.read("incidents.jsonl")), CONFIRMED) == CONFIRMED
        for name in (incident["id"] + suffix for incident in CONFIRMED for suffix in (".jpg", ".mp4")):
            assert archive.read(name) == (MEDIA / name).read_bytes(), name


def test_the_api_serves_every_incident_and_its_media(site):
    for incident in INCIDENTS:
        assert as_released(site.watcher.get(f"incidents/{incident['id']}"), incident) == incident
    for id in (incident["id"] for incident in CONFIRMED):
        for part, suffix in (("snapshot", ".jpg"), ("clip", ".mp4")):
            served = site.watcher.request("GET", f"api/incidents/{id}/{part}")
            assert served.content == (MEDIA / f"{id}{suffix}").read_bytes(), (id, part)


def test_the_waiting_messages_are_delivered_and_the_open_incident_ends_when_they_get_up(site):
    waiting = {each["id"]: each for each in objects((RELEASE / "expected/waiting.jsonl").read_text("utf-8"))}
    until(lambda: len(site.hook.received) >= len(waiting))
    sent = {e.headers["webhook-id"]: Webhook(SECRET).verify(e.body, e.headers) for e in site.hook.received}
    for id, message in waiting.items():
        assert sent[id]["type"] == message["type"]
        assert as_released(sent[id]["data"], message["data"]) == message["data"]
    data = sent[f"{OPEN['id']}-confirmed"]["data"]
    assert b64decode(data["snapshot"]) == (MEDIA / f"{OPEN['id']}.jpg").read_bytes()

    site.watcher.wait_until_watching()
    assert [incident["id"] for incident in site.watcher.get("status")["open"]] == [OPEN["id"]]
    site.scene.play(site.fall[::-1])
    (ended,) = until(
        lambda: [e for e in site.hook.of_type("incident.ended") if e.json["data"]["id"] == OPEN["id"]]
    )
    assert ended.json["data"]["reason"] == "recovered" and len(site.hook.of_type("incident.confirmed")) == 1


@pytest.mark.parametrize("id", [incident["id"] for incident in CONFIRMED])
def test_the_tracks_are_read_whole(id):
    """No command prints them, so this alone goes beneath the public interface."""
    observations = load_observations(MEDIA / f"{id}.npz")
    tracks = [track for seen in observations for track in seen.tracks]
    with np.load(MEDIA / f"{id}.npz") as saved:
        assert [seen.time for seen in observations] == saved["time"].tolist() and tracks
        for field in ("id", "xyxy", "joints", "flow", "measured"):
            np.testing.assert_array_equal([getattr(track, field) for track in tracks], saved[field])


def test_learn_still_sees_a_fall_in_stored_tracks(site, cli):
    assert site.watcher.request("PUT", f"api/incidents/{RECOVERED['id']}/false-alarm", json={"on": True}).ok
    site.watcher.stop()
    result = cli("learn", "site.toml")
    assert result.stdout.count("refused: it looks like a real fall") == 1  # the held fall is just like it
    assert "1 of 2 false alarms silenced" in result.stdout
    assert "teach nothing" not in result.stderr


def test_the_lesson_is_in_force_until_it_is_undone(cli):
    lesson = {"model": "store/learned/fall-0001.json", "config": "site.toml"}
    assert confirmed_kinds("fall", **lesson) == ["fall"]
    # Without the lesson it is confirmed within 5 s. Later, the rule for hard landings may still raise it.
    alerts = betimes.scan("videos/lie-down.mp4", **lesson)
    assert [alert for alert in alerts if alert.stage == "confirmed" and alert.time < 5.5] == []
    assert "3 of 3" not in cli("learn", "site.toml", "--dry-run").stdout  # only a quicker take may alarm
    assert [cli("learn", "site.toml", "--undo").returncode for _ in range(2)] == [0, 2]


@pytest.mark.parametrize(("model", "kind", "video"), [("wave", "wave", "wave"), ("usual", "unusual", "run")])
def test_a_model_finds_what_it_was_made_for_and_not_a_walk(model, kind, video):
    assert confirmed_kinds(video, kind, f"{model}.json") == [kind]
    assert confirmed_kinds("walk", kind, f"{model}.json") == []


def test_the_settings_have_no_mistake_and_each_camera_keeps_its_kinds(cli):
    def kinds(text):
        pairs = (line.split(": watches for ") for line in text.splitlines() if ": watches for " in line)
        return {camera: set(names.split(", ")) for camera, names in pairs}

    result = cli("check", "every-key.toml", "--no-connect")
    assert result.returncode == 0, result.stderr
    assert kinds(result.stdout) == kinds((RELEASE / "expected/check.txt").read_text("utf-8"))


def test_the_settings_zones_rules_hours_and_usual_file_take_effect():
    night, noon = datetime(2026, 3, 2, 22, 15), datetime(2026, 3, 2, 12)
    always = ["fall", "fall-on-path", "lingering", "loitering"]
    assert sorted(confirmed_kinds("fall", config="every-key.toml", start=night)) == [*always, "trespass"]
    assert sorted(confirmed_kinds("fall", config="every-key.toml", start=noon)) == always
    assert confirmed_kinds("run", config="every-key.toml") == ["unusual"]


def test_the_settings_reach_every_output(servers, cli):
    carer, neighbour, frigate = (servers.receiver() for _ in range(3))
    broker = servers.mosquitto()
    subscriber = servers.subscriber(broker)
    secrets = {
        "CARER_URL": f"http://{carer.host}/",
        "CARER_SECRET": SECRET,
        "NEIGHBOUR_URL": f"json://{neighbour.host}/",
        "FRIGATE_URL": f"http://{frigate.host}",
        "MQTT_URL": f"mqtt://127.0.0.1:{broker.port}",
        "MQTT_PASSWORD": "any",
    }
    result = cli("test-alert", "every-key.toml", env=os.environ | secrets)
    assert result.returncode == 0, result.stdout + result.stderr
    assert carer.of_type("test") and neighbour.received and "back_yard" in frigate.received[-1].place
    assert until(lambda: subscriber.on("home/betimes/yard/event"))


def test_a_backup_leaves_the_store_as_it_was_and_restores_whole(cli):
    before = Path("store/incidents.sqlite").read_bytes()
    assert cli("backup", "site.toml", "-o", "all.zip").returncode == 0
    assert Path("store/incidents.sqlite").read_bytes() == before
    assert cli("restore", "all.zip", "-o", "again").returncode == 0
    assert (
        as_released(objects(cli("incidents", "again", "--status", "all", "--json").stdout), INCIDENTS)
        == INCIDENTS
    )
    for file in [*MEDIA.iterdir(), RELEASE / "store/learned/fall-0001.json"]:
        assert Path("again", *file.parts[-2:]).read_bytes() == file.read_bytes()
    assert Path("again/site.toml").read_text() == Path("site.toml").read_text()
    Path("cut.zip").write_bytes(Path("all.zip").read_bytes()[:-999])
    for backup, target, words in (("all.zip", "store", "not empty"), ("cut.zip", "new", "damaged")):
        assert words in cli("restore", backup, "-o", target).stderr
    assert not Path("new").exists() and Path("all.zip").stat().st_mode & 0o077 == 0
