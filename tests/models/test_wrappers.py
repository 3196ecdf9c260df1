"""The wrappers that split by speaker, or that add or merge rows. All voices here are synthetic."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import voicepath as vp
from voicepath.datasets import make_cohort, synthesize
from voicepath.errors import ManifestError, VoicepathWarning
from voicepath.features import CPP, Cepstral
from voicepath.models import Augmented, Calibrated, TaskFusion, Thresholded, Tuned, Voting, make_classifier
from voicepath.preprocessing import Resample, TrimSilence
from voicepath.selection import InformationGain


def twins(n_speakers, gap=0.0, seed=0):
    """Three near-identical rows per speaker, whose label moves the first column by `gap`."""
    random = np.random.default_rng(seed)
    speaker = np.repeat(np.arange(n_speakers), 3)
    y = (np.arange(n_speakers) % 2)[speaker]
    X = random.standard_normal((n_speakers, 10))[speaker] + random.normal(0, 0.01, (len(y), 10))
    X[:, 0] += gap * y
    return pd.DataFrame(X).add_prefix("x_").assign(speaker=speaker), y


MEMORISER = make_classifier("knn", n_neighbors=1)
WRAPPERS = {
    "tuned": Tuned(make_classifier("knn")),
    "calibrated": Calibrated(MEMORISER),
    "thresholded": Thresholded(make_classifier("svm", gamma=5, C=100), 0.9),
    "weighted vote": Voting([MEMORISER, "logistic"], weights="cv"),
    "kernel mean": make_classifier("kernel_mean"),
}


@pytest.mark.parametrize("name", WRAPPERS)
def test_twins_with_random_labels_score_at_chance_and_the_model_knows_it(name):
    """Inner folds by row leave the AUC at chance too. What they spoil is the model's idea of how good it is."""
    X, y = twins(200)
    result = vp.evaluate(WRAPPERS[name], X[["speaker"]].assign(label=y), X=X, repeats=1)
    scores, probabilities = result.summary()["estimate"], result.predictions["p_1"]
    assert scores[["auc", "uar"]].tolist() == pytest.approx([0.5, 0.5], abs=0.1)
    honest = {
        "tuned": lambda: max(model.best_score_ for model in result.models) < 0.7,
        "calibrated": lambda: (probabilities - 0.5).abs().max() < 0.2,
        "thresholded": lambda: scores["sensitivity"] > 0.8,
        "weighted vote": lambda: min(model.weights_[0] for model in result.models) < 0.6,
        "kernel mean": lambda: max(model.slope_ for model in result.models) < 1.6,
    }
    assert honest[name]()


def test_inner_folds_do_not_see_a_speakers_twin():
    X, y = twins(200)
    new, truth = twins(400, seed=1)
    assert WRAPPERS["tuned"].fit(X, y).best_score_ < 0.62
    assert np.abs(WRAPPERS["calibrated"].fit(X, y).predict_proba(new) - 0.5).max() < 0.12
    assert WRAPPERS["thresholded"].fit(X, y).predict(new)[truth == 1].mean() == pytest.approx(0.9, abs=0.1)
    assert WRAPPERS["weighted vote"].fit(*twins(200, gap=1)).weights_[0] < 0.5


def test_an_inner_split_needs_speakers():
    X, y = twins(20)
    with pytest.raises(ManifestError, match="speaker"):
        WRAPPERS["calibrated"].fit(X.to_numpy(), y)


def test_calibration_mends_an_overconfident_classifier():
    X, y = twins(400, gap=1.5)
    data, table = pd.DataFrame({"label": y, "speaker": X["speaker"]}), X
    bold = make_classifier("svm", C=100)
    slopes = [vp.evaluate(model, data, X=table, repeats=1).calibration()["slope"] for model in (bold, Calibrated(bold))]
    assert slopes[0] < 0.6
    assert slopes[1] == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize(
    "settings",
    [{"windows": 0.25, "augment": ["gain"]}, {"tune": {"n_neighbors": [1, 2]}}, {"features": ["supervector"]}],
    ids=str,
)
@pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
def test_twin_recordings_with_random_labels_score_at_chance_and_get_no_confident_answer(settings):
    data = make_cohort(40, effect=0, duration=0.4, sample_rate=8000)
    data = pd.concat([data, data.assign(path=[recording.span(0.01) for recording in data["path"]])])
    memoriser = {"features": [Cepstral(sample_rate=None)], "classifier": {"knn": {"n_neighbors": 1}}, "calibrate": True}
    result = vp.evaluate(vp.make_model(**memoriser | settings), data, cv=3, repeats=1)
    assert result.summary().loc["auc", "estimate"] < 0.72
    assert np.mean([model.estimator_.slope_ for model in result.models]) < 0.06  # calibration finds nothing to trust


