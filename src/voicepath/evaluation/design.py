"""What a study is, before any model is fitted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from voicepath.audio.inputs import describe_rows
from voicepath.evaluation.folds import HeldOut
from voicepath.evaluation.metrics import Outcomes
from voicepath.evaluation.protocols import Protocol
from voicepath.models.fusion import decision_units


@dataclass(frozen=True)
class Design:
    """The labelled rows, numbered from 0, and how they are split.

    `y` holds class numbers, and `positive` marks classes. `groups` are speakers, merged where they share audio.
    `quality` and `faults` describe each recording as it is stored, and `sample_rate` is the model's. `unlabelled`
    names the rows that were left out.
    """

    rows: pd.DataFrame
    label: str
    classes: np.ndarray
    y: np.ndarray
    positive: np.ndarray
    groups: np.ndarray
    protocol: Protocol
    paired: bool
    confounds: tuple[str, ...]
    quality: pd.DataFrame
    faults: pd.Series
    duplicates: list[tuple[int, int]]
    recipe: dict[str, Any]
    sample_rate: int | None
    random_state: int
    unlabelled: tuple[str, ...]

    @cached_property
    def identifiers(self) -> pd.DataFrame:
        """The columns that name each recording."""
        return (
            describe_rows(self.rows)
            if "path" in self.rows
            else pd.DataFrame({"path": self.rows.index.map("row {}".format)})
        )

    @property
    def positive_name(self) -> str:
        """The positive classes in words."""
        return " or ".join(map(str, self.classes[self.positive])) or "each class in turn"

    def has(self, column: str) -> bool:
        """Whether the manifest has any value in a column."""
        return column in self.rows and bool(self.rows[column].notna().any())

    def deciding_rows(self, held_out: HeldOut) -> np.ndarray:
        """One tested row for each decision: every recording or, with tasks, one that was scored from each visit."""
        unscored = np.isnan(held_out.probabilities).any(axis=2).all(axis=0)
        tested = np.flatnonzero((held_out.folds >= 0).any(axis=0))
        tested = tested[np.argsort(unscored[tested], kind="stable")]
        return np.sort(tested[np.unique(decision_units(self.rows)[tested], return_index=True)[1]])

    def outcomes(self, held_out: HeldOut, y: np.ndarray | None = None) -> Outcomes:
        """The held-out predictions, one for each decision."""
        truth = self.y if y is None else y
        everything = Outcomes(
            truth, held_out.probabilities, held_out.decisions, self.groups, self.positive, self.random_state
        )
        return everything.subset(self.deciding_rows(held_out))
