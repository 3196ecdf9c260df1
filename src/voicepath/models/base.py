"""What voicepath's classifiers share, and how any scikit-learn classifier is asked for probabilities."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.pipeline import Pipeline

from voicepath.datasets.splits import Split


class ProbabilisticClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose decision follows from its probabilities. A row of NaN means that it could not be scored."""

    classes_: np.ndarray

    def predict_proba(self, X: Any) -> np.ndarray:
        raise NotImplementedError

    def predict(self, X: Any) -> np.ndarray:
        """The decisions. A row with no probability gets empty text, or NaN if the classes are numbers."""
        return self.decide(self.predict_proba(X))

    def decide(self, probabilities: np.ndarray) -> np.ndarray:
        """The decisions that go with these probabilities."""
        return blank_unscored(self.classes_[self._choose(np.nan_to_num(probabilities))], probabilities)

    def _choose(self, probabilities: np.ndarray) -> np.ndarray:
        return probabilities.argmax(axis=1)


def blank_unscored(labels: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
    """The labels, less those of rows that have no probability."""
    unscored = np.isnan(probabilities).any(axis=1)
    if not unscored.any():
        return labels
    blank: Any = np.nan if labels.dtype.kind in "biuf" else ""
    return np.where(unscored, blank, labels)


def probabilities_of(estimator: Any, X: Any, classes: np.ndarray) -> np.ndarray:
    """A fitted classifier's probabilities in the order of `classes`; 0 for a class that it never saw."""
    if hasattr(estimator, "predict_proba"):
        own = estimator.predict_proba(X)
    elif hasattr(estimator, "decision_function"):
        margin = estimator.decision_function(X)
        own = softmax(np.column_stack([-margin, margin]) if margin.ndim == 1 else 2 * margin, axis=1)
    else:
        own = np.asarray(estimator.predict(X))[:, None] == estimator.classes_
    return own @ (np.asarray(estimator.classes_)[:, None] == classes).astype(float)


def decisions_of(estimator: Any, X: Any, probabilities: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """A fitted classifier's decisions, without scoring again where they follow from the probabilities."""
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    if isinstance(last, ProbabilisticClassifier):
        return last.decide(probabilities[:, np.isin(classes, last.classes_)])
    return blank_unscored(np.asarray(estimator.predict(X)), probabilities)


def out_of_fold(estimator: Any, X: Any, y: np.ndarray, splits: list[Split]) -> tuple[np.ndarray, np.ndarray]:
    """Held-out probabilities, with their labels. Unscored rows are left out."""
    classes = np.unique(y)
    probabilities = np.full((len(y), len(classes)), np.nan)
    for train, test in splits:
        fitted = clone(estimator).fit(take(X, train), y[train])
        probabilities[test] = probabilities_of(fitted, take(X, test), classes)
    scored = ~np.isnan(probabilities).any(axis=1)
    return probabilities[scored], y[scored]


def take(X: Any, rows: np.ndarray) -> Any:
    """Rows of a manifest, a table or an array, by position."""
    return X.iloc[rows] if isinstance(X, pd.DataFrame | pd.Series) else np.asarray(X)[rows]


def balanced_weights(y: np.ndarray) -> np.ndarray:
    """Weights with a mean of 1 that give each class the same total."""
    _, index, counts = np.unique(y, return_inverse=True, return_counts=True)
    return len(y) / (len(counts) * counts[index])


def mean_probabilities(probabilities: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """The mean of the scored rows in each group, numbered from 0. NaN for a group with none."""
    return pd.DataFrame(probabilities).groupby(groups).mean().reindex(range(n_groups)).to_numpy(copy=True)


def parts_of(model: Any) -> Iterator[Any]:
    """A model and every estimator within it, fitted or not, at any depth."""
    if isinstance(model, BaseEstimator):
        yield model
        if type(model).__module__.startswith("sklearn.ensemble._forest"):
            return
        model = vars(model)
    for value in model.values() if isinstance(model, dict) else model if isinstance(model, list | tuple) else ():
        yield from parts_of(value)
