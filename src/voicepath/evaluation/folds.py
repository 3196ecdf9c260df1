"""The one runner of folds, which fits and scores the model of a study, or the models of a benchmark."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import pandas as pd
from sklearn import config_context, get_config
from sklearn.pipeline import Pipeline

from voicepath.datasets.splits import SpeakerKFold, Split
from voicepath.errors import MeasurementWarning, VoicepathWarning
from voicepath.extraction.resources import Resources, current, using
from voicepath.models.estimators.catalog import NEURAL_HEADS
from voicepath.models.fitting import TrainingSet
from voicepath.models.measuring import measure
from voicepath.models.ordering import fixed_order
from voicepath.models.parts import is_versioned_throughout, parts_of
from voicepath.models.scoring import Scores, score
from voicepath.preprocessing.base import AudioTransformer
from voicepath.progress import progress
from voicepath.targets.base import Target
from voicepath.workers import one_blas_thread, run_in_parallel

MOST_MODELS_KEPT = 10
_MOST_ROWS_FOR_WORKERS = 5000  # above this, one fold takes gigabytes, and its matrices keep every core busy


class Fold(NamedTuple):
    """One split of a study. Repeats and folds count from 0."""

    repeat: int
    number: int
    train: np.ndarray
    test: np.ndarray


def list_folds(X: pd.DataFrame, target: Target, groups: np.ndarray, repeats: list[list[Split]]) -> list[Fold]:
    """Every fold of every repeat, with its rows in an order that does not depend on the manifest's."""
    place = np.argsort(fixed_order(X, target.labels, groups))
    folds = []
    for repeat, splits in enumerate(repeats):
        for number, (train, test) in enumerate(splits):
            if len(np.unique(target.y[train])) < 2:
                one = target.words.value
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
    manifest_columns: dict[str, None] = field(default_factory=dict)  # that the models read, as an ordered set
    notes: dict[str, None] = field(default_factory=dict)  # what voicepath warned of in the folds, likewise

    @classmethod
    def empty(cls, target: Target, n_repeats: int) -> Self:
        """Before any row has been tested."""
        shape = n_repeats, len(target.y)
        return cls(
            outputs=target.no_outputs(*shape),
            decisions=np.zeros(shape, int),
            problems=np.full(shape, "", object),
            unfamiliar=np.full(shape, "", object),
            folds=np.full(shape, -1),
        )

    @property
    def refitted(self) -> bool:
        """Whether there were several training sets, as in cross-validation, and not one holdout or test set."""
        return len(self.folds) > 1 or bool(self.folds.max() > 0)

    def record(self, fold: Fold, tested: Tested) -> None:
        """Put in what a fold gave, and pass on its warnings."""
        rows = fold.repeat, fold.test
        self.outputs[rows], self.decisions[rows], self.problems[rows], self.unfamiliar[rows] = tested.scores
        self.folds[rows] = fold.number
        self.manifest_columns |= dict.fromkeys(tested.manifest_columns)
        self.keep_features(tested.features)
        if tested.selected is not None:
            self.selections.append(tested.selected)
        if tested.model is not None:
            self.models.append((tested.model, np.sort(fold.test)))
        for text, category in tested.warned:
            warnings.warn(text, category, stacklevel=2)
            if category is VoicepathWarning:
                self.notes[text] = None

    def keep_features(self, tables: Sequence[pd.DataFrame]) -> None:
        """Put in what a fold's extractors measured of its test rows."""
        for table in tables:
            self.tables.append(table.select_dtypes("number"))
            for name, has_value in table.notna().any().items():
                self.columns[name] = self.columns.get(name, False) or has_value


class Tested(NamedTuple):
    """What one model gave in one fold. A study's first repeat has `features`, and a `model` if its folds are few."""

    scores: Scores
    warned: list[tuple[str, type[Warning]]]
    selected: set[str] | None = None
    manifest_columns: Sequence[str] = ()
    features: Sequence[pd.DataFrame] = ()
    model: Any = None


class Store(Protocol):
    """Keeps the finished folds of a benchmark, by the name of their model."""

    def load(self, name: Any, fold: Fold) -> Tested | None: ...

    def keep(self, name: Any, fold: Fold, tested: Tested) -> None: ...


