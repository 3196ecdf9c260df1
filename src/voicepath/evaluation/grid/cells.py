"""The cells of a grid: a model for each feature set, selector and classifier."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from voicepath.extraction.family import Family
from voicepath.features.catalog import STANDARD
from voicepath.models.base import Predictor
from voicepath.models.describing import settings_of
from voicepath.models.estimators.catalog import classifier_name
from voicepath.models.recipes.building import BUILDERS
from voicepath.models.voice_model import VoiceModel
from voicepath.parameters import numbered
from voicepath.targets.base import Target

NOTHING = "none"
_USUAL: dict[str, list[Any]] = {"preprocess": [], "features": list(STANDARD), "selector": [], "classifier": ["svm"]}


class Cell(NamedTuple):
    """The names of one model's parts. Any preprocessing is in that of its features, as in "wiener:cpp", and any tuning
    in that of its classifier, as in "svm:tuned".
    """

    features: str
    selector: str
    classifier: str

    def __str__(self) -> str:
        return "/".join(self)


def make_grid(given: Mapping[str, Any], adjust: Sequence[str] | None, kind: type[Target]) -> dict[Cell, VoiceModel]:
    """Every combination of the options on each axis, in the order given.

    A name that is misspelt is refused here, before any audio is read.
    """
    axes = {what: _options(what, given[what], usual) for what, usual in _USUAL.items()}
    tunings = _listed("tune", given["tune"])
    axes["tune"] = dict(zip(numbered(["tuned" if each else NOTHING for each in tunings]), tunings, strict=True))
    grid = {}
    for names in product(*axes.values()):
        settings = {what: options[name] for (what, options), name in zip(axes.items(), names, strict=True)}
        preprocess, features, selector, classifier, tune = names
        cell = Cell(_joined(preprocess, features), selector, _joined(classifier, tune))
        grid[cell] = BUILDERS[kind](**settings, adjust=adjust).set_params(screen=False)  # a benchmark never abstains
    return grid


def _joined(*names: str) -> str:
    return ":".join(name for name in names if name != NOTHING)


def _listed(what: str, given: Any) -> Sequence[Any]:
    listed = given if isinstance(given, list | tuple) else [given]
    if not listed:
        raise ValueError(f"{what} is empty. List one option or more, or leave it out.")
    return listed


def _options(what: str, given: Any, usual: list[Any]) -> dict[str, list[Any]]:
    """The parts of each option on one axis, by its name."""
    options = [_parts(option) or usual for option in _listed(what, given)]
    if not usual:
        options = [[] if parts == [NOTHING] else parts for parts in options]
    names = ["+".join(map(_name, parts)) or NOTHING for parts in options]
    return dict(zip(numbered(names), options, strict=True))


def _parts(option: Any) -> list[Any]:
    if isinstance(option, str):
        return [name.strip() for name in option.split("+")]
    if isinstance(option, list | tuple):
        return list(option)
    return [] if option is None else [option]


def _name(part: Any) -> str:
    if isinstance(part, Mapping) and len(part) == 1:
        ((name, settings),) = settings_of(part).items()
        shown = settings.items() if isinstance(settings, Mapping) else ()
        return f"{name}({', '.join(f'{key}={value}' for key, value in shown)})"
    if isinstance(part, Family):
        return part.name
    if isinstance(part, Predictor):
        return classifier_name(part)
    return part if isinstance(part, str) else getattr(part, "__name__", type(part).__name__)
