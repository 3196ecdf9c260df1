"""Age, sex or medical records as extra features, for those who ask."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone

from voicepath.audio.inputs import AudioInput, as_manifest
from voicepath.errors import ManifestError

_FORBIDDEN = ("label", "speaker", "path", "diagnosis")


class Covariates(TransformerMixin, BaseEstimator):
    """The table that `features` makes, with the manifest's `columns` beside it. Text becomes one column per value.

    A recording that could not be measured stays an empty row, so it is never scored on its covariates alone.
    """

    def __init__(self, features: Any, columns: Sequence[str] = ("age", "sex")) -> None:
        self.features = features
        self.columns = columns

    def fit(self, X: AudioInput, y: Any = None) -> Self:
        if isinstance(self.columns, str) or set(self.columns) & set(_FORBIDDEN):
            raise ValueError(f"covariates must be a list of columns, none of {_FORBIDDEN}; got {self.columns!r}.")
        self.categories_ = categories_of(self._values(X))
        self.features_ = clone(self.features).fit(X, y)
        return self

    def transform(self, X: AudioInput) -> pd.DataFrame:
        table = self.features_.transform(X)
        extra = encode(self._values(X), self.categories_).add_prefix("covariate_").set_axis(table.index)
        return pd.concat([table, extra.mask(table.isna().all(axis=1), axis=0)], axis=1)

    def _values(self, X: AudioInput) -> pd.DataFrame:
        manifest = as_manifest(X)
        if missing := [name for name in self.columns if name not in manifest]:
            raise ManifestError(f"This model needs a manifest with the covariate column {missing[0]!r}.")
        return manifest[list(self.columns)]


def categories_of(values: pd.DataFrame) -> dict[str, list[str]]:
    """The values of each column that is not numeric."""
    return {name: sorted(map(str, values[name].dropna().unique())) for name in values.select_dtypes(exclude="number")}


def encode(values: pd.DataFrame, categories: dict[str, list[str]]) -> pd.DataFrame:
    """A numeric table, with a 0-or-1 column for each category. What is missing stays NaN."""
    columns = {}
    for name, column in values.items():
        if name not in categories:
            columns[name] = column.to_numpy(float, na_value=np.nan)
        for category in categories.get(name, []):
            columns[f"{name}_{category}"] = np.where(column.isna(), np.nan, column.astype(str) == category)
    return pd.DataFrame(columns, index=values.index)
