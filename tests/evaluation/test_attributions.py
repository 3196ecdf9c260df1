"""Attributions and the ranking of features. All voices and tables here are synthetic."""

from itertools import combinations
from math import comb
from unittest import mock

import numpy as np
import pandas as pd
import pytest
import shap
from matplotlib import pyplot
from matplotlib.figure import Figure
from scipy.special import softmax
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeRegressor

import voicepath as vp
from voicepath.explanation.kernels import integrated_gradients
from voicepath.explanation.models import contributions_of
from voicepath.explanation.sampling import sampled_shapley
from voicepath.explanation.trees import tree_shap
from voicepath.features import CPP, Frames
from voicepath.models import Calibrated, Conformal, TaskFusion, Tuned, Voting, make_classifier, make_table_regressor
from voicepath.models.estimators.catalog import CLASSIFIERS
from voicepath.models.scoring import score
from voicepath.selection import InformationGain
from voicepath.targets.choosing import target_of

pytestmark = pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
PLANTED = ["up_a", "up_b", "down"]
FEW_TREES = {name: {"n_estimators": 20} for name in ("rf", "extra_trees", "gradient_boosting", "xgboost")}
FEW_TREES["lightgbm"] = {"n_estimators": 20, "n_jobs": 1}


def people(n=120, n_noise=12, seed=0):
    """A rating and a label that three features make, behind an empty and a constant column, under a shuffled index."""
    random = np.random.default_rng(seed)
    names = [f"noise_{k}" for k in range(n_noise)] + PLANTED
    X = pd.DataFrame(random.normal(size=(n, len(names))), 3 * random.permutation(n), names)
    rating = X["up_a"] + X["up_b"] - X["down"]
    data = pd.DataFrame({"rating": rating, "label": np.where(rating > 0, "ill", "healthy")})
    X.insert(0, "empty", np.nan)
    X.insert(1, "constant", 2.0)
    return data.assign(speaker=[f"s{k}" for k in range(n)]), X


def study(model, data, X, **settings):
    return vp.evaluate(model, data, X=X, **{"cv": 3, "repeats": 1} | settings)


def explained(model, X, reference):
    """The credit, which must reach the model's outputs before any residue is shared out."""
    contributions = contributions_of(model, X, lambda: reference, target_of(model))
    outputs = score(model, X, decline=False).outputs[:, : contributions.baseline.shape[1]]
    np.testing.assert_allclose(contributions.outputs, outputs, atol=1e-4)
    return pd.Series(np.abs(contributions.parts[contributions.scored]).mean(axis=(0, 2)), contributions.names)


def test_treeshap_equals_the_sum_over_all_coalitions():
    random = np.random.default_rng(0)
    X = random.normal(size=(60, 4)).astype(np.float32)
    y = X[:, 0] * X[:, 1] + X[:, 2]
    X[::7, 0] = np.nan
    model = DecisionTreeRegressor(random_state=0).fit(X, y)
    tree = model.tree_

    def expected(x, known, node=0):
        children, feature = [tree.children_left[node], tree.children_right[node]], tree.feature[node]
        if feature < 0:
            return tree.value[node, 0, 0]
        if feature in known:
            left = tree.missing_go_to_left[node] if np.isnan(x[feature]) else x[feature] <= tree.threshold[node]
            return expected(x, known, children[0 if left else 1])
        return np.average([expected(x, known, child) for child in children], weights=tree.n_node_samples[children])

    def shapley(x, i):
        coalitions = [set(s) for size in range(4) for s in combinations(set(range(4)) - {i}, size)]
        return sum((expected(x, s | {i}) - expected(x, s)) / 4 / comb(3, len(s)) for s in coalitions)

    parts, baseline = tree_shap(model, X[:2])
    np.testing.assert_allclose(parts[:, :, 0], [[shapley(x, i) for i in range(4)] for x in X[:2]], atol=1e-10)
    assert baseline == pytest.approx(y.mean())


def test_integrated_gradients_equal_a_sum_of_finite_differences():
    random = np.random.default_rng(0)
    x, centres, weights = random.normal(size=3), random.normal(size=(9, 3)), random.normal(size=(9, 2))
    line = (np.arange(500)[:, None] + 0.5) / 500 * x
    changes = [rbf_kernel(line + h, centres, 0.7) - rbf_kernel(line - h, centres, 0.7) for h in 1e-5 * np.eye(3)]
    expected = x[:, None] * np.mean(changes, axis=1) @ weights / 2e-5
    np.testing.assert_allclose(integrated_gradients(x[None], centres, weights, 0.7)[0][0], expected, atol=1e-5)


