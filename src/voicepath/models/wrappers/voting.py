"""Soft voting."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from voicepath.datasets.speakers import optional_speakers
from voicepath.models.base import ProbabilisticClassifier, probabilities_of
from voicepath.models.estimators.catalog import classifier_name, make_classifier
from voicepath.models.estimators.classifier import Classifier
from voicepath.models.fitting import fit_copy, out_of_fold
from voicepath.parameters import NamedParts, numbered


class Voting(NamedParts, ProbabilisticClassifier):
    """The weighted mean of the members' probabilities. A member that cannot score a row leaves it to the others.

    Parameters
    ----------
    members : list
        Names as for `make_classifier`, classifiers, or whole pipelines with their own features. Any may be a
        `(name, estimator)` pair; the others are named after their classifier.
    weights : list of float or "cv", optional
        A number for each member, or "cv" for each member's UAR above chance in inner folds. The default is equal votes.
    n_splits : int, default 3
        The number of inner folds by speaker, for `weights="cv"`.
    random_state : int or None, default 0
        The seed of those folds, and of the members that are given by name.

    Attributes
    ----------
    members_ : list
        The fitted members.
    weights_ : ndarray of shape (members,)
        Each one's share of the vote.

    Examples
    --------
    >>> voting = vp.models.Voting(["svm", ("bayes", vp.models.make_classifier("nb"))], weights=[3, 1])
    >>> list(voting.named_parts())
    ['svm', 'bayes']
    >>> voting.fit(vp.features.CPP().transform(data), data["label"]).weights_.tolist()
    [0.75, 0.25]
    """

    _parts_parameter = "members"

    def __init__(
        self,
        members: Sequence[Any],
        *,
        weights: Sequence[float] | str | None = None,
        n_splits: int = 3,
        random_state: int | None = 0,
    ) -> None:
        self.members = members
        self.weights = weights
        self.n_splits = n_splits
        self.random_state = random_state

    def named_parts(self) -> dict[str, Any]:
        """The members by name, as a grid reaches them: `svm__estimator__C`.

        Returns
        -------
        dict
            Each member as an unfitted classifier. Names that repeat are numbered: svm-1, svm-2.
        """
        pairs = [member if isinstance(member, list | tuple) else (None, member) for member in self.members]
        classifiers = [as_classifier(member, self.random_state) for _, member in pairs]
        names = [name or classifier_name(each) for (name, _), each in zip(pairs, classifiers, strict=True)]
        return dict(zip(numbered(names), classifiers, strict=True))

    def _as_parameter(self, parts: dict[str, Any]) -> list[Any]:
        return list(parts.items())

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Fit a copy of each member, and set the weights.

        Parameters
        ----------
        X : DataFrame, array or list
            What the members take: recordings, or a table of features.
        y : array-like
            Each row's class.
        groups : array-like, optional
            Each row's speaker. The default is the `speaker` column of `X`.

        Returns
        -------
        self
        """
        members, speakers = list(self.named_parts().values()), optional_speakers(X, groups)
        self.members_ = [fit_copy(member, X, y, speakers) for member in members]
        y = np.asarray(y).ravel()
        self.classes_ = np.unique(y)
        weights = self._weights(members, X, y, speakers)
        self.weights_ = weights / weights.sum()
        for name in {"n_features_in_", "feature_names_in_"} & vars(self.members_[0]).keys():
            setattr(self, name, getattr(self.members_[0], name))
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        votes = np.array([probabilities_of(member, X, self.classes_) for member in self.members_])
        total = np.nansum(votes * self.weights_[:, None, None], axis=0)
        weight = total.sum(axis=1, keepdims=True)
        return total / np.where(weight > 0, weight, np.nan)

    def _weights(self, members: list[Any], X: Any, y: np.ndarray, speakers: np.ndarray | None) -> np.ndarray:
        if isinstance(self.weights, str) and self.weights == "cv":
            held_out = (out_of_fold(member, X, y, speakers, self.n_splits, self.random_state) for member in members)
            scores = [balanced_accuracy_score(truth, self.classes_[p.argmax(axis=1)]) for p, truth in held_out]
            return np.maximum(np.array(scores) - 1 / len(self.classes_), 1e-3)
        weights = np.ones(len(members)) if self.weights is None else np.asarray(self.weights)
        if (
            weights.shape != (len(members),)
            or weights.dtype.kind not in "iuf"
            or weights.min() < 0
            or not weights.any()
        ):
            raise ValueError(f"weights must be None, 'cv' or {len(members)} numbers from 0 up; got {self.weights!r}.")
        return weights


def as_classifier(member: Any, random_state: int | None) -> Any:
    """A name becomes its classifier, and a bare scikit-learn classifier learns to take NaN and uneven classes."""
    if isinstance(member, str):
        return make_classifier(member, random_state=random_state)
    return member if isinstance(member, ProbabilisticClassifier | Pipeline) else Classifier(member)
