"""openSMILE's ComParE and eGeMAPS sets. Its licence is for research only, and covers what is made with them too."""

import re
from functools import cache
from typing import ClassVar

import numpy as np
import pandas as pd

from voicepath.features.analysis import Analysis
from voicepath.features.base import Family, Feature, check_analysis_rate
from voicepath.features.engines import smile

_DESCRIPTOR_FAMILIES = {  # the first pattern that matches
    "rasta": "audSpec_Rfilt",
    "mfcc": "mfcc",
    "voicing": "F0final|F0semitone|voicing|[vV]oicedSegment",
    "voice_quality": "jitter|shimmer|HNR|logRelF0-H1",
    "formant": r"F[123]\D",
    "energy": "audspec|RMSenergy|zcr|loudness|SoundLevel",
    "spectral": "",
}


class _SmileFamily(Family):
    engines = ("opensmile",)
    feature_set: ClassVar[str]

    def __init__(self, *, sample_rate: int | None = 16000) -> None:
        self.sample_rate = sample_rate

    def validate(self) -> None:
        check_analysis_rate(self.sample_rate)

    def features(self) -> list[Feature]:
        return _features(self.feature_set)

    def describe(self) -> pd.DataFrame:
        """For each column: `opensmile_name`, `descriptor`, `descriptor_family`, `delta` and `functional`."""
        rows = [_parts(name) for name in smile.names(self.feature_set)]
        columns = ["opensmile_name", "descriptor", "descriptor_family", "delta", "functional"]
        return pd.DataFrame(rows, index=self.get_feature_names_out(), columns=columns)

    def measure(self, analysis: Analysis) -> np.ndarray:
        samples, rate = analysis.at_rate(self.sample_rate)
        return smile.functionals(samples, analysis.offset, rate, self.feature_set)  # openSMILE keeps a DC offset


class ComParE(_SmileFamily):
    """The 6,373 ComParE 2016 functionals, at the analysis rate `sample_rate` (None for the recording's own)."""

    name = "compare"
    feature_set = "ComParE_2016"


class EGeMAPS(_SmileFamily):
    """The 88 eGeMAPS v02 functionals, at the analysis rate `sample_rate` (None for the recording's own)."""

    name = "egemaps"
    feature_set = "eGeMAPSv02"


def _parts(name: str) -> tuple[str, str, str, bool, str]:
    match = re.fullmatch(r"(.+)_sma(?:3|3nz)?(_de)?(\[\d+\])?_(.+)", name)
    descriptor, delta, functional = (
        (match[1] + (match[3] or ""), bool(match[2]), match[4]) if match else (name, False, "value")
    )
    family = next(family for family, pattern in _DESCRIPTOR_FAMILIES.items() if re.search(pattern, descriptor))
    return name, descriptor, family, delta, functional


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
