"""Folds that never put one person on both sides."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from voicepath.datasets.speakers import speakers_of
from voicepath.errors import check_range

Split = tuple[np.ndarray, np.ndarray]


class SpeakerKFold(BaseCrossValidator):
    """Repeated, stratified folds by speaker, for `cv=` anywhere in scikit-learn.

    Speakers come from `groups`, or else from `X["speaker"]`. The folds do not depend on the order of the rows.
    """

    def __init__(self, n_splits: int = 5, *, n_repeats: int = 1, random_state: int | None = 0) -> None:
        self.n_splits = n_splits
        self.n_repeats = n_repeats
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        return self.n_splits * self.n_repeats

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        check_range("n_splits", self.n_splits, 2, 10**6, whole=True)
        check_range("n_repeats", self.n_repeats, 1, 10**4, whole=True)
        speakers, speaker = np.unique(speakers_of(X, groups), return_inverse=True)
        if len(speakers) < self.n_splits:
            raise ValueError(f"{self.n_splits} folds need {self.n_splits} speakers or more; got {len(speakers)}.")
        label = np.zeros_like(speaker) if y is None else np.unique(np.asarray(y), return_inverse=True)[1]
        counts = np.zeros((len(speakers), label.max() + 1))
        np.add.at(counts, (speaker, label), 1)
        random = check_random_state(self.random_state)
        for _ in range(self.n_repeats):
            fold = _deal(counts, self.n_splits, random)[speaker]
            for k in range(self.n_splits):
                yield np.flatnonzero(fold != k), np.flatnonzero(fold == k)


def inner_splits(speakers: np.ndarray, y: Any, n_splits: int, random_state: int | None) -> list[Split]:
    """Folds by speaker inside a training set: fewer than `n_splits` if a class has fewer speakers."""
    people = pd.Series(speakers).groupby(np.asarray(y)).nunique()
    if people.min() < 2:
        raise ValueError(f"An inner split needs 2 training speakers in each class; {people.idxmin()!r} has 1.")
    return list(SpeakerKFold(min(n_splits, int(people.min())), random_state=random_state).split(None, y, speakers))


def _deal(counts: np.ndarray, n_folds: int, random: np.random.RandomState) -> np.ndarray:
    """Give each speaker, largest first, to the fold that has least of that speaker's classes."""
    order = random.permutation(len(counts))
    order = order[np.argsort(-counts[order].sum(axis=1), kind="stable")]
    shares = counts / counts.sum(axis=0)
    held, sizes = np.zeros((n_folds, counts.shape[1])), np.zeros(n_folds)
    fold = np.empty(len(counts), int)
    for speaker in order:
        fold[speaker] = k = np.lexsort((sizes, np.round(held @ counts[speaker], 12)))[0]
        held[k] += shares[speaker]
        sizes[k] += counts[speaker].sum()
    return fold
