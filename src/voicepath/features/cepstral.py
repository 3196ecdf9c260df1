"""Cepstral coefficients, summarised over time."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from voicepath.dsp.prediction import lpc, lpc_cepstra
from voicepath.dsp.spectra import cepstral_coefficients, filterbank, with_deltas
from voicepath.dsp.summaries import WORDS
from voicepath.errors import check_choice, check_range
from voicepath.extraction.analysis import Analysis, check_frames
from voicepath.extraction.family import Family, Feature, check_analysis_rate

_KINDS = {  # the first coefficient's number, the source, the reference
    "mfcc": (0, "Davis and Mermelstein 1980", "librosa"),
    "lfcc": (0, "Davis and Mermelstein 1980", "signals with known truth"),
    "lpcc": (1, "Atal 1974", "signals with known truth"),
}
_ORDERS = {"": "", "_delta": "the first delta of ", "_delta2": "the second delta of "}


class Cepstral(Family):
    """The mean and SD of cepstral coefficients and of their first and second deltas.

    The deltas need nine frames; a shorter recording gets NaN.

    Parameters
    ----------
    kinds : sequence of {"mfcc", "lfcc", "lpcc"}, default ("mfcc",)
        From a mel filterbank, a linear one, or linear prediction. Coefficient 0 of the first two follows the
        recording's level. LPCC count from 1.
    n_coefficients : int, default 13
        How many of each kind.
    n_bands : int, default 40
        The size of the filterbank for MFCC and LFCC.
    frame_length, frame_step : float, default 0.025 and 0.01
        In seconds.
    sample_rate : int or None, default 16000
        The analysis rate in hertz. None is the recording's own.

    Examples
    --------
    The level moves coefficient 0 alone:

    >>> table = Cepstral().transform([voice, vp.Recording(voice.samples / 2, 16000)])
    >>> table.shape
    (2, 78)
    >>> table.columns[table.diff().abs().max() > 0.01].tolist()
    ['cepstral_mfcc0_mean']
    """

    name = "cepstral"

    def __init__(
        self,
        kinds: Sequence[str] = ("mfcc",),
        *,
        n_coefficients: int = 13,
        n_bands: int = 40,
        frame_length: float = 0.025,
        frame_step: float = 0.01,
        sample_rate: int | None = 16000,
    ) -> None:
        self.kinds = kinds
        self.n_coefficients = n_coefficients
        self.n_bands = n_bands
        self.frame_length = frame_length
        self.frame_step = frame_step
        self.sample_rate = sample_rate

    def validate(self) -> None:
        if isinstance(self.kinds, str) or not 0 < len(self.kinds) == len(set(self.kinds)):
            raise ValueError(f"kinds must be a list of different names, such as ['mfcc', 'lpcc']; got {self.kinds!r}.")
        check_frames(self.frame_length, self.frame_step)
        check_analysis_rate(self.sample_rate)
        check_range("n_bands", self.n_bands, 2, 256, whole=True)
        check_range("n_coefficients", self.n_coefficients, 1, self.n_bands, whole=True)
        for kind in self.kinds:
            check_choice("kind of coefficient", kind, _KINDS)
            if self.sample_rate and kind != "lpcc":
                filterbank(self.sample_rate, round(self.frame_length * self.sample_rate), self.n_bands, _scale(kind))

    def features(self) -> list[Feature]:
        return _features(tuple(self.kinds), self.n_coefficients)

    def measure(self, analysis: Analysis) -> np.ndarray:
        series = np.hstack([with_deltas(self._coefficients(analysis, kind)) for kind in self.kinds])
        return np.column_stack([series.mean(axis=0, dtype=float), series.std(axis=0, dtype=float)]).ravel()

    def _coefficients(self, analysis: Analysis, kind: str) -> np.ndarray:
        spectrogram = analysis.spectrogram(self.sample_rate, self.frame_length, self.frame_step)
        if kind != "lpcc":
            return cepstral_coefficients(spectrogram.bands_db(self.n_bands, _scale(kind)), self.n_coefficients)
        samples, rate = analysis.at_rate(self.sample_rate)
        polynomials = lpc(samples, spectrogram.starts, np.hamming(spectrogram.length), rate // 1000 + 2)
        return lpc_cepstra(polynomials, self.n_coefficients)


def _scale(kind: str) -> str:
    return "mel" if kind == "mfcc" else "linear"


@cache
def _features(kinds: tuple[str, ...], n_coefficients: int) -> list[Feature]:
    return [
        Feature(f"{kind}{n}{order}_{stat}", "", f"{WORDS[stat]} of {of}{kind.upper()} {n}", *_KINDS[kind][1:])
        for kind in kinds
        for order, of in _ORDERS.items()
        for n in range(_KINDS[kind][0], _KINDS[kind][0] + n_coefficients)
        for stat in ("mean", "sd")
    ]
