"""One table of failures, against real ntfy, Mosquitto and Home Assistant. The fall is synthetic."""

import json
import os
import subprocess
import sys

import pytest

from tests.conftest import require
from tests.support.home_assistant import PYTHON, ROOT
from tests.support.household import FAILURES, RESTARTS
from tests.support.rig import find_program

NOTICES = {
    "a bad edit of the settings",
    "the clock is set forward a year",
    "the store is damaged at start-up",
}


@pytest.fixture(scope="module")
def story(isolated, demo_video, tmp_path_factory):
    require(find_program("ntfy") and find_program("mosquitto"), "needs ntfy and mosquitto on the path")
    require(PYTHON.exists(), "needs the Home Assistant that .ci/run installs")
    result = subprocess.run(
        [*isolated, sys.executable, "-m", "tests.integration.failure_story", demo_video],
        cwd=tmp_path_factory.mktemp("failures"),
        env=os.environ | {"PYTHONPATH": os.pathsep.join([str(ROOT / "src"), str(ROOT)])},
        capture_output=True,
        text=True,
        check=False,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return {name: row for line in result.stdout.splitlines() for name, row in json.loads(line).items()}


@pytest.mark.parametrize("name", FAILURES | RESTARTS)
def test_no_confirmed_fall_is_lost_and_no_failure_is_silent(story, name, record_property):
    row = story[name]
    record_property("told", f"{name}: of the failure {row.get('trouble')}, of the fall {row.get('fall')}")
    if name != "the camera stalls":
        assert row["fall"][0] == "anna" and row["has_clip"]
    if (FAILURES | RESTARTS)[name][1]:
        assert (
            row["trouble"][0] == ("ben" if "ntfy" in name or "kill" in name else "anna") or "broker" in name
        )
        assert row["is_shown"] and row["is_well"] == (name in NOTICES) == (row["beats"] > 1)


def test_a_clock_that_is_set_forward_removes_nothing(story):
    assert (
        story["the clock is set forward a year"]["stored"]
        == story["the fall ends during a snooze"]["stored"] + 1
    )


def test_one_tap_answers_and_only_a_fall_rings(story):
    seen = story["conversation"]
    assert (seen["answer_when_fetched"], seen["answer_when_tapped"]) == (None, "anna")
    assert seen["anna"] == [["Fall: hall", 5], ["They are up again. Fall: hall", 3]]


def test_home_assistant_notifies_answers_snoozes_and_forgets_a_renamed_camera(story):
    seen = story["conversation"]
    assert seen["phone"] == ["Fall: hall", "hall Fall", "Fall: hall"]
    assert (seen["occupancy"], seen["false_alarms"], seen["snooze_minutes"]) == ("on", 1, 60)
    assert story["left by a renamed camera"] == []
