"""Noise in the voice, and tremor."""

import numpy as np

from voicepath.audio.signals import blocks, runs
from voicepath.dsp.noise import MIN_TREMOR_S, gne, normalized_noise_energy, tremor
from voicepath.dsp.sampling import windowed
from voicepath.dsp.summaries import summarize
from voicepath.engines.praat import Pitch
from voicepath.extraction.analysis import Analysis, pitch_settings
from voicepath.extraction.family import Family, Feature
from voicepath.extraction.limits import DEMANDING

_RATE_HZ = 8000
_AMPLITUDE_WINDOW_S = 0.04
_KNOWN = "synthetic voices with known truth"


class Noise(Family):
    """GNE, normalised noise energy, and the tremor of F0 and amplitude in the longest voiced stretch.

    Tremor is NaN without a voiced stretch of 0.75 s. With no pitch, only GNE is given.

    Parameters
    ----------
    pitch_floor, pitch_ceiling : float, optional
        The pitch range in hertz, as in `Acoustic`.

    Examples
    --------
    >>> trembling = vp.datasets.synthesize(tremor=3, tremor_rate=6).recording
    >>> row = Noise().transform([trembling]).iloc[0]
    >>> round(row["noise_f0_tremor_depth_pct"]), round(row["noise_f0_tremor_rate_hz"])
    (3, 6)
    """

    version = 2
    name = "noise"
    limit = DEMANDING

    def __init__(self, *, pitch_floor: float | None = None, pitch_ceiling: float | None = None) -> None:
        self.pitch_floor = pitch_floor
        self.pitch_ceiling = pitch_ceiling

    def validate(self) -> None:
        pitch_settings(self.pitch_floor, self.pitch_ceiling)

    def features(self) -> list[Feature]:
        return [
            Feature("gne", "", "Glottal-to-noise excitation ratio, 0 to 1", "Michaelis et al. 1997", "Praat"),
            Feature(
                "nne_db", "dB", "Noise between harmonics over all energy, 60-3,400 Hz", "Kasuya et al. 1986", _KNOWN
            ),
            Feature(
                "f0_tremor_depth_pct", "%", "Peak deviation of the strongest 2-15 Hz wave in F0", "voicepath", _KNOWN
            ),
            Feature("f0_tremor_rate_hz", "Hz", "Rate of that wave", "voicepath", _KNOWN),
            Feature("amplitude_tremor_depth_pct", "%", "The same deviation in RMS amplitude", "voicepath", _KNOWN),
            Feature("amplitude_tremor_rate_hz", "Hz", "Rate of that wave", "voicepath", _KNOWN),
        ]

    def measure(self, analysis: Analysis) -> dict[str, float]:
        values = {"gne": gne(analysis.samples, analysis.sample_rate)}
        settings = pitch_settings(self.pitch_floor, self.pitch_ceiling)
        if not analysis.check_voicing(settings):
            return values
        pitch = analysis.pitch(settings)
        values["nne_db"] = summarize(normalized_noise_energy(*analysis.at_rate(_RATE_HZ), *pitch))
        return values | _tremors(analysis, pitch)


def _tremors(analysis: Analysis, pitch: Pitch) -> dict[str, float]:
    longest = slice(*max(runs(np.isfinite(pitch.f0)), key=lambda run: run[1] - run[0]))
    times = pitch.times[longest]
    if times[-1] - times[0] < MIN_TREMOR_S:
        analysis.note(f"no voiced stretch of {MIN_TREMOR_S} s to measure tremor in")
        return {}
    samples, rate = analysis.at_rate(_RATE_HZ)
    window = np.sqrt(np.hanning(round(_AMPLITUDE_WINDOW_S * rate)))
    starts = np.round(times * rate - len(window) / 2).astype(np.int64)
    parts = (windowed(samples, starts[block], window, len(window), True) for block in blocks(len(starts), 1024))
    amplitude = np.concatenate([np.linalg.norm(part, axis=1) for part in parts])
    values = {}
    for name, contour in (("f0", pitch.f0[longest]), ("amplitude", amplitude)):
        values[f"{name}_tremor_depth_pct"], values[f"{name}_tremor_rate_hz"] = tremor(contour, times[1] - times[0])
    return values
