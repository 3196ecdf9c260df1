"""Measures of a pitch contour: semitones, octave jumps, modulation and pitch period entropy."""

import numpy as np
from scipy import ndimage, signal, stats

_JUMP_ST, _JUMP_SDS, _CONTOUR_FRAMES = 6, 3.5, 51
_PREDICTION_ORDER = 2
_RESIDUAL_EDGES_ST = np.linspace(-1.525, 1.525, 62)  # 61 bins of 0.05 semitones, the middle one around 0
_RESOLUTION_HZ = 0.05


def semitones(f0: np.ndarray | float, reference: float) -> np.ndarray:
    """How far a pitch lies above another."""
    return 12 * np.log2(np.divide(f0, reference))


def without_jumps(f0: np.ndarray) -> np.ndarray:
    """The track with NaN for the frames that leap half an octave from their neighbours or from the whole take."""
    voiced = np.flatnonzero(np.isfinite(f0))
    pitch = semitones(f0[voiced], np.median(f0[voiced]))
    contour = ndimage.median_filter(pitch, _CONTOUR_FRAMES, mode="mirror")
    farthest = max(_JUMP_ST, _JUMP_SDS * stats.median_abs_deviation(pitch, scale="normal"))  # speech ranges further
    is_kept = (abs(pitch - contour) < _JUMP_ST) & (abs(pitch) < farthest)
    cleaned = f0.copy()
    if is_kept.any():
        cleaned[voiced[~is_kept]] = np.nan
    return cleaned


def modulation_depths(f0: np.ndarray, step: float, bands: tuple[tuple[int, int], ...]) -> list[float]:
    """For each band in hertz, the peak deviation of a sine with the power that F0 has there, in percent of F0."""
    size = max(len(f0), round(1 / (step * _RESOLUTION_HZ)))
    frequencies, density = signal.periodogram(f0 / f0.mean(), 1 / step, "hann", size, detrend="linear")
    powers = (density[(frequencies >= low) & (frequencies < high)].sum() * frequencies[1] for low, high in bands)
    return [100 * float(np.sqrt(2 * power)) for power in powers]


def pitch_period_entropy(pitch: np.ndarray) -> float:
    """The entropy, from 0 to 1, of what linear prediction leaves of a contour in semitones. NaN marks a gap."""
    windows = np.lib.stride_tricks.sliding_window_view(pitch - np.nanmean(pitch), _PREDICTION_ORDER + 1)
    windows = windows[np.isfinite(windows).all(axis=1)]
    past, present = windows[:, :-1], windows[:, -1]
    residuals = present - past @ np.linalg.lstsq(past, present)[0]
    edges = _RESIDUAL_EDGES_ST
    counts, _ = np.histogram(np.clip(residuals, edges[0], edges[-1]), edges)
    return float(stats.entropy(counts, base=len(counts)))
