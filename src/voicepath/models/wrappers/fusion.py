"""One decision for each person and visit, from repeats and from several vocal tasks."""

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from voicepath.datasets.tasks import split_name, written_names, written_tasks
from voicepath.datasets.visits import check_one_label_per_decision, decision_units
from voicepath.errors import ManifestError, VoicepathWarning
from voicepath.models.base import outputs_of
from voicepath.models.fitting import TrainingSet
from voicepath.models.routes import Route, mean_by_row
from voicepath.models.wrappers.base import Description, Wrapper
from voicepath.targets.base import Target


class TaskFusion(Wrapper):
    """A model for each `task`. Repeats of a task are averaged, and then the tasks of one `speaker` and `visit`.

    Each row gets its visit's probabilities or rating, unless it could not be scored itself. Without a `speaker` column,
    each row stands alone. `VoiceModel` does this by itself for a manifest with a `task` column, and there the spans of
    one file are one visit. `Conformal` weighs a regressor's tasks by what each tells.

    With an `item` column, each vowel is a task of its own, such as "vowel /a/". A vowel with under three training
    speakers in a class is left out with a warning, and its rows get no probability. A model that was trained without
    `item` scores every vowel with its one vowel model, and still averages only the repeats of the same vowel.

    `fit` needs a `task` in every row, and the rows of one visit must have one label.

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

    def fit_parts(self, training: TrainingSet) -> None:
        X, y, kind = training.X, training.y, self._kind()
        if "task" not in X or X["task"].isna().any():
            raise ManifestError("Every recording needs a 'task' once any has one. Fill the gaps, or remove the column.")
        check_one_label_per_decision(X, y)
        tasks = written_names(X)
        rare = _rare_vowels(tasks, training, kind)
        self.estimators_ = {}
        self.pooled_tasks_: list[str] = []
        for task in np.unique(tasks).tolist():
            rows = np.flatnonzero(tasks == task)
            if task in rare:
                message = f"Left out {task!r}, which too few training speakers have. It gets no score."
                warnings.warn(message, VoicepathWarning, stacklevel=2)
            elif len(np.unique(y[rows])) < 2:
                raise ValueError(
                    f"The task {task!r} has training recordings of one {kind.words.value} only. Remove it, or add more."
                )
            else:
                self.estimators_[task] = training.take(rows).fit(self.estimator)

    def parts(self) -> list[Any]:
        return list(self.estimators_.values()) if hasattr(self, "estimators_") else [self.estimator]

    def routes(self, X: pd.DataFrame) -> Iterator[Route]:
        tasks = self._tasks(X)
        known_as = {task: self._known_as(task, "item" in X) for task in set(tasks.tolist())}
        for known, estimator in self.estimators_.items():
            rows = np.flatnonzero([known_as[task] == known for task in tasks])
            if len(rows):
                yield Route(estimator, X.iloc[rows], rows)

    def combine(self, X: pd.DataFrame, routes: list[Route], outputs: list[np.ndarray]) -> np.ndarray:
        own = super().combine(X, routes, outputs)
        return np.where(np.isnan(own), np.nan, self._visit_means(X, own))

    def description(self) -> Description:
        return Description("a model for each task")

    def outputs_by_task(self, X: pd.DataFrame, routes: list[Route], outputs: list[np.ndarray]) -> np.ndarray:
        """What each task's model says of each row's visit, for a wrapper that weighs the tasks itself.

        Parameters
        ----------
        X, routes, outputs
            As for `combine`.

        Returns
        -------
        ndarray of shape (rows, tasks, columns)
            NaN where the visit lacks that task, and throughout a row that cannot be scored itself.
        """
        by_task = np.full((len(X), len(self.estimators_), outputs[0].shape[1] if outputs else 1), np.nan)
        is_scored = np.zeros(len(X), bool)
        for route, own in zip(routes, outputs, strict=True):
            by_task[:, self.parts().index(route.part)] = self._visit_means(X, mean_by_row([route], [own], len(X)))
            is_scored[route.rows] = np.isfinite(own[:, 0])
        by_task[~is_scored] = np.nan
        return by_task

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
        routes = list(self.routes(X))
        ratings = [outputs_of(route.part, route.X)[:, :1] for route in routes]
        return pd.DataFrame(self.outputs_by_task(X, routes, ratings)[:, :, 0], columns=list(self.estimators_))

    def _visit_means(self, X: pd.DataFrame, outputs: np.ndarray) -> np.ndarray:
        """For each row, the mean over the tasks of its visit, each of which is the mean over its repeats."""
        visits = decision_units(X)
        by_task = pd.DataFrame(outputs).groupby([visits, self._tasks(X)]).mean()
        return by_task.groupby(level=0).mean().loc[visits].to_numpy()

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


def _rare_vowels(tasks: np.ndarray, training: TrainingSet, kind: type[Target]) -> set[str]:
    """The vowels with too few speakers to model, such as the strays that `segment` finds in a large study."""
    people = np.arange(len(tasks)) if training.groups is None else training.groups
    support = {}
    for task in np.unique(tasks).tolist():
        support[task] = kind.of(training.y[tasks == task]).support(people[tasks == task])
    needed = min(kind.fewest_speakers, max(support.values(), default=0))
    itemised = {_without_item(task) for task in support if task != _without_item(task)}
    return {task for task in support if _without_item(task) in itemised and support[task] < needed}


def with_task_fusion(estimator: Any, fuse: Callable[[Any], Any] = TaskFusion) -> Any:
    """The estimator with its tasks modelled apart. Calibration, thresholds and intervals follow the fusion."""
    if isinstance(estimator, Wrapper) and estimator.follows_fusion:
        return clone(estimator).set_params(estimator=with_task_fusion(estimator.estimator, fuse))
    return fuse(estimator.estimator if isinstance(estimator, TaskFusion) else estimator)
