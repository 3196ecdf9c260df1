"""Weighing the training rows so that age, sex or the like tell nothing about the class."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from voicepath.datasets.labels import groups_lacking
from voicepath.errors import ManifestError, VoicepathWarning, check_choice
from voicepath.models.estimators.catalog import classifier_name, make_classifier
from voicepath.models.estimators.kernel_mean import KernelExperts
from voicepath.models.estimators.standardizing import Standardizing
from voicepath.models.fitting import TrainingSet
from voicepath.models.wrappers.base import Description, Wrapper
from voicepath.models.wrappers.covariates import categories_of, encode
from voicepath.wording import listed


class Adjusted(Wrapper):
    """Train with overlap weights, so that the model gains nothing by hearing how old someone is.

    A row weighs as much as its age and sex would lead one to expect another class (Li, Morgan and Zaslavsky 2018): an
    old control or a young patient counts most. For a regressor, the classes are the lower and the higher half of the
    ratings. The model never sees the columns, and scoring does not need them.

    Parameters
    ----------
    estimator : Pipeline
        From recordings to a classifier that takes weights: all do but knn, gmm and the neural heads.
    columns : list of str, default ("age", "sex")
        The manifest's columns that should tell nothing. They may hold numbers or categories, and have gaps.

    Attributes
    ----------
    estimator_ : estimator
        The copy that was fitted with the weights.
    effective_share_ : float
        The share of the training rows that the weighted ones are worth, by Kish's formula.

    Examples
    --------
    >>> older_patients = data.assign(age=data["age"] + 20 * (data["label"] == "pathological"))
    >>> model = vp.train(vp.make_model(features=["cpp"], adjust=["age"]), older_patients)
    >>> bool(model.estimator_.effective_share_ < 0.8)
    True
    """

    def __init__(self, estimator: Any, columns: Sequence[str] = ("age", "sex")) -> None:
        self.estimator = estimator
        self.columns = columns

    def validate(self) -> None:
        """Refuse a classifier that takes no weights, and columns that are not a list."""
        if not isinstance(self.columns, list | tuple) or not self.columns:
            raise ValueError(f"adjust must be a list of columns, such as ['age', 'sex']; got {self.columns!r}.")
        if not isinstance(self.estimator, Pipeline):
            raise ValueError(f"Adjusted takes a Pipeline that ends in a classifier; got {self.estimator!r}.")
        last = self.estimator[-1]
        if isinstance(last, Standardizing):
            last = last.estimator
        if not (isinstance(last, KernelExperts) or has_fit_parameter(last, "sample_weight")):
            raise ValueError(
                f"adjust weighs the training rows, and {classifier_name(last)} takes no weights. Choose another "
                "classifier, or match the cohort with match_cohort."
            )

    def fit_parts(self, training: TrainingSet) -> None:
        self.validate()
        X, halves_or_classes = training.X, self._kind().of(training.y).as_classes.labels
        for name in self.columns:
            if not isinstance(X, pd.DataFrame) or name not in X:
                check_choice("column to adjust for", name, list(map(str, getattr(X, "columns", ["path"]))))
            if X[name].isna().all():
                raise ManifestError(f"The column {name!r} is empty, so the model cannot be adjusted for it.")
            if lacking := groups_lacking(X[name], halves_or_classes):
                message = (
                    f"adjust cannot balance {name}, which is unknown for most of the {lacking[0]} rows, so whether "
                    "the model relies on it is unchecked."
                )
                warnings.warn(message, VoicepathWarning, stacklevel=2)
        weights = overlap_weights(X[list(self.columns)], halves_or_classes)
        self.effective_share_ = float(weights.mean() ** 2 / np.mean(weights**2))
        super().fit_parts(training.take(np.arange(len(weights)), weights=weights))

    def description(self) -> Description:
        sentence = (
            f"The weights balanced {listed(self.columns)}, where known, between the classes of each training set."
        )
        return Description("overlap weights", sentence, {"adjust": list(self.columns)})


def overlap_weights(values: pd.DataFrame, y: np.ndarray) -> np.ndarray:
    """A weight for each row, under which the classes have the same mean `values`.

    With two classes, it is the other class's probability in a logistic regression. The weights are small where the
    classes barely overlap, so a penalised classifier smooths more, and cannot fit every row whatever its weight.
    """
    table = encode(values.reset_index(drop=True), categories_of(values))
    table = np.column_stack([table, np.zeros(len(table))])  # so that a row of missing values still counts
    with warnings.catch_warnings(action="ignore"):  # that nothing varies is an answer: equal weights
        propensities = make_classifier("logistic").fit(table, y).predict_proba(table)
    inverses = 1 / np.maximum(propensities, 1e-6)
    codes = np.unique(y, return_inverse=True)[1]
    return inverses[np.arange(len(y)), codes] / inverses.sum(axis=1)
