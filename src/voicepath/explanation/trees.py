"""Exact TreeSHAP (Lundberg et al. 2020), in which an unknown feature follows both branches as the training rows did."""

from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.tree import BaseDecisionTree

from voicepath.models.parts import TREE_ENSEMBLES

FORESTS = (
    *(ensemble.RandomForestClassifier, ensemble.ExtraTreesClassifier),
    *(ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor),
)
_HISTOGRAMS = ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor


def tree_shap(estimator: Any, X: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The contributions to the raw outputs, as (rows, features, outputs), and their baseline. None for other models."""
    is_booster = type(estimator).__module__.partition(".")[0] in ("xgboost", "lightgbm")
    is_histogram = isinstance(estimator, _HISTOGRAMS) and estimator.is_categorical_ is None
    if isinstance(estimator, ensemble.GradientBoostingClassifier | ensemble.GradientBoostingRegressor):
        # shap takes neither several classes nor a first guess of the user's, so it is given one tree at a time.
        by_output = [sum(_shap(tree, X)[0] for tree in trees) for trees in estimator.estimators_.T]
        parts = estimator.learning_rate * np.dstack(by_output)
        raw = getattr(estimator, "decision_function", estimator.predict)(X).reshape(len(X), -1)
        return parts, raw - parts.sum(axis=1)
    if is_booster or is_histogram or isinstance(estimator, (BaseDecisionTree, *TREE_ENSEMBLES)):
        return _shap(estimator, X)
    return None


def _shap(estimator: Any, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    from shap import TreeExplainer  # slow to import

    explainer = TreeExplainer(estimator, feature_perturbation="tree_path_dependent")
    parts = explainer.shap_values(X, check_additivity=False)  # the caller checks that, against the model's outputs
    return np.asarray(parts, float).reshape(*X.shape, -1), np.ravel(explainer.expected_value)
