"""Fitting any estimator so that every split inside it is by speaker.

voicepath's estimators take the speakers as `groups`. scikit-learn hands `groups` down to few of its own, so a Pipeline
is fitted here step by step, and a search, a stack or a calibration is given its splits as a list.
"""

import warnings
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from voicepath.datasets.ratings import holds_numbers
from voicepath.datasets.speakers import speakers_of
from voicepath.datasets.splits import SpeakerKFold, Split, inner_splits, rating_strata
from voicepath.errors import MeasurementWarning
from voicepath.extraction.family import TableTransformer
from voicepath.extraction.measurements import join_reasons
from voicepath.models.base import input_for, is_manifest, predicts_ratings, take
from voicepath.models.ordering import counts_on_positions, fixed_order, holds_copies
from voicepath.models.outputs import no_outputs, outputs_of
from voicepath.models.parts import parts_of, replace_parts

Groups = np.ndarray | None
"""The speaker of each row, if that is known."""
ROW_WEIGHT = "voicepath_row_weight"
"""The column in which a wrapper says how much each training row counts. A Pipeline hands it to its last step."""


def reweighted(manifest: pd.DataFrame, weights: np.ndarray) -> pd.DataFrame:
    """The manifest, with the weight of each row multiplied by these."""
    return manifest.assign(**{ROW_WEIGHT: weights * np.asarray(manifest.get(ROW_WEIGHT, 1))})


def fit_copy(estimator: Any, X: Any, y: Any, groups: Groups) -> Any:
    """A fitted clone. It gets the rows of a manifest in a fixed order."""
    if is_manifest(X) and not holds_copies(X) and not counts_on_positions(estimator):
        order = fixed_order(X, y, groups)
        X, y, groups = take(X, order), take(y, order), take(groups, order)
    fitted = clone(estimator)
    fit_by_speaker(fitted, input_for(estimator, X), y, groups)
    return fitted


def inner_folds(estimator: Any, y: Any, speakers: np.ndarray, n_splits: int, random_state: int | None) -> list[Split]:
    """Folds by speaker inside a training set, balanced on what the estimator predicts."""
    return inner_splits(speakers, _strata(estimator, y, speakers), n_splits, random_state)


