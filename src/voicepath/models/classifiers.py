"""Classifiers by name, made ready for clinical tables: text labels, NaN, uneven classes and few rows."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import ensemble
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, has_fit_parameter, validate_data

from voicepath.errors import VoicepathWarning, check_choice
from voicepath.features.catalog import construct
from voicepath.models.base import ProbabilisticClassifier, balanced_weights, probabilities_of
from voicepath.models.mixtures import MixtureClassifier
from voicepath.models.svm import KernelSVM

NEURAL_HEADS = ("attentive", "cnn_attention", "transformer", "lstm", "dense", "prototypical", "siamese")
_LARGEST_Z = 10.0  # one wild value must not outweigh every other feature


class Classifier(ProbabilisticClassifier):
    """Any scikit-learn classifier, with NaN filled by training medians, features standardised, and classes made equal.

    A row with no value at all is left out of training, and gets NaN for its probabilities.
    """

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64, ensure_all_finite="allow-nan")
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        measured = ~np.isnan(X).all(axis=1)
        X, codes = X[measured], codes[measured]
        self.seen_, codes = np.unique(codes, return_inverse=True)
        if len(self.seen_) < 2:
            raise ValueError(f"Training needs measured recordings of two classes or more; got {len(self.seen_)} class.")
        self.medians_ = _column_medians(X)
        X = np.where(np.isnan(X), self.medians_, X)
        self.varying_ = np.flatnonzero(X.max(axis=0) > X.min(axis=0))
        self.means_, self.scales_ = X.mean(axis=0)[self.varying_], X.std(axis=0)[self.varying_]
        self.estimator_, self.priors_ = None, np.ones(len(self.seen_))
        if len(self.varying_) == 0:
            message = "No feature carries information, so every class gets the same probability."
            warnings.warn(message, VoicepathWarning, stacklevel=2)
            return self

        self.estimator_ = clone(self.estimator)
        if isinstance(self.estimator_, KNeighborsClassifier):
            self.estimator_.n_neighbors = min(self.estimator_.n_neighbors, len(X))
        weigh, divide = _balancing(self.estimator_)
        weights = {"sample_weight": balanced_weights(codes)} if weigh else {}
        self.priors_ = np.bincount(codes) / len(codes) if divide else self.priors_
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # the limit is a regulariser
            self.estimator_.fit(self._standardize(X), codes, **weights)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Probabilities for equally likely classes."""
        check_is_fitted(self)
        X = validate_data(self, X, dtype=np.float64, ensure_all_finite="allow-nan", reset=False)
        probabilities = np.zeros((len(X), len(self.classes_)))
        if self.estimator_ is None:
            probabilities[:, self.seen_] = 1
        else:
            filled = self._standardize(np.where(np.isnan(X), self.medians_, X))
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "X does not have valid feature names")  # LightGBM invents some
                own = probabilities_of(self.estimator_, filled, np.arange(len(self.seen_)))
            probabilities[:, self.seen_] = own / self.priors_
        probabilities[np.isnan(X).all(axis=1)] = np.nan
        return probabilities / probabilities.sum(axis=1, keepdims=True)

    def _standardize(self, X: np.ndarray) -> np.ndarray:
        return np.clip((X[:, self.varying_] - self.means_) / self.scales_, -_LARGEST_Z, _LARGEST_Z)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _balancing(estimator: Any) -> tuple[bool, bool]:
    """Whether to weigh the rows of small classes more, and whether to divide the probabilities by the priors."""
    if isinstance(estimator, MixtureClassifier) or getattr(estimator, "class_weight", None):
        return False, False
    forest = isinstance(estimator, ensemble.RandomForestClassifier | ensemble.ExtraTreesClassifier)
    if forest or not has_fit_parameter(estimator, "sample_weight"):  # weights barely move a forest's pure leaves
        return False, True
    # Boosting fits every training row whatever its weight, and then leans toward the larger class on new ones.
    return True, {"n_estimators", "learning_rate"} <= estimator.get_params().keys()


def _column_medians(X: np.ndarray) -> np.ndarray:
    """The median of each column's known values, or 0 for a column with none."""
    medians, gaps = np.median(X, axis=0), np.isnan(X).any(axis=0)
    medians[gaps] = pd.DataFrame(X[:, gaps]).median().fillna(0).to_numpy()
    return medians


def _xgboost() -> Any:
    from xgboost import XGBClassifier

    return XGBClassifier(
        n_estimators=150, learning_rate=0.08, max_depth=4, min_child_weight=0.5, colsample_bytree=0.5, max_bin=64
    )


