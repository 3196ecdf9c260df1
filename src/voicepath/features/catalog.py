"""The feature families by name, and the dictionary of their features."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import import_module
from inspect import signature
from typing import Any

import pandas as pd

from voicepath.datasets.tasks import task_label
from voicepath.errors import check_choice
from voicepath.extraction.family import Family, Feature
from voicepath.features.naming import VISIT_MEASURES, clinical_name, track_label

STANDARD = ("acoustic", "cepstral", "cpp")
FAMILIES = {  # imported on first use, so that a family's libraries load only when it does
    "acoustic": "features.Acoustic",
    "cepstral": "features.Cepstral",
    "cpp": "features.CPP",
    "glottal": "features.Glottal",
    "spectral": "features.Spectral",
    "noise": "features.Noise",
    "stability": "features.Stability",
    "timing": "features.Timing",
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
_IN_DICTIONARY = (*_CLASSICAL, "compare", "egemaps")
_FAMILY_PREFIX = re.compile(rf"(?<![^\W_])(?=({'|'.join(_IN_DICTIONARY)})_(.+))")
_OF_A_VISIT = re.compile(rf"(?:(?P<task>\w+)_(?=f0|phon))?(?P<name>{'|'.join(VISIT_MEASURES)})")
_SERIAL_NUMBER = re.compile(r"(?<=mfcc|band|mode)\d+")  # how many there are is a setting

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
    """A family from its name, `{name: settings}` or a function. One that is already built comes back as it is."""
    if isinstance(spec, Family):
        return spec
    if callable(spec) and not isinstance(spec, type):
        return construct("features.function.FunctionFamily", {}, spec)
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
        A row under each feature's name, with its `family`, `unit`, `meaning`, `source`, `checked_against`, and the
        `label` that figures and tables show.

    Examples
    --------
    >>> feature_dictionary().loc["acoustic_jitter_rap_pct", ["unit", "meaning"]].tolist()
    ['%', 'Mean difference of a period from the mean of three']
    """
    rows = [
        {"family": family.name, **feature._asdict()}
        | {"name": f"{family.name}_{feature.name}", "label": clinical_name(family.name, feature)}
        for family in map(make_family, [families] if isinstance(families, str) else families)
        for feature in family.features()
    ]
    return pd.DataFrame(rows).set_index("name")


def feature_label(column: Any) -> str:
    """A feature's name as clinicians write it, with its unit, for an axis or a table.

    Parameters
    ----------
    column : str or tuple
        A column's name, which may have a task before it; or the task and the name, as in the index of a result.

    Returns
    -------
    str
        The dictionary's `label`, and then the task. A column of your own comes back unchanged.

    Examples
    --------
    >>> [feature_label(name) for name in ("cpp_cpps_db", "speech_acoustic_f0_sd_hz", ("vowel /a/", "my_score"))]
    ['CPPS (dB)', 'F0 SD (Hz), speech', 'my_score, vowel /a/']
    """
    if isinstance(column, tuple):
        return ", ".join([feature_label(column[-1]), *map(str, column[:-1])])
    if of_a_visit := _OF_A_VISIT.fullmatch(str(column)):
        return _with_task(VISIT_MEASURES[of_a_visit["name"]], of_a_visit["task"])
    found = _look_up(str(column))
    if found is None:
        return track_label(column) or str(column)
    task, family, feature = found
    return _with_task(clinical_name(family, feature), task)


def is_feature(column: Any) -> bool:
    """Whether a column is in the feature dictionary or is a measure of a visit, perhaps with a task before it."""
    return _look_up(str(column)) is not None or _OF_A_VISIT.fullmatch(str(column)) is not None


def _with_task(label: str, task: str | None) -> str:
    return f"{label}, {task_label(task)}" if task else label


def _look_up(column: str) -> tuple[str, str, Feature] | None:
    """The task, the family and the dictionary's entry."""
    for found in _FAMILY_PREFIX.finditer(column):
        family, name = found.groups()
        if entry := _entries(family).get(_SERIAL_NUMBER.sub("N", name)):
            return column[: found.start()].rstrip("_:. "), family, entry._replace(name=name)
    return None


@cache
def _entries(family: str) -> dict[str, Feature]:
    return {_SERIAL_NUMBER.sub("N", feature.name): feature for feature in make_family(family).features()}
