"""Reaching the settings of an estimator's parts by name, as a grid search does."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from sklearn.base import BaseEstimator

from voicepath.errors import check_choice


class NamedParts(BaseEstimator):
    """An estimator with a list of parts, each of which has a name in `get_params`, as the steps of a Pipeline do."""

    parts_parameter: str

    def named_parts(self) -> dict[str, Any]:
        """The parts by name, each as an estimator."""
        raise NotImplementedError

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """As in scikit-learn, with `<part>` and `<part>__<setting>`."""
        params = super().get_params(deep)
        try:
            parts = self.named_parts() if deep else {}
        except ValueError, TypeError, ImportError:  # `fit` refuses a bad setting; `clone` and `repr` must not
            parts = {}
        for name, part in parts.items():
            params[name] = part
            params |= {f"{name}__{setting}": value for setting, value in part.get_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn, with `<part>` and `<part>__<setting>`."""
        own = super().get_params(deep=False)
        super().set_params(**{key: params.pop(key) for key in list(params) if key in own})
        if not params:
            return self
        parts = self.named_parts()
        for key in sorted(params, key=len):
            name, _, setting = key.partition("__")
            check_choice(f"setting of {type(self).__name__}", name, [*own, *parts])
            parts[name] = parts[name].set_params(**{setting: params[key]}) if setting else params[key]
        set_parts(self, parts)
        return self

    def _as_parameter(self, parts: dict[str, Any]) -> list[Any]:
        return list(parts.values())


def set_parts(estimator: NamedParts, parts: dict[str, Any]) -> None:
    """Put some parts, by their names, in the setting that lists an estimator's parts."""
    setattr(estimator, estimator.parts_parameter, estimator._as_parameter(parts))


def numbered(names: Sequence[str]) -> list[str]:
    """The names, with those that repeat told apart as `make_pipeline` does: frames-1, frames-2."""
    counts = Counter(names)
    return [f"{name}-{names[: n + 1].count(name)}" if counts[name] > 1 else name for n, name in enumerate(names)]


def parts_by_prefix(estimator: Any, kind: type) -> dict[str, Any]:
    """The parts of one class within an estimator, each under the prefix by which `set_params` reaches it."""
    parts = {"": estimator, **{f"{path}__": part for path, part in estimator.get_params().items()}}
    return {prefix: part for prefix, part in parts.items() if isinstance(part, kind)}


def with_full_names(estimator: Any, settings: Mapping[str, Any]) -> dict[str, Any]:
    """Settings under their full names. A short one, such as `C` or `cpp__preset`, stands for each that ends so."""
    known = estimator.get_params()
    full: dict[str, Any] = {}
    for name, value in settings.items():
        is_of_new_part = any(name.startswith(f"{other}__") for other in settings)
        matches = [name] if is_of_new_part else matching_names(known, name)
        if not matches:
            check_choice("setting", name, sorted({"__".join(_short(path).split("__")[-2:]) for path in known}))
        full |= dict.fromkeys(matches, value)
    return full


def matching_names(known: Iterable[str], name: str) -> list[str]:
    """The full names that a name stands for."""
    paths = list(known)
    return [name] if name in paths else [path for path in paths if f"__{_short(path)}".endswith(f"__{_short(name)}")]


def _short(path: str) -> str:
    return path.replace("estimator__", "")
