"""What voicepath's classifiers share, and how any scikit-learn classifier is asked for probabilities."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags

from voicepath.datasets.keys import without_keys


class ProbabilisticClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose decision follows from its probabilities. A row of NaN means that it could not be scored."""

    classes_: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class.

        Parameters
        ----------
        X : DataFrame, array or list
            Recordings or a table of features, as for `fit`.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`. NaN for a row that cannot be scored.
        """
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """The decision for each row.

        Parameters
        ----------
        X : DataFrame, array or list
            Recordings or a table of features, as for `fit`.

        Returns
        -------
        ndarray of shape (rows,)
            A row with no probability gets empty text, or NaN if the classes are numbers.
        """
        return self.decide(self.predict_proba(X))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The decisions that go with some probabilities.

        Parameters
        ----------
        probabilities : ndarray of shape (rows, classes)
            As from `predict_proba`.

        Returns
        -------
        ndarray of shape (rows,)
            A row of NaN gets empty text, or NaN if the classes are numbers.
        """
        return blank_unscored(self.classes_[self._choose(np.nan_to_num(probabilities))], probabilities)

    def _choose(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(axis=1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def is_manifest(X: Any) -> bool:
    """Whether `X` lists recordings with what is known of them, and is not a table of features."""
    return isinstance(X, pd.DataFrame) and "path" in X


def input_for(estimator: Any, X: Any) -> Any:
    """`X` as an estimator may see it. voicepath's own know a key from a feature, and others get no keys in a table."""
    return X if isinstance(estimator, ProbabilisticClassifier) or is_manifest(X) else without_keys(X)


def blank_unscored(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The labels, less those of rows that have no probability."""
    unscored = np.isnan(probabilities).any(axis=1)
    if not unscored.any():
        return labels
    blank: Any = np.nan if labels.dtype.kind in "biuf" else ""
    return np.where(unscored, blank, labels)


def probabilities_of(estimator: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    """A fitted classifier's probabilities in the order of `classes`; 0 for a class that it never saw."""
    X = input_for(estimator, X)
    if hasattr(estimator, "predict_proba"):
        own = estimator.predict_proba(X)
    elif hasattr(estimator, "decision_function"):
        margin = estimator.decision_function(X)
        own = softmax(np.column_stack([-margin, margin]) if margin.ndim == 1 else 2 * margin, axis=1)
    else:
        own = np.asarray(estimator.predict(X))[:, None] == estimator.classes_
    return in_order(own, estimator.classes_, classes)


def in_order(probabilities: np.ndarray, own_classes: Any, classes: np.ndarray) -> np.ndarray:
    """Probabilities with a column for each of `classes`."""
    return probabilities @ (np.asarray(own_classes)[:, None] == classes).astype(float)


def decisions_of(estimator: Any, X: Any, probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A fitted classifier's decisions, without scoring again where they follow from the probabilities."""
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    if isinstance(last, ProbabilisticClassifier):
        return last.decide(probabilities[:, np.isin(classes, last.classes_)])
    return blank_unscored(np.asarray(estimator.predict(input_for(estimator, X))), probabilities)


def take(X: Any, rows: np.ndarray) -> Any:
    """Rows of a manifest, a table or an array, by position. None stays None."""
    if X is None:
        return None
    return X.iloc[rows] if isinstance(X, pd.DataFrame | pd.Series) else np.asarray(X)[rows]


def mean_probabilities(probabilities: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """The mean of the scored rows in each group, numbered from 0. NaN for a group with none."""
    return pd.DataFrame(probabilities).groupby(groups).mean().reindex(range(n_groups)).to_numpy(copy=True)
