"""What the models of feature tables share."""

from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, check_X_y, validate_data

from voicepath.datasets.keys import without_keys
from voicepath.models.base import Predictor, ProbabilisticClassifier
from voicepath.targets.ratings import as_outputs


class TableModel(Predictor):
    """A model of tables, in which keys are not features, and an empty row is a recording that was not measured."""

    _dtype: Any = np.float64
    __metadata_request__fit: ClassVar = {"groups": True}

    def fit(self, X: Any, y: Any, groups: Any = None, row_weights: Any = None) -> Self:
        """Fit on the rows that have any value.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            It may hold NaN. Key columns, such as `path`, `label` and `speaker`, are never features.
        y : array-like
            Each row's class or rating.
        groups : array-like, optional
            Each row's speaker. The default is the `speaker` column of `X`.
        row_weights : array-like, optional
            How much each row counts within its class, above 0. Unlike scikit-learn's `sample_weight`, they do not stand
            for repeated rows: imputing and scaling ignore them, and the classes still weigh the same.

        Returns
        -------
        self
        """
        raise NotImplementedError

    def _values(self, X: Any, reset: bool) -> np.ndarray:
        """scikit-learn checks a DataFrame column by column, which on a wide one takes longer than the classifier."""
        table = without_keys(X)
        values = table.to_numpy() if isinstance(table, pd.DataFrame) else table
        if isinstance(table, pd.DataFrame) and values.dtype == object:  # nullable columns, which that check knows
            values = table
        values = check_array(values, dtype=self._dtype, ensure_all_finite="allow-nan", estimator=self)
        learned = getattr(self, "feature_names_in_", None)
        if reset or learned is None or not np.array_equal(getattr(table, "columns", ()), learned):
            validate_data(self, table, skip_check_array=True, reset=reset)
        return values

    def _measured_rows(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The checked table and `y`, and the positions of the rows that have any value."""
        values, y = check_X_y(self._values(X, reset=True), y, dtype=None, ensure_all_finite=False, estimator=self)
        return values, y, np.flatnonzero(~np.isnan(values).all(axis=1))


class TableClassifier(TableModel, ProbabilisticClassifier):
    """A classifier of tables."""

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities for equally likely classes.

        Parameters
        ----------
        X : DataFrame or array of shape (rows, features)
            The features that it was fitted on.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`. NaN for a row with no values.
        """
        check_is_fitted(self)
        values = self._values(X, reset=False)
        return np.where(np.isnan(values).all(axis=1, keepdims=True), np.nan, self._probabilities(values))

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _training_rows(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Set `classes_`, and return the measured rows: their values, their class numbers and their positions."""
        values, y, measured = self._measured_rows(X, y)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if (count := len(np.unique(codes[measured]))) < 2:
            raise ValueError(f"Training needs measured recordings of two classes or more; got {count} class.")
        return _rows(values, measured), codes[measured], measured


class TableRegressor(RegressorMixin, TableModel):
    """A regressor of tables."""

    def outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        values = self._values(X, reset=False)
        return as_outputs(np.where(np.isnan(values).all(axis=1), np.nan, self._ratings(values)))

    def _ratings(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _training_rows(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The measured rows: their values, their ratings and their positions."""
        values, y, measured = self._measured_rows(X, y)
        if len(measured) < 2:
            raise ValueError(f"Training needs two measured recordings or more; got {len(measured)} sample.")
        return _rows(values, measured), y[measured].astype(float), measured


def _rows(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    return values if len(rows) == len(values) else values[rows]  # a copy of a large table takes gigabytes


def balanced_weights(codes: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """The rows' weights, scaled so that each class has the same share of their total."""
    weights = np.ones(len(codes)) if weights is None else weights.astype(float)
    totals = np.bincount(codes, weights)
    return weights * weights.sum() / np.count_nonzero(totals) / totals[codes]
