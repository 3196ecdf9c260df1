"""The statistics of a cohort as one page, with its tables and figures. The page names no speaker or file."""

import contextlib
import datetime
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from voicepath.clinical.measuring import INDICES
from voicepath.datasets.labels import is_synthetic
from voicepath.datasets.numeric import FarValueWarning, warn_of_far_values
from voicepath.datasets.order import timeline
from voicepath.datasets.ratings import is_higher
from voicepath.datasets.tasks import Kind, tasks_of, text_of
from voicepath.datasets.visits import count
from voicepath.errors import VoicepathWarning
from voicepath.evaluation.audit.finding import Finding, some
from voicepath.evaluation.audit.recordings import check_groups
from voicepath.features import Family
from voicepath.features.catalog import feature_label
from voicepath.reporting import measure_plots as plots
from voicepath.reporting.stats_prose import methods
from voicepath.reporting.style import embed, rating_label, template
from voicepath.screening.segmentation import name_no_task
from voicepath.stats.adjustment import with_covariates
from voicepath.stats.change import change, with_time_points
from voicepath.stats.correlation import correlate, ratings_in
from voicepath.stats.cutoffs import cutoffs
from voicepath.stats.groups import compare_groups, ordered_groups
from voicepath.stats.inputs import manifest_rows, rows_by_task
from voicepath.stats.participants import cohort_table, for_sharing
from voicepath.stats.univariate import FEWEST_SHOWN, FEWEST_TESTED
from voicepath.stats.visits import Measures, is_table_of_visits, measure_takes, with_a_row_for_each_file
from voicepath.versions import library_versions

TABLES = ("participants", "groups", "pairs", "cutoffs", "correlations", "change", "change-by-speaker")
LEADING = ("avqi", "abi", "cpp_cpps_db", "acoustic_hnr_db", "acoustic_jitter_local_pct", "acoustic_shimmer_local_pct")
_MOST_ROWS, _MOST_GROUPS, _MOST_PLOTTED = 15, 8, 4


