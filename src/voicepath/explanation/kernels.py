"""Integrated gradients (Sundararajan, Taly and Yan 2017) of sums of RBF kernels."""

import numpy as np

_FEWEST_POINTS, _MOST_POINTS = 4, 64


def integrated_gradients(
    X: np.ndarray, centres: np.ndarray, weights: np.ndarray, gamma: float
) -> tuple[np.ndarray, np.ndarray]:
    """The contributions to `rbf_kernel(X, centres, gamma) @ weights` on the line from the origin, and its value there.

    At a point t x of that line, the squared distance to a centre c is t² x·x - 2 t x·c + c·c. So the features enter two
    matrix products, however many points the integral takes. The shape is (rows, features, outputs).
    """
    own = gamma * np.einsum("ij,ij->i", X, X)[:, None]
    theirs = gamma * np.einsum("ij,ij->i", centres, centres)
    shared = 2 * gamma * (X @ centres.T)
    n_points = min(_FEWEST_POINTS + int(3 * np.sqrt(own.max())), _MOST_POINTS)  # more for a long line
    mean_kernel, mean_scaled_output = np.zeros_like(shared), np.zeros((len(X), weights.shape[1]))
    points, steps = np.polynomial.legendre.leggauss(n_points)  # Gauss-Legendre quadrature, on [-1, 1]
    for t, step in zip(((points + 1) / 2).tolist(), (steps / 2).tolist(), strict=True):
        kernel = np.exp(t * shared - t * t * own - theirs)
        mean_kernel += step * kernel
        mean_scaled_output += step * t * (kernel @ weights)
    toward = [(mean_kernel * column) @ centres for column in weights.T.astype(X.dtype)]
    gradients = 2 * gamma * (np.dstack(toward) - X[:, :, None] * mean_scaled_output[:, None])
    return X[:, :, None] * gradients, np.exp(-theirs) @ weights
