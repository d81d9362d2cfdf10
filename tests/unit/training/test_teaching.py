"""`train`, `evaluate` and `operators`, on synthetic masks."""

import json
import os
from pathlib import Path

import numpy as np
import pytest

import betimes
from betimes.datasets.labels import Clip, Event
from betimes.datasets.observed import ObservedClip, observe
from betimes.engine.model import Model
from betimes.kinds.shipped import shipped_model
from betimes.perception.factory import Perception
from betimes.pipeline.plan import RunOptions, build_plan
from betimes.pipeline.site_models import load_model
from betimes.synthetic.figure import Move
from betimes.synthetic.routines import STAND
from betimes.training.augment import without_joints
from betimes.training.inspection import inspect
from betimes.training.trainer import Method, Trainer
from betimes.video.reader import VideoFile
from tests.support.acting import (
    act,
    alerts_of,
    confirmed,
    random_scene,
    stick_masks,
    story,
    waving,
    write_clip,
)

ACTIONS = ("hop", "walk", "wave")
MASKS = ("--perception", "silhouette")


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    rows = ["video,label,start,end,group"]
    for person in range(3):
        for action in ACTIONS:
            write_clip(folder / f"all/{action}/{person}.mp4", stick_masks(action, person))
            rows.append(f"all/{action}/{person}.mp4,{action},0,1.6,person {person}")
    (folder / "timed.csv").write_text("\n".join(rows))
    return folder


@pytest.fixture(scope="module")
def teach(cli, clips):
    """With no weights to be had."""
    bare = {
        "BETIMES_CACHE": str(clips / "cache"),
        "BETIMES_MODELS": "",
        "BETIMES_NO_HUB": "1",
        "PIP_NO_INDEX": "1",
    }
    return lambda *arguments: cli(*arguments, cwd=clips, env=os.environ | bare)


@pytest.fixture(scope="module")
def trained(teach, clips):
    return teach("train", "timed.csv", "-o", "model.json", "--out", "shown", *MASKS), clips / "model.json"


def test_train_says_whom_it_followed_what_it_learned_and_how_well(trained, clips):
    result, _ = trained
    assert result.returncode == 0, result.stderr
    assert (
        result.stdout.count("person 1 (alone")
        == 9
        == (clips / "shown/training.html").read_text().count("<img")
    )
    assert "What it learned" in result.stdout and "First alert right: 9/9" in result.stdout
    assert "NTtoD" in result.stdout and "optimistic" not in result.stdout


@pytest.mark.parametrize("action", ACTIONS)
def test_the_model_names_a_new_persons_action(trained, tmp_path, action):
    alerts = list(betimes.scan(write_clip(tmp_path / "new.mp4", stick_masks(action, 9)), model=trained[1]))
    assert story(alerts) == ["early", "confirmed", "input ended"]
    assert {alert.kind for alert in alerts} == {action}


def test_an_action_ends_when_it_stops_and_stillness_is_nothing(trained, tmp_path):
    images = list(stick_masks("hop", 9))
    alerts = list(
        betimes.scan(write_clip(tmp_path / "new.mp4", images + images[-1:] * 100), model=trained[1])
    )
    assert story(alerts) == ["early", "confirmed", "stopped"]


def test_several_actions_may_hold_at_once(teach, clips):
    write_clip(clips / "both.mp4", stick_masks("hop and wave", 5))
    (clips / "both.csv").write_text(
        (clips / "timed.csv").read_text() + "\nboth.mp4,hop,0,1.6,x\nboth.mp4,wave,0,1.6,x"
    )
    teach("train", "both.csv", "-o", "both.json", "--no-score", *MASKS)
    alerts = betimes.scan(
        write_clip(clips / "new.mp4", stick_masks("hop and wave", 9)), model=clips / "both.json"
    )
    assert {alert.kind for alert in alerts if alert.stage == "confirmed"} == {"hop", "wave"}


def test_without_groups_or_times_the_score_is_marked_and_has_no_nttod(teach):
    result = teach("train", "all", "-o", "folders.json", *MASKS)
    assert "optimistic" in result.stdout and "NTtoD" not in result.stdout and result.returncode == 0


@pytest.mark.parametrize("times", [",", "0,1.6"])
def test_one_label_alone_is_refused_with_the_remedy(teach, clips, times):
    (clips / "one.csv").write_text(
        f"video,label,start,end\nall/hop/0.mp4,hop,{times}\nall/hop/1.mp4,hop,{times}"
    )
    result = teach("train", "one.csv", "-o", "one.json", *MASKS)
    assert result.returncode == 2 and "labelled 'none'" in result.stderr and not (clips / "one.json").exists()


