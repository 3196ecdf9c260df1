"""Calibration and thresholds. Each learns from inner folds by speaker."""

from typing import Any

import numpy as np
from scipy.special import softmax

from voicepath.errors import check_range
from voicepath.models.fitting import TrainingSet
from voicepath.models.wrappers.base import Description, Wrapper, out_of_fold
from voicepath.targets.calibration import fit_calibration, log_probabilities
from voicepath.targets.choosing import kind_of, target_of
from voicepath.targets.classes import Classes


class Calibrated(Wrapper):
    """Rescale and shift the log probabilities to fit inner held-out data, with the classes weighted equally.

    Parameters
    ----------
    estimator : estimator
        A classifier of recordings or of tables.
    n_splits : int, default 5
        The number of inner folds by speaker; fewer if a class has fewer speakers.
    random_state : int or None, default 0
        The seed of those folds.

    Attributes
    ----------
    estimator_ : estimator
        The copy that was fitted on all the training data.
    slope_ : float
        What the log probabilities are multiplied by. Under 1, the estimator was overconfident.
    offsets_ : ndarray of shape (classes,)
        What is then added to each.

    Examples
    --------
    Naive Bayes counts five copies of a measure as five pieces of evidence, and calibration undoes that:

    >>> copies = np.tile(data[["true_hnr"]], 5)
    >>> model = vp.models.Calibrated(vp.models.make_classifier("nb"))
    >>> round(model.fit(copies, data["label"], groups=data["speaker"]).slope_, 1)
    0.2
    """

    splits_by_speaker = "always"
    follows_fusion = True

    def __init__(self, estimator: Any, *, n_splits: int = 5, random_state: int | None = 0) -> None:
        self.estimator = estimator
        self.n_splits = n_splits
        self.random_state = random_state

    def fit_parts(self, training: TrainingSet) -> None:
        _check_is_classifier(self)
        probabilities, truth = out_of_fold(self.estimator, training, self.n_splits, self.random_state)
        codes = np.searchsorted(self.classes_, truth)
        self.slope_, self.offsets_ = fit_calibration(log_probabilities(probabilities), codes)
        super().fit_parts(training)

    def link(self, outputs: np.ndarray) -> np.ndarray:
        return softmax(self.slope_ * log_probabilities(outputs) + self.offsets_, axis=1)

    def description(self) -> Description:
        return Description("calibration in inner folds")


class Thresholded(Wrapper):
    """Decide for the positive class at the threshold that reached a sensitivity in inner folds.

    Probabilities are unchanged. With several positive classes, the threshold is on their sum.

    Parameters
    ----------
    estimator : estimator
        A classifier of recordings or of tables.
    sensitivity : float, default 0.9
        The share of positive recordings to find, from 0.01 to 1.
    positive : label or list of labels, optional
        The classes of patients. Not needed where the controls have a usual name, such as healthy or HC.
    n_splits : int, default 5
        The number of inner folds by speaker; fewer if a class has fewer speakers.
    random_state : int or None, default 0
        The seed of those folds.

    Attributes
    ----------
    estimator_ : estimator
        The copy that was fitted on all the training data.
    threshold_ : float
        The lowest probability that counts as positive.

    Examples
    --------
    Where the classes overlap, missing no patient means deciding for them on less than even odds:

    >>> model = vp.models.Thresholded(vp.models.make_classifier("logistic"), sensitivity=1.0)
    >>> model.fit(data[["true_hnr"]], data["label"], groups=data["speaker"]).threshold_ < 0.5
    True
    """

    splits_by_speaker = "always"
    follows_fusion = True

    def __init__(
        self,
        estimator: Any,
        sensitivity: float = 0.9,
        *,
        positive: Any = None,
        n_splits: int = 5,
        random_state: int | None = 0,
    ) -> None:
        self.estimator = estimator
        self.sensitivity = sensitivity
        self.positive = positive
        self.n_splits = n_splits
        self.random_state = random_state

    def fit_parts(self, training: TrainingSet) -> None:
        check_range("sensitivity", self.sensitivity, 0.01, 1)
        _check_is_classifier(self)
        self.is_positive_ = target_of(self).with_positive(self.positive).positive
        if not self.is_positive_.any():
            raise ValueError("A threshold for sensitivity needs a positive class. Name it with positive=.")
        probabilities, truth = out_of_fold(self.estimator, training, self.n_splits, self.random_state)
        scores = probabilities[np.isin(truth, self.classes_[self.is_positive_])] @ self.is_positive_
        self.threshold_ = float(np.quantile(scores, 1 - self.sensitivity, method="lower"))
        super().fit_parts(training)

    def decide(self, outputs: np.ndarray) -> np.ndarray:
        return Classes(self.classes_, self.is_positive_).decide_at(self.threshold_, outputs)

    def description(self) -> Description:
        return Description("a threshold from inner folds", facts={"sensitivity": self.sensitivity})


def _check_is_classifier(wrapper: Wrapper) -> None:
    if kind_of(wrapper) is not Classes:
        raise ValueError(f"{type(wrapper).__name__} is for classifiers. For a regressor, use Conformal.")
