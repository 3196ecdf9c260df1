"""Protocols, comparisons and importance. All voices and tables here are synthetic."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import voicepath as vp
from voicepath.datasets import make_cohort
from voicepath.errors import ManifestError
from voicepath.models import make_classifier
from voicepath.selection import CFS, InformationGain

MODEL = vp.make_model(features=["cpp"])
LOGISTIC = make_classifier("logistic")


@pytest.fixture(scope="module")
def study():
    """Two rows for each of 60 speakers. `planted_a` and its near copy carry the label; 20 columns do not."""
    random, speaker = np.random.default_rng(0), np.repeat(np.arange(60), 2)
    data = pd.DataFrame(
        {
            "speaker": speaker,
            "label": np.where(speaker % 2, "ill", "healthy"),
            "site": speaker % 3,
            "fold": speaker // 15,
        }
    )
    table = pd.DataFrame(random.standard_normal((60, 20))[speaker]).add_prefix("noise_")
    planted = 2 * (speaker % 2) + random.standard_normal(120)
    return data, table.assign(planted_a=planted, planted_b=planted + random.normal(0, 0.3, 120))


@pytest.mark.parametrize(
    ("cv", "n_folds", "n_rows"),
    [
        (4, 4, 360),
        ("loso", 60, 120),
        ("holdout", 1, 32),
        (0.5, 1, 60),
        ("site", 3, 120),
        ("fold", 4, 120),
        (vp.SpeakerKFold(3, n_repeats=2), 3, 240),
    ],
)
def test_no_protocol_lets_a_speaker_cross_a_fold(study, cv, n_folds, n_rows):
    result = vp.evaluate(LOGISTIC, study[0], X=study[1], cv=cv)
    assert (result.predictions["fold"].nunique(), len(result.predictions)) == (n_folds, n_rows)
    for train, test in (split for repeat in result.design.protocol.repeats for split in repeat):
        assert set(study[0]["speaker"][train]).isdisjoint(study[0]["speaker"][test])
    assert result.summary().loc["auc", "estimate"] > 0.65


def test_folds_that_split_a_speaker_are_refused(study):
    with pytest.raises(ManifestError, match=r"speaker .* both training and test"):
        vp.evaluate(LOGISTIC, study[0], X=study[1], cv=list(KFold(5, shuffle=True, random_state=0).split(study[0])))


@pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
def test_selecting_among_thousands_inside_the_folds_scores_shuffled_labels_at_chance():
    random = np.random.default_rng(0)
    data, table = (
        pd.DataFrame({"speaker": range(200), "label": random.integers(2, size=200)}),
        random.standard_normal((200, 3000)),
    )
    honest = vp.evaluate(make_pipeline(CFS(), LOGISTIC), data, X=table, repeats=1)
    leaky = vp.evaluate(LOGISTIC, data, X=CFS().fit_transform(table, data["label"]), repeats=1)
    assert honest.summary().loc["auc", "estimate"] < 0.6 < leaky.summary().loc["auc", "estimate"]


def test_the_default_model_scores_shuffled_labels_at_chance(cohort):
    shuffled = cohort.assign(label=np.random.default_rng(0).permutation(cohort["label"].to_numpy()))
    low, high = vp.evaluate(vp.make_model(), shuffled, repeats=1).summary().loc["auc", ["ci_low", "ci_high"]]
    assert low < 0.5 < high


def test_a_table_is_matched_by_index_and_its_label_column_is_not_a_feature(study):
    data, table = study
    expected = vp.evaluate(LOGISTIC, data, X=table).predictions
    assert vp.evaluate(LOGISTIC, data, X=table.join(data["label"])[::-1]).predictions.equals(expected)
    with pytest.raises(ValueError, match="a row for each"):
        vp.evaluate(LOGISTIC, data, X=table[1:])


def test_the_positive_class_is_named_and_changes_sensitivity(study):
    data = study[0].replace({"healthy": "x", "ill": "y"})
    with pytest.raises(ValueError, match="positive"):
        vp.evaluate(LOGISTIC, data, X=study[1])
    x, y = (vp.evaluate(LOGISTIC, data, X=study[1], positive=name).summary() for name in "xy")
    assert x.loc["sensitivity", "estimate"] == y.loc["specificity", "estimate"]
    assert x.columns.name == "positive: x; prevalence 50%"


def test_predictive_values_follow_bayes(study):
    result = vp.evaluate(LOGISTIC, study[0], X=study[1], repeats=1)
    sensitivity, specificity, ppv = result.summary().loc[["sensitivity", "specificity", "ppv"], "estimate"]
    assert result.predictive_values(0.5).loc["ppv", "estimate"] == pytest.approx(ppv)
    assert result.predictive_values(0.01).loc["ppv", "estimate"] == pytest.approx(
        sensitivity / (sensitivity + 99 * (1 - specificity))
    )


def test_an_external_test_set_must_be_new(cohort, write):
    result = vp.evaluate(MODEL, cohort[:30], test=cohort[30:])
    assert result.predictions["path"].tolist() == cohort["path"][30:].tolist()
    with pytest.raises(ManifestError, match="speakers are in both"):
        vp.evaluate(MODEL, cohort[:30], test=cohort[30:].assign(speaker="synthetic_001"))
    copy = write("renamed.flac", vp.Recording(cohort["path"][0]).samples / 2)
    with pytest.raises(ManifestError, match=r"renamed\.flac is the same audio as .*synthetic_001"):
        vp.evaluate(MODEL, cohort[:30], test=cohort[30:].assign(path=[copy, *cohort["path"][31:]]))


def test_the_permutation_test_tells_signal_from_noise(study):
    data, table = study
    real, noise = (
        vp.evaluate(LOGISTIC, data, X=table.filter(like=kind), repeats=1).permutation_test(19)
        for kind in ("planted", "noise")
    )
    assert (real.p, real.shuffled.mean()) == (0.05, pytest.approx(0.5, abs=0.07))
    assert noise.p > 0.1


def test_compare_finds_the_better_features_on_the_same_folds(study):
    data, table = study
    results = {
        kind: vp.evaluate(LOGISTIC, data, X=table.filter(like=kind)) for kind in ("planted_a", "planted", "noise")
    }
    compared = vp.compare(results)
    assert compared.loc[("planted", "noise"), ["p_delong_holm", "p_auc_holm", "p_uar_holm"]].max() < 0.01
    assert compared.loc[("planted", "noise"), "auc_first"] == pytest.approx(
        results["planted"].summary().loc["auc", "estimate"]
    )
    assert compared.loc[("planted_a", "planted"), "p_delong"] > 0.05
    with pytest.raises(ValueError, match="different folds"):
        vp.compare(results | {"other": vp.evaluate(LOGISTIC, data, X=table, random_state=1)})


def test_compare_evaluates_models_and_tasks(cohort):
    assert vp.compare({"cpp": MODEL, "again": MODEL}, cohort, repeats=1).iloc[0][
        ["auc_difference", "p_delong"]
    ].tolist() == [0, 1]
    useless = make_cohort(36, effect=0, duration=0.3, random_state=1)
    tasks = vp.compare(MODEL, pd.concat([cohort.assign(task="a"), useless.assign(task="i")]), by="task", repeats=2).loc[
        ("a", "i")
    ]
    assert tasks["n"] == 36
    assert tasks["auc_low"] > 0


def test_change_gives_the_paired_difference_beside_the_variation_between_repeats():
    random = np.random.default_rng(0)
    data = pd.DataFrame({"speaker": np.repeat(range(30), 4), "label": ["Pre", "Pre", "Post", "Post"] * 30})
    person = np.repeat(random.normal(0, 10, 30), 4)
    table = pd.DataFrame({"moves": person + 2 * (data["label"] == "Post"), "stays": person}) + random.normal(
        0, 0.5, (120, 2)
    )
    found = vp.change(data, X=table)
    assert 1.5 < found.loc["moves", "ci_low"] < 2 < found.loc["moves", "ci_high"] < 2.5
    assert found.loc["stays", "ci_low"] < 0 < found.loc["stays", "ci_high"]
    assert found["repeat_sd"].tolist() == pytest.approx([0.5, 0.5], abs=0.1)
    assert found["n_speakers"].tolist() == [30, 30]


def test_change_measures_recordings(cohort):
    data = cohort.assign(speaker=np.arange(40) // 2, label=["after", "before"] * 20)
    assert vp.change(data).loc["acoustic_jitter_local_pct", "ci_high"] < 0


def test_a_planted_feature_ranks_first_and_is_grouped_with_its_twin(study):
    result = vp.evaluate(make_pipeline(InformationGain(3), LOGISTIC), study[0], X=study[1], repeats=1)
    found = result.importance()
    assert set(found.index[:2]) == {"planted_a", "planted_b"}
    assert found["group"].iloc[0] == found["group"].iloc[1] != found["group"].iloc[2]
    assert found.iloc[0][["selected", "direction"]].tolist() == [1, "higher"]
    assert found["auc_drop"].iloc[:2].min() > 0.05 > found["auc_drop"].iloc[2]
    assert result.importance(by="family").index.tolist() == ["planted", "noise"]


def test_importance_works_when_one_speaker_is_left_out(study):
    assert vp.evaluate(LOGISTIC, study[0], X=study[1], cv="loso").importance("family").index[0] == "planted"


def test_importance_by_opensmile_descriptor(cohort):
    model = vp.make_model(features=["egemaps"], selector={"information_gain": {"k": 2}})
    found = vp.evaluate(model, cohort, cv=2, repeats=1).importance("descriptor_family", n_permutations=1)
    assert found["n_features"].sum() == 88
    assert found["selected"].sum() == pytest.approx(2)
    assert found["selected"].iloc[0] > 0
    assert (found.loc[found["selected"] == 0, "auc_drop"] == 0).all()


def test_one_prediction_is_explained_by_the_family_that_differs(cohort):
    model = vp.train(vp.make_model(features=["cpp", "vmd"], selector={"information_gain": {"k": 1}}), cohort)
    (chosen,) = model.estimator_["select"].get_feature_names_out()
    found = vp.explain(model, vp.datasets.synthesize(jitter=3, shimmer=9, hnr=8).recording, cohort[::2])
    assert found.index[0] == chosen.split("_")[0]
    assert found["p_pathological"].tolist() == [pytest.approx(0.6, abs=0.35), pytest.approx(0)]
