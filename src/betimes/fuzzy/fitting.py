"""Fit columns of S from their errors.

A cue's terms sum to 1, so a linear function of their degrees is, up to scale and offset, the weighted
mean sub-product under Reichenbach's implication. It is fitted by logistic loss, then read as that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array
from scipy.special import expit

from betimes.fuzzy.implications import Degrees as Floats
from betimes.fuzzy.implications import Implication
from betimes.fuzzy.products import WEIGHTED_STRUCTURES, Structure, join
from betimes.fuzzy.terms import Partitions

_OUTER_QUANTILE = 0.04
_LEAST_WEIGHT = 0.01  # of the weightiest cue's; lighter ones are left out
_SCALE_SAMPLE = 400


def place_terms(values: Floats, weights: Floats, count: int) -> list[float] | None:
    """Return evenly spaced peaks over the bulk of one cue's values, or None if it tells nothing."""
    known = ~np.isnan(values) & (weights > 0)
    if not known.any():
        return None
    shares = [_OUTER_QUANTILE, 1 - _OUTER_QUANTILE]
    low, high = np.quantile(values[known], shares, weights=weights[known], method="inverted_cdf")
    return np.linspace(low, high, count).round(4).tolist() if high - low > 1e-3 * count else None


class FittedColumn(NamedTuple):
    """This is one column of S. Its membership is sigmoid(gain (product - midpoint))."""

    s: Floats  # (terms,)
    weights: Floats  # (cues,)
    usual: Floats  # (cues,): the mean implication of each among the column's negatives
    midpoint: float
    gain: float


@dataclass(frozen=True)
class LinearFit:
    """This holds a linear function of a row of R for each column."""

    partitions: Partitions
    coefficients: Floats  # (terms, columns)
    offsets: Floats
    usual: Floats  # (terms, columns): the mean row of R among each column's negatives
    sample: Floats  # some rows of R

    def column(self, index: int, implication: Implication, structure: Structure) -> FittedColumn:
        """Return one of the functions as a column of S, for any implication and structure."""
        cue_of_term, coefficients = self.partitions.cue_of_term, self.coefficients[:, index]
        starts = np.flatnonzero(np.diff(cue_of_term, prepend=-1))
        lowest = np.minimum.reduceat(coefficients, starts)
        ranges = np.maximum.reduceat(coefficients, starts) - lowest + 1e-9
        weights = (ranges / ranges.max()).round(3)
        weights[weights < _LEAST_WEIGHT] = 0
        s = (coefficients - lowest[cue_of_term]) / ranges[cue_of_term]
        if structure not in WEIGHTED_STRUCTURES:
            s = 1 - weights[cue_of_term] * (1 - s)  # a light cue must not be able to set the minimum
        s = np.where(weights[cue_of_term], s.round(3), 1.0)

        r = self.sample[..., None]
        products = join(implication(r, s[:, None]), r, s[:, None], weights[cue_of_term], structure)[:, 0]
        midpoint, gain = _rescaling(products, self.sample @ coefficients + self.offsets[index])
        usual = np.bincount(cue_of_term, implication(self.usual[:, index], s)) / np.bincount(cue_of_term)
        return FittedColumn(s, weights, usual, midpoint, gain)


def fit_linear(
    peaks: Sequence[Sequence[float]],
    values: Floats,
    targets: Floats | NDArray[np.bool_],
    weights: Floats,
    smoothness: float,
    iterations: int = 200,
    directions: Sequence[int] | None = None,
    allowed: NDArray[np.bool_] | None = None,
) -> LinearFit:
    """Fit `values`, (rows, cues), to `targets` of 0 or 1, which like `weights` are (rows, columns).

    A cue with a direction can only raise a column as it goes that way, and when unknown counts for
    no more than its lowest term. So hiding such a cue never raises a membership. `allowed`, (cues, columns),
    says which cues each column may use.
    """
    partitions = Partitions(peaks)
    chunks = np.array_split(values, len(values) // 2000 + 1)
    r = np.concatenate([partitions(chunk).astype(np.float32) for chunk in chunks])
    bases, penalties, floors = zip(
        *map(shape_of, directions or [0] * len(peaks), map(len, peaks), repeat(smoothness)), strict=True
    )
    basis, penalty = csr_array(block_diag(*bases)), csr_array(block_diag(*penalties))
    centre = (weights.sum(axis=1) @ r) / weights.sum()  # centred rows converge much sooner
    wanted, weights = targets.astype(np.float32), weights.astype(np.float32)
    count = targets.shape[1]
    is_free = 1.0 if allowed is None else np.repeat(allowed, [len(each) for each in floors], axis=0)

    def loss(flat: Floats) -> tuple[float, Floats]:
        offsets, coefficients = flat[:count], basis @ flat[count:].reshape(-1, count)
        logits = r @ coefficients.astype(np.float32) + (offsets - centre @ coefficients).astype(np.float32)
        misfit = np.log1p(np.exp(-np.abs(logits))) + np.maximum(logits, 0) - wanted * logits
        errors, pull = weights * (expit(logits) - wanted), penalty @ coefficients
        total = errors.sum(axis=0)
        slope = is_free * (basis.T @ ((errors.T @ r).T - np.outer(centre, total) + pull))
        value = (weights * misfit).sum(dtype=float) + (coefficients * pull).sum() / 2
        return value, np.concatenate([total, slope.ravel()])

    lower = np.repeat(np.concatenate([[-np.inf], *floors]), count)
    bounds = Bounds(lower, np.inf) if np.isfinite(lower).any() else None
    start = np.zeros(len(lower))
    fitted = minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": iterations}
    ).x
    coefficients = basis @ fitted[count:].reshape(-1, count)
    negatives = weights * (1 - wanted)
    usual = r.T @ negatives / np.maximum(negatives.sum(axis=0), 1e-9)
    sample = r[np.linspace(0, len(r) - 1, _SCALE_SAMPLE).astype(int)].astype(float)
    return LinearFit(
        partitions, coefficients, fitted[:count] - centre @ coefficients, usual.clip(0, 1), sample
    )


def shape_of(direction: int, count: int, smoothness: float) -> tuple[Floats, Floats, Floats]:
    """For one cue: free values to coefficients, the penalty on those, and the free values' floors."""
    steps = np.diff(np.eye(count + 1)[:count], axis=0)
    unknown_from_mean = np.append(np.full(count, -1 / count), 1)
    penalty = smoothness * steps.T @ steps + np.outer(unknown_from_mean, unknown_from_mean)
    if not direction:
        return np.eye(count + 1), penalty, np.full(count + 1, -np.inf)
    return np.vstack([np.tri(count)[::direction], np.zeros(count)]), penalty, np.zeros(count)


def _rescaling(products: Floats, logits: Floats) -> tuple[float, float]:
    """The midpoint and gain that best turn one into the other; exact under Reichenbach."""
    spread = max(float(products.std()), 1e-6)
    standard = np.column_stack([(products - products.mean()) / spread, np.ones(len(products))])
    slope, level = np.linalg.lstsq(standard, logits)[0]
    if (standard @ [slope, level] - logits).std() > 0.05:
        # Other operators only resemble the fit, so match them to it where the decision is made.
        def loss(line: Floats) -> tuple[float, Floats]:
            guess = standard @ line
            return np.logaddexp(0, guess).sum() - expit(logits) @ guess, (
                expit(guess) - expit(logits)
            ) @ standard

        slope, level = minimize(loss, [slope, level], jac=True, method="L-BFGS-B", options={"maxiter": 20}).x
    gain = max(round(float(slope) / spread, 2), 0.01)
    return round(float(products.mean() - level / gain), 7), gain
