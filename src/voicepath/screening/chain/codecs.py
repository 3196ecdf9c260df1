"""What a lossy codec leaves in audio that has been decoded again.

A transform codec rounds many coefficients to zero. The same transform, on the same frames, finds those zeros again;
on frames a little later it finds none. No voice can do that.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, ndimage, signal

from voicepath.audio.quality import tight_window
from voicepath.audio.signals import decibels, frames, resample

_OFF_GRID_SAMPLES = 37
_GLANCE_S = 0.55  # four frames of AAC at 8 kHz
_NEAR_ZERO = 0.04  # of the coefficient off the grid
_HIGHEST_HZ = 14000
_FRAME_S = 0.032
_LOWEST_CLIFF_HZ, _CLIFF_WIDTH_HZ, _CLIFF_DB = 3000, 500, 15.0
_LOWEST_HOLE_HZ, _HOLE_WIDTH_HZ, _HOLE_DB = 1000, 250, 14.0
_HISS_BAND_HZ = (8000, 20000)
_MP3_ALIASING = np.array([-0.6, -0.535, -0.33, -0.185, -0.095, -0.041, -0.0142, -0.0037], np.float32)  # of Layer III


class Grid(NamedTuple):
    """A codec's transform, the rates that it runs at, its hop, where its first frame starts, and its delay."""

    transform: Callable[[np.ndarray], np.ndarray]
    rates: tuple[int, ...]
    hop: int
    start: int
    delay: int


def grid_evidence(samples: np.ndarray, sample_rate: int, start: float, length: float) -> float:
    """The excess of zeros on the likeliest frame grid of AAC, MP3 or Opus, in standard errors. Under 4 is chance.

    A glance picks the grid, and `length` seconds from `start` test it. It is looked for where the codec puts it, with
    or without its delay, so it is not found in audio whose beginning was cut off after decoding.
    """
    candidates = [(grid, rate) for grid in _GRIDS for rate in grid.rates]
    glance = _evidence_on_grids(samples, sample_rate, start, min(length, _GLANCE_S), candidates)
    best = max(glance, key=glance.__getitem__, default=None)
    if best is None:
        return 0.0
    return max([0.0, *_evidence_on_grids(samples, sample_rate, start, length, [best]).values()])


