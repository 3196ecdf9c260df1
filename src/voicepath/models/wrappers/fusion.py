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
    stands alone.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        """Fit. `groups` has each row's speaker, and is by default the `speaker` column of `X`."""
        if "task" not in X or X["task"].isna().any():
            raise ManifestError("Every recording needs a 'task' once any has one. Fill the gaps, or remove the column.")
        y, tasks, speakers = np.asarray(y), X["task"].to_numpy(str), optional_speakers(X, groups)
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
        """Each task's model, with its rows. The `task` column may be left out if the model knows only one."""
        if "task" not in X and len(self.estimators_) > 1:
            raise ManifestError(f"This model needs a manifest with a 'task' column: one of {list(self.estimators_)}.")
        for task, estimator in self.estimators_.items():
            rows = np.flatnonzero(X["task"].to_numpy(str) == task) if "task" in X else np.arange(len(X))
            if len(rows):
                yield Route(estimator, X.iloc[rows], rows)

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        """Each row's visit's probabilities; NaN for a row that cannot be scored itself."""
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
