"""Glottal inverse filtering. Both methods take the voice at 8 kHz, and give the derivative of the glottal flow."""

import numpy as np
from scipy import signal

from voicepath.dsp.closures import FRAME, RATE_HZ, STEP, TRACT_ORDER
from voicepath.dsp.prediction import find_roots, inverse_filter, lpc, weighted_lpc
from voicepath.dsp.spectra import frame_starts

_LEAK = 0.995
_SOURCE_ORDER = 4
DURATION_QUOTIENT, POSITION_QUOTIENT, WEIGHT_FLOOR, RAMP_SAMPLES = 0.7, 0.05, 1e-5, 3
_QCP_FRAME = 400
_EMPHASIS = np.convolve([1, -1], [1, -0.5])  # flattens the source's tilt of 6 to 12 dB an octave
_LOWEST_FORMANT_HZ = 150


def iaif(speech: np.ndarray) -> np.ndarray:
    """Iterative adaptive inverse filtering (Alku 1992): model the source and the tract in turn, twice."""
    starts, window = frame_starts(len(speech), FRAME, STEP), np.hanning(FRAME)

    def cancel(model_of: np.ndarray, order: int) -> np.ndarray:
        return inverse_filter(speech, lpc(model_of, starts, window, order), FRAME / 2, float(STEP))

    without_tilt = cancel(speech, 1)
    first_flow = integrate(cancel(without_tilt, TRACT_ORDER))
    without_source = integrate(cancel(first_flow, _SOURCE_ORDER))
    return cancel(without_source, TRACT_ORDER)


def qcp(speech: np.ndarray, closures: np.ndarray) -> np.ndarray:
    """Quasi-closed-phase analysis (Airaksinen et al. 2014): fit the tract where the glottis is all but closed."""
    starts = frame_starts(len(speech), _QCP_FRAME, STEP)
    emphasized = signal.lfilter(_EMPHASIS, 1, speech)
    tract = weighted_lpc(emphasized, _closed_phase_weights(closures, len(speech)), starts, _QCP_FRAME, TRACT_ORDER)
    return inverse_filter(speech, _formants_only(tract), _QCP_FRAME / 2, float(STEP))


def integrate(derivative: np.ndarray) -> np.ndarray:
    """Undo the lips' differentiation, with a slight leak so that the result cannot drift away."""
    return signal.lfilter([1], [1, -_LEAK], derivative)


def _closed_phase_weights(closures: np.ndarray, n_samples: int) -> np.ndarray:
    if len(closures) < 2:
        return np.ones(n_samples)
    periods = np.minimum(np.diff(closures), RATE_HZ / 30)
    start = closures[:-1] + POSITION_QUOTIENT * periods
    stop, ramp = start + DURATION_QUOTIENT * periods, np.minimum(RAMP_SAMPLES, 0.2 * periods)
    corners = np.column_stack([start, start + ramp, stop - ramp, stop]).ravel()
    return np.interp(np.arange(n_samples), corners, np.tile([WEIGHT_FLOOR, 1, 1, WEIGHT_FLOOR], len(start)))


def _formants_only(polynomials: np.ndarray) -> np.ndarray:
    """Drop poles below any formant. They model the pulse itself, and cancelling them would distort its shape."""
    poles = find_roots(polynomials)
    poles[np.abs(np.angle(poles)) < 2 * np.pi * _LOWEST_FORMANT_HZ / RATE_HZ] = 0
    rebuilt = np.zeros(polynomials.shape, complex)
    rebuilt[:, 0] = 1
    for pole in poles.T:
        rebuilt[:, 1:] -= pole[:, None] * rebuilt[:, :-1]
    return np.ascontiguousarray(rebuilt.real)
