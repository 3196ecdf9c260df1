"""A Gaussian mixture for each class, as a classifier."""

import warnings
from typing import Any, Self

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from voicepath.models.base import ProbabilisticClassifier

_ROWS_PER_COMPONENT = 15


def _fit_mixture(rows: np.ndarray, n_components: int, floor: float, random_state: int | None) -> GaussianMixture:
    """A diagonal mixture of standardised rows, with fewer components than asked if the rows cannot support them."""
    mixture = GaussianMixture(
        min(n_components, max(len(rows) // _ROWS_PER_COMPONENT, 1)),
        covariance_type="diag",
        reg_covar=floor,
        max_iter=20,
        init_params="k-means++",
        random_state=random_state,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # 20 rounds are meant to be enough
        return mixture.fit(rows if len(rows) > 1 else np.repeat(rows, 2, axis=0))


class MixtureClassifier(ProbabilisticClassifier):
    """A Gaussian mixture for each class, with equal priors. `reg_covar` is added to each variance."""

    def __init__(self, n_components: int = 4, *, reg_covar: float = 0.1, random_state: int | None = 0) -> None:
        self.n_components = n_components
        self.reg_covar = reg_covar
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: Any) -> Self:
        self.classes_ = np.unique(y)
        settings = self.n_components, self.reg_covar, self.random_state
        self.mixtures_ = [_fit_mixture(X[y == label], *settings) for label in self.classes_]
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        # Features are far from independent, so the plain likelihood ratio would be absurdly sure of itself.
        likelihoods = np.column_stack([mixture.score_samples(X) for mixture in self.mixtures_])
        return softmax(likelihoods / np.sqrt(X.shape[1]), axis=1)
