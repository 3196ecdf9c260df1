"""What voicepath's classifiers and regressors share."""

from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags

from voicepath.datasets.keys import without_keys
from voicepath.targets.base import Target
from voicepath.targets.choosing import target_of


class Predictor(BaseEstimator):
    """A model whose prediction follows from its outputs."""

    classes_: np.ndarray
    splits_by_speaker: ClassVar[Literal["never", "if known", "always"]] = "never"
    """Whether `fit` holds some speakers out of its own training data."""

    def predict(self, X: Any) -> np.ndarray:
        """The decision or the rating for each row.

        Parameters
        ----------
        X : DataFrame, array or list
            Recordings or a table of features, as for `fit`.

        Returns
        -------
        ndarray of shape (rows,)
            A row that cannot be scored gets NaN, or empty text if the classes are text.
        """
        return self.decide(self.outputs(X))

    def outputs(self, X: Any) -> np.ndarray:
        """The probabilities of each row, or its rating with the low and the high end of its interval.

        Parameters
        ----------
        X : DataFrame, array or list
            Recordings or a table of features, as for `fit`.

        Returns
        -------
        ndarray of shape (rows, classes) or (rows, 3)
            NaN for a row that cannot be scored. Where a rating has no interval, all three columns are the rating.
        """
        raise NotImplementedError

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """The predictions that go with some outputs.

        Parameters
        ----------
        outputs : ndarray of shape (rows, classes) or (rows, 3)
            As from `outputs`.

        Returns
        -------
        ndarray of shape (rows,)
            A row of NaN gets NaN, or empty text if the classes are text.
        """
        return target_of(self).decide(outputs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


class ProbabilisticClassifier(ClassifierMixin, Predictor):
    """A classifier whose decision follows from its probabilities."""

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

    def outputs(self, X: Any) -> np.ndarray:
        return self.predict_proba(X)


def outputs_of(fitted: Any, X: Any, target: Target | None = None) -> np.ndarray:
    """The outputs of any fitted model, with the classes in the order of `target`."""
    own, X = target_of(fitted), input_for(fitted, X)
    if isinstance(fitted, Predictor):
        outputs = fitted.outputs(X)
    elif isinstance(fitted, Pipeline) and isinstance(last_step(fitted), Predictor):  # `predict` would drop an interval
        outputs = outputs_of(fitted[-1], transformed(fitted[:-1], X))
    else:
        outputs = own.ask(fitted, X)
    return outputs if target is None else target.aligned(outputs, own)


def decisions_of(fitted: Any, X: Any, outputs: np.ndarray) -> np.ndarray:
    """The predictions of any fitted model. It is not asked again if they follow from its own `outputs`."""
    if isinstance(last_step(fitted), Predictor):
        return last_step(fitted).decide(outputs)
    target = target_of(fitted)
    return target.decode(target.encode(np.asarray(fitted.predict(input_for(fitted, X)))), outputs)


def last_step(model: Any) -> Any:
    """The estimator at the end of a pipeline; or any other model itself."""
    return last_step(model[-1]) if isinstance(model, Pipeline) else model


def is_skipped(step: Any) -> bool:
    """Whether a step of a fitted pipeline leaves new rows as they are. A sampler, such as SMOTE, acts in training."""
    return step in (None, "passthrough") or hasattr(step, "fit_resample")


def transformed(steps: Pipeline, X: Any) -> Any:
    """`X` after some steps of a fitted pipeline. There may be none."""
    for _, step in steps.steps:
        X = X if is_skipped(step) else step.transform(X)
    return X


def is_manifest(X: Any) -> bool:
    """Whether `X` lists recordings with what is known of them, and is not a table of features."""
    return isinstance(X, pd.DataFrame) and "path" in X


def input_for(estimator: Any, X: Any) -> Any:
    """`X` as an estimator may see it. voicepath's own know a key from a feature, and others get no keys in a table."""
    return X if isinstance(estimator, Predictor) or is_manifest(X) else without_keys(X)


def take(X: Any, rows: np.ndarray) -> Any:
    """Rows of a manifest, a table or an array, by position. None stays None."""
    if X is None:
        return None
    return X.iloc[rows] if isinstance(X, pd.DataFrame | pd.Series) else np.asarray(X)[rows]
