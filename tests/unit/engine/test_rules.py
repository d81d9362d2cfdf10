"""The language, the manual's examples and the shipped rules, on simulated tracks."""

import doctest
import re
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from betimes.config.settings import Rule
from betimes.engine.rules.matching import CompiledRule
from betimes.engine.rules.timing import RELATIONS
from betimes.engine.rules.vocabulary import WORDS
from betimes.pipeline.camera import CameraPipeline, replay
from betimes.synthetic.figure import Move
from betimes.synthetic.routines import STAND
from tests.support.acting import FALL, act, alerts_of, confirmed, plan_of, story, walkers

DOCS = Path(__file__).parents[3] / "docs"
EXAMPLES = "\n".join(re.findall(r"```toml\n(.*?)```", (DOCS / "rules.md").read_text("utf-8"), re.DOTALL))
# The picture is 20 body heights wide and 10 high.
PLACES = """
[[cameras]]
zones = [
    { name = "stairs", kind = "plain", points = [[0.2, 0.5], [0.6, 0.5], [0.6, 1], [0.2, 1]] },
    { name = "lift", kind = "plain", points = [[0.1, 0.3], [0.3, 0.3], [0.3, 0.7], [0.1, 0.7]] },
    { name = "yard", kind = "plain", points = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]] },
    { name = "road", kind = "lane", points = [[0, 0.45], [1, 0.45], [1, 0.55], [0, 0.55]] },
    { name = "low", kind = "plain", points = [[0, 0.5], [1, 0.5], [1, 1], [0, 1]] },
]
lines = [{ name = "platform edge", kind = "plain", points = [[0.5, 0], [0.5, 1]], direction = "right" }]
"""


def example(name, scene):
    return alerts_of(scene, plan_of(PLACES + EXAMPLES, name))


def degrees(rule, scene, stage="confirmed"):
    plan = plan_of(f'{PLACES}\n[[rules]]\nname = "r"\n{rule}', "r")
    return [max((getattr(r, stage) for r in step.readings), default=0) for step in replay("s", scene, plan)][
        :-1
    ]


def test_a_part_that_keeps_time_does_so_while_an_earlier_part_is_false():
    scene = walkers([(0, 2, 2), (3, 9, 2), (4, 9, 2)])
    parts = "speed(person) is still", "recently(speed(person) is running, 2)"
    forwards, backwards = (degrees(f'when = "{a} and {b}"', scene) for a, b in (parts, parts[::-1]))
    assert forwards == backwards and forwards[-1] == 1


def test_a_rule_that_asks_for_a_zone_runs_on_a_camera_without_it():
    rule = """[[rules]]\nname = "r"\nwhen = "person in 'yard' or not has_zone('yard')"\n"""
    plan = plan_of(f'[[cameras]]\nname = "bare"\n{PLACES}\n{rule}', "r")
    (alert,) = confirmed(alerts_of(walkers([(0, 2, 2), (2, 3, 2)]), plan))
    assert alert.why == "no 'yard' zone is drawn"


def test_a_fall_on_stairs():
    assert story(example("fall-on-stairs", act(FALL)))[:2] == ["early", "confirmed"]
    elsewhere = [replace(seen, size=(2400, 480)) for seen in act(FALL)]
    assert example("fall-on-stairs", elsewhere) == []


def test_a_struggle_in_a_lift():
    def pair(x, sway):
        lurches = [(t, sway * (-1) ** n) for n, t in enumerate(np.arange(0, 5, 0.4))]
        return walkers([(t, x + dx, 5) for t, dx in lurches], [(t, x + 0.5 - dx, 5) for t, dx in lurches])

    assert [set(alert.tracks) for alert in confirmed(example("struggle-in-lift", pair(4, 0.15)))] == [{1, 2}]
    assert example("struggle-in-lift", pair(4, 0.01)) == example("struggle-in-lift", pair(12, 0.15)) == []


def test_being_pushed_over_a_platforms_line():
    pusher = [(0, 6.5, 5), (2, 8.6, 5), (6, 8.6, 5)]
    early, alert, _ = example(
        "pushed-over-line", walkers(pusher, [(0, 9, 5), (2, 9, 5), (3, 10.6, 5), (6, 10.6, 5)])
    )
    assert alert.tracks == (1, 2) and early.time < 2.6 < alert.time
    assert alert.why == "comes up against someone; then who is jolted; then and goes over the line"
    alone = walkers([(0, 6.5, 5), (6, 6.5, 5)], [(0, 9, 5), (2, 9, 5), (3, 10.6, 5), (6, 10.6, 5)])
    assert confirmed(example("pushed-over-line", alone)) == []


@pytest.mark.parametrize(
    ("waves", "expected"), [(1, []), (2, ["early", "withdrawn"]), (3, ["early", "confirmed"])]
)
def test_waving_needs_its_repetitions(waves, expected):
    wave = [
        Move(STAND._replace(arms=165), 0.4),
        Move(STAND._replace(arms=165), 0.2),
        Move(STAND._replace(arms=60), 0.7),
    ]
    assert story(example("waving", act([Move(STAND, 1), *wave * waves, Move(STAND, 9)])))[:2] == expected


def test_a_dash_into_the_yard():
    assert len(confirmed(example("dash-in", walkers([(0, 5, 5), (4, 13, 5), (8, 13, 5)])))) == 1
    assert confirmed(example("dash-in", walkers([(0, 8, 5), (6, 12, 5), (8, 12, 5)]))) == []


