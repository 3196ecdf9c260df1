"""The measures on signals whose answer is known. All voices here are synthetic."""

import librosa
import numpy as np
import pytest
from scipy import signal

from voicepath import Recording
from voicepath.datasets import synthesize
from voicepath.dsp import complexity
from voicepath.features import (
    CPP,
    VMD,
    Acoustic,
    Cepstral,
    Complexity,
    Flux,
    Frames,
    ModeSpectrograms,
    Modulation,
    Noise,
    Periodicity,
    Spectral,
    recording_quality,
)
from voicepath.features.catalog import make_family
from voicepath.preprocessing import Resample

RATE = 16000
TIME = np.arange(2 * RATE) / RATE
WHITE = np.random.default_rng(0).normal(0, 0.1, 2 * RATE)


def tone(frequency, amplitude=0.3):
    return amplitude * np.sin(2 * np.pi * frequency * TIME)


def measure(family, samples=None, **voice):
    recording = synthesize(**voice).recording if samples is None else Recording(samples, RATE)
    return family.extract([recording]).table.iloc[0].rename(lambda name: name.removeprefix(f"{family.name}_"))


@pytest.mark.parametrize(
    ("setting", "value", "feature", "tolerance"),
    [
        ("f0", 210, "f0_mean_hz", 0.002),
        ("jitter", 1, "jitter_local_pct", 0.2),  # formants ring on into the next cycle, and hide some of it
        ("shimmer", 5, "shimmer_local_pct", 0.15),
        ("hnr", 15, "hnr_db", 0.07),
    ],
)
def test_what_is_injected_is_what_is_read(setting, value, feature, tolerance):
    assert measure(Acoustic(), duration=2, **{setting: value})[feature] == pytest.approx(value, rel=tolerance)


def test_formants_and_intensity_variation_are_the_synthesisers():
    row = measure(Acoustic(), f0=100, rd=0.5, amplitude_tremor=20, tremor_rate=2, duration=2)
    assert row[["f1_voiced_mean_hz", "f2_voiced_mean_hz", "f3_voiced_mean_hz"]].tolist() == pytest.approx(
        [730, 1150, 2500], rel=0.08
    )
    assert row["intensity_sd_db"] == pytest.approx(np.std(20 * np.log10(1 + tone(2, 0.2))), rel=0.1)


def test_voiced_cpps_ignores_a_pause_that_lowers_cpps_over_all_frames(voice):
    plain, paused = measure(CPP(), voice.samples), measure(CPP(), np.r_[voice.samples, WHITE[:RATE] / 100])
    assert paused["cpps_db"] < plain["cpps_db"] - 4
    assert paused["cpps_sd_db"] > plain["cpps_sd_db"] + 3
    for name in ("cpps_voiced_db", "cpp_voiced_db"):
        assert paused[name] == pytest.approx(plain[name], abs=0.7)


def test_a_voice_with_no_pitch_has_nan_for_jitter_and_a_number_for_cpps(whisper):
    table, problems = Acoustic().extract([whisper])
    assert np.isnan(table["acoustic_jitter_local_pct"][0])
    assert table["acoustic_unvoiced_pct"][0] == 100
    assert problems[0] == "no pitch found"
    assert 0 < measure(CPP(), whisper.samples)["cpps_db"] < 6


def test_lpcc_and_lfcc_of_a_one_pole_filter_decay_as_its_cepstrum():
    row = measure(Cepstral(["lpcc", "lfcc"]), signal.lfilter([1], [1, -0.6], WHITE))
    expected = np.array([0.6**n / n for n in (1, 2, 3)])
    np.testing.assert_allclose([row[f"lpcc{n}_mean"] for n in (1, 2, 3)], expected, atol=0.03)
    to_nepers = np.log(10) / 20 * np.sqrt(2 / 40)
    np.testing.assert_allclose([row[f"lfcc{n}_mean"] * to_nepers for n in (1, 2, 3)], expected, atol=0.03)


def test_the_spectrum_of_white_noise():
    row = measure(Spectral(), WHITE)
    expected = {
        "centroid_mean_hz": 4000,
        "spread_mean_hz": 8000 / np.sqrt(12),
        "rolloff_mean_hz": 0.85 * 8000,
        "flatness_mean": np.exp(-np.euler_gamma),
        "zero_crossings_mean_per_s": 8000,
        "alpha_ratio_db": 10 * np.log10(4000 / 950),
        "band_2000_3000_db": 10 * np.log10(1 / 8),
        "flux_mean": np.sqrt(2 - np.pi / 2),
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected, rel=0.06)
    assert row[["skewness_mean", "slope_mean_db_per_khz"]].abs().max() < 0.1


