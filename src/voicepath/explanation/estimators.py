"""The contributions of each feature in an estimator of tables, by the best method that its kind allows."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import softmax
from sklearn.svm import SVC, SVR, NuSVC, NuSVR
from sklearn.tree import BaseDecisionTree

from voicepath.datasets.keys import key_columns, without_keys
from voicepath.explanation.contributions import Contributions, Link
from voicepath.explanation.kernels import integrated_gradients
from voicepath.explanation.sampling import MOST_ORDERS, sampled_shapley
from voicepath.explanation.trees import FORESTS, tree_shap
from voicepath.models.base import outputs_of
from voicepath.models.estimators.kernel_mean import KernelExperts
from voicepath.models.estimators.svm import KernelSVM
from voicepath.targets.choosing import target_of

_TOLERANCE = 1e-3  # a formula that misses the outputs by more is not that of the model


class Inputs(NamedTuple):
    """What a part of a model is given. `names` has the feature that each column stands for, if not its own name.

    `reference` makes the same from typical rows, for the few estimators that remember nothing of their training data.
    """

    X: Any
    reference: Callable[[], Any]
    names: np.ndarray | None = None

    def column_names(self) -> np.ndarray:
        if self.names is not None:
            return self.names
        return np.asarray(self.X.columns if isinstance(self.X, pd.DataFrame) else range(self.X.shape[1]), object)

    def without_keys(self) -> Inputs:
        keys = key_columns(self.X)
        names = self.names[~self.X.columns.isin(keys)] if keys and self.names is not None else self.names
        return Inputs(without_keys(self.X), lambda: without_keys(self.reference()), names)


def own_outputs(model: Any, X: Any) -> np.ndarray:
    """The probability of each of a model's own classes, or its rating without the interval."""
    return target_of(model).without_interval(outputs_of(model, X))


def of_kernel_experts(model: KernelExperts, inputs: Inputs) -> Contributions:
    """Integrated gradients from the training medians."""
    terms, baseline = model.kernel_terms(inputs.X)
    slope = getattr(model, "slope_", None)
    # A classifier's softmax needs only the differences from the first class.
    contrasts = np.eye(1) if slope is None else np.eye(len(baseline))[:, 1:] - np.eye(len(baseline))[:, :1]
    baseline = baseline @ contrasts
    parts = np.zeros((len(terms[0].rows), model.n_features_in_, len(baseline)))
    for columns, rows, centres, weights, gamma in terms:
        own, at_origin = integrated_gradients(rows, centres, weights @ contrasts, gamma)
        parts[:, columns] += own
        baseline += at_origin
    contributions = Contributions.of_columns(inputs.column_names(), parts, baseline)
    if slope is not None:
        contributions = contributions.through(partial(_against_first, slope=slope))
    return blank_empty_rows(contributions, inputs.X)


def blank_empty_rows(contributions: Contributions, X: Any) -> Contributions:
    """voicepath's estimators give no output for a row with no value."""
    is_empty = as_table(X).isna().to_numpy().all(axis=1, keepdims=True)
    return replace(contributions, baseline=np.where(is_empty, np.nan, contributions.baseline))


def of_estimator(estimator: Any, inputs: Inputs) -> Contributions:
    """By TreeSHAP, integrated gradients or the closed form of a linear model; and failing those, by sampling."""
    table = as_table(inputs.X)
    if all(map(pd.api.types.is_numeric_dtype, set(table.dtypes))):
        found = _raw_contributions(estimator, table.to_numpy(float, na_value=np.nan), inputs)
        if found is not None:
            outputs = own_outputs(estimator, inputs.X)
            contributions = Contributions.of_columns(inputs.column_names(), *found).through(_link_of(estimator))
            tolerance = _TOLERANCE * max(np.abs(outputs).max(), 1)
            if contributions.baseline.shape == outputs.shape and np.allclose(
                contributions.outputs, outputs, rtol=0, atol=tolerance
            ):
                return contributions.summing_to(outputs)
    return by_sampling(partial(own_outputs, estimator), inputs)


def by_sampling(predict: Callable[[Any], np.ndarray], inputs: Inputs) -> Contributions:
    """Sampled Shapley values, from the reference rows. A table may hold text or frames."""
    table = as_table(inputs.X)
    is_numeric = all(map(pd.api.types.is_numeric_dtype, set(table.dtypes)))

    def ask(cells: np.ndarray) -> np.ndarray:
        if not isinstance(inputs.X, pd.DataFrame):
            return predict(cells)
        return predict(pd.DataFrame(cells, columns=table.columns).infer_objects())

    references = as_table(inputs.reference())
    references = references[references.notna().any(axis=1)]
    if len(references) > MOST_ORDERS:  # real rows may be sorted by class
        references = references.sample(MOST_ORDERS, random_state=0)
    kind = float if is_numeric else object
    cells, origins = (each.to_numpy(kind, na_value=np.nan) for each in (table, references))
    return sampled_shapley(ask, cells, origins, inputs.column_names())


def as_table(X: Any) -> pd.DataFrame:
    """A DataFrame of an array, sparse or not."""
    return pd.DataFrame(X.toarray() if sparse.issparse(X) else X)


def _centre(inputs: Inputs) -> np.ndarray:
    return as_table(inputs.reference()).astype(float).mean().to_numpy()


def _raw_contributions(estimator: Any, X: np.ndarray, inputs: Inputs) -> tuple[np.ndarray, np.ndarray] | None:
    """The contributions to margins or other raw outputs, and their baseline; None if there is no formula."""
    if (found := tree_shap(estimator, X)) is not None:
        return found
    if isinstance(estimator, KernelSVM):
        weights, intercept, gamma = estimator.weights_, estimator.intercepts_, estimator.gamma_
    elif isinstance(estimator, SVC | NuSVC | SVR | NuSVR) and estimator.kernel == "rbf":
        if len(estimator.dual_coef_) > 1 or sparse.issparse(estimator.dual_coef_):
            return None
        weights, intercept = estimator.dual_coef_.T, estimator.intercept_
        gamma = estimator._gamma  # noqa: SLF001 - scikit-learn has no public name for what "scale" came to
    elif isinstance(getattr(estimator, "coef_", None), np.ndarray) and hasattr(estimator, "intercept_"):
        centre, weights = _centre(inputs), np.atleast_2d(estimator.coef_).T
        if len(weights) != len(centre):
            return None
        return (X - centre)[:, :, None] * weights, centre @ weights + estimator.intercept_
    else:
        return None
    centre = _centre(inputs)
    parts, at_centre = integrated_gradients(X - centre, estimator.support_vectors_ - centre, weights, gamma)
    return parts, at_centre + intercept


def _link_of(estimator: Any) -> Link:
    """What usually turns the raw outputs into those of `outputs_of`."""
    if isinstance(estimator, KernelSVM):
        return estimator.from_margins
    if not hasattr(estimator, "classes_") or isinstance(estimator, (BaseDecisionTree, *FORESTS)):
        return np.asarray
    slope = 1 if hasattr(estimator, "predict_proba") else 2
    return lambda raw: _against_first(raw, slope) if raw.shape[1] == 1 else softmax(slope * raw, axis=1)


def _against_first(margins: np.ndarray, slope: float) -> np.ndarray:
    return softmax(slope * np.column_stack([np.zeros(len(margins)), margins]), axis=1)
