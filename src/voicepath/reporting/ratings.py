"""Plots of held-out ratings."""

import numpy as np
from matplotlib.axes import Axes

from voicepath.evaluation.result import Result
from voicepath.reporting.style import GREY, axes, colour, literal, mark_synthetic, rating_label

_LIMITS_IN_SDS = 1.96


def plot_ratings(result: Result, *, ax: Axes | None = None) -> Axes:
    """Each held-out rating of the first repeat against the true one, with the line on which they are equal.

    Parameters
    ----------
    result : Result
        From `evaluate`, with `target`.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> result = vp.evaluate(vp.make_regressor(features=["cpp"]), data, target="true_hnr", cv=2, repeats=1)
    >>> vp.reporting.plot_ratings(result).collections[0].get_offsets().shape
    (40, 2)
    """
    truth, predicted = _first_repeat(result)
    ax, name = axes(ax), rating_label(result.design.target.name)
    _scatter(ax, truth, predicted)
    ends = [min(truth.min(), predicted.min()), max(truth.max(), predicted.max())]
    ax.plot(ends, ends, color=GREY, linewidth=0.8)
    ax.set(xlabel=literal(f"True {name}", wrap=40), ylabel=literal(f"Predicted {name}", wrap=32))
    return mark_synthetic(ax, result.design.cohort.manifest)


def plot_bland_altman(result: Result, *, ax: Axes | None = None) -> Axes:
    """Each error of the first repeat against the mean of the two ratings, with the 95% limits of agreement.

    Parameters
    ----------
    result : Result
        From `evaluate`, with `target`.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> result = vp.evaluate(vp.make_regressor(features=["cpp"]), data, target="true_hnr", cv=2, repeats=1)
    >>> low, mean, high = (line.get_ydata()[0] for line in vp.reporting.plot_bland_altman(result).lines)
    >>> bool(low < 0 < high)
    True
    """
    truth, predicted = _first_repeat(result)
    ax, errors = axes(ax), predicted - truth
    _scatter(ax, (truth + predicted) / 2, errors)
    half_width = _LIMITS_IN_SDS * errors.std(ddof=min(len(errors) - 1, 1))
    for name, shift, style in (("-1.96 SD", -half_width, "--"), ("mean", 0, "-"), ("+1.96 SD", half_width, "--")):
        height = errors.mean() + shift
        ax.axhline(height, color=GREY, linewidth=0.8, linestyle=style)
        ax.text(1.01, height, f"{name}\n{height:.3g}", transform=ax.get_yaxis_transform(), va="center", fontsize=8)
    ax.set(xlabel=literal(f"Mean of predicted and true {rating_label(result.design.target.name)}", wrap=40))
    ax.set(ylabel="Predicted less true")
    return mark_synthetic(ax, result.design.cohort.manifest)


def _first_repeat(result: Result) -> tuple[np.ndarray, np.ndarray]:
    if result.classes is not None:
        raise ValueError("This plot is for ratings, and this study is of classes. See plot_roc.")
    scored = result.outcomes.scored[0]
    return result.outcomes.truth[scored], result.outcomes.predicted[0, scored]


def _scatter(ax: Axes, x: np.ndarray, y: np.ndarray) -> None:
    ax.scatter(x, y, 12, colour(0), alpha=0.55, linewidths=0, rasterized=len(x) > 2000)
