"""The result of a study."""

import html
import json
import re
import textwrap
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from voicepath.datasets.labels import is_synthetic
from voicepath.errors import check_choice, check_range
from voicepath.evaluation import importance, statistics
from voicepath.evaluation.audit import audit
from voicepath.evaluation.cohort import cohort_table
from voicepath.evaluation.design import Design
from voicepath.evaluation.findings import findings
from voicepath.evaluation.folds import HeldOut, Runner
from voicepath.evaluation.metrics import METRICS
from voicepath.files import PathLike, write_if_any, write_table, write_text
from voicepath.models.base import blank_unscored
from voicepath.models.fusion import decision_units
from voicepath.models.saving import library_versions
from voicepath.progress import progress

STUDY_FILES = ("report.html", "metrics.json", "predictions.csv", "findings.csv")
DISCLAIMER = "This is research software, not a diagnosis."


class PermutationTest(NamedTuple):
    """The real score, the scores on shuffled labels, and the share of those that are as high."""

    score: float
    shuffled: np.ndarray
    p: float


class Result:
    """Held-out predictions, their metrics, and the audit. `print(result)` gives the findings and the summary.

    Attributes:
        findings: The audit in plain sentences, alarms first.
        audit: The figures behind them: `confounds`, `subgroups`, `matched_auc` and `added_auc`.
        classes: The labels, in the order of the probabilities.
        positive: The positive class or classes, in words.
    """

    def __init__(self, design: Design, held_out: HeldOut, runner: Runner, notes: list[str]) -> None:
        self.design, self.held_out, self._runner = design, held_out, runner
        self.classes, self.positive = design.classes, design.positive_name
        self.outcomes = design.outcomes(held_out)
        if not self.outcomes.scored.any():
            raise ValueError(f"No test recording could be scored. The first problem: {held_out.problems.max()}.")
        self.audit = audit(design, self.outcomes, design.deciding_rows(held_out))
        self.findings = findings(design, held_out, self.outcomes, self.audit, notes)
        self._importances: dict[tuple[str, int], pd.DataFrame] = {}

    @cached_property
    def predictions(self) -> pd.DataFrame:
        """One row for each tested recording and repeat, in input order. Repeats and folds count from 1."""
        design, held = self.design, self.held_out
        tables = []
        for repeat, (probabilities, folds) in enumerate(zip(held.probabilities, held.folds, strict=True)):
            table = design.identifiers.assign(
                predicted=blank_unscored(self.classes[held.decisions[repeat]], probabilities),
                **{f"p_{label}": column for label, column in zip(self.classes, probabilities.T, strict=True)},
                problem=held.problems[repeat],
                label=self.classes[design.y],
                **design.rows[[name for name in ("speaker", "visit", "synthetic") if name in design.rows]],
                repeat=repeat + 1,
                fold=folds + 1,
            )
            tables.append(table[folds >= 0])
        return pd.concat(tables, ignore_index=True)

    @cached_property
    def features(self) -> pd.DataFrame:
        """The numeric features that the model saw, one row for each labelled recording."""
        return importance.feature_table(self._runner, self.held_out)

    @property
    def models(self) -> list[Any]:
        """The fitted model of each fold in the first repeat; none is kept if there are more than 10 folds."""
        return [model for model, _ in self.held_out.models]

    @property
    def prevalence(self) -> float:
        """The share of scored decisions that are truly positive, at which `summary` states PPV and NPV."""
        return self.outcomes.chance()["ppv"]

    def summary(self) -> pd.DataFrame:
        """Each metric with its 95% interval, beside chance and a model of age and sex alone on the same folds."""
        table = pd.DataFrame([self.outcomes.estimate(name) for name in METRICS], list(METRICS))
        table.columns = pd.Index(["estimate", "ci_low", "ci_high"])
        table["chance"] = pd.Series(self.outcomes.chance())
        table["age_sex"] = pd.Series(self.audit.baseline.point()) if self.audit.baseline else np.nan
        caption = (
            f"{'synthetic; ' * is_synthetic(self.design.rows)}positive: {self.positive}; prevalence "
            f"{self.prevalence:.0%}"
        )
        return table.rename_axis(index="metric", columns=caption)

    def confusion(self) -> pd.DataFrame:
        """Counts of true class by decision, averaged over repeats."""
        return pd.DataFrame(
            self.outcomes.confusion(), pd.Index(self.classes, name="true"), pd.Index(self.classes, name="predicted")
        )

    def calibration(self) -> dict[str, float]:
        """The Brier score and calibration slope, with the classes weighted equally."""
        return statistics.calibration(self.outcomes)

    def predictive_values(self, prevalence: float) -> pd.DataFrame:
        """PPV and NPV, with intervals, where that share of people is positive."""
        check_range("prevalence", prevalence, 1e-9, 1 - 1e-9)
        sensitivity, specificity = self.outcomes.draws["sensitivity"], self.outcomes.draws["specificity"]
        found, cleared = sensitivity * prevalence, specificity * (1 - prevalence)
        with np.errstate(invalid="ignore"):
            values = found / (found + 1 - prevalence - cleared), cleared / (cleared + prevalence - found)
        table = pd.DataFrame(map(self.outcomes.interval, values), ["ppv", "npv"]).set_axis(
            ["estimate", "ci_low", "ci_high"], axis=1
        )
        return table.assign(prevalence=prevalence)

    def cohort(self) -> pd.DataFrame:
        """Counts, age, sex and duration by class, with tests."""
        design = self.design
        rows = design.rows.assign(duration_s=design.quality["quality_duration_s"])
        named = self.classes[design.positive].tolist() or None
        return cohort_table(rows, ("age", "sex", "duration_s", "site", "device"), label=design.label, positive=named)

    def feature_statistics(self) -> pd.DataFrame:
        """Each feature's share of folds `selected`, `information_gain`, `effect_size`, `direction`, `p` and `q`."""
        table = importance.feature_statistics(self.design, self.held_out, self.features)
        return table.sort_values("information_gain", ascending=False, kind="stable")

    def importance(self, by: str = "feature", *, n_permutations: int = 2) -> pd.DataFrame:
        """What matters, by "feature", "family", or openSMILE's "descriptor", "descriptor_family" or "functional".

        `auc_drop` is the AUC lost on held-out folds when a group is shuffled between recordings. By feature, correlated
        features form a `group`, and share its drop. The columns of `feature_statistics` follow; for a larger group,
        `selected` is the mean number of its features that were, and the rest describe its best feature.
        """
        if (by, n_permutations) not in self._importances:
            found = importance.importance(self.design, self.held_out, self._runner, by, n_permutations)
            self._importances[by, n_permutations] = found
        return self._importances[by, n_permutations].copy()

    def permutation_test(self, n_permutations: int = 99, *, metric: str = "auc") -> PermutationTest:
        """Refit the first repeat on labels shuffled between speakers, or within each person in a paired design."""
        check_choice("metric", metric, [name for name in METRICS if name != "eer"])
        check_range("n_permutations", n_permutations, 1, 10**6, whole=True)
        design, random = self.design, np.random.default_rng(self.design.random_state)
        units = decision_units(design.rows)

        def scored(y: np.ndarray) -> float:
            return design.outcomes(self._runner.run(y, design.protocol.first_repeat_for(y)), y).point()[metric]

        trials = progress(range(n_permutations), "Shuffling labels", "trial")
        shuffled = np.array([scored(statistics.permute_labels(design.y, design.groups, random, units)) for _ in trials])
        real = scored(design.y)
        return PermutationTest(real, shuffled, float(1 + np.sum(shuffled >= real)) / (n_permutations + 1))

    def to_dict(self) -> dict[str, Any]:
        """What `metrics.json` holds: every number in the report, as plain data, with no speaker's name or path."""
        design, found = self.design, self.audit
        content = {
            "format": 1,
            "synthetic": is_synthetic(design.rows),
            "label": design.label,
            "classes": list(map(str, self.classes)),
            "positive": self.positive,
            "prevalence": self.prevalence,
            "protocol": design.protocol.description,
            "random_state": design.random_state,
            "n_recordings": len(design.rows),
            "n_unlabelled": len(design.unlabelled),
            "n_speakers": design.rows["speaker"].nunique(),
            "n_decisions": self.outcomes.scored.any(axis=0).sum(),
            "findings": [{"topic": each.topic, "alarm": each.alarm, "text": each.summary} for each in self.findings],
            "metrics": self.summary().to_dict("index"),
            "confusion": self.confusion().to_numpy().tolist(),
            "calibration": self.calibration(),
            "matched_auc": found.matched_auc
            and found.matched_auc._asdict() | {"matched_patients": found.matched_patients},
            "added_auc": found.added_auc and found.added_auc._asdict(),
            "confounds": found.confounds.to_dict("index"),
            "subgroups": found.subgroups.to_dict("records"),
            "n_duplicate_pairs": len(design.duplicates),
            "cohort": self.cohort().to_dict("index"),
            "importance": self.importance("family").to_dict("index")
            if self._runner.is_table or self.held_out.columns
            else {},
            "strongest_features": self.feature_statistics().head(15).to_dict("index"),
            "sample_rate": design.sample_rate,
            "recipe": _without_folders(design.recipe),
            "versions": library_versions(),
        }
        return _plain(content)

    def save(self, folder: PathLike) -> Path:
        """Write the study's files, and return the report's path.

        `report.html` and `metrics.json` name no speaker or file, and can be shared. `predictions.csv` does, and so does
        `findings.csv`, which is written if a finding is about particular speakers or files.
        """
        details = [(finding.topic, detail) for finding in self.findings for detail in finding.details]
        write_if_any(pd.DataFrame(details, columns=["finding", "about"]), Path(folder, "findings.csv"))
        write_table(self.predictions, Path(folder, "predictions.csv"))
        write_text(
            json.dumps(self.to_dict(), indent=1, ensure_ascii=False, allow_nan=False), Path(folder, "metrics.json")
        )
        write_text(self.to_html(), Path(folder, "report.html"))
        return Path(folder, "report.html")

    def to_html(self) -> str:
        """The report, as one page that needs no network."""
        from voicepath.reporting.study import render_study

        return render_study(self)

    def _repr_html_(self) -> str:
        page = html.escape(self.to_html())
        return f'<iframe srcdoc="{page}" title="voicepath study" style="width:100%;height:720px;border:0"></iframe>'

    def __repr__(self) -> str:
        lines = [
            textwrap.fill(
                f"{'!' if f.alarm else '-'} {f.text}",
                110,
                subsequent_indent="  ",
                break_long_words=False,
                break_on_hyphens=False,
            )
            for f in self.findings
        ]
        summary = self.summary()
        heading = f"{self.design.protocol.description.capitalize()}; {summary.columns.name}."
        table = summary.rename(index=METRICS).rename_axis(index=None, columns=None).dropna(axis=1, how="all")
        return "\n".join(
            ["Findings", *lines, "", heading, table.to_string(float_format="{:.3f}".format), "", DISCLAIMER]
        )


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _without_folders(value: Any) -> Any:
    """A recipe in which each absolute path, such as that of a pretrained network, is cut down to its last part."""
    if isinstance(value, dict):
        return {key: _without_folders(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_without_folders(item) for item in value]
    return (
        re.sub(r"""(?:^|(?<=['"]))(?:[A-Za-z]:|~)?[\\/][^'"]*[\\/]""", "", value) if isinstance(value, str) else value
    )
