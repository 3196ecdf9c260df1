"""Fit the weights of `features/tasks.py`, less the set-aside speakers. Usage: python -m benchmarks.task_weights"""

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from tests.references.clips import CONDITIONS, analysed_clips, window
from tests.references.vowels import analysed_stand_ins
from voicepath.screening.articulation import Movement, envelope, movement

WINDOW_WEIGHT = 0.3
STAND_IN_WEIGHT = 0.35


def main():
    moving, vowels = [], []
    for condition in CONDITIONS:
        for clip, analysis in analysed_clips(condition):
            if clip.set_aside:
                continue
            moving.append((movement(analysis), clip.task == "speech", 1))
            moving.append((movement(analysis, *window(analysis, clip.Index)), clip.task == "speech", WINDOW_WEIGHT))
            if clip.task == "vowel":
                vowels.append((envelope(analysis), clip.item, 1))
    for condition in ("clean", "phone"):
        for clip, analysis in analysed_stand_ins(condition):
            if not clip.set_aside:
                vowels.append((envelope(analysis), clip.item, STAND_IN_WEIGHT))

    speech = fit(moving, C=10)
    print("_SPEECH_WEIGHTS =", Movement(*speech.coef_[0].round(2).tolist()))
    print("_SPEECH_OFFSET =", speech.intercept_[0].round(2))
    vowel = fit(vowels, C=0.05)
    weights = np.column_stack([vowel.intercept_, vowel.coef_]).round(3)
    print("_VOWEL_WEIGHTS =", dict(zip(vowel.classes_, map(tuple, weights.tolist()), strict=True)))


def fit(rows, C):
    table = pd.DataFrame(rows, columns=["terms", "truth", "weight"]).dropna()
    return LogisticRegression(C=C, max_iter=5000).fit(np.vstack(table["terms"]), table["truth"], table["weight"])


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
