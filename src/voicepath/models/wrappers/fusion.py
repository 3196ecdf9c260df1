"""One decision for each person and visit, from repeats and from several vocal tasks."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from voicepath.datasets.speakers import optional_speakers
from voicepath.datasets.tasks import split_name, written_names, written_tasks
from voicepath.datasets.visits import check_one_label_per_decision, decision_units
from voicepath.errors import ManifestError, VoicepathWarning
from voicepath.models.base import MetaPredictor, classes_of, take
from voicepath.models.fitting import fit_copy
from voicepath.models.measuring import Route
from voicepath.models.outputs import mean_outputs, no_outputs, outputs_of
from voicepath.models.wrappers.calibration import Calibrated, Thresholded
from voicepath.models.wrappers.conformal import Conformal

FEWEST_SPEAKERS = 3
"""A vowel gets a model if two classes have this many speakers of it, or as many as they have of any task."""
FEWEST_RATED = 10
"""The same for a regressor, over all its speakers."""


class TaskFusion(MetaPredictor):
    """A model for each `task`. Repeats of a task are averaged, and then the tasks of one `speaker` and `visit`.

    Each row gets its visit's probabilities or rating, unless it could not be scored itself. Without a `speaker` column,
    each row stands alone. `VoiceModel` does this by itself for a manifest with a `task` column, and there the spans of
    one file are one visit. `Conformal` weighs a regressor's tasks by what each tells.

    With an `item` column, each vowel is a task of its own, such as "vowel /a/". A vowel with under three training
    speakers in a class is left out with a warning, and its rows get no probability. A model that was trained without
    `item` scores every vowel with its one vowel model, and still averages only the repeats of the same vowel.

    Parameters
    ----------
    estimator : estimator
        The classifier or regressor that is copied for each task.

    Attributes
    ----------
    estimators_ : dict
        Each task's fitted copy.
    pooled_tasks_ : list of str
        The tasks whose `item` is not read. There are none, except in a model that was saved with those vowels pooled.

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

    version = 2

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        """Fit a copy of `estimator` on the rows of each task.

        Parameters
        ----------
        X : DataFrame
            A manifest with a `task` in every row.
        y : array-like
            Each row's class or rating. The rows of one visit must agree.
        groups : array-like, optional
            Each row's speaker. The default is the `speaker` column of `X`.

        Returns
        -------
        self
        """
        if "task" not in X or X["task"].isna().any():
            raise ManifestError("Every recording needs a 'task' once any has one. Fill the gaps, or remove the column.")
        y = np.asarray(y)
        tasks = written_names(X)
        speakers = optional_speakers(X, groups)
        check_one_label_per_decision(X, y)
        self._learn_classes(y)
        self.estimators_ = {}
        self.pooled_tasks_: list[str] = []
        rare = _rare_vowels(tasks, y, speakers, self._is_regressor())
        for task in np.unique(tasks).tolist():
            if task in rare:
                of_a_class = "" if self._is_regressor() else " of a class"
                message = f"Left out {task!r}, which too few training speakers{of_a_class} have. It gets no score."
                warnings.warn(message, VoicepathWarning, stacklevel=2)
                continue
            rows = np.flatnonzero(tasks == task)
            if len(np.unique(y[rows])) < 2:
                one = "one rating" if self._is_regressor() else "one class"
                raise ValueError(f"The task {task!r} has training recordings of {one} only. Remove it, or add more.")
            self.estimators_[task] = fit_copy(self.estimator, X.iloc[rows], y[rows], take(speakers, rows))
        return self

    def routes(self, X: pd.DataFrame) -> Iterator[Route]:
        """What this wrapper asks of each task's model.

        Parameters
        ----------
        X : DataFrame
            A manifest. It may lack `task` if the model knows only one task, and `item` if it knows only one vowel.

        Yields
        ------
        Route
            A task's fitted model, its rows, and their places in `X`.
        """
        tasks = self._tasks(X)
        known_as = {task: self._known_as(task, "item" in X) for task in set(tasks.tolist())}
        for known, estimator in self.estimators_.items():
            rows = np.flatnonzero([known_as[task] == known for task in tasks])
            if len(rows):
                yield Route(estimator, X.iloc[rows], rows)

    def ratings_by_task(self, X: pd.DataFrame) -> pd.DataFrame:
        """What each task of a regressor says of each row's visit, before they are fused.

        Parameters
        ----------
        X : DataFrame
            A manifest. It may lack `task` if the model knows only one task, and `item` if it knows only one vowel.

        Returns
        -------
        DataFrame
            A column for each task's model, and a row for each of `X`, numbered from 0. NaN where the visit lacks that
            task, and throughout a row that cannot be scored itself.
        """
        units, tasks = decision_units(X), self._tasks(X)
        own = pd.DataFrame(np.nan, range(len(X)), list(self.estimators_))
        for estimator, inputs, rows in self.routes(X):
            own.loc[rows, self._known_as(tasks[rows[0]], "item" in X)] = outputs_of(estimator, inputs, None)[:, 0]
        by_visit = own.groupby([units, tasks]).mean().groupby(level=0).mean()
        return by_visit.loc[units].set_axis(own.index).where(own.notna().any(axis=1), axis=0)

    def _outputs(self, X: pd.DataFrame) -> np.ndarray:
        check_is_fitted(self)
        units = decision_units(X)
        own = no_outputs(len(X), classes_of(self))
        for estimator, inputs, rows in self.routes(X):
            own[rows] = outputs_of(estimator, inputs, classes_of(self))
        by_task = pd.DataFrame(own).groupby([units, self._tasks(X)]).mean()
        fused = mean_outputs(by_task.to_numpy(), by_task.index.get_level_values(0).to_numpy(), len(X))
        return np.where(np.isnan(own), np.nan, fused[units])

    def _tasks(self, X: pd.DataFrame) -> np.ndarray:
        if "task" not in X:
            known = list(dict.fromkeys(map(_without_item, self.estimators_)))
            if len(known) > 1:
                raise ManifestError(f"This model needs a manifest with a 'task' column: one of {known}.")
            X = X.filter(["item"]).assign(task=known[0])
        tasks = written_tasks(X)
        return np.where(np.isin(tasks, self.pooled_tasks_), tasks, written_names(X))

    def _known_as(self, task: str, has_items: bool) -> str | None:
        """The key of the model that scores a task, if any does."""
        if task in self.estimators_:
            return task
        related = [known for known in self.estimators_ if _without_item(known) == _without_item(task)]
        if task != _without_item(task):
            return _without_item(task) if related == [_without_item(task)] else None
        if len(related) > 1 and not has_items:
            raise ManifestError(
                f"This model knows {related} apart, so it needs an 'item' column that names each row's vowel. "
                "`segment` writes one."
            )
        return related[0] if len(related) == 1 else None


