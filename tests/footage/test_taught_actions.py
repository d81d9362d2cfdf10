"""Taught actions on real footage, always scored on people who were left out."""

import pytest

from benchmarks.few_clips import from_a_third, on_the_untaught, trainer_of
from betimes.datasets.labels import labels_of, load_all
from betimes.datasets.observed import observe
from betimes.evaluation.classification_metrics import naming_summary
from betimes.evaluation.replay import Folds, cross_validate
from betimes.evaluation.scoring import tally
from betimes.perception.factory import Perception
from betimes.training.trainer import Method, Trainer


def held_out(trainer, most=None):
    clips = [observed.clip for observed in trainer.clips]
    outcomes = list(cross_validate(trainer, Folds.of(clips, most)))
    return outcomes, naming_summary(outcomes, labels_of(clips))


@pytest.fixture(scope="module")
def weizmann(data):
    return trainer_of(data / "weizmann", Method("silhouette"))


def test_weizmann(weizmann):
    _, naming = held_out(weizmann)
    assert naming["first_alert_accuracy"] >= 0.97 and naming["mean_nttod"] <= 0.11


def test_weizmann_from_three_people(weizmann):
    assert from_a_third(weizmann)["first_alert_accuracy"] >= 0.85


def test_weizmann_is_mostly_quiet_on_an_action_never_taught(weizmann):
    assert on_the_untaught(weizmann)["untaught_unconfirmed"] >= 44


def test_interactions(data):
    _, naming = held_out(trainer_of(data / "interactions", Method()), most=5)
    accuracy = {row["share"]: row["accuracy"] for row in naming["by_share_observed"]}
    assert accuracy[0.5] >= 0.85 and accuracy[1.0] >= 0.93 and naming["first_alert_right"] >= 50


def test_assault_names_both_people_and_spares_hugs_and_handshakes(data):
    clips = load_all([data / "interactions"], ["kick,punch,push=assault"])
    outcomes, _ = held_out(Trainer(list(observe(clips, Perception.find())), Method(only=["assault"])), most=5)
    counted = tally(outcomes, "assault", "confirmed")
    found = [match.alert for match in counted.matches if match.alert]
    assert len(found) >= 27 and counted.quiet_clips_with_alarm <= 2
    assert all(len(alert.tracks) == 2 for alert in found)
