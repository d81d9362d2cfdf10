"""Real footage. `falls` trained the shipped model, so its clips only guard against regressions."""

import json

import pytest

import betimes
from betimes import boxes
from betimes.learning.evaluate import Folds, cross_validate, run_held_out
from betimes.learning.labels import Clip, labels_of, load_labels
from betimes.learning.naming import naming_summary
from betimes.learning.observe import observe
from betimes.learning.trainer import Method, Trainer
from betimes.library import Library
from betimes.perception.factory import Perception
from betimes.pipeline import replay

FALLS = {
    "falls/le2i/coffee-02.mp4": 1,
    "falls/le2i/coffee-14.mp4": 1,  # away from a high camera
    "falls/urfall/fall-01.mp4": 1,
    "falls/urfall/fall-21.mp4": 1,  # toward the camera, and ends at impact
    "falls/upfall/a05-t2-cam1.mp4": 1,  # on the floor, the body is seen as two
    "falls/urfall/adl-05.mp4": 0,
    "falls/urfall/adl-28.mp4": 0,  # a quick crouch
    "falls-two-people/s1-p2-f0-adl-1.mp4": 0,
    "falls-two-people/s1-p2-f1-fall-3.mp4": 1,  # onto hands and knees
    "falls-two-people/s1-p2-f2-fall-1.mp4": 2,
    "street/left-bag.mp4": 0,  # leaves through the bottom edge
    "street/one-by-one.mp4": 0,  # and through the side
}


@pytest.fixture(scope="module")
def watched(data):
    return {
        each.clip.name: each
        for each in observe([Clip(name, data / name) for name in FALLS], Perception.find())
    }


def confirmed(observed):
    steps = replay("clip", observed.observations, Library().select())
    return [
        (alert, step.observation) for step in steps for alert in step.alerts if alert.stage == "confirmed"
    ]


@pytest.mark.parametrize("name", FALLS)
def test_each_fall_is_one_incident_and_nothing_else_is(watched, name):
    assert [alert.kind for alert, _ in confirmed(watched[name])] == ["fall"] * FALLS[name]


def test_the_alert_names_the_one_who_is_down(watched):
    ((alert, observation),) = confirmed(watched["falls-two-people/s1-p2-f1-fall-3.mp4"])
    assert alert.tracks == (min(observation.tracks, key=lambda track: boxes.extent(track.xyxy)[1]).id,)


def test_the_orange_chairs_are_nobody_and_someone_lying_still_is_kept(watched):
    observations = watched["falls/le2i/coffee-02.mp4"].observations
    assert {tuple(track.id for track in seen.tracks) for seen in observations if seen.time > 2} == {(1,)}


def test_a_real_fall_is_found_without_the_detector(cli, data):
    result = cli("scan", data / "falls/urfall/fall-01.mp4", "--no-detector", "--json")
    assert [json.loads(line)["stage"] for line in result.stdout.splitlines()] == [
        "early",
        "confirmed",
        "ended",
    ]


def test_a_fall_model_is_fitted_and_works_in_another_room(cli, data, tmp_path):
    rows = [row for row in (data / "falls/labels.csv").read_text().splitlines() if row.startswith("urfall")]
    (tmp_path / "few.csv").write_text(
        "video,label,start,end,group\n" + "\n".join(f"{data}/falls/{r}" for r in rows[::12])
    )
    assert cli("train", tmp_path / "few.csv", "-o", tmp_path / "m.json", "--no-score").returncode == 0
    alerts = betimes.scan(data / "falls/le2i/coffee-02.mp4", "fall", tmp_path / "m.json")
    assert [alert.stage for alert in alerts] == ["early", "confirmed", "ended"]


def trainer_of(folder, perception):
    clips = load_labels(folder)
    return clips, Trainer(list(observe(clips, Perception.find(perception))), Method(perception))


@pytest.fixture(scope="module")
def weizmann(data):
    return trainer_of(data / "weizmann", "silhouette")


def test_weizmann_with_each_person_left_out(weizmann):
    clips, trainer = weizmann
    naming = naming_summary(list(cross_validate(trainer, Folds.of(clips))), labels_of(clips))
    assert naming["first_alert_accuracy"] >= 0.97 and naming["mean_nttod"] <= 0.15


def test_weizmann_from_three_people(weizmann):
    clips, trainer = weizmann
    the_rest = [[at for at in range(93) if at not in three] for three in Folds.of(clips, most=3).held_out]
    outcomes = list(cross_validate(trainer, Folds(the_rest, by_group=True)))
    assert naming_summary(outcomes, labels_of(clips))["first_alert_accuracy"] >= 0.85


def test_weizmann_is_mostly_quiet_on_an_action_never_taught(weizmann):
    clips, trainer = weizmann
    outcomes = []
    for label in labels_of(clips):
        untaught = [at for at, clip in enumerate(clips) if clip.events[0].label == label]
        outcomes += run_held_out(trainer, untaught, trainer.fit(leave_out=untaught))
    assert naming_summary(outcomes, [])["untaught_unconfirmed"] >= 93 / 2


def test_interactions_with_each_sequence_left_out(data):
    clips, trainer = trainer_of(data / "interactions", "pose")
    outcomes = list(cross_validate(trainer, Folds.of(clips)))
    accuracy = {
        row["share"]: row["accuracy"]
        for row in naming_summary(outcomes, labels_of(clips))["by_share_observed"]
    }
    assert accuracy[0.5] >= 0.85 and accuracy[1.0] >= 0.93
    handshakes = [
        a for o in outcomes if "handshake" in o.clip.name for a in o.alerts if a.stage == "confirmed"
    ]
    assert sum(len(alert.tracks) == 2 for alert in handshakes if alert.kind == "handshake") >= 9
