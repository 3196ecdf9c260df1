"""The sinusoids in each frame of a sound, how they move, and whether they are the harmonics of one pitch.

Arrays have one row per frame. The audio is at 8 kHz.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage, signal

from voicepath.audio.signals import decibels, frames

RATE_HZ = 8000
FRAME, STEP = 1024, 256  # long enough to part the harmonics of 50 Hz
BIN_HZ = RATE_HZ / FRAME
LOWEST_BIN, HIGHEST_BIN = 5, 490
CONCERT_PITCH_HZ = 440.0

_WINDOW = signal.windows.blackman(FRAME, sym=False).astype(np.float32)
_MOST_PARTIALS = 16
_PROMINENCE_DB, _RANGE_DB = 10.0, 35.0
_LOWEST_PITCH_HZ = 45.0
_NOWHERE_CENTS = 1e5
_DIVISORS = np.arange(1, 25)


class Partials(NamedTuple):
    """Frequencies in hertz, strongest first, and each one's share of its frame's power: 0 where there is none."""

    frequencies: np.ndarray
    shares: np.ndarray

    @property
    def weights(self) -> np.ndarray:
        """Amplitudes that add up to 1 in each frame. By these the weaker partials count too."""
        amplitudes = np.sqrt(self.shares)
        return amplitudes / (amplitudes.sum(axis=1, keepdims=True) + 1e-30)

    @property
    def cents(self) -> np.ndarray:
        """Above concert pitch."""
        return 1200 * np.log2(self.frequencies / CONCERT_PITCH_HZ)

    def rows(self, which: np.ndarray | slice) -> Partials:
        return Partials(self.frequencies[which], self.shares[which])


def narrow_spectra(samples: np.ndarray) -> np.ndarray:
    """Power spectra under a Blackman window, whose leakage hides no partial within 58 dB of its neighbour."""
    spectra = fft.rfft(frames(samples.astype(np.float32), FRAME, STEP) * _WINDOW)
    power = spectra.real**2 + spectra.imag**2
    return np.maximum(power, 1e-12 * power.max() + 1e-30)


def find_partials(power: np.ndarray) -> Partials:
    """The strongest peaks that stand clear of the valleys on both sides. A parabola gives the top of each."""
    levels = decibels(power)
    lowest = ndimage.minimum_filter1d(levels, 5)
    valleys = np.maximum(np.roll(lowest, 3, axis=1), np.roll(lowest, -3, axis=1))
    is_peak = (levels == ndimage.maximum_filter1d(levels, 3)) & (levels > valleys + _PROMINENCE_DB)
    heights = np.where(is_peak, power, 0)[:, LOWEST_BIN:HIGHEST_BIN]
    order = np.argsort(-heights)[:, :_MOST_PARTIALS]
    heights = np.take_along_axis(heights, order, axis=1)
    bins = order + LOWEST_BIN

    before, top, after = (np.take_along_axis(levels, bins + shift, axis=1) for shift in (-1, 0, 1))
    offsets = 0.5 * (after - before) / np.maximum(2 * top - before - after, 1e-3)
    frequencies = (bins + np.clip(offsets, -0.5, 0.5)) * BIN_HZ
    strongest = power[:, LOWEST_BIN:].max(axis=1, keepdims=True)
    lobes = sum(np.take_along_axis(power, bins + shift, axis=1) for shift in range(-2, 3))
    shares = lobes / power[:, LOWEST_BIN:].sum(axis=1, keepdims=True)
    return Partials(frequencies, np.where(heights > strongest * 10 ** (-_RANGE_DB / 10), shares, 0))


def movements(partials: Partials, later: Partials) -> np.ndarray:
    """How many cents each partial is from the nearest in a later frame; an octave if none is nearer."""
    starts = partials.cents
    ends = np.where(later.shares > 0, later.cents, _NOWHERE_CENTS)
    nearest = np.abs(ends[:, None, :] - starts[:, :, None]).argmin(axis=2)
    return np.clip(np.take_along_axis(ends, nearest, axis=1) - starts, -1200, 1200)


def best_series(partials: Partials, tolerance_cents: float) -> tuple[np.ndarray, np.ndarray]:
    """The pitch whose harmonics hold most of each frame's partials, and the share of the amplitude that they hold."""
    pitches = partials.frequencies[:, :1] / _DIVISORS
    ratios = partials.frequencies[:, None, :] / pitches[:, :, None]
    numbers = np.maximum(np.round(ratios), 1)
    tolerances = np.minimum(ratios * (2 ** (tolerance_cents / 1200) - 1), 0.12)
    shares = np.einsum("fdp,fp->fd", np.abs(ratios - numbers) < tolerances, partials.weights)
    shares[pitches < _LOWEST_PITCH_HZ] = 0
    # Half a pitch explains all that the pitch does, and a little more by chance.
    best = np.argmax(shares - 0.003 * _DIVISORS, axis=1)
    rows = np.arange(len(best))
    return pitches[rows, best], shares[rows, best]
