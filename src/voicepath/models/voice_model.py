"""The outermost layer of every model: one rate for all audio, and no probability for what is not a voice."""

from collections import defaultdict
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from voicepath.audio.inputs import AudioInput, as_manifest, describe_rows
from voicepath.datasets.splits import SPLIT_GROUP, speakers_of
from voicepath.features.analysis import NO_PITCH
from voicepath.features.extraction import join_reasons, warn_of_problems
from voicepath.features.quality import TELEPHONE_LIMIT_HZ, Quality
from voicepath.features.scope import Extraction, Retained, current, listening, scope, unheard
from voicepath.files import PathLike
from voicepath.models.base import ProbabilisticClassifier, decisions_of, parts_of, probabilities_of
from voicepath.models.expansion import Windowed
from voicepath.models.fusion import TaskFusion, with_task_fusion
from voicepath.models.recipes import Recipe, describe
from voicepath.preprocessing import RemoveOffset, Resample

NEEDED_SHARE_OF_BAND = 0.6
_RATE_FOR_BANDWIDTH = ((TELEPHONE_LIMIT_HZ, 8000), (6000, 11025))  # audio that has been through a lower rate
_WORTH_SAYING = (NO_PITCH, "Praat", "openSMILE")  # beside a probability; a single missing feature is not


class Scores(NamedTuple):
    """For each row: the probabilities, the decision, and the problem (empty text where there is none)."""

    probabilities: np.ndarray
    decisions: np.ndarray
    problems: np.ndarray


