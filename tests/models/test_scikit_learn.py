"""voicepath's models inside scikit-learn's own tools, and those tools inside a study. All voices are synthetic."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import BaggingClassifier
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_validate, learning_curve
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

import voicepath as vp
from tests.references import sounds
from voicepath.errors import LeakWarning, VoicepathWarning
from voicepath.features import CPP
from voicepath.models import Augmented, Calibrated, TrainingSet, Tuned, Voting, make_classifier, make_table_regressor
from voicepath.models.scoring import score
from voicepath.preprocessing import Resample

FOLDS = {"cv": 2, "repeats": 1}
QUICK = {"features": ["cpp"]}


@pytest.fixture(scope="module")
def with_noise(cohort):
    return cohort.assign(path=[vp.Recording(sounds.noise(1), 16000), *cohort["path"][1:]])


NESTED = {
    "search": GridSearchCV(vp.make_model(**QUICK), {"C": [1, 3]}, cv=vp.SpeakerKFold(2), scoring=vp.make_scorer()),
    "vote": Voting([vp.make_model(**QUICK), vp.make_model(**QUICK, classifier="nb")]),
}


@pytest.mark.parametrize("name", NESTED)
def test_only_the_outermost_model_abstains(with_noise, name):
    result = vp.evaluate(NESTED[name], with_noise[:20], **FOLDS)
    assert result.predictions["p_healthy"].notna().all()
    assert "not a voice" in result.predictions["problem"][0]

    training, tested = with_noise[10:20], with_noise[:10]
    bare = clone(NESTED[name]).fit(training, training["label"])
    assert vp.make_scorer()(bare, tested, tested["label"]) > 0.6
    for model in (bare, vp.train(NESTED[name], training)):
        scores = score(model, tested)
        assert np.isnan(scores.outputs[:, 0]).tolist() == [True] + 9 * [False]
        assert scores.problems[0].startswith("not a voice")


def test_a_search_is_described_with_its_grid_and_the_rate_of_the_model_inside(cohort):
    data = cohort[:12].assign(path=Resample(24000).transform(list(cohort["path"][:12])))
    page = vp.evaluate(NESTED["search"], data, **FOLDS).to_html()
    assert "Audio was brought to 16,000 Hz" in page
    assert "A grid search chose C in inner folds by speaker." in page


def test_training_names_what_is_not_a_voice_and_tuning_repeats_no_warning(with_noise):
    with pytest.warns(VoicepathWarning) as caught:
        vp.make_model(features=["acoustic"], tune={"C": [1, 3]}).fit(with_noise[:12], with_noise["label"][:12])
    messages = [str(each.message) for each in caught]
    assert sum("sounds like noise" in message for message in messages) == 1
    assert len(messages) == len(set(messages))


def test_a_pipeline_that_selects_spans_is_saved_and_scores_whole_files(cohort, tmp_path):
    data = cohort[:12].assign(start=0.05, end=0.55)
    front = make_column_transformer((CPP(), ["path", "start", "end"]), ("passthrough", ["true_hnr"]))
    vp.save_model(vp.train(make_pipeline(front, make_classifier("logistic")), data), tmp_path / "model.skops")
    model = vp.load_model(tmp_path / "model.skops")
    assert np.isfinite(model.predict_proba(cohort[12:15])).all()
    with pytest.raises(ValueError, match="a manifest with true_hnr"):
        model.predict(list(cohort["path"][12:15]))


def test_paths_give_the_same_model_as_a_manifest_of_one_recording_each(cohort):
    data = cohort[:16].assign(speaker=list("plokmijnuhbygvtf"))
    folds, model = list(vp.SpeakerKFold(2).split(data, data["label"])), vp.make_model()
    expected = cross_val_predict(model, data, data["label"], cv=folds, method="predict_proba")
    with pytest.warns(VoicepathWarning, match="takes each recording to be of a different person"):
        found = cross_val_predict(model, list(data["path"]), data["label"], cv=folds, method="predict_proba")
    np.testing.assert_allclose(found, expected, atol=1e-9)


@pytest.mark.parametrize("name", ["svm", "kernel_mean"])
def test_groups_reach_the_folds_and_the_model_with_metadata_routing_on(cohort, name):
    table, groups = CPP().transform(cohort), cohort["speaker"].to_numpy()
    model = make_pipeline(SimpleImputer(), Calibrated(make_classifier(name), n_splits=2))
    expected = vp.evaluate(model, cohort, X=table, **FOLDS).predictions["p_healthy"]
    with config_context(enable_metadata_routing=True):
        settings = {"cv": vp.SpeakerKFold(2), "params": {"groups": groups}}
        found = cross_val_predict(model, table, cohort["label"], method="predict_proba", **settings)
        assert cross_validate(make_classifier(name), table, cohort["label"], **settings)["test_score"].min() > 0.7
        assert vp.evaluate(model, cohort, X=table, **FOLDS).predictions["p_healthy"].equals(expected)
    np.testing.assert_allclose(found[:, 0], expected, atol=1e-3)


class Witness(ClassifierMixin, BaseEstimator):
    """Keeps the speakers and the weights that it is given."""

    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(self, setting=0):
        self.setting = setting

    def fit(self, X, y, groups=None, sample_weight=None):
        self.classes_, self.given_ = np.unique(y), (np.asarray(X)[:, 0], groups, sample_weight)
        return self

    def predict_proba(self, X):
        return np.full((len(X), 2), 0.5)

    def predict(self, X):
        return self.classes_[np.zeros(len(X), int)]


def test_each_row_keeps_its_speaker_and_weight_through_a_search_and_through_bagging():
    numbers = np.arange(24)
    training = TrainingSet(numbers[:, None] * 1.0, numbers % 2, numbers.astype(str), 1.0 + numbers)
    rows, groups, weights = training.fit(Tuned(make_pipeline(Witness()), {"setting": [0, 1]})).estimator_[0].given_
    assert groups.tolist() == rows.astype(int).astype(str).tolist()
    assert weights.tolist() == (1 + rows).tolist()
    bagging = BaggingClassifier(Calibrated(Witness(), n_splits=2), n_estimators=2, random_state=0)
    for member in TrainingSet(training.X, training.y, training.groups).fit(bagging).estimators_:
        rows, groups, _ = member.estimator_.given_
        assert groups.tolist() == rows.astype(int).astype(str).tolist()


def test_the_weights_of_augmented_copies_are_an_argument_and_no_column(cohort):
    seen = FunctionTransformer(lambda X: pd.DataFrame({"n_columns": len(X) * [X.shape[1]]}))
    model = Augmented(make_pipeline(seen, Witness()), copies=1, weight=0.5).fit(cohort[:4], cohort["label"][:4])
    n_columns, _, weights = model.estimator_[-1].given_
    assert (n_columns[0], weights.tolist()) == (cohort.shape[1], 4 * [1] + 4 * [0.5])


@pytest.mark.parametrize(
    "front",
    [
        make_column_transformer((CPP(), ["path"]), ("passthrough", ["second_rater"])),
        make_union(CPP(), FunctionTransformer(lambda manifest: manifest[["second_rater"]])),
    ],
    ids=["ColumnTransformer", "a function"],
)
def test_a_column_that_a_pipeline_reads_is_named_and_audited(cohort, front):
    data = cohort[:24].assign(second_rater=cohort["true_hnr"] + np.random.default_rng(0).normal(0, 0.5, 40))
    model = make_pipeline(front, make_table_regressor("ridge", alpha=0.1))
    result = vp.evaluate(model, data, target="true_hnr", **FOLDS)
    assert "features: cpp; covariates: second_rater;" in " ".join(str(result).split())
    assert {"covariates", "second_rater"} <= {finding.topic for finding in result.findings if finding.alarm}
    assert result.audit.confounds.loc["second_rater", "pearson"] > 0.95
    assert "The model was also given second_rater." in result.to_html()
    assert vp.train(model, data, target="true_hnr").manifest_columns_ == ["second_rater"]


@pytest.mark.parametrize("model", [vp.make_model(**QUICK), make_pipeline(CPP(), make_classifier("svm"))])
def test_the_training_scores_of_a_learning_curve_are_no_leak(cohort, model):
    with warnings.catch_warnings(action="error", category=LeakWarning):
        settings = {"cv": vp.SpeakerKFold(2), "train_sizes": [0.6, 1], "error_score": "raise"}
        assert learning_curve(model, cohort, cohort["label"], **settings)[1].min() > 0.7
    with pytest.warns(LeakWarning):
        clone(model).fit(cohort, cohort["label"]).predict(cohort[:5])


class Midpoints(BaseEstimator):
    """A sampler as imbalanced-learn defines one: it adds the midpoints of some rows of the second class."""

    def fit_resample(self, X, y):
        rows = np.asarray(X)[y == np.unique(y)[1]]
        return np.vstack([X, (rows[1:] + rows[:-1]) / 2]), np.r_[y, np.repeat(np.unique(y)[1:], len(rows) - 1)]


class Resampling(Pipeline):
    """Passes over its samplers once it is fitted, as imbalanced-learn's Pipeline does."""

    def _iter(self, *arguments, **settings):
        return (each for each in super()._iter(*arguments, **settings) if not hasattr(each[-1], "fit_resample"))


