"""What `check`, `test-alert` and a running service make of settings that change or fall short."""

import signal
import time
import zipfile

import pytest

from tests.support.rig import SECRET, Scene, free_port, images_of, until

ZONE = 'zones = [{ name = "z", kind = "restricted", points = [[0, 0], [1, 0], [1, 1]] }]'
OUTPUT = '[[outputs]]\ntype = "apprise"\nurl = "json://127.0.0.1:9/"\n'


@pytest.mark.parametrize(
    ("settings", "status", "words"),
    [
        ("", 2, "holds no settings"),
        (f'[[cameras]]\nname = "a"\n{OUTPUT}hours = "07:00-22:00"', 2, "reach nobody at some hours"),
        (f'[[cameras]]\nname = "a"\n[[cameras]]\nname = "b"\n{OUTPUT}cameras = "a"', 2, "nobody at any time"),
        (f'[[cameras]]\nname = "a"\ndetect = "fall"\n{ZONE}', 2, "does not watch for trespass"),
        ('[[cameras]]\nname = "a"\nsource = "rtsp://127.0.0.1:PORT/a"', 1, "does not open"),
    ],
)
def test_check_finds_what_would_leave_a_fall_unseen_or_untold(rig, cli, settings, status, words):
    result = cli("check", rig.settings(settings.replace("PORT", str(free_port()))), cwd=rig.folder)
    assert (result.returncode, words in result.stderr, "no mistakes" in result.stdout) == (
        status,
        True,
        False,
    )


def camera(name, server, more=""):
    return f'[[cameras]]\nname = "{name}"\nsource = "http://{server.host}/"\ndetect = "fall"\n{more}\n'


def test_a_reload_leaves_no_gap_and_a_bad_edit_changes_nothing(rig, cli, demo_video):
    room = images_of(demo_video)[0]
    first, second, phone = rig.receiver(Scene(room, 10)), rig.receiver(Scene(room, 10)), rig.receiver()
    watcher = rig.watch(rig.settings(camera("a", first)))
    watcher.wait_until_watching()
    output = f'[[outputs]]\ntype = "apprise"\nurl = "json://{phone.host}/"\n'
    rig.settings(camera("a", first) + '[[cameras]]\nname = "b"\nsource = "nowhere.mp4"\n' + output)
    (trouble,) = until(lambda: watcher.get("status")["troubles"])
    assert "nowhere.mp4" in trouble["problem"] and watcher.request("GET", "healthz").ok
    result = cli("test-alert", "site.toml", cwd=rig.folder)
    assert result.returncode == 1 and "a real alert would not" in result.stderr

    rig.settings(camera("a", first, 'privacy = "skeleton"') + camera("b", second) + output)
    until(lambda: len(watcher.get("status")["cameras"]) == 2)
    watcher.wait_until_watching()
    assert cli("test-alert", "site.toml", cwd=rig.folder).returncode == 0
    assert watcher.get("status")["cameras"][0]["privacy"] == "skeleton" and len(first.logins) == 1


def test_a_kill_keeps_the_clip_so_far_and_skeleton_mode_then_hides_it(rig, cli, demo_video):
    fall = images_of(demo_video)[150:]
    scene, hook = Scene(fall[0]), rig.receiver()
    server, output = rig.receiver(scene), f'[[outputs]]\ntype = "webhook"\nurl = "http://{hook.host}"\n'
    settings = f'store.seconds_after = 60\n{camera("a", server)}{output}secret = "{SECRET}"'
    watcher = rig.watch(rig.settings(settings))
    watcher.wait_until_watching()
    scene.play(fall)
    until(lambda: [file for file in watcher.store.glob("media/*.mp4") if file.name[0] != "."])
    watcher.process.send_signal(signal.SIGKILL)
    watcher.process.wait()
    watcher = rig.watch("site.toml")
    until(lambda: watcher.get("incidents")[0]["has_clip"])

    hook.is_trickling, before = True, len(hook.received)
    watcher.request("POST", "api/test-alert")
    until(lambda: len(hook.received) > before)
    watcher.process.terminate()
    assert watcher.process.wait(20) == 0  # although its output never finishes an answer

    def exported():
        cli("incidents", watcher.store, "--export", file := rig.folder / f"{time.time()}.zip")
        return sorted(name.rpartition(".")[2] for name in zipfile.ZipFile(file).namelist())

    assert exported() == ["csv", "jpg", "jsonl", "mp4"]
    rig.settings(camera("renamed", server, 'privacy = "skeleton"'))
    assert exported() == ["csv", "jsonl"]


def test_a_message_that_the_broker_denies_is_not_sent(servers, cli):
    (acl := servers.folder / "acl").write_text("topic read #")
    broker = servers.mosquitto(f"acl_file {acl}")
    settings = servers.settings(f'outputs = [{{ type = "mqtt", url = "mqtt://127.0.0.1:{broker.port}" }}]')
    result = cli("test-alert", settings, cwd=servers.folder)
    assert result.returncode == 1 and "denies" in result.stderr
