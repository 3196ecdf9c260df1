"""The default classifier: kernel ridge experts, each on a mean of kernels over some feature families."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import linalg, optimize
from scipy.special import log_softmax, ndtri, softmax
from sklearn.utils.validation import check_is_fitted

from voicepath.datasets.splits import has_speakers, speakers_of
from voicepath.errors import check_choice, check_range
from voicepath.models.base import ProbabilisticClassifier, balanced_weights

_GAMMA = 0.5  # at the mean squared distance, the kernel is exp(-0.5)
_USUAL_RIDGE = 0.3
_WIDEST_RANKED, _QUANTILES, _LARGEST_Z = 1000, 200, 4.0


class KernelMean(ProbabilisticClassifier):
    """Class-weighted kernel ridge regression on a mean of RBF kernels, so that each family has one vote however wide.

    `experts` maps a name to its `kernels` (patterns that match the start of column names; one named twice counts twice)
    and its `ridge` penalty. The default is one expert with a kernel for each family.

    If the table's index names the speakers, as it does within `make_model` and `evaluate`, each expert's exact
    leave-one-speaker-out error on the training data sets its weight (`expert_weights_`) and calibrates the
    probabilities. Otherwise no split is made, and the experts vote equally.
    """

    def __init__(self, experts: Mapping[str, Mapping[str, Any]] | None = None) -> None:
        self.experts = experts

    def fit(self, X: Any, y: Any) -> Self:
        table = _as_table(X)
        self.columns_ = np.array(table.columns, dtype=str)
        values = table.to_numpy(np.float32)
        measured = np.flatnonzero(~np.isnan(values).all(axis=1))
        self.classes_, codes = np.unique(np.asarray(y)[measured], return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("Training needs measured recordings of two classes or more.")
        experts = self._experts(table.columns)
        self.members_ = {
            pattern: np.flatnonzero(table.columns.str.match(pattern))
            for kernels, _ in experts.values()
            for pattern in kernels
        }
        self.scalings_, self.training_rows_, self.spreads_ = {}, {}, {}
        for pattern, columns in self.members_.items():
            part = values[np.ix_(measured, columns)]
            self.scalings_[pattern] = _learn_scaling(part)
            self.training_rows_[pattern] = rows = _scale(part, self.scalings_[pattern])
            self.spreads_[pattern] = float(2 * rows.var(axis=0).sum()) or 1.0  # the mean squared distance

        people = speakers_of(X)[measured] if has_speakers(X) else np.arange(len(codes))
        targets, weights = np.eye(len(self.classes_))[codes] - 1 / len(self.classes_), balanced_weights(codes)
        self.fits_, held_out = {}, []
        for name, (kernels, ridge) in experts.items():
            dual, offset, left_out = _solve(self._kernel(self.training_rows_, kernels), targets, weights, ridge, people)
            self.fits_[name] = list(kernels), dual, offset
            held_out.append(left_out)
        shares, self.slope_ = np.full(len(experts), 1 / len(experts)), float(len(self.classes_))
        if has_speakers(X):
            errors = np.square(np.array(held_out) - targets).sum(axis=2) @ weights
            log_likelihoods = -len(set(people)) / 2 * np.log(errors + 1e-12)  # for normal errors
            shares = softmax(log_likelihoods)
            self.slope_ = _fit_slope(np.tensordot(shares, held_out, 1), codes, weights)
        self.expert_weights_ = dict(zip(experts, shares.tolist(), strict=True))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities for equally likely classes; NaN for a row with no values."""
        check_is_fitted(self)
        table = _as_table(X)
        if not np.array_equal(np.array(table.columns, dtype=str), self.columns_):
            raise ValueError("The table must have the columns that it had in training, in the same order.")
        values, scores = table.to_numpy(np.float32), np.zeros((len(table), len(self.classes_)))
        for name, (kernels, dual, offset) in self.fits_.items():
            if self.expert_weights_[name] > 1e-6:
                rows = {
                    pattern: _scale(values[:, self.members_[pattern]], self.scalings_[pattern])
                    for pattern in set(kernels)
                }
                scores += self.expert_weights_[name] * (self._kernel(rows, kernels) @ dual + offset)
        return np.where(np.isnan(values).all(axis=1, keepdims=True), np.nan, softmax(self.slope_ * scores, axis=1))

    def _experts(self, columns: pd.Index) -> dict[str, tuple[list[str], float]]:
        """Each expert's kernels and ridge. A family that was taken out of a recipe takes its kernel with it, and one
        that was added, such as the covariates, joins every expert."""
        experts, read = {}, np.zeros(len(columns), bool)
        for name, settings in (self.experts or {}).items():
            for key in settings:
                check_choice("setting of an expert", key, ("kernels", "ridge"))
            ridge = settings.get("ridge", _USUAL_RIDGE)
            check_range("ridge", ridge, 1e-4, 1e4)
            matches = {pattern: columns.str.match(pattern) for pattern in settings.get("kernels", ())}
            if kernels := [pattern for pattern in settings.get("kernels", ()) if matches[pattern].any()]:
                experts[name] = kernels, ridge
                read |= np.any(list(matches.values()), axis=0)
        families = np.array([name.split("_")[0] for name in columns])
        added = [f"{re.escape(family)}(?:_|$)" for family in np.setdiff1d(families, families[read]).tolist()]
        experts = experts or {"all": ([], _USUAL_RIDGE)}
        return {name: (kernels + added, ridge) for name, (kernels, ridge) in experts.items()}

    def _kernel(self, rows: dict[str, np.ndarray], kernels: Sequence[str]) -> np.ndarray:
        total = np.zeros((len(rows[kernels[0]]), len(self.training_rows_[kernels[0]])))
        for pattern, count in Counter(kernels).items():
            first, second = rows[pattern], self.training_rows_[pattern]
            distances = first @ second.T
            distances *= -2
            distances += np.einsum("ij,ij->i", first, first)[:, None]
            distances += np.einsum("ij,ij->i", second, second)
            distances *= -_GAMMA / self.spreads_[pattern]
            total += np.exp(distances, out=distances) * (count / len(kernels))
        return total


