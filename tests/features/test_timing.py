"""Syllables and pauses, in synthetic speech and in PVQD's sentences."""

import numpy as np
import pandas as pd
import pytest

import voicepath as vp
from tests.references import clinic
from tests.references.syllables import count_errors
from voicepath.features import Timing

RATE = 16000


def passage(pauses=(0.6, 1.0)):
    """Phrases of five syllables of 0.2 s, with silence around them."""
    vowel = vp.datasets.synthesize(duration=0.2, hnr=25).recording.samples
    phrase = np.tile(vowel * (0.2 + 0.8 * np.hanning(len(vowel))), 5)
    parts = [part for pause in (0.5, *pauses) for part in (np.zeros(round(pause * RATE)), phrase)]
    samples = np.concatenate([*parts, np.zeros(RATE)])
    return vp.Recording(samples + np.random.default_rng(0).normal(0, 1e-4, len(samples)), RATE)


def test_syllables_rates_and_pauses_are_those_of_the_signal():
    row = Timing().transform([passage()]).iloc[0]
    np.testing.assert_allclose(row, [15, 15 / 4.6, 5, 2, 1.6, 1, 100 * 1.6 / 4.6], rtol=0.02)


def test_a_sound_with_no_pitch_has_pauses_and_no_rate():
    table, problems = Timing().extract([vp.Recording(np.random.default_rng(0).normal(0, 0.1, RATE), RATE)])
    assert table.iloc[0].isna().tolist() == 3 * [True] + 4 * [False]
    assert "no pitch" in problems[0]


@pytest.mark.filterwarnings("ignore::voicepath.errors.VoicepathWarning")
def test_a_visits_pauses_count_wherever_its_speech_was_cut_but_a_vowel_between_is_no_pause():
    speech = passage()
    recording = vp.Recording(
        np.r_[speech.samples, vp.preprocessing.resample(clinic.vowel(), clinic.RATE, RATE), speech.samples], RATE
    )

    def timing(*spans):
        rows = pd.DataFrame(spans, columns=["task", "start", "end"]).assign(path=recording, speaker="one")
        return vp.measure_visits(rows).filter(like="speech_timing").iloc[0]

    whole = timing(("speech", 0, 6))
    np.testing.assert_allclose(whole, Timing().transform([speech]).iloc[0], rtol=0.02)
    np.testing.assert_allclose(timing(("speech", 0.4, 1.6), ("speech", 2, 3.2), ("speech", 4, 5.2)), whole, rtol=0.02)
    twice = timing(("speech", 0, 6), ("a", 6.1, 7.3), ("speech", 7.4, 13))
    assert twice["speech_timing_pauses_count"] == 4


@pytest.mark.slow
def test_the_count_is_within_15_percent_on_most_of_a_sample_of_visits(corpora):
    assert np.mean(np.abs(count_errors(step=5)) <= 0.15) >= 0.8