def _without_item(name: str) -> str:
    return split_name(name)[0]


def _rare_vowels(tasks: np.ndarray, y: np.ndarray, speakers: np.ndarray | None, of_ratings: bool) -> set[str]:
    """The vowels with too few speakers to model, such as the strays that `segment` finds in a large study."""
    people = pd.Series(np.arange(len(y)) if speakers is None else speakers)
    support = {}
    for task in np.unique(tasks).tolist():
        rows = tasks == task
        by_class = sorted(people[rows].groupby(y[rows]).nunique())
        support[task] = by_class[-2] if len(by_class) > 1 else 0
        if of_ratings:
            support[task] = people[rows].nunique()
    needed = min(FEWEST_RATED if of_ratings else FEWEST_SPEAKERS, max(support.values(), default=0))
    itemised = {_without_item(task) for task in support if task != _without_item(task)}
    return {task for task in support if _without_item(task) in itemised and support[task] < needed}


def with_task_fusion(estimator: Any, fuse: Callable[[Any], Any] = TaskFusion) -> Any:
    """The estimator with its tasks modelled apart. Calibration, thresholds and intervals follow the fusion."""
    if isinstance(estimator, Calibrated | Thresholded | Conformal):
        return clone(estimator).set_params(estimator=with_task_fusion(estimator.estimator, fuse))
    return fuse(estimator.estimator if isinstance(estimator, TaskFusion) else estimator)
