"""Short-time spectra, filterbanks and cepstral coefficients. Arrays have one row per frame.

librosa gives the mel filters. Its `delta` and `power_to_db` take 20 to 40 times as long on a short recording.
"""

import warnings
from functools import lru_cache

import librosa
import numpy as np
from scipy import fft, ndimage

from voicepath.audio.signals import blocks
from voicepath.dsp.sampling import windowed
from voicepath.errors import AudioError

DYNAMIC_RANGE_DB = 80.0
DELTA_FRAMES = 9
_OFFSETS = np.arange(DELTA_FRAMES) - DELTA_FRAMES // 2
_CURVE = _OFFSETS**2 - np.mean(_OFFSETS**2)
_DELTA_TAPS = {1: _OFFSETS / (_OFFSETS @ _OFFSETS), 2: 2 * _CURVE / (_CURVE @ _CURVE)}


def frame_starts(n_samples: int, length: int, step: int) -> np.ndarray:
    """Where each whole frame begins."""
    if n_samples < length:
        raise AudioError("shorter than one analysis frame")
    return np.arange(0, n_samples - length + 1, step)


@lru_cache(maxsize=32)
def hann(length: int) -> np.ndarray:
    """The periodic Hann window, in single precision."""
    return np.hanning(length + 1)[:-1].astype(np.float32)


def power_spectra(samples: np.ndarray, starts: np.ndarray, length: int, size: int | None = None) -> np.ndarray:
    """The power spectra of Hann-windowed frames, padded to `size` samples."""
    size, window = size or length, hann(length)
    power = np.empty((len(starts), size // 2 + 1), np.float32)
    for block in blocks(len(starts), 512):
        spectra = fft.rfft(windowed(samples, starts[block], window, size, False))
        power[block] = spectra.real**2 + spectra.imag**2
    return power


@lru_cache(maxsize=32)
def filterbank(sample_rate: int, size: int, n_bands: int, scale: str = "mel") -> np.ndarray:
    """Triangular filters of equal area up to half the rate, in shape (bins, bands). `scale` is "mel" or "linear"."""
    if scale == "mel":
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # of empty bands, which are refused below
            weights = librosa.filters.mel(sr=sample_rate, n_fft=size, n_mels=n_bands, dtype=float).T
    else:
        spacing = sample_rate / 2 / (n_bands + 1)
        offsets = fft.rfftfreq(size, 1 / sample_rate)[:, None] / spacing - np.arange(1, n_bands + 1)
        weights = np.maximum(1 - np.abs(offsets), 0) / spacing
    if not weights.any(axis=0).all():
        raise AudioError(f"{n_bands} bands leave some empty in frames of {size} samples. Use fewer, or longer frames")
    return np.ascontiguousarray(weights, np.float32)


def log_power(power: np.ndarray) -> np.ndarray:
    """Power in dB, floored 80 dB below its highest value."""
    return 10 * np.log10(np.maximum(power, max(power.max() * 10 ** (-DYNAMIC_RANGE_DB / 10), 1e-30)))


def cepstral_coefficients(bands_db: np.ndarray, count: int) -> np.ndarray:
    """The first `count` coefficients of the orthonormal cosine transform of log band energies."""
    return fft.dct(bands_db, norm="ortho")[:, :count]


def with_deltas(series: np.ndarray) -> np.ndarray:
    """The series beside its first and second derivatives."""
    return np.hstack([series, derivative(series, 1), derivative(series, 2)])


def derivative(series: np.ndarray, order: int) -> np.ndarray:
    """The first or the second derivative per frame, from polynomials fitted over 9 frames."""
    if len(series) < DELTA_FRAMES:
        raise AudioError(f"too short for deltas, which need {DELTA_FRAMES} frames")
    values = ndimage.correlate1d(series, _DELTA_TAPS[order], axis=0)
    half = DELTA_FRAMES // 2
    values[:half], values[-half:] = values[half], values[-half - 1]
    return values


def loud_frames(power: np.ndarray, range_db: float) -> np.ndarray:
    """Which frames lie within `range_db` of the loud ones."""
    energy = power.sum(axis=1)
    return energy > np.sort(energy)[-min(10, len(energy))] * 10 ** (-range_db / 10)
