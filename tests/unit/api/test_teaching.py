"""Teaching from Python, on simulated keypoints and tracks."""

import subprocess
import sys
import tomllib

import numpy as np
import pytest

import betimes
from tests.support.acting import draw_clip, keypoints_in, story, waving, write_keypoint_clips
from tests.support.snatches import write_tracks


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    return write_keypoint_clips(tmp_path_factory.mktemp("keypoints") / "clips")


def test_a_model_from_keypoints_is_the_commands_and_finds_the_action(clips, cli, tmp_path):
    model = betimes.train(clips, tmp_path / "own.json")
    assert cli("train", clips, "-o", tmp_path / "cli.json", "--out", tmp_path).returncode == 0
    assert betimes.describe(tmp_path / "own.json") == betimes.describe(tmp_path / "cli.json")
    assert "raised" in betimes.describe(model) and "raised" in cli("describe", tmp_path / "own.json").stdout
    assert len(model.tables[0].actions[0].early.columns[0].rows) < 0.4 * len(model.tables[0].terms)
    stream, (points, times) = betimes.Stream("wave", model), keypoints_in(waving(9))
    alerts = [
        alert
        for each in zip(points[:, None], times, strict=True)
        for alert in stream.push_keypoints(*each).alerts
    ]
    assert story(alerts)[:2] == ["early", "confirmed"]


def test_evaluating_gives_figures_and_hides_no_unreadable_clip(clips, tmp_path):
    figures = betimes.evaluate(clips, cross_validate=True)["kinds"]["wave"]["confirmed"]
    assert (figures["found"], figures["quiet_clips_with_alarm"]) == (3, 0)
    (tmp_path / "labels.csv").write_text(f"video,label\n{clips}/wave/0.npz,fall\ngone.npz,none\n")
    with pytest.raises(betimes.InputError, match="gone.npz"):
        betimes.evaluate(tmp_path)


def test_a_script_with_no_main_guard_runs_once(tmp_path):
    draw_clip(tmp_path / "clips/none/1.mp4", [])
    (script := tmp_path / "script.py").write_text(
        "import betimes\nprint(betimes.evaluate('clips', fresh=True)['clips'])"
    )
    assert subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True, timeout=120) == "1\n"


def test_a_learned_rule_is_an_ordinary_rule_that_works_on_new_tracks(cli, tmp_path):
    taught, unseen = write_tracks(tmp_path / "taught", range(3)), write_tracks(tmp_path / "unseen", [7, 8])
    result = cli("learn-rule", taught, "--fps", 10, "--relabel", "snatch=grab")
    (settings := tmp_path / "site.toml").write_text(result.stdout)
    (rule,) = tomllib.loads(result.stdout)["rules"]
    assert (
        rule["roles"] == ["one", "other"]
        and len(rule["steps"]) > 1
        and all(s["weight"] for s in rule["steps"])
    )
    figures = betimes.evaluate(unseen, config=settings, fps=10, relabel="snatch=grab")["kinds"]["grab"][
        "confirmed"
    ]
    assert figures["found"] == 8 and figures["quiet_clips_with_alarm"] <= 3 < figures["quiet_clips"]


def test_no_rule_is_made_up_for_what_looks_like_everything_else(tmp_path):
    for label in ("wave", "none"):
        (tmp_path / label).mkdir()
        for number in range(3):
            np.save(tmp_path / label / f"{number}.npy", keypoints_in(waving(0))[0])
    with pytest.raises(betimes.BetimesError, match="no rule"):
        betimes.learn_rule(tmp_path, fps=25)
