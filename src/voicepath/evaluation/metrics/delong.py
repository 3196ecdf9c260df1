"""DeLong's test of two AUCs, in which a person counts once."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from voicepath.stats.univariate import placements


class DeLong(NamedTuple):
    """The first AUC less the second, its standard error, and the two-sided p-value."""

    difference: float
    standard_error: float
    p: float


def delong(truth: np.ndarray, first: np.ndarray, second: np.ndarray, speakers: np.ndarray | None = None) -> DeLong:
    """DeLong's paired test of two AUCs, in its clustered form (Obuchowski 1997) where speakers repeat.

    Parameters
    ----------
    truth : ndarray of bool, shape (rows,)
        True for positives.
    first, second : ndarray of shape (rows,) or (repeats, rows)
        Two models' scores, higher for positives. With repeats, they are compared by their mean AUC.
    speakers : ndarray of shape (rows,), optional
        Each row's speaker. By default, each row is a different person.

    Returns
    -------
    difference : float
        The first AUC less the second.
    standard_error : float
        That of the difference.
    p : float
        Two-sided. With a standard error of 0, it is 1 if the AUCs are equal and 0 if not.

    Examples
    --------
    >>> truth = np.array([False, False, False, False, True, True, True, True])
    >>> perfect, poor = np.array([1, 2, 3, 4, 5, 6, 7, 8]), np.array([1, 3, 5, 7, 2, 4, 6, 8])
    >>> test = vp.evaluation.delong(truth, perfect, poor)
    >>> test.difference, round(test.p, 2)
    (0.375, 0.1)
    """
    truth = np.asarray(truth, bool)
    cluster = np.arange(len(truth)) if speakers is None else np.unique(speakers, return_inverse=True)[1]
    gains = _placements(truth, first) - _placements(truth, second)
    difference = gains[truth].mean()
    sums, variance = [], 0.0
    for side in (truth, ~truth):
        sums.append(np.bincount(cluster[side], gains[side] - difference, cluster.max() + 1) / side.sum())
        count = len(np.unique(cluster[side]))
        variance += count / max(count - 1, 1) * sums[-1] @ sums[-1]
    variance += 2 * (cluster.max() + 1) / cluster.max() * sums[0] @ sums[1]
    error = float(np.sqrt(max(variance, 0)))
    p = 2 * stats.norm.sf(abs(difference) / error) if error else difference == 0
    return DeLong(float(difference), error, float(p))


def _placements(truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each row, the share of the other class that it is on the right side of."""
    by_repeat = np.atleast_2d(scores).T
    found = np.empty(by_repeat.shape)
    found[truth], found[~truth] = placements(by_repeat[truth], by_repeat[~truth])
    return found.mean(axis=1)
