"""Long visits joined from real vowels and phrases, whose spans are therefore known."""

import numpy as np

import voicepath as vp
from tests.references.corpora import centred, corpus
from voicepath.preprocessing import resample

RATE = 25000


def joined_visit(random, noise, n_parts=6):
    """A recording with pauses of 0.6 to 1.5 s over white noise of that SD, and its true spans."""
    parts, spans = [np.zeros(RATE // 2)], []
    for task in random.choice(["vowel", "speech"], n_parts):
        samples = resample(*centred(random.choice(corpus("a_n" if task == "vowel" else "phrase")["path"])), RATE)
        start = sum(map(len, parts)) / RATE
        spans.append((start, start + len(samples) / RATE, task))
        parts += [samples, np.zeros(round(random.uniform(0.6, 1.5) * RATE))]
    samples = np.concatenate(parts)
    return vp.Recording(samples + random.normal(0, noise, len(samples)), RATE), spans


def share_found(n_visits, noise, seed=0):
    """The share of true spans that get the right task and both ends within 50 ms."""
    random, hits = np.random.default_rng(seed), []
    for _ in range(n_visits):
        recording, truth = joined_visit(random, noise)
        found = vp.segment(recording)
        for start, end, task in truth:
            close = ((found["start"] - start).abs() <= 0.05) & ((found["end"] - end).abs() <= 0.05)
            hits.append((close & (found["task"] == task)).any())
    return np.mean(hits)
