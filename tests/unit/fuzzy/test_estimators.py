import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.classifier import accuracies, points_behind
from betimes import BetimesError, fuzzy

X, Y = load_iris(return_X_y=True, as_frame=True)


@pytest.mark.parametrize("estimator", [fuzzy.BKClassifier, fuzzy.Fuzzifier])
def test_it_follows_the_conventions(estimator):
    assert {each["status"] for each in check_estimator(estimator(), on_skip=None)} <= {"passed", "skipped"}


def test_it_is_within_two_points_of_the_best():
    assert points_behind(accuracies(repeats=1)) < 2


@pytest.mark.parametrize("structure", fuzzy.STRUCTURES)
@pytest.mark.parametrize("implication", ["Kleene Dienes", "lukasiewicz", "reichenbach", fuzzy.yager])
def test_memberships_are_the_sub_product_of_its_own_relations(implication, structure):
    fitted = fuzzy.BKClassifier(implication=implication, structure=structure).fit(X, Y)
    function = implication if callable(implication) else getattr(fuzzy, implication.lower().replace(" ", "_"))
    weights = np.repeat(fitted.weights_, 6, axis=0) if structure in fuzzy.WEIGHTED_STRUCTURES else None
    product = fuzzy.sub_product(
        fuzzy.Fuzzifier().fit_transform(X), fitted.relation_, function, structure, weights
    )
    expected = (1 + np.tanh(fitted.gains_ * (product - fitted.midpoints_) / 2)) / 2
    np.testing.assert_allclose(fitted.memberships(X), expected, atol=1e-9)
    assert fitted.score(X, Y) > 0.8


def test_an_explanation_names_known_features_alone():
    holed = X.mask(np.random.default_rng(0).random(X.shape) < 0.2)
    fitted = fuzzy.BKClassifier().fit(holed, Y)
    assert fitted.score(holed, Y) > 0.9
    assert "petal length (cm) is very low" in fitted.explain(X[:1])[0]
    assert "petal" not in fitted.explain(X[:1].assign(**dict.fromkeys(X.columns[2:], np.nan)))[0]


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_do_not_matter(unit):
    plain, scaled = (fuzzy.BKClassifier().fit(each, Y).predict_proba(each) for each in (X, X * unit))
    np.testing.assert_allclose(scaled, plain, atol=0.02)


def test_the_transformer_names_its_columns():
    table = fuzzy.Fuzzifier(3).set_output(transform="pandas").fit_transform(X)
    assert list(table)[2:4] == ["sepal length (cm) is high", "sepal length (cm) is unknown"]


@pytest.mark.parametrize(
    "wrong", [{"terms": 1}, {"implication": "x"}, {"structure": "x"}, {"smoothness": -1}]
)
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(BetimesError, match=next(iter(wrong))):
        fuzzy.BKClassifier(**wrong).fit(X, Y)


def test_it_needs_no_scikit_learn():
    program = (
        "import sys; sys.modules['sklearn'] = None; from betimes.fuzzy import BKClassifier\n"
        "print(BKClassifier().fit([[0], [1], [8], [9]], list('aabb')).predict([[0.5], [9]]))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "['a' 'b']\n"
