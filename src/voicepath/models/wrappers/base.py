"""The protocol by which a wrapper describes itself, so that nothing else needs to know it."""

from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, column_or_1d

from voicepath.datasets.speakers import optional_speakers, speakers_of
from voicepath.models.base import Predictor, outputs_of, take
from voicepath.models.fitting import TrainingSet
from voicepath.models.inner_splits import inner_folds
from voicepath.models.routes import Route, mean_by_row, n_rows_of, with_every_row
from voicepath.targets.base import Target
from voicepath.targets.choosing import kind_of, target_of
from voicepath.targets.classes import Classes

_ROUNDING = 1e-3


class Description(NamedTuple):
    """What a report says of a wrapper.

    Attributes
    ----------
    phrase : str
        It completes "The classifier was an SVM, with ...". It is empty if there is nothing to say.
    sentence : str, optional
        More on the method, which follows that sentence.
    facts : dict, optional
        Plain data for the `parts` of `metrics.json`. A list of names is printed in the terminal too.

    Examples
    --------
    >>> vp.models.Thresholded(vp.models.make_classifier(), 0.95).description()
    Description(phrase='a threshold from inner folds', sentence='', facts={'sensitivity': 0.95})
    """

    phrase: str
    sentence: str = ""
    facts: Mapping[str, Any] = MappingProxyType({})


