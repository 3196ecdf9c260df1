"""Cepstral peak prominence (Hillenbrand and Houde 1996), on Praat's power cepstrogram."""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft

from voicepath.audio.signals import blocks
from voicepath.dsp.sampling import (
    emphasize_in_place,
    frame_times,
    gaussian_window,
    kernel,
    resample_sharply,
    vertex,
    windowed,
)
from voicepath.errors import check_choice

RATE_HZ = 10_000
PRE_EMPHASIS_HZ = 50.0
_HIGHEST_OVERSHOOT_DB = 6  # how far a parabola's top can lie above its highest sample
_BLOCK_FRAMES = 128  # what fits in the processor's cache
_LONGEST_SORTED = 512
_DB = np.float32(10 / math.log(10))


class Preset(NamedTuple):
    """The settings of "Get CPPS". Times are in seconds; a `trend_to` of None is the highest quefrency."""

    subtract_trend_first: bool
    time_smoothing: float
    quefrency_smoothing: float
    pitch_floor: float
    pitch_ceiling: float
    trend_from: float
    trend_to: float | None
    logarithmic_trend: bool
    fit: str


PRESETS = {
    "maryn": Preset(False, 0.01, 0.001, 60, 330, 0.0, None, False, "incomplete_theil"),
    "praat": Preset(True, 0.02, 0.0005, 60, 330, 0.001, 0.05, True, "theil"),
    "hillenbrand": Preset(False, 0.02, 0.001, 60, 300, 0.001, None, False, "least_squares"),
}


class Prominence(NamedTuple):
    """Frame times in seconds, with the peak's prominence in dB before smoothing (CPP) and after it (CPPS).

    `cpp` is given for every fifth frame, since windows overlap by 98%, and is NaN between. Frames of digital silence
    have a prominence of 0, as in Praat.
    """

    times: np.ndarray
    cpp: np.ndarray
    cpps: np.ndarray


def cpps(samples: np.ndarray, sample_rate: int, preset: str = "maryn") -> float:
    """The smoothed cepstral peak prominence in dB, over all frames."""
    check_choice("preset", preset, PRESETS)
    settings = PRESETS[preset]
    parts = [_prominences(smooth, settings) for _, _, smooth in cepstrogram(samples, sample_rate, settings)]
    return float(np.concatenate(parts).mean())


def prominence(samples: np.ndarray, sample_rate: int, preset: Preset, step: float = 0.002) -> Prominence:
    """The prominence of the cepstral peak above the trend line, frame by frame."""
    parts = []
    for times, raw, smooth in cepstrogram(samples, sample_rate, preset, step):
        cpp = np.full(len(times), np.nan)
        sparse = np.flatnonzero(np.round(times / step + 0.25) % 5 == 0)
        cpp[sparse] = _prominences(_in_db(raw[sparse]), preset)
        parts.append((times, cpp, _prominences(smooth, preset)))
    return Prominence(*map(np.concatenate, zip(*parts, strict=True)))


