"""Training a model on a manifest."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from voicepath.datasets.labels import positive_classes
from voicepath.datasets.numeric import read_numbers, warn_of_far_values
from voicepath.datasets.ratings import check_holds_classes
from voicepath.datasets.speakers import optional_speakers
from voicepath.datasets.splits import inner_splits
from voicepath.errors import ManifestError, VoicepathWarning, check_choice
from voicepath.extraction.resources import using
from voicepath.models.base import predicts_ratings
from voicepath.models.estimators.base import TableModel
from voicepath.models.fitting import fit_copy
from voicepath.models.ordering import counts_on_positions, fixed_order
from voicepath.models.parts import parts_of
from voicepath.models.recipes.building import make_model, make_regressor
from voicepath.models.voice_model import VoiceModel
from voicepath.models.wrappers.adjustment import Adjusted
from voicepath.models.wrappers.calibration import Thresholded
from voicepath.models.wrappers.covariates import Covariates

_N_FOLDS, _FEWEST_SPEAKERS = 3, 10


def train(
    model: Any,
    data: pd.DataFrame,
    *,
    label: str = "label",
    target: str | None = None,
    positive: Any = None,
    negative: Any = None,
) -> VoiceModel:
    """Fit a copy of a model on a manifest.

    With 10 speakers or more in each class, a classifier is also tested in three folds by speaker, so that `adapt` knows
    its specificity.

    Parameters
    ----------
    model : estimator, Recipe, str or path
        From `make_model` or `make_regressor`, a pipeline of your own that takes recordings, or a recipe.
    data : DataFrame
        The manifest. Rows with no label are left out, with a warning.
    label : str, default "label"
        The column that holds the classes.
    target : str, optional
        For a regressor, in place of `label`: the column that holds the ratings.
    positive, negative : label or list of labels, optional
        The classes of patients, or those of controls, for a model with a threshold for `sensitivity`. Neither is needed
        where the controls have a usual name, such as healthy or HC.

    Returns
    -------
    VoiceModel
        The fitted model.

    Examples
    --------
    >>> model = vp.train(vp.make_model(features=["cpp"]), data)
    >>> hoarse = vp.datasets.synthesize(jitter=2, shimmer=8, hnr=12).recording
    >>> model.predict(["voice.wav", hoarse]).tolist()
    ['healthy', 'pathological']
    """
    prepared = as_model(model, ratings=target is not None)
    column = predicted_column(prepared, label, target, positive, negative)
    data = labelled(data, column, ratings=target is not None)
    X, y = data.drop(columns=column), data[column].to_numpy()
    if not counts_on_positions(prepared):
        order = fixed_order(X, y)
        X, y = X.iloc[order], y[order]
    if target is not None:
        prepared.fit(X, y).training_["target"] = target
        return prepared
    if positive is None and negative is None:
        positive = prepared.recipe().get("positive")
    told = None
    if positive is not None or negative is not None or _untold_thresholds(prepared):
        told = positive_classes(np.unique(y).tolist(), positive, negative, label)
        tell_positive(prepared, told)
    with using():  # one cache for every fit
        prepared.fit(X, y)
        confusion = _held_out_confusion(prepared, X, y)
    prepared.training_ |= {"positive": list(map(str, told)) if told else None, "held_out_confusion": confusion}
    return prepared


def _held_out_confusion(model: VoiceModel, X: pd.DataFrame, y: np.ndarray) -> list[list[int]] | None:
    """Counts of true class by decision in folds by speaker, for `adapt`. None if there are too few speakers."""
    speakers = optional_speakers(X)
    if speakers is None or pd.Series(speakers).groupby(y).nunique().min() < _FEWEST_SPEAKERS:
        return None
    unfitted = clone(model).set_params(sample_rate=model.sample_rate_)
    confusion = np.zeros((len(model.classes_),) * 2, int)
    for training, test in inner_splits(speakers, y, _N_FOLDS, 0):
        try:
            with warnings.catch_warnings(action="ignore", category=VoicepathWarning):  # the main fit has given them
                fitted = fit_copy(unfitted, X.iloc[training], y[training], speakers[training])
        except ValueError:  # it fitted all the speakers, so these are too few: for one task, say
            return None
        decisions = fitted.scores(X.iloc[test], decline=False).decisions
        is_true, is_decided = (labels[:, None] == model.classes_.astype(object) for labels in (y[test], decisions))
        confusion += is_true.T.astype(int) @ is_decided
    return confusion.tolist()


def as_model(model: Any, *, ratings: bool = False) -> VoiceModel:
    """An unfitted `VoiceModel` for a recipe, or for any estimator of recordings."""
    if not hasattr(model, "fit"):
        return make_regressor(model) if ratings else make_model(model)
    if isinstance(model, TableModel):
        kind, maker = ("regressor", "make_regressor") if predicts_ratings(model) else ("classifier", "make_model")
        raise ValueError(f"This {kind} takes a table. Give X=table, or build a model with {maker}(classifier=...).")
    # A pipeline built by hand keeps the rate of its audio, unless the recordings differ.
    return clone(model) if isinstance(model, VoiceModel) else VoiceModel(clone(model), max_rate=None)


def labelled(data: pd.DataFrame, label: str, least: int = 2, *, ratings: bool = False) -> pd.DataFrame:
    """The rows that have a class or a rating, with a warning about any that do not."""
    if ratings:
        check_choice("target column", label, list(map(str, data.columns)))
        data = data.assign(**{label: read_numbers(data[label])})
        warn_of_far_values(data[label])
    elif label in data:
        check_holds_classes(data[label].dropna(), label)
    else:
        raise ManifestError(f"There is no {label!r} column. Name one of {list(data.columns)} with label= or --label.")
    if (missing := data[label].isna()).any():
        message = (
            f"Left out {missing.sum()} recordings that have no {label!r}; the first is row {missing.argmax() + 1}."
        )
        warnings.warn(message, VoicepathWarning, stacklevel=3)
    if data[label].nunique() < least:
        kinds = "distinct ratings" if ratings else "classes"
        raise ManifestError(f"The column {label!r} has too few {kinds}: {data[label].dropna().unique().tolist()}.")
    return data[~missing]


def predicted_column(model: Any, label: str, target: str | None, positive: Any, negative: Any) -> str:
    """The column that a model is to predict. A model of the other kind is refused, and one that would read it."""
    if target is None and predicts_ratings(model):
        raise ValueError("This model is a regressor. Name the column of ratings with target=.")
    if target is not None and not predicts_ratings(model):
        raise ValueError("target= needs a regressor, as from make_regressor. For classes, use label=.")
    if target is not None and (label != "label" or positive is not None or negative is not None):
        raise ValueError("A target holds ratings, so it takes the place of a label and of its positive classes.")
    column = label if target is None else target
    if any(isinstance(part, Covariates | Adjusted) and column in part.columns for part in parts_of(model)):
        role = "label" if target is None else "target"
        raise ValueError(f"{column!r} is the {role}, so it cannot be a covariate too, or be adjusted for.")
    return column


def tell_positive(model: Any, positive: list[Any]) -> None:
    """Tell each threshold inside an unfitted model which classes are positive, unless it has been told."""
    for threshold in _untold_thresholds(model):
        threshold.set_params(positive=positive or None)


def _untold_thresholds(model: Any) -> list[Thresholded]:
    return [part for part in parts_of(model) if isinstance(part, Thresholded) and part.positive is None]