def _evidence_on_grids(
    samples: np.ndarray, sample_rate: int, start: float, length: float, candidates: list[tuple[Grid, int]]
) -> dict[tuple[Grid, int], float]:
    """The excess of zeros for each candidate, which is a codec at one rate."""
    head = samples[: round((start + length) * sample_rate)].astype(np.float32)
    at_rate = cache(lambda rate: resample(head, sample_rate, rate))
    evidence = {}
    for grid, rate in candidates:
        if rate < 0.8 * sample_rate and rate < 2 * _HIGHEST_HZ:
            continue  # this would have left a cliff
        n_bins = round(2 * grid.hop * min(0.45 * min(rate, sample_rate), _HIGHEST_HZ) / rate)
        audio = at_rate(rate)[int(start * rate) // grid.hop * grid.hop :]
        if len(audio) < 4 * grid.hop:
            continue
        # The grids with and without the delay are far enough apart that each is off the other.
        delayed = (grid.start + grid.delay) % grid.hop
        other = grid.start + _OFF_GRID_SAMPLES if delayed == grid.start else delayed
        excess = _excess_of_zeros(*(grid.transform(audio[first:])[:, :n_bins] for first in (grid.start, other)))
        evidence[grid, rate] = excess if delayed == grid.start else abs(excess)
    return evidence


def loud_spectra(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """The power spectra of the 32 ms frames that are not pauses, through a window that does not leak."""
    length = 2 * round(_FRAME_S * sample_rate / 2)
    framed = frames(samples, length, length // 2)
    power = framed.var(axis=1)
    return np.abs(fft.rfft(framed[power >= power.mean() / 300] * tight_window(length))) ** 2


def cliff(spectra: np.ndarray) -> float:
    """Where the spectrum falls by 15 dB within 500 Hz and stays down, as a share of the band; 1 if it does not."""
    level = decibels(ndimage.uniform_filter1d(spectra.mean(axis=0), 3))
    ceiling = np.maximum.accumulate(level[::-1])[::-1]
    width = _bins(_CLIFF_WIDTH_HZ)
    drops = ceiling[:-width] - ceiling[width:]
    drops[: _bins(_LOWEST_CLIFF_HZ)] = 0
    # A voice can fall as steeply, at the notch of the piriform fossae, but it does not fall to the floor.
    drops[(ceiling[width:] > ceiling[-1] + _CLIFF_DB) & (drops < 2 * _CLIFF_DB)] = 0
    if drops.max() < _CLIFF_DB:
        return 1.0
    top = int(drops.argmax())
    below = ceiling[top] - ceiling[top : top + width + 1]
    return float((top + np.interp(_CLIFF_DB, below, np.arange(width + 1))) / (len(level) - 1))


def edge(spectra: np.ndarray) -> float:
    """How far the top 6% of the band lies above the trend below it, in dB. A resampler's gentle low-pass lowers it."""
    level = decibels(spectra).mean(axis=0)[:-1]
    starts, width = (np.array([0.7, 0.82, 0.94]) * len(level)).astype(int), int(0.06 * len(level))
    lower, middle, top = (level[start : start + width].mean() for start in starts)
    return float(top - 2 * middle + lower)


def hiss(spectra: np.ndarray) -> tuple[float, float]:
    """How smooth the spectrum is from 8 to 20 kHz, and its level there, in dB; NaN if it does not reach that far.

    Smoothness is minus the SD about a straight line in log frequency. Breath has the resonances of the vocal tract,
    and a recorder's hiss has none.
    """
    first, stop = map(_bins, _HISS_BAND_HZ)
    if cliff(spectra) * spectra.shape[1] < stop:
        return np.nan, np.nan
    width = _bins(_CLIFF_WIDTH_HZ)
    levels = decibels(spectra[:, first:stop]).mean(axis=0).reshape(-1, width).mean(axis=1)
    octaves = np.log2(np.arange(first, stop, width) + width / 2)
    trend = np.polyval(np.polyfit(octaves, levels, 1), octaves)
    return -float(np.std(levels - trend)), float(levels.mean())


def holes(spectra: np.ndarray, limit: float) -> float:
    """The share of patches, up to `limit` of the band, that lie 14 dB under those around them in time and frequency."""
    width, first = _bins(_HOLE_WIDTH_HZ), _bins(_LOWEST_HOLE_HZ)
    stop = min(int(0.93 * limit * spectra.shape[1]), _bins(_HIGHEST_HZ))
    n_bands = (stop - first) // width
    levels = decibels(spectra[:, first : first + n_bands * width].reshape(len(spectra), n_bands, width).mean(axis=2))
    levels -= np.percentile(levels, 80, axis=0)
    along_time = ndimage.grey_closing(levels, size=(9, 1))
    along_frequency = ndimage.grey_closing(levels, size=(1, 5))
    return float(np.mean(np.minimum(along_time, along_frequency) - levels > _HOLE_DB))


def _bins(hertz: float) -> int:
    return round(hertz * _FRAME_S)


def _excess_of_zeros(on_grid: np.ndarray, off_grid: np.ndarray) -> float:
    count = min(len(on_grid), len(off_grid))
    on, off = np.abs(on_grid[:count]), np.abs(off_grid[:count])
    zeros, by_chance = np.count_nonzero(on < _NEAR_ZERO * off), np.count_nonzero(off < _NEAR_ZERO * on)
    return float((zeros - by_chance) / np.sqrt(zeros + by_chance + 1))


def _mdct(samples: np.ndarray, window: np.ndarray) -> np.ndarray:
    first, second, third, fourth = np.split(frames(samples, len(window), len(window) // 2) * window, 4, axis=1)
    return fft.dct(np.hstack([-third[:, ::-1] - fourth, first - second[:, ::-1]]), type=4)


def _aac(samples: np.ndarray) -> np.ndarray:
    return _mdct(samples, _aac_window())


@cache
def _aac_window() -> np.ndarray:
    return signal.windows.kaiser_bessel_derived(2048, 4 * np.pi).astype(np.float32)


def _opus(samples: np.ndarray) -> np.ndarray:
    """The transform of CELT in 20 ms frames, after its pre-emphasis."""
    emphasised = samples - np.float32(0.85) * np.roll(samples, 1)
    return _mdct(emphasised, _opus_window())


@cache
def _opus_window() -> np.ndarray:
    slope = np.sin(np.pi / 2 * np.sin(np.pi / 2 * (np.arange(120) + 0.5) / 120) ** 2)
    half = np.concatenate([np.zeros(420), slope, np.ones(420)])
    return np.concatenate([half, half[::-1]]).astype(np.float32)


def _mp3(samples: np.ndarray) -> np.ndarray:
    """The hybrid filterbank of Layer III: 32 subbands, an MDCT of each, and butterflies between neighbours."""
    window, cosines, mdct = _mp3_matrices()
    framed = frames(samples, window.size, 32)
    subbands = np.einsum("fjk,jk->fk", framed.reshape(len(framed), *window.shape), window) @ cosines
    subbands[1::2, 1::2] *= -1
    lines = np.ascontiguousarray(sliding_window_view(subbands, 36, axis=0)[::18]) @ mdct
    lower, upper = lines[:, :-1, :9:-1].copy(), lines[:, 1:, :8].copy()
    norm = np.hypot(1, _MP3_ALIASING)
    lines[:, :-1, :9:-1] = (lower + _MP3_ALIASING * upper) / norm
    lines[:, 1:, :8] = (upper - _MP3_ALIASING * lower) / norm
    return lines.reshape(len(lines), -1)


@cache
def _mp3_matrices() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cosines repeat every 64 taps with their sign changed, so the eight parts of a frame can be added first."""
    taps, times = np.arange(512)[:, None], np.arange(36)[:, None]
    # The standard tabulates its low-pass. This Kaiser design, 3 dB down at the edge of a subband, is close enough.
    low_pass = np.sinc(1.145 * (taps - 256) / 64) * signal.windows.kaiser(513, 11)[:-1, None]
    window = (low_pass * (-1) ** (taps // 64))[::-1].reshape(8, 64)
    cosines = np.cos(np.pi / 64 * (2 * np.arange(32) + 1) * (taps[:64] - 16))[::-1]
    mdct = np.sin(np.pi / 36 * (times + 0.5)) * np.cos(np.pi / 72 * (2 * times + 19) * (2 * np.arange(18) + 1))
    return window.astype(np.float32), cosines.astype(np.float32), mdct.astype(np.float32)


_USUAL_RATES_HZ = (8000, 16000, 22050, 24000, 32000, 44100, 48000)
_GRIDS = (
    Grid(_aac, _USUAL_RATES_HZ, hop=1024, start=0, delay=1024),
    Grid(_mp3, _USUAL_RATES_HZ, hop=576, start=48, delay=1105),
    Grid(_opus, (48000,), hop=960, start=228, delay=312),
)
