"""Tests on measures. A person counts once in each."""

import warnings

import numpy as np
import pandas as pd
from scipy import stats


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values adjusted for several comparisons by Holm's method. NaN stays NaN, and does not count as a test."""
    adjusted, n_tests = np.full(len(p_values), np.nan), int(np.isfinite(p_values).sum())
    order = np.argsort(p_values)[:n_tests]
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(n_tests, 0, -1))
    return np.minimum(adjusted, 1)


def false_discovery(p_values: np.ndarray) -> np.ndarray:
    """Benjamini-Hochberg q-values. NaN stays NaN, and does not count as a test."""
    q, known = np.full(len(p_values), np.nan), np.isfinite(p_values)
    q[known] = stats.false_discovery_control(p_values[known])
    return q


def effects(table: pd.DataFrame, is_patient: np.ndarray, speakers: np.ndarray, *, paired: bool = False) -> pd.DataFrame:
    """For each column, over speakers' means: Hedges' g of patients against controls, its direction, p and q.

    The test is Mann-Whitney's, without people who are in both classes; in a paired design it is Wilcoxon's.
    """
    patients, controls = (table[side].groupby(speakers[side]).mean() for side in (is_patient, ~is_patient))
    both = patients.index.intersection(controls.index)
    patients, controls = (side.loc[both] if paired else side.drop(both) for side in (patients, controls))
    freedom = patients.count() + controls.count() - 2
    pooled = ((patients.count() - 1) * patients.var() + (controls.count() - 1) * controls.var()) / freedom
    size = (patients.mean() - controls.mean()) / np.sqrt(pooled.where(pooled > 0)) * (1 - 3 / (4 * freedom - 1))
    p = np.full(table.shape[1], np.nan)
    gaps = (patients.isna().any() | controls.isna().any()).to_numpy()
    for columns in (size.notna().to_numpy() & gaps, size.notna().to_numpy() & ~gaps):  # SciPy loops if it sees a NaN
        if columns.any():
            a, b = patients.to_numpy()[:, columns], controls.to_numpy()[:, columns]
            with warnings.catch_warnings(action="ignore"):  # a column with too few values gives NaN
                p[columns] = (stats.wilcoxon if paired else stats.mannwhitneyu)(a, b, nan_policy="omit").pvalue
    direction = np.select([size > 0, size < 0], ["higher", "lower"], "")
    return pd.DataFrame({"effect_size": size, "direction": direction, "p": p, "q": false_discovery(p)})
