"""Classifiers and regressors by name, with settings that suit clinical tables."""

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

from sklearn import ensemble
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.svm import SVR, LinearSVC, LinearSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from voicepath.errors import check_choice
from voicepath.features.catalog import construct
from voicepath.models.base import Predictor, ProbabilisticClassifier
from voicepath.models.estimators.base import TableRegressor
from voicepath.models.estimators.classifier import Classifier
from voicepath.models.estimators.kernel_mean import KernelExperts
from voicepath.models.estimators.mixtures import MixtureClassifier
from voicepath.models.estimators.regressor import Regressor
from voicepath.models.estimators.svm import KernelSVM
from voicepath.targets.base import Target
from voicepath.targets.choosing import kind_of
from voicepath.targets.classes import Classes
from voicepath.targets.ratings import Ratings

NEURAL_HEADS = ("attentive", "cnn_attention", "transformer", "lstm", "dense", "prototypical", "siamese")
_BOOSTING_THREADS = 1  # as in the forests. More threads wait on one another, and on a busy machine take far longer


class Entry(NamedTuple):
    """How to build an estimator, and which of its settings are worth tuning."""

    build: Callable[[], Any]
    space: dict[str, list[Any]]


def _xgboost(kind: str) -> Any:
    small: dict[str, Any] = {"max_depth": 4, "min_child_weight": 0.5, "max_bin": 64}
    build = getattr(import_module("xgboost"), kind)
    return build(n_estimators=150, learning_rate=0.08, colsample_bytree=0.5, n_jobs=_BOOSTING_THREADS, **small)


def _lightgbm(kind: str) -> Any:
    # With its usual 20 rows to a leaf, LightGBM cannot split a small study at all.
    small: dict[str, Any] = {"min_child_samples": 4, "min_data_in_bin": 1, "num_leaves": 12, "max_bin": 63}
    repeatable: dict[str, Any] = {"deterministic": True, "force_col_wise": True, "verbose": -1}
    build = getattr(import_module("lightgbm"), kind)
    return build(
        n_estimators=150, learning_rate=0.06, colsample_bytree=0.5, n_jobs=_BOOSTING_THREADS, **small, **repeatable
    )


def _forest(kind: type, **settings: Any) -> Entry:
    return Entry(partial(kind, 200, **settings), {"max_features": ["sqrt", 0.2], "min_samples_leaf": [1, 4]})


def _tree(kind: type) -> Entry:
    return Entry(partial(kind, max_depth=5, min_samples_leaf=3), {"max_depth": [2, 3, 5, 8]})


def _perceptron(kind: type) -> Entry:
    build = partial(kind, hidden_layer_sizes=(64,), alpha=1.0, learning_rate_init=0.003, max_iter=150)
    return Entry(build, {"alpha": [0.1, 1, 10]})


def _neighbours(kind: type) -> Entry:
    return Entry(partial(kind, 9, weights="distance"), {"n_neighbors": [3, 9, 21]})


def _boosting(kind: type) -> Entry:
    return Entry(partial(kind, max_features="sqrt", subsample=0.8, min_samples_leaf=3), _BOOSTING_SPACE)


_LOGISTIC_SPACE = {"alpha": [1 / C for C in (0.003, 0.03, 0.3, 3)]}
_LINEAR_SVM_SPACE = {"C": [0.001, 0.01, 0.1, 1]}
_BOOSTING_SPACE: dict[str, list[Any]] = {"max_depth": [2, 4], "learning_rate": [0.03, 0.1]}
_LIGHTGBM_SPACE: dict[str, list[Any]] = {"num_leaves": [4, 12], "learning_rate": [0.03, 0.1]}

CLASSIFIERS = {
    "svm": Entry(KernelSVM, {"C": [0.3, 1, 3, 10], "gamma_factor": [0.3, 1, 3]}),
    "linear_svm": Entry(partial(LinearSVC, C=0.03), _LINEAR_SVM_SPACE),
    "rf": _forest(ensemble.RandomForestClassifier),
    "extra_trees": _forest(ensemble.ExtraTreesClassifier),
    "tree": _tree(DecisionTreeClassifier),
    "nb": Entry(partial(GaussianNB, var_smoothing=1e-3), {"var_smoothing": [1e-3, 0.1, 1]}),
    "mlp": _perceptron(MLPClassifier),
    "knn": _neighbours(KNeighborsClassifier),
    "logistic": Entry(partial(LogisticRegression, solver="lbfgs", max_iter=500), _LOGISTIC_SPACE),
    "gmm": Entry(MixtureClassifier, {"n_components": [1, 2, 4, 8]}),
    "gradient_boosting": _boosting(ensemble.GradientBoostingClassifier),
    "xgboost": Entry(partial(_xgboost, "XGBClassifier"), _BOOSTING_SPACE),
    "lightgbm": Entry(partial(_lightgbm, "LGBMClassifier"), _LIGHTGBM_SPACE),
}
_RIDGE = Entry(partial(Ridge, alpha=10.0), {"alpha": [1, 10, 100, 1000, 10000]})
REGRESSORS = {
    "svm": Entry(partial(SVR, gamma="auto"), {"C": [0.3, 1, 3, 10], "epsilon": [0.1, 0.3]}),
    "linear_svm": Entry(partial(LinearSVR, C=0.03, epsilon=0.1), _LINEAR_SVM_SPACE),
    "rf": _forest(ensemble.RandomForestRegressor, max_features="sqrt"),
    "extra_trees": _forest(ensemble.ExtraTreesRegressor, max_features="sqrt"),
    "tree": _tree(DecisionTreeRegressor),
    "mlp": _perceptron(MLPRegressor),
    "knn": _neighbours(KNeighborsRegressor),
    "ridge": _RIDGE,
    "logistic": _RIDGE,
    "gradient_boosting": _boosting(ensemble.GradientBoostingRegressor),
    "xgboost": Entry(partial(_xgboost, "XGBRegressor"), _BOOSTING_SPACE),
    "lightgbm": Entry(partial(_lightgbm, "LGBMRegressor"), _LIGHTGBM_SPACE),
}
CLASSIFIER_NAMES = (*CLASSIFIERS, "kernel_mean", *NEURAL_HEADS)
REGRESSOR_NAMES = (*REGRESSORS, "kernel_mean")


