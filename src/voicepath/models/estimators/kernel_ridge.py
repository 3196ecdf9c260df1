"""Weighted kernel ridge regression with a free intercept, and what it predicts for each speaker who is left out."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg

from voicepath.audio.signals import blocks

_JITTER = 1e-5  # above the rounding of a kernel in single precision
_BLOCK_ROWS = 4096


class RidgeFit(NamedTuple):
    """A prediction is `kernel @ dual + offset`. `left_out` has it for each row from a fit without the row's speaker."""

    dual: np.ndarray
    offset: np.ndarray
    left_out: np.ndarray


def exact_ridge(
    kernel: np.ndarray, targets: np.ndarray, weights: np.ndarray, ridge: float, people: np.ndarray
) -> RidgeFit:
    """The fit on the kernel between all the rows, which it overwrites.

    Leaving rows out of a ridge fit needs no refit: their residuals are the dual weights times the inverse of their own
    block of the inverse matrix.
    """
    kernel[np.diag_indices_from(kernel)] += ridge / weights
    root = linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)[0]
    inverse = linalg.lapack.dpotri(root, overwrite_c=True)[0]  # only its upper triangle is filled
    row_sums = linalg.blas.dsymv(1, inverse, np.ones(len(inverse)))
    offset = row_sums @ targets / row_sums.sum()
    dual = linalg.blas.dsymm(1, inverse, targets - offset)
    residuals = np.empty_like(dual)
    for rows in _rows_of_speakers(people):
        down, across = rows[:, :, None], rows[:, None, :]
        own = (
            inverse[np.minimum(down, across), np.maximum(down, across)]
            - row_sums[down] * row_sums[across] / row_sums.sum()
        )
        residuals[rows] = np.linalg.solve(own + 1e-12 * np.eye(rows.shape[1]), dual[rows])
    return RidgeFit(dual, offset, targets - residuals)


def low_rank_ridge(
    kernel: np.ndarray,
    between_centres: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    ridge: float,
    people: np.ndarray,
    tested: np.ndarray,
) -> RidgeFit:
    """The best fit that is a sum of kernels on some centres (Nyström's method). Its cost is linear in the rows.

    `kernel` has the shape (rows, centres). Only the speakers of the `tested` rows are left out in turn.
    """

    def design(rows: np.ndarray | slice) -> np.ndarray:
        return np.pad(kernel[rows].astype(float), ((0, 0), (0, 1)), constant_values=1)  # the last is the intercept's

    normal = linalg.block_diag(ridge * (between_centres + _JITTER * np.eye(len(between_centres))), 0)
    moments = np.zeros((len(normal), targets.shape[1]))
    for block in blocks(len(kernel), _BLOCK_ROWS):
        root_weights = np.sqrt(weights[block])[:, None]
        weighted = design(block) * root_weights
        normal += weighted.T @ weighted
        moments += weighted.T @ (targets[block] * root_weights)
    normal[np.diag_indices_from(normal)] *= 1 + 1e-12
    root = linalg.cholesky(normal, lower=True)
    solution = linalg.cho_solve((root, True), moments)

    # A speaker's residuals grow by the inverse of one less their own block of the hat matrix.
    left_out = np.empty((len(tested), targets.shape[1]))
    for places in _rows_of_speakers(people[tested]):
        rows = tested[places]
        inputs = design(rows.ravel())
        residuals = targets[rows] - (inputs @ solution).reshape(*rows.shape, -1)
        whitened = linalg.solve_triangular(root, inputs.T, lower=True).T.reshape(*rows.shape, -1)
        hat = whitened @ whitened.transpose(0, 2, 1) * weights[rows][:, None, :]
        left_out[places] = targets[rows] - np.linalg.solve((1 + 1e-12) * np.eye(rows.shape[1]) - hat, residuals)
    return RidgeFit(solution[:-1], solution[-1], left_out)


def _rows_of_speakers(people: np.ndarray) -> Iterator[np.ndarray]:
    """Row numbers in shape (speakers, rows), for speakers who have equally many, so that they are solved together."""
    speaker = pd.factorize(people)[0]
    order = np.argsort(speaker, kind="stable")
    sizes = np.bincount(speaker)[speaker[order]]
    for size in np.unique(sizes):
        rows = order[sizes == size].reshape(-1, size)
        yield from (rows[block] for block in blocks(len(rows), max(_BLOCK_ROWS // size, 1)))
