"""The feature families by name, and the dictionary of their features."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from inspect import signature
from typing import Any

import pandas as pd

from voicepath.errors import check_choice
from voicepath.extraction.family import Family

STANDARD = ("acoustic", "cepstral", "cpp")
FAMILIES = {  # imported on first use, so that a family's libraries load only when it does
    "acoustic": "features.Acoustic",
    "cepstral": "features.Cepstral",
    "cpp": "features.CPP",
    "glottal": "features.Glottal",
    "spectral": "features.Spectral",
    "noise": "features.Noise",
    "complexity": "features.Complexity",
    "vmd": "features.VMD",
    "modulation": "features.Modulation",
    "periodicity": "features.Periodicity",
    "flux": "features.Flux",
    "quality": "features.Quality",
    "compare": "features.ComParE",
    "egemaps": "features.EGeMAPS",
    "frames": "features.Frames",
    "speech": "deep.SpeechEncoder",
    "speech_frames": "deep.SpeechFrames",
    "image": "deep.ImageEncoder",
    "audioset": "deep.AudioSetEncoder",
}
_CLASSICAL = tuple(FAMILIES)[: tuple(FAMILIES).index("compare")]

Spec = str | Mapping[str, Any]
"""A part by its name, or as `{name: {setting: value}}`."""


def split_spec(what: str, spec: Spec, names: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """The name and the settings of a part."""
    if isinstance(spec, Mapping) and len(spec) == 1:
        ((name, settings),) = spec.items()
    else:
        name, settings = spec, {}  # type: ignore[assignment]
    check_choice(what, name, names)
    if not isinstance(settings or {}, Mapping):
        raise ValueError(f"The settings of {name!r} must be names with values; got {settings!r}.")
    return name, dict(settings or {})


def construct(where: str, settings: Mapping[str, Any], *arguments: Any) -> Any:
    """Build the class at `where`, below `voicepath`, and refuse settings that it does not have."""
    module, _, name = where.rpartition(".")
    kind = getattr(import_module(f"voicepath.{module}"), name)
    for setting in settings:
        check_choice(f"setting of {name}", setting, list(signature(kind).parameters)[len(arguments) :])
    return kind(*arguments, **settings)


def make_family(spec: Family | Spec) -> Family:
    """A family from its name, or from `{name: settings}`. One that is already built comes back as it is."""
    if isinstance(spec, Family):
        return spec
    name, settings = split_spec("feature family", spec, list(FAMILIES))
    return construct(FAMILIES[name], settings)


def feature_dictionary(families: Sequence[Family | Spec] = _CLASSICAL) -> pd.DataFrame:
    """What each feature means.

    Parameters
    ----------
    families : sequence of Family, str or dict, optional
        The families: built, by name, or as `{name: {setting: value}}`. The default is every named family of single
        numbers that needs neither openSMILE nor PyTorch.

    Returns
    -------
    DataFrame
        A row under each feature's name, with its `family`, `unit`, `meaning`, `source` and `checked_against`.

    Examples
    --------
    >>> feature_dictionary().loc["acoustic_jitter_rap_pct", ["unit", "meaning"]].tolist()
    ['%', 'Mean difference of a period from the mean of three']
    """
    rows = [
        {"family": family.name, **feature._asdict(), "name": f"{family.name}_{feature.name}"}
        for family in map(make_family, [families] if isinstance(families, str) else families)
        for feature in family.features()
    ]
    return pd.DataFrame(rows).set_index("name")
