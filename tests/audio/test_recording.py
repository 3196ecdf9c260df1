import pickle
import struct

import numpy as np
import pytest
import soundfile
from scipy import signal

from voicepath import Recording
from voicepath.audio import decoding
from voicepath.audio.audibility import unusable
from voicepath.errors import AudioError
from voicepath.features import Acoustic


def likeness(first, second):
    return signal.correlate(first, second).max() / np.linalg.norm(first) / np.linalg.norm(second)


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        ("a.wav", "PCM_16"),
        ("a.WAV", "PCM_24"),
        ("a.wav", "PCM_32"),
        ("a.wav", "FLOAT"),
        ("a.flac", None),
        ("a.aiff", None),
    ],
)
def test_lossless_files_give_the_samples_back(write, voice, name, subtype):
    recording = Recording(write(f"Jürgen 声/{name}", voice.samples, subtype=subtype))
    np.testing.assert_array_equal(recording.samples, voice.samples)
    assert (recording.sample_rate, recording.duration) == (16000, 1)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg"])
def test_lossy_files_give_the_same_waveform(write, voice, name):
    assert likeness(Recording(write(name, voice.samples)).samples, voice.samples) > 0.98


def test_nsp_gives_the_integers_that_it_stores(corpora):
    path = corpora / "svd" / "nsp" / "148-phrase.nsp"
    content = path.read_bytes()
    rate, count = struct.unpack_from("<II", content, 40)
    assert Recording(path).sample_rate == rate == 50000
    np.testing.assert_array_equal(Recording(path).samples, np.frombuffer(content, "<i2", count, 60) / 32768)


def test_wfdb_is_less_its_baseline_and_over_its_gain(corpora):
    stored = np.fromfile(corpora / "voiced" / "voice001.dat", "<i4").astype(float)
    for name in ("voice001.hea", "voice001.dat"):
        np.testing.assert_allclose(Recording(corpora / "voiced" / name).samples, (stored + 260023747) / 4079702243.3775)


@pytest.mark.parametrize(("dtype", "subtype"), [("int16", "PCM_16"), ("int32", "PCM_32")])
def test_an_integer_array_equals_its_file(write, voice, dtype, subtype):
    path = write("a.wav", voice.samples, subtype=subtype)
    np.testing.assert_array_equal(
        Recording(soundfile.read(path, dtype=dtype)[0], 16000).samples, Recording(path).samples
    )


def test_unsigned_bytes_are_centred(write, voice):
    path = write("a.wav", voice.samples, subtype="PCM_U8")
    stored = np.frombuffer(path.read_bytes()[-16000:], np.uint8)
    np.testing.assert_array_equal(Recording(stored, 16000).samples, Recording(path).samples)


def test_one_voice_gives_one_set_of_measures_however_it_is_stored(write, voice):
    stored = [
        write("plain.wav", voice.samples),
        write("hot.wav", 4 * voice.samples, subtype="FLOAT"),
        write("faint.wav", voice.samples / 2048, subtype="FLOAT"),
        write("offset.wav", voice.samples + 0.25),
    ]
    table = Acoustic().transform(stored)
    np.testing.assert_allclose(table, table.iloc[[0] * 4], rtol=1e-6)


@pytest.mark.parametrize("rate", [8000, 11025, 44100, 192000])
def test_pitch_is_right_at_any_rate(write, voice, rate):
    path = write("a.wav", signal.resample_poly(voice.samples, rate, 16000), rate)
    assert Acoustic().transform([path])["acoustic_f0_mean_hz"][0] == pytest.approx(120, rel=0.005)


def test_a_span_is_the_same_from_a_file_and_from_an_array(write, voice):
    for recording in (Recording(write("a.flac", voice.samples), start=0.25), voice.span(0.25)):
        np.testing.assert_array_equal(recording.span(0.25, 0.5).samples, voice.samples[8000:12000])
    with pytest.raises(AudioError, match="outside"):
        voice.span(0.5, 2).read()
    for start, end in ((0, 0.8), (-0.1, 0.1)):
        with pytest.raises(AudioError, match="outside"):
            Recording(write("a.flac", voice.samples), start=0.2, end=0.5).span(start, end).read()


def test_a_recording_is_lazy_immutable_and_a_scalar(write, voice):
    assert len(pickle.dumps(Recording(write("a.wav", voice.samples)))) < 1000
    assert np.asarray([voice, voice]).shape == (2,)
    with pytest.raises(ValueError, match="read-only"):
        voice.samples[0] = 1


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("a.wav", lambda content: b"", "empty"),
        ("a.wav", lambda content: content[:10000], "truncated"),
        ("a.flac", lambda content: content[:10000], "truncated"),
        ("a.aiff", lambda content: content[:10000], "truncated"),
        ("a.wav", lambda content: b"a letter, not a recording" * 9, "not audio"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(write, voice, name, damage, cause):
    path = write(name, voice.samples)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(AudioError, match=f"{name}: .*{cause}"):
        Recording(path).read()


def test_a_recording_over_the_limit_is_refused(write, voice, monkeypatch):
    monkeypatch.setattr(decoding, "MAX_DURATION_S", 0.5)
    path = write("a.wav", voice.samples)
    with pytest.raises(AudioError, match="longer than the limit"):
        Recording(path).read()
    assert Recording(path, start=0.1, end=0.4).duration == 0.3


def test_silence_and_clicks_are_not_voices_but_a_whisper_is(voice, whisper):
    hiss, click = np.random.default_rng(0).normal(0, 3e-4, 16000), np.pad([0.9, -0.7, 0.4], (8000, 7997))
    assert unusable(hiss, 16000) == unusable(np.full(16000, 0.2), 16000) == "silent"
    assert unusable(click, 16000) == unusable(click + hiss, 16000) == "only a click"
    assert "20 ms" in unusable(voice.samples[:320], 16000)
    assert "NaN" in unusable(np.r_[voice.samples, np.nan], 16000)
    assert unusable(whisper.samples / 20, 16000) is unusable(voice.samples / 20 + click, 16000) is None
