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

NO_SELECTOR = "none"


class Cell(NamedTuple):
    """The names of one model's parts."""

    features: str
    selector: str
    classifier: str

    def __str__(self) -> str:
        return "/".join(self)


def make_grid(
    features: Any, selector: Any, classifier: Any, adjust: Sequence[str] | None, kind: type[Target]
) -> dict[Cell, VoiceModel]:
    """Every combination, in the order given. A name that is misspelt is refused here, before any audio is read."""
    axes = (
        _options("features", features, list(STANDARD)),
        _options("selector", selector, []),
        _options("classifier", classifier, ["svm"]),
    )
    grid = {}
    for names in product(*axes):
        settings: dict[str, Any] = {"adjust": adjust}
        settings |= {field: axis[name] for field, axis, name in zip(Cell._fields, axes, names, strict=True)}
        grid[Cell(*names)] = BUILDERS[kind](**settings).set_params(screen=False)  # a benchmark abstains from nothing
    return grid


def _options(what: str, given: Any, usual: list[Any]) -> dict[str, list[Any]]:
    """The parts of each option on one axis, by its name."""
    listed = given if isinstance(given, list | tuple) else [given]
    if not listed:
        raise ValueError(f"{what} is empty. List one option or more, or leave it out.")
    options = [_parts(option) or usual for option in listed]
    if what == "selector":
        options = [[] if parts == [NO_SELECTOR] else parts for parts in options]
    names = ["+".join(map(_name, parts)) or NO_SELECTOR for parts in options]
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
    return part if isinstance(part, str) else type(part).__name__