def check_study_of(pipeline, data, folder):
    result = vp.evaluate(pipeline, data, **FOLDS)
    assert 'alt="Features ranked by importance"' in result.save(folder).read_text("utf-8")
    found = result.attributions()
    assert found.columns.tolist() == list(CPP().get_feature_names_out())
    np.testing.assert_allclose(found.baseline + found.sum(axis=1), result.predictions["p_pathological"], atol=1e-12)
    return result


def test_a_study_of_a_pipeline_that_makes_up_rows_is_saved_and_attributed(cohort, tmp_path):
    steps = [("cpp", CPP()), ("impute", SimpleImputer()), ("sample", Midpoints())]
    result = check_study_of(Resampling([*steps, ("knn", make_classifier("knn"))]), cohort, tmp_path)
    assert result.models[0].estimator_[-1].estimator_.n_samples_fit_ == 29
    with pytest.raises(ValueError, match="Midpoints makes up rows"):
        vp.train(Resampling([*steps, ("calibrate", Calibrated(make_classifier()))]), cohort)


@pytest.mark.extra
def test_the_same_holds_for_imbalanced_learn(cohort, tmp_path):
    from imblearn.over_sampling import SMOTE, RandomOverSampler
    from imblearn.pipeline import make_pipeline

    data = cohort.drop(cohort.query("label == 'healthy'").index[:8])
    smote = make_pipeline(CPP(), SimpleImputer(), SMOTE(k_neighbors=3, random_state=0), make_classifier("rf"))
    check_study_of(smote, data, tmp_path / "smote")
    check_study_of(GridSearchCV(smote, {"smote__k_neighbors": [1, 2]}, cv=2), data, tmp_path / "search")
    repeating = make_pipeline(CPP(), RandomOverSampler(random_state=0), Calibrated(make_classifier(), n_splits=2))
    check_study_of(repeating, data, tmp_path / "repeats")


def test_the_fitted_pipeline_is_reached_by_name_and_measures_at_the_models_rate(cohort):
    data = cohort[:14].assign(path=Resample(24000).transform(list(cohort["path"][:14])))
    model = vp.make_regressor(**QUICK, regressor="ridge").fit(data[:12], data["true_hnr"][:12])
    table = model.pipeline_[:-1].transform(data[12:])
    np.testing.assert_allclose(model.pipeline_["classify"].predict(table), model.predict(data[12:]))
    assert model.recipe()["classifier"] == "ridge"
    with pytest.raises(ValueError, match="Give only one"):
        vp.make_regressor(regressor="ridge", classifier="svm")
