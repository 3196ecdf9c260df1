"""The measures of a clinical voice report, equal to Praat's."""

from functools import cache

import numpy as np

from voicepath.audio import Recording
from voicepath.audio.activity import loud_level
from voicepath.audio.inputs import as_recordings
from voicepath.audio.signals import frame_levels
from voicepath.dsp.formants import formants
from voicepath.dsp.harmonicity import harmonicity
from voicepath.dsp.summaries import summarize
from voicepath.engines.praat import Pitch, PitchSettings
from voicepath.errors import check_range
from voicepath.extraction.analysis import Analysis, check_frames, pitch_settings
from voicepath.extraction.family import Family, Feature
from voicepath.extraction.limits import DEMANDING
from voicepath.files import PathLike

_F0 = {"mean": "Mean", "sd": "SD", "median": "Median", "min": "Minimum", "max": "Maximum"}
_JITTERS = {  # in the order of the adapter's JITTERS: the factor to the unit, the unit, the meaning
    "jitter_local_pct": (100, "%", "Mean difference between consecutive periods, over the mean period"),
    "jitter_absolute_us": (1e6, "µs", "Mean difference between consecutive periods"),
    "jitter_rap_pct": (100, "%", "Mean difference of a period from the mean of three"),
    "jitter_ppq5_pct": (100, "%", "Mean difference of a period from the mean of five"),
    "jitter_ddp_pct": (100, "%", "Mean second difference of the periods; three times RAP"),
}
_SHIMMERS = {
    "shimmer_local_pct": (100, "%", "Mean difference between consecutive amplitudes, over the mean amplitude"),
    "shimmer_local_db": (1, "dB", "Mean level difference between consecutive periods"),
    "shimmer_apq3_pct": (100, "%", "Mean difference of an amplitude from the mean of three"),
    "shimmer_apq5_pct": (100, "%", "Mean difference of an amplitude from the mean of five"),
    "shimmer_apq11_pct": (100, "%", "Mean difference of an amplitude from the mean of eleven"),
    "shimmer_dda_pct": (100, "%", "Mean second difference of the amplitudes; three times APQ3"),
}
_PERTURBATIONS = _JITTERS | _SHIMMERS
_BREAK_PERIODS = 1.25  # a gap between pulses of this many longest periods is a voice break
_INTENSITY_FRAME_S, _INTENSITY_RANGE_DB = 0.04, 30


