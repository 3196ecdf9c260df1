"""What every target answers. `Classes` and `Ratings` give the answers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.utils import Tags

from voicepath.datasets.splits import Split
from voicepath.targets.resampling import Outcomes
from voicepath.targets.words import Words

if TYPE_CHECKING:
    from voicepath.targets.classes import Classes

LOWER_IS_BETTER = ("eer", "rmse", "mae")


class Target(ABC):
    """A column that is predicted, with a number `y` for each row. The target of a fitted model has no rows.

    A model's outputs have a row for each recording, which is NaN if it could not be scored. For classes they are the
    probabilities. For ratings they are the rating and the ends of its interval, or the rating three times.
    """

    name: str
    y: np.ndarray
    classes: Any  # an array of labels, or None for ratings
    positive: np.ndarray  # which of the classes are a finding

    words: ClassVar[Words]
    compared: ClassVar[tuple[str, str]]  # the metrics that compare models; importance and shuffles use the first
    in_parts: ClassVar[tuple[str, ...]]  # those of subgroups and simulated clinics
    plotted: ClassVar[tuple[str, ...]]  # those in the plot of robustness
    plotted_range: ClassVar[tuple[float | None, float | None]]
    ranking: ClassVar[str]  # the metric of how well the scores are ordered
    ranking_by_chance: ClassVar[float]
    scorers: ClassVar[tuple[str, str]]  # the metrics of `make_scorer`; tuning uses the first
    loss: ClassVar[str]  # the column of importance
    effect_size: ClassVar[str]  # the column of `feature_statistics`
    figures: ClassVar[tuple[str, ...]]  # that show the predictions in a report
    linear_settings: ClassVar[Mapping[str, Any]]  # of the model by which a confound is tested
    fewest_speakers: ClassVar[int]  # the `support` that a vowel needs to get a model of its own
    selector_settings: ClassVar[Mapping[str, Any]]  # that a recipe gives to each of its selectors
    cfs_settings: ClassVar[Mapping[str, Any]]  # that it gives to a CFS which it only names

    # Reading a column

    @classmethod
    @abstractmethod
    def read(cls, column: pd.Series, *, warn: bool = False) -> pd.Series:
        """A column as a model takes it. Gaps stay, the other kind is refused, and `warn` names values far off."""

    @classmethod
    @abstractmethod
    def of(cls, y: Any, speakers: np.ndarray | None = None, name: str = "y") -> Self:
        """The target in some values that have no gaps. No class is positive yet."""

    @abstractmethod
    def with_labels(self, labels: np.ndarray, speakers: np.ndarray) -> Self:
        """The same target for other rows, as after a shuffle."""

    @abstractmethod
    def with_positive(self, positive: Any = None, negative: Any = None) -> Self:
        """The same, with the classes of patients marked: those that are named, or else all but the controls."""

    @property
    @abstractmethod
    def labels(self) -> np.ndarray:
        """Each row's class or rating, as a model is given it."""

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """What folds are balanced on."""

    @property
    @abstractmethod
    def as_classes(self) -> Classes:
        """The groups by which a cohort and its recordings are described."""

    @property
    @abstractmethod
    def positive_name(self) -> str:
        """The positive classes in words."""

    @abstractmethod
    def support(self, speakers: np.ndarray) -> int:
        """How many speakers these rows give a model to learn from: all, or those of the second largest class."""

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """Counts and quartiles of the rows, as a model keeps them."""

    # A model's outputs

    @classmethod
    @abstractmethod
    def set_tags(cls, tags: Tags) -> None:
        """Declare an estimator to be a classifier or a regressor."""

    @property
    @abstractmethod
    def output_names(self) -> list[str]:
        """The name of each column of the outputs."""

    @property
    @abstractmethod
    def score_names(self) -> list[str]:
        """The first of those names, which leave out the ends of an interval."""

    @abstractmethod
    def ask(self, estimator: Any, X: Any) -> np.ndarray:
        """The outputs of a fitted scikit-learn estimator that has this target."""

    @abstractmethod
    def aligned(self, outputs: np.ndarray, own: Target) -> np.ndarray:
        """Outputs for another target, with the last axis in this one's order. A class that it lacks gets 0."""

    @abstractmethod
    def decide(self, outputs: np.ndarray) -> np.ndarray:
        """The likeliest class of each row, or its rating. A row of NaN gets NaN, or empty text."""

    @abstractmethod
    def score(self, metric: str, truth: np.ndarray, outputs: np.ndarray, decisions: np.ndarray) -> float:
        """One of `scorers`, for rows that were all scored. Higher is better."""

    @abstractmethod
    def usual_score(self, truth: Any, decisions: np.ndarray, sample_weight: Any) -> float:
        """scikit-learn's score: accuracy, or R²."""

    @abstractmethod
    def gain_over_chance(self, truth: np.ndarray, outputs: np.ndarray) -> float:
        """The UAR above chance, or R²."""

    def no_outputs(self, *shape: int) -> np.ndarray:
        """The outputs of rows that have not been scored."""
        return np.full((*shape, len(self.output_names)), np.nan)

    def without_interval(self, outputs: np.ndarray) -> np.ndarray:
        """The columns of `score_names`."""
        return outputs[..., : len(self.score_names)]

    def prediction_columns(self, outputs: np.ndarray, decisions: np.ndarray, problems: np.ndarray) -> dict[str, Any]:
        """`predicted`; a `p_<class>` for each class, or `low` and `high`; and `problem`."""
        return {"predicted": decisions} | dict(zip(self.output_names, outputs.T, strict=True)) | {"problem": problems}

    # A study

    @property
    @abstractmethod
    def metrics(self) -> dict[str, str]:
        """The name of each metric, with its words."""

    @abstractmethod
    def encode(self, decisions: np.ndarray) -> np.ndarray:
        """The class number of each decision. It is 0 where there is none, and for a rating."""

    @abstractmethod
    def decode(self, numbers: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """The decisions that `encode` was given."""

    @abstractmethod
    def outcomes(self, outputs: np.ndarray, decisions: np.ndarray, speakers: np.ndarray, seed: int) -> Outcomes:
        """Predictions beside the truth, from which every metric follows."""

    @abstractmethod
    def guess(self, repeats: list[list[Split]]) -> np.ndarray:
        """The held-out outputs of a model that knows nothing: equal probabilities, or each training set's mean."""

    @abstractmethod
    def caption(self, outcomes: Any) -> str:
        """What a table of metrics must say of its target."""

    @abstractmethod
    def identity(self) -> dict[str, Any]:
        """The entries of a saved record that say what the target is."""

    @abstractmethod
    def record(self, outcomes: Any) -> dict[str, Any]:
        """The entries of `metrics.json` that only this kind of target has."""

    # Importance

    @abstractmethod
    def scored_truth(self) -> tuple[np.ndarray, np.ndarray]:
        """A matrix from outputs to the scores that importance is about, and each row's true value of those scores."""

    @abstractmethod
    def importance_unit(self, variance: np.ndarray) -> np.ndarray:
        """What divides a covariance with the truth, to give the gap between classes, or the rise for one SD."""

    @abstractmethod
    def errors(self, scores: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """The RMSE, or a constant less the AUC, of each candidate in scores of shape (rows, candidates, scores)."""
