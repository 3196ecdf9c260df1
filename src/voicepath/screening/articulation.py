"""Whether a sound is connected speech or a sustained vowel, and which vowel.

Both are judged below 4 kHz from the spectral envelope alone, so they need neither a wide band nor a pitch.
`python -m benchmarks.task_weights` fits the weights.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from voicepath.audio.activity import loud_level
from voicepath.audio.signals import TINY_POWER, decibels
from voicepath.dsp.spectra import cepstral_coefficients, filterbank
from voicepath.extraction.analysis import Analysis

FRAME_STEP_S = 0.01
SURELY_SPEECH = 3.9
"""Sustained vowels stay below this `speech_evidence`, however disordered."""
SURELY_VOWEL = -3.0
"""Sentences stay above this `speech_evidence`."""

_RATE_HZ, _FRAME_S, _N_BANDS = 8000, 0.032, 24
_SMOOTHING_FRAMES = 5
_PHONE_FRAMES, _FLUTTER_FRAMES = 10, 3
_FORMANT_TERMS = slice(2, 9)  # of the cepstrum: lower terms follow level and effort, and higher ones the harmonics
_LOUD_RANGE_DB, _LEAST_RANGE_DB, _ABOVE_BACKGROUND_DB = 25.0, 12.0, 6.0
_MOVEMENT_DEPTH_DB, _ENVELOPE_DEPTH_DB = 45.0, 60.0  # valleys deeper than this hold the room's noise
_LEAST_CHANGE_DB = 0.3
_ENVELOPE_TERMS = 21


class Bands(NamedTuple):
    """The time of each frame in seconds, and its power in mel bands, in shape (frames, bands)."""

    times: np.ndarray
    power: np.ndarray


class Movement(NamedTuple):
    """How a sound changes, each as the natural logarithm of a distance in dB.

    `articulation` is the mean change of the formants over the length of a phone. `flutter` is their change from
    moment to moment, which noise and roughness cause too. `swell` is the same for the level, which syllables move.
    """

    articulation: float
    flutter: float
    swell: float


_SPEECH_WEIGHTS = Movement(articulation=10.93, flutter=-1.65, swell=4.15)
_SPEECH_OFFSET = -31.21
_VOWEL_WEIGHTS = {  # an offset, and a weight for each term of the envelope
    "a": (9.673, -0.052, -0.356, -0.112, -0.086, 0.060, 0.103, 0.117, 0.124, 0.201, 0.141,
          0.055, 0.085, 0.086, -0.052, 0.167, 0.110, 0.129, 0.034, 0.178, -0.095, 0.082),
    "i": (-7.883, -0.056, 0.407, 0.028, 0.120, -0.066, -0.071, 0.003, -0.077, -0.059, -0.070,
          -0.104, 0.043, -0.007, 0.050, -0.044, -0.109, -0.064, 0.028, -0.134, -0.050, 0.072),
    "u": (-1.791, 0.109, -0.051, 0.084, -0.034, 0.006, -0.032, -0.121, -0.048, -0.142, -0.071,
          0.049, -0.128, -0.079, 0.002, -0.123, -0.001, -0.064, -0.062, -0.045, 0.145, -0.154),
}  # fmt: skip


def speech_evidence(analysis: Analysis, start: float | None = None, end: float | None = None) -> float:
    """How much a sound is like connected speech, and unlike a sustained vowel.

    The formants of speech keep moving. Those of a vowel stay, even where its level, pitch or voicing do not. Pauses
    are passed over, so a clip may hold several takes.

    Parameters
    ----------
    analysis : Analysis
        The recording.
    start, end : float, optional
        The part to judge, in seconds. It should hold half a second of sound or more.

    Returns
    -------
    float
        Roughly the log odds of speech: see `SURELY_SPEECH` and `SURELY_VOWEL`. It is 0, which favours neither, for
        under 0.2 s of sound. Steady noise and tones score as vowels.

    Examples
    --------
    >>> speech_evidence(Analysis(voice)) < SURELY_VOWEL
    True
    """
    found = movement(analysis, start, end)
    return 0.0 if found is None else float(np.dot(_SPEECH_WEIGHTS, found) + _SPEECH_OFFSET)


def sound_duration(analysis: Analysis) -> float:
    """The seconds of loud sound from which `speech_evidence` judges a whole recording."""
    return len(_loud_frames(analysis, None, None)) * FRAME_STEP_S


def which_vowel(analysis: Analysis, start: float | None = None, end: float | None = None) -> str:
    """The corner vowel that a sustained sound is nearest to.

    Parameters
    ----------
    analysis : Analysis
        The recording.
    start, end : float, optional
        The part to judge, in seconds.

    Returns
    -------
    {"a", "i", "u"}
        Any other vowel gets one of these too.

    Raises
    ------
    ValueError
        If the part lies outside the recording.

    Examples
    --------
    >>> [which_vowel(Analysis(vp.datasets.synthesize(vowel=vowel).recording)) for vowel in "aiu"]
    ['a', 'i', 'u']
    """
    scores = vowel_scores(analysis, start, end)
    return max(scores, key=scores.__getitem__)


def vowel_scores(analysis: Analysis, start: float | None = None, end: float | None = None) -> dict[str, float]:
    """How much a sustained sound is like each corner vowel. The differences are log odds."""
    terms = np.r_[1, envelope(analysis, start, end)]
    return {vowel: float(terms @ weights) for vowel, weights in _VOWEL_WEIGHTS.items()}


def movement(analysis: Analysis, start: float | None = None, end: float | None = None) -> Movement | None:
    """How the loud frames between two times change; None if they are too few to tell."""
    power = _loud_frames(analysis, start, end)
    if len(power) < 2 * _PHONE_FRAMES:
        return None
    cepstra = _cepstra(power, _MOVEMENT_DEPTH_DB, _FORMANT_TERMS.stop)
    formants, level = cepstra[:, _FORMANT_TERMS], cepstra[:, :1]
    articulation = _distances(formants, _PHONE_FRAMES).mean()
    flutter = np.quantile(_distances(formants, _FLUTTER_FRAMES), 0.3)  # a low quantile passes over voice breaks
    swell = np.quantile(_distances(level, _FLUTTER_FRAMES), 0.3)
    return Movement(*np.log(np.array([articulation, flutter, swell]) + _LEAST_CHANGE_DB))


def envelope(analysis: Analysis, start: float | None = None, end: float | None = None) -> np.ndarray:
    """The shape of the mean spectrum of the loud frames between two times, as mel cepstral terms in dB."""
    power = _loud_frames(analysis, start, end)
    if len(power) == 0:
        raise ValueError(f"There is no frame from {start} to {end} s in a recording of {analysis.duration:.2f} s.")
    return _cepstra(power.mean(axis=0, keepdims=True), _ENVELOPE_DEPTH_DB, _ENVELOPE_TERMS + 1)[0, 1:]


def mel_bands(analysis: Analysis) -> Bands:
    """The bands that everything here is judged from. Ask for them with `analysis.shared`."""
    spectrogram = analysis.spectrogram(_RATE_HZ, _FRAME_S, FRAME_STEP_S)
    weights = filterbank(_RATE_HZ, spectrogram.length, _N_BANDS)[:, 1:-1]  # less rumble, and the resampler's roll-off
    return Bands(spectrogram.times, spectrogram.power @ weights)


def _loud_frames(analysis: Analysis, start: float | None, end: float | None) -> np.ndarray:
    """The smoothed band powers of the frames between two times that hold the voice, and not a pause."""
    times, power = analysis.shared(mel_bands)
    first, last = np.searchsorted(times, [start or 0, np.inf if end is None else end])
    if last <= first:
        return power[:0]
    smooth = ndimage.uniform_filter1d(power[first:last].astype(float), _SMOOTHING_FRAMES, axis=0)
    smooth = np.maximum(smooth, TINY_POWER)
    levels = decibels(smooth.sum(axis=1))
    loud = loud_level(levels)
    above_background = np.quantile(levels, 0.1) + _ABOVE_BACKGROUND_DB
    return smooth[levels > np.clip(above_background, loud - _LOUD_RANGE_DB, loud - _LEAST_RANGE_DB)]


def _cepstra(power: np.ndarray, depth_db: float, count: int) -> np.ndarray:
    floor = power.max(axis=1, keepdims=True) * 10 ** (-depth_db / 10)
    return cepstral_coefficients(decibels(power + floor), count)


def _distances(series: np.ndarray, lag: int) -> np.ndarray:
    return np.linalg.norm(series[lag:] - series[:-lag], axis=1)