def cepstrogram(
    samples: np.ndarray, sample_rate: int, preset: Preset, step: float = 0.002
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Blocks of frame times, power cepstra, and smoothed cepstra in dB. Column k is at the quefrency k / 10 kHz."""
    sound, start = resample_sharply(samples, sample_rate, RATE_HZ)
    emphasize_in_place(sound, RATE_HZ, PRE_EMPHASIS_HZ)
    duration = len(samples) * (1 / sample_rate)
    span = min(6 / preset.pitch_floor, duration)
    times = frame_times(duration, span, step)
    window = gaussian_window(round(span * RATE_HZ)).astype(np.float32)
    size = 2 ** math.ceil(math.log2(len(window)))
    starts = np.floor((times - span / 2 - start) * RATE_HZ + 0.5).astype(np.int64)
    time_taps = _averaging_taps(preset.time_smoothing / step)
    quefrency_taps = _averaging_taps(preset.quefrency_smoothing * RATE_HZ)

    for block in blocks(len(times), _BLOCK_FRAMES):
        first = max(block.start - len(time_taps) // 2, 0)
        spectra = fft.rfft(windowed(sound, starts[first : block.stop + len(time_taps) // 2], window, size, True))
        power = _power(spectra, np.float32(2 / RATE_HZ / size))
        cepstra = _square(fft.dct(np.log(power, out=power), 1, overwrite_x=True), np.float32(RATE_HZ / size))
        flattened = _without_trend(cepstra, preset) if preset.subtract_trend_first else cepstra
        inner = slice(block.start - first, block.stop - first)
        yield times[block], cepstra[inner], _in_db(_smooth(flattened, time_taps, quefrency_taps)[inner])


def trend(cepstra_db: np.ndarray, preset: Preset) -> tuple[np.ndarray, np.ndarray]:
    """The slope and intercept of each cepstrum's trend line, over `trend_axis`."""
    last = cepstra_db.shape[1] - 1
    stop = 1 + (last if preset.trend_to is None else min(math.floor(preset.trend_to * RATE_HZ + 1e-9), last))
    used = slice(math.ceil(preset.trend_from * RATE_HZ - 1e-9), stop)
    x, y = trend_axis(np.arange(last + 1), preset)[used], cepstra_db[:, used]
    if preset.fit == "least_squares":
        slope = y @ ((x - x.mean()) / np.sum((x - x.mean()) ** 2))
        return slope, y.mean(axis=1) - slope * x.mean()
    if preset.fit == "theil":
        i, j = _pairs(len(x))
        inverse = 1 / (x[j] - x[i])
        slope = np.array([_medians(_pair_slopes(row, inverse))[0] for row in np.ascontiguousarray(y)], np.float32)
    else:  # each point of the first half is paired with one of the second
        slope = _medians(_half_slopes(cepstra_db, used.start, x))
    return slope, _medians(_intercepts(cepstra_db, used.start, x, slope))


def trend_axis(bins: np.ndarray, preset: Preset) -> np.ndarray:
    """The axis on which the trend is a straight line: quefrency in bins, or its logarithm."""
    return (np.log(np.maximum(bins, 0.5)) if preset.logarithmic_trend else bins).astype(np.float32)


def peaks(cepstra_db: np.ndarray, preset: Preset) -> tuple[np.ndarray, np.ndarray]:
    """The position, in bins, and height of each cepstrum's highest point within the pitch range."""
    low, high = RATE_HZ / preset.pitch_ceiling, RATE_HZ / preset.pitch_floor
    return _peaks(cepstra_db, cepstra_db[:, math.ceil(low) : math.floor(high) + 1].max(axis=1), low, high)


def _prominences(cepstra_db: np.ndarray, preset: Preset) -> np.ndarray:
    (slope, intercept), (position, height) = trend(cepstra_db, preset), peaks(cepstra_db, preset)
    return height - (slope * trend_axis(position, preset) + intercept)


def _without_trend(cepstra: np.ndarray, preset: Preset) -> np.ndarray:
    level = _in_db(cepstra)
    slope, intercept = trend(level, preset)
    level -= slope[:, None] * trend_axis(np.arange(level.shape[1]), preset) + intercept[:, None]
    return np.exp(np.maximum(level, 0) / _DB)


def _in_db(power: np.ndarray) -> np.ndarray:
    level = np.log(power)
    level *= _DB
    return level


def _medians(rows: np.ndarray) -> np.ndarray:
    """Row medians, in place, by the paths that NumPy vectorises best: a short sort, or a partition at one point."""
    middle = rows.shape[1] // 2
    even = rows[:, : 2 * middle]
    if 2 * middle <= _LONGEST_SORTED:
        even.sort(axis=1)
        lower = even[:, middle - 1]
    else:
        even.partition(middle, axis=1)
        lower = even[:, :middle].max(axis=1)
    upper = even[:, middle]
    return np.clip(rows[:, -1], lower, upper) if rows.shape[1] % 2 else (upper + lower) / 2


@lru_cache(maxsize=4)
def _pairs(count: int) -> tuple[np.ndarray, ...]:
    return np.triu_indices(count, 1)


@kernel
def _pair_slopes(y: np.ndarray, inverse_distances: np.ndarray) -> np.ndarray:
    slopes, done = np.empty((1, len(inverse_distances)), np.float32), 0
    for i in range(len(y) - 1):
        later, target, scale = y[i + 1 :], slopes[0, done:], inverse_distances[done:]
        for j in range(len(later)):
            target[j] = (later[j] - y[i]) * scale[j]
        done += len(later)
    return slopes


@kernel
def _half_slopes(cepstra: np.ndarray, first: int, x: np.ndarray) -> np.ndarray:
    half = len(x) // 2
    slopes, inverse_distances = np.empty((len(cepstra), half), np.float32), np.float32(1) / (x[-half:] - x[:half])
    for row in range(len(cepstra)):
        low, high, target = cepstra[row, first:], cepstra[row, first + len(x) - half :], slopes[row]
        for k in range(half):
            target[k] = (high[k] - low[k]) * inverse_distances[k]
    return slopes


@kernel
def _intercepts(cepstra: np.ndarray, first: int, x: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    intercepts = np.empty((len(cepstra), len(x)), np.float32)
    for row in range(len(cepstra)):
        y, target, slope = cepstra[row, first:], intercepts[row], slopes[row]
        for k in range(len(x)):
            target[k] = y[k] - slope * x[k]
    return intercepts


@kernel
def _square(cepstra: np.ndarray, scale: np.float32) -> np.ndarray:
    """The power, in place, with Praat's floor of -300 dB."""
    for row in cepstra:
        for k in range(len(row)):
            row[k] = (row[k] * scale) ** 2 + np.float32(1e-30)
    return cepstra


@kernel
def _power(spectra: np.ndarray, scale: np.float32) -> np.ndarray:
    power = np.empty(spectra.shape, np.float32)
    for row in range(len(spectra)):
        for k in range(spectra.shape[1]):
            power[row, k] = (spectra[row, k].real ** 2 + spectra[row, k].imag ** 2) * scale + np.float32(1e-36)
    return power


def _averaging_taps(width: float) -> np.ndarray:
    """The weights that give the mean, over `width` points, of the straight lines between the points."""
    half_width = math.ceil(width / 2 - 1e-9)
    inside = np.clip(width / 2 - np.abs(np.arange(-half_width, half_width + 1)), -1, 1)
    return (0.5 + inside - np.sign(inside) * inside**2 / 2).astype(np.float32)


@kernel
def _smooth(cepstra: np.ndarray, time_taps: np.ndarray, quefrency_taps: np.ndarray) -> np.ndarray:
    """Weighted moving averages over time and then quefrency. At an edge, the weights that remain share the whole."""
    rows, width = cepstra.shape
    smooth = np.zeros_like(cepstra)
    back, half = len(time_taps) // 2, len(quefrency_taps) // 2
    padded, coverage = np.zeros(width + 2 * half, np.float32), np.zeros(width, np.float32)
    inside = padded[half : half + width]
    for shift in range(-half, half + 1):
        for k in range(max(-shift, 0), min(width - shift, width)):
            coverage[k] += quefrency_taps[half + shift]
    for row in range(rows):
        inside[:] = 0
        weight, target = np.float32(0), smooth[row]
        for other in range(max(row - back, 0), min(row + back + 1, rows)):
            tap, source = time_taps[back + other - row], cepstra[other]
            weight += tap
            for k in range(width):
                inside[k] += tap * source[k]
        for shift in range(len(quefrency_taps)):
            tap, source = quefrency_taps[shift], padded[shift:]
            for k in range(width):
                target[k] += tap * source[k]
        for k in range(width):
            target[k] /= weight * coverage[k]
    return smooth


@kernel
def _peaks(cepstra: np.ndarray, tops: np.ndarray, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    first, last = math.ceil(low), min(math.floor(high), cepstra.shape[1] - 2)
    positions, heights = np.empty(len(cepstra)), np.empty(len(cepstra))
    for row in range(len(cepstra)):
        c = cepstra[row]
        position, height = (float(first), float(c[first])) if c[first] >= c[last] else (float(last), float(c[last]))
        bar = tops[row] - _HIGHEST_OVERSHOOT_DB
        for k in range(first, last + 1):
            if c[k] > bar and c[k] > c[k - 1] and c[k] >= c[k + 1]:
                offset, top = vertex(float(c[k - 1]), float(c[k]), float(c[k + 1]))
                if top > height:
                    position, height = min(max(k + offset, low), high), top
        positions[row], heights[row] = position, height
    return positions, heights
