"""Summaries of series that may hold NaN, and that may be empty."""

from typing import Any

import numpy as np

_QUANTILES = {"median": 0.5, "p10": 0.1, "p90": 0.9}
WORDS = {"mean": "Mean", "sd": "SD", "median": "Median", "p10": "10th percentile", "p90": "90th percentile"}


def summarize(values: np.ndarray, statistic: str = "mean") -> Any:
    """A statistic of the finite values in a series, or in each column of a table. NaN where there are too few."""
    if len(values) == 0:
        return np.full(values.shape[1:], np.nan)[()]
    is_finite = np.isfinite(values)
    counts = is_finite.sum(axis=0)
    if statistic in _QUANTILES:  # NumPy's nanquantile is slow on many short columns
        ordered = np.sort(np.where(is_finite, values, np.nan), axis=0)
        places = np.asarray(_QUANTILES[statistic] * np.maximum(counts - 1, 0))[None]
        below, above = (np.take_along_axis(ordered, side(places).astype(int), axis=0) for side in (np.floor, np.ceil))
        return (below + places % 1 * (above - below))[0]
    with np.errstate(invalid="ignore"):
        mean = np.where(is_finite, values, 0).sum(axis=0) / counts
        if statistic == "mean":
            return mean
        return np.sqrt(np.square(np.where(is_finite, values - mean, 0)).sum(axis=0) / np.maximum(counts - 1, 0))
