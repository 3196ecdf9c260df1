"""A quick look at how high a voice is, from which the range of an exact pitch search is chosen.

One wide range will not do for every voice. It takes the doubled periods of a rough voice for its pitch, and a ringing
formant for a soprano. So a voice counts as low or high only if nothing within 75-600 Hz explains it.
"""

from typing import Literal, NamedTuple

import numpy as np
from scipy import fft

from voicepath.audio.signals import frames

RATE_HZ = 8000
USUAL_RANGE_HZ = (75.0, 600.0)

_LOWEST_HZ, _HIGHEST_HZ = 42, 1150
_RINGING_HZ = 200  # a formant has died away after a period this long, and a voice has not
_RUMBLE_HZ, _FLATTENED_BAND_HZ = 35, 2500
_FRAME, _STEP, _FFT_SIZE = 640, 200, 1024
_MOST_FRAMES = (16, 120)  # a glance settles most voices
_LAG_RATE_HZ = 2 * RATE_HZ  # a correlation is interpolated to this rate
_LAGS = np.arange(_LAG_RATE_HZ // _HIGHEST_HZ, _LAG_RATE_HZ // _LOWEST_HZ + 2)
_WINDOW = np.hanning(_FRAME).astype(np.float32)
_WINDOW_CORRELATION = fft.irfft(np.abs(fft.rfft(_WINDOW, _FFT_SIZE)) ** 2, 2 * _FFT_SIZE)
_TAPER = _WINDOW_CORRELATION[_LAGS] / _WINDOW_CORRELATION[0]
_FREQUENCIES_HZ = fft.rfftfreq(_FFT_SIZE, 1 / RATE_HZ)
_PERIODIC = 0.5  # the correlation from which a frame has a pitch
_FEWEST_FRAMES = 3


class Register(NamedTuple):
    """Where a voice lies against 75-600 Hz, and its median F0 in hertz: a rough figure, and NaN if it has none."""

    name: Literal["low", "usual", "high"]
    f0: float


class _Peaks(NamedTuple):
    """For each frame and lag, the height of the autocorrelation if it peaks there (or else 0), and that pitch."""

    heights: np.ndarray
    pitches: np.ndarray

    def within(self, low: float, high: float) -> np.ndarray:
        return np.where((self.pitches >= low) & (self.pitches < high), self.heights, 0)

    def best(self, low: float = 0, high: float = np.inf) -> np.ndarray:
        return self.within(low, high).max(axis=1)

    def median_pitch(self, rows: np.ndarray, low: float, high: float) -> float:
        """A voice repeats at each multiple of its period, so a frame takes the first peak that is nearly the best."""
        heights = self.within(low, high)[rows]
        first = (heights >= 0.9 * heights.max(axis=1, keepdims=True)).argmax(axis=1)
        return float(np.median(self.pitches[rows, first]))


def find_register(samples: np.ndarray) -> Register:
    """The register of a voice, from samples at 8 kHz."""
    loud = _loud_frames(samples)
    for most in _MOST_FRAMES:
        power = _spectra(loud[:: len(loud) // most + 1])
        plain = _correlation_peaks(power)
        # The square root flattens the formants, so that one strong harmonic does not pass for the pitch.
        flattened = _correlation_peaks(np.sqrt(power) * (_FREQUENCIES_HZ < _FLATTENED_BAND_HZ))
        low, high = _is_low(plain, flattened), _is_high(plain, flattened)
        if not (low | high).any():
            break

    fewest = np.clip(len(power), 1, _FEWEST_FRAMES)
    n_periodic = np.sum(plain.best() > _PERIODIC)
    floor, ceiling = USUAL_RANGE_HZ
    if low.sum() >= max(0.5 * n_periodic, 0.15 * len(power), fewest):
        return Register("low", plain.median_pitch(low, 0, floor))
    if high.sum() >= max(n_periodic / 3, fewest):
        return Register("high", plain.median_pitch(high, ceiling, np.inf))
    usual = plain.best(floor, ceiling) > _PERIODIC
    return Register("usual", flattened.median_pitch(usual, floor, ceiling) if usual.sum() >= fewest else np.nan)


def _is_low(plain: _Peaks, flattened: _Peaks) -> np.ndarray:
    """The frames that repeat at a long period, and not at half or a third of it as a rough voice's do."""
    floor = USUAL_RANGE_HZ[0]
    strength = plain.best(0, floor)
    no_shorter_period = plain.best(floor, _RINGING_HZ) < 0.45 * strength
    no_shorter_period |= flattened.best(floor, _RINGING_HZ) < 0.35 * flattened.best(0, floor)
    return (strength > 0.55) & (strength > 0.9 * plain.best()) & no_shorter_period


def _is_high(plain: _Peaks, flattened: _Peaks) -> np.ndarray:
    """The frames that repeat at a short period nearly as well as at any multiple of it, and go on doing so."""
    floor, ceiling = USUAL_RANGE_HZ
    strength, rival = plain.best(ceiling), plain.best(floor, ceiling)
    lasting = plain.best(floor, _RINGING_HZ) > 0.6 * strength
    as_regular = 1 - strength < 2.5 * (1 - rival) + 0.01
    no_lower_harmonics = flattened.best(ceiling) > np.maximum(0.38, 0.7 * flattened.best(floor, ceiling))
    return (strength > 0.7) & lasting & as_regular & no_lower_harmonics


def _loud_frames(samples: np.ndarray) -> np.ndarray:
    """The frames within 20 dB of the loud ones. A long recording is sampled more thinly."""
    framed = frames(samples.astype(np.float32), _FRAME, max(_STEP, len(samples) // 2400))
    energy = framed.var(axis=1)
    return framed[energy > np.sort(energy)[len(energy) * 19 // 20] / 100] if len(framed) else framed


def _spectra(framed: np.ndarray) -> np.ndarray:
    centred = framed - framed.mean(axis=1, keepdims=True)
    return np.abs(fft.rfft(centred * _WINDOW, _FFT_SIZE)) ** 2 * (_FREQUENCIES_HZ > _RUMBLE_HZ)


def _correlation_peaks(power: np.ndarray) -> _Peaks:
    """The autocorrelation is divided by the window's own (Boersma 1993), and a parabola gives the top of each peak."""
    correlation = fft.irfft(power, 2 * _FFT_SIZE)
    r = correlation[:, _LAGS] / (correlation[:, :1] + 1e-30) / _TAPER
    before, middle, after = r[:, :-2], r[:, 1:-1], r[:, 2:]
    is_peak = (middle > before) & (middle >= after)
    offset = 0.5 * (after - before) / np.where(is_peak, (middle - before) + (middle - after), np.inf)
    heights = np.where(is_peak, middle + 0.25 * (after - before) * offset, 0)
    return _Peaks(heights, _LAG_RATE_HZ / (_LAGS[1:-1].astype(np.float32) + offset))