def _as_table(X: Any) -> pd.DataFrame:
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x_")
    return table.set_axis(table.columns.astype(str), axis=1)


def _learn_scaling(values: np.ndarray) -> np.ndarray:
    """Rows of quantiles, for measures with long tails; or for a wide embedding, which has none, its mean and SD."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a column that is never measured stays NaN
        if values.shape[1] > _WIDEST_RANKED:
            known = values[~np.isnan(values).all(axis=1)]
            mean, sd = (np.nanmean, np.nanstd) if np.isnan(known).any() else (np.mean, np.std)
            return np.array([mean(known, axis=0), sd(known, axis=0)])
    ordered, counts = np.sort(values, axis=0), np.isfinite(values).sum(axis=0)
    return np.take_along_axis(ordered, (np.outer(np.arange(_QUANTILES) + 0.5, counts) / _QUANTILES).astype(int), axis=0)


def _scale(values: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """Values as standard normal scores, with 0 for what is missing or never varied."""
    if len(scaling) == 2:
        scores = np.clip(
            (values - scaling[0]) / np.where(scaling[1] > 1e-6, scaling[1], np.inf), -_LARGEST_Z, _LARGEST_Z
        )
    else:
        ranks = [
            np.searchsorted(knots, column) + np.searchsorted(knots, column, "right")
            for knots, column in zip(scaling.T, values.T, strict=True)
        ]
        normal = ndtri((np.arange(2 * _QUANTILES + 1) + 1) / (2 * _QUANTILES + 2)).astype(np.float32)
        scores = np.where(np.isfinite(values) & (scaling[0] < scaling[-1]), normal[np.transpose(ranks)], 0)
    scores[np.isnan(scores)] = 0
    return np.ascontiguousarray(scores, np.float32)


def _solve(
    kernel: np.ndarray, targets: np.ndarray, weights: np.ndarray, ridge: float, people: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The dual weights and offset of a ridge fit with a free intercept, and its leave-one-speaker-out predictions.

    Leaving rows out of a ridge fit needs no refit: their residuals are the dual weights times the inverse of their own
    block of the inverse matrix.
    """
    kernel[np.diag_indices_from(kernel)] += ridge / weights
    inverse = linalg.lapack.dpotri(linalg.cholesky(kernel.T, overwrite_a=True), overwrite_c=True)[0]
    inverse += np.triu(inverse, 1).T  # LAPACK fills one triangle
    pull = inverse.sum(axis=1)
    offset = pull @ targets / pull.sum()
    dual = inverse @ (targets - offset)
    residuals = np.empty_like(dual)
    for rows in pd.Series(people).groupby(people).indices.values():
        block = inverse[np.ix_(rows, rows)] - np.outer(pull[rows], pull[rows]) / pull.sum()
        residuals[rows] = np.linalg.solve(block + 1e-12 * np.eye(len(rows)), dual[rows])
    return dual, offset, targets - residuals


def _fit_slope(scores: np.ndarray, codes: np.ndarray, weights: np.ndarray) -> float:
    """The scale that makes scores into log probabilities. For n classes, least squares implies n."""

    def loss(slope: float) -> float:
        return -weights @ log_softmax(slope * scores, axis=1)[np.arange(len(codes)), codes]

    n_classes = scores.shape[1]
    return float(optimize.minimize_scalar(loss, bounds=(0.75 * n_classes, 3 * n_classes), method="bounded").x)
