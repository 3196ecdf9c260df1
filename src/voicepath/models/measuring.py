"""What a fitted model measures, as a value; and the same model with those features in the place of its extractors.

Between the two, a caller can read the features, or shuffle them to learn which matter.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from voicepath.audio.inputs import AudioInput
from voicepath.extraction.family import TableTransformer
from voicepath.extraction.measurements import Kind, Measurements, Problem
from voicepath.extraction.resources import using
from voicepath.models.parts import replace_parts
from voicepath.models.routes import places_of
from voicepath.models.walking import walk
from voicepath.models.wrappers.base import Wrapper


class Extraction(NamedTuple):
    """One extractor's measurements. The row at each of their `places` answers for that one of the input's `rows`."""

    extractor: TableTransformer
    measurements: Measurements
    rows: np.ndarray
    places: np.ndarray

    def changed(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> Extraction:
        """The same with `change(table)` for its table."""
        return self._replace(measurements=replace(self.measurements, table=change(self.measurements.table)))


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


def measure(model: Any, X: Any) -> list[Extraction]:
    """What each extractor in a fitted model finds when the model is asked about `X`."""
    with resources_of(model):
        routes = [route for route in walk(model, X) if isinstance(route.part, TableTransformer)]
        return [Extraction(route.part, route.part.extract(route.X), route.rows, places_of(route)) for route in routes]


def with_extractions(model: Any, extractions: Sequence[Extraction]) -> Any:
    """A copy of a fitted model that answers from these features, for the same `X`, and measures nothing."""
    given = {id(each.extractor): _Measured(each.measurements) for each in extractions}
    return replace_parts(model, lambda part: given.get(id(part), part))


def resources_of(model: Any) -> AbstractContextManager[None]:
    """Within this block, extractors use the workers and the cache that a wrapper was given."""
    settings = model.get_params(deep=False) if isinstance(model, Wrapper) else {}
    return using(settings.get("n_jobs"), settings.get("memory"))
