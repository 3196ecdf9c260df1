"""A plain function as a family."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from voicepath.datasets.synthesis import synthesize
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.family import Family, Feature

Measure = Callable[[np.ndarray, int], Any]


class FunctionFamily(Family):
    """A family made from a function. A list of families takes the function itself, and makes this of it.

    The columns begin with the function's name. It is first called on a synthetic vowel, to learn the names of its
    values.

    Parameters
    ----------
    function : callable
        It takes the samples, less their mean, and their rate in hertz. It returns a number, or a dict of numbers by
        name. What it cannot measure is NaN, or is left out of the dict.

    Examples
    --------
    >>> def crest(samples, sample_rate):
    ...     return {"factor": np.abs(samples).max() / samples.std()}
    >>> list(vp.features.FeatureExtractor([crest]).transform([voice]))
    ['crest_factor']
    """

    def __init__(self, function: Measure) -> None:
        self.function = function

    @property
    def name(self) -> str:  # type: ignore[override]
        """The function's name, in the characters that a column may have."""
        return re.sub(r"\W", "", getattr(self.function, "__name__", "function"), flags=re.ASCII)

    def features(self) -> list[Feature]:
        return list(map(Feature, _names_of(self.function)))

    def measure(self, analysis: Analysis) -> Mapping[str, float]:
        return _call(self.function, analysis.samples, analysis.sample_rate)


@lru_cache(maxsize=64)
def _names_of(function: Measure) -> tuple[str, ...]:
    vowel = synthesize(duration=2, jitter=1, shimmer=3, hnr=25).recording
    return tuple(_call(function, vowel.samples, vowel.sample_rate))


def _call(function: Measure, samples: np.ndarray, sample_rate: int) -> Mapping[str, float]:
    values = function(samples.copy(), sample_rate)  # other families share these samples
    values = values if isinstance(values, Mapping) else {"value": values}
    if not all(isinstance(value, int | float | np.number) for value in values.values()):
        raise ValueError(f"A function that is a family must return a number or a dict of numbers; got {values!r:.80}.")
    return values
