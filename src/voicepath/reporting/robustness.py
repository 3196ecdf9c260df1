"""The plot of a study's scores in simulated clinics."""

import numpy as np
from matplotlib.axes import Axes

from voicepath.evaluation.result import Result
from voicepath.reporting.style import GREY, axes, colour, legend_below, mark_synthetic, marker

_SPACING = 0.22


def plot_robustness(result: Result, *, ax: Axes | None = None) -> Axes:
    """Held-out AUC, sensitivity and specificity, or a rating's errors, in each simulated clinic, with 95% intervals.

    Parameters
    ----------
    result : Result
        From `evaluate`, of a model of audio.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> result = vp.evaluate(vp.make_model(features=["cpp"]), data[:12], cv=2, repeats=1)
    >>> [label.get_text() for label in vp.reporting.plot_robustness(result).get_yticklabels()]
    ['clean', 'room', 'noise', 'microphone', 'codec', 'all together']
    """
    ax = axes(ax)
    table = result.robustness()
    target = result.design.target
    drawn = target.plotted
    places = np.arange(len(table))
    for number, metric in enumerate(drawn):
        heights = places + (number - 1) * _SPACING
        name = target.metrics[metric]
        ax.hlines(heights, table[f"{metric}_low"], table[f"{metric}_high"], colour(number), linewidth=1)
        ax.plot(table[metric], heights, marker(number), color=colour(number), markersize=4, label=name)
    ax.axvline(target.ranking_by_chance, color=GREY, linewidth=0.8)
    ax.set_yticks(places, table.index)
    ax.set(xlabel=target.words.performance, xlim=target.plotted_range, ylim=(len(table) - 0.5, -0.5))
    legend_below(ax, ncols=len(drawn), columnspacing=0.8, handletextpad=0.1)
    return mark_synthetic(ax, result.design.cohort.manifest)
