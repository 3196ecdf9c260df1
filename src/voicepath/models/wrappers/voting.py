"""Soft voting, and the mean of several regressors."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from voicepath.models.base import Predictor
from voicepath.models.estimators.catalog import CATALOGS, classifier_name
from voicepath.models.fitting import TrainingSet
from voicepath.models.routes import Route
from voicepath.models.wrappers.base import Description, Wrapper, out_of_fold
from voicepath.parameters import NamedParts, numbered
from voicepath.targets.base import Target
from voicepath.targets.choosing import kind_of, target_of
from voicepath.targets.classes import Classes
from voicepath.targets.ratings import Ratings


class Voting(NamedParts, Wrapper):
    """The weighted mean of the members' probabilities or ratings.

    A member that cannot score a row leaves it to the others.

    Parameters
    ----------
    members : list
        Names as for `make_classifier`, classifiers, or whole pipelines with their own features. Any may be a
        `(name, estimator)` pair; the others are named after their classifier. Beside a regressor, a name stands for
        its regressor.
    weights : list of float or "cv", optional
        A number for each member, or "cv" for its UAR above chance, or its R², in inner folds. The default is equal.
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

    parts_parameter = "members"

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
        pairs = self._pairs()
        classifiers = [as_member(member, self._kind(), self.random_state) for _, member in pairs]
        names = [name or classifier_name(each) for (name, _), each in zip(pairs, classifiers, strict=True)]
        return dict(zip(numbered(names), classifiers, strict=True))

    def _pairs(self) -> list[Any]:
        return [member if isinstance(member, list | tuple) else (None, member) for member in self.members]

    def _kind(self) -> type[Target]:
        """A member that is only named is of the kind of the others."""
        return Ratings if any(kind_of(member) is Ratings for _, member in self._pairs()) else Classes

    def _as_parameter(self, parts: dict[str, Any]) -> list[Any]:
        return list(parts.items())

    @property
    def splits_by_speaker(self) -> str:  # type: ignore[override]
        """Only weights from inner folds need a split."""
        return "always" if isinstance(self.weights, str) else "never"

    def fit_parts(self, training: TrainingSet) -> None:
        members = list(self.named_parts().values())
        if len(set(map(kind_of, members))) > 1:
            raise ValueError("The members must all be classifiers, or all regressors.")
        self.members_ = [training.fit(member) for member in members]
        weights = self._weights(members, training)
        self.weights_ = weights / weights.sum()
        for name in {"n_features_in_", "feature_names_in_"} & vars(self.members_[0]).keys():
            setattr(self, name, getattr(self.members_[0], name))

    def parts(self) -> list[Any]:
        return self.members_ if hasattr(self, "members_") else list(self.named_parts().values())

    def combine(self, X: Any, routes: list[Route], outputs: list[np.ndarray]) -> np.ndarray:
        votes = np.array(outputs)
        weights = self.weights_[:, None, None] * np.isfinite(votes)
        total = weights.sum(axis=0)
        return np.nansum(votes * weights, axis=0) / np.where(total > 0, total, np.nan)

    def description(self) -> Description:
        return Description("a soft vote")

    def _weights(self, members: list[Any], training: TrainingSet) -> np.ndarray:
        if isinstance(self.weights, str) and self.weights == "cv":
            held_out = (out_of_fold(member, training, self.n_splits, self.random_state) for member in members)
            return np.maximum([target_of(self).gain_over_chance(truth, outputs) for outputs, truth in held_out], 1e-3)
        weights = np.ones(len(members)) if self.weights is None else np.asarray(self.weights)
        if (
            weights.shape != (len(members),)
            or weights.dtype.kind not in "iuf"
            or weights.min() < 0
            or not weights.any()
        ):
            raise ValueError(f"weights must be None, 'cv' or {len(members)} numbers from 0 up; got {self.weights!r}.")
        return weights


def as_member(member: Any, kind: type[Target], random_state: int | None) -> Any:
    """A name becomes its classifier or regressor, and a bare scikit-learn estimator learns to take NaN."""
    if isinstance(member, str):
        return CATALOGS[kind].make(member, random_state=random_state)
    return member if isinstance(member, Predictor | Pipeline) else CATALOGS[kind_of(member)].standardizing(member)
