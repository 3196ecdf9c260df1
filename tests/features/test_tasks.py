import numpy as np
import pytest

import voicepath as vp
from tests.references.clips import analysed_clips
from voicepath.datasets import synthesize
from voicepath.features.analysis import Analysis
from voicepath.screening.articulation import SURELY_SPEECH, SURELY_VOWEL, speech_evidence, which_vowel


@pytest.mark.parametrize(("condition", "step"), [("clean", 20), ("whisper", 61), ("phone", 130)])
def test_real_vowels_and_sentences_are_told_apart(corpora, condition, step):
    evidence = {"vowel": [], "speech": []}
    for clip, analysis in analysed_clips(condition, step):
        evidence[clip.task].append(speech_evidence(analysis))
    vowels, sentences = np.array(evidence["vowel"]), np.array(evidence["speech"])
    assert vowels.max() < SURELY_SPEECH < np.median(sentences)
    assert np.median(vowels) < SURELY_VOWEL < sentences.min()


def test_pauses_tremor_and_several_takes_do_not_make_speech():
    takes = [synthesize(vowel=vowel, tremor=6, amplitude_tremor=30, hnr=8, duration=2).recording for vowel in "aia"]
    samples = np.concatenate([np.pad(take.samples, 8000) for take in takes])
    noise = np.random.default_rng(0).normal(0, 0.005, len(samples))
    assert speech_evidence(Analysis(vp.Recording(samples + noise, 16000))) < SURELY_VOWEL


def test_too_little_sound_is_evidence_of_nothing(voice):
    analysis = Analysis(voice)
    assert speech_evidence(analysis, 0.3, 0.4) == speech_evidence(analysis, 5, 6) == 0
    with pytest.raises(ValueError, match="no frame"):
        which_vowel(analysis, 5, 6)


@pytest.mark.parametrize("vowel", "aiu")
@pytest.mark.parametrize(("f0", "formant_scale", "sample_rate"), [(100, 1, 8000), (210, 1.17, 44100)])
def test_a_vowel_is_named_by_its_formants_at_any_pitch_and_rate(vowel, f0, formant_scale, sample_rate):
    voice = synthesize(vowel=vowel, f0=f0, formant_scale=formant_scale, sample_rate=sample_rate, duration=0.4, hnr=15)
    assert which_vowel(Analysis(voice.recording)) == vowel