def out_of_fold(
    estimator: Any, X: Any, y: np.ndarray, groups: Groups, n_splits: int, random_state: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Outputs from inner folds by speaker, with their labels. Unscored rows are left out."""
    classes = None if predicts_ratings(estimator) else np.unique(y)
    speakers = speakers_of(X, groups)
    outputs = no_outputs(len(y), classes)
    for train, test in inner_folds(estimator, y, speakers, n_splits, random_state):
        fitted = fit_copy(estimator, take(X, train), y[train], speakers[train])
        outputs[test] = outputs_of(fitted, take(X, test), classes)
    scored = ~np.isnan(outputs).any(axis=1)
    return outputs[scored], y[scored]


def fit_by_speaker(estimator: Any, X: Any, y: Any, groups: Groups, method: str = "fit", **arguments: Any) -> Any:
    """Call an estimator's "fit" or "fit_transform", and return what that returns."""
    if type(estimator) is Pipeline and not arguments:
        return _fit_pipeline(estimator, X, y, groups, method)
    if isinstance(estimator, TableTransformer) and method == "fit_transform":
        return _training_table(estimator, X, y)
    if method == "fit_transform" and not hasattr(estimator, method):
        return fit_by_speaker(estimator, X, y, groups, **arguments).transform(X)
    if _takes_groups(estimator):
        return getattr(estimator, method)(X, y, groups=groups, **arguments)
    if not _needs_speakers(estimator):
        return getattr(estimator, method)(X, y, **arguments)
    return _fit_with_given_splits(estimator, X, y, groups, method, arguments)


def _is_about_ratings(estimator: Any, y: Any) -> bool:
    return predicts_ratings(estimator) or holds_numbers(y)  # a selector that splits its rows does not say


def _strata(estimator: Any, y: Any, speakers: np.ndarray) -> np.ndarray:
    return rating_strata(y, speakers) if _is_about_ratings(estimator, y) else np.asarray(y)


def _fit_pipeline(pipeline: Pipeline, X: Any, y: Any, groups: Groups, method: str) -> Any:
    *transformers, last = (step for _, step in pipeline.steps)
    arguments = {}
    if isinstance(X, pd.DataFrame) and ROW_WEIGHT in X:
        names = [name for name in ("row_weights", "sample_weight") if has_fit_parameter(last, name)]
        arguments = dict.fromkeys(names[:1], X[ROW_WEIGHT].to_numpy())
        X = X.drop(columns=ROW_WEIGHT)
    for step in transformers:
        if step not in (None, "passthrough"):
            X = fit_by_speaker(step, X, y, groups, "fit_transform")
    result = X if last in (None, "passthrough") else fit_by_speaker(last, X, y, groups, method, **arguments)
    return pipeline if method == "fit" else result


def _training_table(extractor: TableTransformer, X: Any, y: Any) -> pd.DataFrame:
    measurements = extractor.extract(X)
    if not measurements.measured.all():
        reasons = join_reasons(measurements.problems[~measurements.measured])
        if len(np.unique(np.asarray(y)[measurements.measured])) < 2:
            raise ValueError(
                f"Training needs measured recordings of two classes or ratings. Some gave no features: {reasons}."
            )
        warnings.warn(f"Some training recordings or windows gave no features: {reasons}.", MeasurementWarning, 2)
    return measurements.table


def _takes_groups(estimator: Any) -> bool:
    return type(estimator).__module__.startswith("voicepath.") and has_fit_parameter(estimator, "groups")


def _splits_rows(estimator: Any) -> bool:
    return "cv" in vars(estimator) and not isinstance(estimator.cv, str)  # "prefit" makes no split


def _needs_speakers(estimator: Any) -> bool:
    return any(_takes_groups(part) or _splits_rows(part) for part in parts_of(estimator))


def _fit_with_given_splits(estimator: Any, X: Any, y: Any, groups: Groups, method: str, arguments: dict) -> Any:
    """Fit one of scikit-learn's meta-estimators with its `cv` made by speaker, and the speakers bound to its parts."""
    own = estimator.get_params(deep=False)
    splits = _speaker_splits(estimator, X, y, speakers_of(X, groups)) if _splits_rows(estimator) else []
    training = _TrainingSets(X, np.asarray(y), groups, [np.arange(len(y)), *(train for train, _ in splits)])

    def bind(part: Any) -> Any:
        is_needy = isinstance(part, BaseEstimator) and (_needs_speakers(part) or isinstance(part, Pipeline))
        return _WithSpeakers(part, training) if is_needy else part  # a grid may put anything in a Pipeline

    bound = {name: replace_parts(value, bind) for name, value in own.items() if not name.startswith("param_")}
    vars(estimator).update(bound | ({"cv": splits} if splits else {}))
    try:
        return getattr(estimator, method)(X, y, **arguments)
    finally:  # the fitted estimator is an ordinary one, and holds no speaker
        released = replace_parts(vars(estimator), lambda part: part.part if isinstance(part, _WithSpeakers) else part)
        vars(estimator).update(released | ({"cv": own["cv"]} if splits else {}))


def _speaker_splits(estimator: Any, X: Any, y: Any, speakers: np.ndarray) -> list[Split]:
    """The splits that were asked for if they keep each speaker on one side, and otherwise as many folds by speaker."""
    splitter = check_cv(estimator.cv, y, classifier=not _is_about_ratings(estimator, y))
    with warnings.catch_warnings(action="ignore"):  # that a splitter ignores groups, which is checked next
        splits = list(splitter.split(X, y, speakers))
    if not any(np.isin(speakers[test], speakers[train]).any() for train, test in splits):
        return splits
    seed = getattr(splitter, "random_state", None)
    n_repeats = getattr(splitter, "n_repeats", 1)
    n_folds = len(splits) // n_repeats if len(splits) > 1 else round(len(speakers) / len(splits[0][1]))
    strata = _strata(estimator, y, speakers)
    fewest = pd.Series(speakers).groupby(strata).nunique().min()
    folds = SpeakerKFold(max(min(n_folds, fewest), 2), n_repeats=n_repeats, random_state=seed or 0)
    return list(folds.split(None, strata, speakers))[: len(splits)]


class _TrainingSets(NamedTuple):
    """A meta-estimator's data, and each set of rows on which it may fit a part."""

    X: Any
    y: np.ndarray
    groups: Groups
    sets: list[np.ndarray]

    def speakers_in(self, X: Any, y: Any) -> Groups:
        """The speakers of the set that `X` and `y` are; None if they are none of the sets."""
        pattern = pd.factorize(np.asarray(y))[0]  # the labels may have been renamed
        matches = [rows for rows in self.sets if np.array_equal(pd.factorize(self.y[rows])[0], pattern)]
        if len(matches) > 1:
            matches = [rows for rows in matches if pd.DataFrame(take(self.X, rows)).equals(pd.DataFrame(X))]
        return take(self.groups, matches[0]) if matches else None


class _WithSpeakers:
    """Stands in for a part while a meta-estimator fits it on some of the rows, and supplies those rows' speakers."""

    def __init__(self, part: Any, training: _TrainingSets) -> None:
        self.part = part
        self.training = training

    def __getattr__(self, name: str) -> Any:
        if name == "part":  # not yet there, while a worker unpickles this
            raise AttributeError(name)
        attribute = getattr(self.part, name)
        return partial(self._fit, "fit_transform") if name == "fit_transform" else attribute

    def __sklearn_clone__(self) -> _WithSpeakers:
        return _WithSpeakers(clone(self.part), self.training)

    def __sklearn_is_fitted__(self) -> bool:
        check_is_fitted(self.part)
        return True

    def set_params(self, **params: Any) -> Self:
        self.part.set_params(**params)
        return self

    def fit(self, X: Any, y: Any, **arguments: Any) -> Self:
        self._fit("fit", X, y, **arguments)
        return self

    def _fit(self, method: str, X: Any, y: Any, **arguments: Any) -> Any:
        groups = self.training.speakers_in(X, y)
        if groups is None and self.training.groups is not None and any(map(_splits_rows, parts_of(self.part))):
            raise ValueError(
                f"{type(self.part).__name__} is fitted on rows that were resampled, so it cannot split them by "
                "speaker. Take it out of the estimator that resamples."
            )
        return fit_by_speaker(self.part, X, y, groups, method, **arguments)
