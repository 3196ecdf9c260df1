"""Taking rows through the steps of a pipeline, while knowing which feature each column stands for."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from voicepath.explanation.contributions import Contributions
from voicepath.explanation.estimators import Inputs, as_table, by_sampling, own_outputs
from voicepath.models.base import is_manifest, take, transformed
from voicepath.models.measuring import Extraction, measure, with_extractions
from voicepath.models.naming import follow, track_names
from voicepath.models.walking import has_extractor


class NotAttributableError(ValueError):
    """A model measures its recordings in a way that cannot be followed."""

    def __str__(self) -> str:
        return "This model has no voicepath feature table that can be followed. Evaluate it with X=table instead."


def enter(pipeline: Pipeline, inputs: Inputs) -> tuple[Pipeline, Inputs, pd.DataFrame]:
    """The steps from the first that mixes columns, or else the last; what reaches them; and the features' values."""
    if is_manifest(inputs.X) and not has_extractor(pipeline):
        return _enter_after_own_extractor(pipeline, inputs)
    n_steps, before, after = follow(pipeline, inputs.column_names() if _is_table(inputs.X) else None)
    head = pipeline[:n_steps]
    extractions = measure(head, inputs.X) if n_steps else []
    X = transformed(with_extractions(head, extractions), inputs.X)
    inner = Inputs(X, lambda: transformed(head, inputs.reference()), after)
    if not extractions or before is None or after is None:
        return pipeline[n_steps:], inner, pd.DataFrame()

    tables = [_values(extraction.measurements.table, pipeline) for extraction in extractions]
    tables.append(_numbers(inputs.X if isinstance(inputs.X, pd.DataFrame) else pd.DataFrame()))  # such as age
    tables.append(_numbers(as_table(X).set_axis(after, axis=1).filter(regex="^covariate_")))
    values = pd.concat(tables, axis=1)
    return pipeline[n_steps:], inner, values.loc[:, ~values.columns.duplicated()].reindex(columns=pd.unique(before))


def by_extractions(model: Any, inputs: Inputs) -> Contributions:
    """Sampled Shapley values of a model that can only be asked as a whole, with other extractions in its extractors."""
    extractions = measure(model, inputs.X)
    every_row = np.arange(len(inputs.X))
    if not extractions or not all(np.array_equal(extraction.rows, every_row) for extraction in extractions):
        raise NotAttributableError

    def predict(table: pd.DataFrame) -> np.ndarray:
        changed = [each.changed(lambda own: table[own.columns]) for each in extractions]
        rows = np.resize(every_row, len(table))
        X = take(inputs.X, rows)
        return own_outputs(with_extractions(model, changed), X.reset_index(drop=True) if hasattr(X, "index") else X)

    table = _side_by_side(extractions)
    reference = _side_by_side(measure(model, inputs.reference()))
    return replace(by_sampling(predict, Inputs(table, lambda: reference)), values=_numbers(table))


def _enter_after_own_extractor(pipeline: Pipeline, inputs: Inputs) -> tuple[Pipeline, Inputs, pd.DataFrame]:
    """Where a user's own class measures the recordings, the features are the columns of the first table."""
    X, n_steps = inputs.X, 0
    while not _is_table(X):
        if n_steps == len(pipeline) - 1:
            raise NotAttributableError
        X = transformed(pipeline[n_steps : n_steps + 1], X)
        n_steps += 1
    rest, inner, _ = enter(pipeline[n_steps:], Inputs(X, lambda: transformed(pipeline[:n_steps], inputs.reference())))
    return rest, inner, _numbers(as_table(X))


def _is_table(X: Any) -> bool:
    return getattr(X, "ndim", 0) == 2 and not is_manifest(X)


def _side_by_side(extractions: list[Extraction]) -> pd.DataFrame:
    table = pd.concat([extraction.measurements.table.reset_index(drop=True) for extraction in extractions], axis=1)
    return table.loc[:, ~table.columns.duplicated()]


def _numbers(table: pd.DataFrame) -> pd.DataFrame:
    numbers = table.select_dtypes(["number", "bool"])
    return pd.DataFrame(numbers.to_numpy(float, na_value=np.nan), columns=numbers.columns)


def _values(table: pd.DataFrame, pipeline: Pipeline) -> pd.DataFrame:
    """The numbers in a table, and the mean of each track in its columns of frames."""
    tables = [_numbers(table)]
    for name, cells in table.select_dtypes(exclude=["number", "bool"]).items():
        means = {row: _mean_frame(cell) for row, cell in enumerate(cells) if isinstance(cell, np.ndarray)}
        if means:
            tracks = pd.DataFrame.from_dict(means, orient="index").reindex(range(len(table)))
            tables.append(tracks.set_axis(track_names(pipeline, str(name), tracks.shape[1]), axis=1))
    return pd.concat(tables, axis=1)


def _mean_frame(frames: np.ndarray) -> np.ndarray:
    frames = frames.reshape(len(frames), -1)
    counts = np.isfinite(frames).sum(axis=0)
    return np.nansum(frames, axis=0) / np.where(counts > 0, counts, np.nan)
