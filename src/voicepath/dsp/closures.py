"""Polarity and glottal closure instants, found in audio at 8 kHz: the band that every recording holds."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, signal

from voicepath.audio.signals import frames, runs
from voicepath.dsp.prediction import inverse_filter, lpc
from voicepath.dsp.sampling import dot, kernel, vertex
from voicepath.dsp.spectra import frame_starts
from voicepath.engines.praat import Pitch

RATE_HZ = 8000
FRAME, STEP = 256, 64  # samples: 32 and 8 ms
TRACT_ORDER = RATE_HZ // 1000 + 2

_RUMBLE_FILTER = signal.firwin(641, 45, pass_zero=False, fs=RATE_HZ)  # linear phase, so pulses keep their shape
_SIMILARITY_WEIGHT, _PERIOD_WEIGHT, _SKIP_COST = 2.0, 8.0, 3.0
_SMOOTHER = np.hanning(7)[1:-1]  # merges the ripples of one excitation into one peak
_STEADYING_CYCLES, _VOTING_FRAMES = 31, 21


class Excitation(NamedTuple):
    """The voice with rumble removed and polarity made positive, the polarity found, and in samples the closures and the
    period that was expected at each."""

    speech: np.ndarray
    closures: np.ndarray
    periods: np.ndarray
    polarity: int


def find_excitation(samples: np.ndarray, pitch: Pitch, pitch_ceiling: float) -> Excitation:
    """Detect the polarity, and then the closures within each voiced stretch.

    A closure is a sharp negative peak of the flow derivative, and a positive one of the second derivative. The sign of
    their skewness gives the polarity (after Drugman 2013).
    """
    speech = signal.oaconvolve(samples, _RUMBLE_FILTER, "same")
    # A model of the pre-emphasised voice leaves the source's tilt in the residual: a rough flow derivative.
    tract = lpc(np.diff(speech, prepend=0), frame_starts(len(speech), FRAME, STEP), np.hanning(FRAME), TRACT_ORDER)
    derivative = inverse_filter(speech, tract, FRAME / 2, float(STEP))
    residual = np.diff(derivative, prepend=0)
    stretches = _voiced_stretches(pitch, len(speech))
    skew = sum(_skew(residual[part]) - 0.5 * _skew(derivative[part]) for part, _, _ in stretches)
    polarity = 1 if skew >= 0 else -1
    speech *= polarity
    residual = polarity * np.convolve(residual, _SMOOTHER, "same")
    closures, expected = [np.empty(0)], [np.empty(0)]
    for part, centres, periods in stretches:
        # When every second cycle differs a little, Praat's pitch is an octave low; but the folds still close each time.
        alike = _running_median(_halves_alike(speech, residual, centres, periods), _VOTING_FRAMES) > 0
        periods = np.where(alike & (periods / 2 >= RATE_HZ / pitch_ceiling), periods / 2, periods)
        closures.append(_closures(speech, residual, part, centres, periods))
        expected.append(np.interp(closures[-1], centres, periods))
    return Excitation(speech, np.concatenate(closures), np.concatenate(expected), polarity)


def _voiced_stretches(pitch: Pitch, n_samples: int) -> list[tuple[slice, np.ndarray, np.ndarray]]:
    """The samples, frame centres and periods of each stretch. Frames cannot reach the ends, but voicing can."""
    centres = pitch.times * RATE_HZ
    edges = np.round(np.r_[0, (centres[1:] + centres[:-1]) / 2, n_samples]).astype(int)
    return [
        (slice(edges[start], edges[stop]), centres[start:stop], RATE_HZ / pitch.f0[start:stop])
        for start, stop in runs(np.isfinite(pitch.f0))
    ]


def _running_median(values: np.ndarray, width: int) -> np.ndarray:
    """Over an odd `width`, mirrored at the ends. SciPy 1.15's own filter crashes if the window exceeds the series."""
    return np.median(frames(np.pad(values.astype(float), width // 2, "reflect"), width, 1), axis=1)


def _skew(samples: np.ndarray) -> float:
    """The summed cube, after levelling, so that loud and quiet cycles have one vote each."""
    power = ndimage.uniform_filter1d(samples**2, FRAME)
    levelled = samples / np.sqrt(np.maximum(power, 1e-6 * power.max() + 1e-300))
    return float(levelled**2 @ levelled)


def _closures(
    speech: np.ndarray, residual: np.ndarray, part: slice, centres: np.ndarray, periods: np.ndarray
) -> np.ndarray:
    """As in SE-VQ (Kane and Gobl 2013), peaks of the residual are candidates, and dynamic programming picks the chain
    whose peaks are strong, about one period apart, and followed by similar waveforms."""
    excerpt, period = residual[part], np.median(periods)
    peaks = signal.find_peaks(excerpt, height=1e-300, distance=max(period / 16, 1))[0]
    strength = excerpt[peaks] / ndimage.maximum_filter1d(excerpt, round(1.6 * period))[peaks]
    candidates, strength = peaks[strength > 0.15] + part.start, strength[strength > 0.15]
    if len(candidates) == 0:
        return np.empty(0)
    chain = _best_chain(speech, candidates, strength, np.interp(candidates, centres, periods))
    # The chain can hop between rival peaks of one cycle. Matching waveforms gives exact periods but drifts, so take the
    # periods from the waveform and the position from the median of the nearby peaks.
    matched, exact = _match_waveforms(speech, residual, chain, np.interp(chain, centres, periods))
    closures = matched + _running_median(exact - matched, min(_STEADYING_CYCLES, len(chain) | 1))
    return np.unique(np.clip(closures - 0.5, part.start, part.stop - 1))  # the difference delays by half a sample


@kernel
def _halves_alike(speech: np.ndarray, residual: np.ndarray, centres: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Whether the sound repeats after half a period, and its excitation too: a strong second harmonic is not enough."""
    alike = np.zeros(len(centres), np.bool_)
    for frame in range(len(centres)):
        first, length = max(int(centres[frame] - periods[frame]), 0), int(2 * periods[frame])
        for lag in range(int(0.47 * periods[frame]), int(0.53 * periods[frame]) + 2):
            if _similarity(speech, first, first + lag, length) > 0.6:
                alike[frame] |= _similarity(residual, first, first + lag, length) > 0.45
    return alike


@kernel
def _best_chain(speech: np.ndarray, at: np.ndarray, strength: np.ndarray, periods: np.ndarray) -> np.ndarray:
    cost, previous = np.empty(len(at)), np.full(len(at), -1)
    skipping = _SKIP_COST * np.cumsum(np.diff(at) / periods[1:])  # the cost of leaving out all cycles up to each
    skipping = np.concatenate((np.zeros(1), skipping))
    near, far, far_cost = 0, -1, -_SKIP_COST  # the best way to arrive from over 1.5 periods back, or from nowhere
    for j in range(len(at)):
        while at[j] - at[near] > 1.5 * periods[j]:
            if cost[near] - skipping[near] < far_cost:
                far, far_cost = near, cost[near] - skipping[near]
            near += 1
        cost[j], previous[j] = max(far_cost + skipping[j], 0.0), far
        for i in range(near, j):
            if at[j] - at[i] < 0.6 * periods[j]:
                break
            total = cost[i] + _PERIOD_WEIGHT * abs(np.log((at[j] - at[i]) / periods[j]))
            if total < cost[j]:
                total += _SIMILARITY_WEIGHT * (1 - _similarity(speech, at[i], at[j], int(periods[j])))
                if total < cost[j]:
                    cost[j], previous[j] = total, i
        cost[j] += 1 - strength[j]
    chain = [np.argmin(cost + np.maximum(skipping[-1] - skipping - _SKIP_COST, 0))]
    while previous[chain[-1]] >= 0:
        chain.append(previous[chain[-1]])
    return at[np.array(chain[::-1])]


@kernel
def _match_waveforms(
    speech: np.ndarray, residual: np.ndarray, chain: np.ndarray, periods: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Instants spaced by the lags at which cycles match best, and the chain's peaks to a fraction of a sample."""
    matched, exact = np.zeros(len(chain)), np.empty(len(chain))
    for k, at in enumerate(chain):
        exact[k] = at + vertex(residual[at - 1], residual[at], residual[at + 1])[0]
        if k == 0:
            continue
        period, lag = int(periods[k]), float(at - chain[k - 1])
        shifts = np.arange(-(period // 4), period // 4 + 1)
        scores = np.array([_similarity(speech, chain[k - 1], at + shift, period) for shift in shifts])
        best = np.argmax(scores[1:-1]) + 1
        if scores[best] > 0.5 and scores[best] >= scores.max():
            lag += shifts[best] + vertex(scores[best - 1], scores[best], scores[best + 1])[0]
        matched[k] = matched[k - 1] + lag
    return matched, exact


@kernel
def _similarity(speech: np.ndarray, first: int, second: int, period: int) -> float:
    before = min(period // 4, first)
    b = speech[second - before : second - before + period]
    a = speech[first - before : first - before + len(b)]
    return dot(a, b) / np.sqrt(dot(a, a) * dot(b, b) + 1e-300)
