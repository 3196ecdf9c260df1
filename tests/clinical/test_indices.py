import numpy as np
import pandas as pd
import parselmouth
import pytest
import soxr
from scipy import signal

import voicepath as vp
from tests.references import indices as reference
from voicepath.cli import app
from voicepath.clinical.published import CUTOFFS, cutoffs_for
from voicepath.datasets import synthesize
from voicepath.dsp.pitch import track_pitch
from voicepath.dsp.sounds import as_sound, resampled
from voicepath.dsp.voiced_speech import voiced_speech
from voicepath.errors import MeasurementWarning

RATE = 22050
INDICES = ["avqi", "avqi_v2", "abi"]


@pytest.fixture(scope="module")
def sound():
    """A synthetic vowel, which stands for speech too."""
    return synthesize(duration=1.2, sample_rate=RATE, jitter=0.5, shimmer=3, hnr=15).recording


def indices_of(vowel, speech):
    return vp.indices(pd.DataFrame({"path": [vowel, speech], "task": ["a", "speech"], "speaker": "one"})).iloc[0]


def real_span(task, row=4):
    manifest, _ = reference.published()
    span = manifest[manifest["task"] == task].iloc[row]
    return vp.Recording(span["path"], start=span["start"], end=span["end"])


def test_the_indices_and_their_parts_are_those_of_the_published_scripts(corpora):
    manifest, expected = reference.published()
    found = vp.indices(manifest)
    assert found["problem"].tolist() == [""] * 5
    differences = (found[expected.columns] - expected).abs().max(skipna=False)
    assert differences[["abi_hnrd_db", "abi_h1h2_db"]].max() < 0.2
    assert differences[["voiced_speech_s", "abi_period_sd_s", "abi_hfno"]].max() < 1e-5
    assert (differences.drop(["abi_hnrd_db", "abi_h1h2_db"]) < 0.01).all()


