"""The harmonics-to-noise ratio by forward cross-correlation (Boersma 1993), as Praat's "To Harmonicity (cc)"."""

import math

import numpy as np
from scipy import fft

from voicepath.audio.signals import blocks
from voicepath.dsp.sampling import dot, frame_times, kernel, sinc_at, vertex

SILENCE_THRESHOLD = 0.1
_SINC_DEPTH = 700
_ROUNDING = 1e-10  # digital silence has a flat correlation, in which the FFT's rounding would make peaks


def harmonicity(
    samples: np.ndarray, sample_rate: int, *, pitch_floor: float = 75.0, step: float = 0.01
) -> tuple[np.ndarray, np.ndarray]:
    """Frame times in seconds and the HNR in dB, which is NaN where a frame is silent or has no periodic part."""
    dx = 1 / sample_rate
    period = math.floor(1 / dx / pitch_floor)
    window = 2 * (math.floor(1 / pitch_floor / dx) // 2 - 1)
    times = frame_times(len(samples) * dx, 2 / pitch_floor, step)
    centres = np.floor((times - 0.5 * dx) / dx).astype(np.int64) + 1
    starts = np.maximum(np.floor((times - 1 / pitch_floor - 0.5 * dx) / dx).astype(np.int64), 0)
    mean = samples.mean()
    means, peaks = _local_levels(samples, centres, period, window)
    silence = np.maximum(2 - peaks / max(samples.max() - mean, mean - samples.min(), 1e-300) / SILENCE_THRESHOLD, 0)

    strength = np.zeros(len(times))
    audible, size = np.flatnonzero(silence < 1), fft.next_fast_len(2 * window, real=True)
    for block in blocks(len(audible), 32):
        rows = audible[block]
        spans = _spans(samples, starts[rows], means[rows], window, size)
        spectra = fft.rfft(spans)
        products = fft.irfft(spectra[0].conj() * spectra[1], size, overwrite_x=True)
        strength[rows] = _strongest_peaks(spans[1], products, window)
    r = np.clip(np.where(strength > silence, strength, np.nan), 1e-15, 1 - 1e-15)
    return times, 10 * np.log10(r / (1 - r))


@kernel
def _local_levels(samples: np.ndarray, centres: np.ndarray, period: int, window: int) -> tuple[np.ndarray, np.ndarray]:
    """Each frame's mean over two longest periods, and its peak about that mean."""
    means, peaks = np.empty(len(centres)), np.empty(len(centres))
    for frame, centre in enumerate(centres):
        around, total = samples[max(centre - period, 0) : centre + period], 0.0
        for n in range(len(around)):
            total += around[n]
        mean, peak = total / (2 * period), 0.0
        for value in samples[centre - window // 2 : centre + window // 2]:
            peak = max(peak, abs(value - mean))
        means[frame], peaks[frame] = mean, peak
    return means, peaks


@kernel
def _spans(samples: np.ndarray, starts: np.ndarray, means: np.ndarray, window: int, size: int) -> np.ndarray:
    """For each frame, one window and the two windows that it slides over."""
    spans = np.zeros((2, len(starts), size))
    for frame in range(len(starts)):
        part, short, long = samples[starts[frame] : starts[frame] + 2 * window], spans[0, frame], spans[1, frame]
        for n in range(len(part)):
            long[n] = part[n] - means[frame]
        for n in range(window):
            short[n] = long[n]
    return spans


@kernel
def _strongest_peaks(spans: np.ndarray, products: np.ndarray, window: int) -> np.ndarray:
    best = np.zeros(len(spans))
    mirrored, energies = np.empty(2 * window + 1), np.empty(window + 1)
    r = mirrored[window:]
    lags, heights, margins = np.empty(window), np.empty(window), np.empty(window)
    for frame in range(len(spans)):
        span, product = spans[frame], products[frame]
        energies[0] = dot(span[:window], span)
        if energies[0] == 0:
            continue
        for lag in range(window):
            energies[lag + 1] = energies[lag] + span[lag + window] ** 2 - span[lag] ** 2
        for lag in range(window + 1):
            r[lag] = product[lag] / math.sqrt(energies[0] * max(energies[lag], 1e-12 * energies[0]))
        for lag in range(1, window + 1):
            mirrored[window - lag] = r[lag]

        count, floor = 0, 0.0
        for lag in range(2, window):
            if r[lag] > 0 and r[lag] > r[lag - 1] + _ROUNDING and r[lag] >= r[lag + 1]:
                offset, height = vertex(r[lag - 1], r[lag], r[lag + 1])
                lags[count], heights[count] = lag + offset, min(height, 1 / height)
                margins[count] = 0.002 + 0.25 * (2 * r[lag] - r[lag - 1] - r[lag + 1])  # the parabola's likely error
                if lag > 2:  # a peak at 2 may turn out to lie above half the rate
                    floor = max(floor, heights[count] - margins[count])
                count += 1
        for k in range(count):
            if heights[k] + margins[k] >= max(floor, best[frame]):
                lag_found, height = _refine(mirrored, window + lags[k])
                if lag_found - window > 2:
                    best[frame] = max(best[frame], min(height, 1 / height))  # above 1 is an artefact of a short window
    return best


@kernel
def _refine(correlation: np.ndarray, position: float) -> tuple[float, float]:
    """The top of a peak of the sinc-interpolated correlation, by a parabola through three close points."""
    spacing = 0.08
    offset, height = vertex(
        sinc_at(correlation, position - spacing, _SINC_DEPTH),
        sinc_at(correlation, position, _SINC_DEPTH),
        sinc_at(correlation, position + spacing, _SINC_DEPTH),
    )
    if abs(offset) > 1:
        offset = min(max(offset, -6.0), 6.0)
        height = sinc_at(correlation, position + offset * spacing, _SINC_DEPTH)
    return position + offset * spacing, max(height, correlation[round(position)])
