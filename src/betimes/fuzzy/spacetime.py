"""This adds time to any implication, as one more dimension."""

import numpy as np
from numpy.typing import ArrayLike

from betimes.fuzzy.implications import Degrees, Implication


class SpaceTime:
    """This computes J(t) = k I(p(t), q) + (1 - k) J(t - dt), with k = 1 - exp(-dt / tau).

    J starts at `start`, the level of no evidence. One step counts for at most `max_step` seconds, so
    that a single frame after a gap cannot carry a decision. With tau 0 it is the plain implication.
    """

    def __init__(
        self, implication: Implication, tau: ArrayLike, start: ArrayLike, max_step: float = 0.2
    ) -> None:
        self._implication = implication
        self._has_memory, self._tau = np.greater(tau, 0), np.maximum(tau, 1e-12)
        self._max_step = max_step
        self.degrees: Degrees = np.asarray(start, dtype=float)

    def __call__(self, p: Degrees, q: Degrees, dt: float) -> Degrees:
        step = min(dt, self._max_step)
        kept = np.exp(-step / self._tau) * self._has_memory
        implied = self._implication(p, q)
        self.degrees = implied + kept * (self.degrees - implied)
        return self.degrees
