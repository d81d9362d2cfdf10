"""These estimators bring fuzzy terms and the BK sub-product to any table, in scikit-learn's conventions."""

from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit, log_expit, softmax

from betimes.core.errors import BetimesError
from betimes.fuzzy import conventions
from betimes.fuzzy.conventions import BaseEstimator, ClassifierMixin, TransformerMixin
from betimes.fuzzy.fitting import fit_linear, place_terms
from betimes.fuzzy.implications import IMPLICATIONS, Degrees, Implication, hyphenated
from betimes.fuzzy.products import STRUCTURES, Structure, join
from betimes.fuzzy.terms import Partitions

_TERM_NAMES = {
    2: ["low", "high"],
    3: ["low", "medium", "high"],
    4: ["very low", "low", "high", "very high"],
    5: ["very low", "low", "medium", "high", "very high"],
}
_MOST_DEGREES = 4_000_000  # that are implied at once, which bounds the memory of a long table


class ParameterError(BetimesError, ValueError):
    """An estimator was given a wrong parameter. scikit-learn expects a `ValueError`."""


class _OverTerms(BaseEstimator):
    terms: int
    peaks_: Degrees

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _checked(self, X: ArrayLike, *y: ArrayLike, reset: bool = False) -> Any:
        if not reset:
            conventions.check_is_fitted(self)
        return conventions.validate_data(self, X, *y, reset=reset, dtype=float, ensure_all_finite="allow-nan")

    def _place_terms(self, values: Degrees) -> None:
        if not isinstance(self.terms, Integral) or self.terms < 2:
            raise ParameterError(f"terms is a whole number from 2 up, not {self.terms!r}")
        self.peaks_ = np.array([_peaks(column, self.terms) for column in values.T])

    def _degrees(self, X: ArrayLike) -> Degrees:
        values = self._checked(X)
        return Partitions(self.peaks_.tolist())(values)

    def _term_names(self, features: ArrayLike | None = None) -> list[str]:
        own = getattr(self, "feature_names_in_", [f"x{at}" for at in range(self.n_features_in_)])
        if features is not None and np.shape(features) != np.shape(own):
            raise ParameterError(f"input_features should have length equal to that of X, {len(own)}")
        count = self.peaks_.shape[1]
        terms = _TERM_NAMES.get(count) or [f"level {at + 1} of {count}" for at in range(count)]
        names = np.asarray(own if features is None else features)
        return [f"{name} is {term}" for name in names for term in (*terms, "unknown")]


class Fuzzifier(TransformerMixin, _OverTerms):
    """The transformer turns each feature into the degrees of some fuzzy terms, and of `unknown` for NaN."""

    def __init__(self, terms: int = 5) -> None:
        self.terms = terms

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Space each feature's terms evenly over the bulk of its values. `peaks_` holds them."""
        self._place_terms(self._checked(X, reset=True))
        return self

    def transform(self, X: ArrayLike) -> Degrees:
        """Return the relation R, (rows, features × (terms + 1)). Each feature's degrees sum to 1."""
        return self._degrees(X)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """Return the name of each column of R, such as "age is high"."""
        conventions.check_is_fitted(self)
        return np.array(self._term_names(input_features), object)


class BKClassifier(ClassifierMixin, _OverTerms):
    """The classifier gives each class the degree to which a row's terms are contained in that class's.

    `implication` is a name or a function, and `smoothness` the penalty on steps between neighbouring terms.
    Once it is fitted, `relation_` is S, (all terms, classes), and `weights_` is (features, classes).
    """

    def __init__(
        self,
        terms: int = 5,
        implication: str | Implication = "reichenbach",
        structure: Structure = "mean",
        smoothness: float = 1.0,
    ) -> None:
        self.terms, self.implication, self.structure, self.smoothness = (
            terms,
            implication,
            structure,
            smoothness,
        )

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Fit a column of S to each class, against all the others."""
        implication, structure = self._inference()
        values, labels = self._checked(X, y, reset=True)
        conventions.check_classification_targets(labels)
        self._place_terms(values)
        self.classes_ = np.unique(labels)
        targets = labels[:, None] == self.classes_
        fit = fit_linear(self.peaks_.tolist(), values, targets, np.ones(targets.shape), self.smoothness)
        columns = (fit.column(at, implication, structure) for at in range(len(self.classes_)))
        parts = (np.transpose(part) for part in zip(*columns, strict=True))
        self.relation_, self.weights_, self.usual_, self.midpoints_, self.gains_ = parts
        return self

    def memberships(self, X: ArrayLike) -> Degrees:
        """Return each row's degree in each class. Classes are not exclusive, so these need not sum to 1."""
        return expit(self._log_odds(self._degrees(X)))

    def predict_proba(self, X: ArrayLike) -> Degrees:
        """Return the memberships, scaled to sum to 1 in each row."""
        return softmax(log_expit(self._log_odds(self._degrees(X))), axis=1)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Return the class of each row's highest membership."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def explain(self, X: ArrayLike, most: int = 3) -> list[str]:
        """Return, for each row, the known terms that speak most for its class, such as "age is high"."""
        r, names, (implication, _) = self._degrees(X), np.array(self._term_names()), self._inference()
        best, shape = self._log_odds(r).argmax(axis=1), (len(r), len(self.peaks_), -1)
        implied = implication(r, self.relation_.T[best]).reshape(shape).mean(axis=2)
        carried = self.weights_.T[best] * (implied - self.usual_.T[best])
        terms, names = r.reshape(shape).argmax(axis=2), names.reshape(shape[1:])
        carried[terms == self.peaks_.shape[1]] = 0
        return [
            "; ".join(names[at, own[at]] for at in np.argsort(-row)[:most] if row[at] > 0)
            or "no single feature stands out"
            for row, own in zip(carried, terms, strict=True)
        ]

    def _inference(self) -> tuple[Implication, Any]:
        structure = _one_of("structure", self.structure, STRUCTURES)
        if not self.smoothness >= 0:
            raise ParameterError(f"smoothness cannot be {self.smoothness!r}")
        if callable(self.implication):
            return self.implication, structure
        return IMPLICATIONS[_one_of("implication", self.implication, tuple(IMPLICATIONS))], structure

    def _log_odds(self, r: Degrees) -> Degrees:
        (implication, structure), s = self._inference(), self.relation_
        weights = np.repeat(self.weights_, self.peaks_.shape[1] + 1, axis=0)
        parts = np.array_split(r[..., None], len(r) * s.size // _MOST_DEGREES + 1)
        products = np.concatenate([join(implication(part, s), part, s, weights, structure) for part in parts])
        return self.gains_ * (products - self.midpoints_)


def _one_of(what: str, typed: object, names: tuple[str, ...]) -> str:
    if (name := hyphenated(typed)) not in names:
        raise ParameterError(f"unknown {what} {typed!r}; choose from {', '.join(names)}")
    return name


def _peaks(values: Degrees, count: int) -> Degrees:
    """A table's units may be of any size, and a feature may be rare, so its whole range is the scale."""
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    if not high - low > 1e-9 * abs(high):
        return np.nan_to_num(low) + np.arange(count) * np.fmax(abs(low), 1)
    shares = place_terms((values - low) / (high - low), np.ones(len(values)), count)
    return low + (high - low) * (np.array(shares) if shares else np.linspace(0, 1, count))
