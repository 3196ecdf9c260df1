"""Fitting and scoring a model fold by fold."""

import warnings
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn import config_context, get_config
from sklearn.pipeline import Pipeline

from voicepath.datasets.splits import SpeakerKFold, Split
from voicepath.errors import MeasurementWarning, VoicepathWarning
from voicepath.evaluation.target import Target, no_predictions
from voicepath.extraction.resources import StudyCache, current, using
from voicepath.files import PathLike
from voicepath.models.estimators.catalog import NEURAL_HEADS
from voicepath.models.fitting import fit_copy
from voicepath.models.measuring import measure
from voicepath.models.ordering import fixed_order
from voicepath.models.parts import parts_of
from voicepath.models.scoring import Scores, score
from voicepath.progress import progress
from voicepath.workers import one_blas_thread, run_in_parallel

MOST_MODELS_KEPT = 10
_MOST_ROWS_FOR_WORKERS = 5000  # above this, one fold takes gigabytes, and its matrices keep every core busy


class Fold(NamedTuple):
    """One split of a study. Repeats and folds count from 0."""

    repeat: int
    number: int
    train: np.ndarray
    test: np.ndarray


def list_folds(inputs: pd.DataFrame, target: Target, groups: np.ndarray, repeats: list[list[Split]]) -> list[Fold]:
    """Every fold of every repeat, with its rows in an order that does not depend on the manifest's."""
    place = np.argsort(fixed_order(inputs, target.labels, groups))
    folds = []
    for repeat, splits in enumerate(repeats):
        for number, (train, test) in enumerate(splits):
            if len(np.unique(target.y[train])) < 2:
                one = "rating" if target.classes is None else "class"
                raise ValueError(f"Fold {number + 1} has training data of one {one} only: too few speakers differ.")
            folds.append(Fold(repeat, number, train[np.argsort(place[train])], test[np.argsort(place[test])]))
    return folds


@dataclass
class HeldOut:
    """What the folds gave. The arrays have one row per repeat; `folds` is -1 where a recording was not tested."""

    outputs: np.ndarray
    decisions: np.ndarray
    problems: np.ndarray
    unfamiliar: np.ndarray
    folds: np.ndarray
    models: list[tuple[Any, np.ndarray]] = field(default_factory=list)  # of the first repeat, with their test rows
    tables: list[pd.DataFrame] = field(default_factory=list)  # the numeric features of those rows, by row number
    columns: dict[str, bool] = field(default_factory=dict)  # every feature, sequences too: whether it has any value
    selections: list[set[str]] = field(default_factory=list)

    @classmethod
    def empty(cls, target: Target, n_repeats: int) -> Self:
        """Before any row has been tested."""
        shape = n_repeats, len(target.y)
        return cls(
            outputs=no_predictions(target, n_repeats),
            decisions=np.zeros(shape, int),
            problems=np.full(shape, "", object),
            unfamiliar=np.full(shape, "", object),
            folds=np.full(shape, -1),
        )

    @property
    def refitted(self) -> bool:
        """Whether there were several training sets, as in cross-validation, and not one holdout or test set."""
        return len(self.folds) > 1 or bool(self.folds.max() > 0)

    def record(self, fold: Fold, scores: Scores) -> None:
        """Put in the scores of a fold's test rows, whose decisions are class numbers."""
        rows = fold.repeat, fold.test
        self.outputs[rows], self.decisions[rows], self.problems[rows], self.unfamiliar[rows] = scores
        self.folds[rows] = fold.number

    def keep_features(self, tables: list[pd.DataFrame]) -> None:
        """Put in what a fold's extractors measured of its test rows."""
        for table in tables:
            self.tables.append(table.select_dtypes("number"))
            for name, has_value in table.notna().any().items():
                self.columns[name] = self.columns.get(name, False) or has_value


def score_test_rows(fitted: Any, inputs: pd.DataFrame, target: Target) -> Scores:
    """A model's scores as a study keeps them: it declines nothing, and its decisions are class numbers."""
    scores = score(fitted, inputs, target.classes, decline=False)
    return scores._replace(decisions=target.encode(scores.decisions))


