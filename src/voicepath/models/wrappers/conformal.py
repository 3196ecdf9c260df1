"""Ratings that stay on their scale, with an interval from inner held-out speakers."""

import math
import warnings
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize
from sklearn.utils.validation import check_is_fitted

from voicepath.datasets.speakers import speakers_of
from voicepath.datasets.visits import decision_units
from voicepath.errors import VoicepathWarning, check_range
from voicepath.models.base import outputs_of, take
from voicepath.models.fitting import TrainingSet
from voicepath.models.inner_splits import inner_folds
from voicepath.models.routes import Route
from voicepath.models.wrappers.base import Description, Wrapper
from voicepath.targets.choosing import kind_of
from voicepath.targets.ratings import Ratings

_FEWEST_SPEAKERS = 6
_SD_OF_A_WEIGHT = 0.3  # how far a task's weight is expected to lie from an equal share
_LEAST_WIDTH = 0.5  # of the mean error, so that no interval shrinks to a point
_SPEAKERS_TO_TRUST_A_SLOPE = 30


class Conformal(Wrapper):
    """A regressor whose ratings stay within those of training, each with an interval.

    The interval is as wide as the errors on inner held-out speakers require (cross-conformal prediction), and widens
    toward the end of the scale at which those errors grow. Around a `TaskFusion`, the same held-out ratings weigh the
    tasks, and a visit that lacks a task gets a wider interval. `VoiceModel` and `evaluate` put every regressor in one.

    Parameters
    ----------
    estimator : estimator
        A regressor of recordings or of tables.
    coverage : float, default 0.9
        The share of true ratings that should lie in their interval, from 0.5 to 0.99. With too few training speakers
        to vouch for that share (under 9 for 0.9, or under 99 for 0.99), the interval is the whole scale.
    calibrate : bool, default False
        Whether to fit the slope of the ratings to the held-out ones. With several tasks, that is always done.
    n_splits : int, default 4
        The number of inner folds by speaker. If the speakers are unknown or fewer than 6, no split is made.
    random_state : int or None, default 0
        The seed of those folds.

    Attributes
    ----------
    estimator_ : estimator
        The copy that was fitted on all the training data.
    scale_ : ndarray of shape (2,)
        The lowest and the highest rating in training.
    task_weights_ : dict
        The weight of each task in a visit that has them all.

    Examples
    --------
    >>> table = vp.features.CPP().transform(data)
    >>> model = vp.models.Conformal(vp.models.make_table_regressor("svm"))
    >>> model = model.fit(table[:30], data["true_hnr"][:30], groups=data["speaker"][:30])
    >>> low, high = model.predict_interval(table[30:]).T
    >>> bool(data["true_hnr"][30:].between(low, high).mean() >= 0.7)
    True
    """

    splits_by_speaker = "always"
    follows_fusion = True

    def __init__(
        self,
        estimator: Any,
        *,
        coverage: float = 0.9,
        calibrate: bool = False,
        n_splits: int = 4,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.coverage = coverage
        self.calibrate = calibrate
        self.n_splits = n_splits
        self.random_state = random_state

    def fit_parts(self, training: TrainingSet) -> None:
        check_range("coverage", self.coverage, 0.5, 0.99)
        if self._kind() is not Ratings:
            raise ValueError("Conformal is for regressors. For a classifier, use Calibrated.")
        training = replace(training, y=training.y.astype(float))
        y, speakers = training.y, training.groups
        super().fit_parts(training)
        self.scale_ = np.array([y.min(), y.max()])
        self.tasks_ = list(self.estimator_.estimators_) if _is_fusion(self.estimator_) else [""]
        self.mean_, self.n_held_out_ = float(y.mean()), 0
        self.moments_ = np.eye(len(self.tasks_) + 1)
        self.width_, self.quantile_ = np.array([0.0, 1.0]), np.inf
        n_speakers = 0 if speakers is None else len(set(speakers))
        if n_speakers >= _FEWEST_SPEAKERS:
            self._learn_errors(*self._held_out(training))
        needed = max(_FEWEST_SPEAKERS, math.ceil(round(self.coverage / (1 - self.coverage), 9)))
        if n_speakers < needed:
            self.quantile_ = np.inf
            message = (
                f"An interval of {self.coverage:.0%} needs a 'speaker' column and {needed} training speakers, so these "
                "intervals are the whole scale."
            )
            warnings.warn(message, VoicepathWarning, stacklevel=2)
        weights, _ = self._rule(np.ones(len(self.tasks_), bool))
        self.task_weights_ = dict(zip(self.tasks_, weights.tolist(), strict=True))

    def predict_interval(self, X: Any) -> np.ndarray:
        """The interval of each rating.

        Parameters
        ----------
        X : DataFrame, array or list
            What `estimator` takes.

        Returns
        -------
        ndarray of shape (rows, 2)
            The low and the high end. NaN for a row that cannot be scored.
        """
        return self.outputs(X)[:, 1:]

    def routes(self, X: Any) -> Iterable[Route]:
        [part] = self.parts()
        return part.routes(X) if _is_fusion(part) else super().routes(X)

    def combine(self, X: Any, routes: list[Route], outputs: list[np.ndarray]) -> np.ndarray:
        if _is_fusion(self.estimator_):
            return self._fused(self.estimator_.outputs_by_task(X, routes, outputs))[0]
        return self._fused(outputs[0][:, None])[0]

    def link(self, outputs: np.ndarray) -> np.ndarray:
        return np.clip(outputs, *self.scale_)

    def outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        ratings, spreads = self._ratings(self._by_task(self.estimator_, X))
        half_widths = self.quantile_ * spreads * self._width(ratings)
        return self.link(np.column_stack([ratings, ratings - half_widths, ratings + half_widths]))

    def description(self) -> Description:
        return Description(f"{self.coverage:.0%} prediction intervals from inner folds")

    def _by_task(self, fitted: Any, X: Any) -> np.ndarray:
        if _is_fusion(fitted):
            return fitted.ratings_by_task(X).reindex(columns=self.tasks_).to_numpy()
        return outputs_of(fitted, X)[:, :1]

    def _held_out(self, training: TrainingSet) -> tuple[np.ndarray, np.ndarray]:
        """Each task's held-out rating and the true one, with a row for each decision that could be made."""
        X, y = training.X, training.y
        by_task = np.full((len(y), len(self.tasks_)), np.nan)
        for train, test in inner_folds(self, y, speakers_of(None, training.groups), self.n_splits, self.random_state):
            if np.ptp(y[train]) == 0:
                by_task[test] = y[train[0]]
                continue
            with warnings.catch_warnings(action="ignore", category=VoicepathWarning):  # the main fit has given them
                by_task[test] = self._by_task(training.take(train).fit(self.estimator), take(X, test))
        units = decision_units(X) if _is_fusion(self.estimator_) else np.arange(len(y))
        scored = np.flatnonzero(np.isfinite(by_task).any(axis=1))
        one_each = scored[np.unique(units[scored], return_index=True)[1]]
        return by_task[one_each], y[one_each]

    def _learn_errors(self, by_task: np.ndarray, y: np.ndarray) -> None:
        self.mean_, self.n_held_out_ = float(y.mean()), len(y)
        self.moments_ = _moments(np.column_stack([by_task, y]) - self.mean_)
        ratings, spreads = self._ratings(by_task)
        errors = np.abs(y - ratings) / spreads
        self.width_ = _fit_width(ratings - self.mean_, errors)
        errors /= self._width(ratings)
        for end in self.scale_:
            if np.sum(y == end) == 1:  # held out, it would lie beyond the scale, and so beyond any interval
                errors[y == end] = np.inf
        # On average, a share k / (n + 1) of new errors lies under the k-th of n. There may be no k-th.
        rank = math.ceil(round(self.coverage * (len(y) + 1), 9))
        self.quantile_ = float(np.sort(errors)[rank - 1]) if rank <= len(y) else np.inf

    def _ratings(self, by_task: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's rating within the scale, and the SD of the errors that go with the tasks that it has."""
        ratings, spreads = self._fused(by_task[:, :, None])
        return self.link(ratings[:, 0]), spreads

    def _fused(self, by_task: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The weighted sum over the tasks in shape (rows, tasks, columns), and the SD of each row's error."""
        fused, spreads = np.full(by_task[:, 0].shape, np.nan), np.full(len(by_task), np.nan)
        has_task = np.isfinite(by_task[:, :, 0])
        for present in np.unique(has_task[has_task.any(axis=1)], axis=0):
            rows = (has_task == present).all(axis=1)
            weights, spreads[rows] = self._rule(present)
            fused[rows] = self.mean_ + np.einsum("rtc,t->rc", by_task[rows][:, present] - self.mean_, weights)
        return fused, spreads

    def _rule(self, present: np.ndarray) -> tuple[np.ndarray, float]:
        """The weights of some tasks, and the SD of their error. Few speakers leave the weights near equal shares."""
        kept = np.r_[present, True]
        moments = self.moments_[np.ix_(kept, kept)]
        weights = np.full(present.sum(), 1 / present.sum())
        if self.n_held_out_ and (self.calibrate or len(self.tasks_) > 1):
            shrinkage = _error_variance(moments, weights) / _SD_OF_A_WEIGHT**2 / self.n_held_out_
            root = np.linalg.cholesky(moments[:-1, :-1] + shrinkage * np.eye(len(weights)))
            weights = optimize.nnls(root.T, np.linalg.solve(root, moments[:-1, -1] + shrinkage * weights))[0]
        return weights, float(np.sqrt(_error_variance(moments, weights)))

    def _width(self, ratings: np.ndarray) -> np.ndarray:
        return np.maximum(np.polyval(self.width_, ratings - self.mean_), _LEAST_WIDTH)


def with_interval(estimator: Any) -> Any:
    """A regressor in a `Conformal`, unless it is one. A classifier stays as it is."""
    return Conformal(estimator) if kind_of(estimator) is Ratings and not isinstance(estimator, Conformal) else estimator


def _is_fusion(estimator: Any) -> bool:
    return hasattr(estimator, "ratings_by_task")


def _moments(deviations: np.ndarray) -> np.ndarray:
    """The mean products of the tasks' ratings and the true one, which is the last column. The others may have gaps.

    A task that only some visits have is known by its slope on the truth and by its errors, which do not depend on how
    severe those visits happen to be.
    """
    truth = deviations[:, -1:]
    known = np.isfinite(deviations)
    slopes = np.nansum(deviations * truth, axis=0) / np.maximum((known * truth**2).sum(axis=0), 1e-12)
    errors = pd.DataFrame(deviations - slopes * truth)
    sizes = np.sqrt((errors**2).mean().fillna(truth.var()).to_numpy())
    correlations = errors.corr(min_periods=_FEWEST_SPEAKERS).fillna(0).to_numpy(copy=True)
    np.fill_diagonal(correlations, 1)
    values, vectors = np.linalg.eigh(correlations)  # pairs of different visits can give an impossible matrix
    correlations = vectors * np.maximum(values, 0) @ vectors.T
    return np.outer(slopes, slopes) * truth.var() + np.outer(sizes, sizes) * correlations


def _error_variance(moments: np.ndarray, weights: np.ndarray) -> float:
    contrast = np.r_[weights, -1]
    return float(max(contrast @ moments @ contrast, 1e-12 * moments[-1, -1], 1e-300))


def _fit_width(ratings: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """The slope and the intercept of the errors' size along the scale, as a share of their mean size."""
    if np.ptp(ratings) == 0 or not errors.any():
        return np.array([0.0, 1.0])
    slope = np.cov(ratings, errors / errors.mean())[0, 1] / ratings.var(ddof=1)
    slope *= len(errors) / (len(errors) + _SPEAKERS_TO_TRUST_A_SLOPE)
    return np.array([slope, 1 - slope * ratings.mean()])
