"""Fitting any estimator, so that it gets the speakers and the weights of its rows, and makes every split by speaker.

voicepath's estimators take both as arguments of `fit`. A Pipeline is fitted step by step. Any other meta-estimator is
given its splits as a list, and passes the arguments on through scikit-learn's metadata routing.
"""

import warnings
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.linear_model import LogisticRegression, RidgeCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRequest, get_routing_for_object
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from voicepath.datasets.speakers import speakers_of
from voicepath.errors import MeasurementWarning, VoicepathWarning
from voicepath.extraction.family import TableTransformer
from voicepath.extraction.measurements import join_reasons
from voicepath.models.base import Predictor, input_for, is_manifest, take
from voicepath.models.inner_splits import has_cv, speaker_splits, speaker_use
from voicepath.models.ordering import audio_digests, counts_on_positions, fixed_order, holds_copies
from voicepath.models.parts import outermost_parts, parts_of, replace_parts

ONE_PERSON_EACH = (
    "No speakers were given, so the model takes each recording to be of a different person. If some are not, give it a "
    "manifest with a 'speaker' column. scikit-learn's groups= reaches a model only with metadata routing."
)
_USUAL_FINAL_ESTIMATORS = {StackingClassifier: LogisticRegression, StackingRegressor: RidgeCV}


@dataclass(frozen=True)
class TrainingSet:
    """The rows on which a model is fitted, as a `Wrapper` is given them.

    Attributes
    ----------
    X : DataFrame, array or list
        Recordings, or a table of features.
    y : ndarray
        Each row's class or rating.
    groups : ndarray or None
        Each row's speaker, if that is known.
    row_weights : ndarray or None
        How much each row counts. None is equally.

    Examples
    --------
    >>> training = vp.models.TrainingSet(data[["true_hnr"]], data["label"].to_numpy(), data["speaker"].to_numpy())
    >>> training.take(np.arange(10)).fit(vp.models.make_classifier("knn")).estimator_.n_samples_fit_
    10
    """

    X: Any
    y: np.ndarray
    groups: np.ndarray | None = None
    row_weights: np.ndarray | None = None

    def take(self, rows: np.ndarray, X: Any = None, weights: np.ndarray | None = None) -> TrainingSet:
        """Some rows, each with its own label, speaker and weight.

        Parameters
        ----------
        rows : ndarray of int
            Their positions, which may repeat.
        X : DataFrame, array or list, optional
            What takes the place of those rows, such as windows that were cut from them.
        weights : ndarray, optional
            A factor on the weight of each.

        Returns
        -------
        TrainingSet
        """
        row_weights = take(self.row_weights, rows)
        if weights is not None:
            row_weights = weights if row_weights is None else weights * row_weights
        X = take(self.X, rows) if X is None else X
        return TrainingSet(X, self.y[rows], take(self.groups, rows), row_weights)

    def fit(self, estimator: Any) -> Any:
        """Fit a copy of any estimator on these rows. Every split inside it is by speaker.

        Parameters
        ----------
        estimator : estimator
            It is left as it is.

        Returns
        -------
        estimator
            The fitted copy.
        """
        training = replace(self, X=input_for(estimator, self.X))
        if is_manifest(self.X):
            if self.groups is None and speaker_use(estimator) == "if known":
                warnings.warn(ONE_PERSON_EACH, VoicepathWarning, stacklevel=2)
                training = replace(training, groups=audio_digests(self.X))
            if not holds_copies(self.X) and not counts_on_positions(estimator):
                training = training.take(fixed_order(self.X, self.y, training.groups))
        return _fit(clone(estimator), training, "fit")[0]


def fit_transform(transformer: Any, training: TrainingSet) -> tuple[Any, Any]:
    """A fitted copy of a transformer, and what it makes of the training rows."""
    return _fit(clone(transformer), training, "fit_transform")


