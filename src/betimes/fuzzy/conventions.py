"""The estimators take their bases and checks from scikit-learn, and do without where it is not installed."""

from importlib.util import find_spec
from typing import Any

import numpy as np

if find_spec("sklearn"):
    from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
else:
    BaseEstimator, ClassifierMixin, TransformerMixin = (type(name, (), {}) for name in "ABC")
    check_classification_targets = np.asarray

    def check_is_fitted(estimator: Any) -> None:
        if not hasattr(estimator, "n_features_in_"):
            raise ValueError(f"this {type(estimator).__name__} is not fitted yet; call fit first")

    def validate_data(estimator: Any, X: Any, y: Any = None, *, reset: bool = True, **_: Any) -> Any:
        values = np.asarray(X, float)
        if reset:
            estimator.n_features_in_ = values.shape[-1]
            if hasattr(X, "columns"):
                estimator.feature_names_in_ = np.array(X.columns, object)
        if values.shape[1:] != (estimator.n_features_in_,) or (y is not None and len(y) != len(values)):
            raise ValueError(
                f"X is {values.shape}; it needs {estimator.n_features_in_} features, and y a label a row"
            )
        return values if y is None else (values, np.asarray(y))


__all__ = [
    "BaseEstimator",
    "ClassifierMixin",
    "TransformerMixin",
    "check_classification_targets",
    "check_is_fitted",
    "validate_data",
]
