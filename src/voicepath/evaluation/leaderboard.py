"""The result of a benchmark: its models in order, each tested against a baseline."""

import html
import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from voicepath.datasets.labels import is_synthetic
from voicepath.datasets.visits import decision_units
from voicepath.evaluation.audit.confounds import audit
from voicepath.evaluation.audit.findings import Finding, findings
from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import HeldOut
from voicepath.evaluation.grid.cells import Cell
from voicepath.evaluation.metrics.differences import corrected_for_choice, paired_difference, scored_by_both
from voicepath.evaluation.printing import finding_lines, wrapped
from voicepath.evaluation.record import as_plain_data
from voicepath.evaluation.result import DISCLAIMER
from voicepath.files import PathLike, write_table, write_text
from voicepath.models.describing import outline
from voicepath.models.voice_model import VoiceModel
from voicepath.ownership import check_replaceable
from voicepath.stats.univariate import holm
from voicepath.targets.base import LOWER_IS_BETTER
from voicepath.targets.resampling import Estimate
from voicepath.versions import library_versions

AGE_SEX = "age_sex"
BENCHMARK_FILES = ("report.html", "leaderboard.csv", "benchmark.json")


class Leaderboard(pd.DataFrame):
    """A row for each model, best first, under its `features`, `selector` and `classifier`.

    Each metric of `Result.summary` has a column, with its 95% interval as `_low` and `_high`. For auc and uar, or rmse
    and pearson, `auc_difference` is the model's less the baseline's, with its interval; `p_auc` tests it as `compare`
    does, and `p_auc_holm` corrects for the number of models. `n` counts the decisions that the model scored. A part of
    the table is a plain DataFrame.

    Attributes
    ----------
    metric : str
        What the models are ranked by.
    winner, baseline : tuple
        The names of their features, selector and classifier. The baseline may be "age_sex".
    corrected : Estimate
        The winner's score corrected for the choice, as `value`, `low` and `high`. This is the one to report.
    age_sex : dict
        The scores of age and sex alone on the same folds, each as `value`, `low` and `high`; empty if both are unknown.
    findings : list of Finding
        The audit of the study, in which "the model" is the winner.
    about : dict
        The design of the study, as plain data.
    """

    _metadata: ClassVar = ["metric", "winner", "baseline", "corrected", "age_sex", "findings", "about"]
    metric: str
    winner: Cell
    baseline: Cell | str
    corrected: Estimate
    age_sex: dict[str, Estimate]
    findings: list[Finding]
    about: dict[str, Any]

    def record(self) -> dict[str, Any]:
        """What `benchmark.json` holds: every number on the page, as plain data, with no speaker's name or path."""
        content = self.about | {
            "metric": self.metric,
            "winner": str(self.winner),
            "baseline": str(self.baseline),
            "corrected": self.corrected._asdict(),
            "age_sex": {name: score._asdict() for name, score in self.age_sex.items()},
            "findings": [{"topic": each.topic, "alarm": each.alarm, "text": each.summary} for each in self.findings],
            "leaderboard": self.reset_index().to_dict("records"),
        }
        return as_plain_data(content)

    def save(self, folder: PathLike) -> Path:
        """Write `report.html`, `leaderboard.csv` and `benchmark.json`, which can be shared. Return the page's path."""
        from voicepath.reporting.leaderboard import render_leaderboard

        page, table, record = (Path(folder, name) for name in BENCHMARK_FILES)
        check_replaceable([page, table, record])
        write_table(self.reset_index(), table)
        write_text(json.dumps(self.record(), indent=1, ensure_ascii=False, allow_nan=False), record)
        write_text(render_leaderboard(self), page)
        return page

    def _verdict(self) -> str:
        name, own = self.about["metrics"][self.metric], self.loc[self.winner, self.metric]
        text = (
            f"The best of {len(self)} models is {self.winner}, with {name} {own:.2f}. Corrected for that choice, it is "
            f"{self.corrected}."
        )
        if self.age_sex:
            text += f" Age and sex alone reach {self.age_sex[self.metric]}."
        return "Synthetic voices. " * self.about["synthetic"] + f"{text} Tests are against {self.baseline}."

    def _brief(self) -> pd.DataFrame:
        metric = self.metric
        others = [name for name in self.about["compared"] if name != metric]
        tests = [f"{metric}_difference", f"p_{metric}_holm"]
        return self.filter([metric, f"{metric}_low", f"{metric}_high", *others, *tests])

    def _shown_findings(self) -> list[Finding]:
        return [finding for finding in self.findings if finding.alarm or finding.topic == "unchanged"]

    def _repr_html_(self) -> str:
        alarms = ["Caution. " * finding.alarm + finding.summary for finding in self._shown_findings()]
        paragraphs = "".join(f"<p>{html.escape(text)}</p>" for text in [self._verdict(), *alarms])
        return paragraphs + self._brief().to_html(float_format="{:.3f}".format, na_rep="")

    def __repr__(self) -> str:
        table = self._brief().to_string(float_format="{:.3f}".format, na_rep="", sparsify=False)
        alarms = finding_lines(self._shown_findings())
        return "\n".join([table, "", wrapped(self._verdict()), *alarms, "", DISCLAIMER])


