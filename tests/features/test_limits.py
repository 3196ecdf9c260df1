"""A recording that would take too much memory is refused before it is decoded."""

import numpy as np
import pytest

import voicepath as vp
from voicepath.audio import recording
from voicepath.extraction.limits import Limit
from voicepath.features import CPP, Cepstral, FeatureExtractor


@pytest.fixture
def two_minutes(write, voice, monkeypatch):
    monkeypatch.setattr(CPP, "limit", Limit(1, 10**9))
    return write("long.wav", np.tile(voice.samples, 120))


def test_a_family_refuses_from_the_header_and_measures_a_span(two_minutes, monkeypatch):
    assert CPP().extract([vp.Recording(two_minutes, start=100, end=101)]).problems[0] == ""
    monkeypatch.delattr(recording, "decode")
    table, problems = CPP().extract([two_minutes])
    assert problems[0] == "longer than the limit of 1 minutes for cpp at 16000 Hz; give start and end for a part"
    assert table.isna().all(axis=None)


@pytest.mark.parametrize("steps", [[], [vp.preprocessing.RemoveOffset()]])
def test_other_families_still_measure_it(two_minutes, steps):
    table, problems = FeatureExtractor([CPP(), Cepstral()], preprocess=steps).extract([two_minutes])
    assert "limit of 1 minutes for cpp" in problems[0]
    assert table.filter(like="cepstral").notna().all(axis=None)


def test_a_higher_rate_has_a_shorter_limit():
    Cepstral.limit.check(3 * 3600, 16000, "cepstral")
    with pytest.raises(vp.errors.AudioError, match="30 minutes for cepstral at 96000 Hz"):
        Cepstral.limit.check(3600, 96000, "cepstral")