def test_the_manual_lists_every_cue_and_its_python_runs():
    manual = (DOCS / "rules.md").read_text("utf-8")
    for name, word in WORDS.items():
        row = next(
            line for line in manual.splitlines() if line.startswith(f"| `{name}(") and line.count("|") == 4
        )
        assert re.findall(r"`(\w+)`", row.split("|")[3]) == list(word.terms)
    assert doctest.testfile(str(DOCS / "method.md"), module_relative=False, encoding="utf-8") == (0, 6)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("speed(person) is running", 0.6),
        ("speed(person) is walking", 0.4),
        ("speed(person) is running and speed(person) is walking", 0.4),
        ("speed(person) is running or speed(person) is walking", 0.6),
        ("not speed(person) is running", 0.4),
        ("mean(3 * (speed(person) is running), speed(person) is still)", 0.45),
        ("speed(person) > 1.4", 1),
        ("speed(person) >= 1.5", 1 / 3),
        ("speed(person) < 1", 0),
        ("ramp(speed(person), 1, 1 + 1)", 0.4),
        ("person not in 'yard'", 1),
        ("torso_lean(person) < 10", 0),  # unknown without a skeleton
    ],
)
def test_degrees(text, expected):
    assert degrees(f'when = "{text}"', walkers([(0, 1, 5), (2, 3.8, 5)]))[-1] == pytest.approx(
        expected, abs=1e-3
    )


def visits(*spells, seconds=9.0):
    """One person, who is in the yard for the first spells and low in the picture for the second."""

    def during(spans, t):
        return any(start <= t < end for start, end in spans)

    times = np.arange(0, seconds, 0.1)
    return walkers(
        [
            (t, 15 if during(spells[0], t + 1e-6) else 8, 8 if during(spells[1], t + 1e-6) else 2)
            for t in times
        ]
    )


def test_a_duration_forgives_a_flicker_and_is_early_on_the_way():
    rule = "when = \"person in 'yard'\"\nfor = 4"
    scene = visits([(1, 3), (3.2, 8)], [])
    assert degrees(rule, scene, "early")[30 + 10] == pytest.approx(0.75)
    assert degrees(rule, scene).index(1) == 50
    assert max(degrees(rule, visits([(1, 3), (4, 7)], []))) == 0


STEPS = """
steps = [
    { when = "person in 'yard'" },
    { when = "person in 'lift'", within = 2 },
    { when = "person in 'low'", within = 2, weight = 2 },
]"""


@pytest.mark.parametrize(
    ("yard", "low", "expected"),
    [((1, 2), (3, 4), 0.75), ((3, 4), (1, 2), 0.5), ((1, 2), (7, 8), 0.5), ((1, 2), (9, 9), 0)],
    ids=["one step missed", "out of order", "too late", "never finished"],
)
def test_steps_are_ordered_and_a_missed_one_only_lowers_the_degree(yard, low, expected):
    assert max(degrees(STEPS, visits([yard], [low]))) == pytest.approx(expected)


def test_a_required_step_cannot_be_missed():
    assert max(degrees(STEPS.replace("within = 2 }", "required = true }"), visits([(1, 2)], [(3, 4)]))) == 0


@pytest.mark.parametrize(
    ("x", "y", "name", "inverse"),
    [
        ((1, 2), (4, 5), "before", "after"),
        ((1, 3), (3, 5), "meets", "met_by"),
        ((1, 4), (2, 6), "overlaps", "overlapped_by"),
        ((1, 3), (1, 6), "starts", "started_by"),
        ((3, 4), (1, 6), "during", "contains"),
        ((3, 6), (1, 6), "finishes", "finished_by"),
        ((1, 6), (1.1, 6.1), "equals", "equals"),
    ],
)
def test_exactly_one_of_allens_relations_holds(x, y, name, inverse):
    for scene, expected in ((visits([x], [y]), name), (visits([y], [x]), inverse)):
        held = [
            r
            for r in RELATIONS
            if max(degrees(f"when = \"{r}(person in 'yard', person in 'low')\"", scene)) > 0.5
        ]
        assert held == [expected]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("sped(person) is running", "did you mean 'speed'"),
        ("speed(person) is runing", "did you mean 'running'"),
        ("speed(persn) is running", "did you mean 'person'"),
        ("fal(person)", "did you mean 'fall'"),
        ("gap(person) is near", r"write gap\(role, role\)"),
        ("held(speed(person) is still)", r"write held\(condition, seconds\)"),
        ("speed(person) > limit", "unknown setting 'limit'"),
        ("speed(person) > 1 / 0", "not a number"),
        ("person in yard", "in quotes"),
        ("speed(person)", "not a condition"),
        ("speed(person is", "cannot read"),
        ("__import__('os').getcwd()", "not a condition"),
        ("not " * 600 + "fall(person)", "too long"),
    ],
)
def test_a_mistake_is_named(text, words):
    (mistake,) = CompiledRule(Rule(name="r", when=text), ["fall"]).mistakes
    assert re.search(words, mistake)


@given(
    st.lists(
        st.sampled_from("speed held person ( ) ( ) , is in not and 'x' 2 > * fall .early ramp mean".split()),
        max_size=12,
    )
)
def test_any_text_is_compiled_or_refused_without_a_crash(words):
    rule = CompiledRule(Rule(name="r", when=" ".join(words)), ["fall"])
    assert all(isinstance(mistake, str) and "\n" not in mistake for mistake in rule.mistakes)


def test_memory_stays_bounded_as_people_come_and_go():
    passers = walkers(*([(2 * n, 1, 4 + n % 2), (2 * n + 9, 9, 5)] for n in range(60)), rate=4)
    kinds = "snatch,loitering,assault,pushed-over-line,dash-in"
    pipeline, sizes = CameraPipeline("s", plan_of(PLACES + EXAMPLES, kinds)), []
    tracemalloc.start()
    for seen in passers[:480]:
        pipeline.judge(seen)
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert max(sizes[360:]) < 1.25 * max(sizes[120:240])
