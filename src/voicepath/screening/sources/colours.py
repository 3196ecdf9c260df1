"""How far a mean spectrum is from the colours that plain noise has. Spectra are those of `partials`."""

from functools import cache
from typing import NamedTuple

import numpy as np

from voicepath.audio.signals import decibels
from voicepath.screening.sources.partials import BIN_HZ, FRAME

_EDGES_HZ = np.r_[90, 150, 220, 300, 400, 500, 620, 750, 900, 1060, 1240, 1440, 1660, 1900:3700:250]
_EDGES = np.round(_EDGES_HZ / BIN_HZ).astype(int)
_WIDTHS = np.diff(_EDGES)
_OCTAVES = np.log2(_EDGES_HZ[1:] * _EDGES_HZ[:-1]) / 2
_WEIGHTS = np.sqrt(_WIDTHS / _WIDTHS.sum())  # the level of a wide band is surer
_STRAIGHT = np.linalg.qr(np.c_[_WEIGHTS, _WEIGHTS * _OCTAVES])[0]
_LOWEST_HUMP_HZ = 400  # a microphone's high-pass makes a hump below this

_CUTOFFS_HZ = np.geomspace(80, 3200, 40)
_FLOORS_DB = np.arange(15, 100, 3)
_FILTER_RATES_HZ = (8000, 16000, 48000)  # a digital filter falls faster near half its rate
_STEEP_ORDERS = (2, 3, 4, 6)


class Misfits(NamedTuple):
    """The RMS distance in dB from a straight slope (white, pink, brown), and from that slope through a low-pass."""

    slope: float
    gentle_low_pass: float
    steep_low_pass: float


def noise_misfits(spectrum: np.ndarray) -> Misfits:
    """How much shape a spectrum has that noise of a plain colour does not. Formants give several decibels."""
    shape = _less_slope(_band_levels(spectrum))
    gentle, steep = (_nearest(shape, _low_pass_shapes(orders)) for orders in ((1,), _STEEP_ORDERS))
    return Misfits(float(np.linalg.norm(shape)), gentle, steep)


def hump(spectrum: np.ndarray) -> float:
    """How many dB a band above 400 Hz stands over the lowest on both sides: 0 for a slope, and more for a band-pass."""
    levels = _band_levels(spectrum)
    lowest_below = np.minimum.accumulate(levels)
    lowest_above = np.minimum.accumulate(levels[::-1])[::-1]
    return float((levels - np.maximum(lowest_below, lowest_above))[_EDGES_HZ[:-1] >= _LOWEST_HUMP_HZ].max())


def colour_change(power: np.ndarray) -> float:
    """The SD in dB, from frame to frame, of six broad bands about their mean. In steady noise it is about 0.8."""
    broad = decibels(np.add.reduceat(power, _EDGES[2::3], axis=1)[:, :-1])
    return float((broad - broad.mean(axis=1, keepdims=True)).std(axis=0).mean())


def _band_power(power: np.ndarray) -> np.ndarray:
    return np.add.reduceat(power, _EDGES, axis=-1)[..., :-1] / _WIDTHS


def _band_levels(power: np.ndarray) -> np.ndarray:
    return decibels(_band_power(power))


def _less_slope(levels: np.ndarray) -> np.ndarray:
    """What a straight line in dB per octave leaves, weighted so that its norm is an RMS."""
    weighted = levels * _WEIGHTS
    return weighted - weighted @ _STRAIGHT @ _STRAIGHT.T


def _nearest(shape: np.ndarray, shapes: np.ndarray) -> float:
    differences = shapes - shape.astype(np.float32)
    return float(np.sqrt(np.einsum("sb,sb->s", differences, differences).min()))


@cache
def _low_pass_shapes(orders: tuple[int, ...]) -> np.ndarray:
    """Butterworth filters of those orders over a floor of hiss, a row for each cutoff and floor."""
    frequencies = np.arange(FRAME // 2) * BIN_HZ
    shapes = []
    for rate in _FILTER_RATES_HZ:
        ratios = np.tan(np.pi * frequencies / rate) / np.tan(np.pi * _CUTOFFS_HZ[:, None] / rate)
        for order in orders:
            gains = _band_power(1 / (1 + ratios ** (2 * order)))
            shapes += [_less_slope(decibels(gains + 10 ** (-floor / 10))) for floor in _FLOORS_DB]
    return np.concatenate(shapes).astype(np.float32)
