"""Age, sex or medical records as extra features, for those who ask."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import OneHotEncoder

from voicepath.audio.inputs import AudioInput, as_manifest
from voicepath.datasets.numeric import is_numeric_column, read_numbers
from voicepath.datasets.speakers import optional_speakers
from voicepath.errors import ManifestError
from voicepath.models.fitting import TrainingSet, fit_transform
from voicepath.models.wrappers.base import Description

_FORBIDDEN = ("label", "speaker", "path", "diagnosis")


class Covariates(TransformerMixin, BaseEstimator):
    """A table of features, with some of the manifest's columns beside it.

    A recording that could not be measured stays an empty row, so it is never scored on its covariates alone.

    Parameters
    ----------
    features : transformer
        What makes the table from recordings: a family, a `FeatureExtractor` or a pipeline.
    columns : list of str, default ("age", "sex")
        The columns to add, which cannot be `label`, `diagnosis`, `speaker` or `path`. Text becomes one column per
        value.

    Attributes
    ----------
    features_ : transformer
        The fitted copy of `features`.
    categories_ : dict
        The values of each text column in training.

    Examples
    --------
    >>> table = vp.models.Covariates(vp.features.CPP(), ["age", "sex"]).fit_transform(data, data["label"])
    >>> list(table.filter(like="covariate"))
    ['covariate_age', 'covariate_sex_female', 'covariate_sex_male']
    """

    __metadata_request__fit: ClassVar = {"groups": True}

    def __init__(self, features: Any, columns: Sequence[str] = ("age", "sex")) -> None:
        self.features = features
        self.columns = columns

    def fit(self, X: AudioInput, y: Any = None, groups: Any = None) -> Self:
        """Fit a copy of `features`, and learn the values of the text columns.

        Parameters
        ----------
        X : DataFrame
            A manifest that has `columns`.
        y : array-like, optional
            Each row's class.
        groups : array-like, optional
            Each row's speaker. The default is the `speaker` column of `X`.

        Returns
        -------
        self
        """
        self.fit_transform(X, y, groups)
        return self

    def fit_transform(self, X: AudioInput, y: Any = None, groups: Any = None) -> pd.DataFrame:
        """Fit, and make the table of the same recordings.

        Parameters
        ----------
        X : DataFrame
            A manifest that has `columns`.
        y : array-like, optional
            Each row's class.
        groups : array-like, optional
            Each row's speaker. The default is the `speaker` column of `X`.

        Returns
        -------
        DataFrame
            As from `transform`.
        """
        if isinstance(self.columns, str) or any(name in _FORBIDDEN for name in self.columns):
            raise ValueError(f"covariates must be a list of columns, none of {_FORBIDDEN}; got {self.columns!r}.")
        self.categories_ = categories_of(self._values(X))
        training = TrainingSet(X, np.zeros(len(X)) if y is None else np.asarray(y), optional_speakers(X, groups))
        self.features_, table = fit_transform(self.features, training)
        return self._beside(table, X)

    def transform(self, X: AudioInput) -> pd.DataFrame:
        """The features with the covariates beside them.

        Parameters
        ----------
        X : DataFrame
            A manifest that has `columns`.

        Returns
        -------
        DataFrame
            The features, and a `covariate_` column for each number or category. Those are NaN where the manifest has no
            value, or where no feature was measured.
        """
        return self._beside(self.features_.transform(X), X)

    def description(self) -> Description:
        """What a report says of these columns.

        Returns
        -------
        Description
        """
        return Description("", facts={"covariates": list(self.columns)})

    def _beside(self, table: pd.DataFrame, X: AudioInput) -> pd.DataFrame:
        extra = encode(self._values(X), self.categories_).add_prefix("covariate_").set_axis(table.index)
        return pd.concat([table, extra.mask(table.isna().all(axis=1), axis=0)], axis=1)

    def _values(self, X: AudioInput) -> pd.DataFrame:
        manifest = as_manifest(X)
        if missing := [name for name in self.columns if name not in manifest]:
            raise ManifestError(f"This model needs a manifest with the covariate column {missing[0]!r}.")
        return manifest[list(self.columns)]


def categories_of(values: pd.DataFrame) -> dict[str, list[str]]:
    """The values of each column that is not numeric."""
    names = [name for name in values if not is_numeric_column(values[name])]
    return {name: sorted(map(str, values[name].dropna().unique())) for name in names}


def encode(values: pd.DataFrame, categories: dict[str, list[str]]) -> pd.DataFrame:
    """A numeric table, with a 0-or-1 column for each category. What is missing stays NaN."""
    parts = [values[[]]]
    for name, column in values.items():
        if name not in categories:
            parts.append(read_numbers(column))
        elif categories[name]:
            text = column.astype(object).map(str).to_frame()
            encoder = OneHotEncoder(categories=[categories[name]], handle_unknown="ignore", sparse_output=False)
            parts.append(encoder.set_output(transform="pandas").fit_transform(text).mask(column.isna(), axis=0))
    return pd.concat(parts, axis=1)
