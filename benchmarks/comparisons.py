"""The level of `compare`'s test, and the bias of a corrected winner, by simulation.

Usage: python -m benchmarks.comparisons [folds|classes|ratings [TRIALS]]

"folds" is cross-validation, and the others are one test set.
Each trial has eight equally good scorers. A false alarm is any of the 28 pairs under 0.05 after Holm's correction.
"""

import sys
from functools import partial
from itertools import combinations

import numpy as np
from scipy.special import expit

from voicepath import SpeakerKFold
from voicepath.evaluation.metrics.differences import corrected_for_choice, paired_difference
from voicepath.stats.univariate import holm
from voicepath.targets.class_metrics import ClassOutcomes
from voicepath.targets.rating_metrics import RatingOutcomes

COHORTS = [(10, 10, 1), (20, 20, 3), (10, 60, 1), (57, 151, 1)]  # controls, patients, and recordings of each


def scorers(random, controls, patients, takes, strength, count=8, ratings=False):
    speakers = np.repeat(np.arange(controls + patients), takes)
    y = random.normal(size=controls + patients)[speakers] if ratings else (speakers >= controls).astype(int)
    shared = random.normal(size=controls + patients)[speakers]
    for _ in range(count):
        own = 0.8 * random.normal(size=controls + patients)[speakers] + 0.6 * random.normal(size=len(y))
        score = strength * (y if ratings else y - 0.5) + 0.6 * shared + 0.8 * own
        if ratings:
            yield RatingOutcomes(y, np.stack([score] * 3, axis=-1)[None], np.zeros((1, len(y)), int), speakers)
        else:
            outputs = expit(np.column_stack([-score, score]))[None]
            yield ClassOutcomes(y, outputs, outputs.argmax(axis=2), speakers, np.array([False, True]))


def cross_validated(random, strength, repeats=3, count=8, size=80):
    """Nearest-mean classifiers, each of five features of its own, in five folds."""
    y, speakers = np.arange(size) % 2, np.arange(size)
    splits = list(SpeakerKFold(5, n_repeats=repeats).split(None, y, speakers))
    for _ in range(count):
        X, score = random.normal(size=(size, 5)) + strength * y[:, None], np.zeros((repeats, size))
        for number, (train, test) in enumerate(splits):
            healthy, ill = (X[train][y[train] == label].mean(axis=0) for label in (0, 1))
            score[number // 5, test] = (X[test] - (healthy + ill) / 2) @ (ill - healthy)
        outputs = expit(np.stack([-score, score], axis=-1))
        yield ClassOutcomes(y, outputs, outputs.argmax(axis=2), speakers, np.array([False, True]))


def report(name, draw_models, metrics, trials, refitted):
    p, scores = {metric: [] for metric in metrics}, []
    for _ in range(trials):
        models = list(draw_models())
        for metric, found in p.items():
            found.append([paired_difference(*pair, metric, refitted=refitted)[1] for pair in combinations(models, 2)])
        if refitted:
            own = [model.draws["auc"][0] for model in models]
            scores.append((np.mean(own), max(own), corrected_for_choice(models, "auc", lowest_wins=False).value))
    for metric, found in p.items():
        one, any_of_all = np.mean(np.array(found) < 0.05), np.mean([holm(row).min() < 0.05 for row in np.array(found)])
        print(f"{name}, {metric}: one pair {one:.3f}, any of 28 after Holm {any_of_all:.3f}", flush=True)
    if scores:
        print("  AUC of all {:.3f}, of the best {:.3f}, corrected {:.3f}".format(*np.mean(scores, axis=0)), flush=True)


if __name__ == "__main__":
    kind, trials = [*sys.argv[1:], *("folds", 200)[len(sys.argv) - 1 :]]
    random = np.random.default_rng(1)
    for strength in (0, 0.25, 0.6) if kind == "folds" else ():
        report(f"strength {strength}", partial(cross_validated, random, strength), ("auc", "uar"), int(trials), True)
    for cohort in COHORTS if kind != "folds" else ():
        draw = partial(scorers, random, *cohort, 1.2, ratings=kind == "ratings")
        report(cohort, draw, ("rmse", "pearson") if kind == "ratings" else ("auc", "uar"), int(trials), False)
