"""Any scikit-learn classifier, made ready for clinical tables: text labels, NaN, uneven classes and few rows."""

from typing import Any, Self

import numpy as np
from sklearn import ensemble
from sklearn.utils.validation import has_fit_parameter

from voicepath.datasets.speakers import optional_speakers
from voicepath.models.base import take
from voicepath.models.estimators.base import TableClassifier, balanced_weights
from voicepath.models.estimators.mixtures import MixtureClassifier
from voicepath.models.estimators.standardizing import Standardizing
from voicepath.models.fitting import TrainingSet


class Classifier(Standardizing, TableClassifier):
    """Any scikit-learn classifier, with NaN filled by training medians, features standardised, and classes made equal.

    A row with no value at all is left out of training, and gets NaN for its probabilities. Where the speakers are
    needed, for an estimator that makes an inner split, they come from `fit(..., groups=)` or a `speaker` column.

    Parameters
    ----------
    estimator : estimator
        The classifier. In `set_params`, `C` may stand for `estimator__C`.

    Attributes
    ----------
    estimator_ : estimator or None
        The fitted copy. None if no feature varies, and every class then gets the same probability.
    classes_ : ndarray
        The labels, in the order of the probabilities.
    feature_importances_, coef_ : ndarray
        Where the estimator has them: a value for each of `feature_names_in_`, and 0 for one that was empty or constant.
        A coefficient is for one SD of its feature.

    Examples
    --------
    >>> from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    >>> table = pd.DataFrame({"jitter_pct": [0.3, 0.5, 0.4, 1.9, np.nan, 2.4], "hnr_db": [27, 24, 23, 12, 9, 14]})
    >>> labels = 3 * ["healthy"] + 3 * ["pathological"]
    >>> classifier = vp.models.Classifier(LinearDiscriminantAnalysis()).fit(table, labels)
    >>> classifier.predict(pd.DataFrame({"jitter_pct": [np.nan, np.nan], "hnr_db": [10, np.nan]})).tolist()
    ['pathological', '']
    """

    version = 2

    def fit(self, X: Any, y: Any, groups: Any = None, row_weights: Any = None) -> Self:
        values, codes, measured = self._training_rows(X, y)
        self.seen_, codes = np.unique(codes, return_inverse=True)
        weigh, divide = _balancing(self.estimator)
        given = take(row_weights, measured) if has_fit_parameter(self.estimator, "sample_weight") else None
        sizes = np.bincount(codes, given)
        self.priors_ = sizes / sizes.sum() if divide else np.ones(len(sizes))
        weights = balanced_weights(codes, given) if weigh else given
        self._fit_estimator(TrainingSet(values, codes, take(optional_speakers(X, groups), measured), weights))
        return self

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        if self.estimator_ is None:
            return self.link(np.tile(self.priors_, (len(values), 1)))
        return self.link(self._ask_estimator(values))

    def link(self, outputs: np.ndarray) -> np.ndarray:
        probabilities = np.zeros((len(outputs), len(self.classes_)))
        probabilities[:, self.seen_] = outputs / self.priors_
        return probabilities / probabilities.sum(axis=1, keepdims=True)


def _balancing(estimator: Any) -> tuple[bool, bool]:
    """Whether to weigh the rows of small classes more, and whether to divide the probabilities by the priors."""
    if isinstance(estimator, MixtureClassifier) or getattr(estimator, "class_weight", None):
        return False, False
    forest = isinstance(estimator, ensemble.RandomForestClassifier | ensemble.ExtraTreesClassifier)
    if forest or not has_fit_parameter(estimator, "sample_weight"):  # weights barely move a forest's pure leaves
        return False, True
    # Boosting fits every training row whatever its weight, and then leans toward the larger class on new ones.
    return True, {"n_estimators", "learning_rate"} <= estimator.get_params().keys()