@pytest.mark.slow
def test_the_reference_is_the_published_scripts(corpora):
    manifest, expected = reference.published()
    for row in range(5):
        found = reference.indices(*reference.sounds_of(manifest[2 * row : 2 * row + 2]))
        assert found == pytest.approx(expected.loc[row].to_dict(), abs=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("rate", [22050, 25000, 48000])
def test_other_rates_give_what_praat_gives(corpora, rate):
    vowel, speech = (soxr.resample(*real_span(task).read(), rate) for task in ("vowel", "speech"))
    expected = reference.indices(parselmouth.Sound(vowel, rate), parselmouth.Sound(speech, rate))
    found = indices_of(vp.Recording(vowel, rate), vp.Recording(speech, rate))
    assert [found[name] for name in INDICES] == pytest.approx([expected[name] for name in INDICES], abs=0.03)


@pytest.mark.parametrize("rate", [22050, 25000, 48000])
def test_resampled_speech_keeps_the_samples_that_praat_keeps(corpora, rate):
    samples = soxr.resample(*real_span("speech").span(0, 2.5).read(), rate)
    expected = reference.voiced_speech(parselmouth.Sound(samples, rate).resample(44100, 50))
    found = voiced_speech(resampled(as_sound(samples, rate), 44100))
    assert len(found.samples) > 10000
    np.testing.assert_allclose(found.samples, expected.values[0], atol=1e-6)


def test_the_pitch_track_is_praats(corpora):
    samples, rate = real_span("speech", row=1).span(0, 1.5).read()
    track = parselmouth.Sound(samples, rate).to_pitch_cc(pitch_floor=75, pitch_ceiling=600)
    expected = track.selected_array["frequency"]
    f0, _ = track_pitch(samples, rate, 75, 600)
    assert 0.2 < np.isnan(f0).mean() < 0.8
    np.testing.assert_allclose(np.nan_to_num(f0), np.where(expected < 600, expected, 0), rtol=5e-3)


def test_read_speech_and_a_are_preferred(sound):
    other = synthesize(duration=1.5, sample_rate=RATE, hnr=8).recording
    rows = {"i": other, "a": sound, "conversation": other, "text": sound}
    found = vp.indices(pd.DataFrame({"path": rows.values(), "task": rows.keys(), "speaker": 1}))
    assert found["avqi"].item() == indices_of(sound, sound)["avqi"]


def test_sentences_are_joined_in_order_and_the_longest_a_counts(sound):
    rows = [(0.6, 1.2, "speech", "two"), (0, 0.5, "vowel", "a"), (0, 1.2, "vowel", "i"), (0, 0.6, "speech", "one")]
    manifest = pd.DataFrame([*rows, (0.5, 1.2, "vowel", "a")], [7, 7, 3, 1, 0], ["start", "end", "task", "item"])
    manifest = manifest.astype({"task": "category", "item": "category"}).assign(path=sound)
    (found,) = vp.indices(manifest)[INDICES].to_numpy()
    assert found.tolist() == indices_of(sound.span(0.5, 1.2), sound)[INDICES].tolist()


def test_a_bare_file_gets_the_indices_of_its_spans(corpora):
    path = corpora / "pvqd" / "Audio Files" / "BL08_ENSS.flac"
    found = vp.indices(path)
    assert found[INDICES].notna().all(axis=None)
    pd.testing.assert_frame_equal(found, vp.indices(vp.segment(path)))


def test_what_cannot_be_measured_is_nan_with_the_reason(sound, voice):
    hiss = np.random.default_rng(0).normal(0, 0.1, 2 * RATE)
    whisper = vp.Recording(signal.lfilter(*signal.butter(1, 300, fs=RATE), hiss * 3), RATE)
    visits = {
        "no speech": [(sound, "a")],
        "no sustained /a/; not used, as neither a vowel nor speech by name: 'cough'": [
            (sound, "i"),
            (sound, "cough"),
            (sound, "speech"),
        ],
        "no sustained /a/; /a/: file not found": [("absent.wav", "a"), (sound, "speech")],
        "no speech; speech: silent": [(sound, "a"), (vp.Recording(np.zeros(RATE), RATE), "speech")],
        "speech: lacks the band": [(sound, "a"), (voice, "speech")],
        "too little voiced speech": [(sound, "a"), (vp.Recording(hiss, RATE), "speech")],
        "no sustained /a/; /a/: under 0.5 s": [(sound.span(0, 0.3), "a"), (sound, "speech")],
        "too few glottal cycles": [(whisper, "a"), (whisper, "speech")],
    }
    rows = [(*row, reason) for reason, rows in visits.items() for row in rows]
    with pytest.warns(MeasurementWarning, match="8 of 8"):
        found = vp.indices(pd.DataFrame(rows, columns=["path", "task", "speaker"]))
    assert found[INDICES].isna().all(axis=None)
    assert [problem[: len(reason)] for problem, reason in zip(found["problem"], visits, strict=True)] == list(visits)


@pytest.mark.parametrize("narrow_rate", [8000, 16000])
@pytest.mark.parametrize("task", ["vowel", "speech"])
def test_an_upsampled_recording_lacks_the_band(corpora, task, narrow_rate):
    spans = {name: real_span(name, row=3) for name in ("vowel", "speech")}
    narrow = soxr.resample(*spans[task].read(), narrow_rate)
    spans[task] = vp.Recording(np.round(soxr.resample(narrow, narrow_rate, 44100) * 32767).astype(np.int16), 44100)
    found = indices_of(spans["vowel"], spans["speech"])
    reason, *faults = found.problem.split("; ")
    assert reason == f"{task}: lacks the band up to 10 kHz, since it is cut off near {narrow_rate // 2000} kHz"
    assert faults == ["narrow bandwidth for its rate, like telephone audio"] * (narrow_rate == 8000)
    assert np.isnan(found.avqi)


def test_the_command_writes_a_row_for_each_visit_and_spares_its_input(sound, write, tmp_path, capsys):
    write("a.wav", sound.samples, RATE)
    manifest, output = tmp_path / "visits.csv", tmp_path / "indices.csv"
    manifest.write_text("file,task,patient\na.wav,SV,=1\na.wav,CS,=1\na.wav,SV,2\n")
    app(["indices", str(manifest), "-o", str(output)], standalone_mode=False)
    table = pd.read_csv(output)
    assert table["speaker"].tolist() == ["'=1", "2"]
    assert table["abi"].notna().tolist() == [True, False]
    assert "no speech" in capsys.readouterr().err
    with pytest.raises(ValueError, match="overwrite"):
        app(["indices", str(manifest), "-o", str(manifest)], standalone_mode=False)


def test_the_manual_lists_every_published_cutoff(pytestconfig):
    page = (pytestconfig.rootpath / "docs" / "indices.md").read_text("utf-8")
    for cutoff in CUTOFFS:
        assert any(str(cutoff.value) in line and cutoff.source in line for line in page.splitlines()), cutoff
    assert {cutoff.measure for cutoff in cutoffs_for("en-US")} == {"avqi", "abi", "cpp_cpps_db"}
    assert cutoffs_for("xx") == []