def rank(
    design: Design,
    grid: Mapping[Cell, VoiceModel],
    held_out: Mapping[Cell, HeldOut],
    metric: str,
    baseline: Cell | str,
) -> Leaderboard:
    """Score the cells, test them against the baseline, and audit the study once, with the winner as its model."""
    outcomes = {}
    for cell, held in held_out.items():
        outcomes[cell] = _by_decision(design, held, design.outcomes(held))
        if not outcomes[cell].scored.any():
            raise ValueError(f"{cell} could score no test recording. The first problem: {held.problems.max()}.")
    table = pd.DataFrame([_scores(design, each) for each in outcomes.values()])
    table.index = pd.MultiIndex.from_tuples(list(outcomes), names=Cell._fields)
    lowest_wins = metric in LOWER_IS_BETTER
    table = table.sort_values(metric, ascending=lowest_wins, kind="stable", key=lambda scores: scores.round(12))

    winner = Cell(*table.index[0])
    design, held = replace(design, model=grid[winner]), held_out[winner]
    best = design.outcomes(held)
    found = audit(design, best, design.deciding_rows(held))
    age_sex = found.baseline and _by_decision(design, held, found.baseline)
    reference = outcomes[baseline] if isinstance(baseline, Cell) else age_sex
    if reference is None:
        raise ValueError("No tested recording has an age or a sex, so those cannot be the baseline.")
    rows = [_tests(design, outcomes[cell], reference, held.refitted) for cell in table.index]
    tests = pd.DataFrame(rows, table.index)
    for name in design.target.compared:
        tests[f"p_{name}_holm"] = holm(tests[f"p_{name}"].to_numpy())

    board = Leaderboard(table.join(tests))
    board.metric, board.winner, board.baseline = metric, winner, baseline
    board.corrected = corrected_for_choice(list(outcomes.values()), metric, lowest_wins=lowest_wins)
    board.age_sex = {name: age_sex.estimate(name) for name in design.target.compared} if age_sex else {}
    notes = sorted({note for each in held_out.values() for note in each.notes})
    board.findings = [*_unequal(table["n"]), *findings(design, held, best, found, notes)]
    board.about = _describe(design, held, grid)
    return board


def _by_decision(design: Design, held_out: HeldOut, outcomes: Any) -> Any:
    """The outcomes in the same order for every cell. Which of a visit's rows stands for it can differ between them."""
    units = decision_units(design.cohort.manifest)[design.deciding_rows(held_out)]
    return outcomes.subset(np.argsort(units))


def _scores(design: Design, outcomes: Any) -> dict[str, float]:
    row = {"n": outcomes.scored.any(axis=0).sum()}
    for name in dict.fromkeys([*design.target.compared, *design.target.metrics]):
        row[name], row[f"{name}_low"], row[f"{name}_high"] = outcomes.estimate(name)
    return row


def _tests(design: Design, outcomes: Any, reference: Any, refitted: bool) -> dict[str, float]:
    pair, row = scored_by_both(outcomes, reference), {}
    for name in design.target.compared:
        difference, p = paired_difference(*pair, name, refitted=refitted)
        row[f"{name}_difference"], row[f"{name}_difference_low"], row[f"{name}_difference_high"] = difference
        row[f"p_{name}"] = np.nan if outcomes is reference else p
    return row


def _unequal(sizes: pd.Series) -> Iterator[Finding]:
    if sizes.nunique() > 1:
        text = (
            f"The models scored between {sizes.min()} and {sizes.max()} decisions, since some features could not be "
            "measured. Each is ranked on its own decisions, and tested on those that the baseline scored too."
        )
        yield Finding("unequal", True, text)


def _describe(design: Design, held_out: HeldOut, grid: Mapping[Cell, VoiceModel]) -> dict[str, Any]:
    target, rows = design.target, design.cohort.manifest
    chance = design.guessed(held_out).point()
    return {
        "format": 1,
        "synthetic": is_synthetic(rows),
        **target.identity(),
        "protocol": design.protocol.description,
        "random_state": design.random_state,
        **design.cohort.counts(),
        "grid": {axis: list(dict.fromkeys(getattr(cell, axis) for cell in grid)) for axis in Cell._fields},
        "adjust": outline(design.model)["adjust"] or None,
        "metrics": dict(target.metrics),
        "compared": target.compared,
        "chance": {name: chance[name] for name in target.compared},
        "date": design.date,
        "data_digest": design.data_digest,
        "versions": library_versions(),
    }
