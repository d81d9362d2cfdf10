"""This holds the relation S(object, scene), and gives a picture's membership of each scene."""

from collections.abc import Mapping
from importlib.resources import files
from typing import NamedTuple, Self

import numpy as np
from pydantic import Field

from betimes import fuzzy
from betimes.engine.stored import Degree, Stored

_UNTELLING_WEIGHT = 0.1


class Belonging(NamedTuple):
    """This says how far a picture belongs to one scene, and why."""

    scene: str
    membership: float
    holds: bool
    why: str


class SceneModel(Stored):
    """A scene model is the file that `scene-train` writes."""

    trained_on: str
    threshold: Degree
    scenes: dict[str, dict[str, Degree]] = Field(min_length=1)  # how far each object belongs; unlisted is 0

    @classmethod
    def shipped(cls) -> Self:
        return cls.parse(files("betimes.scenes").joinpath("places.json").read_text("utf-8"), "places.json")

    def classify(self, objects: Mapping[str, float]) -> list[Belonging]:
        """`objects` is a row of R. Scenes come likeliest first, and several may hold.

        The weighted K9 sub-product asks how far what is seen belongs in a scene. An object counts by
        how sure and how telling it is, and K9's overlap term keeps an empty picture out of every scene.
        """
        names = [
            name for name in objects if objects[name] > 0 and any(name in s for s in self.scenes.values())
        ]
        if not names:
            return [Belonging(scene, 0.0, False, "no telling object seen") for scene in self.scenes]
        r = np.array([objects[name] for name in names])
        s = np.array([[column.get(name, 0.0) for column in self.scenes.values()] for name in names])
        weights = r * (s.max(axis=1) - s.mean(axis=1) + _UNTELLING_WEIGHT)
        memberships = fuzzy.sub_product(r, s, fuzzy.goguen, "k9", weights)
        carried = weights[:, None] * fuzzy.goguen(r[:, None], s)
        found = []
        for at, scene in enumerate(self.scenes):
            reasons = [names[row] for row in np.argsort(-carried[:, at])[:3] if carried[row, at] > 0]
            membership = float(memberships[at])
            found.append(
                Belonging(scene, membership, membership >= self.threshold, ", ".join(reasons) or "nothing")
            )
        return sorted(found, key=lambda belonging: -belonging.membership)
