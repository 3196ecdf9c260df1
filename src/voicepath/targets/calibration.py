"""Calibration of probabilities, with the classes weighted equally."""

import numpy as np
from scipy import optimize
from scipy.special import log_softmax
from sklearn.utils.class_weight import compute_sample_weight

from voicepath.targets.class_metrics import ClassOutcomes


def fit_calibration(scores: np.ndarray, codes: np.ndarray, *, cautious: bool = True) -> tuple[float, np.ndarray]:
    """The slope and class offsets that turn scores into log probabilities for equally likely classes.

    If `cautious`, the slope stays positive, which keeps the ranking, and targets are softened as Platt's are.
    """
    n_classes, weights = scores.shape[1], compute_sample_weight("balanced", codes)[:, None] / len(codes)
    softening = (cautious / (np.bincount(codes)[codes] + n_classes))[:, None]
    targets = np.eye(n_classes)[codes] * (1 - n_classes * softening) + softening

    def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(parameters[0] * scores + parameters[1:], axis=1)
        error = weights * (np.exp(logs) - targets)
        return -np.sum(weights * targets * logs), np.r_[np.sum(error * scores), error.sum(axis=0)]

    bounds = [(0.01 if cautious else -100, 100)] + [(None, None)] * n_classes
    best = optimize.minimize(loss, np.r_[1.0, np.zeros(n_classes)], jac=True, bounds=bounds).x
    return float(best[0]), best[1:]


def log_probabilities(probabilities: np.ndarray) -> np.ndarray:
    """Logarithms that stay finite."""
    return np.log(np.maximum(probabilities, 1e-6))


def calibration(outcomes: ClassOutcomes) -> dict[str, float]:
    """The Brier score and calibration slope, with the classes weighted equally. A slope under 1 is overconfidence."""
    truth = np.broadcast_to(outcomes.truth, outcomes.scored.shape)[outcomes.scored]
    probabilities = outcomes.outputs[outcomes.scored]
    # The usual score for two classes.
    errors = np.square(probabilities - np.eye(outcomes.n_classes)[truth]).sum(axis=1) / 2
    present, codes = np.unique(truth, return_inverse=True)
    slope = fit_calibration(log_probabilities(probabilities[:, present]), codes, cautious=False)[0]
    return {"brier": float(np.average(errors, weights=compute_sample_weight("balanced", truth))), "slope": slope}
