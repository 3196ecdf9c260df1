"""The work that the cells of a grid have in common: measuring, and fitting each pooler and selector once in a fold."""

from collections.abc import Callable, Hashable, Mapping
from copy import copy
from typing import Any, Self

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from voicepath.audio.inputs import as_recordings
from voicepath.evaluation.grid.cells import Cell
from voicepath.extraction.family import TableTransformer
from voicepath.extraction.loop import extract_together
from voicepath.extraction.measurements import Measurements
from voicepath.features.extractor import FeatureExtractor, request_of
from voicepath.models.fitting import TrainingSet, fit_transform
from voicepath.models.parts import parts_of, replace_parts
from voicepath.models.spans import at_rate
from voicepath.models.voice_model import VoiceModel
from voicepath.models.wrappers.tuning import Tuned


def measure_feature_sets(grid: Mapping[Cell, VoiceModel], manifest: pd.DataFrame) -> dict[str, Measurements]:
    """Each feature set's table, from one pass over the audio."""
    requests = {}
    for cell, model in grid.items():
        if cell.features not in requests:
            extractor = next(part for part in parts_of(model) if isinstance(part, FeatureExtractor))
            requests[cell.features] = request_of(
                extractor, at_rate(manifest, model.get_params(deep=False)["sample_rate"])
            )
    return dict(zip(requests, extract_together(list(requests.values())), strict=True))


def share_work(grid: Mapping[Cell, VoiceModel]) -> dict[Cell, VoiceModel]:
    """Models that score as these do in one fold, and that keep the tables of their steps in one cache."""
    cache = _FoldCache()
    return {cell: _with_cache(model, cell, cache) for cell, model in grid.items()}


def _with_cache(model: VoiceModel, cell: Cell, cache: _FoldCache) -> VoiceModel:
    def share(part: Any) -> Any:
        if not (isinstance(part, Pipeline) and isinstance(part[0], FeatureExtractor)):
            return part
        (first, extractor), *middle, last = part.steps
        steps: list[tuple[str, Any]] = [(first, _CachedExtractor(extractor, cell.features, cache))]
        for name, step in middle:
            key = name if name == "pool" else f"{name} {cell.selector}"  # every selector follows the same pooler
            steps.append((name, _CachedStep(step, key, cache)))
        return Pipeline([*steps, last])

    if any(isinstance(part, Tuned) for part in parts_of(model)):  # its grid may change any step
        return model
    twin = copy(model)
    twin.estimator = replace_parts(model.estimator, share)
    return twin


class _FoldCache:
    """It keeps each table that it gives, so the same rows are the same object, and a step knows its input by `id`."""

    def __init__(self) -> None:
        self._found: dict[Hashable, Any] = {}

    def get(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        if key not in self._found:
            self._found[key] = compute()
        return self._found[key]

    def __sklearn_clone__(self) -> Self:
        return self


class _CachedExtractor(TableTransformer):
    def __init__(self, extractor: FeatureExtractor, key: str, cache: _FoldCache) -> None:
        self.extractor = extractor
        self.key = key
        self.cache = cache

    def __sklearn_clone__(self) -> _CachedExtractor:
        return copy(self)

    def extract(self, X: pd.DataFrame) -> Measurements:
        rows = tuple((each.origin, each.steps_key) for each in as_recordings(X))
        return self.cache.get((self.key, rows, tuple(X.index)), lambda: self.extractor.extract(X))

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.extract(X).table


class _CachedStep(BaseEstimator):
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(self, step: Any, key: str, cache: _FoldCache) -> None:
        self.step = step
        self.key = key
        self.cache = cache

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        self.fit_transform(X, y, groups)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any, groups: Any = None) -> pd.DataFrame:
        training = TrainingSet(X, y, groups)
        self.step_, table = self.cache.get((self.key, id(X)), lambda: fit_transform(self.step, training))
        return table

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.cache.get((id(self.step_), id(X)), lambda: self.step_.transform(X))
