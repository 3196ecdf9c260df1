"""Splits by speaker inside a training set."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import check_cv

from voicepath.datasets.splits import SpeakerKFold, Split, inner_splits
from voicepath.models.parts import parts_of
from voicepath.targets.choosing import kind_of
from voicepath.targets.classes import Classes


def has_cv(estimator: Any) -> bool:
    """Whether an estimator splits its rows by a `cv` of its own. "prefit" makes no split."""
    return "cv" in vars(estimator) and not isinstance(estimator.cv, str)


def speaker_use(model: Any) -> str:
    """Whether any part of a model splits by speaker: "always", or else "if known", or else "never"."""
    uses = {"always" if has_cv(part) else getattr(part, "splits_by_speaker", "never") for part in parts_of(model)}
    return next((use for use in ("always", "if known") if use in uses), "never")


def inner_folds(estimator: Any, y: Any, speakers: np.ndarray, n_splits: int, random_state: int | None) -> list[Split]:
    """Folds by speaker, balanced on what the estimator predicts."""
    return inner_splits(speakers, kind_of(estimator, y).of(y, speakers).strata, n_splits, random_state)


def speaker_splits(estimator: Any, X: Any, y: Any, speakers: np.ndarray) -> list[Split]:
    """The splits that were asked for if they keep each speaker on one side, and otherwise as many folds by speaker."""
    kind = kind_of(estimator, y)
    splitter = check_cv(estimator.cv, y, classifier=kind is Classes)
    with warnings.catch_warnings(action="ignore"):  # that a splitter ignores groups, which is checked next
        splits = list(splitter.split(X, y, speakers))
    if not any(np.isin(speakers[test], speakers[train]).any() for train, test in splits):
        return splits
    seed = getattr(splitter, "random_state", None)
    n_repeats = getattr(splitter, "n_repeats", 1)
    n_folds = len(splits) // n_repeats if len(splits) > 1 else round(len(speakers) / len(splits[0][1]))
    strata = kind.of(y, speakers).strata
    fewest = pd.Series(speakers).groupby(strata).nunique().min()
    folds = SpeakerKFold(max(min(n_folds, fewest), 2), n_repeats=n_repeats, random_state=seed or 0)
    return list(folds.split(None, strata, speakers))[: len(splits)]
