"""Tuning in inner folds by speaker."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import GridSearchCV, ParameterGrid

from voicepath.datasets.speakers import speakers_of
from voicepath.errors import MeasurementWarning
from voicepath.models.estimators.catalog import search_space
from voicepath.models.estimators.standardizing import Standardizing
from voicepath.models.fitting import TrainingSet
from voicepath.models.inner_splits import inner_folds
from voicepath.models.scoring import make_scorer
from voicepath.models.wrappers.base import Description, Wrapper
from voicepath.parameters import parts_by_prefix, with_full_names


class Tuned(Wrapper):
    """Choose the settings with the best mean one-against-rest AUC, or the least RMSE, in inner folds, and refit.

    Parameters
    ----------
    estimator : estimator
        A classifier or a regressor, of recordings or of tables.
    space : dict, optional
        A grid as for `GridSearchCV`, where a short name such as `C` or `cpp__preset` stands for each setting that ends
        so. The default is a small grid for the named classifier in `estimator`.
    n_splits : int, default 3
        The number of inner folds by speaker; fewer if a class has fewer speakers.
    random_state : int or None, default 0
        The seed of those folds.

    Attributes
    ----------
    estimator_ : estimator
        The copy that was fitted on all the training data with the best settings.
    best_params_ : dict
        Those settings, under their full names.
    best_score_ : float
        Their mean AUC in the inner folds, or their RMSE with a minus sign.

    Examples
    --------
    >>> table = vp.features.CPP().transform(data)
    >>> model = vp.models.Tuned(vp.models.make_classifier("knn"), {"n_neighbors": [1, 9]})
    >>> model.fit(table, data["label"], groups=data["speaker"]).best_params_
    {'estimator__n_neighbors': 9}
    """

    version = 2
    splits_by_speaker = "always"

    def __init__(
        self,
        estimator: Any,
        space: Mapping[str, Sequence[Any]] | None = None,
        *,
        n_splits: int = 3,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.space = space
        self.n_splits = n_splits
        self.random_state = random_state

    def fit_parts(self, training: TrainingSet) -> None:
        candidates = ParameterGrid(self.space or self._usual_space())
        # One grid for each candidate, so that a short name which reaches two parts moves them together.
        grid = [with_full_names(self.estimator, {name: [value] for name, value in each.items()}) for each in candidates]
        splits = inner_folds(self, training.y, speakers_of(None, training.groups), self.n_splits, self.random_state)
        scorer = make_scorer(self._kind().scorers[0])
        search = GridSearchCV(self.estimator, grid, scoring=scorer, cv=splits, refit=False, error_score="raise")
        with warnings.catch_warnings(action="ignore", category=MeasurementWarning):  # the last fit gives them
            search = training.fit(search)
        self.estimator_ = training.fit(clone(self.estimator).set_params(**clone(search.best_params_, safe=False)))
        self.best_params_, self.best_score_ = search.best_params_, float(search.best_score_)

    def description(self) -> Description:
        return Description("tuning in inner folds")

    def _usual_space(self) -> dict[str, list[Any]]:
        space: dict[str, list[Any]] = {}
        for prefix, part in parts_by_prefix(self.estimator, Standardizing).items():
            space |= {prefix + name: values for name, values in search_space(part).items()}
        if not space:
            raise ValueError("This classifier has no usual settings to tune. Give a grid, with space= or tune=.")
        return space