class VoiceModel(ProbabilisticClassifier):
    """A classifier of recordings around `estimator`, which is any scikit-learn pipeline that takes a manifest.

    All audio is brought to `sample_rate_`, less its mean. Unless `sample_rate` is given, that is the highest rate that
    the narrowest training audio fills, up to `max_rate`, so that bandwidth cannot give away the site. With a `task`
    column, tasks are modelled apart and fused. `n_jobs` and `memory` serve the extractors inside.
    """

    def __init__(
        self,
        estimator: Any,
        *,
        sample_rate: int | None = None,
        max_rate: int | None = 16000,
        n_jobs: int | None = None,
        memory: PathLike | None = None,
    ) -> None:
        self.estimator = estimator
        self.sample_rate = sample_rate
        self.max_rate = max_rate
        self.n_jobs = n_jobs
        self.memory = memory

    def fit(self, X: AudioInput, y: Any) -> Self:
        """Fit on the recordings that hold a sound. Those that do not are named in a warning."""
        manifest, y = as_manifest(X), np.asarray(y)
        if len(y) != len(manifest) or pd.isna(y).any():
            raise ValueError(f"Each of the {len(manifest)} recordings needs a label; got {np.sum(~pd.isna(y))}.")
        quality, problems = self.quality_of(manifest)
        usable = quality["quality_duration_s"].notna().to_numpy()
        if len(np.unique(y[usable])) < 2:
            first = f" The first problem: {problems[~usable].iloc[0]}." if not usable.all() else ""
            raise ValueError(f"Training needs usable recordings of two classes or more.{first}")
        warn_of_problems(manifest, problems.where(~usable, ""))
        self.sample_rate_ = self.rate_for(quality)
        self.bandwidth_ = float(min(quality["quality_bandwidth_hz"].min(), self.sample_rate_ / 2))
        self.classes_, self.training_ = np.unique(y[usable]), _summarize(manifest[usable], y[usable])
        with scope(n_jobs=self.n_jobs, memory=self.memory, quiet=True, retained=current().retained or Retained()):
            estimator = clone(with_task_fusion(self.estimator, manifest))
            self.estimator_ = estimator.fit(_indexed_by_speaker(self._prepare(manifest[usable])), y[usable])
        return self

    def follows(self, recipe: Recipe) -> Self:
        """Note the recipe from which this model was built."""
        self._recipe: dict[str, Any] | None = recipe.to_dict()
        return self

    def recipe(self) -> dict[str, Any]:
        """The recipe as plain data. A model that was built or changed by hand gives its description instead."""
        return getattr(self, "_recipe", None) or {"name": "custom", "estimator": describe(self.estimator)}

    def set_params(self, **params: Any) -> Self:
        """As in scikit-learn. Changing the estimator means that the model no longer follows its recipe."""
        if any(name.startswith("estimator") and not name.endswith("positive") for name in params):
            self._recipe = None
        return super().set_params(**params)

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        twin._recipe = getattr(self, "_recipe", None)
        return twin

    def quality_of(self, X: AudioInput) -> Extraction:
        """The quality of each recording as it is stored."""
        with scope(n_jobs=self.n_jobs, memory=self.memory), unheard():
            return Quality().extract(X)

    def rate_for(self, quality: pd.DataFrame) -> int:
        """The rate at which to work on recordings of this quality."""
        if self.sample_rate is not None:
            return self.sample_rate
        narrowest = quality["quality_bandwidth_hz"].min()
        limits = [rate for bandwidth, rate in _RATE_FOR_BANDWIDTH if narrowest < bandwidth]
        return int(min(quality["quality_sample_rate_hz"].min(), self.max_rate or np.inf, *limits))

    def predict_proba(self, X: AudioInput) -> np.ndarray:
        """Probabilities for equally likely classes; NaN, with the reason in a warning, for what cannot be scored."""
        return self._warned(X).probabilities

    def predict(self, X: AudioInput) -> np.ndarray:
        return self._warned(X).decisions

    def predict_table(self, X: AudioInput) -> pd.DataFrame:
        """`path`, `predicted`, a `p_<class>` for each class and `problem`, in the order of `X`."""
        return prediction_table(X, self.scores(X), self.classes_)

    def predict_windows(self, X: AudioInput) -> pd.DataFrame:
        """The probabilities of each window, for a model that was made with `windows=`."""
        fused = [part for part in parts_of(self.estimator_) if isinstance(part, TaskFusion)]
        manifest = self._prepare(as_manifest(X))
        tasks = fused[0].tasks_of(manifest) if fused else np.full(len(manifest), "")
        tables = []
        for task, estimator in (fused[0].estimators_ if fused else {"": self.estimator_}).items():
            fitted = [part for part in parts_of(estimator) if isinstance(part, Windowed) and hasattr(part, "classes_")]
            if not fitted:
                raise ValueError("This model has no windows. Make one with make_model(windows=0.96).")
            if (tasks == task).any():
                with listening():
                    tables.append(fitted[0].predict_windows(manifest[tasks == task]))
        return pd.concat(tables)

    def scores(self, X: AudioInput) -> Scores:
        """Probabilities, decisions and problems together."""
        check_is_fitted(self)
        manifest = as_manifest(X)
        manifest = manifest if manifest.index.is_unique else manifest.reset_index(drop=True)
        quality, found = self.quality_of(manifest)
        problems, bandwidth = found.to_numpy(object, copy=True), quality["quality_bandwidth_hz"].to_numpy()
        narrow = bandwidth < NEEDED_SHARE_OF_BAND * self.bandwidth_
        problems[narrow] = [
            f"lacks much of the band that the model was trained on: it reaches {reached:.0f} of "
            f"{self.bandwidth_:.0f} Hz"
            for reached in bandwidth[narrow]
        ]
        rows = np.flatnonzero(np.isfinite(bandwidth) & ~narrow)
        probabilities = np.full((len(manifest), len(self.classes_)), np.nan)
        decisions = self.decide(probabilities)
        if len(rows):
            with scope(n_jobs=self.n_jobs, memory=self.memory):
                inner = score(self.estimator_, self._prepare(manifest.iloc[rows]), self.classes_)
            probabilities[rows] = inner.probabilities
            if len(rows) == len(manifest):
                decisions = inner.decisions
            else:
                decisions[rows] = inner.decisions
            problems[rows] = [join_reasons(pair) for pair in zip(problems[rows], inner.problems, strict=True)]
        return Scores(probabilities, decisions, problems)

    def _warned(self, X: AudioInput) -> Scores:
        scores = self.scores(X)
        warn_of_problems(X, pd.Series(np.where(np.isnan(scores.probabilities[:, 0]), scores.problems, "")))
        return scores

    def _prepare(self, manifest: pd.DataFrame) -> pd.DataFrame:
        unlabelled = manifest.drop(columns=["label", "diagnosis"], errors="ignore")
        return Resample(self.sample_rate_).transform(RemoveOffset().transform(unlabelled))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.one_d_array, tags.input_tags.string = False, True, True
        return tags


