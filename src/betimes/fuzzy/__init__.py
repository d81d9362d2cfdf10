"""Fuzzy terms, implications and Bandler-Kohout products, vectorised over NumPy arrays.

>>> from betimes import fuzzy
>>> r = [0, 0.9, 0.8, 0.1]
>>> s = [[1, 0.1, 0], [0.9, 0.9, 1], [0, 0, 1], [1, 0.7, 0.9]]
>>> fuzzy.sub_product(r, s, fuzzy.lukasiewicz).round(2)
array([0.2, 0.2, 1. ])
"""

from typing import TYPE_CHECKING

from betimes.fuzzy.implications import (
    IMPLICATIONS,
    Implication,
    early_zadeh,
    godel,
    goguen,
    kleene_dienes,
    lukasiewicz,
    modified_gaines,
    reichenbach,
    standard_sharp,
    standard_strict,
    willmott,
    yager,
)
from betimes.fuzzy.products import (
    STRUCTURES,
    WEIGHTED_STRUCTURES,
    Structure,
    infer,
    interval,
    square_product,
    sub_product,
    super_product,
)
from betimes.fuzzy.spacetime import SpaceTime
from betimes.fuzzy.terms import FuzzyNumber, Partitions, QuantitySpace

if TYPE_CHECKING:
    from betimes.fuzzy.estimators import BKClassifier, Fuzzifier

__all__ = [
    "BKClassifier",
    "Fuzzifier",
    "IMPLICATIONS",
    "STRUCTURES",
    "WEIGHTED_STRUCTURES",
    "FuzzyNumber",
    "Implication",
    "Partitions",
    "QuantitySpace",
    "SpaceTime",
    "Structure",
    "early_zadeh",
    "godel",
    "goguen",
    "infer",
    "interval",
    "kleene_dienes",
    "lukasiewicz",
    "modified_gaines",
    "reichenbach",
    "square_product",
    "standard_sharp",
    "standard_strict",
    "sub_product",
    "super_product",
    "willmott",
    "yager",
]


def __getattr__(name: str) -> object:
    """Load the estimators only when they are asked for, since scikit-learn takes a second to import."""
    if name not in ("BKClassifier", "Fuzzifier"):
        raise AttributeError(f"module 'betimes.fuzzy' has no attribute {name!r}")
    from betimes.fuzzy import estimators

    return getattr(estimators, name)
