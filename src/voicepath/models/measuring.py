"""What a fitted model measures, as a value; and the same model with those measurements put in its extractors' place.

Between the two, a caller can read the features, or shuffle them to learn which matter.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing

from voicepath.audio.inputs import AudioInput
from voicepath.extraction.family import TableTransformer
from voicepath.extraction.measurements import Kind, Measurements, Problem
from voicepath.extraction.resources import using
from voicepath.models.base import input_for, is_manifest
from voicepath.models.parts import outermost_parts, parts_of, replace_parts
from voicepath.preprocessing import Step

_SEARCH_RECORDS = ("cv_results_", "best_params_", "scorer_")  # these hold candidates, and not what was fitted


class Route(NamedTuple):
    """What a model asks of one of its parts. `rows` has, for each row of `X`, its position in the model's own input."""

    part: Any
    X: Any
    rows: np.ndarray


class Reading(NamedTuple):
    """One extractor's measurements. A recording that is cut into windows has its position in `rows` several times."""

    extractor: TableTransformer
    measurements: Measurements
    rows: np.ndarray


class FeatureTable(TableTransformer):
    """Stands where an extractor would, in a model of a table that was finished beforehand."""

    def extract(self, X: pd.DataFrame) -> Measurements:
        failed = (Problem(Kind.FAILED, "has no feature values"),)
        return Measurements(X, [failed if empty else () for empty in X.isna().to_numpy().all(axis=1)])

    def fit(self, X: Any, y: Any = None) -> FeatureTable:
        return self

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return X

    def _table(self, X: pd.DataFrame) -> pd.DataFrame:
        return X


class _Measured(TableTransformer):
    def __init__(self, measurements: Measurements) -> None:
        self.measurements = measurements

    def extract(self, X: AudioInput) -> Measurements:
        return self.measurements

    def transform(self, X: AudioInput) -> pd.DataFrame:
        return self.measurements.table


def measure(model: Any, X: Any) -> list[Reading]:
    """What each extractor in a fitted model finds when the model is asked about `X`."""
    resources = (model.n_jobs, model.memory) if hasattr(model, "routes") and hasattr(model, "memory") else ()
    with using(*resources):
        return [Reading(part, part.extract(inputs), rows) for part, inputs, rows in routes_to_extractors(model, X)]


def with_readings(model: Any, readings: Sequence[Reading]) -> Any:
    """A copy of a fitted model that answers from these readings, for the same `X`, and measures nothing."""
    given = {id(reading.extractor): _Measured(reading.measurements) for reading in readings}
    return replace_parts(model, lambda part: given.get(id(part), part))


def routes_to_extractors(model: Any, X: Any) -> Iterator[Route]:
    """Each extractor in a fitted model, and what reaches it. One inside a user's own class cannot be followed."""
    if isinstance(model, TableTransformer):
        yield Route(model, X, np.arange(len(X)))
    elif has_extractor(model):
        for part, inputs, rows in _routes(model, input_for(model, X)):
            yield from (route._replace(rows=rows[route.rows]) for route in routes_to_extractors(part, inputs))


def has_extractor(model: Any) -> bool:
    """Whether a model measures anything, or has a finished table in an extractor's place."""
    return any(isinstance(part, TableTransformer) for part in parts_of(model))


def _routes(model: Any, X: Any) -> Iterator[Route]:
    every_row = np.arange(len(X))
    if hasattr(model, "routes"):  # a wrapper that changes the rows
        yield from model.routes(X)
    elif isinstance(model, Pipeline):
        for _, step in model.steps:
            if has_extractor(step):
                yield Route(step, X, every_row)
                return
            if step not in (None, "passthrough"):
                changed = step.transform(X)
                X = changed if any(isinstance(part, Step) for part in parts_of(step)) else _with_spans(X, changed)
    elif isinstance(model, ColumnTransformer):
        for _, part, columns in model.transformers_:
            if has_extractor(part):
                yield Route(part, _with_spans(X, _safe_indexing(X, columns, axis=1)), every_row)
    elif type(model).__module__.startswith(("sklearn.", "voicepath.")):
        fitted = [value for name, value in vars(model).items() if name.endswith("_") and name not in _SEARCH_RECORDS]
        parts = list(outermost_parts(fitted)) or outermost_parts(vars(model))
        yield from (Route(part, X, every_row) for part in {id(part): part for part in parts}.values())


def _with_spans(before: Any, after: Any) -> Any:
    for name in ("start", "end") if is_manifest(before) else ():
        if name in before and name not in getattr(after, "columns", ()):
            raise ValueError(
                "The manifest has spans, and this pipeline drops 'start' and 'end' before it measures. Give the "
                "extractor those columns as well as 'path', or it would measure whole files."
            )
    return after