def test_windows_are_averaged_and_show_where_a_voice_turns_rough(cohort):
    model = vp.train(vp.make_model(features=["cpp"], windows=0.4), cohort)
    halves = [synthesize(jitter=0.4, hnr=28).recording, synthesize(jitter=2, hnr=12).recording]
    recording = halves[0].join(halves[1])
    windows = model.predict_windows([recording])
    assert windows["start"].tolist() == pytest.approx(np.arange(9) * 0.2)
    assert windows["p_pathological"].iloc[0] < 0.5 < windows["p_pathological"].iloc[-1]
    assert model.predict_proba([recording])[0, 1] == pytest.approx(windows["p_pathological"].mean())


class Witness(ClassifierMixin, BaseEstimator):
    """Keeps what it was given, and answers with each row's `p` column."""

    def fit(self, X, y):
        self.classes_, self.trained_on_ = np.unique(y), X
        return self

    def predict_proba(self, X):
        self.tested_on_ = X
        return np.c_[1 - X["p"], X["p"]]


def test_augmentation_touches_training_only(cohort):
    data = cohort[:6].assign(p=0.5)
    model = Augmented(Witness(), copies=2).fit(data, data["label"])
    model.predict_proba(data)
    trained = model.estimator_.trained_on_
    assert len({recording.samples.tobytes() for recording in trained["path"]}) == 18
    assert trained["speaker"].tolist() == data["speaker"].tolist() * 3
    assert model.estimator_.tested_on_ is data


def test_repeats_are_averaged_within_a_task_and_then_tasks_within_a_visit():
    training = pd.DataFrame({"path": "a.wav", "speaker": [1, 1, 2, 2], "task": ["a", "phrase"] * 2, "p": 0.5})
    model = TaskFusion(Witness()).fit(training, [0, 0, 1, 1])
    rows = pd.DataFrame(
        {
            "speaker": 9,
            "visit": [1, 1, 1, 1, 2],
            "task": ["a", "a", "a", "phrase", "a"],
            "p": [0.1, 0.3, np.nan, 0.8, 0.9],
        }
    )
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], [0.5, 0.5, np.nan, 0.5, 0.9])
    assert model.estimators_["a"].trained_on_["task"].tolist() == ["a", "a"]
    with pytest.raises(ManifestError, match="'visit' column"):
        model.fit(training, [0, 1, 1, 1])


def fusion_of(items):
    """A fusion that was trained on six speakers' speech and these vowels."""
    tasks = pd.DataFrame({"task": ["speech"] + ["vowel"] * len(items), "item": ["blue", *items]})
    training = pd.DataFrame({"path": "a.wav", "speaker": range(6), "p": 0.5}).merge(tasks, how="cross")
    return TaskFusion(Witness()).fit(training, training["speaker"] % 2)


VISIT = pd.DataFrame(
    {
        "speaker": 9,
        "task": ["vowel", "vowel", "vowel", "speech", "speech"],
        "item": ["a", "a", "i", "blue", "egg"],
        "p": [0.1, 0.3, 0.9, 0.3, 0.5],
    }
)


@pytest.mark.parametrize(
    ("trained_on", "expected"), [("ai", [0.5] * 5), ([None], [0.5] * 5), ("a", [0.3, 0.3, np.nan, 0.3, 0.3])]
)
def test_different_vowels_are_not_repeats_and_different_sentences_are(trained_on, expected):
    np.testing.assert_allclose(fusion_of(trained_on).predict_proba(VISIT)[:, 1], expected)


def test_item_is_needed_only_by_a_model_of_several_vowels():
    unnamed = VISIT.drop(index=2, columns="item")
    np.testing.assert_allclose(fusion_of("a").predict_proba(unnamed)[:, 1], 0.3)
    np.testing.assert_allclose(fusion_of("ai").predict_proba(unnamed[2:])[:, 1], 0.4)
    with pytest.raises(ManifestError, match="'item' column"):
        fusion_of("ai").predict_proba(unnamed)


def test_a_stray_vowel_is_left_out_of_a_model_that_can_be_saved(tmp_path):
    data = make_cohort(8, recordings_per_speaker=3, duration=0.3).assign(task="vowel", item=["a", "a", "i"] * 8)
    data.loc[0, "item"] = "u"
    with pytest.warns(VoicepathWarning, match="Left out 'vowel /u/'"):
        model = vp.train(vp.make_model(features=["cpp"]), data)
    vp.save_model(model, tmp_path / "model.skops")
    table = vp.load_model(tmp_path / "model.skops").predict_table(data[:3].assign(speaker="new"))
    assert table["item"].tolist() == ["u", "a", "i"]
    assert table["p_healthy"].isna().tolist() == [True, False, False]
    assert "does not know this task" in table["problem"][0]


