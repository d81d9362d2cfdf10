"""Columns, keypoint files and exports."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

import betimes
from tests.support.acting import FALL, act, keypoints_in, story

POINTS, TIMES = keypoints_in(act(FALL))
RATE = 1 / TIMES[1]
FELL = ["early", "confirmed", "input ended"]


@pytest.fixture(scope="module")
def result(demo_video):
    return betimes.analyse(demo_video)


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("library", [pd, pl])
def test_columns_make_tables_that_agree_with_the_alerts(result, library):
    tracks, cues, memberships = (
        library.DataFrame(each) for each in (result.tracks, result.cues, result.memberships)
    )
    assert (
        np.shape(result.tracks["keypoints"]) == (len(tracks), 17, 3)
        and tracks["posture"].to_list()[-1] == "floor"
    )
    assert np.nanmax(cues["descent.top_rate"].to_numpy()) > 0.5
    early = result.alerts[0]
    rows = zip(*(memberships[name] for name in ("time", "kind", "id", "early")), strict=True)
    assert (early.time, "fall", *early.tracks, early.membership) in rows
    assert len(library.DataFrame(betimes.Stream().finish().tracks)) == 0


def test_exports_are_read_back(result, demo_video, cli, tmp_path):
    result.to_mot("tracks.txt")
    assert cli("tracks", demo_video, "-o", "people.json").returncode == 0
    boxes, people = betimes.analyse("tracks.txt", fps=25), betimes.analyse("people.json")
    for again in (boxes, people):
        for name in ("time", "id", "left", "bottom"):
            np.testing.assert_allclose(again.tracks[name], result.tracks[name], atol=0.02)
    np.testing.assert_allclose(people.tracks["keypoints"], result.tracks["keypoints"], atol=0.01)
    assert story(people.alerts)[-3:] == FELL and story(people.alerts).count("confirmed") == 1
    assert "exists" in cli("tracks", demo_video, "-o", "people.json").stderr


def coco_results(name_of):
    return [
        {"image_id": name_of(at), "keypoints": each.ravel().tolist(), "score": 0.9}
        for at, each in enumerate(POINTS)
    ]


def write_json(content, encoding="utf-8"):
    Path("people.json").write_text(json.dumps(content), encoding)
    return "people.json"


def write_arrays(**arrays):
    np.savez("people.npz", **arrays)
    return "people.npz"


FILES = {
    "results": lambda: write_json(coco_results(int)[::-1]),
    "results by picture, from Windows": lambda: write_json(coco_results("cam2_{}.jpg".format), "utf-8-sig"),
    "a set": lambda: write_json(
        {
            "images": [{"id": 900 - at, "file_name": f"{at:04}.png"} for at in range(len(POINTS))],
            "annotations": coco_results(lambda at: 900 - at),
        }
    ),
    "one array": lambda: np.save("people.npy", POINTS[..., :2]) or "people.npy",
    "padded with zeros": lambda: write_arrays(keypoints=np.stack([POINTS * 0, POINTS], axis=1)),
    "padded with NaN, with ids": lambda: write_arrays(
        keypoints=np.stack([POINTS, POINTS * np.nan], axis=1), ids=[[1, -1]] * len(POINTS)
    ),
    "rows": lambda: write_arrays(keypoints=POINTS, time=np.add(TIMES, 100), id=[1] * len(POINTS)),
}


@pytest.mark.parametrize("name", FILES)
def test_every_form_of_keypoint_file_gives_the_same_fall(name, tmp_path):
    stream = betimes.Stream()
    pushed = [
        alert
        for each in zip(POINTS[:, None], TIMES, strict=True)
        for alert in stream.push_keypoints(*each).alerts
    ]
    FILES[name]()
    alerts = list(betimes.scan(tmp_path, fps=RATE))
    assert story(alerts) == FELL
    assert [alert.time for alert in alerts[:2]] == pytest.approx([alert.time for alert in pushed], abs=0.05)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was loaded",)


@pytest.mark.parametrize(
    ("write", "words"),
    [
        (lambda: write_arrays(keypoints=np.array([Trap()])), "pickled"),
        (lambda: np.save("people.npy", np.array([Trap()])) or "people.npy", "pickled"),
        (lambda: write_arrays(joints=POINTS), "only joints"),
        (lambda: write_arrays(keypoints=POINTS[:, :13]), "17"),
        (lambda: write_arrays(keypoints=POINTS, time=[1, 2]), "shape"),
        (lambda: write_arrays(keypoints=POINTS), "--fps"),
        (lambda: write_json({"format": 1}), "not COCO"),
        (lambda: write_json([]), "no frame"),
        (lambda: write_json(coco_results(lambda at: 10**9 + at)), "limit"),
        (lambda: "absent.npz", "No such file"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(write, words):
    with pytest.raises(betimes.InputError, match=f"^{(name := write())}: .*{words}"):
        betimes.analyse(name)
