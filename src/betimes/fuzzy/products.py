"""These Bandler-Kohout products of R (..., terms) and S (terms, columns) give (..., columns)."""

from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from betimes.fuzzy.implications import Degrees, Implication, kleene_dienes, lukasiewicz

Structure = Literal["harsh", "mean", "de-baets-kerre", "k7", "k9"]
STRUCTURES: tuple[Structure, ...] = get_args(Structure)
WEIGHTED_STRUCTURES = ("mean", "k7", "k9")  # the others take a minimum


def sub_product(
    r: ArrayLike,
    s: ArrayLike,
    implication: Implication = lukasiewicz,
    structure: Structure = "harsh",
    weights: ArrayLike | None = None,
) -> Degrees:
    """How far each row of R is contained in each column of S.

    `weights`, (terms,) or (terms, columns), turn the mean of "mean", "k7" and "k9" into a weighted one.
    """
    rows, columns = _relations(r, s)
    return infer(implication(rows, columns), rows, columns, structure, weights)


def super_product(
    r: ArrayLike,
    s: ArrayLike,
    implication: Implication = lukasiewicz,
    structure: Structure = "harsh",
    weights: ArrayLike | None = None,
) -> Degrees:
    """How far each row of R contains each column of S."""
    return sub_product(r, s, lambda p, q: implication(q, p), structure, weights)


def square_product(
    r: ArrayLike,
    s: ArrayLike,
    implication: Implication = lukasiewicz,
    structure: Structure = "harsh",
    weights: ArrayLike | None = None,
) -> Degrees:
    """How far each row of R equals each column of S."""
    return sub_product(
        r, s, lambda p, q: np.minimum(implication(p, q), implication(q, p)), structure, weights
    )


def interval(
    r: ArrayLike, s: ArrayLike, structure: Structure = "harsh", weights: ArrayLike | None = None
) -> tuple[Degrees, Degrees]:
    """Lower (Kleene-Dienes) and upper (Łukasiewicz) bounds of the sub-product."""
    return sub_product(r, s, kleene_dienes, structure, weights), sub_product(
        r, s, lukasiewicz, structure, weights
    )


def infer(
    implied: Degrees, rows: Degrees, columns: Degrees, structure: Structure, weights: ArrayLike | None = None
) -> Degrees:
    """Join degrees of implication (..., terms, columns) over the terms. `rows` is (..., terms, 1)."""
    if structure not in STRUCTURES:
        raise ValueError(f"unknown structure {structure!r}; choose from {', '.join(STRUCTURES)}")
    if structure not in WEIGHTED_STRUCTURES:
        if weights is not None:
            raise ValueError(f"the {structure} structure takes a minimum, which has no weights")
        joined = implied.min(axis=-2)
    elif weights is None:
        joined = implied.mean(axis=-2)
    else:
        shares = np.asarray(weights, dtype=float).reshape(len(columns), -1)
        joined = np.einsum("...tc,tc->...c", implied, shares) / np.einsum("tc->c", shares)
    # An empty row is contained in everything, so these three also ask that R and S overlap.
    match structure:
        case "de-baets-kerre":
            return np.minimum(joined, np.minimum(rows, columns).max(axis=-2))
        case "k7":
            return np.minimum(joined, np.maximum(0, rows + columns - 1).sum(axis=-2))
        case "k9":
            return np.minimum(joined, np.minimum(rows, columns).sum(axis=-2))
    return joined


def join(
    implied: Degrees, rows: Degrees, columns: Degrees, weights: Degrees, structure: Structure
) -> Degrees:
    """Join as `infer` does, but leave out the weights of a structure that takes a minimum."""
    return infer(implied, rows, columns, structure, weights if structure in WEIGHTED_STRUCTURES else None)


def _relations(r: ArrayLike, s: ArrayLike) -> tuple[Degrees, Degrees]:
    rows, columns = np.asarray(r, dtype=float), np.asarray(s, dtype=float)
    if columns.ndim != 2 or rows.shape[-1:] != columns.shape[:1]:
        raise ValueError(
            f"R must be (..., terms) and S (terms, columns), not {rows.shape} and {columns.shape}"
        )
    if not all(((relation >= 0) & (relation <= 1)).all() for relation in (rows, columns)):
        raise ValueError("R and S must hold degrees between 0 and 1")
    return rows[..., None], columns
