"""Plots of one measure, with a mark for each person. A new figure is one journal column wide."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy import stats
from sklearn.metrics import roc_curve

from voicepath.datasets.order import timeline
from voicepath.features.catalog import feature_label
from voicepath.reporting.saving import COLUMN_MM, MM_PER_INCH
from voicepath.reporting.style import GREY, axes, colour, figures, legend_below, literal, mark_synthetic, rating_label
from voicepath.stats.change import with_time_points
from voicepath.stats.correlation import correlate, ratings_in
from voicepath.stats.cutoffs import cutoffs, patient_classes
from voicepath.stats.groups import ordered_groups
from voicepath.stats.inputs import aligned_table, in_one_group, manifest_rows, rows_by_task
from voicepath.stats.univariate import FEWEST_TESTED, paired_means

_POINTS = 8
_LINE_IN = 0.135  # the height of a line of labels


def plot_groups(
    data: pd.DataFrame, values: pd.Series, *, label: str = "label", negative: Any = None, ax: Axes | None = None
) -> Axes:
    """A measure in each group: the median and quartiles, over a point for each person.

    Parameters
    ----------
    data : DataFrame
        The manifest, with `speaker` and the rows of one task. People who are in several groups are left out, and so
        are groups of fewer than three.
    values : Series
        The measure, matched to `data` by its index. Its name gives that of the axis.
    label : str, default "label"
        The column that holds the groups.
    negative : label or list of labels, optional
        The controls, who come first. Not needed where they have a usual name, such as HC.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> table = vp.features.CPP().transform(data)
    >>> vp.reporting.plot_groups(data, table["cpp_cpps_db"]).get_xlabel()
    'CPPS (dB)'
    """
    rows, measure = _one_task(data, values, label)
    rows = in_one_group(rows, rows[label])
    groups, _ = ordered_groups(rows[label], negative=negative)
    by_group = {name: measure.groupby(rows["speaker"][rows[label] == name]).mean().dropna() for name in groups}
    groups = [name for name in groups if len(by_group[name]) >= FEWEST_TESTED]
    if not groups:
        raise ValueError(f"No group has {FEWEST_TESTED} people with {values.name}, so there is nothing to plot.")
    samples = [by_group[name] for name in groups]
    names = [f"{literal(name, wrap=18)}\nn = {len(sample)}" for name, sample in zip(groups, samples, strict=True)]
    n_lines = max(name.count("\n") for name in names) + 2
    ax, random = _column_axes(ax, 0.7 + len(groups) * n_lines * _LINE_IN), np.random.default_rng(0)
    for k, sample in enumerate(samples):
        ax.scatter(sample, k + random.uniform(-0.25, 0.25, len(sample)), 7, colour(k), alpha=0.6, linewidths=0)
    ax.boxplot(
        samples,
        positions=range(len(samples)),
        orientation="horizontal",
        widths=0.65,
        showfliers=False,
        showcaps=False,
        medianprops={"color": "black", "linewidth": 1.5},
        zorder=0.5,
    )
    ax.set_yticks(range(len(names)), names)
    ax.set_ylim(len(names) - 0.5, -0.5)
    ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    ax.set_xlabel(_measure_name(rows, values), fontsize=_POINTS)
    return mark_synthetic(ax, rows)


def plot_cutoff(
    data: pd.DataFrame,
    values: pd.Series,
    *,
    label: str = "label",
    positive: Any = None,
    negative: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """A measure's ROC curve over people, with the held-out sensitivity and specificity of its Youden cut-off.

    Parameters
    ----------
    data : DataFrame
        The manifest, with `speaker` and the rows of one task.
    values : Series
        The measure, matched to `data` by its index.
    label : str, default "label"
        The column that holds the classes.
    positive, negative : label or list of labels, optional
        The classes of patients, or those of controls, as in `cutoffs`.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> vp.reporting.plot_cutoff(data, data["true_hnr"]).get_ylabel()
    'Sensitivity'
    """
    rows, measure = _one_task(data, values, label)
    is_patient = rows[label].isin(patient_classes(rows[label], positive, negative))
    rows = in_one_group(rows, is_patient.where(rows[label].notna()))
    table = measure.to_frame("measure")
    found = cutoffs(rows, X=table, label=label, positive=positive, negative=negative).iloc[0]
    if not found["direction"]:
        raise ValueError(f"{values.name} has no cut-off: it does not vary, or too few people have it.")
    people = table.assign(is_patient=is_patient.astype(float)).groupby(rows["speaker"]).mean().dropna()
    sign, side = (1, "≥") if found["direction"] == "higher" else (-1, "≤")
    false_alarms, sensitivity, _ = roc_curve(people["is_patient"], sign * people["measure"])

    ax = _column_axes(ax, 3.7)
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.6, linestyle=":")
    auc = f"AUC {found['auc']:.2f} ({found['auc_low']:.2f} to {found['auc_high']:.2f})"
    ax.plot(false_alarms, sensitivity, color=colour(0), linewidth=1.2, label=f"{_measure_name(rows, values)}\n{auc}")
    x, y = 1 - found["specificity"], found["sensitivity"]
    x_limits = 1 - found["specificity_high"], 1 - found["specificity_low"]
    ax.plot(x_limits, [y, y], [x, x], [found["sensitivity_low"], found["sensitivity_high"]], color=colour(1), lw=0.8)
    ax.plot(x, y, "o", color=colour(1), markersize=4, label=f"{side} {figures(found['cutoff'])}, on held-out speakers")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    ax.set_xlabel("1 - specificity", fontsize=_POINTS)
    ax.set_ylabel("Sensitivity", fontsize=_POINTS)
    legend_below(ax)
    return mark_synthetic(ax, rows)


def plot_correlation(data: pd.DataFrame, values: pd.Series, *, target: str, ax: Axes | None = None) -> Axes:
    """A measure against a rating or a questionnaire, with a point for each person and Spearman's rho.

    Parameters
    ----------
    data : DataFrame
        The manifest, with `speaker` and the rows of one task.
    values : Series
        The measure, matched to `data` by its index. Its name gives that of the axis.
    target : str
        The column that holds the rating.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> table = vp.features.CPP().transform(data)
    >>> vp.reporting.plot_correlation(data, table["cpp_cpps_db"], target="true_hnr").get_ylabel()
    'CPPS (dB)'
    """
    rows, measure = _one_task(data, values, target)
    table = measure[rows.index].to_frame("measure")
    found = correlate(rows, X=table, target=target, adjust=[]).iloc[0]
    measures, ratings = paired_means(table, ratings_in(rows, target).to_numpy(), rows["speaker"].to_numpy())
    interval = f" ({found['ci_low']:.2f} to {found['ci_high']:.2f})" if np.isfinite(found["ci_low"]) else ""
    caption = f"Spearman's rho {found['rho']:.2f}{interval}, n = {found['n_speakers']}"
    ax = _column_axes(ax, 2.9)
    ax.scatter(ratings, measures, 9, colour(0), alpha=0.6, linewidths=0, label=caption)
    ax.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    ax.set_xlabel(literal(rating_label(target), wrap=40), fontsize=_POINTS)
    ax.set_ylabel(_measure_name(rows, values), fontsize=_POINTS)
    legend_below(ax, handlelength=0, markerscale=0)
    return mark_synthetic(ax, rows)


def plot_change(
    data: pd.DataFrame,
    values: pd.Series,
    *,
    label: str | None = None,
    visits: Sequence[Any] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A measure over visits: a line for each person, and the mean change with its 95% interval.

    The mean change is drawn from the mean at the first visit, so people who drop out do not move it. It needs three
    people.

    Parameters
    ----------
    data : DataFrame
        The manifest, with `speaker` and the rows of one task. Those without the first visit and another are left out.
    values : Series
        The measure, matched to `data` by its index. Its name gives that of the axis.
    label : str, optional
        The column that says when each recording was made, as in `change`.
    visits : list, optional
        Its values from first to last, where their order is not plain.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> visits = data.assign(speaker=np.arange(40) // 2, label=20 * ["post", "pre"])
    >>> [tick.get_text() for tick in vp.reporting.plot_change(visits, data["true_hnr"]).get_xticklabels()]
    ['pre', 'post']
    """
    rows, measure = _one_task(data, values, label)
    when, column = timeline(with_time_points(manifest_rows(data, label), label, visits), label, visits)
    people = measure.groupby([rows["speaker"], when], observed=False).mean().unstack()
    people = people[people.iloc[:, 0].notna() & (people.count(axis=1) > 1)]
    if people.empty:
        raise ValueError(f"No speaker has {values.name} at the first visit and at another.")
    changes, places = people.sub(people.iloc[:, 0], axis=0), np.arange(people.shape[1])

    ax = _column_axes(ax, 2.9)
    for k, own in enumerate(people.to_numpy()):
        known, name = np.isfinite(own), None if k else f"Each person (n = {len(people)})"
        ax.plot(places[known], own[known], ".-", color=GREY, alpha=0.45, linewidth=0.6, markersize=3, label=name)
    margin = stats.t.ppf(0.975, changes.count() - 1) * changes.sem()
    mean = people.iloc[:, 0].mean() + changes.mean()
    mean = mean.where(changes.count() >= FEWEST_TESTED)
    if mean.count() > 1:
        ax.errorbar(
            places, mean, margin, fmt="o-", color=colour(1), markersize=4, zorder=3, label="Mean change, 95% CI"
        )
    room = max(28 // len(places), 3)  # in characters
    step = -(-len(places) // 9)
    ax.set_xticks(places[::step], [literal(visit, wrap=room) for visit in people.columns[::step]])
    ax.set_xlim(-0.4, len(places) - 0.6)
    if all(isinstance(visit, int | float) for visit in people.columns.tolist()):
        ax.set_xlabel(
            "Visit" if column in (None, "label", "visit") else literal(f"Visit, by {column}"), fontsize=_POINTS
        )
    ax.set_ylabel(_measure_name(rows, values), fontsize=_POINTS)
    legend_below(ax, ncols=2, columnspacing=1, handlelength=1.2)
    return mark_synthetic(ax, rows)


def _one_task(data: pd.DataFrame, values: pd.Series, column: str | None) -> tuple[pd.DataFrame, pd.Series]:
    """The rows that have `column`, and every row's measure, both numbered from 0."""
    rows = manifest_rows(data, column).dropna(subset=column or "speaker")
    tasks = rows_by_task(rows)
    if len(tasks) > 1:
        raise ValueError(f"A plot shows one task, and data has {list(tasks)}. Keep the rows of one.")
    measure = aligned_table(values, data).iloc[:, 0].to_numpy(float, na_value=np.nan)
    return next(iter(tasks.values())), pd.Series(measure).where(np.isfinite(measure))


def _measure_name(rows: pd.DataFrame, values: pd.Series) -> str:
    (task,) = rows_by_task(rows)
    name = "Value" if values.name is None else values.name
    return literal(feature_label(name if task is None else (task, name)), wrap=32)


def column_figure() -> Figure:
    """An empty figure, unknown to pyplot, whose height the plot that is drawn in it sets."""
    return Figure((COLUMN_MM / MM_PER_INCH, 3), layout="constrained", gid="column")


def _column_axes(ax: Axes | None, height_in: float) -> Axes:
    is_ours = ax is None or ax.figure.get_gid() == "column"
    ax = axes(ax)
    if is_ours:
        ax.figure.set_size_inches(COLUMN_MM / MM_PER_INCH, height_in)
    ax.tick_params(labelsize=_POINTS)
    for axis in (ax.xaxis, ax.yaxis):
        axis.get_offset_text().set_fontsize(_POINTS)
    return ax
