"""Formants by Burg's linear prediction, as Praat's "To Formant (burg)"."""

import math
from typing import NamedTuple

import numpy as np

from voicepath.audio.signals import blocks
from voicepath.dsp.prediction import find_roots, raise_order
from voicepath.dsp.sampling import (
    dot,
    emphasize_in_place,
    frame_times,
    gaussian_window,
    kernel,
    resample_sharply,
    windowed,
)

N_FORMANTS = 5
PRE_EMPHASIS_HZ = 50.0
SAFETY_MARGIN_HZ = 50.0  # poles this near 0 or the ceiling model the spectral slope, and are not formants


class Formants(NamedTuple):
    """Frame times in seconds, and arrays of shape (frames, 5) in hertz, with NaN where a frame has fewer formants."""

    times: np.ndarray
    frequencies: np.ndarray
    bandwidths: np.ndarray


def formants(samples: np.ndarray, sample_rate: int, *, ceiling: int = 5500, window: float = 0.025) -> Formants:
    """Five formants below `ceiling` Hz, from Gaussian windows with an effective length of `window` seconds."""
    rate = round(2 * ceiling)
    sound, start = resample_sharply(samples, sample_rate, rate)
    emphasize_in_place(sound, rate, PRE_EMPHASIS_HZ)
    dx = 1 / rate
    length = math.floor(2 * window / dx)
    times = frame_times(len(sound) * dx, 2 * window, window / 4, centre=len(samples) / sample_rate / 2)
    starts = np.floor((times - start) / dx).astype(np.int64) + 1 - length // 2
    poles = np.empty((len(times), 2 * N_FORMANTS), complex)
    for block in blocks(len(times), 256):
        poles[block] = find_roots(_burg(windowed(sound, starts[block], gaussian_window(length), length, False)))

    frequencies = np.angle(poles) * rate / (2 * np.pi)
    frequencies[~((frequencies >= SAFETY_MARGIN_HZ) & (frequencies <= ceiling - SAFETY_MARGIN_HZ))] = np.nan
    order = np.argsort(frequencies, axis=1)[:, :N_FORMANTS]
    frequencies, poles = np.take_along_axis(frequencies, order, 1), np.take_along_axis(poles, order, 1)
    radii = np.where(np.isnan(frequencies), np.nan, np.abs(poles))
    return Formants(times, frequencies, np.abs(np.log(radii)) * rate / np.pi)


@kernel
def _burg(frames: np.ndarray) -> np.ndarray:
    """The prediction polynomial of each frame, which minimises the forward and backward errors together."""
    order, length = 2 * N_FORMANTS, frames.shape[1]
    polynomials = np.zeros((len(frames), order + 1))
    backward = np.empty(length)
    for row in range(len(frames)):
        a, forward = polynomials[row], frames[row]
        a[0] = 1.0
        for n in range(length):
            backward[n] = forward[n]
        for m in range(1, order + 1):
            f, b = forward[m:], backward[: length - m]
            energy = dot(f, f) + dot(b, b)
            if energy <= 0:
                break
            reflection = -2 * dot(f, b) / energy
            for n in range(len(f)):
                f[n], b[n] = f[n] + reflection * b[n], b[n] + reflection * f[n]
            raise_order(a, m, reflection)
    return polynomials
