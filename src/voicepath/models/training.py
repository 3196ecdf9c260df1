"""Training a model on a manifest."""

import warnings
from typing import Any

import pandas as pd
from sklearn.base import clone

from voicepath.datasets.labels import positive_classes
from voicepath.errors import ManifestError, VoicepathWarning
from voicepath.models.estimators.base import TableClassifier
from voicepath.models.parts import parts_of
from voicepath.models.recipes.building import make_model
from voicepath.models.voice_model import VoiceModel
from voicepath.models.wrappers.calibration import Thresholded
from voicepath.models.wrappers.covariates import Covariates


def train(
    model: Any, data: pd.DataFrame, *, label: str = "label", positive: Any = None, negative: Any = None
) -> VoiceModel:
    """Fit a copy of a model on a manifest.

    Parameters
    ----------
    model : estimator, Recipe, str or path
        From `make_model`, a pipeline of your own that takes recordings, or a recipe.
    data : DataFrame
        The manifest. Rows with no label are left out, with a warning.
    label : str, default "label"
        The column that holds the classes.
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
    data = labelled(data, label)
    prepared = as_model(model)
    check_label_is_unseen(prepared, label)
    if positive is not None or negative is not None or _untold_thresholds(prepared):
        tell_positive(prepared, positive_classes(sorted(data[label].unique().tolist()), positive, negative, label))
    return prepared.fit(data.drop(columns=label), data[label].to_numpy())


def as_model(model: Any) -> VoiceModel:
    """An unfitted `VoiceModel` for a recipe, or for any estimator of recordings."""
    if not hasattr(model, "fit"):
        return make_model(model)
    if isinstance(model, TableClassifier):
        raise ValueError(
            "This classifier takes a table. Give X=table, or build a model with make_model(classifier=...)."
        )
    # A pipeline built by hand keeps the rate of its audio, unless the recordings differ.
    return clone(model) if isinstance(model, VoiceModel) else VoiceModel(clone(model), max_rate=None)


def labelled(data: pd.DataFrame, label: str, least: int = 2) -> pd.DataFrame:
    """The rows that have a label, with a warning about any that do not."""
    if label not in data:
        raise ManifestError(f"There is no {label!r} column. Name one of {list(data.columns)} with label= or --label.")
    if (missing := data[label].isna()).any():
        message = (
            f"Left out {missing.sum()} recordings that have no {label!r}; the first is row {missing.argmax() + 1}."
        )
        warnings.warn(message, VoicepathWarning, stacklevel=3)
    if data[label].nunique() < least:
        raise ManifestError(f"The column {label!r} has too few classes: {data[label].dropna().unique().tolist()}.")
    return data[~missing]


def check_label_is_unseen(model: Any, label: str) -> None:
    """Refuse a model that would read the label as a covariate."""
    if any(isinstance(part, Covariates) and label in part.columns for part in parts_of(model)):
        raise ValueError(f"{label!r} is the label, so it cannot be a covariate too.")


def tell_positive(model: Any, positive: list[Any]) -> None:
    """Tell each threshold inside an unfitted model which classes are positive, unless it has been told."""
    for threshold in _untold_thresholds(model):
        threshold.set_params(positive=positive or None)


def _untold_thresholds(model: Any) -> list[Thresholded]:
    return [part for part in parts_of(model) if isinstance(part, Thresholded) and part.positive is None]
