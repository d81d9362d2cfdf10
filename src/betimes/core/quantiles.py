"""This takes quantiles of small arrays, on which NumPy spends most of its time getting ready."""

import numpy as np

from betimes.core.types import Image


def quantile(values: Image, share: float = 0.5) -> float:
    rank = round(share * (values.size - 1))
    return float(np.partition(values, rank, axis=None)[rank])