def test_a_study_with_tasks_counts_a_person_once():
    data = make_cohort(20, recordings_per_speaker=3, duration=0.3).assign(task=["a", "a", "i"] * 20)
    result = vp.evaluate(vp.make_model(features=["cpp"]), data, repeats=1)
    assert result.confusion().to_numpy().sum() == 20
    assert (result.predictions.groupby("speaker")["p_healthy"].nunique() == 1).all()


def test_age_reaches_the_model_only_when_asked_for(silence):
    data = make_cohort(30, effect=0, age_gap=40, duration=0.3)
    models = [vp.make_model(features=["cpp"], covariates=covariates) for covariates in (None, ["age", "sex"])]
    blind, told = (vp.evaluate(model, data, repeats=1).summary().loc["auc", "estimate"] for model in models)
    assert blind < 0.75 < 0.9 < told
    assert vp.train(models[1], data).predict_table(data[:1].assign(path=[silence]))["problem"][0] == "silent"
    with pytest.raises(ValueError, match="none of"):
        vp.train(vp.make_model(features=["cpp"], covariates=["speaker"]), data)


def test_the_rate_is_that_of_the_narrowest_training_audio(cohort):
    model = vp.make_model(features=["cpp"])
    assert vp.train(model, cohort[:6]).sample_rate_ == 16000
    telephone = Resample(44100).transform(Resample(8000).transform(cohort[:1]))
    assert vp.train(model, pd.concat([telephone, cohort[1:6]])).sample_rate_ == 8000


@pytest.mark.parametrize(
    "model",
    [vp.make_model(), make_pipeline(TrimSilence(), CPP(), SimpleImputer(), LogisticRegression())],
    ids=["default", "hand-built with an imputer"],
)
def test_a_whisper_is_scored_and_what_is_not_a_voice_gets_a_reason(model, cohort, voice, whisper, silence):
    click = vp.Recording(np.pad([0.9, -0.9], 8000), 16000)
    telephone = Resample(16000).transform(Resample(8000).transform([voice]))[0]
    fitted = vp.train(model, cohort[:20])
    table = fitted.predict_table([voice, whisper, silence, click, "absent.wav", telephone])
    assert table["p_healthy"].notna().tolist() == (table["predicted"] != "").tolist() == [True, True] + [False] * 4
    assert table["problem"][:5].tolist() == ["", "no pitch found", "silent", "only a click", "file not found"]
    assert "lacks much of the band" in table["problem"][5]
    with pytest.warns(VoicepathWarning, match="nothing: silent"):
        assert np.isnan(fitted.predict_proba([silence])).all()


def test_a_filter_above_the_usual_rate_takes_effect_or_gives_its_reason(cohort):
    model = vp.make_model(features=["cpp"], preprocess=[{"band_pass": {"high": 9000}}])
    assert vp.train(model, make_cohort(4, sample_rate=44100)).sample_rate_ == 19800
    with pytest.raises(ValueError, match="needs a rate above 18000"):
        vp.train(model, cohort[:4])


def test_a_plain_pipeline_gives_silence_no_probability(cohort, silence, whisper):
    pipeline = make_pipeline(TrimSilence(), CPP(), InformationGain(1), make_classifier("svm")).fit(
        cohort, cohort["label"]
    )
    with pytest.warns(VoicepathWarning, match="nothing: silent"):
        assert np.isnan(pipeline.predict_proba([silence, whisper])[:, 0]).tolist() == [True, False]


def test_the_default_model_is_given_the_speakers(cohort):
    """Told nothing, it would weigh its experts equally. Told that twins are strangers, it would trust itself more."""
    shuffled = cohort[:16].assign(label=np.random.default_rng(0).permutation(cohort["label"][:16].to_numpy()))
    data = pd.concat([shuffled, shuffled])
    study = vp.evaluate(vp.make_model(), data, cv=2, repeats=1)
    trained, told_apart = (vp.train(vp.make_model(), each) for each in (data, data.assign(speaker=range(32))))
    for model in (trained, *study.models):
        classifier = model.estimator_.estimator_[-1]
        assert np.ptp(list(classifier.expert_weights_.values())) > 0.01
        assert classifier.slope_ < told_apart.estimator_.estimator_[-1].slope_ - 1


def test_sentences_are_joined_in_the_order_of_time_and_vowels_are_not(cohort):
    halves = pd.concat([cohort[:8].assign(start=start, end=start + 0.3) for start in (0.3, 0)], ignore_index=True)
    pipeline = make_pipeline(vp.features.CPP(), vp.models.make_classifier("logistic"))
    model = vp.models.Joined(pipeline).fit(cohort[8:], cohort["label"][8:])
    whole = np.tile(model.predict_proba(cohort[:8]), (2, 1))
    np.testing.assert_allclose(model.predict_proba(halves.assign(task="Sentences")), whole, atol=1e-6)
    assert np.abs(model.predict_proba(halves.assign(task="vowel")) - whole).max() > 0.01
