"""Setting a model's threshold from another clinic's healthy voices."""

import copy
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from voicepath.audio.inputs import AudioInput, as_manifest
from voicepath.datasets.labels import healthy_rows
from voicepath.datasets.speakers import warn_of_leak
from voicepath.datasets.visits import people_numbers, with_visits
from voicepath.errors import VoicepathWarning, check_range
from voicepath.extraction.measurements import warn_of_problems
from voicepath.models.voice_model import VoiceModel
from voicepath.targets.choosing import kind_of, target_of
from voicepath.targets.classes import Classes

FEWEST_CONTROLS, ENOUGH_CONTROLS = 5, 20
_USUAL_SPECIFICITY = 0.8


def adapt(
    model: VoiceModel, controls: AudioInput, *, specificity: float | None = None, negative: Any = None
) -> VoiceModel:
    """A copy of a model with the same specificity on this clinic's healthy voices as it had in its own study.

    Only the threshold moves. The probabilities stay, so the largest may no longer be the decision.

    Parameters
    ----------
    model : VoiceModel
        From `train` or `load_model`.
    controls : DataFrame, or list of paths or Recordings
        Healthy people, recorded as the patients will be: at least 5, and better 20 or more. If they have labels, only
        the rows of controls count. A person counts once, with the mean of their probabilities.
    specificity : float, optional
        The specificity to reach, from 0 to 1. The default is the one that `train` found on held-out speakers;
        or 0.8, with a warning, for a model that does not know its own.
    negative : label or list of labels, optional
        The classes of controls. Not needed if they have a usual name, or if `train` was told.

    Returns
    -------
    VoiceModel
        With the probability above which it decides for a disorder as `threshold_`.

    Examples
    --------
    In a noisy clinic, healthy voices seem hoarse:

    >>> model = vp.train(vp.make_model(features=["cpp"]), data)
    >>> others = vp.datasets.make_cohort(48, duration=0.5, random_state=1).query("label == 'healthy'")
    >>> here = vp.preprocessing.AddNoise(12).transform(others["path"])
    >>> local = vp.adapt(model, here)
    >>> [bool(np.mean(each.predict(here) == "healthy") > 0.8) for each in (model, local)]
    [False, True]
    """
    if not isinstance(model, VoiceModel):
        raise ValueError(f"adapt takes a model from train or load_model; got {type(model).__name__}.")
    check_is_fitted(model)
    if kind_of(model) is not Classes:
        raise ValueError("Controls set a classifier's threshold, and this model predicts a rating.")
    told = model.training_.get("positive") if negative is None else None
    is_positive = target_of(model).with_positive(told, negative).positive
    if not is_positive.any():
        raise ValueError("None of this model's classes is named as controls. Name them with negative= or --negative.")
    if specificity is None:
        specificity = _own_specificity(model, is_positive)
    check_range("specificity", specificity, 0, 1)
    scores = _scores_of_controls(model, controls, is_positive)

    adapted = copy.deepcopy(model)
    adapted.is_positive_ = is_positive
    # On average a share k / (n + 1) of new voices lies below the k-th lowest of n, which is Weibull's quantile.
    quantile = np.quantile(scores, specificity, method="weibull")
    adapted.threshold_ = float(np.nextafter(quantile, 2))  # a tie with a control is not a finding
    return adapted


def _own_specificity(model: VoiceModel, is_positive: np.ndarray) -> float:
    if (confusion := model.training_.get("held_out_confusion")) is None:
        message = (
            f"This model does not know its own specificity, so the threshold is set for {_USUAL_SPECIFICITY}. Give the "
            "one that evaluate found, with specificity= or --specificity."
        )
        warnings.warn(message, VoicepathWarning, stacklevel=3)
        return _USUAL_SPECIFICITY
    of_controls = np.array(confusion)[~is_positive]
    return float(of_controls[:, ~is_positive].sum() / of_controls.sum())


def _scores_of_controls(model: VoiceModel, controls: AudioInput, is_positive: np.ndarray) -> np.ndarray:
    """The mean probability of a disorder for each of the controls that the model can score."""
    manifest = healthy_rows(with_visits(as_manifest(controls)), model.classes_[~is_positive].tolist())
    warn_of_leak(model, manifest)
    found = model.scores(manifest)
    scores = found.outputs @ is_positive
    one_each = pd.Series(scores).groupby(people_numbers(manifest)).mean().dropna().to_numpy()
    failures = np.where(np.isfinite(scores), "", found.problems)
    if len(one_each) < FEWEST_CONTROLS:
        cause = next((f" The first problem: {failure}." for failure in failures if failure), "")
        raise ValueError(
            f"A threshold needs {FEWEST_CONTROLS} controls that can be scored; got {len(one_each)}.{cause}"
        )
    warn_of_problems(manifest, failures)
    if len(one_each) < ENOUGH_CONTROLS:
        message = f"A threshold from {len(one_each)} controls is unsteady. Record {ENOUGH_CONTROLS} or more."
        warnings.warn(message, VoicepathWarning, stacklevel=3)
    return one_each
