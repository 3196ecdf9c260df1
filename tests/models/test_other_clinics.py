"""Copies in other rooms, weights against age, and a clinic's own threshold. All voices here are synthetic."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import voicepath as vp
from voicepath.errors import ManifestError, VoicepathWarning
from voicepath.models import Adjusted, make_classifier
from voicepath.models.estimators.catalog import CLASSIFIERS
from voicepath.models.measuring import FeatureTable
from voicepath.models.wrappers.adjustment import overlap_weights
from voicepath.preprocessing import AddNoise, Resample

CHEAP = {"features": ["cpp"], "classifier": "logistic"}


def aged(n, seed):
    """Patients are older. One feature tells the age, and the other the disorder."""
    random = np.random.default_rng(seed)
    age = random.uniform(20, 70, n)
    y = random.random(n) < 1 / (1 + np.exp(-(age - 45) / 7))
    features = {"x_old": age / 10 + random.normal(0, 0.3, n), "x_ill": 1.5 * y + random.normal(size=n)}
    return pd.DataFrame(features).assign(age=age, sex=random.choice(["female", "male"], n)), y


class FeaturesOnly(FeatureTable):
    def extract(self, X):
        return super().extract(X.filter(like="x_"))

    def transform(self, X):
        return X.filter(like="x_")


@pytest.mark.parametrize("name", ["default", "best"])
def test_the_built_in_recipes_add_one_copy_that_owes_nothing_to_the_label(name, cohort):
    augmented = vp.make_model(features=["cpp"], augment=vp.load_recipe(name).augment).estimator
    copies, relabelled = (augmented.make_copies(rows) for rows in (cohort[:3], cohort[:3].assign(label="other")))
    assert copies["speaker"].equals(cohort["speaker"][:3])
    assert len({copy.duration for copy in copies["path"]}) == 3
    for first, second in zip(copies["path"], relabelled["path"], strict=True):
        np.testing.assert_array_equal(first.samples, second.samples)


class Scales(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        self.weights_ = sample_weight
        return super().fit(X, y, sample_weight)


def test_a_copys_weight_reaches_the_classifier_through_windows_and_multiplies_the_adjustment(cohort):
    pipeline, rows = (
        make_pipeline(vp.features.Cepstral(), Scales(max_iter=5000)),
        cohort[:6].assign(age=range(20, 80, 10)),
    )
    windowed = vp.models.Augmented(vp.models.Windowed(pipeline, 0.3, overlap=0), [AddNoise()], copies=1, weight=0.4)
    weights = windowed.fit(rows, rows["label"]).estimator_.estimator_[-1].weights_
    assert weights.tolist() == 12 * [1] + 12 * [0.4]
    adjusted = vp.models.Augmented(Adjusted(pipeline), [AddNoise()], copies=1, weight=0.4)
    weights = adjusted.fit(rows, rows["label"]).estimator_.estimator_[-1].weights_
    assert np.ptp(weights[:6]) > 0
    np.testing.assert_allclose(weights[6:], 0.4 * weights[:6])


def test_overlap_weights_make_the_classes_alike_in_age_even_with_gaps():
    table, y = aged(2000, 0)
    weights = overlap_weights(table[["age", "sex"]].mask(table["x_ill"] > 4), y)
    assert table["age"][y].mean() - table["age"][~y].mean() > 15
    means = [np.average(table["age"][side], weights=weights[side]) for side in (y, ~y)]
    assert means[0] == pytest.approx(means[1], abs=0.5)


@pytest.mark.parametrize("name", [*CLASSIFIERS, "kernel_mean", "foreign"])
def test_an_adjusted_classifier_stops_calling_old_controls_ill(name):
    (table, y), (new, truth) = aged(400, 0), aged(1500, 1)
    classifier = LogisticRegression() if name == "foreign" else make_classifier(name)
    if name in ("xgboost", "lightgbm", "rf", "extra_trees"):
        classifier.set_params(n_estimators=40, n_jobs=1, max_depth=4)
    pipeline = make_pipeline(FeaturesOnly(), classifier)
    if name in ("knn", "gmm"):
        with pytest.raises(ValueError, match=f"{name} takes no weights"):
            vp.make_model(classifier=name, adjust=["age"])
        return
    old_controls = new[~truth & (new["age"] > 50)]
    plain = pipeline.fit(table.filter(like="x_"), y).predict(old_controls)
    adjusted = Adjusted(pipeline).fit(table, y).predict(old_controls.filter(like="x_"))
    assert adjusted.mean() < plain.mean() - 0.1


def test_adjusting_goes_with_the_other_wrappers_and_scoring_needs_no_age(cohort, voice, tmp_path):
    model = vp.make_model(**CHEAP, adjust=["age", "sex"], augment=["gain"], windows=0.5, calibrate=True)
    vp.save_model(vp.train(model, cohort[:10].assign(task="vowel")), tmp_path / "model.skops")
    assert np.isfinite(vp.load_model(tmp_path / "model.skops").predict_proba([voice])).all()


@pytest.mark.parametrize(
    ("adjust", "message"), [(["aeg"], "Did you mean 'age'"), ("age", "list"), (["label"], "label")]
)
def test_adjusting_for_what_is_not_there_is_refused(cohort, adjust, message):
    with pytest.raises(ValueError, match=message):
        vp.train(vp.make_model(**CHEAP, adjust=adjust), cohort[:6])


@pytest.fixture(scope="module")
def trained(cohort):
    return vp.train(vp.make_model(**CHEAP), cohort)


@pytest.fixture(scope="module")
def noisy_controls(cohort):
    healthy = cohort["path"][cohort["label"] == "healthy"].tolist()
    return [*AddNoise(12).transform(healthy), *AddNoise(12, random_state=1).transform(healthy)]


def test_adapting_keeps_the_asked_share_of_new_controls_healthy_and_moves_no_probability(trained, noisy_controls):
    before, shares = trained.predict_proba(noisy_controls), []
    for seed in range(20):
        order = np.random.default_rng(seed).permutation(40)
        local = vp.adapt(trained, [noisy_controls[row] for row in order[:20]], specificity=0.7)
        shares.append(np.mean(local.decide(before[order[20:]]) == "healthy"))
    assert np.mean(trained.predict(noisy_controls) == "healthy") < 0.3
    assert np.mean(shares) == pytest.approx(0.7, abs=0.07)
    np.testing.assert_array_equal(local.predict_proba(noisy_controls), before)


def test_adapting_aims_at_the_models_own_specificity_which_is_saved_with_it(trained, cohort, noisy_controls, tmp_path):
    study = vp.evaluate(vp.make_model(**CHEAP), cohort, cv=3, repeats=1)
    assert trained.training_["held_out_confusion"] == study.confusion().to_numpy().tolist()
    vp.save_model(trained, tmp_path / "model.skops")
    vp.save_model(vp.adapt(vp.load_model(tmp_path / "model.skops"), noisy_controls), tmp_path / "local.skops")
    kept = np.mean(vp.load_model(tmp_path / "local.skops").predict(noisy_controls) == "healthy")
    assert kept == pytest.approx(study.summary()["estimate"]["specificity"], abs=0.03)


def test_adapting_refuses_patients_and_too_few_controls_and_says_when_it_guesses(trained, cohort, noisy_controls):
    with pytest.raises(ManifestError, match="labelled as patients"):
        vp.adapt(trained, cohort[cohort["label"] != "healthy"])
    with pytest.raises(ValueError, match=r"needs 5 controls .* got 4\. The first problem: file not found"):
        vp.adapt(trained, [*noisy_controls[:4], "absent.wav"])
    with pytest.warns(VoicepathWarning, match="does not know its own specificity"):
        vp.adapt(vp.train(vp.make_model(**CHEAP), cohort[:6]), noisy_controls)


def test_only_healthy_people_are_controls_and_each_counts_once(trained, cohort):
    clinic = cohort.assign(speaker="new " + cohort["speaker"], label=cohort["label"].replace("pathological", "nodules"))
    healthy = clinic[clinic["label"] == "healthy"]
    threshold = vp.adapt(trained, healthy).threshold_
    with pytest.warns(VoicepathWarning, match="Left out the other 20"):
        assert vp.adapt(trained, clinic).threshold_ == threshold
    assert vp.adapt(trained, healthy.iloc[[0] * 30 + list(range(20))]).threshold_ == pytest.approx(threshold)
    with pytest.raises(ValueError, match="needs 5 controls that can be scored; got 2"):
        vp.adapt(trained, healthy.assign(speaker=["x", "y"] * 10))


def test_a_test_set_with_a_narrower_band_is_scored_at_its_rate(cohort):
    narrow = Resample(8000).transform(cohort[28:]).assign(task="vowel")
    result = vp.evaluate(vp.make_model(**CHEAP), cohort[:12], test=narrow)
    assert result.predictions["p_healthy"].notna().all()
    assert result.to_dict()["sample_rate"] == 8000


def test_robustness_starts_from_the_studys_own_scores_and_shows_what_noise_does(cohort):
    result = vp.evaluate(vp.make_model(**CHEAP), cohort[:16], cv=2, repeats=1)
    table = result.robustness()
    assert table.loc["clean", "auc"] == result.summary()["estimate"]["auc"]
    assert table.loc["noise", "specificity"] < table.loc["clean", "specificity"]
    assert (table["n_scored"] == 16).all()
    with pytest.raises(ValueError, match="model of audio"):
        vp.evaluate(make_classifier("nb"), cohort, X=cohort[["true_hnr"]], cv=2, repeats=1).robustness()


def test_a_large_study_copies_a_share_of_its_recordings_whatever_their_order():
    random = np.random.default_rng(0)
    sounds = pd.DataFrame({"path": [vp.Recording(random.normal(size=8), 8000) for _ in range(600)]})
    augmented = vp.models.Augmented(None, copies=1, share=0.5)
    copied = set(augmented.make_copies(sounds).index)
    assert len(copied) == 300
    assert set(augmented.make_copies(sounds[::-1]).index) == copied
    assert len(copied & set(augmented.make_copies(sounds[:480]).index)) > 220  # a fold needs few others
    assert [len(augmented.make_copies(sounds[:count])) for count in (150, 300)] == [150, 200]