def test_the_spectrum_of_two_tones_and_of_tilted_noise():
    row = measure(Spectral(), tone(440) + tone(3520, 0.03) + WHITE / 30)
    assert row["hammarberg_db"] == pytest.approx(20, abs=0.2)
    assert row["chroma_a_pct"] > 95
    assert measure(Spectral(), tone(3520) + tone(4500, 0.03) + WHITE / 30)["low_high_ratio_db"] == pytest.approx(
        20, abs=0.2
    )
    assert row["skewness_mean"] > 5
    tilt = 10 ** (-5 * np.fft.rfftfreq(len(WHITE), 1000 / RATE) / 20)
    assert measure(Spectral(), np.fft.irfft(np.fft.rfft(WHITE) * tilt))["slope_mean_db_per_khz"] == pytest.approx(
        -5, abs=0.2
    )


def test_a_band_that_the_recording_lacks_is_nan_even_after_upsampling(voice):
    telephone = Resample(8000).transform([voice])
    table, problems = Spectral().extract([*telephone, *Resample(44100).transform(telephone)])
    assert (
        table[["spectral_band_4000_6000_db", "spectral_alpha_ratio_db", "spectral_hammarberg_db"]].isna().all(axis=None)
    )
    assert table["spectral_band_3000_4000_db"].notna().all()
    assert problems.str.contains("lacks the band").all()


def test_tremor_has_its_injected_depth_and_rate():
    row = measure(Noise(), tremor=3, amplitude_tremor=0, tremor_rate=6, duration=2)
    assert (row["f0_tremor_depth_pct"], row["f0_tremor_rate_hz"]) == pytest.approx((3, 6), rel=0.06)
    row = measure(Noise(), amplitude_tremor=15, tremor_rate=4, duration=2)
    assert (row["amplitude_tremor_depth_pct"], row["amplitude_tremor_rate_hz"]) == pytest.approx((15, 4), rel=0.06)


@pytest.mark.parametrize("hnr", [10, 20])
def test_noise_energy_is_the_injected_noise(hnr):
    assert measure(Noise(), hnr=hnr)["nne_db"] == pytest.approx(-hnr, abs=2)


def test_complexity_of_noise_a_random_walk_and_a_tone():
    assert complexity.sample_entropy(WHITE) == pytest.approx(-np.log(0.11246), rel=0.02)  # P(|a - b| < 0.2 SD)
    assert complexity.permutation_entropy(WHITE) == pytest.approx(1, abs=0.001)
    assert complexity.permutation_entropy(TIME) == 0
    scales = np.array([16, 32, 64, 128])
    assert complexity.detrended_fluctuation(WHITE, scales) == pytest.approx(0.5, abs=0.03)
    assert complexity.detrended_fluctuation(np.cumsum(WHITE), scales) == pytest.approx(1.5, abs=0.05)
    dimensions = [complexity.fractal_dimension(samples) for samples in (tone(20), np.cumsum(WHITE), WHITE)]
    assert dimensions == pytest.approx([1, 1.5, 2], abs=0.02)
    assert measure(Complexity(), tone(400))["rpde"] < 0.05
    assert measure(Complexity(), WHITE)["rpde"] > 0.9


def test_modes_find_two_tones_with_their_energies():
    row = measure(VMD(2), tone(300, 0.4) + tone(2000, 0.2))
    assert row[["mode1_frequency_hz", "mode2_frequency_hz", "mode1_energy_pct"]].tolist() == pytest.approx(
        [300, 2000, 80], rel=0.01
    )
    assert row["mode1_entropy"] < 0.3 < 0.6 < measure(VMD(2), WHITE)["mode1_entropy"]
    pictures = measure(ModeSpectrograms(2), tone(300, 0.4) + tone(2000, 0.2))["mel_db"]
    centres = librosa.mel_frequencies(66, fmax=4000)[1:-1]
    assert centres[pictures.mean(axis=0).argmax(axis=0)] == pytest.approx([300, 2000], rel=0.08)


def test_modulation_reads_the_depth_and_rate_of_an_envelope():
    row = measure(Modulation(), tone(1000) * (1 + tone(32, 0.2))).filter(like="band5_")
    assert row.idxmax() == "band5_25_40_db"
    assert row.max() == pytest.approx(10 * np.log10(0.2**2 / 2), abs=1)


