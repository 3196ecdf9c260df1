"""Following a fitted model from its outputs down to its features, through every wrapper and pipeline."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.pipeline import Pipeline

from voicepath.errors import VoicepathWarning
from voicepath.explanation import estimators
from voicepath.explanation.contributions import Contributions, combined
from voicepath.explanation.estimators import Inputs, own_outputs
from voicepath.explanation.pipelines import NotAttributableError, by_extractions, enter
from voicepath.explanation.sampling import normal_rows
from voicepath.models.base import Predictor, is_manifest
from voicepath.models.estimators.kernel_mean import KernelExperts
from voicepath.models.estimators.standardizing import Standardizing
from voicepath.models.measuring import resources_of
from voicepath.models.routes import Route, n_rows_of
from voicepath.models.walking import has_extractor
from voicepath.models.wrappers.base import Wrapper
from voicepath.targets.base import Target
from voicepath.targets.choosing import target_of


def contributions_of(model: Any, X: Any, reference: Callable[[], Any], target: Target) -> Contributions:
    """What each feature adds to a fitted model's outputs for `X`, with the classes in the order of `target`."""
    with resources_of(model), warnings.catch_warnings():
        warnings.simplefilter("ignore", VoicepathWarning)  # scoring has given them, and a reference row is no leak
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return _aligned(model, Inputs(X, reference), target)


def _aligned(model: Any, inputs: Inputs, target: Target) -> Contributions:
    return _of_model(model, inputs).times(partial(target.aligned, own=target_of(model)))


def _of_model(model: Any, inputs: Inputs) -> Contributions:
    if not isinstance(model, Predictor) and not is_manifest(inputs.X):
        inputs = inputs.without_keys()
    if isinstance(model, Wrapper):
        return _of_wrapper(model, inputs)
    if isinstance(model, Pipeline):
        return _of_pipeline(model, inputs)
    if isinstance(model, Standardizing):
        return _of_standardizing(model, inputs.without_keys())
    if isinstance(model, KernelExperts):
        return estimators.of_kernel_experts(model, inputs.without_keys())
    if hasattr(model, "best_estimator_"):
        return _of_model(model.best_estimator_, inputs)
    return _of_opaque(model, inputs)


def _of_wrapper(wrapper: Wrapper, inputs: Inputs) -> Contributions:
    """The contributions take the way that the outputs take: along the routes, and through `combine` and `link`."""
    target, routes = target_of(wrapper), list(wrapper.routes(inputs.X))
    if not routes:
        return Contributions.of_nothing(target.without_interval(target.no_outputs(n_rows_of(inputs.X))))
    inner = []
    for route in routes:
        reference = partial(_reference_for, route, wrapper, inputs)
        inner.append(_aligned(route.part, Inputs(route.X, reference, inputs.names), target))
    return combined(partial(wrapper.combine, inputs.X, routes), inner).through(wrapper.link)


def _reference_for(route: Route, wrapper: Wrapper, inputs: Inputs) -> Any:
    return next((other.X for other in wrapper.routes(inputs.reference()) if other.part is route.part), route.X)


def _of_pipeline(pipeline: Pipeline, inputs: Inputs) -> Contributions:
    rest, inner, values = enter(pipeline, inputs)
    mixes_columns = len(rest) > 1  # as PCA does
    contributions = _of_opaque(rest, inner) if mixes_columns else _of_model(rest[0], inner)
    return contributions if values.empty else replace(contributions, values=values)


def _of_standardizing(model: Standardizing, inputs: Inputs) -> Contributions:
    if model.estimator_ is None:
        return Contributions.of_nothing(own_outputs(model, inputs.X))
    standardized = model.standardize(inputs.X)
    inner = Inputs(standardized, partial(normal_rows, standardized.shape[1]), inputs.column_names()[model.varying_])
    return estimators.blank_empty_rows(_of_model(model.estimator_, inner).through(model.link), inputs.X)


def _of_opaque(model: Any, inputs: Inputs) -> Contributions:
    if has_extractor(model):
        return by_extractions(model, inputs)
    if is_manifest(inputs.X):
        raise NotAttributableError
    return estimators.of_estimator(model, inputs.without_keys())
