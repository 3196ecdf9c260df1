"""The study report: one HTML file that works offline and prints."""

from typing import Any

import pandas as pd
import yaml
from matplotlib.figure import Figure

from voicepath.evaluation.result import DISCLAIMER, Result
from voicepath.reporting import plots, prose
from voicepath.reporting.attribution_plots import plot_beeswarm, plot_ranking
from voicepath.reporting.feature_plots import plot_distribution
from voicepath.reporting.ratings import plot_bland_altman, plot_ratings
from voicepath.reporting.robustness import plot_robustness
from voicepath.reporting.style import embed, mark_synthetic, template
from voicepath.stats.participants import for_sharing
from voicepath.stats.univariate import FEWEST_SHOWN


def render_study(result: Result, study: dict[str, Any]) -> str:
    """The report's HTML. Its numbers come from `study`, which is `result.to_dict()` and what `metrics.json` holds."""
    drawers = {"roc": plots.plot_roc, "confusion": plots.plot_confusion, "calibration": plots.plot_calibration}
    if result.classes is None:
        drawers = {"ratings": plot_ratings, "bland_altman": plot_bland_altman}
    drawers |= {"importance": plots.plot_importance} if study["importance"] else {}
    drawers |= {"ranking": plot_ranking, "beeswarm": plot_beeswarm} if study.get("important_features") else {}
    drawers |= {"robustness": plot_robustness} if study["robustness"] else {}
    figures, groups = {}, list(map(str, result.design.target.as_classes.classes))
    for name, draw in drawers.items():
        figure = Figure((4.4, 3.5), layout="constrained")
        draw(result, ax=figure.add_subplot())
        figures[name] = embed(figure)
    if strongest := list(study["strongest_features"])[:3]:
        figure = Figure((9.2, max(3.0, 0.6 * len(groups))), layout="constrained")
        columns = {str(name): name for name in result.features}
        labels = result.design.target.as_classes.labels[-len(result.features) :]
        speakers = result.design.cohort.rows["speaker"].to_numpy()[-len(result.features) :]
        for ax, name in zip(figure.subplots(1, len(strongest), squeeze=False)[0], strongest, strict=True):
            people = result.features[columns[name]].groupby([labels, speakers]).mean().dropna()
            people = people[people.groupby(level=0).transform("size") >= FEWEST_SHOWN]
            if people.empty:
                ax.set_axis_off()
                continue
            plot_distribution(people, people.index.get_level_values(0).to_numpy(), ax=ax)
            mark_synthetic(ax, result.design.cohort.rows)
        figures["distributions"] = embed(figure)
    return template("study.html").render(
        study=study,
        cohort=for_sharing(pd.DataFrame(study["cohort"].values(), list(study["cohort"]), dtype=object)).to_dict(
            "index"
        ),
        fewest=FEWEST_SHOWN,
        decided="visit" if "task" in result.design.cohort.rows else "recording",
        has_details=any(finding.details for finding in result.findings),
        figures=figures,
        target=result.design.target,
        groups=groups,
        methods=prose.methods(study),
        tripod=prose.tripod(study),
        settings=yaml.safe_dump(study["model"], sort_keys=False, default_flow_style=None, allow_unicode=True),
        disclaimer=DISCLAIMER,
    )