def _fit(estimator: Any, training: TrainingSet, method: str) -> tuple[Any, Any]:
    """The fitted estimator, which may be another object, and what its "fit" or "fit_transform" returned."""
    if _is_plain_pipeline(estimator):
        return _fit_pipeline(estimator, training, method)
    if isinstance(estimator, TableTransformer) and method == "fit_transform":
        return estimator, _training_table(estimator, training)
    if method == "fit_transform" and not hasattr(estimator, method):
        fitted, _ = _fit(estimator, training, "fit")
        return fitted, fitted.transform(training.X)

    arguments: dict[str, Any] = {}
    for name in ("row_weights", "sample_weight"):
        if training.row_weights is not None and has_fit_parameter(estimator, name):
            arguments = {name: training.row_weights}
            break
    if _takes_groups(estimator):
        arguments["groups"] = training.groups
    elif has_cv(estimator) or _has_parts_to_tell(estimator, training):
        return _fit_meta_estimator(estimator, training, method, arguments)
    return estimator, getattr(estimator, method)(training.X, training.y, **arguments)


def _is_plain_pipeline(estimator: Any) -> bool:
    """scikit-learn's own, or one that resamples as imbalanced-learn's does. Another subclass may fit in its own way."""
    if not isinstance(estimator, Pipeline):
        return False
    return type(estimator) is Pipeline or any(hasattr(step, "fit_resample") for _, step in estimator.steps)


def _takes_groups(estimator: Any) -> bool:
    if not has_fit_parameter(estimator, "groups"):
        return False
    return isinstance(estimator, Predictor) or _consumes(estimator, "groups")


def _consumes(estimator: Any, name: str) -> bool:
    try:
        return bool(get_routing_for_object(estimator).consumes("fit", [name]))
    except NotImplementedError:  # as AdaBoost answers
        return False


def _has_parts_to_tell(estimator: Any, training: TrainingSet) -> bool:
    """Whether an estimator holds one that needs the speakers or the weights. A grid may put any in a Pipeline."""
    parts = list(parts_of(estimator))[1:]
    holds_pipeline = any(isinstance(part, Pipeline) for part in parts)
    if holds_pipeline and training.row_weights is not None:
        return True
    return any(_takes_groups(part) or has_cv(part) for part in parts)


def _fit_pipeline(pipeline: Pipeline, training: TrainingSet, method: str) -> tuple[Pipeline, Any]:
    """Only the last step gets the weights."""
    steps = []
    for number, (name, step) in enumerate(pipeline.steps, 1):
        if hasattr(step, "fit_resample"):
            training = _resampled(step, training, pipeline[number:])
        elif step not in (None, "passthrough"):
            if number == len(pipeline):
                step, X = _fit(step, training, method)
            else:
                step, X = _fit(step, replace(training, row_weights=None), "fit_transform")
            training = replace(training, X=X)
        steps.append((name, step))
    pipeline.steps = steps
    return pipeline, training.X


def _resampled(sampler: Any, training: TrainingSet, rest: Pipeline) -> TrainingSet:
    """The rows that a sampler picks keep their speakers. Those that it makes up, as SMOTE does, have none."""
    X, y = sampler.fit_resample(training.X, training.y)
    if hasattr(sampler, "sample_indices_"):
        return training.take(sampler.sample_indices_, X)
    if training.row_weights is not None or speaker_use(rest) == "always":
        raise ValueError(
            f"{type(sampler).__name__} makes up rows, which have no speaker and no weight, so what follows it cannot "
            "split by speaker or weigh them. Put a search or a calibration around the whole pipeline, and use no "
            "weights."
        )
    return TrainingSet(X, np.asarray(y))


def _training_table(extractor: TableTransformer, training: TrainingSet) -> Any:
    measurements = extractor.extract(training.X)
    if not measurements.measured.all():
        reasons = join_reasons(measurements.problems[~measurements.measured])
        if len(np.unique(training.y[measurements.measured])) < 2:
            raise ValueError(
                f"Training needs measured recordings of two classes or ratings. Some gave no features: {reasons}."
            )
        warnings.warn(f"Some training recordings or windows gave no features: {reasons}.", MeasurementWarning, 2)
    return measurements.table


