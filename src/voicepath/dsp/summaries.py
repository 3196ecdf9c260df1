"""Summaries of series that may hold NaN, and that may be empty."""

from collections.abc import Callable

import numpy as np

_STATISTICS: dict[str, Callable[[np.ndarray], float]] = {
    "mean": np.mean,
    "sd": lambda values: float(np.std(values, ddof=1)) if len(values) > 1 else np.nan,
    "median": np.median,
    "p10": lambda values: float(np.percentile(values, 10)),
    "p90": lambda values: float(np.percentile(values, 90)),
}
WORDS = {"mean": "Mean", "sd": "SD", "median": "Median", "p10": "10th percentile", "p90": "90th percentile"}


def summarize(values: np.ndarray, statistic: str = "mean") -> float:
    """A statistic of the finite values, or NaN if there are none."""
    finite = values[np.isfinite(values)]
    return float(_STATISTICS[statistic](finite)) if len(finite) else np.nan
