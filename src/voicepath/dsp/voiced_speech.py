"""The voiced parts of running speech, as AVQI and ABI choose them."""

import math
from functools import lru_cache

import numpy as np
from scipy import special

from voicepath.audio.signals import decibels, runs
from voicepath.dsp.sampling import frame_times, kernel, vertex
from voicepath.dsp.sounds import Sound, as_sound, band_passed, joined, part

RUMBLE_HZ = 34
SILENCE_DB = 25  # below the loudest frame
SHORTEST_INTERVAL_S = 0.1
WINDOW_S = 0.03
LEAST_POWER_SHARE = 0.3
MOST_CROSSINGS_PER_S = 3000
_COUNT_FROM_S, _COUNT_TO_S = 0.0025, 0.0275
_INTENSITY_WINDOW_S, _INTENSITY_STEP_S = 6.4 / 50, 0.003  # for a pitch of 50 Hz
_LEAD_S = 0.001


def without_rumble(sound: Sound) -> Sound:
    """The sound above 34 Hz."""
    return band_passed(sound, RUMBLE_HZ, None, 0.1)


def voiced_speech(speech: Sound) -> Sound:
    """A millisecond of zeros, and then each 30 ms of the speech that is loud and seldom crosses zero."""
    kept = [as_sound(np.zeros(round(_LEAD_S * speech.rate)), speech.rate)]
    speech = without_rumble(speech)
    intervals = sounding_intervals(speech)
    if not intervals:
        return kept[0]
    loud = joined([part(speech, start, end) for start, end in intervals])
    least_power, start = LEAST_POWER_SHARE * _power(loud), 0.0
    while start + WINDOW_S < loud.duration - WINDOW_S:
        window = part(loud, start, start + WINDOW_S)
        if _power(window) > least_power and _crossing_rate(window) < MOST_CROSSINGS_PER_S:
            kept.append(window)
        start += WINDOW_S
    return joined(kept)


def sounding_intervals(sound: Sound) -> list[tuple[float, float]]:
    """The start and end in seconds of what is not silence, as Praat's "To TextGrid (silences)" finds them."""
    single = sound._replace(samples=sound.samples.astype(np.float32))  # twice as quick, and only levels are read
    times, levels = _intensity(band_passed(single, 80, 8000, 80))
    top = levels.argmax()
    loudest = vertex(*levels[top - 1 : top + 2])[1] if 0 < top < len(levels) - 1 else levels[top]
    edges = np.r_[0, times[1:], sound.duration]
    intervals: list[tuple[float, float]] = []
    for start, end in edges[runs(levels >= loudest - SILENCE_DB)].tolist():
        if end - start < SHORTEST_INTERVAL_S:
            continue
        if intervals and start - intervals[-1][1] < SHORTEST_INTERVAL_S:
            start = intervals.pop()[0]
        start = 0.0 if start < SHORTEST_INTERVAL_S else start
        end = sound.duration if sound.duration - end < SHORTEST_INTERVAL_S else end
        intervals.append((start, end))
    return intervals


def _intensity(sound: Sound) -> tuple[np.ndarray, np.ndarray]:
    """Frame times in seconds, and levels in dB."""
    length = len(sound.samples) * sound.period
    middle = sound.first_time - 0.5 * sound.period + 0.5 * length
    times = frame_times(length, _INTENSITY_WINDOW_S, _INTENSITY_STEP_S, centre=middle)
    centres = np.floor((times - sound.first_time) / sound.period + 1.5).astype(np.int64) - 1
    return times, decibels(_weighted_variances(sound.samples, centres, _kaiser_window(sound.rate)))


@lru_cache(maxsize=4)
def _kaiser_window(rate: int) -> np.ndarray:
    half_width = _INTENSITY_WINDOW_S / 2 * rate
    position = np.arange(-math.floor(half_width), math.floor(half_width) + 1) / half_width
    return special.i0((2 * np.pi**2 + 0.5) * np.sqrt(1 - position**2))


@kernel
def _weighted_variances(samples: np.ndarray, centres: np.ndarray, window: np.ndarray) -> np.ndarray:
    """The weighted mean square of each frame about its plain mean."""
    variances, half = np.empty(len(centres)), len(window) // 2
    for frame, centre in enumerate(centres):
        values, weights = samples[max(centre - half, 0) : centre + half + 1], window[max(half - centre, 0) :]
        total = weight = weighted = weighted_square = 0.0
        for n in range(len(values)):
            total += values[n]
            weight += weights[n]
            weighted += weights[n] * values[n]
            weighted_square += weights[n] * values[n] ** 2
        mean = total / len(values)
        variances[frame] = (weighted_square - 2 * mean * weighted) / weight + mean**2
    return variances


def _power(sound: Sound) -> float:
    return float(sound.samples @ sound.samples) / len(sound.samples)


def _crossing_rate(window: Sound) -> float:
    """Zero crossings a second, from the one nearest 2.5 ms to the first from 27.5 ms on; NaN without two such."""
    samples = window.samples
    before = np.flatnonzero(np.diff(samples >= 0))
    positions = before + samples[before] / (samples[before] - samples[before + 1])
    times = window.first_time + positions * window.period
    last = np.searchsorted(times, _COUNT_TO_S)
    if last == len(times):
        return np.nan
    first = np.abs(times - _COUNT_FROM_S).argmin()
    return (last - first) / (times[last] - times[first]) if first < last else np.nan
