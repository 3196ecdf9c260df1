"""Training a model on a manifest."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from voicepath.datasets.speakers import optional_speakers
from voicepath.datasets.splits import inner_splits
from voicepath.errors import VoicepathWarning
from voicepath.extraction.resources import using
from voicepath.models.describing import outline
from voicepath.models.estimators.base import TableModel
from voicepath.models.fitting import TrainingSet
from voicepath.models.ordering import counts_on_positions, fixed_order
from voicepath.models.parts import parts_of
from voicepath.models.recipes.building import BUILDERS
from voicepath.models.voice_model import VoiceModel
from voicepath.models.wrappers.base import Wrapper
from voicepath.targets.base import Target
from voicepath.targets.choosing import TargetColumn, kind_of
from voicepath.targets.classes import Classes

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
    column = TargetColumn.named(label, target, positive, negative)
    prepared = as_model(model, column.kind)
    column = column_for(prepared, column)
    data = column.labelled(data)
    X, y = data.drop(columns=column.name), data[column.name].to_numpy()
    if not counts_on_positions(prepared):
        order = fixed_order(X, y)
        X, y = X.iloc[order], y[order]
    if column.kind is not Classes:
        prepared.fit(X, y).training_["target"] = column.name
        return prepared
    told = None
    if column.positive is not None or column.negative is not None or _untold(prepared):
        told = tell_positive(prepared, column.target(data, None))
    with using():  # one cache for every fit
        prepared.fit(X, y)
        confusion = _held_out_confusion(prepared, TrainingSet(X, y, optional_speakers(X)))
    prepared.training_ |= {"positive": list(map(str, told)) if told else None, "held_out_confusion": confusion}
    return prepared


def _held_out_confusion(model: VoiceModel, training: TrainingSet) -> list[list[int]] | None:
    """Counts of true class by decision in folds by speaker, for `adapt`. None if there are too few speakers."""
    y, speakers = training.y, training.groups
    if speakers is None or pd.Series(speakers).groupby(y).nunique().min() < _FEWEST_SPEAKERS:
        return None
    unfitted = clone(model).set_params(sample_rate=model.sample_rate_)
    confusion = np.zeros((len(model.classes_),) * 2, int)
    for train_rows, test in inner_splits(speakers, y, _N_FOLDS, 0):
        try:
            with warnings.catch_warnings(action="ignore", category=VoicepathWarning):  # the main fit has given them
                fitted = training.take(train_rows).fit(unfitted)
        except ValueError:  # it fitted all the speakers, so these are too few: for one task, say
            return None
        decisions = fitted.scores(training.X.iloc[test], screen=False).decisions
        is_true, is_decided = (labels[:, None] == model.classes_.astype(object) for labels in (y[test], decisions))
        confusion += is_true.T.astype(int) @ is_decided
    return confusion.tolist()


def as_model(model: Any, kind: type[Target]) -> VoiceModel:
    """An unfitted `VoiceModel` for a recipe, or for any estimator of recordings."""
    if not hasattr(model, "fit"):
        return BUILDERS[kind](model)
    if isinstance(model, TableModel):
        words = kind_of(model).words
        raise ValueError(
            f"This {words.model} takes a table. Give X=table, or build a model with "
            f"{words.model_builder}(classifier=...)."
        )
    # A pipeline built by hand keeps the rate of its audio, unless the recordings differ.
    return clone(model) if isinstance(model, VoiceModel) else VoiceModel(clone(model), max_rate=None)


def column_for(model: Any, column: TargetColumn) -> TargetColumn:
    """The column with the positive classes of a model's recipe, unless the user has named some.

    A model of the other kind is refused, and so is one that would read the column.
    """
    column.check_model(model)
    roles = outline(model)
    if column.name in (*roles["covariates"], *roles["adjust"]):
        role = column.kind.words.argument
        raise ValueError(f"{column.name!r} is the {role}, so it cannot be a covariate too, or be adjusted for.")
    if column.positive is None and column.negative is None and isinstance(model, VoiceModel):
        return column._replace(positive=model.recipe().get("positive"))
    return column


def tell_positive(model: Any, target: Target) -> list[Any]:
    """Tell each wrapper in an unfitted model which classes are positive, if it has yet to be told. Return them."""
    positive = target.as_classes.classes[target.as_classes.positive].tolist()
    for wrapper in _untold(model):
        wrapper.set_params(positive=positive or None)
    return positive


def _untold(model: Any) -> list[Wrapper]:
    wrappers = [part for part in parts_of(model) if isinstance(part, Wrapper)]
    return [wrapper for wrapper in wrappers if hasattr(wrapper, "positive") and wrapper.positive is None]
