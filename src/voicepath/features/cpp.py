"""Cepstral peak prominence."""

import numpy as np

from voicepath.dsp.cepstrum import PRESETS, Preset, Prominence, prominence
from voicepath.dsp.summaries import summarize
from voicepath.engines.praat import PitchSettings
from voicepath.errors import check_choice, check_range
from voicepath.extraction.analysis import Analysis, pitch_settings
from voicepath.extraction.family import Family, Feature
from voicepath.extraction.limits import DEMANDING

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
    """Cepstral peak prominence, with smoothing (CPPS) and without, over all frames and over voiced ones.

    Parameters
    ----------
    preset : {"maryn", "praat", "hillenbrand"}, default "maryn"
        They differ by several dB, so a cut-off belongs to its preset.
    voiced : bool, default True
        Whether to give the measures over the frames where Praat finds a pitch. They are NaN if it finds none.
    pitch_floor, pitch_ceiling : float, optional
        Replace the preset's range for the peak, in hertz. The floor sets the frame length to six periods.
    voicing_range : (float, float), optional
        The range of the pitch track, in hertz. The default is `pitch_floor` and `pitch_ceiling` as in `Acoustic`.
    frame_step : float, default 0.002
        In seconds.

    Examples
    --------
    >>> breathy = vp.datasets.synthesize(hnr=5).recording
    >>> clear, noisy = CPP().transform([voice, breathy])["cpp_cpps_db"]
    >>> round(clear - noisy)  # in dB
    6
    """

    version = 2
    name = "cpp"
    limit = DEMANDING

    def __init__(
        self,
        preset: str = "maryn",
        *,
        voiced: bool = True,
        pitch_floor: float | None = None,
        pitch_ceiling: float | None = None,
        voicing_range: tuple[float, float] | None = None,
        frame_step: float = 0.002,
    ) -> None:
        self.preset = preset
        self.voiced = voiced
        self.pitch_floor = pitch_floor
        self.pitch_ceiling = pitch_ceiling
        self.voicing_range = voicing_range
        self.frame_step = frame_step

    def validate(self) -> None:
        check_choice("preset", self.preset, PRESETS)
        check_range("frame_step", self.frame_step, 0.001, 0.01, "s")
        pitch_settings(self._preset().pitch_floor, self._preset().pitch_ceiling)
        if self.voicing_range is not None and np.shape(self.voicing_range) != (2,):
            raise ValueError(f"voicing_range must be a floor and a ceiling in hertz; got {self.voicing_range!r}.")
        self._pitch_settings()

    def features(self) -> list[Feature]:
        return _ALL_FRAMES + _VOICED_FRAMES if self.voiced else _ALL_FRAMES

    def track(self, analysis: Analysis) -> Prominence:
        """The prominence frame by frame.

        Parameters
        ----------
        analysis : Analysis
            The recording.

        Returns
        -------
        times : ndarray of shape (frames,)
            In seconds.
        cpp : ndarray of shape (frames,)
            In dB, before smoothing. It is given for every fifth frame, and is NaN between.
        cpps : ndarray of shape (frames,)
            In dB, after smoothing.
        """
        return analysis.shared(_track, self._preset(), self.frame_step)

    def measure(self, analysis: Analysis) -> dict[str, float]:
        times, cpp, cpps = self.track(analysis)
        values = {"cpps_db": summarize(cpps), "cpps_sd_db": summarize(cpps, "sd"), "cpp_db": summarize(cpp)}
        f0 = analysis.register().f0
        if self.voiced:
            pitch = analysis.pitch(self._pitch_settings())
            f0 = summarize(pitch.f0, "median") if analysis.check_voicing(self._pitch_settings()) else np.nan
            voiced = np.isfinite(pitch.at(times))
            values |= {"cpps_voiced_db": summarize(cpps[voiced]), "cpp_voiced_db": summarize(cpp[voiced])}
        floor, ceiling = self._preset().pitch_floor, self._preset().pitch_ceiling
        if f0 < floor or f0 > ceiling:
            analysis.doubt(f"F0 is outside the CPPS preset's range of {floor:g}-{ceiling:g} Hz, so CPPS is unreliable")
        return values

    def _pitch_settings(self) -> PitchSettings:
        limits = (self.pitch_floor, self.pitch_ceiling) if self.voicing_range is None else self.voicing_range
        return pitch_settings(*limits)

    def _preset(self) -> Preset:
        given = {"pitch_floor": self.pitch_floor, "pitch_ceiling": self.pitch_ceiling}
        return PRESETS[self.preset]._replace(**{k: v for k, v in given.items() if v is not None})  # type: ignore[arg-type]


def _track(analysis: Analysis, preset: Preset, step: float) -> Prominence:
    return prominence(analysis.samples, analysis.sample_rate, preset, step)
