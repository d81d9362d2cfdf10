import json
import tomllib

import pytest

from betimes.scenes.learning import alpha_score
from betimes.scenes.model import SceneModel


def labelme(file, *names):
    square = "".join(f"<pt><x>{x}</x><y>{y}</y></pt>" for x, y in ((20, 50), (100, 50), (100, 90), (20, 90)))
    objects = "".join(
        f"<object><name>{n}</name><deleted>0</deleted><polygon>{square}</polygon></object>" for n in names
    )
    gone = "<object><name>toilet</name><deleted>1</deleted></object>"
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(
        f"<annotation><imagesize><nrows>100</nrows><ncols>200</ncols></imagesize>{objects}{gone}</annotation>"
    )
    return file


@pytest.mark.parametrize(
    ("said", "costs", "expected"),
    [
        ("ab", (), 1),
        ("a", (), 0.5),
        ("ac", (), 1 / 3),
        ("ac", (2,), 1 / 9),
        ("abc", (1, 1, 0.25), 11 / 12),
        ("c", (0,), 0),
    ],
)
def test_alpha_evaluation(said, costs, expected):
    assert alpha_score(set("ab"), set(said), *costs) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("objects", "scenes"),
    [
        ({}, set()),
        ({"person": 1}, set()),
        ({"bed": 0.1}, set()),
        ({"bed": 1, "chair": 1}, {"bedroom"}),
        ({"car": 1, "traffic light": 1, "person": 1}, {"street"}),
        ({"dining table": 1, "bowl": 1, "cup": 1}, {"kitchen", "dining room"}),
    ],
)
def test_none_one_or_several_scenes_hold(objects, scenes):
    assert {found.scene for found in SceneModel.shipped().classify(objects) if found.holds} == scenes


def test_scene_prints_settings_with_no_zone_that_could_silence_a_fall(cli, tmp_path):
    result = cli("scene", labelme(tmp_path / 'the "den".xml', "\nSofa occluded\n", "television"))
    assert result.stdout.startswith("# This looks like: living room.")
    (camera,) = tomllib.loads(result.stdout)["cameras"]
    assert camera["name"] == 'the "den"'
    assert camera["detect"] == ["fall"] and "zones" not in camera


def test_scenes_are_learned_and_scored(cli, tmp_path):
    for number in range(4):
        labelme(tmp_path / f"coast/{number}.xml", "sky", "sea", "sand")
        labelme(tmp_path / f"hills/{number}.xml", "sky", "mountain", "tree")
    scored = json.loads(cli("scene-evaluate", tmp_path, "--cross-validate", "--json").stdout)
    assert (scored["pictures"], scored["alpha_score"]) == (8, 1)
    cli("scene-train", tmp_path, "-o", tmp_path / "m.json")
    said = cli("scene", labelme(tmp_path / "new.xml", "sea", "sky"), "--model", tmp_path / "m.json", "--json")
    assert json.loads(said.stdout)["scenes"] == ["coast"]


def test_a_bad_annotation_is_named(cli, tmp_path):
    (tmp_path / "a.xml").write_text("<annotation>")
    result = cli("scene", tmp_path / "a.xml")
    assert result.returncode == 1 and "a.xml: not a LabelMe annotation" in result.stderr


def test_a_real_street_is_a_street(cli, data):
    assert "street" in json.loads(cli("scene", data / "traffic/motorway-1.mp4", "--json").stdout)["scenes"]
