"""The AUC of each patient against controls of their own sex and age."""

import numpy as np
import pandas as pd

from voicepath.audio.signals import blocks
from voicepath.compiling import njit
from voicepath.datasets.matching import MATCH_WITHIN_YEARS
from voicepath.targets.class_metrics import ClassOutcomes
from voicepath.targets.resampling import Estimate, ratio

_DRAWS_AT_ONCE = 64


def matched_auc(outcomes: ClassOutcomes, age: np.ndarray, sex: np.ndarray) -> tuple[Estimate, int]:
    """The AUC of each patient against controls of the same sex within 5 years, and how many patients have any."""
    weights, sex = outcomes.weights(), pd.factorize(sex)[0]
    by_age = np.argsort(age, kind="stable")
    repeats, matched = [], np.zeros(len(age), bool)
    for scores, scored in zip(outcomes.scores, outcomes.scored, strict=True):
        total, count = np.zeros((2, len(weights)))
        for own_sex in range(sex.max() + 1):
            rows = by_age[(scored & (sex == own_sex) & np.isfinite(age))[by_age]]
            patients, controls = rows[outcomes.is_patient[rows]], rows[~outcomes.is_patient[rows]]
            first = np.searchsorted(age[controls], age[patients] - MATCH_WITHIN_YEARS - 1e-9)
            stop = np.searchsorted(age[controls], age[patients] + MATCH_WITHIN_YEARS + 1e-9, "right")
            matched[patients] |= stop > first
            for draws in blocks(len(weights), _DRAWS_AT_ONCE):
                own, theirs = (np.ascontiguousarray(weights[draws][:, side].T) for side in (patients, controls))
                rivals, beaten = _contests(scores[patients], scores[controls], theirs, first, stop)
                total[draws] += np.nansum(own * ratio(beaten, rivals), axis=0)
                count[draws] += (own * (rivals > 0)).sum(axis=0)
        repeats.append(ratio(total, count))
    return outcomes.interval(np.mean(repeats, axis=0)), int(matched.sum())


def _contests(
    scores: np.ndarray, control_scores: np.ndarray, weights: np.ndarray, first: np.ndarray, stop: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each patient and draw: the weight of the controls from `first` to `stop`, and of those that score lower."""
    running = np.pad(np.cumsum(weights, axis=0, dtype=float), ((1, 0), (0, 0)))
    ordered = np.sort(control_scores)
    below, up_to = np.searchsorted(ordered, scores), np.searchsorted(ordered, scores, "right")
    beaten = np.zeros((len(scores), weights.shape[1]))
    tree = np.zeros((len(ordered) + 1, weights.shape[1]), np.float32)
    _count_beaten(np.searchsorted(ordered, control_scores), weights, first, stop, below, up_to, tree, beaten)
    return running[stop] - running[first], beaten


@njit(cache=True)
def _count_beaten(
    ranks: np.ndarray,
    weights: np.ndarray,
    first: np.ndarray,
    stop: np.ndarray,
    below: np.ndarray,
    up_to: np.ndarray,
    tree: np.ndarray,
    beaten: np.ndarray,
) -> None:
    """Go through the patients by age. A Fenwick tree holds the controls of their age by rank; a tie counts half."""
    n_entered = n_left = 0
    for patient in range(len(first)):
        while n_entered < stop[patient] or n_left < first[patient]:
            if n_entered < stop[patient]:
                control, sign = n_entered, np.float32(1)
                n_entered += 1
            else:
                control, sign = n_left, np.float32(-1)
                n_left += 1
            node = ranks[control] + 1
            while node < len(tree):
                for draw in range(tree.shape[1]):
                    tree[node, draw] += sign * weights[control, draw]
                node += node & -node
        for node in (below[patient], up_to[patient]):
            while node > 0:
                for draw in range(tree.shape[1]):
                    beaten[patient, draw] += 0.5 * tree[node, draw]
                node -= node & -node
