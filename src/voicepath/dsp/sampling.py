"""Frame times, windows and interpolation as Praat's manual defines them. Equal numbers need all three to be equal."""

import math
from functools import lru_cache

import numpy as np
from scipy import fft

from voicepath.audio.signals import blocks
from voicepath.compiling import njit
from voicepath.errors import AudioError

FAST_MATH = {"reassoc", "contract", "arcp", "nsz"}  # lets loops vectorise, and keeps NaN meaningful
# Without inlining, a kernel that was just compiled and one from the disk cache differ in their last digits.
kernel = njit(cache=True, nogil=True, fastmath=FAST_MATH, error_model="numpy", forceinline=True)

RESAMPLING_DEPTH = 50
_PADDING_SAMPLES = 1000
_OVERLAP_SAMPLES = 30_000
_BLOCK_SAMPLES = 2**21 - 2 * (_OVERLAP_SAMPLES + _PADDING_SAMPLES)


def frame_times(duration: float, window: float, step: float, *, centre: float | None = None) -> np.ndarray:
    """The centres of as many whole windows as fit, placed symmetrically about the middle of the sound."""
    count = math.floor((duration - window) / step) + 1
    if count < 1:
        raise AudioError(f"too short for a window of {1000 * window:.0f} ms")
    return (duration / 2 if centre is None else centre) - 0.5 * count * step + 0.5 * step + np.arange(count) * step


@lru_cache(maxsize=16)
def gaussian_window(length: int) -> np.ndarray:
    """A Gaussian that falls to zero at both ends; its effective duration is half its length."""
    edge = np.exp(-12.0)
    position = (np.arange(1, length + 1) - (length + 1) / 2) / (length + 1)
    return (np.exp(-48 * position**2) - edge) / (1 - edge)


