"""One decision for each person and visit, from repeats and from several vocal tasks."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from voicepath.datasets.speakers import optional_speakers
from voicepath.datasets.visits import check_one_label_per_decision, decision_units
from voicepath.errors import ManifestError
from voicepath.models.base import ProbabilisticClassifier, mean_probabilities, probabilities_of, take
from voicepath.models.fitting import fit_copy
from voicepath.models.measuring import Route
from voicepath.models.wrappers.calibration import Calibrated, Thresholded


class TaskFusion(ProbabilisticClassifier):
    """A model for each `task`. Repeats of a task are averaged, and then the tasks of one `speaker` and `visit`.

    Each row gets its visit's probabilities, unless it could not be scored itself. Without a `speaker` column, each row
    stands alone. `VoiceModel` does this by itself for a manifest with a `task` column.

    Parameters
    ----------
    estimator : estimator
        The classifier that is copied for each task.

    Attributes
    ----------
    estimators_ : dict
        Each task's fitted copy.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> visits = vp.datasets.make_cohort(6, recordings_per_speaker=2, duration=0.4).assign(task=6 * ["first", "second"])
    >>> pipeline = make_pipeline(vp.features.CPP(), vp.models.make_classifier())
    >>> model = vp.models.TaskFusion(pipeline).fit(visits[2:], visits["label"][2:])
    >>> list(model.estimators_)
    ['first', 'second']
    >>> np.allclose(*model.predict_proba(visits[:2]))  # one person's two tasks
    True
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        """Fit a copy of `estimator` on the rows of each task.

        Parameters
        ----------
        X : DataFrame
            A manifest with a `task` in every row.
        y : array-like
            Each row's class. The rows of one visit must agree.
        groups : array-like, optional
            Each row's speaker. The default is the `speaker` column of `X`.

        Returns
        -------
        self
        """
        if "task" not in X or X["task"].isna().any():
            raise ManifestError("Every recording needs a 'task' once any has one. Fill the gaps, or remove the column.")
        y = np.asarray(y)
        tasks = X["task"].to_numpy(str)
        speakers = optional_speakers(X, groups)
        check_one_label_per_decision(X, y)
        self.classes_, self.estimators_ = np.unique(y), {}
        for task in np.unique(tasks).tolist():
            rows = np.flatnonzero(tasks == task)
            if len(np.unique(y[rows])) < 2:
                raise ValueError(
                    f"The task {task!r} has training recordings of one class only. Remove it, or add more."
                )
            self.estimators_[task] = fit_copy(self.estimator, X.iloc[rows], y[rows], take(speakers, rows))
        return self

    def routes(self, X: pd.DataFrame) -> Iterator[Route]:
        """What this wrapper asks of each task's model.

        Parameters
        ----------
        X : DataFrame
            A manifest. The `task` column may be left out if the model knows only one task.

        Yields
        ------
        Route
            A task's fitted model, its rows, and their places in `X`.
        """
        if "task" not in X and len(self.estimators_) > 1:
            raise ManifestError(f"This model needs a manifest with a 'task' column: one of {list(self.estimators_)}.")
        for task, estimator in self.estimators_.items():
            rows = np.flatnonzero(X["task"].to_numpy(str) == task) if "task" in X else np.arange(len(X))
            if len(rows):
                yield Route(estimator, X.iloc[rows], rows)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """The probabilities of each row's visit.

        Parameters
        ----------
        X : DataFrame
            A manifest. The `task` column may be left out if the model knows only one task.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`. NaN for a row that cannot be scored itself, or whose task is unknown.
        """
        check_is_fitted(self)
        units = decision_units(X)
        own = np.full((len(X), len(self.classes_)), np.nan)
        by_task = [own.copy()]
        for estimator, inputs, rows in self.routes(X):
            own[rows] = probabilities_of(estimator, inputs, self.classes_)
            by_task.append(mean_probabilities(own[rows], units[rows], len(X)))
        fused = mean_probabilities(np.vstack(by_task), np.tile(np.arange(len(X)), len(by_task)), len(X))
        return np.where(np.isnan(own), np.nan, fused[units])


def with_task_fusion(estimator: Any, fuse: Callable[[Any], Any] = TaskFusion) -> Any:
    """The estimator with its tasks modelled apart. Calibration and thresholds follow the fusion."""
    if isinstance(estimator, Calibrated | Thresholded):
        return clone(estimator).set_params(estimator=with_task_fusion(estimator.estimator, fuse))
    return fuse(estimator.estimator if isinstance(estimator, TaskFusion) else estimator)
