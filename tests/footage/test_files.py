"""Recordings that are easy to misread. Each holds one fall."""

import json

import pytest


def falls_in(result):
    assert result.returncode == 0, result.stderr
    return [alert for alert in map(json.loads, result.stdout.splitlines()) if alert["stage"] == "confirmed"]


@pytest.mark.parametrize(
    ("name", "options"), [("two-lenses.mp4", []), ("motion-stills", ["--fps", "10"]), ("program-stream", [])]
)
def test_all_of_a_recording_is_read(cli, data, name, options):
    assert len(falls_in(cli("scan", data / "faults" / name, "--detect", "fall", "--json", *options))) == 1


def test_a_camera_on_its_side_is_noticed_and_can_be_turned(cli, data, tmp_path):
    assert "rotate" in cli("scan", data / "faults/sideways.mp4").stderr
    (settings := tmp_path / "site.toml").write_text('[[cameras]]\nname = "hall"\nrotate = 270')
    result = cli("scan", data / "faults/sideways.mp4", "--config", settings, "--json")
    assert len(falls_in(result)) == 1 and "rotate" not in result.stderr
