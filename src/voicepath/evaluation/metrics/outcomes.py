"""Metrics of held-out predictions, with intervals from resampling speakers.

Each takes weights in shape (draws, rows) and gives a value per draw, so that one piece of code makes the estimate
(a single row of ones) and its bootstrap.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from voicepath.audio.signals import blocks
from voicepath.datasets.matching import MATCH_WITHIN_YEARS

N_DRAWS = 1000
METRICS = {
    "uar": "UAR",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
    "youden_j": "Youden's J",
    "auc": "AUC",
    "eer": "EER",
}


class Estimate(NamedTuple):
    """A value and its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.2f} (95% CI {self.low:.2f} to {self.high:.2f})"


@dataclass(frozen=True)
class Outcomes:
    """Held-out predictions for a set of decisions, over repeats.

    `truth` and `decisions` are class numbers. `probabilities` has shape (repeats, rows, classes), and is NaN where a
    row was not scored. `positive` marks the classes that count as a finding; it marks none if there is no negative
    class.
    """

    truth: np.ndarray
    probabilities: np.ndarray
    decisions: np.ndarray
    speakers: np.ndarray
    positive: np.ndarray
    random_state: int = 0

    def subset(self, rows: np.ndarray) -> "Outcomes":
        """The outcomes of some rows."""
        picked = self.truth[rows], self.probabilities[:, rows], self.decisions[:, rows], self.speakers[rows]
        return Outcomes(*picked, self.positive, self.random_state)

    def with_probabilities(self, probabilities: np.ndarray) -> "Outcomes":
        """Another model's outcomes for the same rows. It is scored only where this one is."""
        masked = np.where(self.scored[..., None], probabilities, np.nan)
        return Outcomes(
            self.truth, masked, np.nan_to_num(masked).argmax(axis=2), self.speakers, self.positive, self.random_state
        )

    @property
    def scored(self) -> np.ndarray:
        """Which rows have a probability, in shape (repeats, rows)."""
        return ~np.isnan(self.probabilities).any(axis=2)

    @property
    def is_patient(self) -> np.ndarray:
        """Which rows belong to a positive class."""
        return self.positive[self.truth]

    @property
    def scores(self) -> np.ndarray:
        """The probability of any positive class, in shape (repeats, rows)."""
        return self.probabilities @ self.positive.astype(float)

    @property
    def n_classes(self) -> int:
        return len(self.positive)

    def weights(self, draws: int = N_DRAWS) -> np.ndarray:
        """A row of ones, then how often each row's speaker comes up in each draw. All repeats share the draws."""
        names, speaker = np.unique(self.speakers, return_inverse=True)
        shares = np.full(len(names), 1 / len(names))
        counts = np.random.default_rng(self.random_state).multinomial(len(names), shares, draws)
        return np.vstack([np.ones(len(names)), counts]).astype(np.float32)[:, speaker]

    @cached_property
    def draws(self) -> dict[str, np.ndarray]:
        """For each metric, its estimate followed by its bootstrap draws."""
        return self.metrics(self.weights())

    def metrics(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Every metric for each row of weights, averaged over repeats."""
        repeats = []
        for probabilities, decisions, scored in zip(self.probabilities, self.decisions, self.scored, strict=True):
            repeats.append(
                _metrics(
                    self.truth[scored], probabilities[scored], decisions[scored], self.positive, weights[:, scored]
                )
            )
        return {name: np.mean([repeat[name] for repeat in repeats], axis=0) for name in METRICS}

    def point(self) -> dict[str, float]:
        """The metrics, with no intervals."""
        return {name: float(values[0]) for name, values in self.metrics(np.ones((1, len(self.truth)))).items()}

    def interval(self, values: np.ndarray) -> Estimate:
        """From an estimate followed by its draws, less those that lack a class.

        Plain percentiles are too narrow with few speakers, so they are widened as Student's t is (Hesterberg 2015).
        """
        n = max(len(np.unique(self.speakers)), 2)
        tail = stats.norm.cdf(np.sqrt(n / (n - 1)) * stats.t.ppf(0.025, n - 1))
        draws = values[1:][np.isfinite(values[1:])]
        low, high = np.quantile(draws, [tail, 1 - tail]) if len(draws) else (np.nan, np.nan)
        return Estimate(float(values[0]), float(low), float(high))

    def estimate(self, metric: str) -> Estimate:
        """One metric with its interval."""
        return self.interval(self.draws[metric])

    def auc_draws(self, classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The AUC of the marked classes against the rest, averaged over repeats."""
        truth, scores = classes[self.truth], self.probabilities @ classes.astype(float)
        return np.mean(
            [auc(*roc(truth[kept], s[kept], weights[:, kept])) for s, kept in zip(scores, self.scored, strict=True)],
            axis=0,
        )

    def confusion(self) -> np.ndarray:
        """Counts of true class (rows) by decision (columns), averaged over repeats."""
        cells = (self.truth * self.n_classes + self.decisions)[self.scored]
        return np.bincount(cells, minlength=self.n_classes**2).reshape(self.n_classes, -1) / len(self.decisions)

    def chance(self) -> dict[str, float]:
        """What guessing each class equally often would score; for accuracy, always guessing the largest class."""
        counts = self.confusion().sum(axis=1)
        guessed = _decision_metrics(np.repeat(counts[None, :, None], self.n_classes, axis=2), self.positive)
        best_guess = {"accuracy": float(counts.max() / counts.sum()), "auc": 0.5, "eer": 0.5}
        return {name: float(values[0]) for name, values in guessed.items()} | best_guess


def roc(truth: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates at each distinct score, from (0, 0), in shape (draws, points)."""
    order = np.argsort(-scores, kind="stable")
    last = np.flatnonzero(np.diff(scores[order], append=np.inf))
    rates = []
    for side in (~truth, truth):
        counts = np.pad(np.cumsum(weights[:, order] * side[order], axis=1)[:, last], ((0, 0), (1, 0))).astype(float)
        rates.append(_ratio(counts, counts[:, -1:]))
    return rates[0], rates[1]


def auc(false: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The area under each ROC curve; ties count half."""
    return np.trapezoid(true, false, axis=1) + 0 * (false + true)[:, 0]  # NaN with no rows, as with one class


def equal_error_rate(false: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Where each ROC curve's two error rates meet."""
    gap, draw = false + true - 1, np.arange(len(false))
    after = (gap >= 0).argmax(axis=1)
    share = _ratio(-gap[draw, after - 1], gap[draw, after] - gap[draw, after - 1])
    return false[draw, after - 1] + share * (false[draw, after] - false[draw, after - 1])


def matched_auc(outcomes: Outcomes, age: np.ndarray, sex: np.ndarray) -> tuple[Estimate, int]:
    """The AUC of each patient against controls of the same sex within 5 years, and how many patients have any."""
    weights, sex = outcomes.weights(), pd.factorize(sex)[0]
    repeats, matched = [], np.zeros(len(age), bool)
    for scores, scored in zip(outcomes.scores, outcomes.scored, strict=True):
        patients, controls = (
            np.flatnonzero(scored & (sex >= 0) & side) for side in (outcomes.is_patient, ~outcomes.is_patient)
        )
        total, count = np.zeros(len(weights)), np.zeros(len(weights))
        for block in blocks(len(patients), 1000):
            rows = patients[block]
            match = (np.abs(age[rows] - age[controls, None]) <= MATCH_WITHIN_YEARS + 1e-9) & (
                sex[rows] == sex[controls, None]
            )
            wins = match * (np.sign(scores[rows] - scores[controls, None]) + 1) / 2
            rivals, beaten = (weights[:, controls] @ table.astype(np.float32) for table in (match, wins))
            total += np.nansum(weights[:, rows] * _ratio(beaten, rivals), axis=1)
            count += (weights[:, rows] * (rivals > 0)).sum(axis=1)
            matched[rows] |= match.any(axis=0)
        repeats.append(_ratio(total, count))
    return outcomes.interval(np.mean(repeats, axis=0)), int(matched.sum())


def _metrics(
    truth: np.ndarray, probabilities: np.ndarray, decisions: np.ndarray, positive: np.ndarray, weights: np.ndarray
) -> dict[str, np.ndarray]:
    n_classes = len(positive)
    cells = np.eye(n_classes**2, dtype=weights.dtype)[truth * n_classes + decisions]
    metrics = _decision_metrics((weights @ cells).astype(float).reshape(-1, n_classes, n_classes), positive)
    present = np.unique(truth) if len(truth) else [0]
    classes = np.flatnonzero(positive) if n_classes == 2 else present
    curves = [roc(truth == k, probabilities[:, k], weights) for k in classes]
    metrics["auc"] = np.mean([auc(*curve) for curve in curves], axis=0)
    metrics["eer"] = np.mean([equal_error_rate(*curve) for curve in curves], axis=0)
    return metrics


def _decision_metrics(confusion: np.ndarray, positive: np.ndarray) -> dict[str, np.ndarray]:
    """From counts in shape (draws, true, decided). With no negative class, each class takes its turn as positive."""
    sizes, hits = confusion.sum(axis=2), np.diagonal(confusion, axis1=1, axis2=2)
    present = sizes[0] > 0
    sides = positive[None] if positive.any() else np.eye(len(positive), dtype=bool)[present]
    tp, fn, fp, tn = (np.einsum("dij,si,sj->ds", confusion, a, b) for a in (sides, ~sides) for b in (sides, ~sides))
    rates = {
        "uar": _ratio(hits, sizes)[:, present] if present.sum() > 1 else np.full((len(hits), 1), np.nan),
        "accuracy": _ratio(hits.sum(axis=1), sizes.sum(axis=1))[:, None],
        "sensitivity": _ratio(tp, tp + fn),
        "specificity": _ratio(tn, tn + fp),
        "ppv": _ratio(tp, tp + fp),
        "npv": _ratio(tn, tn + fn),
        "f1": _ratio(2 * tp, 2 * tp + fp + fn),
    }
    metrics = {name: values.mean(axis=1) for name, values in rates.items()}
    return metrics | {"youden_j": metrics["sensitivity"] + metrics["specificity"] - 1}


def _ratio(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return numerator / np.where(denominator > 0, denominator, np.nan)
