"""Classifiers by name, with settings that suit clinical tables."""

from collections.abc import Callable
from typing import Any

from sklearn import ensemble
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from voicepath.errors import check_choice
from voicepath.features.catalog import construct
from voicepath.models.base import ProbabilisticClassifier
from voicepath.models.estimators.classifier import Classifier
from voicepath.models.estimators.mixtures import MixtureClassifier
from voicepath.models.estimators.svm import KernelSVM

NEURAL_HEADS = ("attentive", "cnn_attention", "transformer", "lstm", "dense", "prototypical", "siamese")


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
    "svm": (KernelSVM, {"C": [0.3, 1, 3, 10], "gamma_factor": [0.3, 1, 3]}),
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
    estimator = CLASSIFIERS[name][0]()
    for setting in settings:
        check_choice(f"setting of {name}", setting, estimator.get_params())
    if "random_state" in estimator.get_params():
        settings["random_state"] = random_state
    return Classifier(estimator.set_params(**settings))


def classifier_name(model: Any) -> str:
    """The name by which `make_classifier` knows the classifier at the end of a model, or else that of its class."""
    while isinstance(model, Pipeline) or (isinstance(model, ProbabilisticClassifier) and hasattr(model, "estimator")):
        model = model[-1] if isinstance(model, Pipeline) else model.estimator
    kind = type(model)
    for name, (build, _) in CLASSIFIERS.items():
        is_imported = name not in ("xgboost", "lightgbm") or kind.__module__.startswith(name)
        if is_imported and type(build()) is kind:
            return name
    return getattr(model, "head", {"KernelMean": "kernel_mean"}.get(kind.__name__, kind.__name__.lower()))


def search_space(classifier: Classifier) -> dict[str, list[Any]]:
    """The settings worth tuning for one of the named classifiers, or nothing for any other."""
    _, space = CLASSIFIERS.get(classifier_name(classifier), (None, {}))
    return {f"estimator__{setting}": values for setting, values in space.items()}
