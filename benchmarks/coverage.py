"""How often the 95% intervals hold the truth, in a seeded simulation. Usage: python -m benchmarks.coverage

Scores are synthetic: normal, with a part that a speaker's recordings share, and 1.5 SDs between the classes.
"""

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import norm

from voicepath.evaluation import delong
from voicepath.evaluation.metrics.matched import matched_auc
from voicepath.targets.class_metrics import ClassOutcomes

GAP, TRIALS = 1.5, 1000
AUC, RECALL = norm.cdf(GAP / np.sqrt(2)), norm.cdf(GAP / 2)
TRUTH = dict.fromkeys(("uar", "accuracy", "sensitivity", "specificity", "ppv", "npv", "f1"), RECALL)
TRUTH |= {"youden_j": 2 * RECALL - 1, "auc": AUC, "eer": 1 - RECALL}


def trial(n_speakers, most_recordings, seed):
    random = np.random.default_rng(seed)
    speakers = np.repeat(np.arange(n_speakers), random.integers(1, most_recordings + 1, n_speakers))
    ill, age, sex = (
        values[speakers]
        for values in (
            random.random(n_speakers) < 0.5,
            random.uniform(20, 70, n_speakers),
            random.integers(2, size=n_speakers),
        )
    )
    first, second = (
        GAP * (ill - 0.5) + 0.8 * random.standard_normal(n_speakers)[speakers] + 0.6 * random.standard_normal(len(ill))
        for _ in range(2)
    )
    probabilities = np.c_[expit(-first), expit(first)][None]
    outcomes = ClassOutcomes(
        ill.astype(int), probabilities, probabilities.argmax(axis=2), speakers, np.array([False, True]), seed
    )
    estimates = {name: outcomes.estimate(name) for name in TRUTH} | {"matched_auc": matched_auc(outcomes, age, sex)[0]}
    covered = {name: each.low <= TRUTH.get(name, AUC) <= each.high for name, each in estimates.items()}
    return covered | {"delong": delong(ill, first, second, speakers).p >= 0.05}


if __name__ == "__main__":
    designs = {f"{n} speakers, 1 to {most} recordings": (n, most) for n, most in ((60, 3), (100, 1), (200, 3))}
    table = {
        name: pd.DataFrame([trial(*design, seed) for seed in range(TRIALS)]).mean() for name, design in designs.items()
    }
    print((100 * pd.DataFrame(table)).round(1).to_string())
