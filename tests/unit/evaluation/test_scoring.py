from pathlib import Path

import numpy as np
import pytest

from betimes.core.types import Alert
from betimes.datasets.labels import Clip, Event
from betimes.evaluation.classification_metrics import naming_summary
from betimes.evaluation.scoring import Outcome, interval, tally
from betimes.evaluation.tradeoffs import tradeoff

TIMES = np.linspace(0, 10, 11)


def outcome(events, said, curves=None):
    alerts = [Alert("id", "clip", kind, "early", time, (1,), 0.9, "why") for kind, time in said]
    return Outcome(Clip("clip", Path("clip"), events=events), 1800, alerts, TIMES, curves or {})


@pytest.mark.parametrize(
    ("spans", "times", "found", "false"),
    [
        ([(5, 6)], [4.5], 1, 0),
        ([(5, 6)], [4.4], 0, 1),
        ([(5, 6)], [9.0], 1, 0),
        ([(5, 6)], [9.1], 0, 1),
        ([(5, 6)], [5.2, 5.8], 1, 1),
        ([(5, 6), (5, 7)], [5.5], 1, 0),
        ([None, (5, 6)], [5.5, 20], 2, 0),
    ],
)
def test_alerts_match_labels_one_to_one(spans, times, found, false):
    clip = outcome([Event("fall", span) for span in spans], [("fall", time) for time in times])
    counted = tally([clip], "fall", "early").as_dict()
    assert (counted["found"], counted["false_alarms"]) == (found, false)


def test_a_miss_has_infinite_nttod_and_everything_is_named():
    fall = [Event("fall", (2, 4))]
    clips = [
        outcome(fall, [("fall", 2.5)]),
        outcome(fall, [("fall", 3)]),
        outcome(fall, []),
        outcome([], [("fall", 1)]),
    ]
    counted = tally(clips, "fall", "early").as_dict()
    assert (counted["median_nttod"], counted["median_delay"], counted["quiet_alarm_rate"]) == (0.5, 0.75, 1)
    assert (counted["false_alarms_per_clip"], counted["false_alarms_per_hour"]) == (0.25, 0.5)
    assert counted["missed"] == [{"video": "clip", "span": (2, 4)}] and counted["false"][0]["time"] == 1
    assert tally(clips[1:], "fall", "early").as_dict()["median_nttod"] is None


def test_silence_is_wrong_and_untimed_labels_give_no_nttod():
    wave = [Event("wave")]
    clips = [
        outcome(wave, [("wave", 1), ("hop", 2)]),
        outcome(wave, [("hop", 1), ("wave", 2)]),
        outcome(wave, []),
    ]
    naming = naming_summary(clips, ["wave", "hop"])
    assert (naming["first_alert_right"], naming["clips"], naming["mean_nttod"]) == (1, 3, None)
    assert naming["confusion"] == {"wave": {"wave": 1, "hop": 1, "none": 1}}


def test_accuracy_uses_only_the_share_that_was_seen():
    clip = outcome([Event("wave", (0, 10))], [], {"wave": TIMES / 10, "hop": np.full(11, 0.55)})
    assert [row["right"] for row in naming_summary([clip], ["wave", "hop"])["by_share_observed"]] == [
        0
    ] * 5 + [1] * 5


def test_roc_and_amoc():
    event = outcome([Event("wave", (0, 10))], [], {"wave": TIMES / 10})
    curves = tradeoff([event, outcome([], [], {"wave": np.full(11, 0.3)})], "wave")
    assert curves.area == 1 and curves.amoc == [(0, 1), (0, 1), (0, 0.4), (1, 0)]


def test_the_interval_is_clopper_and_pearsons():
    assert interval(0, 10) == (0, 0.3085) and interval(5, 10) == (0.1871, 0.8129)
