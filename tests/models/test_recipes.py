import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import voicepath as vp
from voicepath.models.describing import settings_of
from voicepath.models.parts import parts_of
from voicepath.models.recipes.recipe import recipe_names

NEED_THE_EXTRA = {"best", "kumari", "badal-kam", "ribas"}


@pytest.mark.parametrize("name", sorted(set(recipe_names()) - NEED_THE_EXTRA))
@pytest.mark.slow
def test_each_classical_recipe_learns_the_synthetic_classes(name, cohort):
    fitted = vp.train(name, cohort[:28])
    assert fitted.score(cohort[28:], cohort["label"][28:]) >= 0.75


def test_the_default_uses_no_opensmile_and_no_covariates():
    names = {type(part).__name__ for part in parts_of(vp.make_model())}
    assert names.isdisjoint({"ComParE", "EGeMAPS", "Covariates", "Quality", "Wiener", "BandPass"})
    assert "Periodicity" in names


def test_a_file_is_the_same_as_python_and_sets_the_protocol(tmp_path, cohort):
    (tmp_path / "mine.yaml").write_text(
        "preprocess: [band_pass: {low: 60}]\nfeatures: [cpp]\nclassifier: {svm: {C: 1e-1}}\nprotocol: "
        "{cv: 4, repeats: 2}",
        encoding="utf-16",
    )
    same = vp.Recipe(preprocess=[vp.preprocessing.BandPass(60)], features=["cpp"], classifier={"svm": {"C": 0.1}})
    predictions = vp.evaluate(tmp_path / "mine.yaml", cohort).predictions
    assert predictions.equals(vp.evaluate(same, cohort, cv=4, repeats=2).predictions)


def test_members_may_have_their_own_features(cohort):
    members = [{"features": ["cpp"]}, {"features": ["cepstral"], "classifier": "nb"}]
    result = vp.evaluate(vp.make_model(members=members), cohort, repeats=1)
    assert set(result.importance("family").index) == {"cpp", "cepstral"}


@pytest.mark.parametrize(
    ("text", "nearest"),
    [
        ("clasifier: svm", "classifier"),
        ("features: [glotal]", "glottal"),
        ("features: [cpp: {presett: praat}]", "preset"),
        ("classifier: {rf: {n_estimator: 9}}", "n_estimators"),
        ("protocol: {repeat: 2}", "repeats"),
        ("members: [{feature: [cpp]}]", "features"),
        ("windows: {lenght: 1}", "length"),
    ],
)
def test_a_misspelt_key_gets_the_nearest_valid_one(tmp_path, text, nearest):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(ValueError, match=f"Did you mean '{nearest}'"):
        vp.make_model(tmp_path / "mine.yaml")


def test_a_recipe_that_names_no_model_extends_the_default(tmp_path):
    (tmp_path / "narrow.yaml").write_text("sample_rate: 8000")
    expected = settings_of(vp.make_model(sample_rate=8000))
    assert "KernelMean" in str(expected)
    for recipe in (tmp_path / "narrow.yaml", vp.Recipe(sample_rate=8000)):
        assert settings_of(vp.make_model(recipe)) == expected
    assert "KernelSVM" in str(settings_of(vp.make_model(vp.Recipe(features=["cpp"]))))


def test_a_family_can_be_taken_out_of_the_default(cohort):
    model = vp.train(vp.make_model("default", features=["cpp", "flux"], augment=False), cohort[:8])
    assert model.estimator_[-1].members_.keys() == {"flux", "cpp(?:_|$)"}


def test_a_grid_reaches_families_and_voters_by_name(cohort):
    pipeline = make_pipeline(vp.features.FeatureExtractor(["cpp"]), vp.models.Voting(["svm", "nb"]))
    grid = {"featureextractor__cpp__preset": ["hillenbrand"], "voting__svm__C": [7]}
    best = GridSearchCV(pipeline, grid, cv=vp.SpeakerKFold(2)).fit(cohort, cohort["label"]).best_estimator_
    assert (best[0].families()[0].preset, best[1].members_[0].estimator_.C) == ("hillenbrand", 7)
    assert pipeline[0].features == ["cpp"]
    model = vp.make_model(features=["cpp"], classifier=["svm", "nb"]).set_params(
        cpp__preset="praat", svm__classify__C=5
    )
    assert [member[0].families()[0].preset for member in model.estimator.named_parts().values()] == ["praat"] * 2


def test_tune_takes_short_names_and_refuses_unknown_ones(cohort):
    model = vp.make_model(features=["cpp"], classifier=["svm", "nb"], tune={"C": [3, 10]})
    svm, _ = vp.train(model, cohort).estimator_.members_
    assert svm.estimator_[-1].estimator_.C in (3, 10)
    with pytest.raises(ValueError, match="Did you mean 'cpp__preset'"):
        vp.make_model(features=["cpp"], tune={"cpp__presett": ["praat"]})


@pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
@pytest.mark.parametrize("metric", ["auc", "uar"])
def test_one_silent_file_does_not_turn_a_search_into_nan(cohort, silence, metric):
    data = cohort.assign(path=[silence, *cohort["path"][1:]])
    search = GridSearchCV(
        vp.make_model(features=["cpp"]), {"C": [1, 3]}, cv=vp.SpeakerKFold(3), scoring=vp.make_scorer(metric)
    )
    assert search.fit(data, data["label"]).cv_results_["mean_test_score"].min() > 0.8
