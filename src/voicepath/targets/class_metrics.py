"""Metrics of held-out classes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from voicepath.targets.resampling import ALARM_Z, Outcomes, ratio

ALARM_AUC = 0.6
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
OF_EACH_CLASS = {"recall": "Recall", "precision": "Precision", "auc": "AUC"}
"""With over two classes, each has these against the rest, under names such as "recall_of_polyp"."""


@dataclass(frozen=True)
class ClassOutcomes(Outcomes):
    """Held-out probabilities and decisions. `truth` and `decisions` are class numbers.

    `positive` marks the classes that count as a finding; it marks none if there is no negative class. With
    `names`, each class also gets its own metrics.
    """

    positive: np.ndarray
    random_state: int = 0
    names: tuple[str, ...] = ()

    @property
    def is_patient(self) -> np.ndarray:
        """Which rows belong to a positive class."""
        return self.positive[self.truth]

    @property
    def scores(self) -> np.ndarray:
        """The probability of any positive class, in shape (repeats, rows)."""
        return self.outputs @ self.positive.astype(float)

    @property
    def n_classes(self) -> int:
        return len(self.positive)

    def degrees_of_freedom(self) -> float:
        """Welch's. Every class counts the same in AUC and UAR, so a small one has most of their variance."""
        sizes = pd.Series(self.speakers).groupby(self.truth).nunique().clip(lower=2).to_numpy()
        welch = np.sum(1 / sizes) ** 2 / np.sum(1 / (sizes**2 * (sizes - 1)))
        return min(float(welch), super().degrees_of_freedom())

    def auc_draws(self, classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The AUC of the marked classes against the rest, averaged over repeats."""
        truth, scores = classes[self.truth], self.outputs @ classes.astype(float)
        return np.mean(
            [auc(*roc(truth[kept], s[kept], weights[:, kept])) for s, kept in zip(scores, self.scored, strict=True)],
            axis=0,
        )

    def confusion(self) -> np.ndarray:
        """Counts of true class (rows) by decision (columns), averaged over repeats."""
        cells = (self.truth * self.n_classes + self.decisions)[self.scored]
        return np.bincount(cells, minlength=self.n_classes**2).reshape(self.n_classes, -1) / len(self.decisions)

    def prevalence(self) -> float:
        """The share of the scored decisions that are truly positive."""
        return self.chance()["ppv"]

    def chance(self) -> dict[str, float]:
        """What guessing each class equally often would score; for accuracy, always guessing the largest class."""
        counts = self.confusion().sum(axis=1)
        confusion = np.repeat(counts[None, :, None], self.n_classes, axis=2)
        guessed = _decision_metrics(confusion, self.positive) | _of_each_class(confusion, self.names)
        best_guess = {"accuracy": float(counts.max() / counts.sum()), "auc": 0.5, "eer": 0.5}
        best_guess |= {f"auc_of_{name}": 0.5 for name in self.names}
        return {name: float(values[0]) for name, values in guessed.items()} | best_guess

    def as_confound(self) -> dict[str, float | bool]:
        once, classes = np.ones((1, len(self.truth))), np.eye(self.n_classes, dtype=bool)
        alarm = False
        for marked in classes:
            inside, outside = (len(set(self.speakers[side])) for side in (marked[self.truth], ~marked[self.truth]))
            error = np.sqrt((inside + outside + 1) / (12 * max(inside * outside, 1)))
            alarm |= self.auc_draws(marked, once)[0] >= max(ALARM_AUC, min(0.5 + ALARM_Z * error, 0.95))
        weights = self.weights()
        sides = [self.positive] if self.n_classes == 2 else classes[np.unique(self.truth)]
        area, low, high = self.interval(np.mean([self.auc_draws(side, weights) for side in sides], axis=0))
        return {"uar": self.point()["uar"], "auc": area, "auc_low": low, "auc_high": high, "alarm": bool(alarm)}

    def _of_repeat(self, repeat: int, rows: np.ndarray, weights: np.ndarray) -> dict[str, np.ndarray]:
        predictions = self.outputs[repeat, rows], self.decisions[repeat, rows]
        return _metrics(self.truth[rows], *predictions, self.positive, weights, self.names)


def roc(truth: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """False and true positive rates at each distinct score, from (0, 0), in shape (draws, points)."""
    order = np.argsort(-scores, kind="stable")
    last = np.flatnonzero(np.diff(scores[order], append=np.inf))
    rates = []
    for side in (~truth, truth):
        counts = np.pad(np.cumsum(weights[:, order] * side[order], axis=1)[:, last], ((0, 0), (1, 0))).astype(float)
        rates.append(ratio(counts, counts[:, -1:]))
    return rates[0], rates[1]


def auc(false: np.ndarray, true: np.ndarray) -> np.ndarray:
    """The area under each ROC curve; ties count half."""
    return np.trapezoid(true, false, axis=1) + 0 * (false + true)[:, 0]  # NaN with no rows, as with one class


def equal_error_rate(false: np.ndarray, true: np.ndarray) -> np.ndarray:
    """Where each ROC curve's two error rates meet."""
    gap, draw = false + true - 1, np.arange(len(false))
    after = (gap >= 0).argmax(axis=1)
    share = ratio(-gap[draw, after - 1], gap[draw, after] - gap[draw, after - 1])
    return false[draw, after - 1] + share * (false[draw, after] - false[draw, after - 1])


def _metrics(
    truth: np.ndarray,
    probabilities: np.ndarray,
    decisions: np.ndarray,
    positive: np.ndarray,
    weights: np.ndarray,
    names: tuple[str, ...],
) -> dict[str, np.ndarray]:
    n_classes = len(positive)
    cells = np.eye(n_classes**2, dtype=weights.dtype)[truth * n_classes + decisions]
    confusion = (weights @ cells).astype(float).reshape(-1, n_classes, n_classes)
    metrics = _decision_metrics(confusion, positive) | _of_each_class(confusion, names)
    present = np.unique(truth) if len(truth) else [0]
    classes = np.flatnonzero(positive) if n_classes == 2 else present
    curves = [roc(truth == k, probabilities[:, k], weights) for k in classes]
    areas = {k: auc(*curve) for k, curve in zip(classes, curves, strict=True)}
    metrics["auc"] = np.mean(list(areas.values()), axis=0)
    metrics |= {f"auc_of_{name}": areas.get(k, np.full(len(weights), np.nan)) for k, name in enumerate(names)}
    metrics["eer"] = np.mean([equal_error_rate(*curve) for curve in curves], axis=0)
    return metrics


def _of_each_class(confusion: np.ndarray, names: tuple[str, ...]) -> dict[str, np.ndarray]:
    """Recall, precision and macro F1, from counts in shape (draws, true, decided)."""
    if not names:
        return {}
    hits, sizes, decided = np.diagonal(confusion, axis1=1, axis2=2), confusion.sum(axis=2), confusion.sum(axis=1)
    is_present = sizes[0] > 0
    f1 = ratio(2 * hits, sizes + decided)[:, is_present]
    metrics = {"macro_f1": ratio(f1.sum(axis=1), is_present.sum())}
    for k, name in enumerate(names):
        metrics[f"recall_of_{name}"] = ratio(hits[:, k], sizes[:, k])
        metrics[f"precision_of_{name}"] = ratio(hits[:, k], decided[:, k])
    return metrics


def _decision_metrics(confusion: np.ndarray, positive: np.ndarray) -> dict[str, np.ndarray]:
    """From counts in shape (draws, true, decided). With no negative class, each class takes its turn as positive."""
    sizes, hits = confusion.sum(axis=2), np.diagonal(confusion, axis1=1, axis2=2)
    present = sizes[0] > 0
    sides = positive[None] if positive.any() else np.eye(len(positive), dtype=bool)[present]
    tp, fn, fp, tn = (np.einsum("dij,si,sj->ds", confusion, a, b) for a in (sides, ~sides) for b in (sides, ~sides))
    rates = {
        "uar": ratio(hits, sizes)[:, present] if present.sum() > 1 else np.full((len(hits), 1), np.nan),
        "accuracy": ratio(hits.sum(axis=1), sizes.sum(axis=1))[:, None],
        "sensitivity": ratio(tp, tp + fn),
        "specificity": ratio(tn, tn + fp),
        "ppv": ratio(tp, tp + fp),
        "npv": ratio(tn, tn + fn),
        "f1": ratio(2 * tp, 2 * tp + fp + fn),
    }
    metrics = {name: values.mean(axis=1) for name, values in rates.items()}
    return metrics | {"youden_j": metrics["sensitivity"] + metrics["specificity"] - 1}
