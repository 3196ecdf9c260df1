"""Fitting and scoring a model fold by fold."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from voicepath.datasets.splits import Split
from voicepath.features.scope import Retained, listening, scope
from voicepath.files import PathLike
from voicepath.models.base import parts_of
from voicepath.models.scoring import Scores, score
from voicepath.progress import progress

MOST_MODELS_KEPT = 10
Edit = Callable[[pd.DataFrame], pd.DataFrame]


@dataclass
class HeldOut:
    """What the folds gave. The arrays have one row per repeat; `folds` is -1 where a recording was not tested."""

    probabilities: np.ndarray
    decisions: np.ndarray
    problems: np.ndarray
    folds: np.ndarray
    models: list[tuple[Any, np.ndarray]] = field(default_factory=list)  # of the first repeat, with their test rows
    tables: list[pd.DataFrame] = field(default_factory=list)  # the features that those rows were scored on
    columns: set[tuple[str, ...]] = field(default_factory=set)  # of those tables, sequences included
    selections: list[set[str]] = field(default_factory=list)


@dataclass
class Runner:
    """A model and its input, which is a manifest or a finished table. Each recording is measured once for all folds."""

    model: Any
    inputs: pd.DataFrame
    is_table: bool
    classes: np.ndarray
    n_jobs: int | None = None
    memory: PathLike | None = None
    retained: Retained = field(default_factory=Retained)

    @contextmanager
    def measuring(self) -> Iterator[None]:
        """Within this block, extractors use the study's workers and cache, and leave their problems to the study."""
        with scope(n_jobs=self.n_jobs, memory=self.memory, retained=self.retained, quiet=True):
            yield

    def score(self, fitted: Any, rows: np.ndarray, edit: Edit | None = None) -> Scores:
        """Score some rows, after `edit` has changed their features."""
        inputs = self.inputs.iloc[rows]
        if not self.is_table:
            with scope(edit=edit):
                return score(fitted, inputs, self.classes)
        scores = score(fitted, edit(inputs) if edit else inputs, self.classes)
        empty = inputs.isna().to_numpy().all(axis=1)
        scores.probabilities[empty], scores.problems[empty] = np.nan, "has no feature values"
        return scores

    def run(self, y: np.ndarray, repeats: list[list[Split]]) -> HeldOut:
        """Fit on each training set, and score its test set. `y` holds class numbers."""
        shape = (len(repeats), len(y))
        held = HeldOut(
            np.full((*shape, len(self.classes)), np.nan),
            np.zeros(shape, int),
            np.full(shape, "", object),
            np.full(shape, -1),
        )
        folds = [(repeat, fold, *split) for repeat, splits in enumerate(repeats) for fold, split in enumerate(splits)]
        with self.measuring():
            for repeat, fold, train, test in progress(folds, "Testing", "fold"):
                if len(np.unique(y[train])) < 2:
                    raise ValueError(
                        f"Fold {fold + 1} has training data of one class only: the other has too few speakers."
                    )
                fitted = clone(self.model).fit(self.inputs.iloc[train], self.classes[y[train]])
                with listening() as heard:
                    scores = self.score(fitted, test)
                held.probabilities[repeat, test], held.problems[repeat, test] = scores.probabilities, scores.problems
                held.decisions[repeat, test] = (scores.decisions[:, None] == self.classes.astype(object)).argmax(axis=1)
                held.folds[repeat, test] = fold
                held.selections += [names] if (names := _selected(fitted)) is not None else []
                if repeat == 0:
                    held.tables += [table.select_dtypes("number") for table, _ in heard]
                    held.columns.update(tuple(table.columns) for table, _ in heard)
                    held.models += [(fitted, test)] if len(repeats[0]) <= MOST_MODELS_KEPT else []
        return held


def _selected(fitted: Any) -> set[str] | None:
    """The features that get through the selectors of any pipeline in a model; None if it has no selector."""
    found = None
    for pipeline in (part for part in parts_of(fitted) if isinstance(part, Pipeline)):
        selectors = [
            step for _, step in pipeline.steps if hasattr(step, "get_support") and hasattr(step, "n_features_in_")
        ]
        if selectors and hasattr(selectors[0], "feature_names_in_"):
            names = selectors[0].feature_names_in_
            for selector in selectors:
                names = selector.get_feature_names_out(names)
            found = (found or set()) | set(names)
    return found
