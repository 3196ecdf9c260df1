"""The rate of speech, and its pauses."""

from collections.abc import Sequence

import numpy as np
from scipy import signal

from voicepath.audio.activity import find_sounds
from voicepath.audio.signals import decibels, frame_levels
from voicepath.extraction.analysis import Analysis, pitch_settings
from voicepath.extraction.family import Family, Feature
from voicepath.extraction.limits import DEMANDING
from voicepath.preprocessing import band_pass

PAUSE_S, SPEECH_RANGE_DB = 0.25, 30
"""A pause lasts this long or more, and lies this far under the voice."""

_FRAME_S, _WINDOW_FRAMES = 0.01, 9  # a Hann window of this length is about as wide as that of Praat's intensity
_NUCLEUS_RANGE_DB, _DIP_DB = 25, 1
_RATE_HZ, _LOWEST_HZ = 8000, 300  # below this, nasals and glides are as strong as vowels, and hide the dips
_SOURCE, _CHECKED = "after de Jong and Wempe 2009", "sentences of known length"


class Timing(Family):
    """Speech rate, articulation rate, and the number and length of pauses.

    A syllable is a voiced peak of the intensity in 300-4,000 Hz, with a dip of 1 dB on each side. A pause lasts 0.25 s
    or more, and lies 30 dB under the voice. Silence before and after the speech does not count. With no pitch, the
    syllables and the rates are NaN.

    Parameters
    ----------
    pitch_floor, pitch_ceiling : float, optional
        The pitch range in hertz, as in `Acoustic`.

    Examples
    --------
    >>> syllable = vp.datasets.synthesize(duration=0.25).recording.samples * np.hanning(4000)
    >>> speech = vp.Recording(np.concatenate([syllable, syllable, np.zeros(8000), syllable]), 16000)
    >>> Timing().transform([speech]).filter(like="count").iloc[0].to_dict()
    {'timing_syllables_count': 3.0, 'timing_pauses_count': 1.0}
    """

    name = "timing"
    limit = DEMANDING

    def __init__(self, *, pitch_floor: float | None = None, pitch_ceiling: float | None = None) -> None:
        self.pitch_floor = pitch_floor
        self.pitch_ceiling = pitch_ceiling

    def validate(self) -> None:
        pitch_settings(self.pitch_floor, self.pitch_ceiling)

    def features(self) -> list[Feature]:
        known = "signals with known truth"
        return [
            Feature("syllables_count", "", "Syllable nuclei: voiced peaks of intensity", _SOURCE, _CHECKED),
            Feature("speech_rate_per_s", "1/s", "Syllables over the time, pauses included", _SOURCE, known),
            Feature("articulation_rate_per_s", "1/s", "Syllables over the time less pauses", _SOURCE, known),
            Feature("pauses_count", "", "Pauses of 0.25 s or more", "usual definition", known),
            Feature("pause_time_s", "s", "Total length of the pauses", "usual definition", known),
            Feature("longest_pause_s", "s", "Length of the longest pause", "usual definition", known),
            Feature("pause_share_pct", "%", "Share of the time that is pauses", "usual definition", known),
        ]

    def measure(self, analysis: Analysis) -> dict[str, float]:
        settings, n_syllables = pitch_settings(self.pitch_floor, self.pitch_ceiling), np.nan
        if analysis.check_voicing(settings):
            times, f0 = analysis.pitch(settings)
            peaks = _intensity_peaks(*analysis.at_rate(_RATE_HZ))
            n_syllables = float(np.sum(np.interp(peaks, times, np.isfinite(f0)) > 0))
        return timing_of(n_syllables, [between_pauses(analysis.samples, analysis.sample_rate)])


def between_pauses(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """The start and end in seconds of each stretch of speech between pauses; the whole, if none stands out."""
    sounds = find_sounds(samples, sample_rate, range_db=SPEECH_RANGE_DB, min_pause=PAUSE_S)
    return sounds if len(sounds) else np.array([[0, len(samples) / sample_rate]])


def timing_of(n_syllables: float, passages: Sequence[np.ndarray]) -> dict[str, float]:
    """The family's values for some passages, each given as its stretches. Time between passages does not count."""
    gaps = np.concatenate([stretches[1:, 0] - stretches[:-1, 1] for stretches in passages])
    pauses = gaps[gaps.round(2) >= PAUSE_S]
    seconds = sum(stretches[-1, 1] - stretches[0, 0] for stretches in passages)
    return {
        "syllables_count": n_syllables,
        "speech_rate_per_s": float(n_syllables / seconds),
        "articulation_rate_per_s": float(n_syllables / (seconds - pauses.sum())),
        "pauses_count": float(len(pauses)),
        "pause_time_s": float(pauses.sum()),
        "longest_pause_s": float(pauses.max(initial=0)),
        "pause_share_pct": float(100 * pauses.sum() / seconds),
    }


def _intensity_peaks(samples: np.ndarray, sample_rate: int) -> np.ndarray:
    """Their times in seconds."""
    vowel_band = band_pass(samples, sample_rate, low=_LOWEST_HZ, high=None)
    power = 10 ** (frame_levels(vowel_band, sample_rate, _FRAME_S) / 10)
    window = signal.windows.hann(_WINDOW_FRAMES)
    levels = decibels(np.convolve(power, window / window.sum(), mode="same"))
    lowest = np.quantile(levels, 0.99) - _NUCLEUS_RANGE_DB
    peaks, _ = signal.find_peaks(levels, height=lowest, prominence=_DIP_DB)
    return (peaks + 0.5) * round(_FRAME_S * sample_rate) / sample_rate
