"""openSMILE's ComParE and eGeMAPS sets. Its licence is for research only, and covers what is made with them too."""

import re
from functools import cache
from typing import ClassVar

import numpy as np
import pandas as pd

from voicepath.engines import smile
from voicepath.extraction.analysis import NO_PITCH, Analysis
from voicepath.extraction.family import Family, Feature, check_analysis_rate
from voicepath.extraction.limits import OPENSMILE

_DESCRIPTOR_FAMILIES = {  # the first pattern that matches
    "rasta": "audSpec_Rfilt",
    "mfcc": "mfcc",
    "voicing": "F0final|F0semitone|voicing|[vV]oicedSegment",
    "voice_quality": "jitter|shimmer|HNR|logRelF0-H1",
    "formant": r"F[123]\D",
    "energy": "audspec|RMSenergy|zcr|loudness|SoundLevel",
    "spectral": "",
}
# A V at the end marks a descriptor of voiced frames, and UV one of unvoiced frames.
_NEEDS_PITCH = re.compile(r"^(F[0-3]|jitter|shimmer|logHNR|HNR|logRelF0|slopeV)|(?<!U)V$|VoicedSegmentLength")


class _SmileFamily(Family):
    limit = OPENSMILE
    engines = ("opensmile",)
    feature_set: ClassVar[str]
    pitch_ceiling: ClassVar[int]

    def __init__(self, *, sample_rate: int | None = 16000, keep_zeros: bool = False) -> None:
        self.sample_rate = sample_rate
        self.keep_zeros = keep_zeros

    def validate(self) -> None:
        check_analysis_rate(self.sample_rate)

    def features(self) -> list[Feature]:
        return _features(self.feature_set)

    def describe(self) -> pd.DataFrame:
        """What each column is made of.

        Returns
        -------
        DataFrame
            A row under each column's name, with `opensmile_name`, `descriptor`, `descriptor_family`, `delta` and
            `functional`.
        """
        rows = [_parts(name) for name in smile.names(self.feature_set)]
        columns = ["opensmile_name", "descriptor", "descriptor_family", "delta", "functional"]
        return pd.DataFrame(rows, index=self.get_feature_names_out(), columns=columns)

    def measure(self, analysis: Analysis) -> np.ndarray:
        samples, rate = analysis.at_rate(self.sample_rate)
        values = smile.functionals(samples, analysis.offset, rate, self.feature_set)  # openSMILE keeps a DC offset
        mean_f0, need_pitch = _pitch_columns(self.feature_set)
        if values[mean_f0] == 0:
            analysis.doubt(f"{NO_PITCH} by openSMILE")
            return values if self.keep_zeros else np.where(need_pitch, np.nan, values)
        if analysis.register().f0 > self.pitch_ceiling:
            analysis.doubt(f"openSMILE seeks F0 up to {self.pitch_ceiling} Hz, and this voice is higher")
        return values


class ComParE(_SmileFamily):
    """openSMILE's 6,373 ComParE 2016 functionals. Its licence is for research only.

    Parameters
    ----------
    sample_rate : int or None, default 16000
        The analysis rate in hertz. None is the recording's own.
    keep_zeros : bool, default False
        In a voice with no pitch, the measures that need one are NaN, or with this the zeros that openSMILE gives.

    Examples
    --------
    >>> table = ComParE().transform([voice])
    >>> table.shape, round(table.loc[0, "compare_F0final_sma_quartile2"])
    ((1, 6373), 120)
    """

    version = 2
    name = "compare"
    feature_set = "ComParE_2016"
    pitch_ceiling = 620


class EGeMAPS(_SmileFamily):
    """openSMILE's 88 eGeMAPS v02 functionals. Its licence is for research only.

    Parameters
    ----------
    sample_rate : int or None, default 16000
        The analysis rate in hertz. None is the recording's own.
    keep_zeros : bool, default False
        In a voice with no pitch, the measures that need one are NaN, or with this the zeros that openSMILE gives.

    Examples
    --------
    >>> table = EGeMAPS().transform([voice])
    >>> semitones = table.loc[0, "egemaps_F0semitoneFrom27_5Hz_sma3nz_percentile50_0"]
    >>> table.shape, round(27.5 * 2 ** (semitones / 12))
    ((1, 88), 120)
    """

    version = 2
    name = "egemaps"
    feature_set = "eGeMAPSv02"
    pitch_ceiling = 1000


def _parts(name: str) -> tuple[str, str, str, bool, str]:
    if match := re.fullmatch(r"(.+)_sma(?:3|3nz)?(_de)?(\[\d+\])?_(.+)", name):
        stem, delta, band, functional = match.groups("")
        descriptor = stem + band
    else:
        descriptor, delta, functional = name, "", "value"
    family = next(family for family, pattern in _DESCRIPTOR_FAMILIES.items() if re.search(pattern, descriptor))
    return name, descriptor, family, bool(delta), functional


@cache
def _pitch_columns(feature_set: str) -> tuple[int, np.ndarray]:
    """The position of mean F0, and which columns mean nothing without a pitch."""
    names = smile.names(feature_set)
    mean_f0 = next(position for position, name in enumerate(names) if re.fullmatch(r"F0.*sma(3nz)?_amean", name))
    return mean_f0, np.array([bool(_NEEDS_PITCH.search(_parts(name)[1])) for name in names])


@cache
def _features(feature_set: str) -> list[Feature]:
    return [
        Feature(
            re.sub(r"[\W_]+", "_", name),
            "",
            f"{functional} of {'the delta of ' * delta}{descriptor}",
            "openSMILE",
            "openSMILE",
        )
        for name, descriptor, _, delta, functional in map(_parts, smile.names(feature_set))
    ]
