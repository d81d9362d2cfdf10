"""A real Ray cluster, where nothing beyond loopback can be reached: a head, and two working nodes."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from betimes.perception.factory import Perception
from tests.support.rig import free_port

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def story(isolated, demo_video, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    for name in ("archive", "models"):
        (folder / name).mkdir()
    for number in (1, 2, 3, 4, 5, 6):
        shutil.copyfile(demo_video, folder / f"archive/{number}.mp4")
    for weights in Perception.find().networks:
        shutil.copy(weights, folder / "models")
    environment = os.environ | {
        "PYTHONPATH": str(ROOT),
        "BETIMES_CACHE": str(folder / "cache"),
        "BETIMES_MODELS": str(folder / "models"),
        "RAY_AUTH_TOKEN": "a token for this test alone".replace(" ", "-"),
    }
    command = [*isolated, sys.executable, ROOT / "tests/integration/cluster_story.py", demo_video]
    result = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_a_killed_worker_loses_and_doubles_no_alert(story):
    assert story["alone"].count('"confirmed"') == 6
    assert story["after_a_kill"] == story["alone"]


def test_an_interrupted_scan_resumes_and_then_leaves_nothing_behind(story):
    assert story["resumed"] == story["alone"]
    assert story["statuses"] == [0, 0] and story["journals_left"] == 0


def test_an_index_made_on_the_cluster_gives_the_alerts_of_a_scan(story):
    searched, scanned = (
        [json.loads(line)["why"] for line in story[key].splitlines()] for key in ("searched", "alone")
    )
    assert searched == scanned[:3]


def test_an_incident_outlives_the_node_that_confirmed_it(story):
    alerts = story["watched"]
    assert [alert.get("reason", alert["stage"]) for alert in alerts] == ["early", "confirmed", "recovered"]
    assert len({alert["id"] for alert in alerts}) == 1
    assert story["picture"] == "ffd8" and story["watch_status"] == 0


def test_nothing_is_sent_beyond_the_cluster(story):
    assert story["packets_with_no_route"] == 0


@pytest.mark.parametrize(
    ("options", "told"),
    [
        (["--cluster", "nowhere"], "HOST:PORT"),
        (["--cluster", f"127.0.0.1:{free_port()}"], "no cluster answers"),
        (["--cluster", "127.0.0.1:1", "--out", "report"], "stay on a cluster's nodes"),
    ],
    ids=["no port", "no head", "a report"],
)
def test_a_wrong_call_is_named(cli, demo_video, tmp_path, options, told):
    result = cli("scan", demo_video, *options, cwd=tmp_path)
    assert result.returncode == 2 and told in result.stderr


def test_a_node_needs_a_token(cli):
    result = cli("node", env=os.environ | {"RAY_AUTH_TOKEN": ""})
    assert result.returncode == 2 and "RAY_AUTH_TOKEN" in result.stderr
