"""What the wrappers share."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from voicepath.datasets.speakers import optional_speakers
from voicepath.models.base import ProbabilisticClassifier, probabilities_of
from voicepath.models.fitting import fit_copy


class Wrapper(ProbabilisticClassifier):
    """A classifier around another, whose fitted copy is `estimator_`."""

    estimator: Any
    estimator_: Any

    def predict_proba(self, X: Any) -> np.ndarray:
        """The probability of each class; NaN for a row that cannot be scored."""
        check_is_fitted(self)
        return probabilities_of(self.estimator_, X, self.classes_)

    def _fit_inner(self, X: Any, y: Any, groups: Any) -> Self:
        self.classes_ = np.unique(y)
        self.estimator_ = fit_copy(self.estimator, X, y, optional_speakers(X, groups))
        return self
