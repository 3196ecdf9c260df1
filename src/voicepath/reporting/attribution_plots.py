"""Plots of what single features add to a study's scores. Each takes an `ax`, or makes one, and returns it."""

import textwrap
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import MaxNLocator

from voicepath.errors import check_range
from voicepath.evaluation.result import Result
from voicepath.features.catalog import feature_label
from voicepath.reporting.style import GREY, axes, colour, literal, mark_synthetic

_LOW_TO_HIGH = LinearSegmentedColormap.from_list("low to high", [colour(0), "#C8C8C8", colour(1)])
_LINE, _MOST_ON_TWO_LINES = 34, 10  # characters in a line of a name, and names that have room for a second
_BINS, _HALF_HEIGHT = 60, 0.38
_MARKERS = {"higher": "^", "lower": "v", "": "o"}


def plot_beeswarm(result: Result, *, top: int = 10, ax: Axes | None = None) -> Axes:
    """What the most important features add to each held-out score: a point for each decision, coloured by its value.

    The colour follows the value's rank, and is black where it is missing. If no class is positive, the score is the
    probability of each recording's true class.

    Parameters
    ----------
    result : Result
        From `evaluate`.
    top : int, default 10
        The most features to draw, in the order of `Result.importance`.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> table = pd.DataFrame({"hnr_db": data["true_hnr"], "f0_hz": data["true_f0"]})
    >>> result = vp.evaluate(vp.models.make_classifier("logistic"), data, X=table, cv=2, repeats=1)
    >>> vp.reporting.plot_beeswarm(result).get_yticklabels()[0].get_text()
    'hnr_db'
    """
    names, evidence = _used(result, top).index, result.explanation.evidence
    ax, columns = axes(ax), evidence.values.columns.get_indexer(names)
    parts = evidence.parts[:, columns]
    parts = parts[:, :, 0] if parts.shape[2] == 1 else np.einsum("rfs,rs->rf", parts, evidence.truth)
    values = evidence.values.iloc[:, columns]
    shades = ((values.rank() - 0.5) / values.count()).to_numpy()
    heights = np.arange(len(names)) + _offsets(parts)
    style = {"s": np.clip(1200 / len(parts), 2.5, 9), "linewidths": 0, "rasterized": parts.size > 3000}
    shading = {"cmap": _LOW_TO_HIGH.with_extremes(bad="black"), "vmin": 0, "vmax": 1, "plotnonfinite": True}
    points = ax.scatter(parts.ravel(), heights.ravel(), c=shades.ravel(), **style, **shading)
    bar = ax.figure.colorbar(points, ax=ax, aspect=40, pad=0.02, shrink=0.7)
    bar.set_ticks([0, 1], labels=["low", "high"], fontsize=7)
    bar.set_label("Value", fontsize=7, labelpad=-12)
    bar.outline.set_visible(False)
    return _finish(ax, result, names, result.design.target.words.attribution_axis)


def plot_ranking(result: Result, *, top: int = 10, ax: Axes | None = None) -> Axes:
    """The most important features with their 95% intervals, and the share of folds in which each is in the top ten.

    A triangle points up if higher values raise the score, and is filled if the feature is stable.

    Parameters
    ----------
    result : Result
        From `evaluate`.
    top : int, default 10
        The most features to draw. Those that no model used are left out.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> table = pd.DataFrame({"hnr_db": data["true_hnr"], "f0_hz": data["true_f0"]})
    >>> result = vp.evaluate(vp.models.make_classifier("logistic"), data, X=table, cv=2, repeats=1)
    >>> vp.reporting.plot_ranking(result).get_yticklabels()[0].get_text()
    'hnr_db'
    """
    table, ax = _used(result, top), axes(ax)
    for place, row in enumerate(table.itertuples()):
        ax.plot([row.ci_low, row.ci_high], [place, place], color=colour(0), linewidth=1.2)
        face = colour(0) if row.stable else "white"
        ax.plot(row.importance, place, _MARKERS[row.direction], color=colour(0), markerfacecolor=face)
    shares = ax.secondary_yaxis("right")
    shares.set_yticks(range(len(table)), [f"{share:.0%}" for share in table["top_ten"]], fontsize=7, color=GREY)
    shares.set_ylabel("Folds with it in the top ten", fontsize=7, color=GREY)
    shares.tick_params(length=0)
    shares.spines["right"].set_visible(False)
    return _finish(ax, result, table.index, result.design.target.words.importance_axis)


def _used(result: Result, top: int) -> pd.DataFrame:
    check_range("top", top, 1, 1000, whole=True)
    ranking = result.explanation.ranking
    return ranking[ranking["mean_abs"] > 0].head(top)


def _offsets(parts: np.ndarray) -> np.ndarray:
    """Points that fall in one narrow bin pile up to either side of their line."""
    offsets = np.zeros(parts.shape)
    for column, own in enumerate(parts.T):
        bins = np.round(own / (np.ptp(parts) or 1) * _BINS)
        place = pd.Series(bins).groupby(bins).cumcount().to_numpy()
        layer = (place + 1) // 2 * (-1) ** place
        offsets[:, column] = _HALF_HEIGHT * layer / max(np.abs(layer).max(), 3)
    return offsets


def _finish(ax: Axes, result: Result, names: pd.Index, words: str) -> Axes:
    n_lines = 2 if len(names) <= _MOST_ON_TWO_LINES else 1
    labels = [_label(name, n_lines) for name in names]
    ax.set_yticks(range(len(names)), labels, fontsize=min(7, 150 / max(len(names), 1)), linespacing=0.95)
    ax.set_ylim(max(len(names), 1) - 0.4, -0.6)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=0)
    ax.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    ax.tick_params(axis="x", labelsize=8)
    ax.set_xlabel(words, fontsize=9)
    return mark_synthetic(ax, result.design.cohort.manifest)


def _label(name: Any, n_lines: int) -> str:
    """A name that is too long loses its middle, since names often differ only at their ends."""
    words = feature_label(name)
    if n_lines > 1 and len(lines := textwrap.wrap(words, _LINE - 8, break_on_hyphens=False)) <= n_lines:
        return literal("\n".join(lines))
    room = n_lines * (_LINE - 4 * n_lines)
    if len(words) > room:
        words = f"{words[: room // 2 - 1]}…{words[-room // 2 :]}"
    return literal(words if n_lines == 1 else f"{words[: room // 2]}\n{words[room // 2 :]}")
