"""The glottal source: polarity, closure instants, flow, and the shape of its pulses."""

from typing import NamedTuple

import numpy as np

from voicepath.audio import Recording
from voicepath.audio.inputs import as_recordings
from voicepath.audio.signals import blocks
from voicepath.dsp.closures import RATE_HZ, Excitation, find_excitation
from voicepath.dsp.cycles import MEASURES, cycle_measures
from voicepath.dsp.inverse_filtering import iaif, integrate, qcp
from voicepath.dsp.summaries import WORDS, summarize
from voicepath.engines.praat import PitchSettings
from voicepath.errors import check_choice
from voicepath.extraction.analysis import Analysis, pitch_settings
from voicepath.extraction.family import Family, Feature
from voicepath.extraction.limits import DEMANDING
from voicepath.files import PathLike

METHODS = ("qcp", "iaif")
MIN_CYCLES = 5
_STATISTICS = ("mean", "median", "sd")
_MEANINGS = {  # name: the unit, the meaning, the source
    "naq": ("", "the normalised amplitude quotient: flow amplitude / (steepest fall x period)", "Alku et al. 2002"),
    "qoq": ("", "the share of the period with flow above half its amplitude", "usual definition"),
    "oq": ("", "the share of the period with flow above a tenth of its amplitude", "usual definition"),
    "clq": ("", "the share of the period from peak flow down to that tenth", "usual definition"),
    "sq": ("", "the opening time over the closing time, at that tenth", "usual definition"),
    "h1h2": ("dB", "the first harmonic of the flow (not its derivative) over the second", "usual definition"),
    "hrf": (
        "dB",
        "the summed amplitude of the flow's higher harmonics, to 3.4 kHz, over the first",
        "usual definition",
    ),
    "psp": ("", "the parabolic spectral parameter: 1 for constant flow, less for short pulses", "Alku et al. 1997"),
    "mdq": ("", "the maxima dispersion quotient: 0 for an abrupt closure", "Kane and Gobl 2013"),
}


class GlottalFlow(NamedTuple):
    """The flow and its derivative in arbitrary units at `sample_rate`, the closures in seconds, and the polarity."""

    flow: np.ndarray
    derivative: np.ndarray
    sample_rate: int
    closures: np.ndarray
    polarity: int


def detect_polarity(recording: Recording | PathLike) -> int:
    """Whether a recording is inverted, from the skewness of its excitation (after Drugman 2013).

    Parameters
    ----------
    recording : Recording or path
        The voice.

    Returns
    -------
    int
        +1 if it has the polarity of the pressure at the lips, and -1 if it is inverted. With no pitch, it is +1.

    Examples
    --------
    >>> detect_polarity(voice), detect_polarity(vp.Recording(-voice.samples, voice.sample_rate))
    (1, -1)
    """
    return _excitation(Analysis(as_recordings([recording])[0]), pitch_settings()).polarity


def glottal_closures(
    recording: Recording | PathLike, *, pitch_floor: float | None = None, pitch_ceiling: float | None = None
) -> np.ndarray:
    """The glottal closure instants, as they reach the microphone.

    Parameters
    ----------
    recording : Recording or path
        The voice, of either polarity.
    pitch_floor, pitch_ceiling : float, optional
        The pitch range in hertz, as in `Acoustic`.

    Returns
    -------
    ndarray of shape (closures,)
        In seconds. Empty if there is no pitch.

    Examples
    --------
    >>> closures = glottal_closures(vp.datasets.synthesize(f0=100).recording)
    >>> closures[(closures > 0.495) & (closures < 0.525)].round(3).tolist()
    [0.5, 0.51, 0.52]
    """
    settings = pitch_settings(pitch_floor, pitch_ceiling)
    return _excitation(Analysis(as_recordings([recording])[0]), settings).closures / RATE_HZ