def test_a_missing_clip_is_named_and_the_rest_is_used(teach, clips):
    (clips / "gap.csv").write_text((clips / "timed.csv").read_text() + "\ngone.mp4,hop,0,1,x")
    result = teach("train", "gap.csv", "-o", "gap.json", "--no-score", *MASKS)
    assert result.returncode == 1 and "gone.mp4: no such file" in result.stderr
    assert load_model(clips / "gap.json").labels == list(ACTIONS)


def test_the_report_has_every_curve(teach, clips):
    result = teach("evaluate", "timed.csv", "--cross-validate", "--json", "--out", "report", *MASKS)
    summary = json.loads(result.stdout)
    assert summary["naming"]["first_alert_right"] == 9 and summary["kinds"]["hop"]["roc_area"] == 1
    assert json.loads((clips / "report/evaluation.json").read_text()) == summary
    page = (clips / "report/report.html").read_text()
    assert page.count("<svg") == 3 + 9 and "AMOC" in page and "Confusion matrix" in page


def test_the_preset_and_the_operator_are_recorded(teach, clips):
    teach(
        "train",
        "timed.csv",
        "-o",
        "thesis.json",
        "--preset",
        "thesis",
        "--operator",
        "Kleene Dienes",
        "--no-score",
    )
    (table,) = load_model(clips / "thesis.json").tables
    assert list(table.terms) == ["m1", "m2", "m3", "m4", "m5"] and table.actions[0].early.monotone
    assert (table.inference.implication, table.inference.structure) == ("kleene-dienes", "harsh")


def test_the_operator_table_is_whole(teach):
    result = teach("operators", "timed.csv", "--json", *MASKS)
    cells = {
        (c["implication"], c["structure"]): c["accuracy_at_end"]
        for c in map(json.loads, result.stdout.splitlines())
    }
    assert len(cells) == 55 and cells["reichenbach", "mean"] == 1 > cells["standard-sharp", "harsh"]


def test_a_model_adds_to_fall_unless_it_uses_silhouettes(trained):
    assert {"fall", *ACTIONS} & set(
        build_plan(options=RunOptions(model=load_model(trained[1]))).kinds
    ) == set(ACTIONS)
    renamed = Model.parse(
        shipped_model().as_text().replace('"label": "fall"', '"label": "tumble"'), "renamed"
    )
    assert {"fall", "tumble"} <= set(build_plan(options=RunOptions(model=renamed)).kinds)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"format": 1', '"format": 2', "newer Betimes"),
        ('"head_rate": [', '"head": [', "unknown cue 'head'"),
        ('"threshold": 0.5', '"threshold": 5', "threshold"),
        ("{", "", "not a model"),
    ],
)
def test_a_bad_model_is_named(old, new, words):
    with pytest.raises(betimes.BetimesError, match=f"m.json: .*{words}"):
        Model.parse(shipped_model().as_text().replace(old, new), "m.json")


def test_one_persons_action_is_taught_from_skeletons():
    def clip(name, seed):
        scene = waving(seed) if name == "wave" else random_scene(name, seed)
        return ObservedClip(Clip(name, Path(name), events=[Event("wave")] * (name == "wave")), scene)

    others = ["sit down", "pick up", "walk out of view"]
    model = Trainer([clip(name, seed) for seed, name in enumerate(["wave"] * 3 + others)], Method()).fit()
    plan = build_plan(options=RunOptions(["wave"], model))
    assert model.tables[0].cues == "skeleton"
    assert story(alerts_of(clip("wave", 9).observations, plan))[:2] == ["early", "confirmed"]
    assert not [alert for name in others for alert in confirmed(alerts_of(clip(name, 9).observations, plan))]
    assert not alerts_of(without_joints(act([Move(STAND, 4)])), plan)


def test_a_slip_after_the_output_option_loses_nothing(teach, clips):
    result = teach("train", "timed.csv", "-o", "timed.csv", *MASKS)
    assert result.returncode == 2 and (clips / "timed.csv").read_text().startswith("video,label")


def test_a_moving_camera_and_a_missing_person_are_flagged(data, tmp_path, monkeypatch):
    perception = Perception.find()
    monkeypatch.setenv("BETIMES_CACHE", str(tmp_path))
    with VideoFile(data / "falls/le2i/coffee-01.mp4") as video:
        images = [frame.image for frame in video][:40]
    width = images[0].shape[1] - 60
    write_clip(tmp_path / "fixed.mp4", [image[:, :width] for image in images])
    pans = 30 + 30 * np.sin(np.arange(40) / 8)
    write_clip(
        tmp_path / "pan.mp4",
        [image[:, x : x + width] for image, x in zip(images, pans.astype(int), strict=True)],
    )
    clips = [Clip(name, tmp_path / f"{name}.mp4", events=[Event("wave")]) for name in ("fixed", "pan")]
    flags = [inspect(observed, [], ["wave"])[0].flags for observed in observe(clips, perception)]
    assert flags == [["nobody seen"], ["moving camera", "nobody seen"]]
