"""Pooling frames by a Gaussian mixture that is fitted inside the fold."""

from functools import lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from voicepath.audio.signals import blocks
from voicepath.dsp.spectra import DELTA_FRAMES, derivative
from voicepath.errors import check_range
from voicepath.models.estimators.background_model import fit_background_model, posterior_function

_TRAINING_FRAMES = 6000
# A smaller shift, as a share of its mean, is rounding. That differs between processors, and scaling would magnify it.
_RESOLUTION = 1e-5
_MOST_GUIDES, _BLOCK_ROWS = 300, 128
_COARSE = 10  # cepstral coefficients that say which sound it is, and little of who makes it


class Supervector(TransformerMixin, BaseEstimator):
    """Replace each column of frame sequences by its GMM supervector (Campbell, Sturim and Reynolds 2006).

    The supervector says how far a recording shifts the mean of each component of a universal background model. The
    first column of frames, normally MFCC, gives the posteriors of the components in two such models: one of the frames
    with their deltas, and one of their coarse shape and their place in the recording, which aligns the sounds of a
    fixed sentence. The other sequences must have the same frames. Numeric columns pass through.

    Parameters
    ----------
    n_components : int, default 64
        The components in each mixture; fewer if there are under 15 training frames for each.
    relevance : float, default 4.0
        The number of frames at which a mean is half trusted.
    random_state : int or None, default 0
        The seed of the mixtures, and of the frames that are drawn to fit them.

    Examples
    --------
    Two mixtures of 4 components, on 13 coefficients and their deltas, give 2 * 4 * 26 columns:

    >>> frames = vp.features.Frames("mfcc", n_coefficients=13).transform(data[:10])
    >>> vp.models.Supervector(n_components=4).fit_transform(frames).shape
    (10, 208)
    """

    version = 2

    def __init__(self, n_components: int = 64, *, relevance: float = 4.0, random_state: int | None = 0) -> None:
        self.n_components = n_components
        self.relevance = relevance
        self.random_state = random_state

    def fit(self, X: pd.DataFrame, y: Any = None) -> Self:
        """Fit the mixtures, and learn the mean of each component.

        Parameters
        ----------
        X : DataFrame
            With a column of frame sequences or several, as `Frames` makes.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        self.fit_transform(X)
        return self

    def fit_transform(self, X: pd.DataFrame, y: Any = None) -> pd.DataFrame:
        """Fit, and pool the same recordings.

        Parameters
        ----------
        X : DataFrame
            With a column of frame sequences or several, as `Frames` makes.
        y : None
            Ignored.

        Returns
        -------
        DataFrame
            As from `transform`.
        """
        check_range("n_components", self.n_components, 1, 1024, whole=True)
        self.sequences_ = list(X.select_dtypes(exclude="number"))
        self.others_ = [name for name in X if name not in self.sequences_]
        guides = [cell for name in self.sequences_[:1] for cell in X[name] if isinstance(cell, np.ndarray)]
        if not guides:
            raise ValueError("Supervector needs a column of frames, such as Frames('mfcc') makes.")
        random = np.random.RandomState(self.random_state)
        drawn = _draw_frames(guides, random)
        self.mixtures_ = [fit_background_model(view, self.n_components, random.randint(2**31 - 1)) for view in drawn]
        self.widths_ = [
            next((cell[0].size for cell in X[name] if isinstance(cell, np.ndarray)), 0) for name in self.sequences_
        ]
        self.widths_[0] *= 2
        counts, values = self._statistics(X)
        self.means_ = [_usual_means(counts, sums) for sums in self._sums_in(values)]
        self.resolution_ = _RESOLUTION
        return self._table(X, counts, values)

    def transform(self, X: pd.DataFrame) -> pd.DataFrame:
        """Pool each recording's frames.

        Parameters
        ----------
        X : DataFrame
            With the columns that it was fitted on.

        Returns
        -------
        DataFrame
            The numeric columns, then the shifts of the means in the units of the frames. NaN where a sequence, or the
            first one, was not measured.
        """
        check_is_fitted(self)
        return self._table(X, *self._statistics(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The names of the columns that `transform` gives.

        Parameters
        ----------
        input_features : None
            Ignored.

        Returns
        -------
        ndarray of str
            The numeric columns, then `supervector_<kind>_<number>`.
        """
        return self._columns().to_numpy(object, copy=True)

    def _columns(self) -> pd.Index:
        return _column_names(tuple(self.others_), tuple(self.sequences_), tuple(means.size for means in self.means_))

    def _statistics(self, X: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """The Baum-Welch statistics: each component's count of frames, and its weighted sum of each sequence."""
        n_components = sum(len(constant) for _, _, constant in self.mixtures_)
        counts = np.zeros((len(X), n_components, 1), np.float32)
        values = np.full((len(X), len(self.others_) + n_components * sum(self.widths_)), np.nan, np.float32)
        sums = self._sums_in(values)
        posteriors_of = list(map(posterior_function, self.mixtures_))
        for row, (guide, *others) in enumerate(zip(*(X[name] for name in self.sequences_), strict=True)):
            if not isinstance(guide, np.ndarray):
                continue
            views = _views(guide)
            posteriors = np.concatenate([own(view) for own, view in zip(posteriors_of, views, strict=True)])
            counts[row, :, 0] = posteriors.sum(axis=1)
            for total, frames in zip(sums, (views[0], *others), strict=True):
                if isinstance(frames, np.ndarray) and frames[0].size == total.shape[2]:
                    total[row] = posteriors @ _stretched(frames, len(guide))
        return counts, values

    def _sums_in(self, values: np.ndarray) -> list[np.ndarray]:
        """A view of each sequence's columns, in shape (recordings, components, values)."""
        n_components = sum(len(constant) for _, _, constant in self.mixtures_)
        parts = np.split(values[:, len(self.others_) :], n_components * np.cumsum(self.widths_)[:-1], axis=1)
        return [part.reshape(len(values), n_components, width) for part, width in zip(parts, self.widths_, strict=True)]

    def _table(self, X: pd.DataFrame, counts: np.ndarray, values: np.ndarray) -> pd.DataFrame:
        """Turn the sums into shifts where they stand, since a large table takes gigabytes."""
        values[:, : len(self.others_)] = X[self.others_].to_numpy(np.float32)
        for sums, means in zip(self._sums_in(values), self.means_, strict=True):
            smallest = self.resolution_ * np.abs(means).max(axis=0, initial=0)
            for block in blocks(len(values), _BLOCK_ROWS):
                shifts = (sums[block] - counts[block] * means) / (counts[block] + self.relevance)
                shifts[np.abs(shifts) < smallest] = 0
                sums[block] = shifts
        return pd.DataFrame(values, X.index, self._columns().copy(), copy=False)


@lru_cache(maxsize=4)  # there are thousands, and they come back in every fold
def _column_names(others: tuple[Any, ...], sequences: tuple[str, ...], sizes: tuple[int, ...]) -> pd.Index:
    kinds = [name.removeprefix("frames_") for name in sequences]
    pooled = [f"supervector_{kind}_{n}" for kind, size in zip(kinds, sizes, strict=True) for n in range(size)]
    return pd.Index([*others, *pooled], dtype=object)  # scikit-learn checks these faster than pandas' own text


def _draw_frames(guides: list[np.ndarray], random: np.random.RandomState) -> list[np.ndarray]:
    """Both views of the frames on which the mixtures are fitted: equally many from each of some recordings."""
    chosen = random.permutation(len(guides))[:_MOST_GUIDES]
    share = -(-_TRAINING_FRAMES // len(chosen))
    drawn = []
    for number in chosen:
        places = random.permutation(len(guides[number]))[:share]
        drawn.append([view[places] for view in _views(guides[number])])
    return [np.vstack(view).astype(float) for view in zip(*drawn, strict=True)]


def _usual_means(counts: np.ndarray, sums: np.ndarray) -> np.ndarray:
    measured = np.isfinite(sums.sum(axis=(1, 2), keepdims=True))
    return sums.sum(axis=0, where=measured) / (counts.sum(axis=0, where=measured) + 1e-6)


def _stretched(frames: np.ndarray, length: int) -> np.ndarray:
    """Shuffling one column for importance pairs sequences of different lengths."""
    rows = frames.reshape(len(frames), -1)
    return rows if len(rows) == length else rows[np.arange(length) * len(rows) // length]


def _views(frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    frames = frames.reshape(len(frames), -1)
    if not np.isfinite(frames).all():
        frames = np.nan_to_num(frames)
    long_enough = frames if len(frames) >= DELTA_FRAMES else np.pad(frames, ((0, DELTA_FRAMES), (0, 0)), "edge")
    deltas = derivative(long_enough[: max(len(frames), DELTA_FRAMES)], 1)[: len(frames)]
    place = np.arange(len(frames), dtype=np.float32)[:, None] / max(len(frames) - 1, 1)
    coarse = frames[:, :_COARSE]
    shape_and_place = [coarse - coarse.mean(axis=0), deltas[:, :_COARSE], place, place]
    return np.concatenate([frames, deltas], axis=1), np.concatenate(shape_and_place, axis=1)
