"""Entropies and scaling exponents, each at a cost in proportion to the length."""

import math

import numpy as np

from voicepath.dsp.sampling import kernel


def entropy(counts: np.ndarray) -> float:
    """The Shannon entropy of a histogram over its largest possible value, so from 0 to 1. NaN if it is empty."""
    if counts.sum() == 0:
        return np.nan
    shares = counts[counts > 0] / counts.sum()
    return float(-(shares @ np.log(shares)) / math.log(len(counts)))


def sample_entropy(samples: np.ndarray, *, tolerance: float = 0.2, longest_lag: int = 400) -> float:
    """Sample entropy with m = 2 (Richman and Moorman 2000), among templates at most `longest_lag` samples apart.

    `tolerance` is in SDs. Comparing all pairs would cost the square of the length, and across seconds it would measure
    the drift of the voice more than its regularity.
    """
    short, long = _count_matches(samples.astype(np.float32), np.float32(tolerance * samples.std()), longest_lag)
    return -math.log(long / short) if long else np.nan


@kernel
def _count_matches(x: np.ndarray, radius: np.float32, longest_lag: int) -> tuple[int, int]:
    short = long = 0
    for i in range(len(x) - 3):
        later = x[i + 1 : i + longest_lag + 3]
        second, third = later[1:], later[2:]
        a, b, c = x[i], x[i + 1], x[i + 2]
        for j in range(len(third)):
            match = (abs(later[j] - a) <= radius) & (abs(second[j] - b) <= radius)
            short += match
            long += match & (abs(third[j] - c) <= radius)
    return short, long


def permutation_entropy(samples: np.ndarray, *, order: int = 4) -> float:
    """The entropy of the orderings of `order` consecutive samples (Bandt and Pompe 2002), from 0 to 1."""
    count = len(samples) - order + 1
    pattern = np.zeros(count, np.int16)
    for i in range(order - 1):  # each ordering's number in the factorial system
        pattern *= order - i
        for j in range(i + 1, order):
            pattern += samples[j : j + count] < samples[i : i + count]
    return entropy(np.bincount(pattern, minlength=math.factorial(order)))


def detrended_fluctuation(samples: np.ndarray, scales: np.ndarray) -> float:
    """The scaling exponent over windows of `scales` samples (Peng et al. 1994): 0.5 for white noise, 1.5 for brown."""
    profile = np.cumsum(samples - samples.mean())
    fluctuation = [_fluctuation(profile, scale) for scale in scales]
    return float(np.polyfit(np.log(scales), np.log(fluctuation), 1)[0])


@kernel
def _fluctuation(profile: np.ndarray, scale: int) -> float:
    residual, count = 0.0, len(profile) // scale
    for k in range(count):
        window = profile[k * scale : (k + 1) * scale]
        total = moment = square = 0.0
        for n in range(scale):
            value = window[n] - window[0]
            total, moment, square = total + value, moment + value * (n - (scale - 1) / 2), square + value**2
        residual += square - total**2 / scale - moment**2 * 12 / (scale**3 - scale)
    return math.sqrt(residual / (count * scale))


def recurrence_entropy(samples: np.ndarray, *, delay: int, longest: int, radius: float = 0.12) -> float:
    """Recurrence period density entropy (Little et al. 2007) in four dimensions: 0 if periodic, near 1 for noise.

    `delay` and `longest` are in samples, and `radius` is relative to the peak.
    """
    return entropy(_return_times(samples, delay, longest, (radius * max(samples.max(), -samples.min())) ** 2)[1:])


@kernel
def _return_times(x: np.ndarray, delay: int, longest: int, radius_squared: float) -> np.ndarray:
    counts = np.zeros(longest + 1, np.int64)
    a, b, c, d = x, x[delay:], x[2 * delay :], x[3 * delay :]
    for i in range(len(d)):
        left = False
        for j in range(i + 1, min(i + longest + 1, len(d))):
            near = (a[j] - a[i]) ** 2 + (b[j] - b[i]) ** 2 + (c[j] - c[i]) ** 2 + (d[j] - d[i]) ** 2 < radius_squared
            if near and left:
                counts[j - i] += 1
                break
            left |= not near
    return counts


def fractal_dimension(samples: np.ndarray, *, k_max: int = 8) -> float:
    """Higuchi's (1988) dimension: 1 for a smooth curve, 1.5 for a random walk, 2 for white noise."""
    lags = np.arange(1, k_max + 1)
    lengths = [np.abs(samples[k:] - samples[:-k]).mean() / k**2 for k in lags]
    return float(-np.polyfit(np.log(lags), np.log(lengths), 1)[0])
