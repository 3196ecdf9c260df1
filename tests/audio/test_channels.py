import numpy as np
import pytest
import soundfile
from scipy import signal

import voicepath as vp
from voicepath import Recording
from voicepath.datasets import synthesize
from voicepath.errors import AudioError

TIME = np.arange(16000) / 16000
HISS = np.random.default_rng(0).standard_normal(16000)


def vowel(f0=130, **settings):
    return synthesize(f0=f0, jitter=0.6, shimmer=3, hnr=22, tremor=1, **settings)


OTHERS = {
    "silence": lambda voice: 0 * TIME,
    "loud hiss": lambda voice: 0.3 * HISS,
    "faint buzz": lambda voice: 0.005 * signal.square(2 * np.pi * 100 * TIME) + 0.001 * HISS,
    "loud hum": lambda voice: sum(0.2 * np.sin(2 * np.pi * 60 * k * TIME) for k in (1, 3, 9, 11, 25)) + 0.001 * HISS,
    "crosstalk": lambda voice: 0.1 * voice.recording.samples + 0.0005 * HISS,
    "a loud signal from the larynx": lambda voice: 0.9 * voice.flow + 0.001 * HISS,
}


@pytest.mark.parametrize("other", OTHERS)
@pytest.mark.parametrize(("f0", "sound"), [(95, "a"), (210, "i"), (330, "u"), (700, "a")])
def test_the_voice_is_found_on_either_channel(other, f0, sound):
    voice = vowel(f0, vowel=sound)
    channels = np.c_[voice.recording.samples, OTHERS[other](voice)]
    for stereo in (channels, channels[:, ::-1]):
        np.testing.assert_array_equal(Recording(stereo, 16000).samples, voice.recording.samples)


def test_the_microphone_is_told_from_a_real_electroglottograph_whichever_is_first_or_louder(corpora):
    paths = vp.read_manifest(corpora / "svd" / "egg.csv")["path"]
    assert len(paths) == 37
    for path in paths:
        channels, rate = soundfile.read(path)
        np.testing.assert_array_equal(Recording(path).samples, channels[:, 0])
        np.testing.assert_array_equal(Recording(channels[:, ::-1] * [1, 1 / 16], rate).samples, channels[:, 0] / 16)


def test_two_microphones_give_the_first_and_are_never_mixed():
    samples = vowel().recording.samples
    first, second = 0.6 * samples + 0.002 * HISS, -np.roll(samples, 11) + 0.002 * HISS[::-1]
    np.testing.assert_array_equal(Recording(np.c_[first, second], 16000).samples, first)
    np.testing.assert_array_equal(Recording(np.c_[second, first], 16000).samples, second)
    np.testing.assert_array_equal(Recording(np.c_[0 * first, first, second], 16000).samples, first)


def test_what_cannot_be_decided_names_the_channels_and_a_named_one_is_obeyed(write):
    man, woman = vowel(110), vowel(225, vowel="i")
    for channels in ([man.recording.samples, woman.recording.samples], [0 * TIME, 0.9 * man.flow + 0.001 * HISS]):
        path = write("a.wav", np.transpose(channels), subtype="DOUBLE")
        with pytest.raises(AudioError, match=r"a\.wav: .*channels 0 and 1"):
            Recording(path).read()
        np.testing.assert_array_equal(Recording(path, channel=1).samples, channels[1])


def test_every_span_of_a_long_file_comes_from_one_channel(write):
    microphone = np.r_[np.zeros(30 * 16000), vowel().recording.samples, np.zeros(30 * 16000)]
    path = write("a.wav", np.c_[0.1 * np.tile(HISS, 61), microphone], subtype="DOUBLE")
    assert not Recording(path, start=2, end=3).samples.any()
    np.testing.assert_array_equal(Recording(path, start=30, end=31).samples, vowel().recording.samples)
