"""`scan` and `demo`, through the real networks, on the synthetic demo video."""

import json
import os
import re
import shutil
import subprocess
import sys
from itertools import takewhile

import av
import pytest

import betimes
from betimes.perception.factory import Perception
from betimes.perception.io.observations import load_observations, save_observations
from betimes.pipeline.camera import replay
from betimes.pipeline.plan import build_plan
from betimes.pipeline.recordings import Recording
from betimes.pipeline.scanning import Scan
from tests.support.acting import story

FALL_STARTS, FALL_ENDS = 7.3, 8.15


@pytest.fixture(scope="module")
def steps(demo_video):
    return [step for _, step in Scan(str(demo_video), build_plan(), Perception.find(), Recording())]


def test_the_figure_keeps_one_id_and_a_skeleton_and_only_its_fall_alerts(steps):
    tracks = [track for step in steps for track in step.observation.tracks]
    assert {track.id for track in tracks} == {1}
    assert sum((track.joints == track.joints).any() for track in tracks) > 0.6 * len(steps)
    alerts = [alert for step in steps for alert in step.alerts]
    assert story(alerts) == ["early", "confirmed", "input ended"]
    assert FALL_STARTS < alerts[0].time < FALL_ENDS


def test_saved_observations_replay_to_the_same_alerts(steps, demo_video, tmp_path):
    save_observations([step.observation for step in steps[:-1]], tmp_path / "saved.npz")
    replayed = replay(str(demo_video), load_observations(tmp_path / "saved.npz"), build_plan())
    assert [step.alerts for step in replayed] == [step.alerts for step in steps]


def test_cutting_the_video_short_changes_no_alert_before_the_cut(steps, demo_video, tmp_path):
    with av.open(str(demo_video)) as whole, av.open(str(tmp_path / "cut.mp4"), "w") as cut:
        stream = cut.add_stream_from_template(whole.streams.video[0])
        for packet in takewhile(lambda packet: packet.dts * packet.time_base < 9.5, whole.demux(video=0)):
            packet.stream = stream
            cut.mux(packet)

    def told(alerts):
        return [(a.stage, a.time, a.membership, a.why) for a in alerts if a.time < 9.2]

    expected = told(alert for step in steps for alert in step.alerts)
    assert told(betimes.scan(tmp_path / "cut.mp4")) == expected and len(expected) == 2


def test_bad_files_are_named_and_the_rest_is_scanned_and_reported(cli, demo_video, tmp_path):
    good = shutil.copy(demo_video, tmp_path / "<b>[red]hall & 'stairs'.mp4")
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "notes.mp4").write_text("not a video")
    result = cli("scan", tmp_path, tmp_path / "absent.mp4", "--json", "--out", tmp_path / "out")
    assert result.returncode == 1
    errors = [line for line in result.stderr.splitlines() if line.startswith("error")]
    assert [line.split(": ")[1] for line in errors] == [
        str(tmp_path / f"{n}.mp4") for n in ("empty", "notes", "absent")
    ]
    alerts = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(a["source"], a["kind"], a["stage"]) for a in alerts] == [
        (str(good), "fall", stage) for stage in ("early", "confirmed", "ended")
    ]
    assert (tmp_path / "out/alerts.jsonl").read_text() == result.stdout
    page = (tmp_path / "out/report.html").read_text()
    assert "<b>" not in page and "&lt;b&gt;[red]hall" in page
    without_pictures = re.sub(r"(base64,|sha256-)[\w+/=]+", "", page)
    assert re.findall(r"\S*(?:http(?!-equiv)|//)\S*", without_pictures) == []
    assert page.count("data:image/jpeg") == 4 and page.count("<polyline") == 2
    with av.open(str(next((tmp_path / "out").glob("*.annotated.mp4")))) as annotated:
        stream = annotated.streams.video[0]
        assert (stream.codec.name, stream.pix_fmt, stream.frames) == ("h264", "yuv420p", 279)


def test_a_truncated_file_still_gives_what_was_seen(demo_video, tmp_path):
    whole = demo_video.read_bytes()
    with av.open(str(demo_video)) as container:
        cut_at = next(
            packet.pos for packet in container.demux(video=0) if packet.pts * packet.time_base > 9.3
        )
    (tmp_path / "cut.mp4").write_bytes(whole[:cut_at])
    alerts = []
    with pytest.raises(betimes.InputError, match="truncated"):
        alerts.extend(betimes.scan(tmp_path / "cut.mp4"))
    assert story(alerts) == ["early", "confirmed", "input ended"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["scan", "a.mp4", "--detect", "fal"], "unknown kind 'fal'"),
        (["scan", "a.mp4", "--model", "absent.json"], "absent.json: No such file"),
        (["evaluate", "absent.csv"], "absent.csv: No such file"),
        (["evaluate", "a.csv", "--model", "m.json", "--cross-validate"], "not both"),
        (["train", "a.csv", "-o", "m.json", "--structure", "k8"], "unknown structure 'k8'"),
    ],
)
def test_a_wrong_call_is_one_line_and_status_2(cli, arguments, words):
    result = cli(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert words in result.stderr


def test_the_demo_works_without_the_detector(cli, tmp_path):
    offline = os.environ | {"BETIMES_MODELS": str(tmp_path), "BETIMES_NO_HUB": "1"}
    result = cli("demo", cwd=tmp_path, env=offline)
    assert result.returncode == 0
    assert "1 confirmed, 0 withdrawn" in result.stdout and "betimes-demo/report.html" in result.stdout


# Any socket, name lookup or child process is recorded and refused, so nothing can leave even if this fails.
WATCHED_SCAN = """
import sys
def refuse(event, arguments):
    if event.startswith(("socket.connect", "socket.getaddr", "socket.gethostby",
                         "socket.send", "subprocess.", "os.fork")):
        print("attempted", event, flush=True)
        raise PermissionError(event)
sys.addaudithook(refuse)
import betimes
print([alert.stage for alert in betimes.scan(sys.argv[1])], [m for m in sys.modules if "telemetry" in m])
"""


def test_a_scan_opens_no_network_connection(steps, demo_video):
    environment = {name: value for name, value in os.environ.items() if name != "CI"}
    if not Perception.find().detects_objects:
        environment["BETIMES_NO_HUB"] = "1"  # or it would rightly try the detector's own address again
    command = [sys.executable, "-c", WATCHED_SCAN, demo_video]
    assert (
        subprocess.check_output(command, env=environment, text=True) == "['early', 'confirmed', 'ended'] []\n"
    )
