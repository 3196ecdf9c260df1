"""A codec, noise or a room is measured from the audio, and a hoarse or soft voice is not taken for one."""

import numpy as np
import pandas as pd
import pytest
from scipy import signal

import voicepath as vp
from tests.references import rooms
from tests.references.corpora import centred, corpus
from voicepath.evaluation.audit.chain import CUES, check_chain, cue_table
from voicepath.evaluation.audit.separation import by_speaker
from voicepath.evaluation.cohort import gather
from voicepath.features import FeatureExtractor
from voicepath.screening.chain.rooms import Chain
from voicepath.screening.chain.traces import CodecTraces
from voicepath.targets.choosing import TargetColumn
from voicepath.targets.classes import Classes

RATE = 25000
COLUMNS = FeatureExtractor([Chain(), CodecTraces()]).get_feature_names_out()


@pytest.fixture(scope="module")
def phrases(corpora):
    """Those of 15 healthy speakers, then those of 15 patients."""
    chosen = corpus("phrase").drop_duplicates("speaker").groupby("label").sample(15, random_state=0)
    return [centred(path)[0] for path in chosen["path"]]


def chain(signals, rate=RATE):
    return Chain().extract([vp.Recording(samples, rate) for samples in signals]).table


def with_noise(samples, snr_db):
    return samples + np.random.default_rng(0).normal(0, samples.std() * 10 ** (-snr_db / 20), len(samples))


def in_room(samples, decay_s, direct_db):
    length = round(decay_s * RATE)
    response = np.random.default_rng(0).normal(size=length) * np.logspace(0, -3, length)
    response[0] = np.linalg.norm(response) * 10 ** (direct_db / 20)
    return signal.fftconvolve(samples, response / np.linalg.norm(response))[: len(samples)]


def raised(table, topics=("noise", "room")):
    """The topics on which the second half of a table differs from the first."""
    cues = cue_table(table.reindex(columns=COLUMNS))
    people = by_speaker(cues, np.arange(len(table)) >= len(table) / 2, np.arange(len(table)))
    return [topic for topic in topics if check_chain(topic, people)[0].alarm]


def test_the_snr_falls_with_the_noise_and_the_reverberation_rises_with_the_room(phrases):
    snr = chain([with_noise(phrases[0], level) for level in (35, 25, 15, 5)])["chain_snr_db"]
    assert np.diff(snr) == pytest.approx([-9] * 3, abs=2)
    heard = [phrases[0], *(in_room(phrases[0], *room) for room in ((0.25, 15), (0.5, 6), (1.5, -10)))]
    assert (np.diff(chain(heard)["chain_reverberation_db"]) > 0).all()


@pytest.mark.parametrize(
    ("change", "topics"),
    [
        (lambda samples: samples, []),
        (lambda samples: with_noise(samples, 35), ["noise"]),
        (lambda samples: in_room(samples, 0.4, 10), ["room"]),
    ],
)
def test_noise_or_a_room_in_one_class_is_named_and_a_disorder_is_not(phrases, change, topics):
    assert raised(chain(phrases[:15] + [change(samples) for samples in phrases[15:]])) == topics


def test_a_soft_voice_over_the_same_background_is_not_noise(phrases):
    hiss = np.random.default_rng(0).normal(0, 0.002, 10 * RATE)
    gains = np.repeat([0.1, 0.02], 15)
    table = chain([gain * each / each.std() + hiss[: len(each)] for gain, each in zip(gains, phrases, strict=True)])
    assert table["chain_snr_db"][15:].max() < table["chain_snr_db"][:15].min()
    assert "noise" not in raised(table)


def test_a_vowel_needs_a_pause_and_its_lack_is_no_problem(voice, whisper):
    padded = np.pad(voice.samples, 8000)
    vowels = [voice, whisper, vp.Recording(padded, 16000), vp.Recording(with_noise(padded, 10), 16000)]
    table, problems = FeatureExtractor([Chain(), CodecTraces()]).extract(vowels)
    assert table["chain_snr_db"].notna().tolist() == [False, False, False, True]
    assert table["chain_reverberation_db"][:3].isna().all()
    assert (problems == "").all()


def test_a_span_is_judged_by_the_pauses_of_its_file_unless_the_file_is_shared(voice, write):
    path = write("visit.wav", with_noise(np.pad(np.tile(voice.samples, 2), 8000), 30))
    spans = pd.DataFrame({"path": path, "start": [0.6, 1.6], "end": [1.4, 2.4], "speaker": "a", "label": "healthy"})
    other = pd.DataFrame({"path": [voice], "speaker": "c", "label": "pathological"})
    for speakers, judged in (("a", True), (["a", "b"], False)):
        cohort = gather(pd.concat([spans.assign(speaker=speakers), other]), TargetColumn(Classes, "label"))
        assert cohort.chain["chain_snr_db"].notna().tolist() == [judged, judged, False]


@pytest.mark.parametrize(
    ("codec", "rate", "delay"),
    [
        ("aac", 16000, 0),
        ("libmp3lame", 16000, 0),
        ("libmp3lame", 44100, 1105),
        ("libopus", 48000, 0),
        ("libopus", 48000, 312),
    ],
)
def test_the_frame_grid_of_a_codec_is_found_with_or_without_its_delay(codec, rate, delay):
    sound = np.random.default_rng(0).normal(0, 0.1, rate)
    coded = np.pad(rooms.through_codec(sound, rate, codec, 64000, rate), (delay, 0))
    before, after = CodecTraces().extract([vp.Recording(sound, rate), vp.Recording(coded, rate)]).table["codec_grid"]
    assert before < 4 < after


def test_hiss_shows_above_a_vowel_that_has_no_pause(corpora):
    vowels = [centred(path)[0] for path in corpus("a_n").groupby("label").head(6)["path"]]
    signals = [*vowels, *(with_noise(samples, 25) for samples in vowels)]
    assert raised(CodecTraces().extract([vp.Recording(samples, 50000) for samples in signals]).table) == ["noise"]


def test_shuffled_labels_raise_an_alarm_in_under_1_of_20():
    random = np.random.default_rng(0)
    tables = [pd.DataFrame(random.normal(size=(20, len(COLUMNS))), columns=COLUMNS) for _ in range(40)]
    assert sum(bool(raised(table, CUES)) for table in tables) <= 2


def test_a_codec_is_sought_in_a_sample_of_each_class_and_still_found(cohort, monkeypatch):
    monkeypatch.setattr("voicepath.evaluation.cohort.CODEC_SPEAKERS", 9)
    data = cohort.assign(
        label=np.where(np.arange(len(cohort)) % 4 < 2, "healthy", "ill"), path=cohort["path"].map(vp.Recording)
    )
    is_ill = data["label"] == "ill"
    data.loc[is_ill, "path"] = vp.preprocessing.Codec("mp3", kbit_per_s=24).transform(data["path"][is_ill])
    result = vp.evaluate(vp.make_model(features=["cpp"]), data, cv=2, repeats=1)
    searched = result.design.cohort.chain["codec_grid"].notna()
    assert searched.groupby(data["label"]).sum().tolist() == [9, 9]
    assert result.audit.confounds.loc["codec", "alarm"]
    assert result.audit.confounds.loc["codec", "auc"] > 0.9
