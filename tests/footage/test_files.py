"""Recordings that are easy to misread."""

import json

import pytest

import betimes
from betimes.video.reader import VideoFile
from tests.support.acting import confirmed
from tests.support.recordings import START, cut_up


def confirmed_in(result):
    assert result.returncode == 0, result.stderr
    return [alert for alert in map(json.loads, result.stdout.splitlines()) if alert["stage"] == "confirmed"]


@pytest.mark.parametrize(
    ("name", "options"), [("two-lenses.mp4", []), ("motion-stills", ["--fps", "10"]), ("program-stream", [])]
)
def test_all_of_a_recording_is_read(cli, data, name, options):
    assert len(confirmed_in(cli("scan", data / "faults" / name, "--detect", "fall", "--json", *options))) == 1


def test_a_camera_on_its_side_is_noticed_and_can_be_turned(cli, data, tmp_path):
    assert "rotate" in cli("scan", data / "faults/sideways.mp4").stderr
    (settings := tmp_path / "site.toml").write_text('[[cameras]]\nname = "hall"\nrotate = 270')
    result = cli("scan", data / "faults/sideways.mp4", "--config", settings, "--json")
    assert len(confirmed_in(result)) == 1 and "rotate" not in result.stderr


def test_a_stream_of_sideways_pictures_warns_once(data, caplog):
    stream = betimes.Stream(detect="fall")
    with VideoFile(data / "faults/sideways.mp4") as video:
        for frame in video:
            stream.push(frame.image, frame.time)
    assert caplog.text.count("set rotate = 270") == 1


def test_a_step_that_must_hold_is_not_late_for_it(cli, data):
    options = "--fps", "10", "--size", "768x432", "--detect", "try-door", "--json"
    assert confirmed_in(
        cli("scan", data / "faults/door-track.txt", "--config", data / "faults/door-rule.toml", *options)
    )


def test_a_bag_that_is_left_across_segments_is_found_at_its_true_time(data, tmp_path):
    cut_up(data / "street/left-bag.mp4", tmp_path)
    (alert,) = confirmed(betimes.scan(tmp_path, "left-object"))
    assert 25 < alert.utc - START.timestamp() < 40 and alert.time < 10
