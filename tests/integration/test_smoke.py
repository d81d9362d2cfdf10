"""These are the few tests that also run on the oldest Python, which has another PyAV."""

import json

from tests.support.rig import Scene, images_of, until


def test_a_fall_is_confirmed_from_a_file(cli, any_fall, tmp_path):
    result = cli("scan", any_fall, "--json", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    alerts = map(json.loads, result.stdout.splitlines())
    assert [alert["kind"] for alert in alerts if alert["stage"] == "confirmed"] == ["fall"]


def test_a_fall_is_confirmed_over_rtsp(servers, any_fall):
    images = images_of(any_fall)
    scene, server = Scene(images[0]), servers.mediamtx()
    servers.publish(server, "hall", scene)
    watcher = servers.watch(f"rtsp://127.0.0.1:{server.port}/hall")
    watcher.wait_until_watching()
    scene.play(images)
    assert until(lambda: watcher.alerts("confirmed"))[0]["kind"] == "fall"


def test_a_self_signed_camera_is_watched_only_with_its_certificate(servers, demo_video):
    server = servers.mediamtx("me", "hunter2", servers.certificate("camera", "/CN=IP Camera"))
    servers.publish(server, "hall", Scene(images_of(demo_video)[0]))
    source = f'source = "rtsps://me:hunter2@127.0.0.1:{server.tls_port}/hall"'
    watcher = servers.watch(
        servers.settings(f"""
            health.patience = 1
            [[cameras]]
            name = "trusted"
            {source}
            ca_file = "camera.pem"
            [[cameras]]
            name = "unknown"
            {source}
        """)
    )
    until(lambda: watcher.get("status")["cameras"][0]["frames_per_second"])
    problem = until(lambda: "ca_file" in str(said := watcher.get("status")["cameras"][1]["problem"]) and said)
    assert "verify = false" in problem
    until(lambda: "verify = false" in watcher.log)
    assert "hunter2" not in watcher.log
