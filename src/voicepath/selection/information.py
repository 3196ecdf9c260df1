"""Information shared between discretised variables, with missing values spread in proportion, as Weka spreads them."""

import math

import numpy as np

from voicepath.selection.discretization import Bins, exact_kernel


def information_gains(bins: Bins, y: np.ndarray) -> np.ndarray:
    """H(class) - H(class | bin) for each feature, in bits."""
    return _shared_information(bins.codes, bins.counts, y.astype(np.int16), int(y.max()) + 1)[0]


def symmetrical_uncertainties(bins: Bins, codes: np.ndarray, count: int) -> np.ndarray:
    """2 I(a; b) / (H(a) + H(b)) of each feature with one variable, rounded to single precision as Weka stores it."""
    information, entropies = _shared_information(bins.codes, bins.counts, codes.astype(np.int16), int(count))
    uncertainty = np.divide(2 * information, entropies, out=np.zeros(len(information)), where=information > 0)
    return np.where(uncertainty < 1e-6, 0, uncertainty).astype(np.float32).astype(float)


@exact_kernel
def _shared_information(
    codes: np.ndarray, counts: np.ndarray, other: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray]:
    """For each feature, its mutual information with `other` and the sum of their two entropies."""
    information, entropies = np.zeros(len(codes)), np.zeros(len(codes))
    if len(codes) == 0:
        return information, entropies
    # With a mask for each value of `other`, each cell of the table is a count that vectorises.
    masks = (other == np.arange(width + 1).reshape(-1, 1)).astype(np.int16)
    sizes = masks.sum(axis=1)
    table = np.empty((counts.max() + 1, width + 1))
    for feature in range(len(codes)):
        height, row = counts[feature], codes[feature]
        if height < 2:
            continue
        for j in range(width + 1):
            mask, left = masks[j], sizes[j]
            for i in range(height):
                count, code = np.int32(0), np.int16(i)
                if left:
                    for n in range(len(row)):
                        count = np.int32(count + (mask[n] & (row[n] == code)))
                table[i, j] = count
                left -= count
            table[height, j] = left
        if table[height].sum() > 0 or sizes[width] > 0:
            _spread_missing(table[: height + 1])
        information[feature], entropies[feature] = _entropies(table[:height, :width])
    return information, entropies


@exact_kernel
def _spread_missing(table: np.ndarray) -> None:
    """Share out the last row and column, which count missing values, over the other cells."""
    rows, columns, known = table.sum(axis=1)[:-1], table.sum(axis=0)[:-1], table[:-1, :-1].sum()
    for i in range(len(rows)):
        for j in range(len(columns)):
            both = table[i, j] / known * table[-1, -1] if known else 0.0
            table[i, j] += rows[i] / rows.sum() * table[-1, j] + columns[j] / columns.sum() * table[i, -1] + both


@exact_kernel
def _entropies(table: np.ndarray) -> tuple[float, float]:
    total = rows = columns = cells = 0.0
    for i in range(table.shape[0]):
        size = 0.0
        for j in range(table.shape[1]):
            size += table[i, j]
            cells += _n_log_n(table[i, j])
        rows += _n_log_n(size)
        total += size
    for j in range(table.shape[1]):
        size = 0.0
        for i in range(table.shape[0]):
            size += table[i, j]
        columns += _n_log_n(size)
    whole, scale = _n_log_n(total), total * math.log(2)
    return max((whole + cells - rows - columns) / scale, 0.0), (2 * whole - rows - columns) / scale


@exact_kernel
def _n_log_n(count: float) -> float:
    return count * math.log(count) if count > 0 else 0.0
