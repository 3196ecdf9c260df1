import pytest

import voicepath as vp
from voicepath.models.base import parts_of
from voicepath.models.recipes import recipe_names

NEED_THE_EXTRA = {"best", "kumari", "badal-kam", "ribas"}


@pytest.mark.parametrize("name", sorted(set(recipe_names()) - NEED_THE_EXTRA))
def test_each_classical_recipe_learns_the_synthetic_classes(name, cohort):
    fitted = vp.train(name, cohort[:28])
    assert fitted.score(cohort[28:], cohort["label"][28:]) >= 0.75


def test_the_default_uses_no_opensmile_and_no_covariates():
    names = {type(part).__name__ for part in parts_of(vp.make_model())}
    assert names.isdisjoint({"ComParE", "EGeMAPS", "Covariates", "Quality", "Wiener", "BandPass"})
    assert "Acoustic" in names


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