class _Tested(NamedTuple):
    """What one fold gave. Only the first repeat has `features`, and a `model` if the folds are few."""

    scores: Scores
    selected: set[str] | None
    features: list[pd.DataFrame]
    model: Any
    warned: list[tuple[str, type[Warning]]]


@dataclass
class Runner:
    """A model, its input (a manifest or a table) and each row's speaker. Each recording is measured once."""

    model: Any
    inputs: pd.DataFrame
    groups: np.ndarray
    n_jobs: int | None
    memory: PathLike | None
    cache: StudyCache

    def resources(self) -> AbstractContextManager[None]:
        """Within this block, extractors use the study's workers and cache."""
        return using(self.n_jobs, self.memory, self.cache)

    def run(self, target: Target, repeats: list[list[Split]]) -> HeldOut:
        """Fit on each training set, and score its test set."""
        held = HeldOut.empty(target, len(repeats))
        with self.resources():
            folds = list_folds(self.inputs, target, self.groups, repeats)
            keeps_models = len(repeats[0]) <= MOST_MODELS_KEPT
            jobs = [partial(self._test, fold, target, keeps_models, get_config()) for fold in folds]
            n_jobs = current().n_jobs if self._suits_workers() else 1
            # Two folds train on every recording between them, so the workers have nothing left to measure.
            results = run_in_parallel(jobs, n_jobs, warm_up=2, in_bulk=True)
            for tested, fold in zip(progress(results, "Testing", "fold", len(folds)), folds, strict=True):
                held.record(fold, tested.scores)
                for text, category in tested.warned:
                    warnings.warn(text, category, stacklevel=2)
                if tested.selected is not None:
                    held.selections.append(tested.selected)
                held.keep_features(tested.features)
                if tested.model is not None:
                    held.models.append((tested.model, np.sort(fold.test)))
        return held

    def _suits_workers(self) -> bool:
        """A network spreads itself over the cores, and its digits depend on how many it has."""
        is_neural = any(getattr(part, "head", None) in NEURAL_HEADS for part in parts_of(self.model))
        return not is_neural and len(self.inputs) <= _MOST_ROWS_FOR_WORKERS

    def _test(self, fold: Fold, target: Target, keeps_models: bool, config: dict[str, Any]) -> _Tested:
        """It may run in a worker, so it is given scikit-learn's settings, and returns its warnings."""
        threads = one_blas_thread() if self._suits_workers() else nullcontext()
        with self.resources(), threads, config_context(**config), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", VoicepathWarning)
            warnings.simplefilter("ignore", MeasurementWarning)  # the scores have each recording's problems
            train = fold.train
            fitted = fit_copy(self.model, self.inputs.iloc[train], target.labels[train], self.groups[train])
            scores = score_test_rows(fitted, self.inputs.iloc[fold.test], target)
            features = self._features(fitted, np.sort(fold.test)) if fold.repeat == 0 else []
        warned = [(str(each.message), each.category) for each in caught]
        kept = fitted if keeps_models and fold.repeat == 0 else None
        return _Tested(scores, _selected(fitted), features, kept, warned)

    def with_models(self, target: Target, held_out: HeldOut, seed: int) -> HeldOut:
        """The same if it kept its models. After many small folds it did not, and five folds are run in their place."""
        if held_out.models:
            return held_out
        splits = SpeakerKFold(random_state=seed).split(None, target.strata, self.groups)
        return replace(self.run(target, [list(splits)]), selections=held_out.selections)

    def _features(self, fitted: Any, test: np.ndarray) -> list[pd.DataFrame]:
        return [found.table.set_axis(test[rows]) for _, found, rows in measure(fitted, self.inputs.iloc[test])]


def _selected(fitted: Any) -> set[str] | None:
    """The features that get through the selectors of any pipeline in a model; None if it has no selector."""
    found = None
    for pipeline in (part for part in parts_of(fitted) if isinstance(part, Pipeline)):
        steps = [step for _, step in pipeline.steps]
        selectors = [step for step in steps if hasattr(step, "get_support") and hasattr(step, "n_features_in_")]
        if selectors and hasattr(selectors[0], "feature_names_in_"):
            names = selectors[0].feature_names_in_
            for selector in selectors:
                names = selector.get_feature_names_out(names)
            found = (found or set()) | set(names)
    return found