def glottal_flow(
    recording: Recording | PathLike,
    method: str = "qcp",
    *,
    pitch_floor: float | None = None,
    pitch_ceiling: float | None = None,
) -> GlottalFlow:
    """Estimate the glottal flow by inverse filtering. It has a meaning only where there are closures.

    Parameters
    ----------
    recording : Recording or path
        The voice, of either polarity.
    method : {"qcp", "iaif"}, default "qcp"
        Quasi-closed-phase analysis (Airaksinen et al. 2014), or iterative adaptive inverse filtering (Alku 1992).
    pitch_floor, pitch_ceiling : float, optional
        The pitch range in hertz, as in `Acoustic`.

    Returns
    -------
    GlottalFlow
        `flow` and its `derivative` in arbitrary units at `sample_rate`, which is 8,000 Hz; the `closures` in seconds;
        and the recording's `polarity`, +1 or -1.

    Examples
    --------
    >>> truth = vp.datasets.synthesize(sample_rate=8000)
    >>> source = glottal_flow(truth.recording)
    >>> bool(np.corrcoef(source.flow, truth.flow)[0, 1] > 0.9)
    True
    """
    check_choice("method", method, METHODS)
    excitation = _excitation(Analysis(as_recordings([recording])[0]), pitch_settings(pitch_floor, pitch_ceiling))
    derivative = _derivative(excitation, method)
    return GlottalFlow(integrate(derivative), derivative, RATE_HZ, excitation.closures / RATE_HZ, excitation.polarity)


class Glottal(Family):
    """The shape of the glottal pulse, over the cycles of a vowel or of the voiced parts of speech.

    Polarity does not matter; a recorder that distorts the phase of low frequencies does, so compare recordings from one
    set-up. With no pitch, or under five whole cycles, every measure is NaN.

    Parameters
    ----------
    method : {"qcp", "iaif"}, default "qcp"
        The inverse filtering, as in `glottal_flow`.
    pitch_floor, pitch_ceiling : float, optional
        The pitch range in hertz, as in `Acoustic`.

    Examples
    --------
    >>> pressed, breathy = vp.datasets.synthesize(rd=0.8), vp.datasets.synthesize(rd=2)
    >>> round(pressed.naq, 1), round(breathy.naq, 1)
    (0.1, 0.2)
    >>> Glottal().transform([pressed.recording, breathy.recording])["glottal_naq_median"].round(1).tolist()
    [0.1, 0.2]
    """

    version = 2
    name = "glottal"
    limit = DEMANDING

    def __init__(
        self, method: str = "qcp", *, pitch_floor: float | None = None, pitch_ceiling: float | None = None
    ) -> None:
        self.method = method
        self.pitch_floor = pitch_floor
        self.pitch_ceiling = pitch_ceiling

    def validate(self) -> None:
        check_choice("method", self.method, METHODS)
        pitch_settings(self.pitch_floor, self.pitch_ceiling)

    def features(self) -> list[Feature]:
        return [
            Feature(f"{name}_{stat}{'_db' if unit else ''}", unit, f"{WORDS[stat]} of {meaning}", source, "known flow")
            for name in MEASURES
            for unit, meaning, source in [_MEANINGS[name]]
            for stat in _STATISTICS
        ]

    def measure(self, analysis: Analysis) -> np.ndarray | dict[str, float]:
        settings = pitch_settings(self.pitch_floor, self.pitch_ceiling)
        if not analysis.check_voicing(settings):
            return {}
        excitation = analysis.shared(_excitation, settings)
        starts, stops = excitation.closures[:-1], excitation.closures[1:]
        expected = excitation.periods[1:]
        whole = (np.abs((stops - starts) / expected - 1) < 0.25) & (stops + expected < len(excitation.speech))
        if whole.sum() < MIN_CYCLES:
            analysis.note("too few glottal cycles")
            return {}
        starts, stops = starts[whole], stops[whole]
        derivative = _derivative(excitation, self.method)
        residual = np.diff(derivative, prepend=0)
        with np.errstate(divide="ignore", invalid="ignore"):  # a cycle with no pulse gives NaN, and is left out
            parts = [cycle_measures(derivative, residual, starts[b], stops[b]) for b in blocks(len(starts), 2048)]
        return np.array([summarize(column, statistic) for column in np.vstack(parts).T for statistic in _STATISTICS])


def _excitation(analysis: Analysis, settings: PitchSettings) -> Excitation:
    pitch = analysis.pitch(settings)
    return find_excitation(analysis.at_rate(RATE_HZ)[0], pitch, analysis.settle(settings).ceiling)


def _derivative(excitation: Excitation, method: str) -> np.ndarray:
    return qcp(excitation.speech, excitation.closures) if method == "qcp" else iaif(excitation.speech)
