"""Contributions that add up to a model's outputs, and the two ways in which a model passes them on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

Link = Callable[[np.ndarray], np.ndarray]
"""A function from one row of numbers to another, such as a softmax, applied to each row of an array."""
_POINTS_ON_A_LINK, _STEP = 16, 1e-6


@dataclass(frozen=True)
class Credit:
    """`baseline` has the shape (rows, outputs), and `parts` (rows, features, outputs). Together they are the outputs.

    A row that cannot be scored has NaN for its baseline. A regressor has one output. `values` holds the features' own
    values by row number, for those that were measured and not used too.
    """

    names: pd.Index
    parts: np.ndarray
    baseline: np.ndarray
    values: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def of_columns(cls, names: Sequence[Any] | np.ndarray, parts: np.ndarray, baseline: Any) -> Credit:
        """Columns with one name, such as those pooled from one track, are one feature."""
        codes, features = pd.factorize(pd.Series(names, dtype=object))
        pooling = selection(codes, np.arange(len(codes)), (len(features), len(codes)))
        pooled = _times(pooling, parts.swapaxes(0, 1)).swapaxes(0, 1)
        return cls(features, pooled, baseline + np.zeros((len(parts), parts.shape[2])))

    @classmethod
    def of_nothing(cls, outputs: np.ndarray) -> Credit:
        """Outputs that no feature moves."""
        return cls(pd.Index([], dtype=object), np.zeros((len(outputs), 0, outputs.shape[1])), outputs)

    @property
    def outputs(self) -> np.ndarray:
        return self.baseline + self.parts.sum(axis=1)

    @property
    def scored(self) -> np.ndarray:
        return ~np.isnan(self.baseline).any(axis=1)

    def of_rows(self, rows: slice) -> Credit:
        return Credit(self.names, self.parts[rows], self.baseline[rows], self.values.iloc[rows].reset_index(drop=True))

    def times(self, matrix: np.ndarray) -> Credit:
        """The credit for `outputs @ matrix`."""
        return replace(self, parts=self.parts @ matrix, baseline=self.baseline @ matrix)

    def through(self, link: Link) -> Credit:
        """The credit for `link(outputs)`: each part times the link's mean slope between the baseline and the outputs.

        With two classes or a rating, that scales all of a row's parts by one factor.
        """
        start = np.nan_to_num(self.baseline, nan=1.0)
        move = self.parts.sum(axis=1)
        slopes = np.mean([_slopes(link, start + t * move) for t in _midpoints(_POINTS_ON_A_LINK)], axis=0)
        missed = link(start + move) - link(start) - np.einsum("ri,rio->ro", move, slopes)
        along = move / np.maximum(np.square(move).sum(axis=1, keepdims=True), 1e-18)
        slopes += along[:, :, None] * missed[:, None, :]
        baseline = np.where(self.scored[:, None], link(start), np.nan)
        return replace(self, parts=self.parts @ slopes, baseline=baseline)

    def summing_to(self, outputs: np.ndarray) -> Credit:
        """The same, with what rounding and integration left over shared among the parts by their size."""
        scored = ~np.isnan(outputs).any(axis=1, keepdims=True)
        residue, sizes = np.nan_to_num(outputs - self.outputs), np.abs(self.parts)
        total = sizes.sum(axis=1)
        parts = self.parts + sizes * (residue / np.where(total > 0, total, np.inf))[:, None]
        baseline = np.where(scored, self.baseline + residue * (total == 0), np.nan)
        return replace(self, parts=parts * scored[:, None], baseline=baseline)


def selection(targets: np.ndarray, sources: np.ndarray, shape: tuple[int, int], weights: Any = 1.0) -> Any:
    """A sparse matrix that adds each source row, times its weight, to its target row."""
    return sparse.csr_array((weights * np.ones(len(targets)), (targets, sources)), shape)


def weighted_sum(terms: Sequence[tuple[Any, Credit]], n_rows: int, n_outputs: int, *, mean: bool = False) -> Credit:
    """The credit for a sum or a mean of outputs, each times a sparse matrix of shape (n_rows, its own rows).

    Rows that were not scored are left out. The features' values are averaged with the same weights.
    """
    every_name = [name for _, credit in terms for name in (*credit.values.columns, *credit.names)]
    names = pd.Index(list(dict.fromkeys(every_name)), dtype=object, tupleize_cols=False)
    parts, baseline = np.zeros((n_rows, len(names), n_outputs)), np.zeros((n_rows, n_outputs))
    values, known = np.zeros((2, n_rows, len(names)))
    total = np.zeros(n_rows)
    for matrix, credit in terms:
        weights = matrix @ sparse.diags_array(credit.scored.astype(float))
        parts[:, names.get_indexer(credit.names)] += _times(weights, credit.parts)
        baseline += weights @ np.nan_to_num(credit.baseline)
        total += weights.sum(axis=1)
        own = credit.values.reindex(index=range(len(credit.parts)), columns=names).to_numpy(float)
        values += weights @ np.nan_to_num(own)
        known += weights @ np.isfinite(own)
    if mean:
        divisor = np.where(total > 0, total, 1)[:, None]
        parts, baseline = parts / divisor[:, None], baseline / divisor
    baseline[total == 0] = np.nan
    return Credit(names, parts, baseline, pd.DataFrame(values / np.where(known > 0, known, np.nan), columns=names))


def unit_quadrature(n_points: int) -> tuple[np.ndarray, np.ndarray]:
    """Gauss and Legendre's points and weights on [0, 1], exact for polynomials of a degree under `2 * n_points`."""
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return (points + 1) / 2, weights / 2


def _times(matrix: Any, array: np.ndarray) -> np.ndarray:
    flat = array.reshape(len(array), array.shape[1] * array.shape[2])
    return (matrix @ flat).reshape(matrix.shape[0], *array.shape[1:])


def _midpoints(n_points: int) -> np.ndarray:
    return (np.arange(n_points) + 0.5) / n_points


def _slopes(link: Link, at: np.ndarray) -> np.ndarray:
    """In the shape (rows, inputs, outputs)."""
    here = link(at)
    return np.stack([(link(at + step) - here) / _STEP for step in _STEP * np.eye(at.shape[1])], axis=1)
