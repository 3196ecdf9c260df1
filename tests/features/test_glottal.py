import numpy as np
import pytest

from tests.references import glottis
from tests.references.corpora import corpus
from voicepath import Recording
from voicepath.datasets import synthesize
from voicepath.dsp.cycles import MEASURES, cycle_measures
from voicepath.features import Glottal, detect_polarity, glottal_closures


def test_closures_agree_with_the_electroglottograph(corpora):
    agreement = glottis.closure_agreement()
    assert agreement["files"].sum() >= 24
    assert agreement["identified"].min() >= 0.99
    assert agreement.loc["healthy", "within"] >= 0.95
    assert agreement.loc["pathological", "within"] >= 0.90


def test_closures_are_those_of_a_jittery_synthetic_voice():
    voice = synthesize(jitter=2, shimmer=5, hnr=25)
    found = glottal_closures(voice.recording)
    assert np.abs(found - voice.closures[1:-1, None]).min(axis=1).max() < 0.00025


@pytest.mark.parametrize("method", ["qcp", "iaif"])
def test_the_flow_follows_the_simulated_truth(corpora, method):
    assert glottis.flow_correlations(method).min() >= 0.9


@pytest.mark.parametrize("method", ["qcp", "iaif"])
def test_naq_is_within_a_tenth_of_the_synthesisers(method):
    assert glottis.naq_errors(method).median(skipna=False) < 0.1


def test_inverting_a_real_recording_changes_only_its_polarity(corpora):
    for path in [*corpus("a_n")["path"][::150], *corpus("phrase")["path"][::400]]:
        recording = Recording(path)
        inverted = Recording(-recording.samples, recording.sample_rate)
        assert detect_polarity(inverted) == -detect_polarity(recording)
        np.testing.assert_allclose(*Glottal().transform([recording, inverted]).to_numpy(), rtol=1e-6)


def test_each_measure_of_a_raised_cosine_pulse_has_its_closed_form():
    period, opening, closing = 200, 0.45, 0.15
    phase = np.arange(10 * period) / period % 1
    rising, falling = np.sin(np.pi / 2 * phase / opening) ** 2, np.cos(np.pi / 2 * (phase - opening) / closing) ** 2
    flow = np.select([phase < opening, phase < opening + closing], [rising, falling])
    closures = (np.arange(1, 8) + opening + closing / 2) * period
    impulses = np.isin(np.arange(len(flow)), closures.round()).astype(float)
    row = dict(zip(MEASURES, cycle_measures(np.gradient(flow), impulses, closures[:-1], closures[1:])[2], strict=True))

    above_a_tenth = 1 - 2 / np.pi * np.arcsin(np.sqrt(0.1))
    harmonics = np.abs(np.fft.rfft(flow[:period]))[1:]
    position = np.average(phase, weights=flow)
    expected = {
        "naq": 2 * closing / np.pi,
        "qoq": (opening + closing) / 2,
        "oq": (opening + closing) * above_a_tenth,
        "clq": closing * above_a_tenth,
        "sq": opening / closing,
        "h1h2": 20 * np.log10(harmonics[0] / harmonics[1]),
        "hrf": 20 * np.log10(harmonics[1:].sum() / harmonics[0]),
        "psp": 12 * np.average((phase - position) ** 2, weights=flow),  # a spectrum's curvature is the pulse's variance
        "mdq": 0,
    }
    assert row.pop("hrf") == pytest.approx(expected.pop("hrf"), abs=0.1)
    assert row == pytest.approx(expected, rel=0.08, abs=0.005)


def test_a_breathier_pulse_is_more_open_and_poorer_in_harmonics():
    table = Glottal().transform([synthesize(rd=rd, hnr=35).recording for rd in (0.5, 1.2, 2.4)]).diff()[1:]
    assert (table[[f"glottal_{name}_median" for name in ("naq", "qoq", "oq", "clq", "psp", "mdq")]] > 0).all(axis=None)
    assert (table["glottal_h1h2_median_db"] > 0).all()
    assert (table[["glottal_hrf_median_db", "glottal_sq_median"]] < 0).all(axis=None)


def test_a_whisper_gives_nan_and_not_zero(whisper):
    table, problems = Glottal().extract([whisper])
    assert table.isna().all(axis=None)
    assert problems[0] == "no pitch found"
