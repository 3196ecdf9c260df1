from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB

import voicepath as vp
from voicepath.cli import app
from voicepath.evaluation.folds import Runner

pytestmark = pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
FOREST = {"rf": {"n_estimators": 5}}
FOLDS = {"cv": 2, "repeats": 1}


@pytest.fixture(scope="module")
def visits(cohort):
    """Eight speakers with three recordings each, one of which is missing."""
    data = cohort.groupby("label").head(12).sort_values("label").reset_index(drop=True)
    data = data.assign(speaker=[f"person{row // 3}" for row in data.index], path=data["path"].astype(str))
    data.loc[4, "path"] = "absent.wav"
    return data


def assert_scores_as_evaluate(row, result):
    summary = result.summary()
    found = [[row[name], row[f"{name}_low"], row[f"{name}_high"]] for name in summary.index]
    np.testing.assert_allclose(found, summary[["estimate", "ci_low", "ci_high"]], atol=1e-12)


def test_cells_score_and_are_tested_as_in_evaluate_and_compare_whatever_the_row_order(visits):
    data = visits.assign(task=8 * ["a", "a", "i"])
    grid = {"features": ["cpp+cepstral"], "selector": [None, "cfs"], "classifier": [FOREST]}
    board = vp.benchmark(data.sample(frac=1, random_state=0), **grid, **FOLDS).droplevel(["features", "classifier"])
    results = {}
    for selector in ("cfs", None):
        model = vp.make_model(features=["cpp", "cepstral"], selector=selector, classifier=FOREST)
        results[selector or "none"] = vp.evaluate(model, data, **FOLDS)
        assert_scores_as_evaluate(board.loc[selector or "none"], results[selector or "none"])
    columns = ["auc_difference", "p_auc", "p_uar_holm"]
    assert board.loc["cfs", columns].tolist() == pytest.approx(vp.compare(results).iloc[0][columns].tolist())


def test_ratings_score_as_in_evaluate_and_the_lowest_error_wins(cohort):
    settings = {"target": "true_hnr", "cv": 0.3}
    board = vp.benchmark(cohort, features=["cpp"], selector=["cfs"], classifier=["tree", "ridge"], **settings)
    model = vp.make_regressor(features=["cpp"], selector="cfs", classifier="ridge")
    assert_scores_as_evaluate(board.loc["cpp", "cfs", "ridge"], vp.evaluate(model, cohort, **settings))
    assert board["rmse"].is_monotonic_increasing


def test_each_recording_is_measured_once_and_each_selector_fitted_once_a_fold(visits, monkeypatch):
    calls, fit = [], vp.selection.CFS.fit
    monkeypatch.setattr(vp.selection.CFS, "fit", lambda *arguments: calls.append("fit") or fit(*arguments))
    monkeypatch.setattr(vp.features.CPP, "version", -1)  # which no cache has
    zeros = np.zeros(len(vp.features.CPP().features()))
    monkeypatch.setattr(vp.features.CPP, "measure", lambda *_: calls.append("measure") or zeros)
    vp.benchmark(visits, features=["cpp", "cpp+cepstral"], selector=["cfs"], classifier=["nb", "knn"], **FOLDS)
    assert (calls.count("measure"), calls.count("fit")) == (23, 4)


def test_an_interrupted_grid_resumes_and_other_data_or_settings_do_not(visits, tmp_path, monkeypatch):
    fits, stop, test = [], [1], Runner._test

    def counted(*arguments):
        if len(fits) in stop:
            raise KeyboardInterrupt
        fits.append(None)
        return test(*arguments)

    def fits_of(data=visits, classifier=None, **settings):
        fits.clear()
        classifiers = [classifier or GaussianNB()]
        board = vp.benchmark(data, features=["cpp"], classifier=classifiers, output=tmp_path, **FOLDS | settings)
        return len(fits), board["auc"].tolist()

    monkeypatch.setattr(Runner, "_test", counted)
    with pytest.raises(KeyboardInterrupt):
        fits_of()
    stop.clear()
    count, scores = fits_of()
    assert count == 1
    next(tmp_path.rglob("*.npz")).write_bytes(b"damaged")
    assert fits_of() == (1, scores)
    assert fits_of(classifier=GaussianNB(var_smoothing=1))[0] == 2
    assert fits_of(visits.assign(path=np.roll(visits["path"], 1)))[0] == 2
    assert fits_of(visits.assign(label=np.roll(visits["label"], 3)))[0] == 2


def test_the_command_writes_a_page_that_names_nobody(visits, tmp_path, capsys):
    visits.assign(label=visits["label"].replace("pathological", "<b>ill")).to_csv(tmp_path / "m.csv", index=False)
    options = "--features cpp+cepstral --selector none,cfs --classifier nb --baseline age_sex --cv 2 --repeats 1"
    app(["benchmark", str(tmp_path / "m.csv"), "-o", str(tmp_path / "grid"), *options.split()], standalone_mode=False)
    assert "Corrected for that choice" in " ".join(capsys.readouterr().out.split())
    assert pd.read_csv(tmp_path / "grid" / "leaderboard.csv")["p_auc_holm"].notna().sum() == 2
    page = (tmp_path / "grid" / "report.html").read_text("utf-8")
    shared = page + (tmp_path / "grid" / "benchmark.json").read_text("utf-8")
    assert "Age and sex alone" in page and "<b>ill" not in page
    assert not any(text in shared for text in ("person0", ".wav", str(Path(visits["path"][0]).parent)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classifier": ["svm", "forrest"]}, "forrest"),
        ({"features": []}, "features is empty"),
        ({"baseline": ("cpp", None, "svm")}, "cpp/none/svm"),
        ({"metric": "rmse"}, "auc"),
        ({"output": Path(__file__).parent / "studies_0_1_0" / "plain"}, "holds a study"),
    ],
)
def test_a_mistake_in_the_grid_is_refused_before_the_data_is_read(settings, message):
    with pytest.raises(ValueError, match=message):
        vp.benchmark(None, **settings)


@pytest.mark.slow
def test_workers_give_the_same_scores(visits, eager_workers):
    grid = {"features": ["cpp", "supervector"], "selector": [None, "cfs"], "classifier": [FOREST], "cv": 2}
    alone = vp.benchmark(visits, **grid)
    pd.testing.assert_frame_equal(vp.benchmark(visits, **grid, n_jobs=2), alone)


@pytest.mark.parametrize("is_versioned", [True, False])
def test_a_grid_resumes_only_with_the_same_version_of_each_estimator(visits, tmp_path, monkeypatch, is_versioned):
    class Counted(GaussianNB):
        def fit(self, X, y):
            fits.append(None)
            return super().fit(X, y)

    def count_fits():
        fits.clear()
        vp.benchmark(visits, features=["cpp"], classifier=[Counted()], output=tmp_path, **FOLDS)
        return len(fits)

    fits = []
    if not is_versioned:
        assert [count_fits(), count_fits()] == [2, 2]
        return
    Counted.version = 1
    assert [count_fits(), count_fits()] == [2, 0]
    monkeypatch.setattr(vp.models.Classifier, "version", 99)
    assert count_fits() == 2
