"""The adapter for openSMILE, which is imported only in the child process and only when it is used."""

import contextlib
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from voicepath.engines import child

_LARGEST_SAMPLE = 32767 / 32768


@cache
def names(feature_set: str) -> tuple[str, ...]:
    """openSMILE's own names for the functionals of "ComParE_2016" or "eGeMAPSv02"."""
    return child.call("openSMILE", f"{__name__}:_names", np.empty(0), feature_set)


def functionals(samples: np.ndarray, offset: float, sample_rate: int, feature_set: str) -> np.ndarray:
    """The functionals of `samples + offset`. A signal that exceeds full scale is scaled down to fit."""
    return child.call("openSMILE", f"{__name__}:_functionals", samples, offset, sample_rate, feature_set)


# The rest runs in the child process.


@cache
def _smile(feature_set: str) -> Any:
    import opensmile

    class Smile(opensmile.Smile):
        default_config_root = "."  # openSMILE takes ASCII paths only, and its own may have accents

    return Smile(opensmile.FeatureSet[feature_set], opensmile.FeatureLevel.Functionals)


def _among_configurations() -> contextlib.chdir:
    import opensmile

    return contextlib.chdir(Path(opensmile.__file__).with_name("core") / opensmile.config.CONFIG_ROOT)


def _names(_: child.Incoming, feature_set: str) -> tuple[str, ...]:
    with _among_configurations():
        return tuple(_smile(feature_set).feature_names)


def _functionals(incoming: child.Incoming, offset: float, sample_rate: int, feature_set: str) -> np.ndarray:
    samples = (incoming.read_into(np.empty(incoming.count)) + offset).astype(np.float32)
    # openSMILE casts to 16 bits without clipping, so +1.0 would become -32768.
    samples /= max(1.0, samples.max(), -samples.min())
    with _among_configurations():
        return _smile(feature_set)(np.minimum(samples, _LARGEST_SAMPLE, out=samples), sample_rate).ravel()