class Acoustic(Family):
    """F0, jitter, shimmer, HNR, voice breaks, intensity variation and formants, at the recording's own rate.

    In a voice with no pitch, F0, jitter, shimmer and voice breaks are NaN. Shimmer is Praat's, so MDVP norms do not
    apply.

    Parameters
    ----------
    pitch_floor, pitch_ceiling : float, optional
        The pitch range in hertz. With neither, it is 75-600 Hz unless the voice lies outside that; see `pitch_range`.
        With one, the other is 75 or 600.
    pitch_method : {"ac", "cc"}, default "ac"
        "ac" equals a Praat script that calls "To Pitch" and "To Harmonicity (cc)". "cc" equals Praat's Voice report.
    frame_step : float, optional
        The step of the pitch and HNR tracks in seconds. The default is Praat's.
    frame_length : float, default 0.025
        The effective length of the formant window in seconds.
    formant_ceiling : int, default 5500
        The highest formant in hertz.

    Examples
    --------
    >>> vowel = vp.datasets.synthesize(f0=200, jitter=1).recording
    >>> row = Acoustic().transform([vowel]).iloc[0]
    >>> round(row["acoustic_f0_mean_hz"]), round(row["acoustic_jitter_local_pct"])
    (200, 1)
    """

    version = 2
    name = "acoustic"
    limit = DEMANDING

    def __init__(
        self,
        *,
        pitch_floor: float | None = None,
        pitch_ceiling: float | None = None,
        pitch_method: str = "ac",
        frame_step: float | None = None,
        frame_length: float = 0.025,
        formant_ceiling: int = 5500,
    ) -> None:
        self.pitch_floor = pitch_floor
        self.pitch_ceiling = pitch_ceiling
        self.pitch_method = pitch_method
        self.frame_step = frame_step
        self.frame_length = frame_length
        self.formant_ceiling = formant_ceiling

    def validate(self) -> None:
        self.pitch_settings()
        check_frames(self.frame_length, self.frame_step or 0.01)
        check_range("formant_ceiling", self.formant_ceiling, 3000, 10000, "Hz", whole=True)

    def features(self) -> list[Feature]:
        return _features()

    def measure(self, analysis: Analysis) -> dict[str, float]:
        settings = analysis.settle(self.pitch_settings())
        pitch, report = analysis.pitch(settings), analysis.voice_report(settings)
        values = {f"f0_{statistic}_hz": value for statistic, value in zip(_F0, report.f0, strict=True)}
        for (name, (factor, *_)), value in zip(_PERTURBATIONS.items(), report.jitters + report.shimmers, strict=True):
            values[name] = factor * value
        if analysis.check_voicing(settings) and np.isnan(list(values.values())).any():
            analysis.note("too few regular periods for some jitter and shimmer measures")

        if len(report.pulses) > 1:
            gaps = np.diff(report.pulses)
            breaks = gaps[gaps > _BREAK_PERIODS / settings.floor]
            values |= {"voice_breaks_count": len(breaks), "voice_breaks_pct": 100 * breaks.sum() / analysis.duration}
        samples, rate = analysis.samples, analysis.sample_rate
        hnr, unvoiced_share = report.hnr, report.unvoiced_share
        if hnr is None or unvoiced_share is None:
            hnr = harmonicity(samples, rate, pitch_floor=settings.floor, step=self.frame_step or 0.01)[1]
            unvoiced_share = float(np.isnan(pitch.f0).mean())
        levels = frame_levels(samples, rate, _INTENSITY_FRAME_S)
        return values | {
            "unvoiced_pct": 100 * unvoiced_share,
            "hnr_db": summarize(hnr),
            "hnr_sd_db": summarize(hnr, "sd"),
            "intensity_sd_db": summarize(levels[levels > loud_level(levels) - _INTENSITY_RANGE_DB], "sd"),
            **self._formants(analysis, pitch),
        }

    def pitch_settings(self) -> PitchSettings:
        """How this family tracks the pitch.

        Returns
        -------
        PitchSettings
            What `Analysis.pitch` takes.
        """
        return pitch_settings(self.pitch_floor, self.pitch_ceiling, self.frame_step, self.pitch_method)

    def _formants(self, analysis: Analysis, pitch: Pitch) -> dict[str, float]:
        track = formants(analysis.samples, analysis.sample_rate, ceiling=self.formant_ceiling, window=self.frame_length)
        voiced = np.isfinite(pitch.at(track.times))
        values = {}
        for n, frequency, bandwidth in zip(range(1, 5), track.frequencies.T, track.bandwidths.T, strict=False):
            values[f"f{n}_mean_hz"] = summarize(frequency)
            values[f"f{n}_sd_hz"] = summarize(frequency, "sd")
            values[f"f{n}_voiced_mean_hz"] = summarize(frequency[voiced])
            values[f"f{n}_bandwidth_hz"] = summarize(bandwidth, "median")
        return values


def pitch_range(recording: Recording | PathLike) -> tuple[float, float]:
    """The range in which the pitch of a recording is sought, unless another is set.

    Parameters
    ----------
    recording : Recording or path
        The voice.

    Returns
    -------
    floor, ceiling : float
        In hertz: 75 and 600; or 40 and 300 for a voice below that; or 75 and 1,200 for one above.

    Examples
    --------
    >>> from voicepath.datasets import synthesize
    >>> pitch_range(synthesize(f0=60).recording)
    (40.0, 300.0)
    """
    settings = Analysis(as_recordings([recording])[0]).settle(pitch_settings())
    return settings.floor, settings.ceiling


@cache
def _features() -> list[Feature]:
    praat, known = ("Praat", "Praat"), ("voicepath", "signals with known truth")
    features = [
        Feature(f"f0_{name}_hz", "Hz", f"{word} of F0 over voiced frames", *praat) for name, word in _F0.items()
    ]
    features += [Feature(name, unit, meaning, *praat) for name, (_, unit, meaning) in _PERTURBATIONS.items()]
    features += [
        Feature("hnr_db", "dB", "Mean harmonics-to-noise ratio, by cross-correlation", "Boersma 1993", "Praat"),
        Feature("hnr_sd_db", "dB", "SD of the harmonics-to-noise ratio over frames", "Boersma 1993", "Praat"),
        Feature("voice_breaks_count", "count", "Gaps between pulses longer than 1.25 / the pitch floor", *praat),
        Feature("voice_breaks_pct", "%", "Share of the recording that those gaps take", *praat),
        Feature("unvoiced_pct", "%", "Share of pitch frames that are unvoiced", *praat),
        Feature("intensity_sd_db", "dB", "SD of the level of 40 ms frames within 30 dB of the loud ones", *known),
    ]
    for n in range(1, 5):
        features += [
            Feature(f"f{n}_mean_hz", "Hz", f"Mean of formant {n} over all frames (Burg)", *praat),
            Feature(f"f{n}_sd_hz", "Hz", f"SD of formant {n} over all frames", *praat),
            Feature(f"f{n}_voiced_mean_hz", "Hz", f"Mean of formant {n} over voiced frames", "Praat", known[1]),
            Feature(f"f{n}_bandwidth_hz", "Hz", f"Median bandwidth of formant {n} over all frames", *praat),
        ]
    return features
