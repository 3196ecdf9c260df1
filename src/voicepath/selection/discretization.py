"""Supervised discretisation by the minimum description length rule (Fayyad and Irani 1993)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from voicepath.audio.signals import blocks
from voicepath.compiling import njit

exact_kernel = njit(cache=True, nogil=True)  # no reordering of sums: ties between cut points must fall as in Weka


class Bins(NamedTuple):
    """Each value's bin, in shape (features, rows), and each feature's number of bins. NaN's bin follows the last."""

    codes: np.ndarray
    counts: np.ndarray


def discretize(X: np.ndarray, y: np.ndarray) -> Bins:
    """Cut each column where that pays for itself in describing `y`, which holds class numbers from 0."""
    codes, counts = np.empty(X.shape[::-1], np.int16), np.empty(X.shape[1], np.int64)
    n_log_n = xlogy(np.arange(len(X) + 1.0), np.arange(len(X) + 1.0))
    for block in blocks(X.shape[1], 256):
        columns = np.ascontiguousarray(X[:, block].T, dtype=float)
        missing = np.isnan(columns)
        columns = np.where(missing, np.inf, columns)  # NumPy sorts far faster with no NaN
        _code(columns, np.argsort(columns), len(X) - missing.sum(axis=1), y, n_log_n, codes[block], counts[block])
    return Bins(codes, counts)


@exact_kernel
def _code(
    columns: np.ndarray,
    orders: np.ndarray,
    n_known: np.ndarray,
    y: np.ndarray,
    n_log_n: np.ndarray,
    codes: np.ndarray,
    counts: np.ndarray,
) -> None:
    n_classes = y.max() + 1
    for feature in range(len(columns)):
        order, known = orders[feature], n_known[feature]
        values, labels = columns[feature][order], y[order]
        opens_bin = np.zeros(len(order) + 1, np.int16)
        pending = [(0, known)]
        while pending:
            first, stop = pending.pop()
            cut = _accepted_cut(values[first:stop], labels[first:stop], n_classes, n_log_n)
            if cut:
                opens_bin[first + cut] = 1
                pending.append((first, first + cut))
                pending.append((first + cut, stop))
        counts[feature] = opens_bin.sum() + 1
        opens_bin[known] = 1
        code = 0
        for position in range(len(order)):
            code += opens_bin[position]
            codes[feature, order[position]] = code


@exact_kernel
def _accepted_cut(values: np.ndarray, labels: np.ndarray, n_classes: int, n_log_n: np.ndarray) -> int:
    """How many sorted values lie below the best cut, or 0 if the rule rejects it."""
    n = len(values)
    if n < 2:
        return 0
    whole = np.bincount(labels, minlength=n_classes)
    below, prior = np.zeros(n_classes, np.int64), _entropy(whole, n_log_n)
    best, best_entropy, n_candidates = 0, prior, 0
    for size in range(1, n):
        below[labels[size - 1]] += 1
        if values[size - 1] < values[size]:
            n_candidates += 1
            total = 0.0
            for k in range(n_classes):
                total += n_log_n[below[k]]
            total -= n_log_n[size]
            for k in range(n_classes):
                total += n_log_n[whole[k] - below[k]]
            entropy = -(total - n_log_n[n - size]) / (n * math.log(2))
            if entropy < best_entropy:
                best, best_entropy = size, entropy
    if best == 0:
        return 0
    left = np.bincount(labels[:best], minlength=n_classes)
    right = whole - left
    sides = np.count_nonzero(left) * _entropy(left, n_log_n) + np.count_nonzero(right) * _entropy(right, n_log_n)
    delta = math.log2(3.0 ** np.count_nonzero(whole) - 2) - (np.count_nonzero(whole) * prior - sides)
    # Weka's "better encoding" charges for the cuts that were possible, not for every gap between rows.
    return best if prior - best_entropy > (math.log2(n_candidates) + delta) / n else 0


@exact_kernel
def _entropy(counts: np.ndarray, n_log_n: np.ndarray) -> float:
    return (n_log_n[counts.sum()] - n_log_n[counts].sum()) / (counts.sum() * math.log(2))
