"""Groups of features, such as families, and what a model answers when the values of one group are changed."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from voicepath.features import ComParE, EGeMAPS
from voicepath.models.measuring import Extraction, with_extractions
from voicepath.models.scoring import score
from voicepath.targets.base import Target

GROUPINGS = ("feature", "family", "descriptor", "descriptor_family", "functional")
MOST_GROUPS = 40  # each costs a pass over the test folds


def named_groups(names: pd.Index, by: str) -> pd.Series:
    """The group of each feature, by one of `GROUPINGS` other than "feature"."""
    groups = pd.Series([str(name).split("_")[0] for name in names], names)
    if groups.nunique() > MOST_GROUPS:  # a user's own table, whose names have no family in them
        groups = groups.where(groups.isin(groups.value_counts().index[: MOST_GROUPS - 1]), "other")
    for family in (ComParE(), EGeMAPS()):
        if by != "family" and (groups == family.name).any():
            groups.update(family.describe()[by])
    return groups


def members(groups: pd.Series) -> dict[Any, pd.Index]:
    """The features in each of the groups that `named_groups` gave."""
    return dict(groups.groupby(groups).groups)


def outputs_after(
    change: Callable[[pd.DataFrame], pd.DataFrame], model: Any, X: Any, extractions: list[Extraction], target: Target
) -> np.ndarray:
    """What the model would answer if its extractors had given `change(table)`."""
    return score(
        with_extractions(model, [each.changed(change) for each in extractions]), X, target, screen=False
    ).outputs