@dataclass
class Runner:
    """Some models by name, their input (a manifest or a table) and each row's speaker. A recording is measured once.

    A benchmark gives `share`, which makes the models of one fold use each other's work. Only scores are then kept.
    """

    models: Mapping[Any, Any]
    X: pd.DataFrame
    groups: np.ndarray
    resources: Resources
    share: Callable[[Mapping[Any, Any]], Mapping[Any, Any]] | None = None
    _warned: set[str] = field(default_factory=set)
    _is_running: bool = False

    @contextmanager
    def running(self) -> Iterator[None]:
        """Within this block, extractors use the study's workers and cache, and no warning is given a second time."""
        if self._is_running:
            yield
            return
        self._is_running = True
        try:
            with self._using_resources(), warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always", VoicepathWarning)
                yield
        finally:
            self._is_running = False
        for warning in caught:
            if (text := str(warning.message)) not in self._warned:
                self._warned.add(text)
                warnings.warn(text, warning.category, stacklevel=4)

    def run(self, target: Target, repeats: list[list[Split]], store: Store | None = None) -> list[HeldOut]:
        """Fit each model on each training set, and score its test set. What `store` has is not run again."""
        held_out = {name: HeldOut.empty(target, len(repeats)) for name in self.models}
        keeps_models = len(repeats[0]) <= MOST_MODELS_KEPT
        with self.running():
            jobs, folds = [], []
            for fold in list_folds(self.X, target, self.groups, repeats):
                stored = {name: store and store.load(name, fold) for name in self.models}
                for name, tested in stored.items():
                    if tested:
                        held_out[name].record(fold, tested)
                if names := [name for name, tested in stored.items() if not tested]:
                    jobs.append(partial(self._test_fold, names, fold, target, keeps_models, get_config()))
                    folds.append(fold)
            n_jobs = current().n_jobs if self._suits_workers() and not _measures_unversioned(self.models) else 1
            # Two folds train on every recording between them, so the workers have nothing left to measure.
            results = run_in_parallel(jobs, n_jobs, warm_up=2, in_bulk=store is None)
            for by_name, fold in zip(progress(results, "Testing", "fold", len(folds)), folds, strict=True):
                for name, tested in by_name.items():
                    held_out[name].record(fold, tested)
                    if store is not None:
                        store.keep(name, fold, tested)
        return list(held_out.values())

    def with_models(self, target: Target, held_out: HeldOut, seed: int) -> HeldOut:
        """The same if it kept its models. After many small folds it did not, and five folds are run in their place."""
        if held_out.models:
            return held_out
        splits = SpeakerKFold(random_state=seed).split(None, target.strata, self.groups)
        [stand_in] = self.run(target, [list(splits)])
        return replace(stand_in, selections=held_out.selections)

    def _using_resources(self) -> AbstractContextManager[None]:
        return using(self.resources.n_jobs, self.resources.memory, self.resources.study)

    def _suits_workers(self) -> bool:
        """A network spreads itself over the cores, and its digits depend on how many it has."""
        is_neural = any(getattr(part, "head", None) in NEURAL_HEADS for part in parts_of(self.models))
        return not is_neural and len(self.X) <= _MOST_ROWS_FOR_WORKERS

    def _test_fold(
        self, names: list[Any], fold: Fold, target: Target, keeps_models: bool, config: dict[str, Any]
    ) -> dict[Any, Tested]:
        """It may run in a worker, so it is given scikit-learn's settings, and returns its warnings."""
        models: Mapping[Any, Any] = {name: self.models[name] for name in names}
        training = TrainingSet(self.X, target.labels, self.groups).take(fold.train)
        threads = one_blas_thread() if self._suits_workers() else nullcontext()
        found = {}
        with self._using_resources(), threads, config_context(**config):
            for name, model in (self.share(models) if self.share else models).items():
                try:
                    found[name] = self._test(model, training, fold, target, keeps_models)
                except Exception as error:
                    error.add_note(f"Raised by {name}, in fold {fold.number + 1}.")
                    raise
        return found

    def _test(self, model: Any, training: TrainingSet, fold: Fold, target: Target, keeps_models: bool) -> Tested:
        """A study's models abstain from nothing, and its decisions are class numbers."""
        is_kept = self.share is None and fold.repeat == 0
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", VoicepathWarning)
            warnings.simplefilter("ignore", MeasurementWarning)  # the scores have each recording's problems
            fitted = training.fit(model)
            scores = score(fitted, self.X.iloc[fold.test], target, decline=False)
            features = self._features(fitted, np.sort(fold.test)) if is_kept else []
        return Tested(
            scores=scores._replace(decisions=target.encode(scores.decisions)),
            warned=[(str(each.message), each.category) for each in caught],
            selected=_selected(fitted),
            manifest_columns=getattr(fitted, "manifest_columns_", ()),
            features=features,
            model=fitted if is_kept and keeps_models else None,
        )

    def _features(self, fitted: Any, test: np.ndarray) -> list[pd.DataFrame]:
        """Each extractor's table, under the number of the first row that each of its rows answers for."""
        tables = []
        for _, measurements, rows, places in measure(fitted, self.X.iloc[test]):
            first = np.unique(places, return_index=True)[1]
            tables.append(measurements.table.iloc[places[first]].set_axis(test[rows[first]]))
        return tables


def _measures_unversioned(models: Any) -> bool:
    """What a user's own family or step has measured is known by its place in memory, which a worker does not share."""
    return not is_versioned_throughout([part for part in parts_of(models) if isinstance(part, AudioTransformer)])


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
