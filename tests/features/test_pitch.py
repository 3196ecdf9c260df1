"""The pitch range, the two pitch methods, and what is said when there is little pitch."""

import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import parselmouth
import pytest
from parselmouth.praat import call

import voicepath as vp
from tests.references import praat
from tests.references.corpora import centred, corpus
from voicepath.datasets import synthesize
from voicepath.features import CPP, Acoustic, ComParE, EGeMAPS, FeatureExtractor, Frames, pitch_range


def vowel(f0, **settings):
    return synthesize(f0=f0, **{"jitter": 0.2, "shimmer": 2, "hnr": 20, "sample_rate": 22050} | settings).recording


@pytest.mark.parametrize("f0", [50, 58, 66, 73, 78, 150, 590, 610, 750, 880, 1000])
@pytest.mark.parametrize("method", ["ac", "cc"])
def test_a_voice_from_50_to_1000_hz_is_measured_right(f0, method):
    row = Acoustic(pitch_method=method).transform([vowel(f0)]).iloc[0]
    assert row["acoustic_f0_mean_hz"] == pytest.approx(f0, rel=0.01)
    assert row["acoustic_hnr_db"] == pytest.approx(20, abs=3.5)
    assert row["acoustic_jitter_local_pct"] < 2
    assert row["acoustic_voice_breaks_count"] == 0


@pytest.mark.parametrize("f0", [55, 800])
def test_every_family_follows_a_low_or_high_voice(f0):
    table, problems = FeatureExtractor(["cpp", "glottal", "noise", "periodicity"]).extract([vowel(f0)])
    assert table.filter(regex="voiced|naq|nne|periodicity_hnr").notna().all(axis=None)
    assert "no pitch" not in problems[0]
    assert Frames("f0").track(vowel(f0))["f0_hz"].median() == pytest.approx(f0, rel=0.01)


@pytest.mark.parametrize(("f0", "sex"), [(60, "male"), (800, "female")])
def test_real_vowels_played_slower_or_faster_keep_their_pitch(corpora, f0, sex):
    for path in corpus("a_n").query(f"label == 'healthy' and sex == '{sex}'")["path"][:8]:
        samples, rate = centred(path)
        own = Acoustic().transform([path])["acoustic_f0_median_hz"][0]
        moved = vp.Recording(samples, round(rate * f0 / own))
        assert Acoustic().extract([moved]).table["acoustic_f0_median_hz"][0] == pytest.approx(f0, rel=0.02)


def test_a_rough_voice_whose_cycles_alternate_is_not_taken_for_a_low_one():
    voice = synthesize(f0=120, hnr=25)
    every_second = np.searchsorted(voice.closures, np.arange(16000) / 16000) % 2
    assert pitch_range(vp.Recording(voice.recording.samples * (1 - 0.5 * every_second), 16000)) == (75, 600)


def test_a_range_that_is_set_is_obeyed_and_a_voice_outside_it_is_named():
    high = vowel(800)
    table, problems = Acoustic(pitch_floor=75, pitch_ceiling=600).extract([high])
    for name, expected in praat.perturbation(praat.sound(high.samples - high.samples.mean(), 22050)).items():
        assert table[name][0] == pytest.approx(expected, rel=1e-3)
    assert "outside the pitch range" in problems[0]


def test_cc_equals_praats_voice_report(corpora):
    lines = {
        "f0_mean_hz": "Mean pitch",
        "f0_sd_hz": "Standard deviation",
        "jitter_local_pct": "Jitter (local)",
        "jitter_ppq5_pct": "Jitter (ppq5)",
        "shimmer_local_pct": "Shimmer (local)",
        "shimmer_apq11_pct": "Shimmer (apq11)",
        "hnr_db": "Mean harmonics-to-noise ratio",
        "unvoiced_pct": "Fraction of locally unvoiced frames",
        "voice_breaks_count": "Number of voice breaks",
        "voice_breaks_pct": "Degree of voice breaks",
    }
    for path in [*corpus("a_n")["path"][::60], *corpus("phrase")["path"][::200], *corpus("voiced")["path"][::70]]:
        sound = parselmouth.Sound(*centred(path))
        pitch = call(sound, "To Pitch (cc)", 0, 75, 15, "no", 0.03, 0.45, 0.01, 0.35, 0.14, 600)
        pulses = call([sound, pitch], "To PointProcess (cc)")
        report = call([sound, pitch, pulses], "Voice report", 0, 0, 75, 600, 1.3, 1.6, 0.03, 0.45)
        row = Acoustic(pitch_method="cc").extract([path]).table.iloc[0]
        for name, line in lines.items():
            expected = float(re.search(rf"{re.escape(line)}: (-?[\d.]+)", report)[1])
            assert row[f"acoustic_{name}"] == pytest.approx(expected, abs=6e-4), (path, name)


def test_measures_from_a_few_voiced_frames_say_so(voice, whisper):
    mostly_whispered = vp.Recording(np.r_[whisper.samples, voice.samples[:1600], whisper.samples], 16000)
    table, problems = FeatureExtractor(["acoustic", "cpp"]).extract([mostly_whispered, voice])
    assert table["acoustic_f0_mean_hz"].notna().all()
    assert ["few voiced frames" in problem for problem in problems] == [True, False]


@pytest.mark.parametrize("voiced", [True, False])
def test_cpps_says_when_the_peak_is_outside_its_range(voiced):
    problems = CPP(voiced=voiced).extract([vowel(52), vowel(420), vowel(800), vowel(250)]).problems
    assert ["60-330 Hz" in problem for problem in problems] == [True, True, True, False]
    assert CPP(voiced=voiced, pitch_ceiling=500).extract([vowel(420)]).problems[0] == ""


@pytest.mark.parametrize("family", [ComParE, EGeMAPS])
def test_opensmile_gives_nan_and_not_zero_for_a_voice_with_no_pitch(family, voice, whisper):
    table, problems = family().extract([whisper, voice])
    assert table.filter(regex="F0|jitter|shimmer|HNR|F1freq|RatioV").iloc[0].isna().all()
    assert table.filter(regex="loudness|audspec|RatioUV|mfcc_sma").iloc[0].notna().all()
    assert table.iloc[1].notna().all()
    assert problems.tolist() == ["no pitch found by openSMILE", ""]


def test_opensmile_works_from_a_path_with_accents(tmp_path, write, voice):
    shutil.copytree(Path(find_spec("opensmile").origin).parent, tmp_path / "José 声" / "opensmile")
    program = "import sys, voicepath as vp; print(vp.features.EGeMAPS().transform(sys.argv[1:]).iloc[0, 0])"
    output = subprocess.run(
        [sys.executable, "-c", program, write("a.wav", voice.samples)],
        env=os.environ | {"PYTHONPATH": str(tmp_path / "José 声")},
        capture_output=True,
        check=True,
    )
    assert float(output.stdout) == EGeMAPS().transform([voice]).iloc[0, 0]