def make_classifier(name: str = "svm", *, random_state: int | None = 0, **settings: Any) -> ProbabilisticClassifier:
    """A classifier for feature tables, by name.

    Parameters
    ----------
    name : str, default "svm"
        svm (RBF), linear_svm, rf, extra_trees, tree, nb, mlp, knn, logistic, gmm, gradient_boosting, xgboost, lightgbm
        or kernel_mean; with the deep extra, also attentive, cnn_attention, transformer, lstm, dense, prototypical or
        siamese.
    random_state : int or None, default 0
        The seed, for a classifier that takes one.
    **settings
        Settings of the estimator inside it, such as `C`.

    Returns
    -------
    Classifier, KernelMean or NeuralClassifier
        Unfitted. It takes NaN and text labels, and treats the classes as equally likely.

    Examples
    --------
    >>> table = vp.features.CPP().transform(data)
    >>> classifier = vp.models.make_classifier("svm", C=3).fit(table[:30], data["label"][:30])
    >>> bool(classifier.score(table[30:], data["label"][30:]) >= 0.8)
    True
    """
    check_choice("classifier", name, CLASSIFIER_NAMES)
    if name in NEURAL_HEADS:
        return construct("deep.NeuralClassifier", settings | {"random_state": random_state}, name)
    if name == "kernel_mean":
        return construct("models.KernelMean", settings)
    return Classifier(_configured(name, CLASSIFIERS[name].build(), random_state, settings))


def make_table_regressor(name: str = "svm", *, random_state: int | None = 0, **settings: Any) -> TableRegressor:
    """A regressor for feature tables, by the name of its classifier.

    Parameters
    ----------
    name : str, default "svm"
        svm (RBF), linear_svm, rf, extra_trees, tree, mlp, knn, gradient_boosting, xgboost, lightgbm or kernel_mean;
        or ridge, for which logistic stands too.
    random_state : int or None, default 0
        The seed, for a regressor that takes one.
    **settings
        Settings of the estimator inside it, such as `C`.

    Returns
    -------
    Regressor or KernelMeanRegressor
        Unfitted. It takes NaN, and ratings on any scale.

    Examples
    --------
    >>> table = vp.features.CPP().transform(data)
    >>> regressor = vp.models.make_table_regressor("ridge").fit(table[:30], data["true_hnr"][:30])
    >>> bool(regressor.score(table[30:], data["true_hnr"][30:]) > 0.2)
    True
    """
    if name in CLASSIFIER_NAMES and name not in REGRESSOR_NAMES:
        raise ValueError(f"{name} only classifies. For ratings, choose from {', '.join(REGRESSOR_NAMES)}.")
    check_choice("regressor", name, REGRESSOR_NAMES)
    if name == "kernel_mean":
        return construct("models.KernelMeanRegressor", settings)
    return Regressor(_configured(name, REGRESSORS[name].build(), random_state, settings))


class Catalog(NamedTuple):
    """The estimators for one kind of target. `standardizing` takes any of scikit-learn's."""

    make: Callable[..., Any]
    entries: dict[str, Entry]
    names: tuple[str, ...]
    standardizing: type


CATALOGS: dict[type[Target], Catalog] = {
    Classes: Catalog(make_classifier, CLASSIFIERS, CLASSIFIER_NAMES, Classifier),
    Ratings: Catalog(make_table_regressor, REGRESSORS, (*CLASSIFIER_NAMES, "ridge"), Regressor),
}


def classifier_name(model: Any) -> str:
    """The catalogue's name for the classifier or regressor at the end of a model, or else that of its class."""
    while isinstance(model, Pipeline) or (isinstance(model, Predictor) and hasattr(model, "estimator")):
        model = model[-1] if isinstance(model, Pipeline) else model.estimator
    kind = type(model)
    for name, entry in CATALOGS[kind_of(model)].entries.items():
        is_imported = name not in ("xgboost", "lightgbm") or kind.__module__.startswith(name)
        if is_imported and type(entry.build()) is kind:
            return name
    return "kernel_mean" if isinstance(model, KernelExperts) else getattr(model, "head", kind.__name__.lower())


def search_space(model: Any) -> dict[str, list[Any]]:
    """The settings worth tuning for a `Classifier` or `Regressor` of the catalogue, or nothing for any other."""
    entry = CATALOGS[kind_of(model)].entries.get(classifier_name(model))
    return {f"estimator__{setting}": values for setting, values in entry.space.items()} if entry else {}


def _configured(name: str, estimator: Any, random_state: int | None, settings: dict[str, Any]) -> Any:
    for setting in settings:
        check_choice(f"setting of {name}", setting, estimator.get_params())
    if "random_state" in estimator.get_params():
        settings["random_state"] = random_state
    return estimator.set_params(**settings)