def test_sampling_splits_an_interaction_evenly_and_finds_a_feature_in_a_wide_table():
    def predict(X):
        return X[:, :1] * X[:, 1:2] + X[:, 2:3]

    contributions = sampled_shapley(predict, np.array([[2.0, 3, 5, 7]]), np.zeros((1, 4)), np.arange(4))
    assert contributions.parts.ravel().tolist() == [3, 3, 5, 0]
    wide = np.random.default_rng(0).normal(size=(30, 2000))
    contributions = sampled_shapley(lambda X: X[:, 5:6], wide, np.zeros((1, 2000)), np.arange(2000))
    np.testing.assert_allclose(contributions.parts[:, 5, 0], wide[:, 5])


def test_a_linear_model_gives_its_closed_form():
    data, X = people()
    X = X[PLANTED]
    model = make_pipeline(StandardScaler(), LinearRegression()).fit(X, data["rating"])
    found = vp.explain(model, X[:1], X[:50], by="feature")
    np.testing.assert_allclose(found, (X[:1] - X[:50].mean()) * [1, 1, -1])
    assert found.baseline.item() == pytest.approx(data["rating"][:50].mean())
    with pytest.raises(ValueError, match="needs `reference`"):
        vp.explain(model, X[:1], by="feature")


@pytest.mark.parametrize("name", [*CLASSIFIERS, "kernel_mean"])
def test_each_classifier_credits_the_features_that_made_the_labels(name):
    data, X = people(160, n_noise=5)
    X.iloc[-1] = np.nan
    model = make_classifier(name, **FEW_TREES.get(name, {})).fit(X[:120], data["label"][:120])
    sizes = explained(model, X[120:], None)
    assert set(sizes.nlargest(3).index) == set(PLANTED)
    assert not sizes.filter(["empty", "constant"]).any()


@pytest.mark.parametrize(
    ("model", "column"),
    [
        (make_classifier("svm"), "grade"),
        (make_classifier("gradient_boosting", n_estimators=5), "grade"),
        (Calibrated(Voting(["logistic", "tree"], weights=[2, 1]), n_splits=2), "grade"),
        (Tuned(make_classifier("logistic"), {"max_iter": [50]}, n_splits=2), "label"),
        (Conformal(make_table_regressor("kernel_mean"), calibrate=True, n_splits=2), "rating"),
        (Voting([make_table_regressor("svm"), "ridge"]), "rating"),
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler(), SelectKBest(k=5), SVC()), "label"),
        (make_pipeline(SimpleImputer(), PCA(), GridSearchCV(LogisticRegression(), {"tol": [1e-3]}, cv=2)), "label"),
        (make_pipeline(SimpleImputer(), ensemble.HistGradientBoostingRegressor(max_iter=9)), "rating"),
    ],
)
@pytest.mark.filterwarnings("ignore:Skipping features", "ignore:Features .* are constant", "ignore:invalid value")
def test_credit_passes_through_wrappers_and_pipelines_of_tables(model, column):
    data, X = people(n_noise=3)
    data["grade"] = np.digitize(data["rating"], [-1, 1])
    fitted = vp.models.TrainingSet(X, data[column].to_numpy(), data["speaker"].to_numpy()).fit(model)
    assert set(explained(fitted, X[:30], X).nlargest(3).index) == set(PLANTED)


@pytest.mark.parametrize("column", ["label", "rating"])
def test_credit_passes_through_the_fusion_of_uneven_tasks(column):
    data, X = people(40, n_noise=1)
    rows = np.r_[0:40, 0:30, 0:10]
    tasks = X.iloc[rows] + np.random.default_rng(0).normal(0, 0.3, (80, X.shape[1]))
    tasks.iloc[3] = np.nan
    tasks = tasks.assign(speaker=data["speaker"], task=40 * ["vowel"] + 40 * ["speech"])
    model = TaskFusion(make_classifier()) if column == "label" else Conformal(TaskFusion(make_table_regressor()))
    sizes = explained(model.fit(tasks, data[column].iloc[rows]), tasks, None)
    assert set(sizes.nlargest(3).index) == set(PLANTED)


