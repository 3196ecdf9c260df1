"""A cell's model as `evaluate` would fit it, less the work that other cells have done already.

The wrappers, and so the scores, are the model's own. Only the extractor is replaced, by its finished table, and each
step between it and the classifier is fitted once for each set of training rows. Rows are known by their labels in the
cohort.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline

from voicepath.evaluation.cohort import Cohort
from voicepath.evaluation.grid.cells import Cell
from voicepath.extraction.loop import extract
from voicepath.extraction.measurements import Measurements
from voicepath.features import FeatureExtractor
from voicepath.models.fitting import fit_by_speaker
from voicepath.models.measuring import FeatureTable
from voicepath.models.parts import parts_of, replace_parts
from voicepath.models.voice_model import VoiceModel


def measure_feature_sets(models: Mapping[Cell, VoiceModel], cohort: Cohort) -> dict[str, Measurements]:
    """Each feature set's table. One pass over the audio serves all the sets whose models work at the same rate."""
    by_rate: dict[Any, dict[str, FeatureExtractor]] = {}
    for cell, model in models.items():
        extractor = next(part for part in parts_of(model) if isinstance(part, FeatureExtractor))
        by_rate.setdefault(model.sample_rate, {})[cell.features] = extractor
    measured: dict[str, Measurements] = {}
    for rate, extractors in by_rate.items():
        listener = VoiceModel(None)
        listener.sample_rate_ = rate
        recordings = listener._prepare(cohort.rows)
        families = {family.identity(): family for each in extractors.values() for family in each.families()}
        extract(list(families.values()), recordings)
        measured |= {name: extractor.extract(recordings) for name, extractor in extractors.items()}
    return measured


@dataclass
class Workshop:
    """One feature set's measurements, and what its cells have fitted and computed so far in one fold."""

    quality: Measurements
    features: Measurements
    steps: dict[Hashable, tuple[Any, pd.DataFrame]] = field(default_factory=dict)
    tables: dict[Hashable, pd.DataFrame] = field(default_factory=dict)

    def model_for(self, cell: Cell, model: VoiceModel) -> VoiceModel:
        """An unfitted model that scores as `model` does. Fit it on rows that are in their fixed order."""

        def share(part: Any) -> Any:
            if not (isinstance(part, Pipeline) and isinstance(part[0], FeatureExtractor)):
                return part
            (first, _), *middle, last = part.steps
            steps: list[tuple[str, Any]] = [(first, _Lookup(self))]
            history: tuple[str, ...] = ()
            for name, step in middle:
                history += (name,) if name == "pool" else (name, cell.selector)  # every selector follows the same pool
                steps.append((name, _SharedStep(step, history, self)))
            return Pipeline([*steps, last])

        return _OfMeasuredAudio(replace_parts(model.estimator, share), model.sample_rate, self)

    def __sklearn_clone__(self) -> Self:
        return self


class _OfMeasuredAudio(VoiceModel):
    """It reads no audio, and learns nothing of what to decline, since a study declines nothing."""

    def __init__(self, estimator: Any, sample_rate: int | None, workshop: Workshop) -> None:
        super().__init__(estimator, sample_rate=sample_rate)
        self.workshop = workshop

    def _quality(self, X: pd.DataFrame) -> Measurements:
        return _rows_of(self.workshop.quality, X)

    def _prepare(self, manifest: pd.DataFrame) -> pd.DataFrame:
        return manifest.drop(columns=["path", "label", "diagnosis"], errors="ignore")

    def _learn_familiarity(self, manifest: pd.DataFrame, speakers: np.ndarray | None) -> dict[str, Any]:
        return {}


class _Lookup(FeatureTable):
    def __init__(self, workshop: Workshop) -> None:
        self.workshop = workshop

    def extract(self, X: pd.DataFrame) -> Measurements:
        return _rows_of(self.workshop.features, X)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.extract(X).table


class _SharedStep(BaseEstimator):
    """A pooler or a selector. `history` names it and the steps before it."""

    def __init__(self, step: Any, history: tuple[str, ...], workshop: Workshop) -> None:
        self.step = step
        self.history = history
        self.workshop = workshop

    def __sklearn_clone__(self) -> _SharedStep:
        return _SharedStep(self.step, self.history, self.workshop)

    def fit(self, X: pd.DataFrame, y: Any, groups: Any = None) -> Self:
        self.fit_transform(X, y, groups)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any, groups: Any = None) -> pd.DataFrame:
        self.key_ = self.history, _labels(X)
        if self.key_ not in self.workshop.steps:
            fitted = clone(self.step)
            self.workshop.steps[self.key_] = fitted, fit_by_speaker(fitted, X, y, groups, "fit_transform")
        return self.workshop.steps[self.key_][1]

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        key = self.key_, _labels(X)
        if key not in self.workshop.tables:
            self.workshop.tables[key] = self.workshop.steps[self.key_][0].transform(X)
        return self.workshop.tables[key]


def _rows_of(measurements: Measurements, X: pd.DataFrame) -> Measurements:
    rows = X.index.to_numpy()
    return Measurements(measurements.table.iloc[rows], [measurements.row_problems[row] for row in rows])


def _labels(X: pd.DataFrame) -> bytes:
    return X.index.to_numpy().tobytes()
