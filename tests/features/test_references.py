"""The measures against the programs that define them, on real recordings."""

import subprocess
import sys

import numpy as np
import opensmile
import pandas as pd
import pytest
from parselmouth.praat import call
from vmdpy import VMD

from tests.references import praat
from tests.references.corpora import NAMES, centred, corpus
from voicepath import Recording
from voicepath.datasets import synthesize
from voicepath.dsp import sampling
from voicepath.features import CPP, Acoustic, Cepstral, ComParE, EGeMAPS, Frames, Noise, variational_modes


@pytest.fixture(params=NAMES)
def paths(request, corpora):
    return list(corpus(request.param)["path"].sample(5, random_state=0))


def assert_agree(family, paths, reference, **tolerance):
    expected = pd.DataFrame([reference(praat.sound(*centred(path))) for path in paths])
    pd.testing.assert_frame_equal(
        family.extract(paths).table[expected.columns], expected, check_exact=False, **tolerance
    )


def test_f0_jitter_and_shimmer_are_praats(paths):
    assert_agree(Acoustic(), paths, praat.perturbation, rtol=1e-9)


def test_formants_are_within_1_percent_of_praats(paths):
    assert_agree(Acoustic(), paths, praat.formants, rtol=0.01)


def test_hnr_is_within_a_fifth_of_a_decibel_of_praats(paths):
    assert_agree(Acoustic(), paths, praat.hnr, atol=0.2)


@pytest.mark.parametrize("preset", ["maryn", "hillenbrand", "praat"])
def test_cpps_is_within_a_twentieth_of_a_decibel_of_praats(paths, preset):
    excerpt = Recording(paths[0], start=0.2, end=0.55)  # Praat's own preset takes it many seconds
    for recording in [excerpt] if preset == "praat" else [excerpt, *map(Recording, paths[1:3])]:
        expected = praat.cpps(praat.sound(recording.samples - recording.samples.mean(), recording.sample_rate), preset)
        assert CPP(preset, voiced=False).transform([recording])["cpp_cpps_db"][0] == pytest.approx(
            expected["cpp_cpps_db"], abs=0.05
        )


def test_cpp_from_every_fifth_frame_is_near_praats_from_all(paths):
    expected = praat.cpps(praat.sound(*centred(paths[0])), "unsmoothed")["cpp_cpps_db"]
    assert CPP().extract(paths[:1]).table["cpp_cpp_db"][0] == pytest.approx(expected, abs=0.3)


def test_gne_is_within_a_fiftieth_of_praats(paths):
    assert_agree(Noise(), paths[:2], lambda sound: {"noise_gne": praat.gne(sound)}, atol=0.02)


def test_mfcc_and_deltas_are_librosas(paths):
    assert_agree(Cepstral(), paths, lambda sound: praat.cepstral(sound.values[0], sound.sampling_frequency), atol=2e-3)


def test_voice_breaks_are_those_of_praats_report():
    samples = synthesize(duration=1.5, hnr=30).recording.samples * np.repeat(
        [1, 0, 1, 0, 1], [6000, 2000, 6000, 3000, 7000]
    )
    sound = praat.sound(samples - samples.mean(), 16000)
    pitch = sound.to_pitch()
    report = call(
        [sound, pitch, call([sound, pitch], "To PointProcess (cc)")],
        "Voice report",
        0,
        0,
        75,
        600,
        1.3,
        1.6,
        0.03,
        0.45,
    )
    row = Acoustic().transform([Recording(samples, 16000)]).iloc[0]
    assert f"Number of voice breaks: {row['acoustic_voice_breaks_count']:.0f}" in report
    assert f"Degree of voice breaks: {row['acoustic_voice_breaks_pct']:.3f}%" in report
    assert row["acoustic_unvoiced_pct"] == pytest.approx(100 * (1 - pitch.count_voiced_frames() / pitch.n_frames))


def test_frames_have_times_and_equal_librosas_and_praats(voice):
    samples = voice.samples - voice.samples.mean()
    track = Frames("mfcc", deltas=True).track(voice)
    np.testing.assert_allclose(track, np.vstack(praat.mfcc(samples, 16000)).T, atol=2e-3)
    np.testing.assert_allclose(track.index[:2], [0.0125, 0.0225])
    assert Frames("f0").track(voice)["f0_hz"].mean() == pytest.approx(120, rel=0.005)
    assert Frames("cpp").track(voice)["cpps_db"].mean() == pytest.approx(
        praat.cpps(praat.sound(samples, 16000))["cpp_cpps_db"], abs=0.2
    )
    assert Frames("spectrum").track(voice).mean().idxmax() == pytest.approx(730, abs=60)
    assert Frames("filterbank", n_bands=20).track(voice).shape == (98, 20)


def test_resampling_in_blocks_equals_resampling_whole(monkeypatch):
    samples = synthesize(duration=3, sample_rate=44100).recording.samples
    whole = sampling.resample_sharply(samples, 44100, 10000)[0]
    monkeypatch.setattr(sampling, "_BLOCK_SAMPLES", 40000)
    np.testing.assert_allclose(sampling.resample_sharply(samples, 44100, 10000)[0], whole, atol=2e-3)


@pytest.mark.parametrize(("family", "width"), [(ComParE(), 6373), (EGeMAPS(), 88)])
def test_opensmile_features_are_opensmiles_own(family, width, voice):
    smile = opensmile.Smile(opensmile.FeatureSet[family.feature_set], opensmile.FeatureLevel.Functionals)
    expected = smile.process_signal(voice.samples, 16000)
    assert expected.shape == (1, width)
    np.testing.assert_array_equal(family.transform([voice]), expected)
    assert family.describe()["opensmile_name"].tolist() == list(expected.columns)


def test_compare_names_map_to_their_descriptors():
    described = ComParE().describe()
    assert described["descriptor"].nunique() == 65
    assert described.loc["compare_mfcc_sma_de_3_iqr1_2"].tolist()[1:] == ["mfcc[3]", "mfcc", True, "iqr1-2"]
    assert described.loc["compare_jitterLocal_sma_amean", "descriptor_family"] == "voice_quality"


def test_audio_at_or_above_full_scale_does_not_wrap(voice):
    peaked = voice.samples / voice.samples[np.abs(voice.samples).argmax()]
    table = EGeMAPS().transform([Recording(gain * peaked, 16000) for gain in (0.999, 1, 7)])
    columns = ["egemaps_HNRdBACF_sma3nz_amean", "egemaps_spectralFlux_sma3_amean", "egemaps_alphaRatioV_sma3nz_amean"]
    np.testing.assert_allclose(table[columns], table[columns].iloc[[0, 0, 0]], rtol=0.01)


def test_importing_is_light_and_the_default_model_needs_no_opensmile_or_torch():
    program = """
import sys, voicepath.cli, voicepath as vp
assert not {"numpy", "pandas", "sklearn"} & set(sys.modules)
assert "compare" not in repr(vp.make_model().get_params())
assert not {"opensmile", "torch"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize("tau", [0, 0.1])
def test_variational_modes_are_vmdpys(voice, tau):
    expected, _, centres = VMD(voice.samples[:1500], 2000, tau, 4, 0, 1, 1e-7)
    modes, frequencies = variational_modes(voice.samples[:1500], 16000, n_modes=4, tau=tau)
    np.testing.assert_allclose(modes, expected[np.argsort(centres[-1])], atol=1e-4)
    np.testing.assert_allclose(frequencies, np.sort(centres[-1]) * 16000, rtol=1e-6)
