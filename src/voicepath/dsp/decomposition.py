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
    """Split a signal into narrow-band modes (Dragomiretskiy and Zosso 2014).

    This equals `vmdpy.VMD(samples, alpha, tau, n_modes, 0, 1, tol)`. The method mirrors the signal at its ends, so its
    spectrum is a cosine transform and the whole iteration can run on real numbers.

    Parameters
    ----------
    samples : ndarray of shape (samples,)
        The signal.
    sample_rate : float
        Its rate in hertz.
    n_modes : int, default 5
        From 1 to 32.
    alpha : float, default 2000
        The higher it is, the narrower the modes.
    tau : float, default 0
        The step of the dual ascent. Above 0, it forces the modes to sum to the signal.
    tol : float, default 1e-7
        The change in the modes at which to stop, if that comes within 499 iterations. It is absolute, so its effect
        depends on the signal's level.

    Returns
    -------
    modes : ndarray of shape (n_modes, samples)
        From low to high.
    frequencies : ndarray of shape (n_modes,)
        Their centre frequencies in hertz.

    Examples
    --------
    >>> time = np.arange(4000) / 8000
    >>> two_tones = np.cos(2 * np.pi * 200 * time) + 0.5 * np.cos(2 * np.pi * 1500 * time)
    >>> modes, frequencies = variational_modes(two_tones, 8000, n_modes=2)
    >>> modes.shape, frequencies.round(-1).tolist()
    ((2, 4000), [200.0, 1500.0])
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
