"""Correlation-based feature selection (Hall 1999)."""

from typing import NamedTuple

import numpy as np

from voicepath.errors import check_choice
from voicepath.selection.base import Selector
from voicepath.selection.discretization import Bins
from voicepath.selection.information import symmetrical_uncertainties

PATIENCE = 5  # best first stops after this many expansions without a gain, and keeps this many subsets to return to
_SMALLEST_GAIN = 1e-5


class CFS(Selector):
    """Choose features that correlate with the class and not with one another, as Weka's CfsSubsetEval (Hall 1999).

    Parameters
    ----------
    search : {"greedy", "best_first"}, default "greedy"
        Stepwise forward; or best first, which stops after 5 expansions without a gain.
    locally_predictive : bool, default True
        Whether then to add each feature that is closer to the class than to any chosen one.

    Attributes
    ----------
    order_ : ndarray of int
        The positions of the chosen columns, in the order in which they were chosen.
    merit_ : float
        The merit of the subset that the search found.
    gains_ : ndarray of shape (features,)
        Every feature's information gain, in bits.

    Examples
    --------
    It takes neither a second copy of a measure, nor one that says nothing of the class:

    >>> table = data[["true_jitter", "true_hnr", "age"]].assign(hnr_again=data["true_hnr"])
    >>> vp.selection.CFS(locally_predictive=False).fit(table, data["label"]).get_feature_names_out().tolist()
    ['true_jitter', 'true_hnr']
    """

    def __init__(self, search: str = "greedy", *, locally_predictive: bool = True) -> None:
        self.search = search
        self.locally_predictive = locally_predictive

    def _choose(self, bins: Bins, y: np.ndarray) -> np.ndarray:
        check_choice("search", self.search, ("greedy", "best_first"))
        informative = np.flatnonzero(self.gains_ > 0)  # no other can raise the merit
        correlations = _Correlations(Bins(bins.codes[informative], bins.counts[informative]), y)
        best = _greedy(correlations) if self.search == "greedy" else _best_first(correlations)
        self.merit_ = best.merit
        chosen = _with_locally_predictive(correlations, best.members) if self.locally_predictive else best.members
        return informative[list(chosen)]


class _Subset(NamedTuple):
    members: tuple[int, ...] = ()
    merit: float = 0.0


class _Correlations:
    """Symmetrical uncertainties, computed one feature's row at a time and only for features that are chosen."""

    def __init__(self, bins: Bins, y: np.ndarray) -> None:
        self.bins = bins
        self.with_class = symmetrical_uncertainties(bins, y, y.max() + 1)
        self._rows: dict[int, np.ndarray] = {}

    def with_feature(self, feature: int) -> np.ndarray:
        if feature not in self._rows:
            row = symmetrical_uncertainties(self.bins, self.bins.codes[feature], self.bins.counts[feature])
            self._rows[feature] = np.where(row == 0, 1, row)  # Weka counts an unrelated pair as fully redundant
        return self._rows[feature]

    def merits_of_adding(self, members: tuple[int, ...]) -> np.ndarray:
        """The merit of the subset with each feature added; -1 for those already in it."""
        chosen, overlap = list(members), np.zeros(len(self.with_class))
        for member in members:
            overlap += self.with_feature(member)
        within = overlap[chosen].sum() - sum(self.with_feature(member)[member] for member in members)
        merits = (self.with_class[chosen].sum() + self.with_class) / np.sqrt(len(chosen) + 1 + within + 2 * overlap)
        merits[chosen] = -1
        return merits


def _greedy(correlations: _Correlations) -> _Subset:
    best = _Subset()
    while (merits := correlations.merits_of_adding(best.members)).max(initial=0) > best.merit:
        best = _Subset((*best.members, int(merits.argmax())), float(merits.max()))
    return best


def _best_first(correlations: _Correlations) -> _Subset:
    best, queue, stale = _Subset(), [_Subset()], 0
    while queue and stale < PATIENCE:
        members = queue.pop(0).members
        merits = correlations.merits_of_adding(members)
        stale += 1
        for feature in np.flatnonzero(merits > best.merit + _SMALLEST_GAIN).tolist():
            if merits[feature] > best.merit + _SMALLEST_GAIN:
                best, stale = _Subset((*members, feature), float(merits[feature])), 0
        promising = np.argsort(-merits, kind="stable")[:PATIENCE].tolist()
        queue += [_Subset((*members, feature), merits[feature]) for feature in promising if merits[feature] >= 0]
        queue = sorted(queue, key=lambda subset: -subset.merit)[:PATIENCE]
    return best


def _with_locally_predictive(correlations: _Correlations, members: tuple[int, ...]) -> tuple[int, ...]:
    closest = np.zeros(len(correlations.with_class))
    for member in members:
        closest = np.maximum(closest, correlations.with_feature(member))
    for feature in np.argsort(-correlations.with_class, kind="stable").tolist():
        if closest[feature] <= correlations.with_class[feature] and feature not in members:
            members = (*members, feature)
            closest = np.maximum(closest, correlations.with_feature(feature))
    return members