def test_flux_of_a_steady_swell_is_its_slope():
    swell = signal.sawtooth(2 * np.pi * 200 * TIME) * 10 ** (TIME * 10 / 20) / 20  # 0.1 dB a frame
    assert measure(Flux(), swell)["band5_change_p50_db"] == pytest.approx(0.1, rel=0.05)


def test_periodicity_finds_noise_in_the_band_that_has_it():
    harmonics = sum(tone(200 * k, 0.2 / k) for k in range(1, 19))
    hiss = signal.sosfilt(signal.butter(10, 2900, "high", fs=RATE, output="sos"), WHITE)
    row = measure(Periodicity(), harmonics + hiss)
    assert row["hnr_400_800_mean_db"] > 18 > 0 > row["hnr_2800_3800_mean_db"]
    assert row["h1_mean_db"] - row["h2_mean_db"] == pytest.approx(6.02, abs=0.3)


@pytest.mark.parametrize(
    ("setting", "values", "rises", "falls"),
    [
        (
            "hnr",
            (30, 18, 6),
            "noise_nne_db complexity_sample_entropy complexity_permutation_entropy complexity_rpde vmd_mode4_entropy "
            "complexity_fractal_dimension spectral_flatness_mean spectral_centroid_mean_hz spectral_spread_mean_hz "
            "spectral_rolloff_mean_hz spectral_zero_crossings_mean_per_s spectral_alpha_ratio_db "
            "spectral_band_4000_6000_db "
            "spectral_flux_mean spectral_slope_mean_db_per_khz modulation_band4_25_40_db flux_band8_change_p50_db",
            "noise_gne cpp_cpps_db acoustic_hnr_db periodicity_hnr_2000_2800_mean_db spectral_hammarberg_db",
        ),
        (
            "jitter",
            (0.2, 1, 3),
            "noise_nne_db complexity_rpde glottal_naq_sd vmd_mode1_entropy",
            "cpp_cpps_db acoustic_hnr_db",
        ),
        ("tremor", (0.5, 2, 5), "noise_f0_tremor_depth_pct acoustic_f0_sd_hz complexity_rpde", "acoustic_hnr_db"),
    ],
)
def test_measures_move_the_right_way(setting, values, rises, falls):
    voices = [synthesize(**{"hnr": 35, setting: value}).recording for value in values]
    for names, sign in ((rises, 1), (falls, -1)):
        for name in names.split():
            series = make_family(name.split("_")[0]).extract(voices).table[name]
            assert (sign * np.diff(series) > 0).all(), name


def test_roughness_frames_rise_with_shimmer_and_voicing_frames_fall_with_noise():
    assert (
        measure(Frames("roughness"), f0=200, shimmer=15).iloc[0].mean()
        > measure(Frames("roughness"), f0=200).iloc[0].mean()
    )
    clean, noisy = (Frames("voicing").track(synthesize(hnr=hnr).recording).mean() for hnr in (30, 5))
    assert clean["hnr_800_1300_db"] > noisy["hnr_800_1300_db"] + 10


def test_faults_of_the_recording_are_named_and_a_poor_voice_is_not_one(voice, whisper):
    padded = np.pad(voice.samples, RATE // 2)
    recordings = {
        "": whisper,
        "clipped": Recording(np.clip(4 * voice.samples, -1, 1), RATE),
        "noisy": Recording(padded + WHITE * voice.samples.std() * 10 ** (-10 / 20) / 0.1, RATE),
        "mostly silence": Recording(np.pad(voice.samples, 3 * RATE), RATE),
        "under 0.3 s": voice.span(0, 0.2),
        "telephone": Resample(44100).transform(Resample(8000).transform([voice]))[0],
    }
    table = recording_quality(list(recordings.values())).set_axis(recordings)
    for fault, problem in table["problem"].items():
        assert fault in problem
        assert bool(fault) == bool(problem)
    assert table.loc["noisy", "quality_snr_db"] == pytest.approx(10, abs=1)
    assert table.loc["mostly silence", "quality_silence_pct"] == pytest.approx(600 / 7, abs=1)
    assert table.loc["telephone", "quality_bandwidth_hz"] == pytest.approx(4000, abs=200)
    assert np.isnan(table.loc["", "quality_snr_db"])
