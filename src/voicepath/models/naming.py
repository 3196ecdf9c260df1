"""Which feature each column stands for, at each step of a fitted model."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from voicepath.extraction.family import TableTransformer
from voicepath.features import Frames
from voicepath.features.frames import track_names_of
from voicepath.models.base import is_skipped
from voicepath.models.estimators.supervector import Supervector
from voicepath.models.measuring import FeatureTable
from voicepath.models.walking import has_extractor, parts_in, walk
from voicepath.models.wrappers.base import Wrapper
from voicepath.models.wrappers.covariates import Covariates, encode
from voicepath.selection.base import NO_INFORMATION

Names = np.ndarray | None
"""The feature that each column stands for; None where that is not known, as for recordings."""


class FeatureNames(NamedTuple):
    """A model's features, before and after selection."""

    before: list[Any]
    after: list[Any]


class _MixedError(Exception):
    """A step's columns do not each come from one feature."""


def feature_names(model: Any) -> FeatureNames:
    """The names of a fitted model's features, before and after selection.

    Pooled frames have the name of their track, such as `frames_mfcc3`. With several tasks or members, a feature is
    listed if any of them has it. After a step that mixes columns, such as PCA, the names are those that went into it.

    Parameters
    ----------
    model : estimator
        Any fitted model or pipeline, of recordings or of tables.

    Returns
    -------
    before : list
        Every feature that it measures or is given.
    after : list
        Those that reach its classifier or regressor. In one pipeline that pools no frames, they are in the order of
        that estimator's `feature_importances_` or `coef_`.

    Examples
    --------
    >>> model = vp.train(vp.make_model(features=["cpp"], selector={"information_gain": {"k": 1}}), data)
    >>> before, after = vp.models.feature_names(model)
    >>> before[0], len(after)
    ('cpp_cpps_db', 1)
    """
    check_is_fitted(model)
    found = list(_names_in(model, None))
    before = dict.fromkeys(name for names, _ in found for name in names)
    after = dict.fromkeys(name for _, names in found for name in names if name != NO_INFORMATION)
    return FeatureNames(list(before), list(after))


def follow(pipeline: Pipeline, names: Names) -> tuple[int, Names, Names]:
    """How many steps can be followed, short of the last; the features before selection; and the columns after them."""
    steps = [step for _, step in pipeline.steps]
    first = _first_to_measure(steps)
    if names is None and not has_extractor(pipeline):  # a user's own class may measure, ahead of the first table
        first = next((number for number, step in enumerate(steps) if hasattr(step, "n_features_in_")), 0)
    before = names = None if first else names
    for number in range(first, len(steps) - 1):
        try:
            before, names = _after(steps[number], before, names, pipeline)
        except _MixedError:
            return number, before, names
    return len(steps) - 1, before, names


def track_names(model: Any, column: str, width: int) -> list[str]:
    """The names of the tracks in a column of frames, such as `frames_mfcc3` in `frames_mfcc`."""
    for part, *_ in walk(model):
        if isinstance(part, Frames) and column in part.get_feature_names_out():
            return [f"{part.name}_{track}" for track in track_names_of(part, width)]
    return [f"{column}_{number}" for number in range(width)]


def _names_in(model: Any, names: Names) -> Iterator[tuple[Any, Any]]:
    if isinstance(model, Pipeline):
        n_steps, before, after = follow(model, names)
        for inner_before, inner_after in _names_in(model[n_steps], after):
            yield inner_before if before is None else before, inner_after
    elif isinstance(model, TableTransformer):
        yield model.get_feature_names_out(), model.get_feature_names_out()
    elif isinstance(model, Wrapper) or hasattr(model, "best_estimator_"):
        for part in parts_in(model):
            yield from _names_in(part, names)
    elif has_extractor(model):
        for part in filter(has_extractor, parts_in(model)):
            yield from _names_in(part, names)
    else:
        own = _given_names(model) if names is None else names
        yield own, own


def _first_to_measure(steps: list[Any]) -> int:
    return next((number for number, step in enumerate(steps) if has_extractor(step)), 0)