def _fit_meta_estimator(estimator: Any, training: TrainingSet, method: str, arguments: dict) -> tuple[Any, Any]:
    """Fit a search, a stack or the like. Afterwards it has its own settings again, and so holds no speaker.

    Stacks and calibrations give their splitter no groups, even with routing, which is why the splits are a list.
    """
    own = estimator.get_params(deep=False)
    changed: dict[str, Any] = {}
    if has_cv(estimator):
        changed["cv"] = speaker_splits(estimator, training.X, training.y, speakers_of(training.X, training.groups))
    if _has_parts_to_tell(estimator, training):
        changed |= _with_routed_parts(estimator)
    estimator.set_params(**changed)

    metadata = {"groups": training.groups} | ({} if arguments else {"row_weights": training.row_weights})
    metadata = {name: values for name, values in metadata.items() if values is not None}
    routed = {name: values for name, values in metadata.items() if _consumes(estimator, name)}
    if "groups" in metadata.keys() - routed.keys() and not is_manifest(training.X):
        _check_needs_no_speakers(estimator, own)
    with config_context(enable_metadata_routing=bool(routed)):
        result = getattr(estimator, method)(training.X, training.y, **arguments, **routed)
    fitted = replace_parts(estimator, lambda part: part.part if isinstance(part, _Routed) else part)
    return fitted.set_params(**{name: own[name] for name in changed if name == "cv" or own[name] is None}), result


def _with_routed_parts(estimator: Any) -> dict[str, Any]:
    """The settings of a meta-estimator that hold its parts, with each part in a `_Routed`."""
    settings = {name: value for name, value in estimator.get_params(deep=False).items() if "param_" not in name}
    if type(estimator) in _USUAL_FINAL_ESTIMATORS and estimator.final_estimator is None:
        settings["final_estimator"] = _USUAL_FINAL_ESTIMATORS[type(estimator)]()  # a stack sends it all metadata
    routed = replace_parts(settings, lambda part: _Routed(part) if isinstance(part, BaseEstimator) else part)
    return {name: value for name, value in routed.items() if value is not settings[name]}


def _check_needs_no_speakers(estimator: Any, settings: dict[str, Any]) -> None:
    for part in outermost_parts(settings):
        if speaker_use(part) == "always":
            raise ValueError(
                f"{type(part).__name__} splits by speaker, and {type(estimator).__name__} does not pass the speakers "
                "on to it. Write that class as a voicepath.models.Wrapper, or give it scikit-learn's metadata routing."
            )


class _Routed:
    """Stands in for a part while a meta-estimator is fitted, and asks for the speakers and weights of its rows."""

    def __init__(self, part: Any) -> None:
        self.part = part

    def __getattr__(self, name: str) -> Any:
        if name == "part":  # not yet there, while a worker unpickles this
            raise AttributeError(name)
        attribute = getattr(self.part, name)
        return self._fit_transform if name == "fit_transform" else attribute

    def __sklearn_clone__(self) -> _Routed:
        return _Routed(clone(self.part))

    def __sklearn_is_fitted__(self) -> bool:
        check_is_fitted(self.part)
        return True

    def get_metadata_routing(self) -> MetadataRequest:
        request = MetadataRequest(owner=type(self.part).__name__)
        for name in ("groups", "row_weights", "sample_weight"):
            if name != "sample_weight" or has_fit_parameter(self.part, name):
                request.fit.add_request(param=name, alias=True)
        return request

    def set_params(self, **params: Any) -> Self:
        self.part.set_params(**params)
        return self

    def fit(self, X: Any, y: Any, **metadata: Any) -> Self:
        self._call("fit", X, y, metadata)
        return self

    def _fit_transform(self, X: Any, y: Any, **metadata: Any) -> Any:
        return self._call("fit_transform", X, y, metadata)

    def _call(self, method: str, X: Any, y: Any, metadata: dict[str, Any]) -> Any:
        weights = metadata.get("row_weights", metadata.get("sample_weight"))
        training = TrainingSet(X, np.asarray(y), metadata.get("groups"), weights)
        with config_context(enable_metadata_routing=False):
            self.part, result = _fit(self.part, training, method)
        return result
