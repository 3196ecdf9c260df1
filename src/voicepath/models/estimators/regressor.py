"""Any scikit-learn regressor, made ready for clinical tables: NaN, few rows, and ratings on any scale."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import has_fit_parameter

from voicepath.datasets.speakers import optional_speakers
from voicepath.models.base import take
from voicepath.models.estimators.base import TableRegressor
from voicepath.models.estimators.standardizing import Standardizing
from voicepath.models.fitting import TrainingSet


class Regressor(Standardizing, TableRegressor):
    """Any scikit-learn regressor, with NaN filled by training medians, and features and ratings standardised.

    So a setting such as an SVM's `epsilon` is in SDs of the rating, and means the same for CAPE-V as for GRBAS. A row
    with no value at all is left out of training, and gets NaN.

    Parameters
    ----------
    estimator : estimator
        The regressor. In `set_params`, `C` may stand for `estimator__C`.

    Attributes
    ----------
    estimator_ : estimator or None
        The fitted copy. None if no feature varies, and every row then gets the mean.
    mean_, sd_ : float
        Those of the training ratings.
    feature_importances_, coef_ : ndarray
        Where the estimator has them: a value for each of `feature_names_in_`, and 0 for one that was empty or constant.
        A coefficient is in SDs of the rating, for one SD of its feature.

    Examples
    --------
    >>> from sklearn.linear_model import LinearRegression
    >>> table = pd.DataFrame({"hnr_db": [25, 20, 15, 10]})
    >>> regressor = vp.models.Regressor(LinearRegression()).fit(table, [0, 1, 2, 3])
    >>> regressor.predict(pd.DataFrame({"hnr_db": [12.5, np.nan]})).round(1).tolist()
    [2.5, nan]
    """

    def fit(self, X: Any, y: Any, groups: Any = None, row_weights: Any = None) -> Self:
        values, ratings, measured = self._training_rows(X, y)
        self.mean_, self.sd_ = float(ratings.mean()), float(ratings.std()) or 1.0
        weights = take(row_weights, measured) if has_fit_parameter(self.estimator, "sample_weight") else None
        speakers = take(optional_speakers(X, groups), measured)
        self._fit_estimator(TrainingSet(values, (ratings - self.mean_) / self.sd_, speakers, weights))
        return self

    def _ratings(self, values: np.ndarray) -> np.ndarray:
        if self.estimator_ is None:
            return np.full(len(values), self.mean_)
        return self.link(self._ask_estimator(values))[:, 0]

    def link(self, outputs: np.ndarray) -> np.ndarray:
        return self.mean_ + self.sd_ * outputs
