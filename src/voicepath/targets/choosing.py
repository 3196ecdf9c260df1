"""Which target a model, a user's arguments or a saved study has. Nothing else tells classes from ratings."""

import warnings
from collections.abc import Mapping
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import is_regressor

from voicepath.audio.inputs import as_manifest
from voicepath.datasets.ratings import holds_numbers
from voicepath.errors import ManifestError, VoicepathWarning, suggestion
from voicepath.targets.base import Target
from voicepath.targets.classes import Classes
from voicepath.targets.ratings import Ratings


def kind_of(estimator: Any, y: Any = ()) -> type[Target]:
    """The kind of target of an estimator, fitted or not. For one that does not say, such as a selector, `y` does."""
    is_of_ratings = hasattr(estimator, "__sklearn_tags__") and is_regressor(estimator)
    return Ratings if is_of_ratings or (len(y) and holds_numbers(y)) else Classes


def target_of(fitted: Any) -> Target:
    """What a fitted model predicts."""
    if not hasattr(fitted, "classes_"):
        return Ratings()
    return Classes(np.asarray(fitted.classes_), np.zeros(len(fitted.classes_), bool))


def saved_target(record: Mapping[str, Any]) -> Target:
    """The target that `Target.identity` recorded. Its classes are text."""
    if "target" in record:
        return Ratings(name=record["target"])
    classes = record["classes"]
    named = [label for label in classes if f" or {label} or " in f" or {record['positive']} or "]
    subsets = (subset for size in range(len(named), 0, -1) for subset in combinations(named, size))
    positive = next((subset for subset in subsets if " or ".join(subset) == record["positive"]), ())
    return Classes(np.array(classes, object), np.array([label in positive for label in classes]), name=record["label"])


class TargetColumn(NamedTuple):
    """The column of a manifest that a user asked to have predicted."""

    kind: type[Target]
    name: str
    positive: Any = None
    negative: Any = None

    @classmethod
    def named(cls, label: str, target: str | None, positive: Any = None, negative: Any = None) -> TargetColumn:
        """From the arguments that `train`, `evaluate` and `benchmark` share."""
        if target is None:
            return cls(Classes, label, positive, negative)
        if label != "label" or positive is not None or negative is not None:
            raise ValueError("A target holds ratings, so it takes the place of a label and of its positive classes.")
        return cls(Ratings, target)

    def check_model(self, model: Any) -> None:
        """Refuse a model of the other kind."""
        if kind_of(model) is self.kind:
            return
        if self.kind is Classes:
            raise ValueError("This model is a regressor. Name the column of ratings with target=.")
        raise ValueError("target= needs a regressor, as from make_regressor. For classes, use label=.")

    def labelled(self, data: pd.DataFrame, least: int = 2) -> pd.DataFrame:
        """The rows that have a class or a rating, with a warning about any that do not."""
        name, words = self.name, self.kind.words
        if name not in data:
            columns = list(map(str, data.columns))
            advice = f"Name one of {columns} with {words.argument}= or --{words.argument}."
            raise ManifestError(f"There is no {name!r} column.{suggestion(name, columns)} {advice}")
        data = as_manifest(data) if "path" in data else data  # so that each array becomes a Recording once
        data = data.assign(**{name: self.kind.read(data[name], warn=True)})
        is_missing = data[name].isna()
        if is_missing.any():
            first = is_missing.argmax() + 1
            message = f"Left out {is_missing.sum()} recordings that have no {name!r}; the first is row {first}."
            warnings.warn(message, VoicepathWarning, stacklevel=3)
        if data[name].nunique() < least:
            found = data[name].dropna().unique().tolist()
            raise ManifestError(f"The column {name!r} has too few distinct {words.values}: {found}.")
        return data[~is_missing]

    def target(self, manifest: pd.DataFrame, speakers: np.ndarray | None) -> Target:
        """The target in labelled rows, with its positive classes."""
        return self.kind.of(manifest[self.name], speakers, self.name).with_positive(self.positive, self.negative)
