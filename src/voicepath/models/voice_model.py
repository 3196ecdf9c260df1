"""The outermost layer of every model: one rate for all audio, and no probability for what is not a voice."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from voicepath.audio.inputs import AudioInput, as_manifest
from voicepath.datasets.labels import is_synthetic
from voicepath.datasets.splits import SPLIT_GROUP, speakers_of
from voicepath.datasets.visits import with_visits
from voicepath.errors import VoicepathWarning
from voicepath.features.extraction import join_reasons, warn_of_problems
from voicepath.features.quality import TELEPHONE_LIMIT_HZ, Quality
from voicepath.features.scope import Extraction, current, listening, scope, unheard
from voicepath.files import PathLike
from voicepath.models.base import ProbabilisticClassifier, parts_of
from voicepath.models.expansion import Windowed
from voicepath.models.fusion import TaskFusion, with_task_fusion
from voicepath.models.recipes import Recipe, describe
from voicepath.models.scoring import Scores, prediction_table, score
from voicepath.preprocessing import RemoveOffset, Resample

NEEDED_SHARE_OF_BAND = 0.6
_TELEPHONE_RATE_HZ = 8000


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
        manifest = with_visits(manifest.assign(label=y))
        quality, problems = self.quality_of(manifest)
        usable = quality["quality_duration_s"].notna().to_numpy()
        if len(np.unique(y[usable])) < 2:
            first = f" The first problem: {problems[~usable].iloc[0]}." if not usable.all() else ""
            raise ValueError(f"Training needs usable recordings of two classes or more.{first}")
        warn_of_problems(manifest, problems.where(~usable, ""))
        self.sample_rate_ = self.rate_for(quality)
        self.bandwidth_ = float(min(quality["quality_bandwidth_hz"].min(), self.sample_rate_ / 2))
        self.classes_, self.training_ = np.unique(y[usable]), _summarize(manifest[usable], y[usable])
        self.estimator_ = self._fit_estimator(manifest[usable], y[usable])
        return self

    def _fit_estimator(self, manifest: pd.DataFrame, y: np.ndarray) -> Any:
        failures: dict[str, None] = {}

        def note_failures(extraction: Extraction) -> None:
            failures.update(dict.fromkeys(extraction.problems[extraction.table.isna().to_numpy().all(axis=1)]))

        estimator, inputs = with_task_fusion(self.estimator, manifest), _indexed_by_speaker(self._prepare(manifest))
        try:
            with scope(n_jobs=self.n_jobs, memory=self.memory), listening(note_failures):
                fitted = clone(estimator).fit(inputs, y)
        except ValueError as error:
            if not failures:
                raise
            raise ValueError(f"{error} Some recordings gave no features: {join_reasons(failures)}.") from error
        if failures and not current().quiet:
            message = f"Some training recordings or windows gave no features: {join_reasons(failures)}."
            warnings.warn(message, VoicepathWarning, stacklevel=3)
        return fitted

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
        telephone = quality["quality_bandwidth_hz"].min() < TELEPHONE_LIMIT_HZ
        limit = _TELEPHONE_RATE_HZ if telephone else self.max_rate or np.inf
        return int(min(quality["quality_sample_rate_hz"].min(), limit))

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
        manifest = with_visits(as_manifest(X))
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


def _indexed_by_speaker(manifest: pd.DataFrame) -> pd.DataFrame:
    """Feature tables keep their input's index, so this lets a classifier at the end of a Pipeline split by speaker."""
    if "speaker" not in manifest:
        return manifest
    index = pd.Index(speakers_of(manifest), name=SPLIT_GROUP)
    return manifest.drop(columns=SPLIT_GROUP, errors="ignore").set_axis(index)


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
