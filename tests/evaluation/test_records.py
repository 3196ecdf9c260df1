"""What a result says of its features, its model and its data is true. All voices and tables here are synthetic."""

import datetime
import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

import voicepath as vp
from voicepath.features import CPP, Noise
from voicepath.models import Calibrated, make_classifier
from voicepath.selection import InformationGain
from voicepath.stats.univariate import holm

MODEL = vp.make_model(features=["cpp"])


@pytest.fixture(scope="module")
def sorted_by_class():
    """Pure noise, for 60 speakers with two rows each, of whom the first half are healthy."""
    data = pd.DataFrame({"speaker": np.repeat(np.arange(60), 2), "label": np.repeat(["healthy", "ill"], 60)})
    return data, pd.DataFrame(np.random.default_rng(0).standard_normal((120, 3))).add_prefix("noise_")


def test_features_keep_the_index_of_a_filtered_and_reordered_manifest(cohort):
    data = cohort[5:][::-1].assign(label=lambda rows: rows["label"].mask(rows.index == 9))
    with pytest.warns(UserWarning, match="Left out 1"):
        features = vp.evaluate(MODEL, data, repeats=1).features
    pd.testing.assert_frame_equal(features, CPP().transform(data.drop(9)), atol=1e-4)
    assert features["cpp_cpps_db"].groupby(data["label"]).mean().idxmax() == "healthy"
    assert vp.evaluate(MODEL, cohort[10:], test=cohort[:10]).features.index.equals(cohort.index[:10])


def test_features_and_their_importance_are_there_under_a_union_with_threads(cohort):
    with parallel_config(backend="threading"):
        model = make_pipeline(make_union(CPP(), Noise(), n_jobs=2), make_classifier("svm"))
        result = vp.evaluate(model, cohort, repeats=1)
        assert result.features[["cpp_cpps_db", "noise_gne"]].notna().all(axis=None)
        assert result.importance("family")["auc_drop"].max() > 0.02


@pytest.mark.parametrize(
    "name", ["speaker", "record_id", "Patient No", "subjectID", "visit", "Unnamed: 0", "nr", "who"]
)
def test_a_key_or_a_counter_in_a_table_is_named_and_is_no_feature(sorted_by_class, name):
    data, noise = sorted_by_class
    table = noise.assign(**{name: 1000 + (3 * np.arange(120) if name in ("nr", "record_id") else data["speaker"])})
    result = vp.evaluate(DecisionTreeClassifier(random_state=0), data, X=table, repeats=1)
    assert result.summary().loc["auc", "estimate"] < 0.65
    assert [name in finding.text for finding in result.findings if finding.topic == "keys"] == [True]


def test_a_measure_in_whole_numbers_is_still_a_feature(sorted_by_class):
    data, _ = sorted_by_class
    table = pd.DataFrame({"vhi": np.random.default_rng(0).poisson(np.repeat([10, 40], 60)), "fluid": 0.5})
    assert list(vp.evaluate(make_classifier("nb"), data, X=table, repeats=1).features) == ["vhi", "fluid"]


@pytest.mark.filterwarnings("ignore:.*no feature that carries")
@pytest.mark.parametrize(
    "model",
    [
        make_classifier("logistic"),
        make_classifier("kernel_mean"),
        Calibrated(LogisticRegression()),
        make_pipeline(InformationGain(), make_classifier("nb")),
    ],
    ids=str,
)
def test_keys_are_no_features_outside_a_study_either(sorted_by_class, model):
    data, noise = sorted_by_class
    table = noise.assign(speaker=data["speaker"], record_id=range(120))
    assert model.fit(table, data["label"]).score(table, data["label"]) < 0.8


def test_a_report_on_a_table_says_what_is_unchecked_and_does_not_call_age_the_voice(sorted_by_class):
    data, _ = sorted_by_class
    data = data.assign(age=np.random.default_rng(0).normal(np.repeat([40, 55], 60), 8))
    page = vp.evaluate(make_classifier("logistic"), data, X=data[["age"]], repeats=1).to_html()
    for true in ("Duplicate recordings could not be checked", "The model is given age", "is unchecked"):
        assert true in page
    for false in ("duplicate recording was in both", "the voice.", "voice&#39;s", "The voice", "<th>Voice"):
        assert false not in page


def test_a_study_records_the_model_that_ran_a_digest_of_its_data_and_the_date(cohort, tmp_path):
    def record(model, data):
        return vp.evaluate(model, data, cv=2, repeats=1).to_dict()

    model = vp.make_model(features=["cpp"])
    model.estimator.steps[-1] = ("classify", make_classifier("nb"))
    study = record(model.set_params(cpp__preset="hillenbrand"), cohort[:12])
    for setting in ("'preset': 'hillenbrand'", "'frame_step': 0.002", "'var_smoothing': 0.001", "'sample_rate': 16000"):
        assert setting in str(study["model"])
    assert (study["parts"]["classifiers"], study["date"]) == (["nb"], datetime.date.today().isoformat())
    moved = cohort[:12].assign(path=[shutil.copy(path, tmp_path) for path in cohort["path"][:12]])
    assert record(MODEL, moved)["data_digest"] == study["data_digest"]
    shutil.copy(cohort["path"][20], moved["path"][0])
    assert record(MODEL, moved)["data_digest"] != study["data_digest"]


@pytest.mark.filterwarnings("ignore:No feature carries")
def test_an_undefined_score_has_no_p(sorted_by_class):
    data, noise = sorted_by_class
    result = vp.evaluate(make_classifier("nb"), data, X=0 * noise, repeats=1)
    test = result.permutation_test(5, metric="ppv")  # nobody is called ill
    assert np.isnan([test.score, test.p]).all()


def test_holm_does_not_count_nan_as_a_test():
    np.testing.assert_allclose(holm(np.array([0.04, np.nan, 0.01])), [0.04, np.nan, 0.02])


def test_a_section_that_fails_is_left_out_and_the_study_is_saved(cohort, tmp_path, monkeypatch):
    def fail(*_, **__):
        raise RuntimeError("a bug")

    result = vp.evaluate(make_classifier("nb"), cohort.drop(columns="path"), X=cohort[["true_hnr"]], cv=2, repeats=1)
    monkeypatch.setattr("voicepath.evaluation.importance.study.contributions_of", fail)
    monkeypatch.setattr("voicepath.reporting.study.plot_distribution", fail)
    with pytest.warns(vp.errors.VoicepathWarning, match="leaves out .* RuntimeError"):
        page = result.save(tmp_path).read_text("utf-8")
    assert "leaves out the attributions and the plot of distributions" in page
    assert 'alt="ROC curves"' in page
    assert vp.load_result(tmp_path).summary().equals(result.summary())


def test_a_study_gives_each_warning_once(cohort):
    def noisy(table):
        warnings.warn("the same again", UserWarning, stacklevel=1)
        return table

    model = make_pipeline(FunctionTransformer(noisy), make_classifier("nb"))
    with warnings.catch_warnings(record=True, action="always") as caught:
        result = vp.evaluate(model, cohort.drop(columns="path"), X=cohort[["true_hnr", "true_f0"]], cv=2, repeats=2)
        result.to_dict(), result.attributions(), result.permutation_test(2)
    assert [str(warning.message) for warning in caught] == ["the same again"]