def _given_names(step: Any) -> np.ndarray:
    if hasattr(step, "feature_names_in_"):
        return step.feature_names_in_
    return np.array([f"x{number}" for number in range(getattr(step, "n_features_in_", 0))], object)


def _after(step: Any, before: Names, names: Names, model: Any) -> tuple[Names, Names]:
    """The features before selection, and the feature of each column, once a transformer has run."""
    is_identity = isinstance(step, FunctionTransformer) and step.func is None
    if is_skipped(step) or isinstance(step, FeatureTable) or is_identity:
        return before, names
    if isinstance(step, TableTransformer):
        return step.get_feature_names_out(), step.get_feature_names_out()
    if isinstance(step, Pipeline):
        steps = [each for _, each in step.steps]
        for each in steps[_first_to_measure(steps) :]:
            before, names = _after(each, before, names, model)
        return before, names
    if isinstance(step, Supervector):
        return _after_pooling(step, before, names, model)
    if isinstance(step, Covariates):
        blank = pd.DataFrame(np.nan, [0], list(step.columns))
        added = encode(blank, step.categories_).add_prefix("covariate_").columns.to_numpy(object)
        return _beside([_after(step.features_, before, names, model), (added, added)])
    if isinstance(step, FeatureUnion):
        return _beside([_after(part, before, names, model) for _, part in step.transformer_list if part != "drop"])

    names = _given_names(step) if names is None else names
    before = names if before is None else before
    if isinstance(step, ColumnTransformer):
        measured, names = _after_columns(step, names, model)
        return measured if has_extractor(step) else before, names
    return before, _after_one_by_one(step, names)


def _beside(parts: list[tuple[Names, Names]]) -> tuple[Names, Names]:
    if any(before is None or names is None for before, names in parts):
        raise _MixedError
    before, names = zip(*parts, strict=True)
    return np.concatenate(before), np.concatenate(names)


def _after_pooling(pool: Supervector, before: Names, names: Names, model: Any) -> tuple[Names, Names]:
    tracks, pooled = [], []
    for number, (column, means) in enumerate(zip(pool.sequences_, pool.means_, strict=True)):
        n_components, width = means.shape
        repeats = 2 if number == 0 else 1  # the first sequence is pooled with its deltas
        own = track_names(model, column, width // repeats)
        tracks += own
        pooled += own * repeats * n_components
    numbers = [name for name in (pool.others_ if before is None else before) if name not in pool.sequences_]
    return np.array(numbers + tracks, object), np.array(pool.others_ + pooled, object)


def _after_columns(step: ColumnTransformer, names: np.ndarray, model: Any) -> tuple[Names, Names]:
    given = pd.DataFrame([names], columns=_given_names(step)) if len(names) == step.n_features_in_ else None
    if given is None or has_extractor(step):  # a manifest may have other columns than in training
        given = pd.DataFrame([_given_names(step)], columns=_given_names(step))
    parts = []
    for name, part, columns in step.transformers_:
        if step.output_indices_[name].stop > step.output_indices_[name].start:
            own = np.asarray(_safe_indexing(given, columns, axis=1), object).ravel()
            parts.append(_after(part, own, own, model))
    return _beside(parts)


def _after_one_by_one(step: Any, names: np.ndarray) -> np.ndarray:
    """A selector, an imputer, a scaler or an encoder names each column after the one that it came from."""
    given = _given_names(step)
    if len(given) != len(names) or not hasattr(step, "get_feature_names_out"):
        raise _MixedError
    sources = dict(zip(given, names, strict=True)) | {NO_INFORMATION: NO_INFORMATION}
    found = []
    for column in step.get_feature_names_out(given):
        stem = str(column).removeprefix("missingindicator_")
        is_encoder = hasattr(step, "categories_") or hasattr(step, "bin_edges_")
        while is_encoder and stem and stem not in sources:
            stem = stem.rpartition("_")[0]
        if stem not in sources:
            raise _MixedError
        found.append(sources[stem])
    return np.array(found, object)