def score(estimator: Any, X: pd.DataFrame, classes: np.ndarray) -> Scores:
    """The scores of any fitted classifier, with the reasons that its extractors gave. `X` must have a unique index.

    A row in which no extractor measured anything gets no probability, whatever an imputer made of it.
    """
    if isinstance(estimator, VoiceModel):
        own = estimator.scores(X)
        return own._replace(probabilities=own.probabilities @ (estimator.classes_[:, None] == classes))
    with listening() as heard:
        probabilities = probabilities_of(estimator, X, classes)
        reasons, measured = _reasons_by_row(heard)
        probabilities[[row in reasons and row not in measured for row in X.index]] = np.nan
        decisions = decisions_of(estimator, X, probabilities, classes)
    unscored = np.isnan(probabilities).any(axis=1)
    problems = [_problem(reasons[row], failed) for row, failed in zip(X.index, unscored, strict=True)]
    return Scores(probabilities, decisions, np.array(problems, dtype=object))


def _reasons_by_row(heard: list[Extraction]) -> tuple[defaultdict[Any, list[str]], set[Any]]:
    """The reasons that were given for each row, and the rows in which anything was measured."""
    reasons: defaultdict[Any, list[str]] = defaultdict(list)
    measured = set()
    for table, problems in heard:
        measured.update(table.index[table.notna().to_numpy().any(axis=1)])
        # A recording has many rows if it is cut into windows; only what holds for them all is its problem.
        by_row = defaultdict(set)
        for row, problem in problems.items():
            by_row[row].add(problem)
        for row, found in by_row.items():
            reasons[row] += found if len(found) == 1 else []
    return reasons, measured


def _problem(reasons: list[str], unscored: bool) -> str:
    if unscored:
        return join_reasons(reasons) or "nothing was measured, or the model does not know this task"
    return join_reasons(part for part in join_reasons(reasons).split("; ") if part.startswith(_WORTH_SAYING))


def prediction_table(X: AudioInput, scores: Scores, classes: np.ndarray) -> pd.DataFrame:
    """The table that `predictions.csv` holds."""
    probabilities = {f"p_{label}": column for label, column in zip(classes, scores.probabilities.T, strict=True)}
    return describe_rows(X).assign(predicted=scores.decisions, **probabilities, problem=scores.problems)


def _indexed_by_speaker(manifest: pd.DataFrame) -> pd.DataFrame:
    """Feature tables keep their input's index, so this lets a classifier at the end of a Pipeline split by speaker."""
    if "speaker" not in manifest:
        return manifest
    return manifest.set_axis(pd.Index(speakers_of(manifest), name=SPLIT_GROUP)).drop(
        columns=SPLIT_GROUP, errors="ignore"
    )


def _summarize(manifest: pd.DataFrame, y: np.ndarray) -> dict[str, Any]:
    """Counts and ranges only: nothing here may point to a person."""
    summary: dict[str, Any] = {"recordings": {str(label): int(np.sum(y == label)) for label in np.unique(y)}}
    if "speaker" in manifest:
        summary["speakers"] = int(manifest["speaker"].nunique())
    if "age" in manifest and (ages := pd.to_numeric(manifest["age"], errors="coerce")).notna().any():
        summary["age_quartiles"] = ages.quantile([0.25, 0.5, 0.75]).round().tolist()
    if "sex" in manifest:
        summary["sex"] = {str(sex): int(count) for sex, count in manifest["sex"].value_counts().items()}
    return summary | {"synthetic": is_synthetic(manifest)}


def is_synthetic(manifest: pd.DataFrame) -> bool:
    """Whether any row is marked as a synthetic voice, as `make_cohort` marks them."""
    return "synthetic" in manifest and bool(manifest["synthetic"].astype(str).str.lower().eq("true").any())
