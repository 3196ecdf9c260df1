"""A target of numbers, such as a rating of severity."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.metrics import mean_absolute_error, r2_score, root_mean_squared_error
from sklearn.utils import RegressorTags, Tags

from voicepath.datasets.numeric import read_numbers, warn_of_far_values
from voicepath.datasets.ratings import is_higher
from voicepath.datasets.splits import Split, rating_strata
from voicepath.targets.base import Target
from voicepath.targets.classes import Classes
from voicepath.targets.rating_metrics import METRICS, RatingOutcomes
from voicepath.targets.words import OF_RATINGS


@dataclass(frozen=True)
class Ratings(Target):
    """`y` has each row's rating. Folds are balanced on the mean ratings of the `speakers`."""

    y: np.ndarray = field(default_factory=lambda: np.zeros(0))
    speakers: np.ndarray | None = None
    name: str = "y"

    classes = None
    positive = np.zeros(0, bool)
    words = OF_RATINGS
    compared = ("rmse", "pearson")
    in_parts = ("rmse", "mae", "bias", "pearson", "coverage")
    plotted = ("rmse", "mae", "bias")
    plotted_range = (None, None)
    ranking = "pearson"
    ranking_by_chance = 0.0
    scorers = ("neg_rmse", "neg_mae")
    loss = "rmse_rise"
    effect_size = "rho"
    figures = ("ratings", "bland_altman")
    fewest_speakers = 10
    linear_settings: ClassVar = {"alpha": 1.0}
    selector_settings: ClassVar = {"target": "numbers"}  # even where a rating has only a few grades
    cfs_settings: ClassVar = {"standardize": True}

    @classmethod
    def read(cls, column: pd.Series, *, warn: bool = False) -> pd.Series:
        ratings = read_numbers(column)
        if warn:
            warn_of_far_values(ratings)
        return ratings

    @classmethod
    def of(cls, y: Any, speakers: np.ndarray | None = None, name: str = "y") -> Self:
        return cls(np.asarray(y, float), speakers, name)

    def with_labels(self, labels: np.ndarray, speakers: np.ndarray) -> Self:
        return self.of(labels, speakers, self.name)

    def with_positive(self, positive: Any = None, negative: Any = None) -> Self:
        if positive is not None or negative is not None:
            raise ValueError("positive is for classes, and this model predicts a rating.")
        return self

    @property
    def labels(self) -> np.ndarray:
        return self.y

    @cached_property
    def strata(self) -> np.ndarray:
        return rating_strata(self.y, np.arange(len(self.y)) if self.speakers is None else self.speakers)

    @cached_property
    def as_classes(self) -> Classes:
        """The lower and the higher half of the ratings, named by their ranges."""
        higher = is_higher(self.y)
        names = [f"rated {_range_of(self.y[side])}" for side in (~higher, higher)]
        return Classes(np.array(names, object), np.array([False, True]), higher.astype(int), self.name)

    @property
    def positive_name(self) -> str:
        return ""

    def support(self, speakers: np.ndarray) -> int:
        return len(set(speakers))

    def summary(self) -> dict[str, Any]:
        return {"recordings": len(self.y), "rating_quartiles": np.quantile(self.y, [0.25, 0.5, 0.75]).round(2).tolist()}

    @classmethod
    def set_tags(cls, tags: Tags) -> None:
        tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()

    @property
    def output_names(self) -> list[str]:
        return ["predicted", "low", "high"]

    @property
    def score_names(self) -> list[str]:
        return ["predicted"]

    def ask(self, estimator: Any, X: Any) -> np.ndarray:
        return as_outputs(estimator.predict(X))

    def aligned(self, outputs: np.ndarray, own: Target) -> np.ndarray:
        return outputs

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[:, 0].copy()

    def score(self, metric: str, truth: np.ndarray, outputs: np.ndarray, decisions: np.ndarray) -> float:
        error = root_mean_squared_error if metric == "neg_rmse" else mean_absolute_error
        return -error(truth, decisions) if len(truth) else np.nan

    def usual_score(self, truth: Any, decisions: np.ndarray, sample_weight: Any) -> float:
        return r2_score(truth, decisions, sample_weight=sample_weight)

    def gain_over_chance(self, truth: np.ndarray, outputs: np.ndarray) -> float:
        return r2_score(truth, self.decide(outputs))

    @property
    def metrics(self) -> dict[str, str]:
        """Kappa is for whole-number grades."""
        are_grades = bool(np.all(self.y % 1 == 0))
        return {name: words for name, words in METRICS.items() if are_grades or name != "weighted_kappa"}

    def encode(self, decisions: np.ndarray) -> np.ndarray:
        return np.zeros(len(decisions), int)

    def decode(self, numbers: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        return self.decide(outputs)

    def outcomes(self, outputs: np.ndarray, decisions: np.ndarray, speakers: np.ndarray, seed: int) -> RatingOutcomes:
        return RatingOutcomes(self.y, outputs, decisions, speakers, seed)

    def guess(self, repeats: list[list[Split]]) -> np.ndarray:
        outputs = self.no_outputs(len(repeats), len(self.y))
        for repeat, splits in enumerate(repeats):
            for train, test in splits:
                outputs[repeat, test] = self.y[train].mean()
        return outputs

    def caption(self, outcomes: RatingOutcomes) -> str:
        return f"target: {self.name}"

    def identity(self) -> dict[str, Any]:
        return {"target": self.name}

    def record(self, outcomes: RatingOutcomes) -> dict[str, Any]:
        return {"halves": self.as_classes.classes.tolist()}

    def scored_truth(self) -> tuple[np.ndarray, np.ndarray]:
        return np.ones((1, 1)), self.y[:, None]

    def importance_unit(self, variance: np.ndarray) -> np.ndarray:
        return np.sqrt(variance)

    def errors(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return np.sqrt(np.square(scores - truth[:, None]).mean(axis=(0, 2)))


def as_outputs(ratings: Any) -> np.ndarray:
    """The outputs of a regressor that has no interval."""
    return np.repeat(np.asarray(ratings, float).reshape(-1, 1), 3, axis=1)


def _range_of(ratings: np.ndarray) -> str:
    return f"{ratings.min():.4g}" + (f" to {ratings.max():.4g}" if np.ptp(ratings) else "")