def test_credit_passes_through_wrappers_of_recordings_to_tracks_and_covariates(cohort, silence):
    features = [{"supervector": {"n_components": 2}}, "cpp"]
    settings = {"windows": 0.4, "augment": {"steps": ["gain"], "copies": 1}, "covariates": ["age", "sex"], "join": True}
    data = cohort[:8].assign(task="sentences", speaker=list("ababcdef"), sex=list("fmfmfmmm"))
    model = vp.make_model(features=features, classifier="kernel_mean", **settings).fit(data, data["label"])
    sizes = explained(model, data[:5].assign(path=[*data["path"][:4], silence]), None)
    before, after = model.feature_names()
    assert sizes.index.tolist() == before
    assert set(after) == set(before)
    assert sizes[["frames_mfcc3", "cpp_cpps_db", "covariate_sex_m"]].all()
    assert not sizes.index.str.startswith("supervector").any()


def test_a_track_is_credited_with_its_own_pooled_columns():
    random, labels = np.random.default_rng(0), np.arange(30) % 2
    guides = [random.normal(size=(30, 13)) for _ in labels]
    voicing = [random.normal(size=(30, 16)) + 2 * label * (np.arange(16) == 10) for label in labels]
    table = pd.DataFrame({"frames_mfcc": guides, "frames_voicing": voicing})
    model = make_pipeline(vp.models.Supervector(2), make_classifier("logistic")).fit(table, labels)
    assert explained(model, table, None).idxmax() == "frames_voicing_10"
    assert vp.models.naming.track_names(Frames("voicing"), "frames_voicing", 16)[10] == "frames_cpps_db"


def test_hand_built_pipelines_of_recordings_keep_their_features_names(cohort):
    columns = make_column_transformer((CPP(), ["path"]), (OneHotEncoder(), ["sex"]), ("passthrough", ["age"]))
    model = make_pipeline(columns, SimpleImputer(), LogisticRegression()).fit(cohort, cohort["label"])
    names = list(CPP().get_feature_names_out())
    assert explained(model, cohort[:4], cohort).index.tolist() == [*names, "sex", "age"]
    mixed = make_pipeline(make_union(make_pipeline(CPP(), SimpleImputer(), PCA(1))), LogisticRegression())
    assert explained(mixed.fit(cohort, cohort["label"]), cohort[:4], cohort).index.tolist() == names


def test_scikit_learns_selectors_see_a_value_for_every_column():
    data, X = people()
    forest, ridge = make_classifier("rf", n_estimators=20), make_table_regressor("ridge")
    chosen = SelectFromModel(forest, max_features=3).fit(X, data["label"])
    assert chosen.get_feature_names_out().tolist() == PLANTED
    assert chosen.estimator_.feature_importances_[:2].tolist() == [0, 0]
    assert RFE(ridge, n_features_to_select=3, step=5).fit(X, data["rating"]).get_feature_names_out().tolist() == PLANTED
    svm = make_classifier("svm").fit(X, data["label"])
    assert not hasattr(svm, "coef_")
    assert not hasattr(svm, "feature_importances_")
    model = make_pipeline(InformationGain(3), make_classifier("logistic")).fit(X, data["label"])
    assert vp.models.feature_names(model) == (list(X), PLANTED)
    assert np.sign(model[-1].coef_).tolist() == [[1, 1, -1]]


@pytest.fixture(scope="module")
def planted():
    data, X = people(300)
    X.iloc[0] = np.nan
    return study(make_pipeline(InformationGain(5), make_classifier("svm")), data, X), X


def test_a_studys_attributions_sum_to_its_held_out_probabilities(planted):
    result, X = planted
    found, probabilities = result.attributions(), result.predictions["p_ill"]
    pd.testing.assert_frame_equal(found.data[1:], X[1:])
    assert found.iloc[0].isna().all()
    np.testing.assert_allclose(found.baseline + found.sum(axis=1), probabilities, atol=1e-12)
    np.testing.assert_allclose(found.score, probabilities, atol=1e-12)
    np.testing.assert_allclose(result.attributions("healthy"), -found, atol=1e-9)


def test_planted_features_are_stable_and_those_never_selected_get_nothing(planted):
    result, _ = planted
    found = result.importance()
    assert set(found.index[:3]) == set(found.index[found["stable"]]) == set(PLANTED)
    assert found.loc[PLANTED, "direction"].tolist() == ["higher", "higher", "lower"]
    assert (found["ci_low"][:3] > 0).all()
    unselected = found.loc[found["selected"] == 0, ["importance", "ci_high", "top_ten", "mean_abs", "auc_drop"]]
    assert len(unselected) > 5
    assert not unselected.any(axis=None)
    by_class = result.attributions().sum(axis=1, skipna=False).groupby(result.design.target.labels).mean()
    assert found["importance"].sum() == pytest.approx(by_class["ill"] - by_class["healthy"])


