"""Measures of the glottal flow, cycle by cycle. A cycle runs from one closure to the next."""

import math

import numpy as np

from voicepath.dsp.sampling import kernel, sinc_at, vertex

MEASURES = ("naq", "qoq", "oq", "clq", "sq", "h1h2", "hrf", "psp", "mdq")
_OPEN_LEVEL = 0.1  # of the pulse's amplitude: the instants of opening and closing are buried in ripple below this
_POINTS = 128
_SEARCH = 0.12  # of a period around the closure, for the derivative's peak


def cycle_measures(derivative: np.ndarray, residual: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """`MEASURES` for the cycles between the closures `starts` and `stops` (in samples), in shape (cycles, 9)."""
    periods = stops - starts
    slope = _resample_cycles(derivative, starts, periods)
    slope -= slope.mean(axis=1, keepdims=True)  # the flow ends where it began
    flow = (np.cumsum(slope, axis=1) - slope / 2) * (periods / _POINTS)[:, None]
    naq = np.ptp(flow, axis=1) / (_steepest(derivative, stops, periods) * periods)
    harmonics = np.abs(np.fft.rfft(flow)[:, 1:])
    harmonics[np.arange(1, _POINTS // 2 + 1) > 0.425 * periods[:, None]] = 0  # above 3.4 kHz
    h1h2 = 20 * np.log10(harmonics[:, 0] / harmonics[:, 1])
    hrf = 20 * np.log10(harmonics[:, 1:].sum(axis=1) / harmonics[:, 0])
    pulses = _from_minimum(flow)
    mdq = _dispersion(residual, stops, periods)
    return np.column_stack([naq, _quotients(pulses), h1h2, hrf, _parabolic_spectral_parameter(pulses), mdq])


@kernel
def _resample_cycles(derivative: np.ndarray, starts: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """Each cycle at a fixed number of points, so that its harmonics fall exactly on bins. It is taken a little late,
    to hold the whole of one pulse's return phase."""
    cycles = np.empty((len(starts), _POINTS))
    for row in range(len(starts)):
        for point in range(_POINTS):
            position = starts[row] + (0.15 + point / _POINTS) * periods[row]
            cycles[row, point] = sinc_at(derivative, position, 3)
    return cycles


@kernel
def _steepest(derivative: np.ndarray, closures: np.ndarray, periods: np.ndarray) -> np.ndarray:
    peaks = np.full(len(closures), np.nan)
    for row in range(len(closures)):
        first = max(int(closures[row] - _SEARCH * periods[row]), 1)
        at = first + np.argmin(
            derivative[first : min(int(closures[row] + _SEARCH * periods[row]) + 2, len(derivative) - 1)]
        )
        offset = min(max(vertex(-derivative[at - 1], -derivative[at], -derivative[at + 1])[0], -0.5), 0.5)
        if derivative[at] < 0:
            peaks[row] = -min(sinc_at(derivative, at + offset, 8), derivative[at])
    return peaks


def _from_minimum(flow: np.ndarray) -> np.ndarray:
    """Each cycle turned to begin at its lowest point, and scaled to run from 0 to 1."""
    turned = np.take_along_axis(flow, (flow.argmin(axis=1)[:, None] + np.arange(_POINTS)) % _POINTS, axis=1)
    return (turned - turned[:, :1]) / np.ptp(flow, axis=1, keepdims=True)


@kernel
def _quotients(pulses: np.ndarray) -> np.ndarray:
    """QOQ and the open, closing and speed quotients."""
    quotients = np.empty((len(pulses), 4))
    for row in range(len(pulses)):
        pulse = pulses[row]
        top = np.argmax(pulse)
        peak = top + vertex(pulse[top - 1], pulse[top], pulse[(top + 1) % _POINTS])[0]
        half = _crossing(pulse, top, 1, 0.5) - _crossing(pulse, top, -1, 0.5)
        opening, closing = peak - _crossing(pulse, top, -1, _OPEN_LEVEL), _crossing(pulse, top, 1, _OPEN_LEVEL) - peak
        quotients[row] = half / _POINTS, (opening + closing) / _POINTS, closing / _POINTS, opening / closing
    return quotients


@kernel
def _crossing(pulse: np.ndarray, top: int, direction: int, level: float) -> float:
    at = top
    while pulse[(at + direction) % _POINTS] > level:
        at += direction
    here, beyond = pulse[at % _POINTS], pulse[(at + direction) % _POINTS]
    return at + direction * (here - level) / (here - beyond)


def _parabolic_spectral_parameter(pulses: np.ndarray) -> np.ndarray:
    """The curvature of the pulse's log spectrum near 0 Hz, over that of a constant flow (after Alku et al. 1997)."""
    cycles_per_period = np.linspace(0, 0.5, 9)
    transform = np.exp(-2j * np.pi * np.outer(np.arange(_POINTS) / _POINTS, cycles_per_period))
    level = np.log(np.abs(np.vstack([pulses, np.ones(_POINTS)]) @ transform))
    curvature = level @ (cycles_per_period**2 - np.mean(cycles_per_period**2))
    return curvature[:-1] / curvature[-1]


def _dispersion(residual: np.ndarray, closures: np.ndarray, periods: np.ndarray) -> np.ndarray:
    """The maxima dispersion quotient (Kane and Gobl 2013): how far from the closure the residual peaks in each octave.

    An abrupt closure peaks at once in all of them.
    """
    first = max(int(closures[0] - periods[0]), 0)
    excerpt, total = residual[first : int(closures[-1] + periods[-1])], np.zeros(len(closures))
    scales = (1, 2, 4, 8, 16, 32)
    for scale in scales:
        t = np.arange(-4 * scale, 4 * scale + 1) / scale
        band = np.convolve(excerpt, np.cos(np.pi * t) * np.exp(-2 * t**2))[4 * scale :][: len(excerpt)]
        total += _distance_to_peak(band, closures - first, periods)
    return total / len(scales) / periods


@kernel
def _distance_to_peak(band: np.ndarray, closures: np.ndarray, periods: np.ndarray) -> np.ndarray:
    distances = np.empty(len(closures))
    for row in range(len(closures)):
        first = max(math.ceil(closures[row] - 0.2 * periods[row]), 0)
        distances[row] = abs(
            first + np.argmax(band[first : int(closures[row] + 0.2 * periods[row]) + 1]) - closures[row]
        )
    return distances
