"""Folds that never put one person on both sides."""

import hashlib
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_random_state

from voicepath.datasets.ratings import holds_numbers
from voicepath.datasets.speakers import speakers_of
from voicepath.errors import check_range

Split = tuple[np.ndarray, np.ndarray]
_SPEAKERS_IN_A_STRATUM, _MOST_STRATA = 10, 10


class SpeakerKFold(BaseCrossValidator):
    """Repeated, stratified folds by speaker, for `cv=` anywhere in scikit-learn.

    The folds do not depend on the order of the rows.

    Parameters
    ----------
    n_splits : int, default 5
        The number of folds: at least 2, and at most the number of speakers.
    n_repeats : int, default 1
        How many times the speakers are dealt afresh.
    random_state : int or None, default 0
        The seed.

    Examples
    --------
    >>> rows = pd.DataFrame({"speaker": list("aabbccdd"), "label": 4 * ["healthy"] + 4 * ["polyp"]})
    >>> for train, test in vp.SpeakerKFold(2).split(rows, rows["label"]):
    ...     print(rows["speaker"][train].tolist(), rows["speaker"][test].tolist())
    ['a', 'a', 'd', 'd'] ['b', 'b', 'c', 'c']
    ['b', 'b', 'c', 'c'] ['a', 'a', 'd', 'd']
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(self, n_splits: int = 5, *, n_repeats: int = 1, random_state: int | None = 0) -> None:
        self.n_splits = n_splits
        self.n_repeats = n_repeats
        self.random_state = random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of splits that `split` gives.

        Parameters
        ----------
        X, y, groups : ignored

        Returns
        -------
        int
            `n_splits` times `n_repeats`.
        """
        return self.n_splits * self.n_repeats

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[Split]:
        """Split the rows so that nobody is on both sides.

        Parameters
        ----------
        X : DataFrame or array-like
            The rows. Without `groups`, it needs a column or an index level named `speaker`.
        y : array-like, optional
            The labels to stratify by. Numbers with over 10 distinct values are stratified by their quantiles.
        groups : array-like, optional
            The speaker of each row, in place of those in `X`.

        Yields
        ------
        train, test : ndarray of int
            The positions of the rows, for each fold of each repeat.

        Raises
        ------
        ManifestError
            If a row has no speaker.
        """
        check_range("n_splits", self.n_splits, 2, 10**6, whole=True)
        check_range("n_repeats", self.n_repeats, 1, 10**4, whole=True)
        speakers, speaker = np.unique(speakers_of(X, groups), return_inverse=True)
        if len(speakers) < self.n_splits:
            raise ValueError(f"{self.n_splits} folds need {self.n_splits} speakers or more; got {len(speakers)}.")
        if y is not None and holds_numbers(y):
            y = rating_strata(y, speaker)
        label = np.zeros_like(speaker) if y is None else np.unique(np.asarray(y), return_inverse=True)[1]
        counts = np.zeros((len(speakers), label.max() + 1))
        np.add.at(counts, (speaker, label), 1)
        random = check_random_state(self.random_state)
        for _ in range(self.n_repeats):
            fold = _deal(counts, self.n_splits, random)[speaker]
            for k in range(self.n_splits):
                yield np.flatnonzero(fold != k), np.flatnonzero(fold == k)


def rating_strata(ratings: Any, speakers: np.ndarray) -> np.ndarray:
    """For each row, its speaker's band of mean ratings. The bands are of equal size, and numbered from the lowest."""
    means = pd.Series(np.asarray(ratings, float).ravel()).groupby(speakers).mean().round(9)
    n_strata = int(np.clip(len(means) // _SPEAKERS_IN_A_STRATUM, 1, _MOST_STRATA))
    places = means.rank(method="first", na_option="bottom").astype(int) - 1
    return (places * n_strata // len(means)).loc[speakers].to_numpy()


def inner_splits(speakers: np.ndarray, y: Any, n_splits: int, random_state: int | None) -> list[Split]:
    """Folds by speaker inside a training set: fewer than `n_splits` if a class has fewer speakers."""
    people = pd.Series(speakers).groupby(np.asarray(y)).nunique()
    if people.min() < 2:
        raise ValueError(f"An inner split needs 2 training speakers in each class; {people.idxmin()!r} has 1.")
    return list(SpeakerKFold(min(n_splits, int(people.min())), random_state=random_state).split(None, y, speakers))


def hashed(texts: Iterable[str]) -> np.ndarray:
    """A number for each text, by which to take a sample that stays the same whatever else is in the data."""
    return np.array([int.from_bytes(hashlib.sha256(text.encode()).digest()[:6]) for text in texts], np.int64)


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