class StatisticsReport:
    """Analyses of the visits in a manifest. After `measure`, each `add_` method adds tables and figures.

    `plotted` are the measures to draw. The default is the leading clinical ones or, without them, the strongest.
    """

    takes: Measures
    visits: Measures

    def __init__(self, data: pd.DataFrame, plotted: Sequence[str] = ()) -> None:
        self.data, self.plotted = manifest_rows(data, None), plotted
        self.tables: dict[str, pd.DataFrame] = {}
        self.figures: dict[str, Figure] = {}
        self._findings: list[Finding] = []
        self._sections: dict[str, list[dict[str, Any]]] = {}
        self._context: dict[str, Any] = {}

    def order_visits(self, label: str | None, visits: Sequence[str] | None) -> None:
        """Settle the order of the visits, before anything is measured."""
        with self._noting():
            self.data = with_time_points(self.data, label, visits)

    def read_numbers(self, target: str | None, adjust: Sequence[str] | None, *, adjusts: bool) -> None:
        """Read the rating and any covariates while a wrong cell can still be named by its row."""
        with self._noting(FarValueWarning):
            if target:
                self.data[target] = ratings_in(self.data, target)
                warn_of_far_values(self.data[target])
            if adjusts:
                self.data, _ = with_covariates(self.data, adjust, target or "")

    def measure(self, families: Sequence[Family]) -> pd.DataFrame:
        """Measure the visits, and give the `problems` of `Measures`."""
        with self._noting():
            self.takes = measure_takes(self.data, families)
        self.visits, problems = self.takes.by_visit(), self.takes.problems
        self._context["families"] = [family.name for family in families]
        self._context["segmented"] = not is_table_of_visits(self.data) and bool(name_no_task(self.data).any())
        if n_failed := problems["failed"].sum():
            self._note(f"{n_failed} of the visits could not be measured; problems.csv has the reasons.")
        notes = problems["problem"][~problems["failed"] & (problems["problem"] != "")]
        if len(notes):
            kinds = Counter(kind for note in notes for kind in _kinds_of_problem(note))
            listed = some(f"{kind} ({size})" for kind, size in kinds.most_common())
            self._note(
                f"A fault or a note in problems.csv goes with {len(notes)} of the visits that were kept: {listed}."
            )
        return problems

    def add_groups(self, label: str, positive: Any, negative: Any, adjust: Sequence[str] | None) -> None:
        """Who is in each group, how the groups differ and, if there are controls, the cut-offs."""
        sides = {"label": label, "positive": positive, "negative": negative}
        groups, controls = ordered_groups(self.data[label], positive, negative)
        if n_unlabelled := self.data[label].isna().sum():
            self._note(f"{n_unlabelled} rows have no {label}, and are in no group.")
        sizes = self.data.groupby(label, observed=True)["speaker"].nunique()
        if small := sizes.index[sizes < FEWEST_TESTED].tolist():
            self._note(
                f"With fewer than {FEWEST_TESTED} people, these groups get no test or effect size: {some(small)}."
            )
        self._analyse("groups", compare_groups, self.visits, adjust=adjust, **sides)
        if len(groups) > 2:
            self._analyse("pairs", compare_groups, self.visits, adjust=adjust, pairs=True, **sides)
        self._context |= {"label": label, "groups": groups, "is_wide": len(groups) > _MOST_GROUPS}
        self._add_section("groups", "p", partial(_plot_large_groups, label=label, controls=controls))
        self.tables["participants"] = cohort_table(
            with_a_row_for_each_file(self.data), ("age", "sex", "site", "device"), label=label
        )
        self._check(self.data[label], "groups")
        try:
            self._analyse("cutoffs", cutoffs, self.visits, **sides)
        except ValueError as error:
            self._note(f"There are no cut-offs. {error}")
        else:
            self._add_section("cutoffs", "auc", partial(plots.plot_cutoff, **sides))

    def add_correlations(self, target: str, adjust: Sequence[str] | None) -> None:
        """How the measures go with a rating."""
        self._analyse("correlations", correlate, self.visits, target=target, adjust=adjust)
        self._add_section("correlations", "p", partial(plots.plot_correlation, target=target), needs=target)
        self._context["target"] = rating_label(target)
        ratings = self.data[target].dropna()
        halves = pd.Series(np.where(is_higher(ratings.to_numpy()), "the higher half", "the lower half"), ratings.index)
        self._check(halves.reindex(self.data.index), "ratings")

    def add_change(self, label: str | None, visits: Sequence[str] | None) -> None:
        """How the measures changed over visits, on average and in each person."""
        self._analyse("change", change, self.takes, label=label, visits=visits)
        self._analyse("change-by-speaker", change, self.takes, label=label, visits=visits, per_speaker=True)
        followed = self.tables["change-by-speaker"].index.get_level_values("speaker")
        if n_others := self.data["speaker"].nunique() - followed.nunique():
            self._note(f"Left out {n_others} of the speakers, who lack the first visit or a later one.")
        self._add_section("change", "p", partial(plots.plot_change, label=label, visits=visits))
        with self._noting():
            self._check(timeline(self.data, label, visits).when, "visits")

    def add_formats(self, files_by_rate: dict[int, int], files_by_codec: dict[str, int]) -> None:
        """Notes on how the audio is stored."""
        if len(files_by_rate) > 1:
            rates = ", ".join(f"{size} files at {rate} Hz" for rate, size in files_by_rate.items())
            self._note(f"The sample rates are mixed, which moves the measures: {rates}.")
        if files_by_codec:
            self._note(f"{sum(files_by_codec.values())} files have a lossy codec, which moves the measures.")

    def findings(self) -> list[Finding]:
        """What a reader should know before the tables, each once, with the alarms first."""
        return sorted(dict.fromkeys(self._findings), key=lambda finding: not finding.alarm)

    def spreadsheets(self) -> dict[str, pd.DataFrame]:
        """The tables with their index as columns, and each feature's clinical name as `measure`."""
        sheets = {}
        for name, table in self.tables.items():
            sheet = table.rename_axis("characteristic") if name == "participants" else table
            sheets[name] = sheet = sheet.reset_index().rename(columns=str)
            if "feature" in sheet:
                sheet.insert(sheet.columns.get_loc("feature") + 1, "measure", sheet["feature"].map(feature_label))
        return sheets

    def to_html(self) -> str:
        """The page, which works offline and prints."""
        participants, counts = self.tables.get("participants"), count(with_a_row_for_each_file(self.data))
        about = self._context | {
            "synthetic": is_synthetic(self.data),
            "version": library_versions().get("voicepath", ""),
            "speech": any(task.kind is Kind.SPEECH for task in tasks_of(self.visits.rows)),
            "indices": INDICES in text_of(self.visits.rows, "task"),
        }
        return template("statistics.html").render(
            sections=self._sections,
            participants=None if participants is None else for_sharing(participants),
            findings=self.findings(),
            counts=counts,
            n_measures=self.visits.table.shape[1],
            methods=methods(counts, self.tables, about),
            fewest=FEWEST_SHOWN,
            date=datetime.date.today().isoformat(),
            **about,
        )

    def _note(self, text: str) -> None:
        self._findings.append(Finding("note", False, text))

    @contextlib.contextmanager
    def _noting(self, kind: type[Warning] = VoicepathWarning) -> Iterator[None]:
        """Turn warnings of exactly one kind into notes."""
        with warnings.catch_warnings(record=True, action="always", category=VoicepathWarning) as caught:
            yield
        for warning in (warning for warning in caught if warning.category is kind):
            self._note(str(warning.message))

    def _check(self, groups: pd.Series, noun: str) -> None:
        if is_table_of_visits(self.data):
            self._note("The measures were given as a table, so duplicates, rates and codecs are unchecked.")
            return
        found = check_groups(self.data, groups, noun)
        topics = {finding.topic for finding in self._findings}
        self._findings += [finding for finding in found if finding.topic != "duplicates" or finding.topic not in topics]

    def _analyse(self, name: str, analysis: Callable[..., pd.DataFrame], measures: Measures, **settings: Any) -> None:
        with self._noting():
            self.tables[name] = analysis(measures.rows, X=measures.table, **settings)

    def _add_section(self, name: str, strength: str, draw: Callable[..., Any], needs: str = "") -> None:
        """For each task, the rows that the page shows, and a figure for each measure that is plotted."""
        self._sections[name] = []
        rows_of_all = self.visits.rows.dropna(subset=needs or self._context.get("label", "speaker"))
        with warnings.catch_warnings(action="ignore", category=VoicepathWarning):  # the analysis has said it all
            for task, rows in rows_by_task(rows_of_all).items():
                table = self._shareable(name, task)
                ranked = table.sort_values(strength, ascending=strength == "p", kind="stable")
                strongest = list(dict.fromkeys(ranked["feature"][ranked[strength].notna() | (name == "change")]))
                plotted = [each for each in self.plotted or LEADING if each in strongest] or strongest[:_MOST_PLOTTED]
                shown = list(dict.fromkeys([*plotted, *strongest]))[: max(_MOST_ROWS, len(plotted))]
                pairs = self._shareable("pairs", task) if name == "groups" and "pairs" in self.tables else table[:0]
                self._sections[name].append(
                    {
                        "task": task,
                        "rows": _records(table.set_index("feature").loc[shown].reset_index()),
                        "pairs": _records(pairs[pairs["feature"].isin(plotted)]),
                        "figures": [self._draw(name, task, rows, feature, draw) for feature in plotted],
                    }
                )

    def _shareable(self, name: str, task: Any) -> pd.DataFrame:
        """A table's rows for one task, less those that rest on too few people for a page that is made for sharing."""
        table = _of_task(self.tables[name], task)
        if name == "pairs":
            counts = _of_task(self.tables["groups"], task).set_index("feature")
            sizes = [
                min(counts.loc[row.feature, [f"n_{row.group}", f"n_{row.reference}"]]) for row in table.itertuples()
            ]
            return table[np.array(sizes) >= FEWEST_SHOWN]
        if name == "groups":
            return table[
                (table.filter([f"n_{group}" for group in self._context["groups"]]) >= FEWEST_SHOWN).sum(axis=1) > 1
            ]
        return table[table.filter(["n_speakers", "n_patients", "n_controls"]).min(axis=1) >= FEWEST_SHOWN]

    def _draw(self, section: str, task: Any, rows: pd.DataFrame, feature: str, draw: Callable[..., Any]) -> dict:
        figure = plots.column_figure()
        draw(rows, self.visits.table.loc[rows.index, feature], ax=figure.add_subplot())
        words = [section, *re.findall(r"\w+", "" if task is None else str(task)[:40].casefold()), feature]
        name = "-".join(words)
        while name in self.figures:  # two tasks that differ only in case or punctuation
            name += "_"
        self.figures[name] = figure
        return {"source": embed(figure), "measure": feature_label(feature)}


