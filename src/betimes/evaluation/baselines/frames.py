"""These methods classify single frames of our cues."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from sklearn.ensemble import ExtraTreesClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from betimes.evaluation.baselines.baseline import Baseline, Predictor, Segment
from betimes.evaluation.baselines.features import class_scores, labelled_rows, standardiser


def fit_frames(new: Callable[[Any, int], Any], segments: Sequence[Segment]) -> Callable[[Any], Predictor]:
    """`new` makes a classifier from a setting and the number of rows."""
    rows, labels = labelled_rows(segments)
    standard = standardiser(rows)

    def predictor(setting: Any) -> Predictor:
        classifier = new(setting, len(rows)).fit(standard(rows), labels)
        return lambda values: class_scores(classifier, standard(values))

    return predictor


def _neighbours(count: int, rows: int) -> Any:
    return KNeighborsClassifier(min(count, rows), weights="distance")


def svm(cost: float, _: int) -> Any:
    return SVC(C=cost, class_weight="balanced", decision_function_shape="ovo")


def _trees(leaf: int, _: int) -> Any:
    return ExtraTreesClassifier(150, min_samples_leaf=leaf, class_weight="balanced", random_state=0)


BASELINES = [
    Baseline("knn", "Frame classifiers", partial(fit_frames, _neighbours), (5, 15, 45)),
    Baseline("svm", "Frame classifiers", partial(fit_frames, svm), (0.3, 3, 30)),
    Baseline("trees", "Frame classifiers", partial(fit_frames, _trees), (1, 4)),
]
