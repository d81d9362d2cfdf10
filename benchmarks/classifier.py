"""`BKClassifier` beside three others on scikit-learn's bundled sets: python -m benchmarks.classifier

Each figure is the mean accuracy of five stratified folds, repeated three times. Nothing is tuned.
"""

import json

import numpy as np
from sklearn import datasets
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from betimes.fuzzy import BKClassifier

SETS = ("iris", "wine", "breast_cancer", "digits")
METHODS = {
    "BKClassifier": BKClassifier(),
    "logistic regression": make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)),
    "SVM": make_pipeline(StandardScaler(), SVC()),
    "extra trees": ExtraTreesClassifier(random_state=0),
}


def accuracies(repeats: int = 3) -> dict[str, list[float]]:
    folds = RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0)
    tables = [getattr(datasets, f"load_{name}")(return_X_y=True) for name in SETS]
    return {
        name: [100 * cross_val_score(method, *table, cv=folds).mean() for table in tables]
        for name, method in METHODS.items()
    }


def points_behind(figures: dict[str, list[float]]) -> float:
    """Return how far it is behind whichever method is best on each set, on average."""
    return float(np.mean(np.max(list(figures.values()), axis=0) - figures["BKClassifier"]))


if __name__ == "__main__":
    found = accuracies()
    for method, row in found.items():
        print(json.dumps({"method": method} | dict(zip(SETS, np.round(row, 1).tolist(), strict=True))))
    print(json.dumps({"points_behind_the_best": round(points_behind(found), 2)}))