class Wrapper(Predictor):
    """The base class of a model around others. It is a classifier or a regressor, as they are.

    A subclass keeps the model inside it as `estimator`, and overrides what it changes:

    - `fit_parts`, for the rows that it trains on;
    - `parts`, if it has several;
    - `routes`, for the rows that it gives to each part;
    - `combine` and `link`, for how their outputs become its own;
    - `description`, for its words in a report.

    Evaluation, attribution, the names of features and the report all follow from those.

    Examples
    --------
    >>> class Cautious(vp.models.Wrapper):
    ...     def __init__(self, estimator):
    ...         self.estimator = estimator
    ...
    ...     def link(self, outputs):
    ...         return (outputs + 1 / outputs.shape[1]) / 2
    >>> model = Cautious(vp.models.make_classifier("knn")).fit(data[["true_hnr"]], data["label"])
    >>> float(model.predict_proba(data[["true_hnr"]]).max())
    0.75
    """

    estimator: Any
    estimator_: Any
    follows_fusion: ClassVar[bool] = False
    """Whether it acts on the fused outputs of a visit. Otherwise each task gets its own copy of it."""

    __metadata_request__fit: ClassVar = {"groups": True}

    def fit(self, X: Any, y: Any, groups: Any = None, row_weights: Any = None) -> Self:
        """Fit copies of the parts. Any inner split is by speaker.

        Parameters
        ----------
        X : DataFrame, array or list
            What the parts take: recordings, or a table of features.
        y : array-like
            Each row's class or rating.
        groups : array-like, optional
            Each row's speaker. The default is the `speaker` column of `X`.
        row_weights : array-like, optional
            How much each row counts, where the classifier or regressor takes weights.

        Returns
        -------
        self
        """
        weights = None if row_weights is None else np.asarray(row_weights, float)
        training = TrainingSet(X, column_or_1d(y, warn=True), optional_speakers(X, groups), weights)
        self._learn_classes(training.y)
        self.fit_parts(training)
        return self

    def fit_parts(self, training: TrainingSet) -> None:
        """Fit the parts, and learn whatever else the wrapper needs. By default, `estimator_` learns from every row.

        Parameters
        ----------
        training : TrainingSet
            The rows that `fit` was given.
        """
        self.estimator_ = training.fit(self.estimator)

    def parts(self) -> list[Any]:
        """The models directly inside this one.

        Returns
        -------
        list of estimator
            The fitted copies; or before `fit`, the models that it was given.
        """
        return [self.estimator_ if hasattr(self, "estimator_") else self.estimator]

    def routes(self, X: Any) -> Iterable[Route]:
        """What this wrapper asks of its parts. By default, each is given every row.

        Parameters
        ----------
        X : DataFrame, array or list
            What the wrapper is asked about.

        Returns
        -------
        iterable of Route
        """
        return [with_every_row(part, X) for part in self.parts()]

    def combine(self, X: Any, routes: list[Route], outputs: list[np.ndarray]) -> np.ndarray:
        """Put the outputs of the parts together. By default, each row gets the mean of those that answer for it.

        It must treat each column alike and apart, since attributions pass through it as further columns. If
        probabilities then do not sum to 1, as after a maximum, divide by their sum in `link`.

        Parameters
        ----------
        X : DataFrame, array or list
            What the wrapper is asked about.
        routes : list of Route
            What `routes` gave for `X`.
        outputs : list of ndarray
            The outputs on each route, in shape (rows of the route, columns). A row that was not scored is NaN.

        Returns
        -------
        ndarray of shape (rows, columns)
        """
        return mean_by_row(routes, outputs, n_rows_of(X))

    def link(self, outputs: np.ndarray) -> np.ndarray:
        """Change each row of the combined outputs by itself, as calibration does. By default, nothing changes.

        Parameters
        ----------
        outputs : ndarray of shape (rows, columns)
            The probabilities, or the ratings with or without their intervals.

        Returns
        -------
        ndarray of shape (rows, columns)
        """
        return outputs

    def description(self) -> Description:
        """The words of a report on this wrapper. By default, they are the name of its class.

        Returns
        -------
        Description
        """
        return Description(type(self).__name__)

    def outputs(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        target, routes = target_of(self), list(self.routes(X))
        if not routes:
            return target.no_outputs(n_rows_of(X))
        outputs = self.link(self.combine(X, routes, [outputs_of(route.part, route.X, target) for route in routes]))
        if isinstance(target, Classes) and (np.abs(outputs.sum(axis=1) - 1) > _ROUNDING).any():
            raise ValueError(
                f"The probabilities of {type(self).__name__} do not sum to 1. Divide each row by its sum in `link`."
            )
        return outputs

    @available_if(lambda self: self._kind() is Classes)
    def predict_proba(self, X: Any) -> np.ndarray:
        """A classifier's probability for each class.

        Parameters
        ----------
        X : DataFrame, array or list
            Recordings or a table of features, as for `fit`.

        Returns
        -------
        ndarray of shape (rows, classes)
            In the order of `classes_`. NaN for a row that cannot be scored.
        """
        return self.outputs(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """scikit-learn's usual score. `make_scorer` has those of the field, and copes with unscored rows.

        Parameters
        ----------
        X : DataFrame, array or list
            Recordings or a table of features, as for `fit`.
        y : array-like
            Each row's class or rating.
        sample_weight : array-like, optional
            How much each row counts.

        Returns
        -------
        float
            A classifier's accuracy, or a regressor's R².
        """
        return target_of(self).usual_score(y, self.predict(X), sample_weight)

    def _kind(self) -> type[Target]:
        return kind_of(self.estimator if hasattr(self, "estimator") else self.parts()[0])

    def _learn_classes(self, y: np.ndarray) -> None:
        self.__dict__.pop("classes_", None)
        if self._kind() is Classes:
            self.classes_ = np.unique(y)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        self._kind().set_tags(tags)
        return tags


def out_of_fold(
    estimator: Any, training: TrainingSet, n_splits: int, random_state: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """An estimator's outputs in inner folds by speaker, with their labels. Unscored rows are left out."""
    target = kind_of(estimator).of(training.y)
    outputs = target.no_outputs(len(training.y))
    for train, test in inner_folds(estimator, training.y, speakers_of(None, training.groups), n_splits, random_state):
        outputs[test] = outputs_of(training.take(train).fit(estimator), take(training.X, test), target)
    is_scored = ~np.isnan(outputs).any(axis=1)
    return outputs[is_scored], training.y[is_scored]
