"""Linear prediction and inverse filtering. A polynomial is a row [1, a1, ... ap]."""

import math

import numpy as np

from voicepath.audio.signals import blocks
from voicepath.dsp.sampling import dot, kernel, windowed


def lpc(samples: np.ndarray, starts: np.ndarray, window: np.ndarray, order: int) -> np.ndarray:
    """The polynomial of each frame, by the autocorrelation method."""
    parts = blocks(len(starts), 512)
    return np.vstack([levinson(windowed(samples, starts[part], window, len(window), True), order) for part in parts])


@kernel
def levinson(frames: np.ndarray, order: int) -> np.ndarray:
    """The polynomials of windowed frames, by the Levinson-Durbin recursion."""
    polynomials, r = np.zeros((len(frames), order + 1)), np.empty(order + 1)
    for row in range(len(frames)):
        a, frame = polynomials[row], frames[row]
        for lag in range(order + 1):
            r[lag] = dot(frame[lag:], frame)
        a[0], error = 1.0, r[0] * (1 + 1e-12)
        for m in range(1, order + 1):
            if error <= 0:
                break
            reflection = 0.0
            for i in range(m):
                reflection -= a[i] * r[m - i] / error
            raise_order(a, m, reflection)
            error *= 1 - reflection**2
    return polynomials


@kernel
def raise_order(a: np.ndarray, order: int, reflection: float) -> None:
    """Extend a polynomial in place to `order`, given that order's reflection coefficient."""
    for i in range(order // 2 + 1):
        a[i], a[order - i] = a[i] + reflection * a[order - i], a[order - i] + reflection * a[i]


@kernel
def weighted_lpc(samples: np.ndarray, weights: np.ndarray, starts: np.ndarray, length: int, order: int) -> np.ndarray:
    """The polynomial of each frame that minimises the weighted squared error, by the covariance method."""
    polynomials, covariance = np.zeros((len(starts), order + 1)), np.empty((order + 1, order + 1))
    weighted = np.empty(length)
    for row in range(len(starts)):
        first, stop = max(starts[row], order), min(starts[row] + length, len(samples))
        weight = weights[first:stop]
        for i in range(order + 1):
            delayed = samples[first - i : stop - i]
            for n in range(len(weight)):
                weighted[n] = weight[n] * delayed[n]
            for j in range(i + 1):
                covariance[i, j] = covariance[j, i] = dot(samples[first - j : stop - j], weighted)
        polynomials[row, 0] = 1
        if covariance[0, 0] > 0:
            ridge = 1e-9 * covariance[0, 0] * np.eye(order)
            polynomials[row, 1:] = np.linalg.solve(covariance[1:, 1:] + ridge, -covariance[1:, 0])
    return polynomials


@kernel
def inverse_filter(samples: np.ndarray, polynomials: np.ndarray, first_centre: float, step: float) -> np.ndarray:
    """Filter each sample with the polynomial of the nearest frame. Frames are `step` samples apart."""
    residual = np.zeros(len(samples))
    for row in range(len(polynomials)):
        first = 0 if row == 0 else int(np.ceil(first_centre + (row - 0.5) * step))
        stop = len(samples) if row == len(polynomials) - 1 else int(np.ceil(first_centre + (row + 0.5) * step))
        for lag in range(min(polynomials.shape[1], stop)):
            target, delayed = residual[max(first, lag) : stop], samples[max(first, lag) - lag :]
            for n in range(len(target)):
                target[n] += polynomials[row, lag] * delayed[n]
    return residual


def lpc_cepstra(polynomials: np.ndarray, count: int) -> np.ndarray:
    """Cepstral coefficients 1 to `count` of each all-pole model."""
    a = np.pad(polynomials, ((0, 0), (0, max(count + 1 - polynomials.shape[1], 0))))
    c = np.zeros((len(a), count + 1))
    for n in range(1, count + 1):
        c[:, n] = -a[:, n] - (c[:, 1:n] * a[:, n - 1 : 0 : -1]) @ (np.arange(1, n) / n)
    return c[:, 1:]


@kernel
def find_roots(polynomials: np.ndarray) -> np.ndarray:
    """All roots of each polynomial by Aberth's iteration, started from those of the frame before."""
    order = polynomials.shape[1] - 1
    roots = np.zeros((len(polynomials), order), np.complex128)
    z = np.empty(order, np.complex128)
    warm = False
    for row in range(len(polynomials)):
        a = polynomials[row]
        if a[order] == 0:  # digital silence
            continue
        for i in range(order):
            # The small turn breaks the conjugate symmetry, so that a pair of roots can part along the real axis.
            angle = 2 * math.pi * (i + 0.3) / order
            z[i] = z[i] * complex(1, 0.003) if warm else 0.9 * complex(math.cos(angle), math.sin(angle))
        for _ in range(100):
            largest = 0.0
            for i in range(order):
                value, slope, repulsion = 1.0 + 0j, 0j, 0j
                for k in range(1, order + 1):
                    value, slope = value * z[i] + a[k], slope * z[i] + value
                for j in range(order):
                    if j != i:
                        repulsion += _inverse(z[i] - z[j])
                move = value * _inverse(slope - value * repulsion)
                z[i] -= move
                largest = max(largest, move.real**2 + move.imag**2)
            warm = largest < 1e-8  # convergence is cubic, so the error left is far below the last move
            if warm:
                break
        for i in range(order):
            roots[row, i] = z[i]
    return roots


@kernel
def _inverse(z: complex) -> complex:
    scale = 1 / (z.real**2 + z.imag**2 + 1e-300)
    return complex(z.real * scale, -z.imag * scale)
