"""Ranking features by how far their held-out attributions follow the truth.

The mean size of an attribution says what a model listens to, noise included. Its covariance with the truth says what
the model is right to listen to, and is 0 on average for a feature that tells nothing, so it can be tested.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats

from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import HeldOut
from voicepath.explanation.contributions import Contributions
from voicepath.explanation.sampling import unit_columns
from voicepath.targets.base import Target

TOP, STABLE_SHARE, STABLE_LEVEL = 10, 0.8, 0.01
_LEAST_TREND = 0.2


@dataclass(frozen=True)
class Evidence:
    """A row for each scored decision. `parts` is (rows, features, scores), and `scores` and `truth` (rows, scores).

    There is one score, unless no class is positive; each class then has its own, and the figures are their means.
    """

    rows: np.ndarray
    parts: np.ndarray
    scores: np.ndarray
    truth: np.ndarray
    values: pd.DataFrame
    speakers: np.ndarray
    folds: np.ndarray
    target: Target


def evidence_in(design: Design, held_out: HeldOut, contributions: Contributions) -> Evidence:
    """The first repeat's attributions beside the truth."""
    target, rows = design.target, design.deciding_rows(held_out)
    rows = rows[contributions.scored[rows]]
    counted, truth = target.scored_truth()
    return Evidence(
        rows=rows,
        parts=contributions.parts[rows] @ counted,
        scores=contributions.outputs[rows] @ counted,
        truth=truth[rows],
        values=contributions.values.iloc[rows].reset_index(drop=True),
        speakers=design.cohort.groups[rows],
        folds=held_out.folds[0, rows],
        target=target,
    )


def rank_features(evidence: Evidence) -> pd.DataFrame:
    """The first columns of `Result.importance`, most important first. NaN if all the tested rows have one truth."""
    n_rows, n_features, n_scores = evidence.parts.shape
    truth = evidence.truth - evidence.truth.mean(axis=0)
    variance = np.where(np.ptp(truth, axis=0) > 0, truth.var(axis=0), np.inf)
    weights = truth / evidence.target.importance_unit(variance) / n_rows / n_scores
    parts = evidence.parts - evidence.parts.mean(axis=0)
    terms = np.einsum("rfs,rs->rf", parts, weights)
    importance = terms.sum(axis=0) if weights.any() else np.full(n_features, np.nan)

    slopes = np.einsum("rfs,rs->fs", parts, truth) / n_rows / variance
    errors = _sums(np.einsum("rfs,rs->rf", parts - truth[:, None] * slopes, weights), evidence.speakers)
    freedom = max(len(errors) - 2, 1)
    half_width = stats.t.ppf(0.975, freedom) * np.linalg.norm(errors, axis=0) * np.sqrt(len(errors) / freedom)

    by_fold = _sums(terms, evidence.folds)
    top_ten = np.mean((stats.rankdata(-by_fold, "min", axis=1) <= TOP) & (by_fold > 0), axis=0)
    # Folds share training rows, so a chance difference in the cohort is learned by them all, and top_ten cannot tell it
    # from a real one. It is no larger held out than in the cohort, so the test is two-sided and over every feature.
    z = importance / np.maximum(np.linalg.norm(_sums(terms, evidence.speakers), axis=0), 1e-300)
    is_beyond_chance = z > stats.norm.isf(STABLE_LEVEL / 2 / max(n_features, 1))
    columns = {
        "importance": importance,
        "ci_low": importance - half_width,
        "ci_high": importance + half_width,
        "top_ten": top_ten,
        "stable": is_beyond_chance & (top_ten >= STABLE_SHARE),
        "direction": _directions(evidence),
        "mean_abs": np.abs(evidence.parts).mean(axis=(0, 2)),
    }
    table = pd.DataFrame(columns, evidence.values.columns.tolist()).rename_axis("feature")
    return table.iloc[np.lexsort((-table["mean_abs"], -importance, table["mean_abs"] == 0))]


def shuffling_losses(evidence: Evidence, n_permutations: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The mean and the SD of the AUC lost, or the RMSE gained, when one feature's attributions change rows."""
    random, scores = np.random.default_rng(seed), evidence.scores[:, None]
    shifts = (evidence.parts[random.permutation(len(scores))] - evidence.parts for _ in range(n_permutations))
    errors = partial(evidence.target.errors, truth=evidence.truth)
    losses = np.array([errors(scores + shift) for shift in shifts]) - errors(scores)
    losses[:, ~evidence.parts.any(axis=(0, 2))] = 0
    return losses.mean(axis=0), losses.std(axis=0)


def _directions(evidence: Evidence) -> np.ndarray:
    """Which values raise the score, by the correlation of their ranks with their attributions; "" if it is weak."""
    if evidence.parts.shape[2] > 1:
        return np.full(evidence.parts.shape[1], "")
    ranks = evidence.values.rank()
    trend = np.sum(unit_columns(ranks.to_numpy()) * unit_columns(evidence.parts[:, :, 0]), axis=0)
    return np.select([trend > _LEAST_TREND, trend < -_LEAST_TREND], ["higher", "lower"], "")


def _sums(terms: np.ndarray, groups: np.ndarray) -> np.ndarray:
    return pd.DataFrame(terms).groupby(groups).sum().to_numpy()
