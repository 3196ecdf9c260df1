"""The one walk through a model. Wrappers say what they hold, and this module knows scikit-learn's containers."""

from collections.abc import Iterable, Iterator
from typing import Any

from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from voicepath.extraction.family import TableTransformer
from voicepath.features import FeatureExtractor
from voicepath.models.base import input_for, is_manifest, is_skipped
from voicepath.models.parts import outermost_parts, parts_of
from voicepath.models.routes import Route, chained, with_every_row
from voicepath.models.wrappers.base import Wrapper
from voicepath.preprocessing import Step

_SEARCH_RECORDS = ("cv_results_", "best_params_", "scorer_")  # these hold candidates, and not what was fitted


def walk(model: Any, X: Any = None) -> Iterator[Route]:
    """A model and the parts within it, outermost first.

    With `X`, only the parts on the way to an extractor are visited, each with the rows that reach it.
    """
    yield with_every_row(model, X)
    if X is None:
        routes: Iterable[Route] = [with_every_row(part, None) for part in parts_in(model)]
    else:
        routes = _routes_in(model, input_for(model, X))
    for outer in routes:
        yield from (chained(outer, inner) for inner in walk(outer.part, outer.X))


def parts_in(model: Any) -> list[Any]:
    """The estimators directly inside a model: the fitted ones, or before `fit`, those that it was given."""
    if isinstance(model, Wrapper):
        return model.parts()
    if isinstance(model, FeatureExtractor):
        return [*(model.preprocess or ()), *model.families()]
    if hasattr(model, "best_estimator_"):
        return [model.best_estimator_]
    fitted = [value for name, value in vars(model).items() if name.endswith("_") and name not in _SEARCH_RECORDS]
    parts = list(outermost_parts(fitted)) or outermost_parts(model.get_params(deep=False))
    return list({id(part): part for part in parts}.values())


def outermost_pipelines(model: Any) -> list[Pipeline]:
    """The pipelines in a model that lie inside no other."""
    if isinstance(model, Pipeline):
        return [model]
    return [pipeline for part in parts_in(model) for pipeline in outermost_pipelines(part)]


def has_extractor(model: Any) -> bool:
    """Whether a model measures anything, or has a finished table in an extractor's place."""
    return any(isinstance(part, TableTransformer) for part in parts_of(model))


def _routes_in(model: Any, X: Any) -> Iterator[Route]:
    """A user's own class that is not a `Wrapper` does not say what it gives its parts, so the walk ends there."""
    if isinstance(model, TableTransformer) or not has_extractor(model):
        return
    if isinstance(model, Wrapper):
        yield from model.routes(X)
    elif isinstance(model, Pipeline):
        yield _route_to_first_extractor(model, X)
    elif isinstance(model, ColumnTransformer):
        for _, part, columns in model.transformers_:
            if has_extractor(part):
                yield with_every_row(part, _with_spans(X, _safe_indexing(X, columns, axis=1)))
    elif type(model).__module__.startswith(("sklearn.", "voicepath.")):
        yield from (with_every_row(part, X) for part in parts_in(model))


def _route_to_first_extractor(pipeline: Pipeline, X: Any) -> Route:
    for _, step in pipeline.steps:
        if has_extractor(step):
            break
        if not is_skipped(step):
            changed = step.transform(X)
            X = changed if any(isinstance(part, Step) for part in parts_of(step)) else _with_spans(X, changed)
    return with_every_row(step, X)


def _with_spans(before: Any, after: Any) -> Any:
    for name in ("start", "end") if is_manifest(before) else ():
        if name in before and name not in getattr(after, "columns", ()):
            raise ValueError(
                "The manifest has spans, and this pipeline drops 'start' and 'end' before it measures. Give the "
                "extractor those columns as well as 'path', or it would measure whole files."
            )
    return after
