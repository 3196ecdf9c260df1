"""Measures of the recording, not of the voice: a poor voice is not a poor recording."""

from functools import lru_cache

import numpy as np
from scipy import ndimage
from scipy.signal import windows

from voicepath.audio.activity import mean_spectrum
from voicepath.audio.signals import decibels

BANDWIDTH_RANGE_DB = 60.0


@lru_cache(maxsize=8)
def tight_window(length: int) -> np.ndarray:
    """The Blackman-Harris window, which leaks 92 dB down."""
    return windows.blackmanharris(length)


def bandwidth(samples: np.ndarray, sample_rate: int) -> float:
    """The highest frequency, in Hz, within 60 dB of the smoothed spectrum's peak.

    Unlike spectral roll-off, this tells a vowel from its telephone copy.
    """
    length = 2 * round(0.016 * sample_rate)
    spectrum = mean_spectrum(samples, length, tight_window(length))
    smooth = decibels(ndimage.uniform_filter1d(spectrum, 9))
    return float(np.flatnonzero(smooth > smooth.max() - BANDWIDTH_RANGE_DB)[-1] * sample_rate / length)


def clipped_share(samples: np.ndarray) -> float:
    """The share of samples in flat tops: three or more in a row at the highest or the lowest value."""
    low, high = samples.min(), samples.max()
    margin = 5e-4 * (high - low)
    count = 0
    for extreme in (samples >= high - margin, samples <= low + margin):
        index = np.flatnonzero(extreme)
        index = index[(index > 0) & (index < len(samples) - 1)]
        flat = index[(samples[index - 1] == samples[index]) & (samples[index + 1] == samples[index])]
        count += len(np.unique([flat - 1, flat, flat + 1]))
    return count / len(samples)
