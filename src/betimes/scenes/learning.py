"""Learn S(object, scene) from labelled pictures, and score it by alpha-evaluation."""

from collections.abc import Sequence, Set
from statistics import fmean
from typing import NamedTuple

import numpy as np

from betimes.core.errors import BetimesError
from betimes.scenes.model import SceneModel

_LEAST_BELONGING = 0.05
_THRESHOLDS = np.linspace(0.3, 0.95, 14).round(2).tolist()


class Picture(NamedTuple):
    """A picture is its objects' degrees and its true scenes."""

    objects: dict[str, float]
    scenes: frozenset[str]


def alpha_score(
    truth: Set[str], said: Set[str], alpha: float = 1.0, beta: float = 1.0, gamma: float = 1.0
) -> float:
    """Boutell's score of one picture. `beta` prices a missed scene, and `gamma` a false one."""
    if not truth | said:
        return 1.0
    base = 1 - (beta * len(truth - said) + gamma * len(said - truth)) / len(truth | said)
    return base**alpha if base > 0 else 0.0


def scenes_of(model: SceneModel, picture: Picture) -> set[str]:
    return {belonging.scene for belonging in model.classify(picture.objects) if belonging.holds}


def fit_scenes(pictures: Sequence[Picture]) -> SceneModel:
    """An object belongs fully where it is commonest, and elsewhere in proportion."""
    scenes = sorted({scene for picture in pictures for scene in picture.scenes})
    objects = sorted({name for picture in pictures for name in picture.objects})
    if len(scenes) < 2 or not objects:
        raise BetimesError(
            "learning scenes needs pictures of at least two kinds of place, with objects in them"
        )
    r = np.array([[picture.objects.get(name, 0.0) for name in objects] for picture in pictures])
    # A picture of two scenes says half as much about each.
    labelled = np.array([[(scene in p.scenes) / max(len(p.scenes), 1) for scene in scenes] for p in pictures])
    how_common = r.T @ labelled / labelled.sum(axis=0)
    s = (how_common / np.maximum(how_common.max(axis=1, keepdims=True), 1e-9)).round(2)
    columns = {
        scene: {
            name: degree
            for name, degree in zip(objects, column.tolist(), strict=True)
            if degree >= _LEAST_BELONGING
        }
        for scene, column in zip(scenes, s.T, strict=True)
    }
    model = SceneModel(trained_on=f"{len(pictures)} pictures", threshold=0.5, scenes=columns)
    classified = [model.classify(picture.objects) for picture in pictures]
    scores = [
        fmean(
            alpha_score(picture.scenes, {each.scene for each in found if each.membership >= threshold})
            for picture, found in zip(pictures, classified, strict=True)
        )
        for threshold in _THRESHOLDS
    ]
    best = [threshold for threshold, score in zip(_THRESHOLDS, scores, strict=True) if score == max(scores)]
    return model.model_copy(update={"threshold": best[len(best) // 2]})
