"""Regressors: by name, inside every wrapper, and with intervals that hold."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.dummy import DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import voicepath as vp
from voicepath.errors import VoicepathWarning
from voicepath.models import Conformal, TaskFusion, Voting, make_table_regressor
from voicepath.models.estimators.catalog import REGRESSOR_NAMES

pytestmark = pytest.mark.filterwarnings("ignore::voicepath.errors.MeasurementWarning")


def problem(n, seed=0):
    """Ratings from 0 to about 100 whose noise grows with them, from a table with gaps and columns of any size."""
    random = np.random.default_rng(seed)
    severity = random.uniform(0, 1, n)
    X = np.outer(severity, [3, -3, 3, 0, 0]) + 0.3 * random.standard_normal((n, 5))
    X[random.random(X.shape) < 0.03] = np.nan
    table = pd.DataFrame(X * 10.0 ** np.arange(5)).add_prefix("x_").assign(speaker=np.arange(n))
    return table, 10 + 70 * severity + (1 + 10 * severity) * random.standard_normal(n)


@pytest.mark.parametrize("name", REGRESSOR_NAMES)
def test_each_regressor_learns_and_refuses_an_empty_row(name):
    model = make_table_regressor(name).fit(*problem(120))
    X, y = problem(300, seed=1)
    X.iloc[0, :5] = np.nan
    predicted = model.predict(X)
    assert np.isnan(predicted[0])
    assert r2_score(y[1:], predicted[1:]) > 0.7


@parametrize_with_checks(
    [make_table_regressor("ridge"), make_table_regressor("kernel_mean"), Voting([make_table_regressor("svm"), "ridge"])]
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_unit_of_the_rating_changes_nothing():
    X, y = problem(60)
    capev, grades = (make_table_regressor("svm").fit(X, ratings).predict(X) for ratings in (y, y / 33))
    np.testing.assert_allclose(capev / 33, grades, rtol=1e-3)


@pytest.mark.parametrize("n", [40, 200])
def test_nine_in_ten_new_ratings_lie_in_their_interval_at_both_ends_of_the_scale(n):
    X, y = problem(2000, seed=100)
    covered, widths = [], []
    for seed in range(4000 // n // 4):
        low, high = Conformal(make_table_regressor("ridge", alpha=1)).fit(*problem(n, seed)).predict_interval(X).T
        covered.append((low <= y) & (y <= high))
        widths.append(high - low)
    assert 0.86 < np.mean(covered) < 0.94
    assert np.mean(widths, axis=0)[(y > 50) & (y < 70)].mean() > 1.15 * np.mean(widths, axis=0)[y < 30].mean()


def test_ratings_and_intervals_stay_on_the_scale():
    X, y = problem(60)
    X = X.fillna(0)
    model = Conformal(LinearRegression()).fit(X, y)
    wild = X * 50
    assert y.min() == model.predict(wild).min() == model.predict_interval(wild).min()
    assert y.max() == model.predict(wild).max() == model.predict_interval(wild).max()


def test_an_interval_is_not_narrowed_by_a_speakers_own_repeats():
    random = np.random.default_rng(0)
    X = pd.DataFrame(np.repeat(random.normal(size=(60, 4)), 3, axis=0)).assign(speaker=np.repeat(range(60), 3))
    y = np.repeat(random.normal(size=60), 3)
    low, high = Conformal(KNeighborsRegressor(1)).fit(X, y).predict_interval(X).T
    assert np.median(high - low) > 2.5


def test_without_speakers_the_interval_is_the_whole_scale():
    X, y = problem(30)
    with pytest.warns(VoicepathWarning, match="whole scale"):
        model = Conformal(make_table_regressor("ridge")).fit(X.drop(columns="speaker"), y)
    assert (model.predict_interval(X) == [y.min(), y.max()]).all()


def visits(n, seed):
    random = np.random.default_rng(seed)
    rating = random.normal(50, 20, n)
    tasks = [
        pd.DataFrame({"x_1": rating + random.normal(0, noise, n), "task": task, "speaker": range(n), "y": rating})
        for task, noise in (("speech", 5), ("vowel", 20))
    ]
    table = pd.concat(tasks, ignore_index=True)
    return table.drop(columns="y"), table["y"].to_numpy()


def test_the_better_task_counts_more_and_a_visit_without_it_gets_a_wider_interval():
    model = Conformal(TaskFusion(make_table_regressor("ridge", alpha=1))).fit(*visits(150, 0))
    assert model.task_weights_["speech"] > 5 * model.task_weights_["vowel"]
    X, y = visits(1500, 1)
    assert np.sqrt(np.mean((model.predict(X) - y) ** 2)) < 5.5
    for rows in (X["task"] != "", X["task"] == "vowel"):
        low, high = model.predict_interval(X[rows]).T
        assert 0.84 < np.mean((low <= y[rows]) & (y[rows] <= high)) < 0.96


@pytest.mark.parametrize(
    "settings",
    [
        {"classifier": ["svm", "logistic", "knn"], "weights": "cv"},
        {"selector": ["cfs", "information_gain"], "classifier": "ridge", "tune": {"alpha": [1, 10]}},
        {"windows": 0.4, "covariates": ["sex"], "adjust": ["age"], "calibrate": True},
    ],
    ids=lambda settings: next(iter(settings)),
)
@pytest.mark.filterwarnings("ignore:.*keeps feature rows")
def test_what_make_model_takes_works_for_ratings_and_is_saved(settings, cohort, silence, tmp_path):
    model = vp.train(vp.make_regressor(features=["cpp"], **settings), cohort[:28], target="true_hnr")
    new = cohort[28:].assign(path=[silence, *cohort["path"][29:]])
    table = model.predict_table(new)
    assert list(table) == ["path", "predicted", "low", "high", "problem"]
    assert table.iloc[0].isna().sum() == 3
    assert table["problem"].iloc[0] == "silent"
    assert table["predicted"].corr(new["true_hnr"]) > 0.7
    vp.save_model(model, tmp_path / "model.skops")
    pd.testing.assert_frame_equal(vp.load_model(tmp_path / "model.skops").predict_table(new), table)
    if "windows" in settings:
        assert model.predict_windows(new[1:2])["predicted"].between(*model.estimator_.scale_).all()


def test_any_scikit_learn_regressor_can_end_a_pipeline(cohort):
    search = GridSearchCV(KernelRidge(), {"alpha": [0.1, 1]}, cv=3)
    model = vp.train(make_pipeline(vp.features.CPP(), SimpleImputer(), search), cohort[:30], target="true_hnr")
    table = model.predict_table(cohort[30:])
    assert (table["low"] < table["high"]).all()
    assert table["predicted"].corr(cohort["true_hnr"]) > 0.6


def test_scikit_learn_takes_it_for_a_regressor(cohort):
    model = vp.make_regressor(features=["cpp"], classifier="ridge")
    assert is_regressor(clone(model))
    assert not hasattr(model, "predict_proba")
    assert is_classifier(vp.make_model())
    scorer = vp.make_scorer("neg_rmse")
    errors = -cross_val_score(model, cohort, cohort["true_hnr"], cv=vp.SpeakerKFold(2), scoring=scorer)
    assert errors.max() < 0.8 * cohort["true_hnr"].std()


def test_a_recipes_own_settings_come_before_the_defaults_for_ratings(tmp_path):
    (tmp_path / "mine.yaml").write_text("augment: false\nratings: {sample_rate: 8000}")
    assert vp.make_model(tmp_path / "mine.yaml").sample_rate is None
    recipe = vp.make_regressor(tmp_path / "mine.yaml").recipe()
    assert (recipe["augment"], recipe["sample_rate"]) == (False, 8000)
    assert recipe["features"] == vp.load_recipe("default").ratings["features"]
    assert vp.make_regressor("default", features=["cpp"]).recipe()["features"] == ["cpp"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda data: vp.train(vp.make_model(), data, label="true_hnr"), "40 distinct numbers.*target="),
        (lambda data: vp.evaluate(vp.make_model(), data.assign(label=range(40))), "40 distinct numbers.*target="),
        (lambda data: vp.make_model().fit(data, data["age"]), "distinct numbers.*make_regressor"),
        (lambda data: vp.train(vp.make_model(), data, target="age"), "needs a regressor"),
        (lambda data: vp.evaluate(vp.make_regressor(), data), "Name the column of ratings"),
        (lambda data: vp.train(vp.make_regressor(), data, target="sex"), "'sex' must hold numbers, and row 1"),
        (lambda data: vp.train(vp.make_regressor(), data, target="true_hmr"), "true_hnr"),
        (lambda data: vp.train(vp.make_regressor(covariates=["age"]), data, target="age"), "is the target"),
        (lambda data: vp.make_regressor(classifier="nb"), "only classifies"),
        (lambda data: vp.make_regressor(sensitivity=0.9), "for classes"),
        (lambda data: vp.make_model(classifier=Ridge()), "make_regressor"),
    ],
)
def test_a_mix_up_of_classes_and_ratings_is_refused_with_the_way_out(call, message, cohort):
    with pytest.raises(ValueError, match=message):
        call(cohort)


@pytest.mark.parametrize(("coverage", "n_speakers", "rank"), [(0.6, 16, 11), (0.8, 27, 23), (0.9, 57, 53)])
def test_an_interval_takes_the_ceiling_of_the_rank(coverage, n_speakers, rank):
    """The prediction is always 0, and the ratings are 1 to n each way, so the errors are known."""
    y = np.r_[np.arange(1.0, n_speakers - 3), 4 * [200.0]] * (-1) ** np.arange(n_speakers)
    model = Conformal(DummyRegressor(strategy="constant", constant=0), coverage=coverage)
    model.fit(np.zeros((n_speakers, 1)), y, groups=np.arange(n_speakers))
    assert model.predict_interval(np.zeros((1, 1)))[0, 1] == pytest.approx(np.sort(np.abs(y))[rank - 1])


def test_with_too_few_speakers_for_the_coverage_the_interval_is_the_whole_scale():
    speakers = np.arange(300) % 30  # rows are many, but they vouch for no more than their speakers do
    X = np.random.default_rng(0).normal(size=(300, 1))
    with pytest.warns(vp.errors.VoicepathWarning, match="99 training speakers"):
        model = Conformal(make_table_regressor("ridge"), coverage=0.99).fit(X, X[:, 0].round(), groups=speakers)
    assert (model.predict_interval(X) == model.scale_).all()
