"""Metrics of held-out ratings."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from voicepath.targets.resampling import ALARM_Z, Estimate, Outcomes, ratio

METRICS = {
    "rmse": "RMSE",
    "mae": "MAE",
    "bias": "Mean error",
    "pearson": "Pearson's r",
    "spearman": "Spearman's rho",
    "concordance": "Concordance",
    "weighted_kappa": "Weighted kappa",
    "coverage": "Coverage of the interval",
}
_ALARM_R = 0.2  # about the strength of an AUC of 0.6


@dataclass(frozen=True)
class RatingOutcomes(Outcomes):
    """Held-out ratings. Each output is a rating, and the low and the high end of its interval."""

    random_state: int = 0

    @property
    def predicted(self) -> np.ndarray:
        """The ratings, in shape (repeats, rows)."""
        return self.outputs[..., 0]

    def partial_correlation(self, covariates: np.ndarray) -> Estimate:
        weights, repeats = self.weights().astype(float), []
        for predicted, scored in zip(self.predicted, self.scored, strict=True):
            rows = scored & np.isfinite(covariates).all(axis=1)
            known = np.column_stack([np.ones(rows.sum()), covariates[rows]])
            both = np.column_stack([predicted[rows], self.truth[rows]])
            residuals = both - known @ np.linalg.lstsq(known, both)[0]
            repeats.append(_pearson(residuals[:, 0], residuals[:, 1], weights[:, rows]))
        return self.interval(np.mean(repeats, axis=0))

    def chance(self) -> dict[str, float]:
        """Guessing the mean agrees with nothing, though the means of the training sets vary a little."""
        return dict.fromkeys(("pearson", "spearman", "concordance", "weighted_kappa"), 0.0)

    def as_confound(self) -> dict[str, float | bool]:
        r, low, high = self.estimate("pearson")
        error = 1 / np.sqrt(len(set(self.speakers)))
        scores = {"rmse": self.estimate("rmse").value, "pearson": r, "pearson_low": low, "pearson_high": high}
        return scores | {"alarm": bool(r >= max(_ALARM_R, min(ALARM_Z * error, 0.9)))}

    def _of_repeat(self, repeat: int, rows: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        truth, weights = self.truth[rows], weights.astype(float)
        predicted, low, high = self.outputs[repeat, rows].T
        errors = predicted - truth
        is_covered = (low <= truth) & (truth <= high) if np.any(low < high) else np.full(len(truth), np.nan)
        return {
            "rmse": np.sqrt(_mean(errors**2, weights)),
            "mae": _mean(np.abs(errors), weights),
            "bias": _mean(errors, weights),
            "pearson": _pearson(predicted, truth, weights),
            "spearman": _pearson(_ranks(predicted, weights), _ranks(truth, weights), weights),
            "concordance": _concordance(predicted, truth, weights),
            # With quadratic weights, Cohen's kappa is the concordance of the grades.
            "weighted_kappa": _concordance(np.round(predicted), truth, weights),
            "coverage": _mean(is_covered, weights),
        }


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return ratio((weights * values).sum(axis=1), weights.sum(axis=1))


def _covariance(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return _mean((first - _mean(first, weights)[:, None]) * (second - _mean(second, weights)[:, None]), weights)


def _pearson(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """NaN where either does not vary, but for rounding."""
    variances = [_covariance(each, each, weights) for each in (first, second)]
    varies = (variances[0] > 1e-20 * _mean(first**2, weights)) & (variances[1] > 1e-20 * _mean(second**2, weights))
    return ratio(_covariance(first, second, weights), np.sqrt(variances[0] * variances[1]) * varies)


def _concordance(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Lin's: 1 only if the two are equal, and not merely in proportion."""
    twice_the_covariance = 2 * _covariance(first, second, weights)
    return ratio(twice_the_covariance, twice_the_covariance + _mean((first - second) ** 2, weights))


def _ranks(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's rank in each draw, where ties share their mean rank."""
    distinct, place = np.unique(values, return_inverse=True)
    rows = np.arange(len(values))
    counts = weights @ sparse.csr_array((np.ones(len(values)), (rows, place)), (len(values), len(distinct)))
    return (np.cumsum(counts, axis=1) - counts / 2)[:, place]
