"""Features as standard normal scores, so that each counts alike in a distance."""

import warnings

import numpy as np
from scipy.special import ndtri

WIDEST_RANKED = 800
_QUANTILES, _LARGEST_Z = 200, 4.0
_SCORE_OF_RANK = ndtri((np.arange(2 * _QUANTILES + 1) + 1) / (2 * _QUANTILES + 2)).astype(np.float32)


def learn_scaling(values: np.ndarray) -> np.ndarray:
    """Rows of quantiles, for measures with long tails; or for a wide embedding, which has none, its mean and SD."""
    if values.shape[1] > WIDEST_RANKED:
        return _mean_and_sd(values)
    ordered, counts = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    return np.take_along_axis(ordered, (np.outer(np.arange(_QUANTILES) + 0.5, counts) / _QUANTILES).astype(int), axis=0)


def normal_scores(values: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """The scores in single precision, with 0 for what is missing or never varied."""
    if len(scaling) == 2:
        mean, sd = scaling
        scores = values - mean
        scores /= np.where(sd > 1e-6, sd, np.inf)
        np.clip(scores, -_LARGEST_Z, _LARGEST_Z, out=scores)
        scores[np.isnan(scores)] = 0
    else:
        pairs = zip(np.ascontiguousarray(scaling.T), np.ascontiguousarray(values.T), strict=True)
        ranks = [knots.searchsorted(column) + knots.searchsorted(column, "right") for knots, column in pairs]
        scores = np.where(np.isfinite(values) & (scaling[0] < scaling[-1]), _SCORE_OF_RANK[np.transpose(ranks)], 0)
    return np.ascontiguousarray(scores, np.float32)


def _mean_and_sd(values: np.ndarray) -> np.ndarray:
    missing = np.isnan(values)
    if not missing.any():
        return np.array([values.mean(axis=0), values.std(axis=0)])
    known = values[~missing.all(axis=1)]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column that is never measured stays NaN
        return np.array([np.nanmean(known, axis=0), np.nanstd(known, axis=0)])
