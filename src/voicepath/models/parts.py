"""Finding and replacing the estimators inside a model, however they are nested."""

import copy
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import BaseEstimator

from voicepath.versions import is_versioned

TREE_ENSEMBLES = (
    *(ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier, ensemble.GradientBoostingClassifier),
    *(ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor, ensemble.GradientBoostingRegressor),
)
"""These count as one part each: walking their hundreds of trees would cost more than scoring with them."""
_PLAIN = (str, int, float, np.ndarray, type(None))


def parts_of(model: Any) -> Iterator[Any]:
    """A model and every estimator within it, fitted or not, at any depth."""
    for part in outermost_parts(model):
        yield part
        yield from parts_of(_contents(part))


def first_fitted(model: Any, kind: type) -> Any:
    """The first fitted wrapper of one class in a model; None if it has none."""
    fitted = (part for part in parts_of(model) if not {"estimator_", "estimators_"}.isdisjoint(vars(part)))
    return next((part for part in fitted if isinstance(part, kind)), None)


def is_versioned_throughout(model: Any) -> bool:
    """Whether no class or function in a model could be edited unnoticed. Otherwise its results are not kept."""
    return all(map(is_versioned, code_in(model)))


def code_in(model: Any) -> list[Any]:
    """The class of each part of a model, and each function among their settings."""
    parts = list(parts_of(model))
    functions = [value for part in parts for value in vars(part).values() if inspect.isroutine(value)]
    return [*map(type, parts), *functions]


def outermost_parts(value: Any) -> Iterator[Any]:
    """The estimators in a value, such as a list or a dict, and not those within them."""
    if isinstance(value, BaseEstimator):
        yield value
        return
    for item in _contents(value).values():
        yield from outermost_parts(item)


def replace_parts(value: Any, change: Callable[[Any], Any]) -> Any:
    """The value with each part replaced by `change(part)`. Only what holds a changed part is copied."""
    if (changed := change(value)) is not value:
        return changed
    before = _contents(value)
    after = {key: replace_parts(item, change) for key, item in before.items()}
    if all(after[key] is item for key, item in before.items()):
        return value
    if isinstance(value, list | tuple):
        return type(value)(after.get(position, item) for position, item in enumerate(value))
    twin = copy.copy(value)
    contents = twin if isinstance(twin, dict) else vars(twin)
    contents.update(after)
    return twin


def _contents(value: Any) -> dict[Any, Any]:
    """What a container, an estimator or one of scikit-learn's helper objects holds, less plain data."""
    items: Iterable[tuple[Any, Any]] = ()
    if isinstance(value, list | tuple):
        items = enumerate(value)
    elif isinstance(value, dict):
        items = value.items()
    elif isinstance(value, BaseEstimator) or type(value).__module__.startswith("sklearn."):
        items = () if isinstance(value, TREE_ENSEMBLES) else getattr(value, "__dict__", {}).items()
    return {key: item for key, item in items if not isinstance(item, _PLAIN)}