def resample_sharply(samples: np.ndarray, sample_rate: int, new_rate: int) -> tuple[np.ndarray, float]:
    """Resample by a brick-wall filter and sinc interpolation. Also gives the time of the first new sample.

    An ordinary resampler's transition band would move CPPS by up to 1 dB.
    """
    duration = len(samples) / sample_rate
    count = math.floor(duration * new_rate + 0.5)
    start = 0.5 * (duration - (count - 1) / new_rate)
    if new_rate == sample_rate:
        return samples.copy(), start
    common = math.gcd(sample_rate, new_rate)
    down, up = sample_rate // common, new_rate // common
    resampled = np.empty(count)
    for block in blocks(count, _BLOCK_SAMPLES // down * up):
        first = block.start // up * down
        lead = min(first, _OVERLAP_SAMPLES)
        part = samples[first - lead : first + _BLOCK_SAMPLES + _OVERLAP_SAMPLES]
        if new_rate < sample_rate:
            part = _brick_wall(part, new_rate / sample_rate)
        position = lead + start * sample_rate - 0.5
        _interpolate(part, position, down, up, *_phases(position, down, up), resampled[block])
    return resampled, start


def double_rate(samples: np.ndarray) -> np.ndarray:
    """Twice as many samples, through the spectrum, whose top twentieth fades out. Praat resamples so by exactly 2."""
    spectrum = fft.rfft(_padded(samples, np.float64))
    size = 2 * (len(spectrum) - 1)
    kept = math.floor(0.95 * size)
    spectrum.view(np.float64)[kept:size] *= np.arange(size - kept)[::-1] / (size - kept)
    spectrum[-1] = 0
    return 2 * fft.irfft(spectrum, 2 * size)[2 * _PADDING_SAMPLES :][: 2 * len(samples)]


def _padded(samples: np.ndarray, dtype: type) -> np.ndarray:
    """A filter rings into quiet frames, so even the padding has to be Praat's."""
    padded: np.ndarray = np.zeros(2 ** math.ceil(math.log2(len(samples) + 2 * _PADDING_SAMPLES)), dtype)
    padded[_PADDING_SAMPLES : _PADDING_SAMPLES + len(samples)] = samples
    return padded


def _brick_wall(samples: np.ndarray, kept: float) -> np.ndarray:
    """Keep the lowest share of the band."""
    padded = _padded(samples, np.float32)
    spectrum = fft.rfft(padded)
    spectrum.view(np.float32)[math.floor(kept * len(padded)) - 1 :] = 0
    return fft.irfft(spectrum, overwrite_x=True)[_PADDING_SAMPLES:][: len(samples)].astype(np.float64)


@kernel
def sinc_at(values: np.ndarray, position: float, depth: int) -> float:
    """The band-limited value at a fractional index, from `depth` neighbours each side under a raised cosine."""
    left = math.floor(position)
    if left < 0 or left >= len(values) - 1:
        return values[min(max(left, 0), len(values) - 1)]
    fraction = position - left
    if fraction == 0:
        return values[left]
    depth = min(depth, left + 1, len(values) - 1 - left)
    if depth <= 2:  # too near an end for a sinc: a straight line, bent into a cubic if there is room
        rise, bend = values[left + 1] - values[left], 0.0
        if depth == 2:
            slopes = 0.5 * (values[left + 1] - values[left - 1]), 0.5 * (values[left + 2] - values[left])
            bend = 0.5 * (slopes[1] - slopes[0]) + (fraction - 0.5) * (slopes[0] + slopes[1] - 2 * rise)
        return values[left] + fraction * (rise - (1 - fraction) * bend)
    before, after = values[left + 1 - depth : left + 1], values[left + 1 : left + 1 + depth]
    total = 0.0
    for k in range(depth):
        sign = 1.0 - 2.0 * (k & 1)
        total += sign * after[k] * _tapered_inverse(k + 1 - fraction, depth + 1 - fraction)
    for k in range(depth):
        sign = 1.0 - 2.0 * ((depth - 1 - k) & 1)
        total += sign * before[k] * _tapered_inverse(depth - 1 - k + fraction, depth + fraction)
    return total * math.sin(math.pi * fraction) / math.pi


@kernel
def _tapered_inverse(distance: float, half_width: float) -> float:
    """cos²(π distance / 2 half_width) / distance. The cosine is a series, because a call would not vectorise."""
    s = (0.5 * math.pi * distance / half_width) ** 2
    cosine = 1 - s / 2 * (1 - s / 12 * (1 - s / 30 * (1 - s / 56 * (1 - s / 90 * (1 - s / 132 * (1 - s / 182))))))
    return cosine * cosine / distance


@lru_cache(maxsize=2)  # frames of one length share theirs, which take longer to find than to apply
@kernel
def _phases(first: float, down: int, up: int) -> tuple[np.ndarray, np.ndarray]:
    """The `up` sets of weights that occur at positions `down / up` samples apart, and the sample left of each."""
    width = 2 * RESAMPLING_DEPTH
    weights, impulse, lefts = np.empty((up, width)), np.zeros(width), np.empty(up, np.int64)
    for phase in range(up):
        position = first + phase * down / up
        lefts[phase] = math.floor(position)
        for tap in range(width):
            impulse[tap] = 1
            weights[phase, tap] = sinc_at(impulse, RESAMPLING_DEPTH - 1 + position - lefts[phase], RESAMPLING_DEPTH)
            impulse[tap] = 0
    return weights, lefts


@kernel
def _interpolate(
    samples: np.ndarray, first: float, down: int, up: int, weights: np.ndarray, lefts: np.ndarray, resampled: np.ndarray
) -> None:
    """Fill `resampled` with values `down / up` samples apart."""
    width = 2 * RESAMPLING_DEPTH
    phase = cycle = 0
    for n in range(len(resampled)):
        start = lefts[phase] + cycle * down + 1 - RESAMPLING_DEPTH
        if 0 <= start <= len(samples) - width:
            resampled[n] = dot(weights[phase], samples[start:])
        else:
            resampled[n] = sinc_at(samples, first + n * down / up, RESAMPLING_DEPTH)
        phase, cycle = (phase + 1, cycle) if phase + 1 < up else (0, cycle + 1)


@kernel
def emphasize_in_place(samples: np.ndarray, sample_rate: int, frequency: float) -> None:
    """Lift the spectrum by 6 dB an octave above `frequency` Hz."""
    factor = math.exp(-2 * math.pi * frequency / sample_rate)
    for n in range(len(samples) - 1, 0, -1):
        samples[n] -= factor * samples[n - 1]


@kernel
def windowed(samples: np.ndarray, starts: np.ndarray, window: np.ndarray, width: int, centre: bool) -> np.ndarray:
    """Frames that begin at `starts`, less their mean if `centre`, times the window, and padded with zeros to `width`.

    The result has the window's type. Samples beyond either end count as zero.
    """
    result = np.zeros((len(starts), width), window.dtype)
    for row in range(len(starts)):
        first, stop = max(-starts[row], 0), min(len(window), len(samples) - starts[row])
        part, taper, target = samples[starts[row] + first : starts[row] + stop], window[first:stop], result[row, first:]
        mean = 0.0
        if centre:
            for n in range(len(part)):
                mean += part[n]
            mean /= len(window)
        for n in range(len(part)):
            target[n] = (part[n] - mean) * taper[n]
    return result


@kernel
def dot(first: np.ndarray, second: np.ndarray) -> float:
    """The inner product over the length of `first`; for short vectors this is quicker than calling BLAS."""
    total = 0.0
    for n in range(len(first)):
        total += first[n] * second[n]
    return total


@kernel
def vertex(before: float, peak: float, after: float) -> tuple[float, float]:
    """The offset and height of the parabola through three equally spaced points."""
    curvature = 2 * peak - before - after
    if curvature <= 0:
        return 0.0, peak
    offset = 0.5 * (after - before) / curvature
    return offset, peak + 0.25 * (after - before) * offset
