"""Synthetic visits: a sustained vowel, and syllables that stand for speech."""

from functools import cache

import numpy as np

import voicepath as vp
from voicepath.datasets import synthesize

RATE = 22050


@cache
def vowel(hnr=20, f0=130, seconds=1.2, sound="a", seed=0, rate=RATE):
    settings = {"jitter": 0.4, "shimmer": 2, "vowel": sound, "sample_rate": rate, "random_state": seed}
    return synthesize(f0=f0, hnr=hnr, duration=seconds, **settings).recording.samples


def pause(seconds=0.7, seed=0):
    return 1e-4 * np.random.RandomState(seed).standard_normal(round(seconds * RATE))


@cache
def speech(hnr=20, f0=130, seed=0):
    random, parts = np.random.RandomState(seed), []
    for number, sound in enumerate("aiuaiauaiu"):
        voiced = vowel(hnr, f0 * (1.1 - 0.02 * number), 0.18, sound, seed)
        fricative = 0.01 * np.diff(random.standard_normal(RATE // 20))
        parts += [fricative, voiced * np.sqrt(np.hanning(len(voiced))), pause(0.03, seed)]
    return np.concatenate(parts)


def recorded(*parts):
    """The parts in one recording, with a pause around each."""
    return vp.Recording(np.concatenate([pause(), *(each for part in parts for each in (part, pause()))]), RATE)


def whole_visit(hnr=20, f0=130, seed=0):
    return recorded(vowel(hnr, f0, seed=seed), speech(hnr, f0, seed))
