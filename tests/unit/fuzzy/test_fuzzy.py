import doctest
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from betimes import fuzzy

degree = st.integers(0, 20).map(lambda twentieths: twentieths / 20)
rows, columns = arrays(float, (3, 5), elements=degree), arrays(float, (5, 4), elements=degree)
implications = st.sampled_from(list(fuzzy.IMPLICATIONS.values()))


@pytest.mark.parametrize(
    ("s", "expected"),
    [((1, 0.9, 0, 1), (0.2, 0, 0)), ((0.1, 0.9, 0, 0.7), (0.2, 0.4, 0.2)), ((0, 1, 1, 0.9), (1, 0.2, 0.2))],
)
def test_products_give_the_values_published_with_lfl(s, expected):
    products = fuzzy.sub_product, fuzzy.super_product, fuzzy.square_product
    assert [product([0, 0.9, 0.8, 0.1], np.c_[list(s)])[0] for product in products] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "falling", "rising"),  # I(0.8, 0.4) and I(0.3, 0.6), worked from the definitions
    [
        ("lukasiewicz", 0.6, 1),
        ("kleene-dienes", 0.4, 0.7),
        ("reichenbach", 0.52, 0.88),
        ("yager", 0.4**0.8, 0.6**0.3),
        ("early-zadeh", 0.4, 0.7),
        ("willmott", 0.4, 0.6),
        ("godel", 0.4, 1),
        ("goguen", 0.5, 1),
        ("modified-gaines", 1 / 3, 1),
        ("standard-strict", 0, 1),
        ("standard-sharp", 1, 1),
    ],
)
def test_each_implication(name, falling, rising):
    p, q = np.array([0.8, 0.3, 0, 1, 1]), np.array([0.4, 0.6, 0, 0, 1])
    assert fuzzy.IMPLICATIONS[name](p, q) == pytest.approx([falling, rising, 1, 0, 1])


@pytest.mark.parametrize(
    ("structure", "expected"),
    [("harsh", 0.9), ("mean", 0.95), ("de-baets-kerre", 0.3), ("k7", 0.1), ("k9", 0.5)],
)
def test_each_structure(structure, expected):
    assert fuzzy.sub_product([0.4, 0.2], [[0.3], [0.9]], structure=structure) == pytest.approx([expected])


@given(rows, columns, implications, st.sampled_from(fuzzy.STRUCTURES))
def test_a_product_is_a_degree_and_the_same_row_by_row(r, s, implication, structure):
    product = fuzzy.sub_product(r, s, implication, structure)
    assert ((product >= 0) & (product <= 1 + 1e-12)).all()
    assert product[1] == pytest.approx(fuzzy.sub_product(r[1], s, implication, structure))


@given(rows, columns, implications)
def test_the_three_products_are_related(r, s, implication):
    sub, sup = fuzzy.sub_product(r, s, implication), fuzzy.super_product(r, s, implication)
    assert sup == pytest.approx(fuzzy.sub_product(s.T, r.T, implication).T)
    assert fuzzy.square_product(r, s, implication) == pytest.approx(np.minimum(sub, sup))
    assert (sub <= fuzzy.sub_product(r, s, implication, "mean") + 1e-12).all()


@given(rows, columns)
def test_the_interval_holds_reichenbach(r, s):
    lower, upper = fuzzy.interval(r, s, "mean")
    middle = fuzzy.sub_product(r, s, fuzzy.reichenbach, "mean")
    assert (lower <= middle + 1e-12).all() and (middle <= upper + 1e-12).all()


@given(rows, columns, implications)
def test_a_term_without_weight_is_left_out(r, s, implication):
    weighted = fuzzy.sub_product(r, s, implication, "mean", [2, 2, 2, 2, 0])
    assert weighted == pytest.approx(fuzzy.sub_product(r[:, :4], s[:4], implication, "mean"))


def test_only_overlap_keeps_an_empty_row_out():
    products = [fuzzy.sub_product([0, 0], [[0.5], [1]], structure=name)[0] for name in fuzzy.STRUCTURES]
    assert products == [1, 1, 0, 0, 0]


@given(implications, degree, degree)
def test_space_time_does_not_depend_on_the_frame_rate(implication, p, q):
    p, q = np.array(p), np.array(q)
    slow, fast = (fuzzy.SpaceTime(implication, tau=0.3, start=0.5) for _ in range(2))
    assert [slow(p, q, 0.1) for _ in range(3)][-1] == pytest.approx([fast(p, q, 0.02) for _ in range(15)][-1])
    assert fuzzy.SpaceTime(implication, tau=0, start=0.5)(p, q, 0.04) == pytest.approx(implication(p, q))


def test_one_frame_after_a_gap_cannot_carry_a_decision():
    memory = fuzzy.SpaceTime(fuzzy.reichenbach, tau=0.5, start=0)
    assert memory(np.array(1.0), np.array(1.0), dt=60) == pytest.approx(1 - np.exp(-0.2 / 0.5))


def test_fuzzy_numbers_and_angles():
    assert fuzzy.FuzzyNumber(2, 3, 1, 2)([0, 1.5, 2, 3, 4, 6, np.nan]).tolist() == [0, 0.5, 1, 1, 0.5, 0, 0]
    north = fuzzy.FuzzyNumber(-10, 10, 20, 20, period=360)
    assert north([355, 340, 20, 380, 180]).tolist() == [1, 0.5, 0.5, 0.5, 0]


@given(st.floats(-1000, 1000), st.integers(2, 9), st.sampled_from([0, 0.3, 0.5]))
def test_the_states_of_a_space_sum_to_one(value, count, core):
    linear = fuzzy.QuantitySpace.linear(-5, 5, count, core)(value)
    assert linear.sum() == pytest.approx(1)
    assert fuzzy.QuantitySpace.angular(count, core)(value).sum() == pytest.approx(1)
    assert fuzzy.Partitions([np.linspace(-5, 5, count)], core)([value]) == pytest.approx([*linear, 0])


def test_an_unknown_cue_has_its_own_term():
    assert fuzzy.Partitions([[0, 1], [0, 1]])([np.nan, 0.25]).tolist() == [0, 0, 1, 0.75, 0.25, 0]


@pytest.mark.parametrize(("r", "s", "words"), [([2], [[1]], "between 0 and 1"), ([1, 1], [[1]], "terms")])
def test_bad_relations_are_named(r, s, words):
    with pytest.raises(ValueError, match=words):
        fuzzy.sub_product(r, s)


def test_its_example_runs_and_it_imports_alone():
    assert doctest.testmod(fuzzy) == (0, 4)
    code = "import sys, betimes.fuzzy; print({'av', 'cv2', 'openvino'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
