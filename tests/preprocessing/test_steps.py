import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from sklearn.pipeline import make_pipeline

from tests.references.corpora import centred, corpus
from voicepath import Recording
from voicepath.datasets import synthesize
from voicepath.features import CPP, FeatureExtractor
from voicepath.preprocessing import (
    BandPass,
    Normalize,
    PreEmphasis,
    Resample,
    TrimSilence,
    WaveletDenoise,
    Wiener,
    band_pass,
    find_endpoints,
    normalize,
    pre_emphasize,
    wavelet_denoise,
    wiener,
)

RATE = 16000
TIME = np.arange(RATE) / RATE


def decibels(samples, reference):
    return 20 * np.log10(np.std(samples) / np.std(reference))


def tone(frequency):
    return np.sin(2 * np.pi * frequency * TIME)


def test_resampling_keeps_a_tone_and_drops_what_would_alias():
    (resampled,) = Resample(8000).transform([Recording(tone(440) + tone(6000), RATE)])
    assert resampled.sample_rate == 8000
    np.testing.assert_allclose(resampled.samples[200:-200], tone(440)[::2][200:-200], atol=1e-3)


@pytest.mark.parametrize(
    ("low", "high", "kept"), [(300, 3000, [1000]), (None, 3000, [40, 1000]), (300, None, [1000, 7000])]
)
def test_band_pass_keeps_its_band_with_no_shift_of_phase(low, high, kept):
    filtered = band_pass(tone(40) + tone(1000) + tone(7000), RATE, low=low, high=high)
    np.testing.assert_allclose(filtered[2000:-2000], sum(map(tone, kept))[2000:-2000], atol=0.01)


def test_band_pass_in_blocks_is_scipys():
    samples = np.random.default_rng(0).standard_normal(2**20 + 5000)
    expected = signal.sosfiltfilt(signal.butter(4, 100, "highpass", fs=RATE, output="sos"), samples, padlen=480)
    np.testing.assert_allclose(band_pass(samples, RATE, low=100, high=None), expected, atol=1e-9)


def test_a_filter_edge_above_the_band_is_a_reason_not_a_silent_change(voice):
    problems = FeatureExtractor([CPP()], preprocess=[BandPass(50, 9000)]).extract([voice]).problems
    assert "needs a rate above 18000" in problems[0]


def test_pre_emphasis_and_normalisation_follow_their_formulas(voice):
    np.testing.assert_allclose(pre_emphasize(np.array([1.0, 2, 4]), 0.5), [1, 1.5, 3])
    assert np.abs(normalize(voice.samples + 0.2)).max() == pytest.approx(1)
    assert normalize(voice.samples, method="rms").std() == pytest.approx(0.1)
    standard = normalize(voice.samples + 0.2, method="zscore")
    assert (standard.mean(), standard.std()) == pytest.approx((0, 1))


def test_wavelet_shrinkage_removes_white_noise(voice):
    noise = np.random.default_rng(0).normal(0, voice.samples.std() / 2, RATE)
    assert decibels(noise, wavelet_denoise(voice.samples + noise) - voice.samples) > 3


def test_wiener_gains_6_db_on_real_phrases_in_noise(corpora):
    random = np.random.default_rng(0)
    for path in corpus("phrase")["path"][::60]:
        samples, rate = centred(path)
        clean = np.pad(samples, (rate // 4, 0))
        noise = random.normal(0, samples.std() * 10 ** (-5 / 20), len(clean))
        assert decibels(noise, wiener(clean + noise, rate) - clean) >= 6


@pytest.mark.parametrize("name", ["a_n", "voiced"])
def test_wiener_does_not_take_a_vowel_for_noise(corpora, name):
    for samples, rate in map(centred, corpus(name)["path"][::8]):
        assert abs(decibels(wiener(samples, rate), samples)) < 1


@pytest.mark.parametrize(("name", "below_db"), [("a_n", 300), ("a_n", 25), ("phrase", 300), ("phrase", 60)])
def test_endpoints_of_padded_real_recordings_are_within_30_ms(corpora, name, below_db):
    random, errors = np.random.default_rng(0), []
    for samples, rate in map(centred, corpus(name)["path"][::12]):
        padded = np.pad(samples, (rate // 2, rate))
        start, end = find_endpoints(
            padded + random.normal(0, samples.std() * 10 ** (-below_db / 20), len(padded)), rate
        )
        errors.append(max(abs(start - 0.5), abs(end - 0.5 - len(samples) / rate)))
    assert np.mean(np.array(errors) <= 0.03) >= 0.97


def test_trimming_keeps_a_weak_breathy_voice_even_after_a_click():
    weak = np.pad(synthesize(hnr=0, rd=2.5).recording.samples / 100, 8000)
    weak[2000] = 0.9
    (trimmed,) = TrimSilence().transform([Recording(weak + np.random.default_rng(0).normal(0, 1e-4, len(weak)), RATE)])
    assert trimmed.duration == pytest.approx(1, abs=0.03)


STEPS = [Resample(11025), BandPass(80, 3000), Wiener(), WaveletDenoise(), TrimSilence(), Normalize(), PreEmphasis()]


@given(
    st.sampled_from(STEPS),
    st.integers(50, 12000),
    st.integers(0, 6000),
    st.sampled_from([0, 0.01, 1, 30]),
    st.sampled_from([8000, 22050, 48000]),
)
def test_any_step_gives_finite_audio_no_longer_than_it_got(step, length, pause, gain, rate):
    samples = np.pad(gain * np.random.default_rng(length).standard_normal(length), (pause, 0))
    original = Recording(samples, rate)
    (changed,) = step.transform([original])
    assert np.isfinite(changed.samples).all()
    assert 0 < changed.duration <= original.duration + 1e-4
    np.testing.assert_array_equal(original.samples, samples)


@given(st.sampled_from([step for step in STEPS if not isinstance(step, Normalize)]), st.sampled_from([0.25, 8]))
def test_a_step_does_not_depend_on_the_level(voice, step, gain):
    noisy = np.pad(voice.samples, 4000) + np.random.default_rng(0).normal(0, 0.01, 24000)
    plain, scaled = step.transform([Recording(noisy, RATE), Recording(gain * noisy, RATE)])
    np.testing.assert_allclose(scaled.samples / gain, plain.samples, atol=1e-5)


def test_a_pipeline_of_steps_decodes_nothing_until_it_is_asked():
    (lazy,) = make_pipeline(Wiener(), TrimSilence(), Normalize()).fit_transform(["absent.wav"])
    assert repr(lazy) == "Recording('absent.wav') | Wiener() | TrimSilence() | Normalize()"


def test_normalising_does_not_turn_hiss_into_a_voice():
    hiss = Recording(np.random.default_rng(0).normal(0, 1e-4, RATE), RATE)
    assert FeatureExtractor([CPP()], preprocess=[Normalize()]).extract([hiss]).problems[0] == "silent"
