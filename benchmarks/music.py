"""Fit the weights by which `other_source` tells music from a voice. Usage: python -m benchmarks.music FOLDER

The folder is as for `benchmarks.sources`, and what that sets aside is not used here.
"""

import sys

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.sources import other_sounds, voices
from voicepath.audio.signals import resample
from voicepath.screening.sources.partials import RATE_HZ
from voicepath.screening.sources.rules import excerpts, may_be_music, music_terms, source_by_rule
from voicepath.screening.sources.traits import measure_traits

MARGIN = 0.5  # in log odds, above the voice that is most like music
SINGING = "sung in tune"  # it is music too, so it counts for little in the fit and does not set the threshold


def traits_of(clips):
    """The group and the traits of each excerpt that is not set aside."""
    for clip in clips:
        if not clip.set_aside:
            found = map(measure_traits, excerpts(resample(clip.samples, clip.rate, RATE_HZ)))
            yield from ((clip.group, traits) for traits in found if traits)


def fit(music, voice):
    """The weights and the threshold. Music that a plainer rule catches is left out."""
    music = [(group, traits) for group, traits in music if may_be_music(traits) and not source_by_rule(traits)]
    voice = [(group, traits) for group, traits in voice if may_be_music(traits)]
    terms = pd.DataFrame([music_terms(traits) for _, traits in music + voice])
    is_music = np.arange(len(terms)) < len(music)
    is_sung = np.array([group == SINGING for group, _ in music + voice])
    model = LogisticRegression(C=30, solver="newton-cholesky").fit(terms, is_music, np.where(is_sung, 0.2, 1))
    weights = pd.Series(model.coef_[0], terms.columns).round(1)
    scores = (terms @ weights)[~is_music & ~is_sung]
    return weights.to_dict(), round(scores.max() + MARGIN, 1)


if __name__ == "__main__":
    music = (clip for clip in other_sounds(1, sys.argv[1]) if clip.group.startswith("music"))
    weights, threshold = fit(list(traits_of(music)), list(traits_of(voices(1))))
    print(f"MUSIC_WEIGHTS = {weights}\nMUSIC_THRESHOLD = {threshold}")
