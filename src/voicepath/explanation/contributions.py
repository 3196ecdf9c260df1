"""Contributions that add up to a model's outputs, and how a wrapper passes them on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from voicepath.audio.signals import blocks
from voicepath.selection.base import NO_INFORMATION

Link = Callable[[np.ndarray], np.ndarray]
"""A function from one row of numbers to another, such as a softmax, applied to each row of an array."""
_POINTS_ON_A_LINK, _STEP = 16, 1e-6
_FEATURES_AT_ONCE = 1024


@dataclass(frozen=True)
class Contributions:
    """`baseline` has the shape (rows, outputs), and `parts` (rows, features, outputs). Together they are the outputs.

    A row that cannot be scored has NaN for its baseline. A regressor has one output. `values` holds the features' own
    values by row number, for those that were measured and not used too.
    """

    names: pd.Index
    parts: np.ndarray
    baseline: np.ndarray
    values: pd.DataFrame = field(default_factory=pd.DataFrame)

    @classmethod
    def of_columns(cls, names: Sequence[Any] | np.ndarray, parts: np.ndarray, baseline: Any) -> Contributions:
        """Columns with one name, such as those pooled from one track, are one feature."""
        codes, features = pd.factorize(pd.Series(names, dtype=object))
        pooling = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))), (len(features), len(codes)))
        pooled = np.dstack([parts[:, :, output] @ pooling.T for output in range(parts.shape[2])])
        return cls(features, pooled, baseline + np.zeros((len(parts), parts.shape[2])))

    @classmethod
    def of_nothing(cls, outputs: np.ndarray) -> Contributions:
        """Outputs that no feature moves."""
        return cls(pd.Index([], dtype=object), np.zeros((len(outputs), 0, outputs.shape[1])), outputs)

    @property
    def outputs(self) -> np.ndarray:
        return self.baseline + self.parts.sum(axis=1)

    @property
    def scored(self) -> np.ndarray:
        return ~np.isnan(self.baseline).any(axis=1)

    def of_rows(self, rows: slice) -> Contributions:
        return Contributions(
            self.names, self.parts[rows], self.baseline[rows], self.values.iloc[rows].reset_index(drop=True)
        )

    def times(self, change: Link) -> Contributions:
        """The contributions to a linear function of the outputs."""
        return replace(self, parts=change(self.parts), baseline=change(self.baseline))

    def with_names(self, names: pd.Index) -> Contributions:
        """The same with a column for each of these features, which include its own. Any other adds nothing."""
        parts = np.zeros((len(self.parts), len(names), self.parts.shape[2]))
        parts[:, names.get_indexer(self.names)] = self.parts
        values = self.values.reindex(index=range(len(parts)), columns=names).astype(float)
        return Contributions(names, parts, self.baseline, values)

    def through(self, link: Link) -> Contributions:
        """The contributions to `link(outputs)`: each part times the link's mean slope on the way from the baseline.

        With two classes or a rating, that scales all of a row's parts by one factor.
        """
        start = np.nan_to_num(self.baseline, nan=1.0)
        move = self.parts.sum(axis=1)
        slopes = np.mean([_slopes(link, start + t * move) for t in _midpoints(_POINTS_ON_A_LINK)], axis=0)
        missed = link(start + move) - link(start) - np.einsum("ri,rio->ro", move, slopes)
        along = move / np.maximum(np.square(move).sum(axis=1, keepdims=True), 1e-18)
        slopes += along[:, :, None] * missed[:, None, :]
        baseline = np.where(self.scored[:, None], link(start), np.nan)
        return replace(self, parts=self.parts @ slopes, baseline=baseline)

    def summing_to(self, outputs: np.ndarray) -> Contributions:
        """The same, with what rounding and integration left over shared among the parts by their size."""
        scored = ~np.isnan(outputs).any(axis=1, keepdims=True)
        residue, sizes = np.nan_to_num(outputs - self.outputs), np.abs(self.parts)
        total = sizes.sum(axis=1)
        parts = self.parts + sizes * (residue / np.where(total > 0, total, np.inf))[:, None]
        baseline = np.where(scored, self.baseline + residue * (total == 0), np.nan)
        return replace(self, parts=parts * scored[:, None], baseline=baseline)


def combined(combine: Callable[[list[np.ndarray]], np.ndarray], inner: Sequence[Contributions]) -> Contributions:
    """The contributions to `combine(outputs of each inner model)`, where that function treats each column apart.

    A feature gets the mean of what it adds when it comes first and when it comes last. That is exact for a mean or a
    weighted sum, and approximate for a median or a maximum. The features' own values are averaged in the same way.
    """
    names = _every_name(inner)
    inner = [each.with_names(names) for each in inner]

    def of(array_of: Callable[[Contributions], np.ndarray]) -> np.ndarray:
        """`combine` on an array in shape (rows, features, outputs) from each inner model."""
        arrays = [np.where(each.scored[:, None, None], array_of(each), np.nan) for each in inner]
        result = combine([array.reshape(len(array), -1) for array in arrays])
        return result.reshape(len(result), *arrays[0].shape[1:])

    baseline, outputs = of(lambda each: each.baseline[:, None]), of(lambda each: each.outputs[:, None])
    at_zero = of(lambda each: np.zeros((len(each.parts), 1, 1)))
    parts = np.zeros((len(baseline), len(names), baseline.shape[2]))
    values = np.zeros(parts.shape[:2])
    for block in blocks(len(names), _FEATURES_AT_ONCE):
        first = of(lambda each: each.baseline[:, None] + each.parts[:, block]) - baseline  # noqa: B023
        last = outputs - of(lambda each: each.outputs[:, None] - each.parts[:, block])  # noqa: B023
        is_used = np.any([each.parts[:, block].any(axis=(0, 2)) for each in inner], axis=0)
        parts[:, block] = np.nan_to_num(first + last) / 2 * is_used[:, None]
        sums, counts = np.unstack(of(partial(_sums_and_counts, block=block)) - at_zero, axis=2)
        values[:, block] = sums / np.where(counts > 1e-9, counts, np.nan)
    return Contributions(names, parts, baseline[:, 0], pd.DataFrame(values, columns=names)).summing_to(outputs[:, 0])


def stacked(pieces: Sequence[tuple[np.ndarray, Contributions]], n_rows: int) -> Contributions:
    """The contributions of every row, from those of some sets of rows. A row that is in no set is unscored.

    The constant column of a selector that chose nothing is no feature, and joins the baseline.
    """
    names = _every_name([each for _, each in pieces])
    is_feature = np.asarray(names != NO_INFORMATION)
    n_outputs = pieces[0][1].baseline.shape[1]
    parts, baseline = np.zeros((n_rows, is_feature.sum(), n_outputs)), np.full((n_rows, n_outputs), np.nan)
    values = np.full(parts.shape[:2], np.nan)
    for rows, piece in pieces:
        own = piece.with_names(names)
        parts[rows], baseline[rows] = own.parts[:, is_feature], own.baseline + own.parts[:, ~is_feature].sum(axis=1)
        values[rows[own.scored]] = own.values.loc[own.scored, is_feature]
    return Contributions(names[is_feature], parts, baseline, pd.DataFrame(values, columns=names[is_feature]))


def _every_name(several: Sequence[Contributions]) -> pd.Index:
    names = dict.fromkeys(name for each in several for name in (*each.values.columns, *each.names))
    return pd.Index(list(names), dtype=object, tupleize_cols=False)


def _sums_and_counts(contributions: Contributions, block: slice) -> np.ndarray:
    values = contributions.values.to_numpy()[:, block]
    return np.dstack([np.nan_to_num(values), np.isfinite(values)])


def _midpoints(n_points: int) -> np.ndarray:
    return (np.arange(n_points) + 0.5) / n_points


def _slopes(link: Link, at: np.ndarray) -> np.ndarray:
    """In the shape (rows, inputs, outputs)."""
    here = link(at)
    return np.stack([(link(at + step) - here) / _STEP for step in _STEP * np.eye(at.shape[1])], axis=1)
