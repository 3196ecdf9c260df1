"""A target of classes, such as healthy and pathological."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import softmax
from sklearn.metrics import accuracy_score, balanced_accuracy_score, recall_score, roc_auc_score
from sklearn.utils import ClassifierTags, Tags

from voicepath.datasets.labels import positive_classes
from voicepath.datasets.ratings import check_holds_classes
from voicepath.datasets.splits import Split
from voicepath.targets.base import Target
from voicepath.targets.calibration import calibration
from voicepath.targets.class_metrics import METRICS, OF_EACH_CLASS, ClassOutcomes
from voicepath.targets.words import OF_CLASSES


@dataclass(frozen=True)
class Classes(Target):
    """`y` has each row's class number, and `positive` marks the classes that are a finding."""

    classes: np.ndarray
    positive: np.ndarray
    y: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    name: str = "y"

    words = OF_CLASSES
    compared = ("auc", "uar")
    in_parts = ("uar", "sensitivity", "specificity", "auc")
    plotted = ("auc", "sensitivity", "specificity")
    plotted_range = (-0.02, 1.02)
    ranking = "auc"
    ranking_by_chance = 0.5
    scorers = ("auc", "uar")
    loss = "auc_drop"
    effect_size = "effect_size"
    figures = ("roc", "confusion", "calibration")
    fewest_speakers = 3
    linear_settings: ClassVar = {}
    selector_settings: ClassVar = {}
    cfs_settings: ClassVar = {}

    @classmethod
    def read(cls, column: pd.Series, *, warn: bool = False) -> pd.Series:
        check_holds_classes(column.dropna(), str(column.name))
        return column

    @classmethod
    def of(cls, y: Any, speakers: np.ndarray | None = None, name: str = "y") -> Self:
        classes, numbers = np.unique(np.asarray(y), return_inverse=True)
        return cls(classes, np.zeros(len(classes), bool), numbers, name)

    def with_labels(self, labels: np.ndarray, speakers: np.ndarray) -> Self:
        return replace(self, y=self.encode(labels))

    def with_positive(self, positive: Any = None, negative: Any = None) -> Self:
        named = positive_classes(self.classes.tolist(), positive, negative, self.name)
        return replace(self, positive=np.isin(self.classes, named))

    @property
    def labels(self) -> np.ndarray:
        return self.classes[self.y]

    @property
    def strata(self) -> np.ndarray:
        return self.labels

    @property
    def as_classes(self) -> Classes:
        return self

    @property
    def positive_name(self) -> str:
        return " or ".join(map(str, self.classes[self.positive])) or "each class in turn"

    def support(self, speakers: np.ndarray) -> int:
        sizes = sorted(pd.Series(speakers).groupby(self.y).nunique())
        return sizes[-2] if len(sizes) > 1 else 0

    def summary(self) -> dict[str, Any]:
        return {"recordings": dict(zip(map(str, self.classes), np.bincount(self.y).tolist(), strict=True))}

    @classmethod
    def set_tags(cls, tags: Tags) -> None:
        tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()

    @property
    def output_names(self) -> list[str]:
        return [f"p_{label}" for label in self.classes]

    @property
    def score_names(self) -> list[str]:
        return self.output_names

    def ask(self, estimator: Any, X: Any) -> np.ndarray:
        if hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.predict_proba(X), float)
        if hasattr(estimator, "decision_function"):
            margins = estimator.decision_function(X)
            return softmax(np.column_stack([-margins, margins]) if margins.ndim == 1 else 2 * margins, axis=1)
        return (np.asarray(estimator.predict(X))[:, None] == self.classes).astype(float)

    def aligned(self, outputs: np.ndarray, own: Target) -> np.ndarray:
        return outputs @ (own.classes[:, None] == self.classes).astype(float)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return self.decode(np.nan_to_num(outputs).argmax(axis=1), outputs)

    def decide_at(self, threshold: float, outputs: np.ndarray) -> np.ndarray:
        """The likeliest positive class where those together reach the threshold, and otherwise the likeliest other."""
        is_finding = outputs @ self.positive >= threshold
        return self.decode(np.where(is_finding[:, None] == self.positive, outputs, -1).argmax(axis=1), outputs)

    def score(self, metric: str, truth: np.ndarray, outputs: np.ndarray, decisions: np.ndarray) -> float:
        is_present = np.isin(self.classes, truth)
        if is_present.sum() < 2:
            return np.nan
        if metric == "uar":
            return recall_score(truth, decisions.astype(truth.dtype), labels=self.classes[is_present], average="macro")
        return roc_auc_score(truth[:, None] == self.classes[is_present], outputs[:, is_present])

    def usual_score(self, truth: Any, decisions: np.ndarray, sample_weight: Any) -> float:
        return accuracy_score(truth, decisions, sample_weight=sample_weight)

    def gain_over_chance(self, truth: np.ndarray, outputs: np.ndarray) -> float:
        return balanced_accuracy_score(truth, self.decide(outputs)) - 1 / len(self.classes)

    @property
    def metrics(self) -> dict[str, str]:
        if not self._names_in_metrics:
            return METRICS
        metrics = METRICS | {"macro_f1": "Macro F1"}
        if self.positive.any():
            metrics["f1"] = "F1 of positive against negative"
        for name in self._names_in_metrics:
            metrics |= {f"{metric}_of_{name}": f"{words}, {name}" for metric, words in OF_EACH_CLASS.items()}
        return metrics

    @property
    def _names_in_metrics(self) -> tuple[str, ...]:
        """With two classes, their own metrics would only repeat sensitivity, specificity, PPV and NPV."""
        return tuple(map(str, self.classes)) if len(self.classes) > 2 else ()

    def encode(self, decisions: np.ndarray) -> np.ndarray:
        return (decisions[:, None] == self.classes.astype(object)).argmax(axis=1)

    def decode(self, numbers: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        is_unscored = np.isnan(outputs).any(axis=1)
        if not is_unscored.any():
            return self.classes[numbers]
        blank: Any = np.nan if self.classes.dtype.kind in "biuf" else ""
        return np.where(is_unscored, blank, self.classes[numbers])

    def outcomes(self, outputs: np.ndarray, decisions: np.ndarray, speakers: np.ndarray, seed: int) -> ClassOutcomes:
        return ClassOutcomes(self.y, outputs, decisions, speakers, self.positive, seed, self._names_in_metrics)

    def guess(self, repeats: list[list[Split]]) -> np.ndarray:
        return np.full((len(repeats), len(self.y), len(self.classes)), 1 / len(self.classes))

    def caption(self, outcomes: ClassOutcomes) -> str:
        return f"positive: {self.positive_name}; prevalence {outcomes.prevalence():.0%}"

    def identity(self) -> dict[str, Any]:
        return {"label": self.name, "classes": list(map(str, self.classes)), "positive": self.positive_name}

    def record(self, outcomes: ClassOutcomes) -> dict[str, Any]:
        confusion = outcomes.confusion().tolist()
        return {"prevalence": outcomes.prevalence(), "confusion": confusion, "calibration": calibration(outcomes)}

    def scored_truth(self) -> tuple[np.ndarray, np.ndarray]:
        """The positive classes count together. If there is none, each class has its own score."""
        counted = self.positive[:, None].astype(float) if self.positive.any() else np.eye(len(self.classes))
        return counted, counted[self.y]

    def importance_unit(self, variance: np.ndarray) -> np.ndarray:
        return variance

    def errors(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        n_pairs = np.maximum(truth.sum(axis=0) * (1 - truth).sum(axis=0), 1)
        ranks = stats.rankdata(scores.round(9), axis=0)  # rounding must not break a tie
        return -(np.einsum("rfs,rs->fs", ranks, truth) / n_pairs).mean(axis=1)
