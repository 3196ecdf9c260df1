"""Each fault is planted in a synthetic cohort, and has to be named."""

import numpy as np
import pandas as pd
import pytest

import voicepath as vp
from tests.references.corpora import corpus
from tests.references.rooms import through_codec
from voicepath.audio.inputs import as_recordings
from voicepath.datasets import make_cohort
from voicepath.evaluation import find_duplicates
from voicepath.evaluation.audit import explanations
from voicepath.models import make_classifier
from voicepath.preprocessing import Resample, resample
from voicepath.reporting import prose

MODEL = vp.make_model(features=["cpp"])


def alarms(data, **settings):
    result = vp.evaluate(MODEL, data, repeats=1, **settings)
    return result, {finding.topic: finding.text for finding in result.findings if finding.alarm}


def with_patients(cohort, change):
    ill = cohort["label"] == "pathological"
    return cohort.assign(
        path=[change(each) if sick else each for each, sick in zip(as_recordings(cohort), ill, strict=True)]
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_clean_cohort_raises_no_alarm(seed):
    result, raised = alarms(make_cohort(40, duration=0.4, random_state=seed).assign(site=np.arange(40) // 10))
    assert raised == {}
    assert "synthetic" in result.findings[0].text


def test_an_age_gap_is_named_first_and_a_useless_voice_adds_nothing():
    result, raised = alarms(make_cohort(60, effect=0, age_gap=20, duration=0.3))
    assert list(raised) == ["age", "matched", "added"]
    assert "not shown to add" in raised["added"]
    assert result.summary().loc["auc", "age_sex"] > 0.8
    assert 0 < result.audit.matched_patients < 30
    assert 'adjust=["age", "sex"] or --adjust age,sex' in raised["age"]


def test_the_age_finding_counts_the_errors_of_a_model_that_reads_age(monkeypatch):
    ages = [*range(20, 36), 50, 51, 52, 53, 28, 29, *range(54, 72)]
    data = pd.DataFrame({"speaker": range(40), "age": ages, "label": np.repeat(["healthy", "pathological"], 20)})
    result = vp.evaluate(make_classifier("logistic"), data, X=data[["age"]].add_prefix("x"), repeats=1)
    expected = "calls 100% of healthy speakers from age 45 ill (4 of 4), and misses 100% of patients under 30 (2 of 2)"
    assert expected in result.findings[0].text
    monkeypatch.setattr(explanations, "outline", lambda model: {"adjust": ["age"]})
    adjusted = explanations.age_findings(result.design, result.held_out, result.outcomes, result.audit)
    assert next(each for each in adjusted if each.alarm).text.endswith("weighted to balance the classes in age.")


def test_a_useful_voice_adds_to_age_and_has_results_by_subgroup(cohort):
    result, _ = alarms(cohort.assign(diagnosis=[None, "polyp", None, "polyp, cyst"] * 10))
    assert result.audit.added_auc.low > 0
    subgroups = result.audit.subgroups.set_index(["by", "group"])
    assert subgroups.loc["diagnosis", "n_pathological"].to_dict() == {"cyst": 10, "polyp": 20}
    assert subgroups.loc["age", "speakers"].sum() == subgroups.loc["sex", "speakers"].sum() == 40


@pytest.mark.parametrize(
    ("topic", "change"),
    [
        ("duration", lambda recording: recording.span(0, 0.4)),
        ("level", lambda recording: vp.Recording(recording.samples / 8, 16000)),
        ("sample rate", lambda recording: Resample(22050).transform([recording])[0]),
        ("bandwidth", lambda recording: Resample(16000).transform(Resample(8000).transform([recording]))[0]),
    ],
)
def test_a_difference_in_the_recordings_is_named(cohort, topic, change):
    assert "AUC 1.00" in alarms(with_patients(cohort, change))[1][topic]


def test_a_codec_is_named_from_the_audio_and_not_from_the_extension(cohort, write):
    coded = with_patients(
        cohort, lambda each: vp.Recording(through_codec(each.samples, 16000, "aac", 48000, 16000), 16000)
    )
    assert "frame grid" in alarms(coded)[1]["codec"]
    assert alarms(with_patients(cohort, lambda each: write(f"{each.path.stem}.flac", each.samples)))[1] == {}


def test_noise_and_room_are_unchecked_in_vowels_with_no_pause_however_hoarse(cohort):
    result, raised = alarms(cohort)
    texts = {finding.topic: finding.text for finding in result.findings}
    assert raised == {}
    assert texts["unchecked"].startswith("These are unchecked: noise, room. Too few recordings have a pause")
    assert texts["confounds"].endswith("level, codec.")
    assert not {"noise", "room"} & set(result.audit.confounds.index)


def test_site_is_always_audited_and_another_column_on_request(cohort):
    clinic = np.where((cohort["label"] == "pathological") ^ (np.arange(40) < 4), "ward", "campus")
    data = cohort.assign(site=clinic, room=clinic)
    _, raised = alarms(data)
    assert "within each: campus" in raised["site"]
    assert "room" not in raised
    assert "room" in alarms(data, confounds=["room"])[1]


def test_a_duplicate_under_another_speaker_is_named_and_kept_in_one_fold(cohort, write):
    copies = [
        write(f"copy{k}.mp3", resample(each.samples, 16000, 44100) / 3, 44100)
        for k, each in enumerate(as_recordings(cohort[:6]))
    ]
    result, raised = alarms(pd.concat([cohort, cohort[:6].assign(path=copies, speaker=list("abcdef"))]))
    assert "6 pairs" in raised["duplicates"]
    assert result.predictions["fold"][:6].tolist() == result.predictions["fold"][40:].tolist()


@pytest.mark.parametrize("name", ["a_n", "voiced"])
def test_real_copies_are_found_and_other_peoples_vowels_are_not(corpora, name, write):
    originals = as_recordings(corpus(name))
    copies = [
        write(f"{k}.{suffix}", -resample(originals[k].samples, originals[k].sample_rate, rate) / 2, rate)
        for k, (suffix, rate) in enumerate([("mp3", 22050), ("ogg", 16000), ("wav", 8000)] * 4)
    ]
    assert find_duplicates([*originals, *copies]) == [(k, len(originals) + k) for k in range(12)]


def test_two_steady_voices_of_one_pitch_are_not_duplicates():
    assert find_duplicates([vp.datasets.synthesize(hnr=30, random_state=seed).recording for seed in (1, 2, 3, 1)]) == [
        (0, 3)
    ]


def test_speakers_in_both_classes_are_an_alarm_unless_the_design_is_paired(cohort):
    data = cohort.assign(speaker=np.arange(40) // 2)
    assert "both classes" in alarms(data)[1]
    result, raised = alarms(data, paired=True)
    assert raised == {}
    assert (result.predictions.groupby("speaker")["fold"].nunique() == 1).all()


def test_a_small_class_is_named(cohort):
    assert (
        "rare is too small" in alarms(cohort.assign(label=["rare"] * 3 + list(cohort["label"][3:])))[1]["small class"]
    )


def test_files_that_fail_keep_their_rows_and_are_counted_by_class(cohort, silence):
    result, raised = alarms(cohort.assign(path=[silence, "absent.wav", "gone.wav", *cohort["path"][3:]]))
    assert "3 of 40 recordings (2 healthy, 1 pathological)" in raised["unscored"]
    assert result.predictions["problem"][:4].tolist() == ["silent", "file not found", "file not found", ""]
    assert result.confusion().to_numpy().sum() == 37


@pytest.mark.parametrize(
    ("n_patients", "n_found", "alarm"), [(20, 1, True), (20, 12, False), (4, 4, False), (4, 0, True)]
)
def test_giving_nearly_everyone_one_class_is_an_alarm_unless_it_is_right(n_patients, n_found, alarm):
    labels = np.repeat(["healthy", "pathological"] * 2, [10, 10, 40, n_patients])
    values = np.repeat([0.0, 1, 0, 1], [10, 10, 40 + n_patients - n_found, n_found])
    data = pd.DataFrame({"speaker": range(len(labels)), "label": labels})
    split = [(np.arange(20), np.arange(20, len(labels)))]
    result = vp.evaluate(make_classifier("logistic"), data, X=pd.DataFrame({"value": values}), cv=split)
    assert ["vp.adapt" in each.text for each in result.findings if each.topic == "one class"] == [True] * alarm


def test_an_external_test_set_is_counted_and_judged_apart(cohort):
    training = with_patients(cohort[:20], lambda each: vp.Recording(each.samples / 8, 16000))
    test = cohort[20:].assign(path=["absent.wav", *cohort["path"][21:]], age=cohort["age"] + 40)
    result = vp.evaluate(MODEL, training, test=test)
    texts = [finding.summary for finding in result.findings]
    for start in (
        "In the training set, the classes differ in level",
        "In the test set, none of these separates the classes alone: duration, sample rate, bandwidth, level",
        "In the test set, 1 of 20 recordings (1 healthy) could not be scored",
        "The training set is sampled at 16,000 Hz",
    ):
        assert any(text.startswith(start) for text in texts), start
    ages = result.cohort()["healthy"].filter(like="age").str.split().str[0].astype(float)
    assert ages["training set: age, median (quartiles)"] < 60 < ages["test set: age, median (quartiles)"]
    study = result.to_dict()
    assert [part["confounded"] for part in study["sets"].values()] == [["level"], []]
    assert "and a test set of 20 synthetic recordings (10 healthy, 10 pathological)" in prose.methods(study)


def test_a_test_set_of_one_class_clears_no_confound_and_raises_no_alarm(cohort):
    clear = cohort[20:].query("label == 'healthy' and true_hnr > 25").drop(columns="age")
    result = vp.evaluate(MODEL, cohort[:20], test=clear)
    assert not {"one class", "matched"} & {finding.topic for finding in result.findings}
    assert not any(finding.text.startswith("In the test set, none") for finding in result.findings)
    assert result.cohort().loc["test set: speakers", "pathological"] == "0"


def test_age_is_unchecked_if_the_patients_have_none_and_adjust_says_so_too(cohort):
    data = cohort.assign(age=cohort["age"].where(cohort["label"] == "healthy"))
    with pytest.warns(vp.errors.VoicepathWarning, match="adjust cannot balance age"):
        result = vp.evaluate(vp.make_model(features=["cpp"], adjust=["age", "sex"]), data, cv=2, repeats=1)
    texts = [finding.text for finding in result.findings if "age" in finding.text.split() or "age," in finding.text]
    assert len(texts) == 2
    assert all("unchecked" in text for text in texts)
    assert result.audit.matched_auc is None


@pytest.mark.parametrize("target", [None, "true_hnr"])
def test_a_baseline_that_scores_under_chance_is_chance_and_nothing_is_added_to_it(cohort, target):
    """Leaving one out pushes a useless predictor far below chance."""
    data = cohort.sort_values("true_hnr" if target else "label").assign(age=10 * [30, 60, 60, 30]).drop(columns="sex")
    model = vp.models.make_table_regressor("ridge") if target else vp.models.make_classifier("logistic")
    result = vp.evaluate(model, data.drop(columns="path"), X=data[["true_jitter"]], target=target, cv="loso")
    summary = result.summary()
    pd.testing.assert_series_equal(summary["age_sex"], summary["chance"], check_names=False)
    assert summary["age_sex"]["pearson" if target else "auc"] == (0 if target else 0.5)
    assert "no better than chance" in " ".join(str(result).split())
    assert "added" not in [finding.topic for finding in result.findings]
