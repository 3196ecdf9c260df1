"""The synthetic voices whose scores are stored beside the model files. They must stay as they are."""

import numpy as np
import pandas as pd
from scipy import signal

from voicepath import Recording
from voicepath.datasets import synthesize

RATE = 16000


def vowel(**settings):
    return synthesize(tremor=1, **settings).recording.samples


def scored_voices():
    """Steady and rough vowels, pauses, syllables, voices outside 75-600 Hz, and one with no pitch."""
    random = np.random.RandomState(0)
    pause = 1e-4 * random.standard_normal(RATE // 2)
    syllables = [
        np.r_[vowel(f0=f0, vowel=sound, duration=0.25, jitter=1, hnr=20) * np.hanning(RATE // 4), pause[:800]]
        for f0, sound in ((130, "a"), (150, "i"), (120, "u"), (105, "a"))
    ]
    band = signal.butter(1, [700, 2500], "bandpass", fs=RATE)
    voices = {
        "steady": vowel(jitter=0.3, shimmer=2, hnr=30),
        "rough": vowel(f0=190, jitter=3, shimmer=10, hnr=10),
        "between pauses": np.r_[pause, vowel(f0=200, jitter=0.8, shimmer=4, hnr=22), pause],
        "syllables": np.concatenate([pause, *syllables, pause]),
        "high": vowel(f0=700, jitter=0.3, shimmer=2, hnr=25),
        "low": vowel(f0=60, jitter=0.8, shimmer=4, hnr=22),
        "whisper": signal.lfilter(*band, 0.1 * random.standard_normal(RATE)),
    }
    paths = [Recording(samples, RATE, name=name) for name, samples in voices.items()]
    return pd.DataFrame({"path": paths, "age": np.linspace(25, 70, 7), "sex": ["female", "male"] * 3 + [None]})


def inputs_for(name):
    """The manifest on which the model of that name was scored."""
    voices = scored_voices()
    return voices.assign(task=["a", "b"] * 3 + ["a"], speaker=list("1122334")) if name == "tasks" else voices
