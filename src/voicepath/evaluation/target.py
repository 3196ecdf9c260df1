"""The target of a study. Folds, the audit and the report ask it for whatever depends on the kind of target."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from voicepath.datasets.labels import positive_classes
from voicepath.datasets.ratings import is_higher
from voicepath.datasets.splits import Split, rating_strata
from voicepath.evaluation.metrics import outcomes as of_classes
from voicepath.evaluation.metrics import ratings as of_ratings
from voicepath.evaluation.metrics.outcomes import Outcomes
from voicepath.evaluation.metrics.ratings import RatingOutcomes
from voicepath.models.base import blank_unscored
from voicepath.models.estimators.catalog import make_classifier, make_table_regressor
from voicepath.models.outputs import no_outputs, outputs_of, without_interval
from voicepath.models.scoring import prediction_columns

LOWER_IS_BETTER = ("eer", "rmse", "mae")


@dataclass(frozen=True)
class Classes:
    """A column of classes. `y` has each row's class number, and `positive` marks the classes that are a finding."""

    name: str
    classes: np.ndarray
    positive: np.ndarray
    y: np.ndarray

    metrics: ClassVar = of_classes.METRICS
    compared: ClassVar = ("auc", "uar")  # between models; the first is the one that importance and shuffles use
    in_parts: ClassVar = ("uar", "sensitivity", "specificity", "auc")  # for subgroups and simulated clinics
    ranking: ClassVar = "auc"  # how well the order of the scores is right
    loss: ClassVar = "auc_drop"  # the column of importance

    @classmethod
    def from_column(cls, labels: pd.Series, positive: Any = None, negative: Any = None) -> Classes:
        """The target in a column that has no gaps."""
        classes, y = np.unique(labels.to_numpy(), return_inverse=True)
        positives = positive_classes(classes.tolist(), positive, negative, str(labels.name))
        return cls(str(labels.name), classes, np.isin(classes, positives), y)

    @property
    def labels(self) -> np.ndarray:
        """Each row's class, as a model is given it."""
        return self.classes[self.y]

    @property
    def strata(self) -> np.ndarray:
        """What folds are balanced on."""
        return self.y

    @property
    def as_classes(self) -> Classes:
        """The groups by which the cohort and its recordings are described."""
        return self

    @property
    def positive_name(self) -> str:
        """The positive classes in words."""
        return " or ".join(map(str, self.classes[self.positive])) or "each class in turn"

    def reassigned(self, y: np.ndarray) -> Classes:
        """The same classes with other class numbers, as after a shuffle."""
        return replace(self, y=y)

    def encode(self, decisions: np.ndarray) -> np.ndarray:
        """The class number of each decision; 0 where there is none."""
        return (decisions[:, None] == self.classes.astype(object)).argmax(axis=1)

    def columns(self, outputs: np.ndarray, decisions: np.ndarray, problems: np.ndarray) -> dict[str, np.ndarray]:
        """One repeat's predictions and the truth, as the columns of `predictions.csv`."""
        predicted = blank_unscored(self.classes[decisions], outputs)
        return prediction_columns(outputs, predicted, problems, self.classes) | {"label": self.labels}

    def outcomes(self, outputs: np.ndarray, decisions: np.ndarray, groups: np.ndarray, seed: int) -> Outcomes:
        """Predictions beside the truth, from which every metric follows."""
        return Outcomes(self.y, outputs, decisions, groups, self.positive, seed)

    def guess(self, repeats: list[list[Split]]) -> np.ndarray:
        """The outputs of a model that knows nothing: equal probabilities."""
        return np.nan_to_num(no_predictions(self, len(repeats)), nan=1 / len(self.classes))

    def chance(self, outcomes: Any, guessed: Any) -> dict[str, float]:
        """What guessing would score."""
        return outcomes.chance()

    def simple_model(self) -> Any:
        """What a confound is tested with."""
        return make_classifier("logistic")