def test_with_shuffled_labels_no_feature_is_stable():
    data, X = people(60, n_noise=60)
    for seed in range(2):
        shuffled = data.assign(label=np.random.default_rng(seed).permutation(data["label"]))
        found = study(make_classifier("logistic"), shuffled, X).importance()
        assert found["top_ten"].max() == 1  # which alone would mislead
        assert not found["stable"].any()


def test_of_three_classes_the_positive_ones_count_together_or_else_each_in_turn():
    data, X = people(n_noise=2)
    data["label"] = np.array(["nodules", "polyp", "paralysis"])[np.digitize(data["rating"], [-1, 1])]
    together = study(make_classifier("logistic"), data, X, negative="paralysis").importance()
    assert together.loc[PLANTED, "direction"].tolist() == ["lower", "lower", "higher"]
    result = study(make_classifier("logistic"), data, X)
    assert set(result.importance().index[:3]) == set(PLANTED)
    np.testing.assert_allclose(result.attributions().score, result.predictions.filter(regex="^p_").max(axis=1))


def test_folds_whose_models_were_not_kept_are_fitted_again():
    data, X = people(24, n_noise=1)
    result = study(make_classifier("logistic"), data, X, cv=11)
    found = result.attributions()
    np.testing.assert_allclose(found.baseline + found.sum(axis=1), result.predictions["p_ill"], atol=1e-12)
    assert found.baseline.nunique() == 11


@pytest.mark.parametrize("draw", [vp.reporting.plot_beeswarm, vp.reporting.plot_ranking])
def test_the_plots_name_the_features_in_order_with_room_for_each(planted, draw):
    figure = Figure((85 / 25.4, 2.7), layout="constrained")
    labels = draw(planted[0], ax=figure.add_subplot()).get_yticklabels()
    figure.draw_without_rendering()
    assert [label.get_text() for label in labels[:3]] == planted[0].importance().index[:3].tolist()
    boxes = [label.get_window_extent() for label in labels]
    assert not any(first.overlaps(second) for first, second in combinations(boxes, 2))


def test_the_report_has_both_plots_and_builds_its_numbers_once(planted, tmp_path):
    result, _ = planted
    with mock.patch.object(result, "to_dict", wraps=result.to_dict) as to_dict:
        page = result.save(tmp_path).read_text("utf-8")
    assert to_dict.call_count == 1
    assert 'alt="Features ranked by importance"' in page
    assert 'alt="Beeswarm of attributions"' in page


@pytest.mark.parametrize(
    ("model", "n_classes", "raw"),
    [
        (ensemble.RandomForestClassifier(20, class_weight="balanced"), 3, "predict_proba"),
        (ensemble.ExtraTreesRegressor(20), 9, "predict"),
        (ensemble.GradientBoostingClassifier(n_estimators=10), 3, "decision_function"),
        (ensemble.HistGradientBoostingClassifier(max_iter=10), 2, "decision_function"),
        (make_classifier("xgboost", n_estimators=10).estimator, 3, "predict_proba"),
        (make_classifier("lightgbm", n_estimators=10).estimator, 2, "predict_proba"),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.filterwarnings("ignore:X does not have valid")
def test_treeshap_adds_up_to_the_raw_outputs_of_each_kind_of_ensemble(model, n_classes, raw):
    data, X = people()
    X = X.iloc[:, 2:].to_numpy()
    model.fit(X, pd.qcut(data["rating"], n_classes, labels=False))
    parts, baseline = tree_shap(model, X)
    found, expected = baseline + parts.sum(axis=1), getattr(model, raw)(X).reshape(len(X), -1)
    if not type(model).__module__.startswith("sklearn"):  # a booster's raw outputs are margins
        found = softmax(np.c_[np.zeros(len(X)), found] if n_classes == 2 else found, axis=1)
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_shaps_plots_take_the_attributions(planted):
    explanation = planted[0].attributions().to_shap()
    for draw, given in (("beeswarm", explanation), ("bar", explanation), ("waterfall", explanation[0])):
        getattr(shap.plots, draw)(given, show=False)
        assert any("up_b" in label.get_text() for ax in pyplot.gcf().axes for label in ax.get_yticklabels())
        pyplot.close("all")
