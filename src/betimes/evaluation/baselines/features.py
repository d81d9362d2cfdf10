"""Several methods first prepare their rows in these ways."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from betimes.core.types import Floats, Ints
from betimes.evaluation.baselines.baseline import Segment, class_count

_MOST_ROWS, _MOST_DEVIATIONS = 4000, 4
PROJECTIONS = ("pca", "lda")
_COMPONENTS = 16


def labelled_rows(segments: Sequence[Segment]) -> tuple[Floats, Ints]:
    """Thinned evenly, so that no class has more than its share of a few thousand."""
    count, rows, labels = class_count(segments), [], []
    for label in range(count):
        own = np.concatenate([segment.rows for segment in segments if segment.label == label])
        rows.append(own[np.linspace(0, len(own) - 1, min(len(own), _MOST_ROWS // count)).astype(int)])
        labels += [label] * len(rows[-1])
    return np.concatenate(rows), np.array(labels)


def standardiser(rows: Floats) -> Callable[[Floats], Floats]:
    """An unknown cue becomes its median, and a flag."""
    imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
    tamer = FunctionTransformer(lambda values: values.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS))
    return make_pipeline(imputer, StandardScaler(), tamer).fit(rows).transform


def projection(segments: Sequence[Segment], kind: str) -> Callable[[Floats], Floats]:
    """To a few dimensions: those of most variance, or those that best part the classes."""
    rows, labels = labelled_rows(segments)
    standard = standardiser(rows)
    rows = standard(rows)
    if kind == "pca":
        axes = PCA(min(_COMPONENTS, *rows.shape), random_state=0).fit(rows).components_.T
    else:
        jittered = rows + np.random.default_rng(0).normal(0, 0.3, rows.shape)  # a ridge
        axes = LinearDiscriminantAnalysis().fit(jittered, labels).scalings_
    return lambda values: standard(values) @ axes


def class_scores(classifier: Any, rows: Floats) -> Floats:
    """(rows, classes) from a classifier of scikit-learn's. An SVM must give its contests one against one."""
    if hasattr(classifier, "predict_proba"):
        return classifier.predict_proba(rows)
    # An SVM's votes come in steps, which hide how sure it is. Each class's closest contest does not.
    count = len(classifier.classes_)
    margins = classifier.decision_function(rows).reshape(len(rows), -1) * (-1 if count == 2 else 1)
    contests, (first, second) = np.full((len(rows), count, count), np.inf), np.triu_indices(count, 1)
    contests[:, first, second], contests[:, second, first] = margins, -margins
    return contests.min(axis=2)
