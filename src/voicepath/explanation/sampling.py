"""Shapley values of any model, by sampling the orders in which features take their own values."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from voicepath.explanation.contributions import Contributions

MOST_ORDERS, _FEWEST_STEPS = 16, 48
_CELLS, _CELLS_AT_ONCE = 12_000_000, 2_000_000  # of all the tables that a model is asked about, and of one


def sampled_shapley(
    predict: Callable[[np.ndarray], np.ndarray], X: np.ndarray, references: np.ndarray, names: np.ndarray
) -> Contributions:
    """Walk from a reference row to each row, one feature at a time, and give each the change that it makes.

    Each walk starts from the next reference, and each order is walked backwards too. In a table too wide for a step per
    feature, those that follow the outputs most closely get a step each, and the others share steps equally.
    """
    codes, features = pd.factorize(pd.Series(names, dtype=object))
    end = predict(X)
    affordable = _CELLS // X.size
    n_steps = min(len(features), max(affordable // 2, _FEWEST_STEPS))
    n_pairs = int(np.clip(affordable // (2 * n_steps), 1, MOST_ORDERS // 2))
    by_relevance = np.arange(len(features)) if n_steps == len(features) else _by_relevance(X, end, codes)
    random, parts = np.random.default_rng(0), np.zeros((len(X), len(features), end.shape[1]))
    origins = references[np.arange(2 * n_pairs) % len(references)]
    starts = predict(origins)
    for pair in range(n_pairs):
        steps = np.array([_draw_steps(by_relevance, n_steps, random) for _ in X])
        for walk, order in enumerate((steps, n_steps - 1 - steps), 2 * pair):
            between = _walk(predict, X, origins[walk], order[:, codes], n_steps)
            path = np.stack([np.broadcast_to(starts[walk], end.shape), *between, end], axis=1)
            changes = np.nan_to_num(np.diff(path, axis=1))
            changes /= np.array([np.bincount(row, minlength=n_steps) for row in order])[:, :, None]
            parts += np.take_along_axis(changes, order[:, :, None], axis=1)
    return Contributions.of_columns(features, parts / (2 * n_pairs), starts.mean(axis=0)).summing_to(end)


def normal_rows(n_features: int) -> np.ndarray:
    """References for standardised features. They come in opposite pairs, so the mean of each feature is 0.

    The mean itself would be a poor start: a row with every feature at its mean is far from any real one.
    """
    draws = np.random.default_rng(0).normal(size=(MOST_ORDERS // 2, n_features))
    return np.stack([draws, -draws], axis=1).reshape(MOST_ORDERS, n_features)


def _walk(
    predict: Callable[[np.ndarray], np.ndarray], X: np.ndarray, origin: np.ndarray, turns: np.ndarray, n_steps: int
) -> list[np.ndarray]:
    """The outputs after each step but the last. `turns` has the step at which each cell takes its own value."""
    outputs: list[np.ndarray] = []
    at_once = max(_CELLS_AT_ONCE // X.size, 1)
    for first in range(0, n_steps - 1, at_once):
        steps = np.arange(first, min(first + at_once, n_steps - 1))
        tables = np.where(turns <= steps[:, None, None], X, origin)
        outputs.extend(predict(tables.reshape(-1, X.shape[1])).reshape(len(steps), len(X), -1))
    return outputs


def _draw_steps(by_relevance: np.ndarray, n_steps: int, random: np.random.Generator) -> np.ndarray:
    """The step at which each feature takes its own value."""
    n_alone = n_steps * 3 // 4
    shared = n_alone + random.permutation(len(by_relevance) - n_alone) % (n_steps - n_alone)
    steps = np.empty(len(by_relevance), int)
    steps[by_relevance] = random.permutation(n_steps)[np.r_[np.arange(n_alone), shared]]
    return steps


def _by_relevance(X: np.ndarray, outputs: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The features, by their falling correlation with any output."""
    numbers = X if X.dtype.kind == "f" else pd.DataFrame(X).apply(pd.to_numeric, errors="coerce").to_numpy(float)
    strength = np.abs(unit_columns(numbers).T @ unit_columns(outputs)).max(axis=1)
    return np.argsort(-pd.Series(strength).groupby(codes).max().to_numpy(), kind="stable")


def unit_columns(values: np.ndarray) -> np.ndarray:
    """Columns whose products are their correlations. What is missing counts as the mean."""
    centred = np.nan_to_num(values - pd.DataFrame(values).mean().to_numpy())
    return centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
