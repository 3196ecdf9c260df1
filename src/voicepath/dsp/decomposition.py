"""Variational mode decomposition (Dragomiretskiy and Zosso 2014)."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from voicepath.dsp.sampling import kernel
from voicepath.errors import check_range

_MAX_ITERATIONS = 499


class Modes(NamedTuple):
    """The modes in shape (modes, samples), and their centre frequencies in hertz, from low to high."""

    modes: np.ndarray
    frequencies: np.ndarray


def variational_modes(
    samples: np.ndarray,
    sample_rate: float,
    *,
    n_modes: int = 5,
    alpha: float = 2000.0,
    tau: float = 0.0,
    tol: float = 1e-7,
) -> Modes:
    """Split a signal into narrow-band modes, as `vmdpy.VMD(samples, alpha, tau, n_modes, 0, 1, tol)` does.

    `alpha` narrows the modes, and `tau` above 0 forces them to sum to the signal. The method mirrors the signal at its
    ends, so its spectrum is a cosine transform and the whole iteration can run on real numbers.
    """
    check_range("n_modes", n_modes, 1, 32, whole=True)
    spectra, centres = _iterate(fft.dct(np.asarray(samples, dtype=float)), n_modes, float(alpha), float(tau), tol)
    order = np.argsort(centres)
    return Modes(fft.idct(spectra[order]), centres[order] * sample_rate)


@kernel
def _iterate(spectrum: np.ndarray, n_modes: int, alpha: float, tau: float, tol: float) -> tuple[np.ndarray, np.ndarray]:
    size = len(spectrum)
    frequency = np.arange(size) / (2 * size)
    modes, updated = np.zeros((n_modes, size)), np.empty((n_modes, size))
    centres, moved = np.arange(n_modes) / (2 * n_modes), np.empty(n_modes)
    rest, multiplier = spectrum.copy(), np.zeros(size)  # rest: the spectrum, less the modes and half the multiplier
    for iteration in range(_MAX_ITERATIONS):
        change = 0.0
        for k in range(n_modes):
            old, new, centre = modes[k], updated[k], centres[k]
            energy = moment = 0.0
            for n in range(size):
                target = rest[n] + old[n]
                value = target / (1 + alpha * (frequency[n] - centre) ** 2)  # a Wiener filter about the centre
                new[n], rest[n] = value, target - value
                change += (value - old[n]) ** 2
                energy += value**2
                moment += frequency[n] * value**2
            moved[k] = moment / energy if energy > 0 else centre
        if iteration > 0 and (change / (2 * size) <= tol or iteration == _MAX_ITERATIONS - 1):
            break
        if tau:
            ascent = -tau * (rest + multiplier / 2)
            multiplier += ascent
            rest -= ascent / 2
        modes, updated, centres, moved = updated, modes, moved, centres
    return modes, centres
