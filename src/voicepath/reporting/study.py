"""The study report: one HTML file that works offline and prints."""

from collections.abc import Callable
from typing import Any

import pandas as pd
import yaml
from matplotlib.figure import Figure

from voicepath.evaluation.record import optional
from voicepath.evaluation.result import DISCLAIMER, Result
from voicepath.reporting import plots, prose
from voicepath.reporting.attribution_plots import plot_beeswarm, plot_ranking
from voicepath.reporting.feature_plots import plot_distribution
from voicepath.reporting.ratings import plot_bland_altman, plot_ratings
from voicepath.reporting.robustness import plot_robustness
from voicepath.reporting.style import embed, mark_synthetic, template
from voicepath.stats.participants import for_sharing
from voicepath.stats.univariate import FEWEST_SHOWN
from voicepath.wording import listed

_DRAWERS: dict[str, Callable[..., Any]] = {
    "roc": plots.plot_roc,
    "confusion": plots.plot_confusion,
    "calibration": plots.plot_calibration,
    "ratings": plot_ratings,
    "bland_altman": plot_bland_altman,
    "importance": plots.plot_importance,
    "ranking": plot_ranking,
    "beeswarm": plot_beeswarm,
    "robustness": plot_robustness,
}


def render_study(result: Result, study: dict[str, Any]) -> str:
    """The report's HTML. Its numbers come from `study`, which is `result.to_dict()` and what `metrics.json` holds."""
    target, omitted = result.design.target, list(study["omitted"])
    names = list(target.figures)
    names += ["importance"] if study["importance"] else []
    names += ["ranking", "beeswarm"] if study["important_features"] else []
    names += ["robustness"] if study["robustness"] else []
    figures, groups = {}, list(map(str, target.as_classes.classes))
    for name in names:
        with optional(f"the {name} plot", omitted):
            figure = Figure((4.4, 3.5), layout="constrained")
            _DRAWERS[name](result, ax=figure.add_subplot())
            figures[name] = embed(figure)
    if strongest := list(study["strongest_features"])[:3]:
        with optional("the plot of distributions", omitted):
            figures["distributions"] = embed(_distributions(result, strongest))
    return template("study.html").render(
        study=study,
        cohort=for_sharing(pd.DataFrame(study["cohort"].values(), list(study["cohort"]), dtype=object)).to_dict(
            "index"
        ),
        fewest=FEWEST_SHOWN,
        decided="visit" if "task" in result.design.cohort.manifest else "recording",
        has_details=any(finding.details for finding in result.findings),
        figures=figures,
        target=target,
        omitted=listed(omitted),
        groups=groups,
        methods=prose.methods(study),
        tripod=prose.tripod(study),
        settings=yaml.safe_dump(study["model"], sort_keys=False, default_flow_style=None, allow_unicode=True),
        disclaimer=DISCLAIMER,
    )


def _distributions(result: Result, names: list[str]) -> Figure:
    """Each speaker's mean of these features, by class."""
    groups = result.design.target.as_classes
    figure = Figure((9.2, max(3.0, 0.6 * len(groups.classes))), layout="constrained")
    columns = {str(name): name for name in result.features}
    labels = groups.labels[-len(result.features) :]
    speakers = result.design.cohort.manifest["speaker"].to_numpy()[-len(result.features) :]
    for ax, name in zip(figure.subplots(1, len(names), squeeze=False)[0], names, strict=True):
        people = result.features[columns[name]].groupby([labels, speakers]).mean().dropna()
        people = people[people.groupby(level=0).transform("size") >= FEWEST_SHOWN]
        if people.empty:
            ax.set_axis_off()
            continue
        plot_distribution(people, people.index.get_level_values(0).to_numpy(), ax=ax)
        mark_synthetic(ax, result.design.cohort.manifest)
    return figure
