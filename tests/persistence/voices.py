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


def sentence(f0=120, hnr=20, sounds="aiuaiaua", seed=0):
    """Syllables that stand for speech: always the same ones, at the speaker's own pitch and noise."""
    random = np.random.RandomState(seed)
    parts = [1e-4 * random.standard_normal(RATE // 5)]
    for number, sound in enumerate(sounds):
        pitch = f0 * (1.15 - 0.04 * number)
        voiced = vowel(f0=pitch, vowel=sound, duration=0.18, jitter=1, hnr=hnr, random_state=seed)
        fricative = 0.01 * np.diff(random.standard_normal(RATE // 20))
        parts += [fricative, voiced * np.sqrt(np.hanning(len(voiced))), 1e-4 * random.standard_normal(RATE // 25)]
    return np.concatenate([*parts, parts[0]])


def visits(n_speakers=3, vowel_task="vowel", seed=100):
    """For each person: two takes of /a/, an /i/ and two sentences. Every other person is hoarse."""
    rows = []
    for person in range(n_speakers):
        f0, hnr, own_seed = 110 + 37 * person % 120, 26 - 12 * (person % 2) - person % 5, seed + 10 * person
        sounds = [
            (vowel_task, item, vowel(f0=f0, vowel=item, duration=0.6, jitter=12 / hnr, hnr=hnr, random_state=take))
            for take, item in enumerate("aai", own_seed)
        ]
        sounds += [("speech", f"sentence {take}", sentence(f0, hnr, seed=own_seed + take)) for take in (1, 2)]
        facts = {"speaker": f"synthetic {seed + person}", "visit": "1", "age": 30 + 7 * person % 40, "true_hnr": hnr}
        facts |= {"sex": ["female", "male"][person // 2 % 2], "label": ["healthy", "pathological"][person % 2]}
        rows += [{"path": Recording(audio, RATE), "task": task, "item": item, **facts} for task, item, audio in sounds]
    return pd.DataFrame(rows).assign(synthetic=True)


def format_2_inputs(name):
    """The manifest on which the format 2 model of that name was scored."""
    if name == "sentence":
        others = [sentence(150, 22, seed=1), sentence(200, 10, seed=2), sentence(sounds="uuuiiiuuuiii"), vowel(hnr=20)]
        return pd.DataFrame({"path": [Recording(samples, RATE) for samples in others]})
    if "tasks" not in name:
        return scored_voices()
    rows = visits(vowel_task="sustained" if name.startswith("sustained") else "vowel")
    return rows.drop(columns=["label", "true_hnr"])[:-2]  # the last person has no speech
