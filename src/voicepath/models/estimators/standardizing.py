"""What `Classifier` and `Regressor` do to a table before scikit-learn sees it."""

import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

from voicepath.errors import VoicepathWarning
from voicepath.models.base import outputs_of
from voicepath.models.estimators.base import TableModel
from voicepath.models.fitting import TrainingSet
from voicepath.parameters import with_full_names

_LARGEST_Z = 10.0  # one wild value must not outweigh every other feature


class Standardizing(TableModel):
    """A scikit-learn estimator behind an imputer and a scaler. Columns that never vary are left out."""

    estimator_: Any

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn, where `C` may stand for `estimator__C`. Unknown names are refused, for boosters too."""
        return super().set_params(**with_full_names(self, params))

    @property
    def feature_importances_(self) -> np.ndarray:
        """The estimator's, with 0 for each column that was left out."""
        return self._for_every_column(self.estimator_.feature_importances_)

    @property
    def coef_(self) -> np.ndarray:
        """The estimator's, for standardised features, with 0 for each column that was left out."""
        return self._for_every_column(self.estimator_.coef_)

    def standardize(self, X: Any) -> np.ndarray:
        """What the fitted estimator inside is given.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The features that it was fitted on.

        Returns
        -------
        ndarray
            The columns that varied in training, imputed, and in SDs from their mean.
        """
        return self._scaled(self.imputer_.transform(self._values(X, reset=False)))

    def link(self, outputs: np.ndarray) -> np.ndarray:
        """Turn the outputs of the estimator inside into this model's.

        Parameters
        ----------
        outputs : ndarray of shape (rows, columns)
            Its probabilities, or its standardised ratings.

        Returns
        -------
        ndarray
            Probabilities for equally likely classes, or ratings on their own scale.
        """
        raise NotImplementedError

    def _for_every_column(self, own: np.ndarray) -> np.ndarray:
        values = np.zeros((*own.shape[:-1], self.n_features_in_))
        values[..., self.varying_] = own
        return values

    def _fit_estimator(self, training: TrainingSet) -> None:
        """Set `estimator_`, which is None if no feature varies."""
        self.imputer_ = SimpleImputer(strategy="median", keep_empty_features=True).set_output(transform="default")
        values = self.imputer_.fit_transform(training.X)
        self.varying_ = np.flatnonzero(values.max(axis=0) > values.min(axis=0))
        self.estimator_ = None
        if len(self.varying_) == 0:
            message = "No feature carries information, so every row gets the same prediction."
            warnings.warn(message, VoicepathWarning, stacklevel=3)
            return

        self.scaler_ = StandardScaler().set_output(transform="default").fit(values[:, self.varying_])
        estimator = self.estimator
        if isinstance(estimator, KNeighborsClassifier | KNeighborsRegressor):
            estimator = clone(estimator).set_params(n_neighbors=min(estimator.n_neighbors, len(values)))
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the limit is a regulariser
            self.estimator_ = replace(training, X=self._scaled(values)).fit(estimator)

    def _ask_estimator(self, values: np.ndarray) -> np.ndarray:
        standardized = self._scaled(self.imputer_.transform(values))
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "X does not have valid feature names")  # LightGBM invents some
            return outputs_of(self.estimator_, standardized)

    def _scaled(self, values: np.ndarray) -> np.ndarray:
        return np.clip(self.scaler_.transform(values[:, self.varying_]), -_LARGEST_Z, _LARGEST_Z)
