import numpy as np
import pytest

import voicepath as vp
from tests.references import corpora as real
from tests.references import rooms, sounds
from voicepath.audio.signals import resample
from voicepath.datasets import synthesize
from voicepath.features.analysis import Analysis
from voicepath.persistence.probes import probe_recordings
from voicepath.screening.sources.rules import other_source

RATE = 16000
NAMES = {"noise": "noise", "hum": "hum", "tone": "a tone", "music": "music"}


def source(samples, rate=RATE):
    return other_source(Analysis(vp.Recording(samples, rate)))


def behind(samples, background, level_db):
    return samples + background * samples.std() / background.std() * 10 ** (level_db / 20)


@pytest.mark.parametrize("kind", NAMES)
def test_what_is_not_a_voice_is_caught_and_mostly_named(kind):
    found = [source(getattr(sounds, kind)(seed, 8000, 1.5), 8000) for seed in range(1000, 1040)]
    assert found.count(None) <= 4
    assert found.count(NAMES[kind]) >= 30


@pytest.mark.parametrize("rate", [8000, 16000, 50000])
@pytest.mark.parametrize("duration", [0.5, 2])
def test_the_rate_the_level_and_pauses_do_not_matter(rate, duration):
    times = np.arange(round(duration * rate)) / rate
    plain = {
        "noise": np.random.default_rng(0).normal(0, 0.2, len(times)),
        "hum": 0.5 * np.sin(2 * np.pi * 50 * times) + 0.2 * np.sin(2 * np.pi * 150 * times),
        "a tone": 0.5 * np.sin(2 * np.pi * 1000 * times),
        "music": sum(0.2 * np.sin(2 * np.pi * hz * times) for hz in (261.6, 329.6, 392.0, 493.9)),
    }
    for name, samples in plain.items():
        assert source(samples, rate) == source(np.pad(samples / 20, rate // 2), rate) == name


@pytest.mark.parametrize("f0", [50, 60, 100, 120, 220, 440, 880])
@pytest.mark.parametrize("vowel", "aiu")
def test_formants_spare_a_vowel_as_steady_as_the_mains_or_a_tuning_fork(f0, vowel):
    for hnr in (50, 15):
        assert source(synthesize(f0=f0, vowel=vowel, hnr=hnr).recording.samples) is None


def test_whispers_and_the_probes_are_voices(voice, whisper):
    whispers = [whisper.samples, sounds.whispered(voice.samples, RATE), *map(sounds.whispered_vowel, range(10))]
    probes = [probe.samples for probe in probe_recordings(RATE, 2)]
    assert not any(map(source, whispers + probes))


@pytest.mark.parametrize("kind", ["noise", "hum"])
def test_a_second_of_voice_in_a_minute_of_background_is_a_voice(kind, voice):
    background = np.resize(getattr(sounds, kind)(0, RATE, 6), 60 * RATE)
    background *= 0.18 * voice.samples.std() / background.std()
    assert source(background) == kind
    background[47 * RATE : 48 * RATE] += voice.samples
    assert source(background) is None


def test_too_little_sound_is_not_judged():
    beep = sounds.tone(0, RATE, 0.12)
    assert source(beep) is source(np.pad(beep, RATE)) is None


@pytest.mark.parametrize("name", real.NAMES)
def test_real_voices_pass_whispered_shifted_and_over_a_background(corpora, name):
    paths = real.corpus(name)["path"]
    for seed, path in enumerate(paths[:: len(paths) // 8]):
        samples = resample(*real.centred(path), RATE)[: 2 * RATE]
        duration = len(samples) / RATE
        versions = [
            samples,
            sounds.whispered(samples, RATE, seed, frame_s=None),
            sounds.shifted(samples, RATE, 2.5),
            behind(samples, sounds.hum(seed, RATE, duration), -15),
            behind(samples, sounds.noise(seed, RATE, duration), -15),
        ]
        assert not any(map(source, versions)), path
    assert source(rooms.on_phone(samples, RATE, 0)) is None
