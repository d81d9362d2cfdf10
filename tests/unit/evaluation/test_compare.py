"""`compare`, on synthetic masks, and one contract for every published method."""

import json
import os

import numpy as np
import pytest

from betimes.datasets.labels import Clip, Event
from betimes.evaluation.baselines import BASELINES
from betimes.evaluation.baselines.baseline import Segment
from betimes.evaluation.comparison_metrics import earliness
from betimes.evaluation.scoring import Outcome
from tests.support.acting import stick_masks, write_clip

ACTIONS = ("hop", "walk", "wave")
NAMES = ["bk", "knn", "svm", "trees", "mhi", "stip", "trajectories", "dtw", "hmm", "lds", "mmed"]


def rows_of(rival, action, seed, steps=20):
    frames = [image[..., 0].copy() for image in list(stick_masks(action, seed))[::2]][:steps]
    if rival.describe:
        rows = list(rival.describe(frames))
        return np.array(rows) if rows[0].ndim == 1 else rows
    points = [np.argwhere(frame) for frame in frames]
    shapes = np.array([[*each.mean(axis=0), *each.std(axis=0)] for each in points])
    cues = np.hstack([np.abs(np.diff(shapes, axis=0, prepend=shapes[:1])), shapes[:, 3:] / shapes[:, 2:3]])
    cues[3::7, 0] = np.nan
    return cues


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("rival", BASELINES.values(), ids=BASELINES)
def test_each_method_learns_and_never_sees_the_future(rival):
    segments = [
        Segment(rows_of(rival, name, seed), at) for at, name in enumerate(ACTIONS) for seed in range(4)
    ]
    predict = rival.fit(segments)(rival.settings[-1])
    for label, action in enumerate(ACTIONS):
        whole = predict(rows_of(rival, action, 9))
        assert whole.shape == (20, 3) and whole[8:].sum(axis=0).argmax() == label
        assert predict(rows_of(rival, action, 9, steps=11)) == pytest.approx(whole[:11], rel=1e-3, abs=1e-4)


def test_the_error_rates_and_the_earliness_at_them():
    times = np.linspace(0, 1, 11)

    def outcome(events, curve):
        return Outcome(Clip("", None, events=events), 1.0, [], times, {"wave": curve})

    waves = [outcome([Event("wave", (0, 1))], times * peak) for peak in (1, 1, 1, 0.1)]
    others = [outcome([], times * peak) for peak in (0.2, 0.2, 0.25, 0.55)]
    early = earliness(waves + others, ["wave"])
    assert (early.equal_error_rate, early.found) == (0.25, 0.75)
    assert (early.nttod_there, early.nttod) == pytest.approx(((3 * 0.3 + 1) / 4, (3 * 0.6 + 1) / 4))


@pytest.fixture(scope="module")
def compare(cli, tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("compare"), ["video,label,start,end,group"]
    for person in range(4):
        for action in ACTIONS:
            write_clip(folder / f"{action}-{person}.mp4", stick_masks(action, person))
            rows.append(f"{action}-{person}.mp4,{action},0,1.6,person {person}")
    (folder / "trimmed.csv").write_text("\n".join(rows))
    (folder / "late.csv").write_text("\n".join(rows).replace(",0,", ",0.6,"))
    (folder / "tiny.csv").write_text("\n".join([rows[0], rows[1], rows[2], rows[4]]))
    environment = os.environ | {"BETIMES_CACHE": str(folder / "cache")}

    def run(*arguments):
        return cli("compare", *arguments, "--perception", "silhouette", cwd=folder, env=environment)

    run.folder = folder
    return run


def test_one_command_gives_the_table_and_the_curves(compare):
    result = compare("trimmed.csv", "--folds", 2, "--json")
    rows = {row["method"]: row for row in map(json.loads, result.stdout.splitlines())}
    assert [name for name in rows if name in NAMES] == NAMES, result.stderr
    assert all(
        row["accuracy_by_share"][-1][1] > 0.6 and row["cpu_seconds_a_second"] > 0 for row in rows.values()
    )
    page = (compare.folder / "betimes-compare/comparison.html").read_text()
    assert page.count("<svg") == 4 and all(f"<td>{name}</td>" in page for name in rows)


def test_a_method_for_trimmed_clips_is_left_out_of_others(compare):
    lines = compare("late.csv", "--methods", "KNN, dtw", "--folds", 2).stdout
    assert "\nknn " in lines and "\ndtw " not in lines and "begin with its clip: dtw." in lines


def test_too_few_clips_give_poor_figures_and_no_crash(compare):
    result = compare("tiny.csv", "--json")
    assert result.returncode == 0 and len(result.stdout.splitlines()) == len(BASELINES) + 1, result.stderr


def test_an_unknown_method_is_named(compare):
    result = compare("trimmed.csv", "--methods", "tres")
    assert result.returncode == 2 and "trees" in result.stderr
