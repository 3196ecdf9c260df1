"""Small operations on sample arrays that every layer uses."""

from collections.abc import Iterator

import numpy as np
import soxr
from numpy.lib.stride_tricks import as_strided

TINY_POWER = 1e-30


def decibels(power: np.ndarray | float) -> np.ndarray:
    """10 log10 of a power, finite at zero."""
    return 10 * np.log10(np.maximum(power, TINY_POWER))


def resample(samples: np.ndarray, sample_rate: float, new_rate: float) -> np.ndarray:
    """Change the rate with a linear-phase, anti-aliasing filter.

    Parameters
    ----------
    samples : ndarray of shape (samples,)
        The audio.
    sample_rate, new_rate : float
        The rate that it has and the rate that it should have, in hertz.

    Returns
    -------
    ndarray
        The samples at `new_rate`; the same array if the rates are equal.

    Examples
    --------
    >>> len(voice.samples), len(resample(voice.samples, 16000, 8000))
    (16000, 8000)
    """
    return samples if new_rate == sample_rate else soxr.resample(samples, sample_rate, new_rate)


def frames(samples: np.ndarray, length: int, step: int) -> np.ndarray:
    """A view of shape (frames, length), without padding. It has no rows if the signal is shorter than a frame.

    Signals that stand side by side give the shape (frames, signals, length).
    """
    count = max((len(samples) - length) // step + 1, 0)
    along, *across = samples.strides
    return as_strided(samples, (count, *samples.shape[1:], length), (step * along, *across, along), writeable=False)


def blocks(count: int, size: int) -> Iterator[slice]:
    """Slices that cover `count` items, so that long recordings are worked on in bounded memory."""
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def frame_levels(samples: np.ndarray, sample_rate: int, frame_length: float = 0.01) -> np.ndarray:
    """The level of consecutive frames, each less its own mean, in dB re full scale."""
    length = round(frame_length * sample_rate)
    framed = frames(samples, length, length)
    power = np.empty(len(framed))
    for block in blocks(len(framed), 1024):
        centred = framed[block] - np.einsum("ij->i", framed[block], dtype=float)[:, None] / length
        power[block] = np.einsum("ij,ij->i", centred, centred) / length
    return decibels(power)


def runs(mask: np.ndarray) -> np.ndarray:
    """The start and stop index of each run of True, in shape (runs, 2)."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