def _kinds_of_problem(problem: str) -> list[str]:
    """The reasons of a visit, less their task and their details. One that could name a file is not shown."""
    kinds = (re.split(r" \(| at \d| from \d|\. ", reason.rpartition(": ")[2])[0] for reason in problem.split("; "))
    return list(dict.fromkeys("another reason" if re.search(r"\w\.[^\W\d]", kind) else kind for kind in kinds))


def _plot_large_groups(rows: pd.DataFrame, values: pd.Series, *, label: str, controls: list[Any], ax: Any) -> None:
    sizes = rows["speaker"].where(values.notna()).groupby(rows[label], observed=True).transform("nunique")
    rows = rows[sizes >= FEWEST_SHOWN]
    shown = [name for name in controls if (rows[label] == name).any()]
    is_all_controls = len(shown) == rows[label].nunique()
    plots.plot_groups(rows, values[rows.index], label=label, negative=None if is_all_controls else shown or None, ax=ax)


def _of_task(table: pd.DataFrame, task: Any) -> pd.DataFrame:
    table = table.reset_index()
    return table[table["task"] == task] if "task" in table else table


def _records(table: pd.DataFrame) -> list[dict[Any, Any]]:
    return table.assign(measure=table["feature"].map(feature_label)).to_dict("records")
