"""Glottal-to-noise excitation, normalised noise energy, and tremor."""

import numpy as np
from scipy import fft

from voicepath.audio.signals import blocks, decibels
from voicepath.dsp.prediction import inverse_filter, lpc
from voicepath.dsp.sampling import frame_times, gaussian_window, resample_sharply, vertex

GNE_RATE_HZ = 10_000
GNE_BANDWIDTH_HZ = 1000
GNE_CENTRES_HZ = np.arange(500, 4501, 80)
_GNE_MAX_LAG = 3  # samples: 0.3 ms
_GNE_BLOCK = 2**16

NNE_BAND_HZ = (60, 3400)
_NNE_PERIODS = 8

TREMOR_BAND_HZ = (2.0, 15.0)
MIN_TREMOR_S = 0.75


def gne(samples: np.ndarray, sample_rate: int) -> float:
    """The glottal-to-noise excitation ratio (Michaelis et al. 1997), from 0 for noise to 1 for clean pulses.

    It is the largest correlation between Hilbert envelopes of the LPC residual in bands at least half a bandwidth
    apart: a glottal closure excites all bands at once, and noise does not.
    """
    sound, start = resample_sharply(samples, sample_rate, GNE_RATE_HZ)
    sound -= sound.mean()
    window, step = gaussian_window(round(0.06 * GNE_RATE_HZ)), 0.01
    centres = (
        frame_times(len(sound) / GNE_RATE_HZ, 0.06, step, centre=len(samples) / sample_rate / 2) - start
    ) * GNE_RATE_HZ
    polynomials = lpc(sound, np.round(centres - len(window) / 2).astype(np.int64), window, 13)
    residual = inverse_filter(sound, polynomials, centres[0], step * GNE_RATE_HZ)
    # As in Praat, the ends that no frame covers count as silence.
    residual[: int(centres[0] - step * GNE_RATE_HZ / 2) + 1] = residual[
        int(centres[-1] + step * GNE_RATE_HZ / 2) + 1 :
    ] = 0

    n_bands = len(GNE_CENTRES_HZ)
    products, sums = np.zeros((_GNE_MAX_LAG + 1, n_bands, n_bands)), np.zeros(n_bands)
    for block in blocks(len(residual), _GNE_BLOCK):
        envelopes = _envelopes(residual[block])
        sums += envelopes.sum(axis=1)
        for lag in range(_GNE_MAX_LAG + 1):
            products[lag] += envelopes[:, lag:] @ envelopes[:, : max(envelopes.shape[1] - lag, 0)].T
    covariance = products - np.outer(sums, sums) / len(residual)
    spread = np.sqrt(np.diag(covariance[0]))
    apart = np.abs(GNE_CENTRES_HZ[:, None] - GNE_CENTRES_HZ) >= GNE_BANDWIDTH_HZ / 2
    return float((covariance / np.outer(spread, spread))[:, apart].max())


def _envelopes(residual: np.ndarray) -> np.ndarray:
    size = fft.next_fast_len(len(residual) + 100)
    spectrum = fft.rfft(residual, size)
    frequency = fft.rfftfreq(size, 1 / GNE_RATE_HZ)
    analytic = np.zeros((len(GNE_CENTRES_HZ), size), np.complex64)
    for row, centre in zip(analytic, GNE_CENTRES_HZ, strict=True):
        band = slice(*np.searchsorted(frequency, [centre - GNE_BANDWIDTH_HZ / 2, centre + GNE_BANDWIDTH_HZ / 2]))
        row[band] = spectrum[band] * np.cos(np.pi * (frequency[band] - centre) / GNE_BANDWIDTH_HZ) ** 2
    return np.abs(fft.ifft(analytic, overwrite_x=True)[:, : len(residual)])


def normalized_noise_energy(samples: np.ndarray, sample_rate: int, times: np.ndarray, f0: np.ndarray) -> np.ndarray:
    """For each voiced frame, the energy of the noise over the total in dB (after Kasuya et al. 1986).

    The noise is measured in the valleys between harmonics, and is taken to continue beneath them.
    """
    lengths = _NNE_PERIODS * sample_rate / f0
    centres = np.round(times * sample_rate).astype(np.int64)
    inside = np.flatnonzero((centres > lengths / 2) & (centres + lengths / 2 < len(samples)))
    result = np.full(len(times), np.nan)
    for block in blocks(len(inside), 128):
        rows = inside[block]
        offsets = np.arange(-int(lengths[rows].max() / 2), int(lengths[rows].max() / 2) + 1)
        window = np.cos(np.pi * np.clip(offsets / lengths[rows, None], -0.5, 0.5).astype(np.float32)) ** 2
        size = fft.next_fast_len(2 * len(offsets), real=True)
        frames = samples.take(centres[rows, None] + offsets, mode="clip").astype(np.float32) * window
        frequency = fft.rfftfreq(size, 1 / sample_rate)
        band = slice(*np.searchsorted(frequency, NNE_BAND_HZ))
        power = np.abs(fft.rfft(frames, size)[:, band]) ** 2
        valley = np.abs(frequency[band] / f0[rows, None] % 1 - 0.5) < 0.15
        result[rows] = decibels((power * valley).sum(axis=1) / valley.sum(axis=1)) - decibels(power.mean(axis=1))
    return result


def tremor(contour: np.ndarray, step: float) -> tuple[float, float]:
    """The depth, as a percentage of the mean, and the rate in hertz of a contour's strongest oscillation."""
    position = np.linspace(-1, 1, len(contour))
    relative = contour / contour.mean()
    window = np.hanning(len(contour))
    size = fft.next_fast_len(8 * len(contour), real=True)
    detrended = relative - np.polyval(np.polyfit(position, relative, 1), position)
    amplitude = 2 * np.abs(fft.rfft(detrended * window, size)) / window.sum()
    low, high = np.searchsorted(fft.rfftfreq(size, step), TREMOR_BAND_HZ)
    peak = low + amplitude[low:high].argmax()
    offset = np.clip(vertex(*amplitude[peak - 1 : peak + 2])[0], -0.5, 0.5)
    return 100 * float(amplitude[peak]), float((peak + offset) / (size * step))
