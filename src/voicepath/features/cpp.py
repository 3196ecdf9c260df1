"""Cepstral peak prominence."""

import numpy as np

from voicepath.errors import check_choice, check_range
from voicepath.features.analysis import NO_PITCH, Analysis, pitch_settings
from voicepath.features.base import Family, Feature
from voicepath.features.dsp.cepstrum import PRESETS, Preset, Prominence, prominence
from voicepath.features.dsp.summaries import summarize
from voicepath.features.engines.praat import PitchSettings

_SOURCE = "Hillenbrand and Houde 1996"
_ALL_FRAMES = [
    Feature("cpps_db", "dB", "Smoothed cepstral peak prominence, mean over all frames", _SOURCE, "Praat"),
    Feature("cpps_sd_db", "dB", "SD of the smoothed prominence over all frames", _SOURCE, "signals with known truth"),
    Feature("cpp_db", "dB", "Prominence without smoothing, mean over all frames", _SOURCE, "Praat"),
]
_VOICED_FRAMES = [
    Feature(
        "cpps_voiced_db", "dB", "Smoothed prominence, mean over voiced frames", _SOURCE, "signals with known truth"
    ),
    Feature(
        "cpp_voiced_db", "dB", "Unsmoothed prominence, mean over voiced frames", _SOURCE, "signals with known truth"
    ),
]


class CPP(Family):
    """CPP and CPPS over all frames and, unless `voiced` is False, over the frames where Praat finds a pitch.

    `preset` is "maryn", "praat" or "hillenbrand"; they differ by several dB, so a cut-off belongs to its preset.
    `pitch_floor` and `pitch_ceiling` (Hz) replace the preset's range for the peak, and the floor sets the frame length
    to six periods. `frame_step` is in seconds.
    """

    name = "cpp"

    def __init__(
        self,
        preset: str = "maryn",
        *,
        voiced: bool = True,
        pitch_floor: float | None = None,
        pitch_ceiling: float | None = None,
        frame_step: float = 0.002,
    ) -> None:
        self.preset = preset
        self.voiced = voiced
        self.pitch_floor = pitch_floor
        self.pitch_ceiling = pitch_ceiling
        self.frame_step = frame_step

    def validate(self) -> None:
        check_choice("preset", self.preset, PRESETS)
        check_range("frame_step", self.frame_step, 0.001, 0.01, "s")
        pitch_settings(self._preset().pitch_floor, self._preset().pitch_ceiling)

    def features(self) -> list[Feature]:
        return _ALL_FRAMES + _VOICED_FRAMES if self.voiced else _ALL_FRAMES

    def track(self, analysis: Analysis) -> Prominence:
        """The prominence frame by frame."""
        return analysis.shared(_track, self._preset(), self.frame_step)

    def measure(self, analysis: Analysis) -> dict[str, float]:
        times, cpp, cpps = self.track(analysis)
        values = {"cpps_db": summarize(cpps), "cpps_sd_db": summarize(cpps, "sd"), "cpp_db": summarize(cpp)}
        if not self.voiced:
            return values
        usual = PitchSettings()
        settings = PitchSettings(self.pitch_floor or usual.floor, self.pitch_ceiling or usual.ceiling)
        voiced = np.isfinite(analysis.pitch(settings).at(times))
        if not voiced.any():
            analysis.note(NO_PITCH)
        return values | {"cpps_voiced_db": summarize(cpps[voiced]), "cpp_voiced_db": summarize(cpp[voiced])}

    def _preset(self) -> Preset:
        given = {"pitch_floor": self.pitch_floor, "pitch_ceiling": self.pitch_ceiling}
        return PRESETS[self.preset]._replace(**{k: v for k, v in given.items() if v is not None})  # type: ignore[arg-type]


def _track(analysis: Analysis, preset: Preset, step: float) -> Prominence:
    return prominence(analysis.samples, analysis.sample_rate, preset, step)
