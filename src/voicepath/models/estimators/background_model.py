"""The universal background model of a GMM supervector: a diagonal Gaussian mixture of frames.

It is fitted in every fold, so it is written out here: scikit-learn's takes several times as long on so many frames.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.cluster import kmeans_plusplus

_FRAMES_PER_COMPONENT = 15
_SEEDING_FRAMES = 1500
_N_ROUNDS = 12
_VARIANCE_FLOOR = 0.01  # of each coefficient's own variance
_LOWEST_LOG = -40  # a tinier share would be slow to multiply

Mixture = tuple[np.ndarray, np.ndarray, np.ndarray]
"""The coefficients of x², x and 1 in each component's log density. The first two have shape (values, components)."""


class _Components(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def as_mixture(self) -> Mixture:
        spreads = np.log(self.variances) + self.means**2 / self.variances
        return -0.5 / self.variances.T, (self.means / self.variances).T, np.log(self.weights) - spreads.sum(axis=1) / 2


def fit_background_model(frames: np.ndarray, n_components: int, seed: int) -> Mixture:
    """Fit by expectation-maximisation from k-means++, with fewer components if the frames cannot support them."""
    centre, scale = frames.mean(axis=0), frames.std(axis=0) + 1e-6
    standard = ((frames - centre) / scale).astype(np.float32)
    count = min(n_components, max(len(frames) // _FRAMES_PER_COMPONENT, 1))
    seeding = standard[:: max(len(standard) // max(_SEEDING_FRAMES, count), 1)]
    means = kmeans_plusplus(seeding.astype(float), count, random_state=seed)[0].astype(np.float32)
    components = _Components(np.ones(count, np.float32), means, np.full_like(means, _VARIANCE_FLOOR))
    powers = _powers(standard)
    for _ in range(_N_ROUNDS):
        moments = _posteriors(powers, _as_matrix(components.as_mixture())) @ powers
        sizes = moments[:, -1] + 1e-6
        squares, means = np.split(moments[:, :-1] / sizes[:, None], 2, axis=1)
        components = _Components(sizes / sizes.sum(), means, np.maximum(squares - means**2, 0) + _VARIANCE_FLOOR)
    weights, means, variances = components
    return _Components(weights.astype(float), centre + scale * means, scale**2 * variances).as_mixture()


def posterior_function(mixture: Mixture) -> Callable[[np.ndarray], np.ndarray]:
    """A function from frames to the posterior probability of each component, in shape (components, frames)."""
    square, linear, constant = mixture
    # About the middle of the means, the terms are small enough for single precision.
    centre = np.mean(-linear / (2 * square), axis=1).astype(np.float32)
    middle = centre.astype(float)
    at_middle = constant + middle**2 @ square + middle @ linear
    coefficients = _as_matrix((square, linear + 2 * square * middle[:, None], at_middle))
    return lambda frames: _posteriors(_powers(frames - centre), coefficients)


def _as_matrix(mixture: Mixture) -> np.ndarray:
    return np.ascontiguousarray(np.vstack(mixture).T, np.float32)


def _powers(frames: np.ndarray) -> np.ndarray:
    return np.concatenate([frames * frames, frames, np.ones((len(frames), 1), frames.dtype)], axis=1)


def _posteriors(powers: np.ndarray, coefficients: np.ndarray) -> np.ndarray:
    logs = coefficients @ powers.T
    logs -= logs.max(axis=0)
    odds = np.exp(np.maximum(logs, _LOWEST_LOG, out=logs), out=logs)
    odds /= odds.sum(axis=0)
    return odds
