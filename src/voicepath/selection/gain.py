"""Ranking by information gain."""

import numpy as np

from voicepath.errors import check_range
from voicepath.selection.base import Selector
from voicepath.selection.discretization import Bins


class InformationGain(Selector):
    """Keep the features whose gain is above `threshold` bits, and of those the best `k`. Gains equal Weka's.

    After fitting, `gains_` has each feature's gain and `order_` the chosen columns, best first.
    """

    def __init__(self, k: int | None = None, *, threshold: float = 0.0) -> None:
        self.k = k
        self.threshold = threshold

    def _choose(self, bins: Bins, y: np.ndarray) -> np.ndarray:
        check_range("threshold", self.threshold, 0, 64, "bits")
        if self.k is not None:
            check_range("k", self.k, 1, 10**9, whole=True)
        ranked = np.argsort(-self.gains_, kind="stable")
        return ranked[self.gains_[ranked] > self.threshold][: self.k]
