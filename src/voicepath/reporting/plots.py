"""Plots of studies. Each takes an `ax`, or makes one, and returns it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from sklearn.utils.class_weight import compute_sample_weight

from voicepath.evaluation.result import Result
from voicepath.features.catalog import feature_label
from voicepath.features.naming import family_label
from voicepath.models.parts import parts_of
from voicepath.reporting.style import (
    GREY,
    axes,
    colour,
    fit_side_by_side,
    legend,
    legend_below,
    literal,
    mark_synthetic,
    marker,
)
from voicepath.targets.class_metrics import ClassOutcomes, roc

_GRID = np.linspace(0, 1, 101)
_MOST_WITH_COUNTS = 6  # classes, in a figure of one column


def plot_roc(result: Result | Mapping[str, Result], *, ax: Axes | None = None) -> Axes:
    """ROC curves, averaged over repeats, with 95% bands.

    Parameters
    ----------
    result : Result or dict
        One result, drawn beside age and sex, or with a curve for each of three classes or more; or results by name.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> result = vp.evaluate(vp.make_model(features=["cpp"]), data, cv=2, repeats=1)
    >>> vp.reporting.plot_roc(result).get_legend_handles_labels()[1]
    ['model, AUC ...', 'age and sex alone, AUC ...']
    """
    for each in result.values() if isinstance(result, Mapping) else [result]:
        each.confusion()  # refuses a study of ratings
    ax = axes(ax)
    if isinstance(result, Mapping):
        curves = {name: (each.outcomes, each.outcomes.positive) for name, each in result.items()}
    elif result.outcomes.n_classes > 2:
        curves = {str(name): (result.outcomes, result.classes == name) for name in result.classes}
    else:
        curves = {"model": (result.outcomes, result.outcomes.positive)}
        if result.audit.baseline is not None:
            curves["age and sex alone"] = result.audit.baseline, result.outcomes.positive
    for k, (name, (outcomes, marked)) in enumerate(curves.items()):
        true, area = _mean_roc(outcomes, marked), outcomes.auc_draws(marked, outcomes.weights(0))[0]
        if np.isfinite(area):
            style = ("-", "--", "-.", ":")[k % 4]
            ax.plot(
                np.r_[0, _GRID], np.r_[0, true[0]], style, color=colour(k), label=literal(f"{name}, AUC {area:.2f}")
            )
            ax.fill_between(
                _GRID, *np.nanpercentile(true[1:], [2.5, 97.5], axis=0), color=colour(k), alpha=0.15, linewidth=0
            )
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    ax.set(xlabel="1 - specificity", ylabel="Sensitivity", xlim=(-0.01, 1), ylim=(0, 1.01))
    if len(curves) > 2:
        legend_below(ax)
    else:
        legend(ax, loc="lower right")
    first = next(iter(result.values())) if isinstance(result, Mapping) else result
    return mark_synthetic(ax, first.design.cohort.manifest)


def _mean_roc(outcomes: ClassOutcomes, marked: np.ndarray) -> np.ndarray:
    weights, curves = outcomes.weights(200), []
    for probabilities, scored in zip(outcomes.outputs, outcomes.scored, strict=True):
        rates = roc(marked[outcomes.truth[scored]], probabilities[scored] @ marked, weights[:, scored])
        curves.append([np.interp(_GRID, false, true) for false, true in zip(*rates, strict=True)])
    return np.mean(curves, axis=0)


def plot_confusion(result: Result, *, ax: Axes | None = None) -> Axes:
    """The confusion matrix: the share of each true class, with the mean count over repeats.

    Parameters
    ----------
    result : Result
        From `evaluate`.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> result = vp.evaluate(vp.make_model(features=["cpp"]), data, cv=2, repeats=1)
    >>> ax = vp.reporting.plot_confusion(result)
    >>> ax.get_ylabel(), [label.get_text() for label in ax.get_yticklabels()]
    ('True class', ['healthy', 'pathological'])
    """
    ax, counts = axes(ax), result.confusion().to_numpy()
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(shares):
        text = f"{share:.0%}" + (f"\n({counts[row, column]:.0f})" if len(counts) <= _MOST_WITH_COUNTS else "")
        style = {"color": "white" if share > 0.55 else "black", "fontsize": min(9, 54 / len(counts))}
        ax.text(column, row, text, ha="center", va="center", **style)
    names = [literal(name, wrap=14) for name in result.classes]
    short = names
    if not fit_side_by_side(names):
        short = [str(number + 1) for number in range(len(names))]
        names = [literal(f"{name} ({number})", wrap=18) for number, name in zip(short, result.classes, strict=True)]
    ax.set_xticks(range(len(names)), short, fontsize=8)
    ax.set_yticks(range(len(names)), names, fontsize=8)
    ax.set(xlabel="Decision", ylabel="True class")
    return mark_synthetic(ax, result.design.cohort.manifest)


def plot_calibration(result: Result, *, ax: Axes | None = None) -> Axes:
    """Observed share against stated probability, in bins of equal size, with the classes weighted equally.

    Parameters
    ----------
    result : Result
        From `evaluate`. Of two classes the positive one is drawn, and of more, each.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> result = vp.evaluate(vp.make_model(features=["cpp"]), data, cv=2, repeats=1)
    >>> observed = vp.reporting.plot_calibration(result).lines[0].get_ydata()
    >>> bool(observed[0] < 0.5 < observed[-1])
    True
    """
    result.confusion()  # refuses a study of ratings
    ax, outcomes = axes(ax), result.outcomes
    truth = np.broadcast_to(outcomes.truth, outcomes.scored.shape)[outcomes.scored]
    probabilities, weights = outcomes.outputs[outcomes.scored], compute_sample_weight("balanced", truth)
    n_bins = int(np.clip(len(outcomes.truth) // 25, 3, 10))
    drawn = np.flatnonzero(outcomes.positive) if outcomes.n_classes == 2 else np.arange(outcomes.n_classes)
    for n, k in enumerate(drawn):
        bins = np.array_split(np.argsort(probabilities[:, k]), min(n_bins, len(truth)))
        stated, seen = (
            [np.average(values[b], weights=weights[b]) for b in bins] for values in (probabilities[:, k], truth == k)
        )
        ax.plot(stated, seen, marker=marker(n), color=colour(n), label=literal(result.classes[k]))
    ax.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
    ax.set(xlabel="Stated probability", ylabel="Observed share", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    legend_below(ax, ncols=2)
    return mark_synthetic(ax, result.design.cohort.manifest)


def plot_importance(result: Result, by: str = "family", *, top: int = 15, ax: Axes | None = None) -> Axes:
    """The AUC that is lost, or the RMSE gained, when each group of features is shuffled, with its SD over shuffles.

    Parameters
    ----------
    result : Result
        From `evaluate`.
    by : str, default "family"
        The grouping, as in `Result.importance`. For single features, `plot_ranking` says more.
    top : int, default 15
        The most bars to draw.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> table = pd.DataFrame({"hnr_db": data["true_hnr"], "f0_hz": data["true_f0"]})
    >>> result = vp.evaluate(vp.models.make_classifier("logistic"), data, X=table, cv=2, repeats=1)
    >>> ax = vp.reporting.plot_importance(result, by="feature", top=1)
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['hnr_db']
    """
    ax, table = axes(ax), result.importance(by)
    loss = result.design.target.loss
    table = table.sort_values(loss, ascending=False, kind="stable").head(top)[::-1]
    ax.barh(range(len(table)), table[loss], xerr=table[f"{loss}_sd"], color=colour(0), ecolor=GREY)
    ax.set_yticks(range(len(table)), [literal(_group_name(name, by)) for name in table.index], fontsize=8)
    ax.axvline(0, color=GREY, linewidth=0.8)
    ax.set_xlabel(f"{result.design.target.words.loss} when shuffled")
    return mark_synthetic(ax, result.design.cohort.manifest)


def plot_windows(windows: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Each class's probability, or the rating, along one recording.

    Parameters
    ----------
    windows : DataFrame
        One recording's rows from a model's `predict_windows`.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> model = vp.train(vp.make_model(features=["cpp"], windows=0.5), data[:10])
    >>> ax = vp.reporting.plot_windows(model.predict_windows(["voice.wav"]))
    >>> ax.lines[0].get_xdata().tolist()  # the middle of each window, in seconds
    [0.25, 0.5, 0.75]
    """
    if windows.index.nunique() > 1:
        raise ValueError("These windows are from several recordings. Choose one, as in windows.loc[[0]].")
    ax = axes(ax)
    for k, (name, column) in enumerate(windows.filter(regex="^p_|^predicted$").items()):
        style = {"marker": marker(k), "color": colour(k)}
        ax.plot((windows["start"] + windows["end"]) / 2, column, label=literal(name.removeprefix("p_")), **style)
    ax.set(xlabel="Time (s)", xlim=(0, windows["end"].max()))
    if "predicted" in windows:
        ax.set_ylabel("Predicted rating")
        return ax
    ax.set(ylabel="Probability", ylim=(-0.02, 1.02))
    legend_below(ax, ncols=2)
    return ax


def plot_learning_curve(model: Any, *, ax: Axes | None = None) -> Axes:
    """The training and validation loss by epoch, of the first neural head in a model.

    Parameters
    ----------
    model : estimator
        A fitted `NeuralClassifier`, or a fitted model that holds one, as from `make_model(classifier="dense")`.
    ax : Axes, optional
        Where to draw. The default is a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    Other classifiers have no epochs:

    >>> vp.reporting.plot_learning_curve(vp.train(vp.make_model(features=["cpp"]), data))
    Traceback (most recent call last):
        ...
    ValueError: This model has no fitted neural head.
    """
    heads = [part for part in parts_of(model) if hasattr(part, "history_")]
    if not heads:
        raise ValueError("This model has no fitted neural head.")
    ax = axes(ax)
    for k, (name, losses) in enumerate(heads[0].history_.items()):
        ax.plot(range(1, len(losses) + 1), losses, ("-", "--")[k], color=colour(k), label=name)
    ax.set(xlabel="Epoch", ylabel="Loss (nats)")
    legend(ax)
    return ax


def _group_name(name: str, by: str) -> str:
    return feature_label(name) if by == "feature" else family_label(name)
