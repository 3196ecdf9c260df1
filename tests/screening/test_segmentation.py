import numpy as np
import pandas as pd
import pytest

import voicepath as vp
from tests.references.clips import pvqd_timing
from tests.references.corpora import centred, corpus
from tests.references.visits import judged, share_found
from voicepath.datasets import synthesize
from voicepath.datasets.keys import key_columns
from voicepath.errors import VoicepathWarning


@pytest.mark.parametrize("noise", [0, 1e-4])
def test_spans_of_joined_real_recordings_have_the_right_task_and_ends(corpora, noise):
    assert share_found(15, noise) >= 0.95


def test_spans_keep_the_manifests_columns_and_can_be_measured(write, voice):
    path = write("visit.wav", np.r_[np.zeros(8000), voice.samples, np.zeros(12000), voice.samples / 4])
    spans = vp.segment(pd.DataFrame({"path": [path], "speaker": "007"}))
    expected = [[0.5, 1.5, "vowel", "a", "007"], [2.25, 3.25, "vowel", "a", "007"]]
    assert spans.drop(columns="path").to_numpy().tolist() == expected
    jitter = vp.features.Acoustic().transform(spans)["acoustic_jitter_local_pct"]
    assert jitter.tolist() == pytest.approx(
        [vp.features.Acoustic().transform([voice])["acoustic_jitter_local_pct"][0]] * 2, rel=0.01
    )


def test_a_file_with_no_sound_keeps_a_row_and_is_named(silence):
    with pytest.warns(VoicepathWarning, match="nothing: silent"):
        assert vp.segment([silence])["task"].isna().tolist() == [True]


def test_the_vowels_and_sentences_of_the_most_severe_real_visits_are_found(corpora):
    timing = pvqd_timing().query("severe")
    paths = timing["path"].unique()[::3]
    found = judged(timing[timing["path"].isin(paths)], vp.segment(paths))
    vowels = found[found["task"] == "vowel"]
    assert (found.groupby("task")["found"].mean() >= 0.94).all()
    assert (vowels["found_item"] == vowels["item"]).mean() >= 0.9


def test_a_timed_capture_is_one_vowel_though_the_speaker_ran_out_of_breath(corpora):
    paths = corpus("voiced")["path"][[86, 115, 116, 140, 161, 186, 200]]
    assert vp.segment(paths)["task"].tolist() == ["vowel"] * len(paths)


def test_a_vowel_is_parted_from_speech_that_follows_at_once(corpora):
    phrase, rate = centred(corpus("phrase")["path"][0])
    vowel = synthesize(duration=2, sample_rate=rate, jitter=1, hnr=15).recording.samples
    samples = np.r_[vowel * phrase.std() / vowel.std(), np.zeros(rate // 8), phrase]
    noise = np.random.default_rng(0).normal(0, phrase.std() / 100, len(samples))
    spans = vp.segment(vp.Recording(samples + noise, rate))
    assert spans["task"].tolist() == ["vowel", "speech"]
    assert spans["end"][0] == pytest.approx(2, abs=0.1)
    assert spans["item"].isna().tolist() == [False, True]


def test_different_vowels_are_parted_and_named_and_voice_breaks_are_not():
    a, i, u = (synthesize(vowel=vowel, jitter=1, hnr=20).recording.samples for vowel in "aiu")
    gap = np.zeros(1900)
    spans = vp.segment(vp.Recording(np.r_[a[:6000], gap, a[:6000], gap, a[:6000], gap, i, gap, u], 16000))
    assert spans["item"].tolist() == ["a", "i", "u"]


def test_item_replaces_an_older_one_and_is_read_back_as_a_key(write, voice, tmp_path):
    spans = vp.segment(pd.DataFrame({"path": [write("visit.wav", voice.samples)], "item": "old"}))
    spans.rename(columns={"item": "Item"}).to_csv(tmp_path / "spans.csv", index=False)
    read = vp.read_manifest(tmp_path / "spans.csv")
    assert read["item"].tolist() == ["a"]
    assert "item" in key_columns(read)
