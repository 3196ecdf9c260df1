"""The RBF support vector machine, with probabilities that need no inner split."""

from itertools import combinations
from typing import Any, Self

import numpy as np
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from voicepath.errors import check_choice
from voicepath.models.base import ProbabilisticClassifier

_LOG_ODDS_AT_MARGIN = 2.0


class KernelSVM(ProbabilisticClassifier):
    """An RBF SVM for standardised features. `C` and `gamma` are those of scikit-learn's `SVC`.

    `gamma_factor` multiplies `gamma`, so that a grid can stay the same whatever the number of features.

    The kernel is one matrix product, which on wide tables is many times quicker than libsvm's own. Probabilities are a
    fixed sigmoid of the margin, so the likeliest class is the SVM's decision; `Calibrated` fits the sigmoid instead.
    """

    version = 2

    def __init__(self, C: float = 1.0, *, gamma: float | str = "auto", gamma_factor: float = 1.0) -> None:
        self.C = C
        self.gamma = gamma
        self.gamma_factor = gamma_factor

    def fit(self, X: np.ndarray, y: Any, sample_weight: np.ndarray | None = None) -> Self:
        named = {"auto": 1 / X.shape[1], "scale": 1 / (X.shape[1] * X.var())}
        if isinstance(self.gamma, str):
            check_choice("gamma", self.gamma, named)
        self.gamma_ = self.gamma_factor * float(named[self.gamma] if isinstance(self.gamma, str) else self.gamma)
        machine = SVC(C=self.C, kernel="precomputed").fit(self._kernel(X, X), y, sample_weight)
        self.classes_, self.support_vectors_ = machine.classes_, X[machine.support_]
        # One column of weights for each pair of classes, signed so that a positive margin favours the first.
        own = np.repeat(np.arange(len(self.classes_)), machine.n_support_)
        dual = machine.dual_coef_
        sign = -1 if len(self.classes_) == 2 else 1
        columns = [dual[j - 1] * (own == i) + dual[i] * (own == j) for i, j in self._pairs()]
        self.weights_, self.intercepts_ = sign * np.column_stack(columns), sign * machine.intercept_
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        return self.from_margins(self._kernel(X, self.support_vectors_) @ self.weights_ + self.intercepts_)

    def from_margins(self, margins: np.ndarray) -> np.ndarray:
        """The probabilities that go with a margin for each pair of classes."""
        odds_against = np.ones((len(margins), len(self.classes_)))
        for (i, j), odds in zip(self._pairs(), np.exp(np.clip(_LOG_ODDS_AT_MARGIN * margins.T, -30, 30)), strict=True):
            odds_against[:, i] += 1 / odds
            odds_against[:, j] += odds
        return 1 / odds_against / (1 / odds_against).sum(axis=1, keepdims=True)

    def _kernel(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return rbf_kernel(first, second, self.gamma_)

    def _pairs(self) -> list[tuple[int, int]]:
        return list(combinations(range(len(self.classes_)), 2))
