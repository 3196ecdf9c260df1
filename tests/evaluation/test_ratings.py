"""Studies of a rating: their metrics, folds, audit and report."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.metrics import cohen_kappa_score

import voicepath as vp
from voicepath.cli import app
from voicepath.models import make_table_regressor
from voicepath.targets.rating_metrics import RatingOutcomes
from voicepath.targets.ratings import as_outputs


def people(n=120, seed=0):
    """A manifest with a rating, and a table of which one column follows it."""
    random = np.random.default_rng(seed)
    rating = random.gamma(2, 12, n)
    data = pd.DataFrame({"speaker": range(n), "rating": rating, "age": random.uniform(20, 80, n).round()})
    data["sex"] = random.choice(["female", "male"], n)
    return data, pd.DataFrame({"good_db": -rating + random.normal(0, 7, n), "useless_db": random.normal(size=n)})


def study(data, X, **settings):
    return vp.evaluate(make_table_regressor("ridge"), data, X=X, target="rating", **{"repeats": 1} | settings)


def alarms(result):
    return {finding.topic for finding in result.findings if finding.alarm}


@pytest.fixture(scope="module")
def result():
    return study(*people())


def test_a_draw_equals_scipy_and_scikit_learn_on_the_resampled_rows():
    random = np.random.default_rng(0)
    truth = random.integers(0, 4, 50).astype(float)
    predicted = np.clip(truth + random.normal(0.2, 0.7, 50), 0, 3).round(1)
    outcomes = RatingOutcomes(truth, as_outputs(predicted)[None], np.zeros((1, 50)), np.arange(50) // 2)
    rows = np.repeat(np.arange(50), outcomes.weights()[1].astype(int))
    a, b = truth[rows], predicted[rows]
    expected = {
        "rmse": np.sqrt(np.mean((a - b) ** 2)),
        "mae": np.abs(a - b).mean(),
        "bias": (b - a).mean(),
        "pearson": stats.pearsonr(a, b).statistic,
        "spearman": stats.spearmanr(a, b).statistic,
        "concordance": 2 * np.cov(a, b, ddof=0)[0, 1] / (a.var() + b.var() + (a.mean() - b.mean()) ** 2),
        "weighted_kappa": cohen_kappa_score(a, b.round(), weights="quadratic"),
    }
    assert {name: outcomes.draws[name][1] for name in expected} == pytest.approx(expected)


def test_the_summary_stands_beside_guessing_the_mean_and_age(result):
    summary, (data, _) = result.summary(), people()
    assert list(summary.index) == ["rmse", "mae", "bias", "pearson", "spearman", "concordance", "coverage"]
    assert (summary["ci_low"] <= summary["estimate"]).all()
    assert summary.loc["rmse", ["chance", "age_sex"]].tolist() == pytest.approx([data["rating"].std()] * 2, rel=0.05)
    assert summary.loc["rmse", "ci_high"] < 10
    assert 0.86 <= summary.loc["coverage", "estimate"] <= 0.94
    assert alarms(result) == set()


def test_whole_number_grades_get_a_kappa():
    data, X = people()
    grades = study(data.assign(rating=np.digitize(data["rating"], [12, 25, 70])), X)
    kappa = cohen_kappa_score(
        grades.predictions["target"], grades.predictions["predicted"].round(), weights="quadratic"
    )
    assert grades.summary().loc["weighted_kappa", "estimate"] == pytest.approx(kappa)


def test_folds_have_the_same_ratings_whatever_the_order_of_the_rows(result):
    data, X = people()
    assert np.ptp(result.predictions.groupby("fold")["target"].median()) < 0.2 * data["rating"].std()
    shuffled = study(data.sample(frac=1, random_state=1), X)
    assert shuffled.summary()["estimate"].to_numpy() == pytest.approx(result.summary()["estimate"].to_numpy())


def test_a_plain_regressor_keeps_its_own_predictions_on_the_scale():
    data, X = people()
    found = vp.evaluate(LinearRegression(), data, X=X, target="rating", repeats=1).predictions
    test = found["fold"] == 1
    own = LinearRegression().fit(X[~test], data["rating"][~test]).predict(X[test])
    np.testing.assert_allclose(found["predicted"][test], own.clip(*data["rating"][~test].agg(["min", "max"])))


def test_a_model_that_reads_age_or_nothing_raises_an_alarm():
    data, X = people()
    assert alarms(study(data, X[["useless_db"]])) == {"guessing"}
    noise = np.random.default_rng(1).normal(0, 10, (2, len(data)))
    by_age = study(data.assign(rating=data["age"] + noise[0]), pd.DataFrame({"f0_hz": data["age"] + noise[1]}))
    assert alarms(by_age) == {"age", "added"}


def test_a_site_that_the_model_misjudges_shows_in_its_subgroup():
    data, X = people()
    data["site"] = np.where(data.index < 30, "far", "near")
    X["good_db"] -= 15 * (data["site"] == "far")
    subgroups = study(data, X).audit.subgroups.set_index("group")
    assert subgroups.loc["far", "bias"] > 5 > 0 > subgroups.loc["near", "bias"]


def test_importance_comparison_and_shuffles_know_that_less_error_is_better(result):
    data, X = people()
    importance = result.importance()
    assert importance["rmse_rise"].iloc[0] > 10 > importance["rmse_rise"].iloc[1]
    assert importance.loc["good_db", "rho"] < -0.8
    pair = vp.compare({"good": result, "poor": study(data, X[["useless_db"]])}).iloc[0]
    assert pair["rmse_high"] < 0 < pair["pearson_low"]
    assert result.permutation_test(4).p == 0.2


def test_what_is_for_classes_says_so(result):
    for call in (result.confusion, result.calibration, lambda: vp.reporting.plot_roc(result)):
        with pytest.raises(ValueError, match="for classes"):
            call()


@pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
def test_the_command_line_evaluates_trains_and_predicts_a_rating(cohort, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cohort.rename(columns={"true_hnr": "HNR score"}).to_csv("cohort.csv", index=False)
    (tmp_path / "small.yaml").write_text("features: [cpp]\nclassifier: ridge")
    common = ["cohort.csv", "--recipe", "small.yaml", "--target", "hnr score"]
    app(["evaluate", *common, "-o", "study", "--cv", "2", "--repeats", "1"], standalone_mode=False)
    rmse = json.loads((tmp_path / "study/metrics.json").read_text("utf-8"))["metrics"]["rmse"]
    assert rmse["estimate"] < 0.8 * rmse["chance"]
    page = (tmp_path / "study/report.html").read_text("utf-8")
    assert "Bland-Altman" in page
    assert f"{rmse['estimate']:.3f}" in page
    assert "sensitivity" not in page.casefold()
    app(["train", *common, "-o", "model.skops"], standalone_mode=False)
    app(["predict", "model.skops", *cohort["path"][:2], "-o", "new.csv"], standalone_mode=False)
    assert list(pd.read_csv("new.csv")) == ["path", "predicted", "low", "high", "problem"]
