"""Telling a rating or a score from a set of classes."""

from typing import Any

import numpy as np
import pandas as pd

from voicepath.errors import ManifestError

MOST_CLASSES = 10
_NUMERIC = ("integer", "floating", "mixed-integer-float", "decimal")


def holds_numbers(values: Any) -> bool:
    """Whether a column holds numbers rather than classes: it is numeric, and has more than 10 distinct values.

    Missing values do not count. Text is never numeric, even if it spells numbers. A categorical column is judged by
    the values in it.
    """
    return is_numeric(values) and _known(values).nunique() > MOST_CLASSES


def is_numeric(values: Any) -> bool:
    """Whether every value that is not missing is a number, whatever the column's dtype. True and False are not."""
    return pd.api.types.infer_dtype(_known(values)) in _NUMERIC


def _known(values: Any) -> pd.Series:
    return pd.Series(np.asarray(values, dtype=object).ravel()).dropna()


def is_higher(ratings: np.ndarray) -> np.ndarray:
    """Which ratings are in the higher half. Equal ones stay together, so the halves are only as even as ties allow."""
    median = np.median(ratings)
    return min(ratings > median, ratings >= median, key=lambda side: abs(side.mean() - 0.5))


def check_holds_classes(labels: Any, name: str = "y") -> None:
    """Refuse a rating or a score that was given in place of classes."""
    if holds_numbers(labels):
        raise ManifestError(
            f"{name!r} holds {pd.Series(np.ravel(labels)).nunique()} distinct numbers, which would each be a class. To "
            "predict the number, use make_regressor with target=, or --target. If they are codes, write them as words."
        )
