"""One decision for each person and visit, from repeats and from several vocal tasks."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from voicepath.datasets.splits import column_of
from voicepath.errors import ManifestError
from voicepath.models.base import ProbabilisticClassifier, mean_probabilities, probabilities_of, take
from voicepath.models.tuning import Calibrated, Thresholded


class TaskFusion(ProbabilisticClassifier):
    """A model for each `task`. Repeats of a task are averaged, and then the tasks of one `speaker` and `visit`.

    Each row gets its visit's probabilities, unless it could not be scored itself. Without a `speaker` column, each row
    stands alone.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        y, tasks = np.asarray(y), column_of(X, "task")
        if tasks is None or pd.isna(tasks).any():
            raise ManifestError("Every recording needs a 'task' once any has one. Fill the gaps, or remove the column.")
        check_one_label_per_decision(X, y)
        self.classes_, self.estimators_ = np.unique(y), {}
        for task in np.unique(tasks.astype(str)).tolist():
            rows = np.flatnonzero(tasks.astype(str) == task)
            if len(np.unique(y[rows])) < 2:
                raise ValueError(
                    f"The task {task!r} has training recordings of one class only. Remove it, or add more."
                )
            self.estimators_[task] = clone(self.estimator).fit(take(X, rows), y[rows])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        tasks, units = self.tasks_of(X), decision_units(X)
        own, by_task = np.full((len(units), len(self.classes_)), np.nan), []
        for task, estimator in self.estimators_.items():
            if len(rows := np.flatnonzero(tasks == task)):
                own[rows] = probabilities_of(estimator, take(X, rows), self.classes_)
            by_task.append(mean_probabilities(own[rows], units[rows], len(units)))
        fused = mean_probabilities(np.vstack(by_task), np.tile(np.arange(len(units)), len(by_task)), len(units))
        return np.where(np.isnan(own), np.nan, fused[units])

    def tasks_of(self, X: Any) -> np.ndarray:
        """Each row's task. It may be left out if the model knows only one."""
        if (tasks := column_of(X, "task")) is not None:
            return tasks.astype(str)
        if len(self.estimators_) > 1:
            raise ManifestError(f"This model needs a manifest with a 'task' column: one of {list(self.estimators_)}.")
        return np.full(len(X), next(iter(self.estimators_)))


def decision_units(X: Any) -> np.ndarray:
    """A number for each row, shared by the rows that make one decision: a speaker's visit, if there are tasks."""
    speakers, visits = column_of(X, "speaker"), column_of(X, "visit")
    if column_of(X, "task") is None or speakers is None:
        return np.arange(len(X))
    alone = np.where(pd.isna(speakers), np.arange(len(X)), -1)
    keys = pd.DataFrame({"speaker": speakers, "alone": alone, "visit": 0 if visits is None else visits})
    return keys.groupby(list(keys), dropna=False, sort=False).ngroup().to_numpy()


def check_one_label_per_decision(X: Any, y: np.ndarray) -> None:
    """Refuse rows that would be fused although their labels differ."""
    mixed = pd.Series(y).groupby(decision_units(X)).transform("nunique").to_numpy() > 1
    if mixed.any():
        speaker = take(column_of(X, "speaker"), np.flatnonzero(mixed))[0]
        raise ManifestError(f"Speaker {speaker} has two labels in one visit. Tell them apart in a 'visit' column.")


def with_task_fusion(estimator: Any, X: Any) -> Any:
    """The estimator with tasks modelled apart, if `X` has tasks. Calibration and thresholds follow the fusion."""
    if column_of(X, "task") is None or isinstance(estimator, TaskFusion):
        return estimator
    if isinstance(estimator, Calibrated | Thresholded):
        return clone(estimator).set_params(estimator=with_task_fusion(estimator.estimator, X))
    return TaskFusion(estimator)
