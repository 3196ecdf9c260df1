"""A model answers only for recordings like those that it learned from."""

import numpy as np
import pandas as pd
import pytest

import voicepath as vp
from tests.references import rooms, sounds
from tests.references.clips import pvqd_timing
from tests.references.corpora import centred, corpus
from voicepath.datasets import synthesize
from voicepath.persistence.probes import probe_recordings
from voicepath.preprocessing import AddPauses, ColouredNoise, Room, resample
from voicepath.screening.distribution import OutOfDistributionCheck

pytestmark = pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
CHEAP = {"features": ["flux"], "classifier": "logistic"}


@pytest.fixture(scope="module")
def syllables():
    return probe_recordings(16000, 2)[-1]


@pytest.fixture(scope="module")
def others():
    return [vp.Recording(make(0), 16000) for make in (sounds.noise, sounds.hum, sounds.tone)]


@pytest.fixture(scope="module")
def vowel_model(cohort):
    return vp.train(vp.make_model(**CHEAP), cohort[:6])


@pytest.fixture(scope="module")
def phrases(corpora):
    return corpus("phrase").drop_duplicates("speaker").sample(140, random_state=0)


@pytest.fixture(scope="module")
def phrase_model(phrases):
    return vp.make_model(**CHEAP).fit(phrases[:100], phrases["label"][:100])


def test_a_vowel_model_declines_speech_and_what_is_no_voice_and_says_why(vowel_model, syllables, others):
    table = vowel_model.predict_table([syllables, *others])
    assert table["p_healthy"].isna().all()
    assert (table["predicted"] == "").all()
    assert table["problem"].str.partition(":")[0].tolist() == ["another task"] + 3 * ["not a voice"]


def test_six_training_speakers_are_no_reason_to_decline_a_voice(vowel_model, whisper):
    voices = [synthesize(f0=f0, jitter=4, shimmer=20, hnr=2).recording for f0 in (60, 500)]
    assert vowel_model.predict_table([*voices, whisper])["p_healthy"].notna().all()


def test_another_vowel_is_scored_with_a_caution(vowel_model):
    table = vowel_model.predict_table([synthesize(vowel="i", jitter=0.5, hnr=25).recording])
    assert table["p_healthy"].notna().all()
    assert "another vowel than the /a/" in table["problem"][0]


def test_a_model_can_be_told_not_to_decline_and_still_gives_the_reason(cohort, syllables):
    table = vp.train(vp.make_model(**CHEAP, decline=False), cohort[:6]).predict_table([syllables])
    assert table["p_healthy"].notna().all()
    assert table["problem"][0].startswith("another task")


def test_what_was_declined_has_no_say_in_its_visit(cohort, voice, others):
    model = vp.train(vp.make_model(**CHEAP), cohort[:6].assign(task="vowel"))
    visit = pd.DataFrame({"path": [voice, others[0]], "speaker": "new", "task": "vowel"})
    together, alone = model.predict_proba(visit), model.predict_proba(visit[:1])
    np.testing.assert_allclose(together, [alone[0], [np.nan, np.nan]])


def test_windows_are_declined_one_by_one(cohort, voice, others):
    model = vp.train(vp.make_model(**CHEAP, windows={"length": 1, "overlap": 0}), cohort[:6])
    table = model.predict_windows([voice.join(others[0], voice)])
    assert table["p_healthy"].notna().tolist() == [True, False, False, True]
    assert table["problem"].iloc[1] == "not a voice: it sounds like noise"


def test_evaluate_scores_what_is_unfamiliar_and_counts_it(cohort, syllables):
    data = cohort[:12].assign(path=[syllables, *cohort["path"][1:12]])
    result = vp.evaluate(vp.make_model(**CHEAP), data, cv=2, repeats=1)
    assert result.predictions["p_healthy"].notna().all()
    [finding] = [each for each in result.findings if each.topic == "unfamiliar"]
    assert finding.summary.startswith("1 of 12 scored recordings")
    assert np.isfinite(vp.make_scorer()(result.models[0], data, data["label"]))


def test_a_saved_model_declines_the_same(phrase_model, voice, tmp_path):
    vp.save_model(phrase_model, tmp_path / "model.skops")
    asked = pd.concat([pvqd_timing().query("item == 'blue'")[:2], pd.DataFrame({"path": [voice]})], ignore_index=True)
    table = vp.load_model(tmp_path / "model.skops").predict_table(asked)
    assert table.equals(phrase_model.predict_table(asked))
    assert table["problem"].str.partition(":")[0].tolist() == ["other words", "other words", "another task"]


def test_a_model_of_one_sentence_takes_it_from_a_phone_or_in_a_whisper(phrase_model, phrases):
    audio = [resample(*centred(path), 16000) for path in phrases["path"][100:110]]
    heard = [rooms.on_phone(samples, 16000, seed) for seed, samples in enumerate(audio)]
    heard += [sounds.whispered(samples, 16000) for samples in audio[:4]]
    heard += [np.concatenate([audio[0], np.zeros(16000), audio[0]])]
    assert not np.isnan(phrase_model.predict_proba([vp.Recording(samples, 16000) for samples in heard])).any()
    assert not np.isnan(phrase_model.predict_proba(phrases[100:])).any()


def test_a_model_of_one_sentence_declines_other_words(phrase_model):
    sentences = pvqd_timing().query("item not in ('a', 'i')").sample(30, random_state=0)
    assert phrase_model.predict_table(sentences)["problem"].str.startswith("other words").sum() >= 28


@pytest.mark.parametrize(
    ("step", "caution"), [(ColouredNoise(18, exponent=1), "noisier than"), (Room(1.2, direct_db=0), "more reverberant")]
)
def test_a_worse_room_than_any_in_training_is_scored_and_named(phrase_model, phrases, step, caution):
    table = phrase_model.predict_table(step.transform(AddPauses(0.4).transform(phrases[100:110])))
    assert table["p_healthy"].notna().all()
    assert table["problem"].str.contains(caution).all()
    assert phrase_model.predict_table(phrases[100:])["problem"].str.contains(caution).sum() <= 1


def test_at_most_one_in_300_pieces_of_a_disordered_vowel_is_refused(corpora):
    rows = corpus("voiced")
    check = OutOfDistributionCheck().fit(corpus("a_n")[:30])
    assert check.is_vowel_
    pieces = pd.concat([rows.assign(start=start, end=start + 1.2) for start in (0, 1.2, 2.4)])
    assert np.mean(check.reasons(pieces) != "") <= 1 / 300
