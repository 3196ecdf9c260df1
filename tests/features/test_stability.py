"""The steadiness of F0, on synthetic voices whose modulation is known."""

import numpy as np
import pytest

import voicepath as vp
from voicepath.datasets import synthesize
from voicepath.dsp.contours import pitch_period_entropy
from voicepath.features import Stability
from voicepath.features.stability import BANDS_HZ


def measured(**voice):
    return Stability().transform([synthesize(**{"duration": 3} | voice).recording]).iloc[0]


@pytest.mark.parametrize("f0", [110, pytest.param(220, marks=pytest.mark.slow)])
@pytest.mark.parametrize(("low", "high"), BANDS_HZ)
def test_modulation_is_found_in_its_own_band_at_its_depth(f0, low, high):
    depths = measured(f0=f0, tremor=2, tremor_rate=(low + high) / 2).filter(like="modulation")
    own = f"stability_modulation_{low}_{high}_pct"
    assert depths[own] == pytest.approx(2, rel=0.25 if low >= 14 else 0.12)  # the pitch window smooths the fastest
    assert depths.drop(own).max() < 0.2


def test_the_sd_and_range_are_those_of_a_sine_in_semitones():
    row, peak = measured(tremor=4, tremor_rate=3), 12 * np.log2(1.04)
    assert row["stability_spread_st"] == pytest.approx(peak / np.sqrt(2), rel=0.05)
    assert row["stability_range_st"] == pytest.approx(2 * peak * np.sin(0.45 * np.pi), rel=0.05)


def test_pitch_period_entropy_ignores_vibrato_and_rises_with_random_change():
    frames, random = np.arange(20000), np.random.default_rng(0)
    assert pitch_period_entropy(np.sin(2 * np.pi * frames / 20)) == 0
    of_a_normal = np.log(0.2 * np.sqrt(2 * np.pi * np.e) / 0.05) / np.log(61)
    assert pitch_period_entropy(random.normal(0, 0.2, len(frames))) == pytest.approx(of_a_normal, abs=0.01)
    assert measured(jitter=2)["stability_ppe"] > measured(jitter=0.3)["stability_ppe"] + 0.1


def test_a_jump_of_an_octave_is_no_unsteadiness():
    parts = [synthesize(f0=f0, duration=seconds).recording.samples for f0, seconds in ((200, 1), (100, 0.15), (200, 1))]
    row = Stability().transform([vp.Recording(np.concatenate(parts), 16000)]).iloc[0]
    assert row["stability_spread_st"] < 0.3


def test_a_short_vowel_has_no_modulation_and_says_why():
    table, problems = Stability().extract([synthesize(duration=0.5).recording])
    assert table.filter(like="modulation").isna().all(axis=None)
    assert np.isfinite(table["stability_ppe"]).all()
    assert "no voiced stretch" in problems[0]