def _lightgbm() -> Any:
    from lightgbm import LGBMClassifier

    # With its usual 20 rows to a leaf, LightGBM cannot split a small study at all.
    small: dict[str, Any] = {"min_child_samples": 4, "min_data_in_bin": 1, "num_leaves": 12, "max_bin": 63}
    repeatable: dict[str, Any] = {"deterministic": True, "force_col_wise": True, "verbose": -1}
    return LGBMClassifier(n_estimators=150, learning_rate=0.06, colsample_bytree=0.5, **small, **repeatable)


_C = [0.003, 0.03, 0.3, 3]  # scikit-learn 1.10 replaces LogisticRegression's C by alpha = 1 / C
_LOGISTIC_SPACE = {"alpha": [1 / C for C in _C]} if hasattr(LogisticRegression(), "alpha") else {"C": _C}
_FOREST_SPACE: dict[str, list[Any]] = {"max_features": ["sqrt", 0.2], "min_samples_leaf": [1, 4]}

CLASSIFIERS: dict[str, tuple[Callable[[], Any], dict[str, list[Any]]]] = {  # name: how to build it, what to tune
    "svm": (KernelSVM, {"C": [0.3, 1, 3, 10], "gamma": [0.3, 1, 3]}),
    "linear_svm": (lambda: LinearSVC(C=0.03), {"C": [0.001, 0.01, 0.1, 1]}),
    "rf": (lambda: ensemble.RandomForestClassifier(200), _FOREST_SPACE),
    "extra_trees": (lambda: ensemble.ExtraTreesClassifier(200), _FOREST_SPACE),
    "tree": (lambda: DecisionTreeClassifier(max_depth=5, min_samples_leaf=3), {"max_depth": [2, 3, 5, 8]}),
    "nb": (lambda: GaussianNB(var_smoothing=1e-3), {"var_smoothing": [1e-3, 0.1, 1]}),
    "mlp": (lambda: MLPClassifier((64,), alpha=1.0, learning_rate_init=0.003, max_iter=150), {"alpha": [0.1, 1, 10]}),
    "knn": (lambda: KNeighborsClassifier(9, weights="distance"), {"n_neighbors": [3, 9, 21]}),
    "logistic": (lambda: LogisticRegression(solver="lbfgs", max_iter=500), _LOGISTIC_SPACE),
    "gmm": (MixtureClassifier, {"n_components": [1, 2, 4, 8]}),
    "gradient_boosting": (
        lambda: ensemble.GradientBoostingClassifier(max_features="sqrt", subsample=0.8, min_samples_leaf=3),
        {"max_depth": [2, 4], "learning_rate": [0.03, 0.1]},
    ),
    "xgboost": (_xgboost, {"max_depth": [2, 4], "learning_rate": [0.03, 0.1]}),
    "lightgbm": (_lightgbm, {"num_leaves": [4, 12], "learning_rate": [0.03, 0.1]}),
}
CLASSIFIER_NAMES = (*CLASSIFIERS, "kernel_mean", *NEURAL_HEADS)


def make_classifier(name: str = "svm", *, random_state: int | None = 0, **settings: Any) -> ProbabilisticClassifier:
    """A classifier for feature tables, by name. `settings` go to the estimator inside it.

    The names are svm (RBF), linear_svm, rf, extra_trees, tree, nb, mlp, knn, logistic, gmm, gradient_boosting, xgboost,
    lightgbm and kernel_mean; with the deep extra, also attentive, cnn_attention, transformer, lstm, dense, prototypical
    and siamese.
    """
    check_choice("classifier", name, CLASSIFIER_NAMES)
    if name in NEURAL_HEADS:
        return construct("deep.NeuralClassifier", settings | {"random_state": random_state}, name)
    if name == "kernel_mean":
        return construct("models.KernelMean", settings)
    estimator = CLASSIFIERS[name][0]()
    for setting in settings:
        check_choice(f"setting of {name}", setting, estimator.get_params())
    if "random_state" in estimator.get_params():
        settings["random_state"] = random_state
    return Classifier(estimator.set_params(**settings))


def search_space(classifier: Classifier) -> dict[str, list[Any]]:
    """The settings worth tuning for one of the named classifiers, or nothing for any other."""
    kind = type(classifier.estimator)
    for name, (build, space) in CLASSIFIERS.items():
        if (name not in ("xgboost", "lightgbm") or kind.__module__.startswith(name)) and type(build()) is kind:
            return {f"estimator__{setting}": values for setting, values in space.items()}
    return {}
