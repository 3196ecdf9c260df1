"""What a model is, read from the model itself and not from the recipe that it began as."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.model_selection import GridSearchCV, ParameterGrid

from voicepath.extraction.family import Family
from voicepath.models.estimators.catalog import classifier_name
from voicepath.models.walking import parts_in, walk
from voicepath.parameters import NamedParts
from voicepath.preprocessing import Step
from voicepath.targets.choosing import kind_of
from voicepath.wording import listed

_NOT_SETTINGS = ("memory", "n_jobs", "verbose", "built_from")
_FOLDERS = re.compile(r"""(?:^|(?<=['"]))(?:[A-Za-z]:|~)?[\\/][^'"]*[\\/]""")
_ROLES = ("preprocess", "features", "classifiers", "other")
_PLUMBING = ("Pipeline", "FeatureTable", "FeatureExtractor", "Classifier", "Regressor")


def settings_of(value: Any) -> Any:
    """Every setting of an estimator and of its parts, defaults included, as plain data with no folder's name."""
    if isinstance(value, BaseEstimator):
        settings = {name: item for name, item in value.get_params(deep=False).items() if name not in _NOT_SETTINGS}
        if isinstance(value, NamedParts):
            settings[value.parts_parameter] = value.named_parts()
        version = {"version": value.version} if isinstance(value, Family | Step) else {}
        return {type(value).__name__: settings_of(settings | version)}
    if isinstance(value, Mapping):
        return {str(key): settings_of(item) for key, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [settings_of(item) for item in value]
    if isinstance(value, np.generic):
        return settings_of(value.item())
    if isinstance(value, int | float | None):
        return value
    text = value if isinstance(value, str) else getattr(value, "__qualname__", None) or repr(value)
    return _FOLDERS.sub("", re.sub(r" at 0x\w+", "", " ".join(text.split())))


def outline(model: Any) -> dict[str, Any]:
    """A model's parts by their role, each once and in order, with what its wrappers say of themselves.

    `phrases` has the words for each of `other`, and `sentences` whatever more they say.
    """
    roles: dict[str, Any] = {name: [] for name in (*_ROLES, "covariates", "augment", "adjust", "sentences")}
    roles |= {"sensitivity": None, "phrases": {}}
    for part, *_ in walk(clone(model)):
        role, name = _role(part)
        if isinstance(part, GridSearchCV):
            _extend(roles["sentences"], [_search_in_words(part)])
        if hasattr(part, "description"):
            phrase, sentence, facts = part.description()
            roles["phrases"] |= {name: phrase} if phrase else {}
            _extend(roles["sentences"], [sentence] if sentence else [])
            for key, fact in facts.items():
                roles[key] = _extend(roles.get(key) or [], fact) if isinstance(fact, list) else fact
            if not phrase:
                continue
        if name not in _PLUMBING:
            _extend(roles[role], [name])
    return roles


def one_line(model: Any, columns: Sequence[str] = ()) -> str:
    """What a model is, for the terminal. `columns` are those of the manifest that its fitted copies read."""
    roles = outline(model)
    _extend(roles["covariates"], [*columns, *getattr(model, "manifest_columns_", ())])
    source = getattr(model, "built_from", None)
    rate = working_rate(model)
    phrases = [f"recipe {source['name']}"] if source else []
    phrases += [f"{rate:,} Hz"] if rate else []
    for role in dict.fromkeys(["preprocess", "features", "covariates", *roles]):
        if isinstance(roles[role], list) and roles[role] and role != "sentences":
            name = f"{kind_of(model).words.model}s" if role == "classifiers" else role
            phrases.append(f"{name}: {', '.join(map(str, roles[role]))}")
    return f"Model: {'; '.join(phrases)}."


def working_rate(model: Any) -> int | None:
    """The rate in hertz at which a model measures. A `VoiceModel` inside another may lower the rate again."""
    outer = getattr(model, "sample_rate_", None) or getattr(model, "sample_rate", None)
    if outer is None:
        return None
    inner = [part for part, *_ in walk(model) if part is not model and hasattr(part, "max_rate")]
    return max((min(outer, part.sample_rate or part.max_rate or outer) for part in inner), default=outer)


def _extend(items: list[Any], more: Iterable[Any]) -> list[Any]:
    items += [item for item in dict.fromkeys(more) if item not in items]
    return items


def _search_in_words(search: GridSearchCV) -> str:
    names = dict.fromkeys(name for candidate in ParameterGrid(search.param_grid) for name in candidate)
    return f"A grid search chose {listed(names)} in inner folds by speaker."


def _role(part: BaseEstimator) -> tuple[str, str]:
    if isinstance(part, Step):
        return "preprocess", type(part).__name__
    if isinstance(part, Family):
        return "features", part.name
    if (is_classifier(part) or is_regressor(part)) and not parts_in(part):
        return "classifiers", classifier_name(part)
    return "other", type(part).__name__