@dataclass(frozen=True)
class Ratings:
    """A column of numbers, such as a rating of severity. It answers as `Classes` does, and no class is positive."""

    name: str
    y: np.ndarray
    speakers: np.ndarray

    classes: ClassVar = None
    positive: ClassVar = np.zeros(0, bool)
    positive_name: ClassVar = ""
    compared: ClassVar = ("rmse", "pearson")
    in_parts: ClassVar = ("rmse", "mae", "bias", "pearson", "coverage")
    ranking: ClassVar = "pearson"
    loss: ClassVar = "rmse_rise"

    @property
    def metrics(self) -> dict[str, str]:
        """Kappa is for whole-number grades."""
        are_grades = bool(np.all(self.y % 1 == 0))
        return {name: words for name, words in of_ratings.METRICS.items() if are_grades or name != "weighted_kappa"}

    @property
    def labels(self) -> np.ndarray:
        return self.y

    @cached_property
    def strata(self) -> np.ndarray:
        return rating_strata(self.y, self.speakers)

    @cached_property
    def as_classes(self) -> Classes:
        """The lower and the higher half of the ratings, named by their ranges."""
        higher = is_higher(self.y)
        names = [f"rated {_span(self.y[side])}" for side in (~higher, higher)]
        return Classes(self.name, np.array(names, object), np.array([False, True]), higher.astype(int))

    def reassigned(self, y: np.ndarray) -> Ratings:
        return replace(self, y=y)

    def encode(self, decisions: np.ndarray) -> np.ndarray:
        """Nothing: a rating is among the outputs."""
        return np.zeros(len(decisions), int)

    def columns(self, outputs: np.ndarray, decisions: np.ndarray, problems: np.ndarray) -> dict[str, np.ndarray]:
        return prediction_columns(outputs, outputs[:, 0], problems, None) | {"target": self.y}

    def outcomes(self, outputs: np.ndarray, decisions: np.ndarray, groups: np.ndarray, seed: int) -> RatingOutcomes:
        return RatingOutcomes(self.y, outputs, decisions, groups, seed)

    def guess(self, repeats: list[list[Split]]) -> np.ndarray:
        """The mean of each training set."""
        outputs = no_predictions(self, len(repeats))
        for repeat, splits in enumerate(repeats):
            for train, test in splits:
                outputs[repeat, test] = without_interval(self.y[train].mean())
        return outputs

    def chance(self, outcomes: Any, guessed: Any) -> dict[str, float]:
        """The errors of guessing the mean. It agrees with nothing, though the folds' own means vary a little."""
        errors = {name: value for name, value in guessed.point().items() if name in ("rmse", "mae", "bias")}
        return errors | dict.fromkeys(("pearson", "spearman", "concordance", "weighted_kappa"), 0.0)

    def simple_model(self) -> Any:
        return make_table_regressor("ridge", alpha=1.0)


Target = Classes | Ratings


def target_in(column: pd.Series, speakers: np.ndarray, ratings: bool, positive: Any, negative: Any) -> Target:
    """The target in a column that has no gaps."""
    if ratings:
        return Ratings(str(column.name), column.to_numpy(float), speakers)
    return Classes.from_column(column, positive, negative)


def no_predictions(target: Target, n_repeats: int) -> np.ndarray:
    """NaN in the shape of the predictions: (repeats, rows, outputs)."""
    return np.array([no_outputs(len(target.y), target.classes) for _ in range(n_repeats)])


def baseline(target: Target, values: pd.DataFrame, repeats: list[list[Split]]) -> np.ndarray:
    """Held-out predictions from a few columns alone, by a linear model on the study's own folds."""
    outputs = target.guess(repeats)
    if values.nunique().max() < 2:
        return outputs
    table = np.column_stack([values, np.zeros(len(values))])  # so that a row of missing values still counts
    for repeat, splits in enumerate(repeats):
        for train, test in splits:
            with warnings.catch_warnings(action="ignore"):  # constant within a fold is an answer, not a problem
                model = target.simple_model().fit(table[train], target.labels[train])
            outputs[repeat, test] = outputs_of(model, table[test], target.classes)
    return outputs


def _span(ratings: np.ndarray) -> str:
    return f"{ratings.min():.4g}" + (f" to {ratings.max():.4g}" if np.ptp(ratings) else "")
