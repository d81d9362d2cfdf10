"""Each of these gives the degree to which p implies q. Both are in 0..1, and broadcast together."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Degrees = NDArray[np.floating[Any]]
Implication = Callable[[Degrees, Degrees], Degrees]


def lukasiewicz(p: Degrees, q: Degrees) -> Degrees:
    return np.minimum(1.0, 1 - p + q)


def kleene_dienes(p: Degrees, q: Degrees) -> Degrees:
    return np.maximum(1.0 - p, q)


def reichenbach(p: Degrees, q: Degrees) -> Degrees:
    return 1.0 - p * (1 - q)


def yager(p: Degrees, q: Degrees) -> Degrees:
    return np.float_power(q, p)


def early_zadeh(p: Degrees, q: Degrees) -> Degrees:
    return np.maximum(np.minimum(p, q), 1.0 - p)


def willmott(p: Degrees, q: Degrees) -> Degrees:
    return np.minimum(kleene_dienes(p, q), np.maximum(np.maximum(p, 1 - q), np.minimum(1 - p, q)))


def godel(p: Degrees, q: Degrees) -> Degrees:
    return np.where(p <= q, 1.0, q)


def goguen(p: Degrees, q: Degrees) -> Degrees:
    return np.where(p <= q, 1.0, q / np.where(p <= q, 1.0, p))


def modified_gaines(p: Degrees, q: Degrees) -> Degrees:
    return np.minimum(goguen(p, q), goguen(1 - q, 1 - p))


def standard_strict(p: Degrees, q: Degrees) -> Degrees:
    return np.where(p <= q, 1.0, 0.0)


def standard_sharp(p: Degrees, q: Degrees) -> Degrees:
    return np.where((p < 1) | (q == 1), 1.0, 0.0)


IMPLICATIONS: dict[str, Implication] = {
    implication.__name__.replace("_", "-"): implication
    for implication in (
        lukasiewicz,
        kleene_dienes,
        reichenbach,
        yager,
        early_zadeh,
        willmott,
        godel,
        goguen,
        modified_gaines,
        standard_strict,
        standard_sharp,
    )
}


def hyphenated(typed: object) -> str:
    """Return a name as it is listed, however its words were joined or capitalised."""
    return "-".join(str(typed).lower().replace("_", " ").split())
