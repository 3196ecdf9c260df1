"""The measures of visits in the long form that statistics take: a row for each take of each task."""

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from voicepath.audio.inputs import as_manifest, describe_rows
from voicepath.clinical.measures import CPPS, measure_names
from voicepath.clinical.measuring import INDICES, Panel, TaskMeasures, VisitMeasures, measure_each
from voicepath.clinical.table import INDEX_NAMES
from voicepath.clinical.takes import is_speech
from voicepath.clinical.visits import OF_A_SPAN, read_visits
from voicepath.datasets.tasks import SPEECH, VOWEL, Kind, parse_task, task_label, tasks_of, text_of, written_names
from voicepath.datasets.visits import visit_numbers, with_visits
from voicepath.errors import VoicepathWarning
from voicepath.features import Acoustic, Family, FeatureExtractor
from voicepath.features.catalog import is_feature

_STRAY_SHARE = 0.05  # of the visits
_ONE_NAME_SHARE = 0.9  # of the spans


class Measures(NamedTuple):
    """Rows of a manifest and their measures, both numbered from 0; and each visit's `path` and `problem`.

    `problems` has `failed` too, for a visit in which nothing was measured.
    """

    rows: pd.DataFrame
    table: pd.DataFrame
    problems: pd.DataFrame

    def by_visit(self) -> Measures:
        """A row for each task of each visit, with the values of `measure_visits`."""
        keys = [visit_numbers(self.rows), np.array(text_of(self.rows, "task"))]
        units = self.rows.groupby(keys, sort=False).ngroup()
        rows = self.rows[~units.duplicated()].reset_index(drop=True)
        return Measures(rows, self.table.groupby(units).mean().reset_index(drop=True), self.problems)


def is_table_of_visits(data: pd.DataFrame) -> bool:
    """Whether a manifest is what `measure_visits` gives, and so holds its measures already."""
    return "task" not in data and {*INDEX_NAMES, "problem"} <= {*data}


def with_a_row_for_each_file(data: pd.DataFrame) -> pd.DataFrame:
    """A manifest as it is, or a table of visits in the form in which its recordings can be counted."""
    if not is_table_of_visits(data) or "path" not in data:
        return data
    files = data.assign(path=data["path"].str.split(" + ", regex=False), task="visit")
    return files.explode("path", ignore_index=True)


def measure_takes(data: pd.DataFrame, features: Sequence[Family | str]) -> Measures:
    """Measure the visits of a manifest. The takes of a task have the visit's value as their mean.

    Vowels and speech are measured as `measure_visits` does, with AVQI and ABI where a visit has both. Any other task,
    such as a cough, is measured row by row.
    """
    rows = with_visits((as_manifest(data) if "path" in data else data).reset_index(drop=True))
    if is_table_of_visits(rows):
        return _of_table(rows, features)
    is_other = np.array([task.kind in (Kind.OTHER, Kind.GLIDE) for task in tasks_of(rows)], bool)
    is_other &= np.array(text_of(rows, "item")) != "glide"  # `segment` found it among the takes of a vowel
    parts = [] if is_other.all() else [_of_visits(rows[~is_other], features, is_alone=not is_other.any())]
    parts += [_of_rows(rows[is_other], features)] if is_other.any() else []
    return Measures(*(pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True)))


def _of_table(visits: pd.DataFrame, features: Sequence[Family | str]) -> Measures:
    """A table of visits with a row for each task, as its manifest would give. It has no single takes."""
    facts = visits.drop(columns=[*filter(is_feature, visits), "path"], errors="ignore")
    families = FeatureExtractor(features).families()
    tables = {INDICES: visits[list(INDEX_NAMES)]}
    for task in (name.removesuffix(f"_{CPPS}") for name in visits if name.endswith(f"_{CPPS}")):
        columns = {f"{task}_{name}": name for name in measure_names(families, of_speech=is_speech(task))}
        tables[_usual_name(task)] = visits.filter(columns).rename(columns=columns)
    table = pd.concat(tables, names=["task", "row"]).astype(float).dropna(how="all")
    tasks, rows = (table.index.get_level_values(name) for name in ("task", "row"))
    problems = _problems(visits, text_of(visits, "path"), text_of(visits, "problem"), ~visits.index.isin(rows))
    return Measures(facts.loc[rows].assign(task=tasks).reset_index(drop=True), table.reset_index(drop=True), problems)


def _of_rows(rows: pd.DataFrame, features: Sequence[Family | str]) -> Measures:
    table, problems = FeatureExtractor(features).extract(rows)
    facts = rows.drop(columns=list(OF_A_SPAN), errors="ignore").assign(task=written_names(rows), problem=problems)
    return Measures(facts, table, _problems(rows, describe_rows(rows)["path"], problems, table.isna().all(axis=1)))


def _of_visits(rows: pd.DataFrame, features: Sequence[Family | str], is_alone: bool) -> Measures:
    families = FeatureExtractor(features).families()
    pitch = next((family.pitch_settings() for family in families if isinstance(family, Acoustic)), Panel().pitch)
    measured = measure_each(read_visits(rows), Panel(families, families, pitch))
    names = _task_names(measured)
    units = [(each, task) for each in measured for task in names if each.of(task).takes]
    keys = pd.concat([each.visit.rows[:1] for each in measured])
    problems = _problems(
        keys,
        [each.visit.path for each in measured],
        [each.problem([task for task in each.tasks if task in names or task != INDICES]) for each in measured],
        [not any(task.takes for task in each.tasks.values()) for each in measured],
    )
    if not units:
        return Measures(rows[:0], pd.DataFrame(), problems)
    facts = pd.DataFrame([_facts(each, task) for each, task in units])
    facts = facts.astype({name: dtype for name, dtype in rows.dtypes.items() if dtype == "category" and name in facts})
    facts["problem"] = [each.problem([task]) for each, task in units]
    if len(names) > 1 or not is_alone or any(text_of(rows, "task")):
        facts["task"] = [names[task] for _, task in units]
    takes = [_takes(each.of(task), task) for each, task in units]
    table = pd.DataFrame([take for own in takes for take in own], dtype=float)
    return Measures(facts.loc[facts.index.repeat(list(map(len, takes)))], table, problems)


def _takes(task: TaskMeasures, name: str) -> list[dict[str, float]]:
    """Moved so that their mean is the visit's value, as it is not for joined speech or the longest phonation."""
    measures = INDEX_NAMES if name == INDICES else [measure for measure in task.values if measure != "seconds"]
    takes = np.array([[take.get(measure, np.nan) for measure in measures] for take in task.takes])
    counts = np.isfinite(takes).sum(axis=0)
    deviations = takes - np.nansum(takes, axis=0) / np.maximum(counts, 1)
    deviations[0, counts == 0] = 0
    return [dict(zip(measures, row, strict=True)) for row in deviations + [task.value(each) for each in measures]]


def _facts(measured: VisitMeasures, task: str) -> dict[str, object]:
    """What the rows of a task say, with the mean of a number in which they differ, such as each sentence's rating."""
    rows = measured.visit.rows.iloc[sorted({row for row, *_ in measured.of(task).spans})]
    facts: dict[str, object] = {}
    for name, cells in rows.drop(columns=list(OF_A_SPAN), errors="ignore").to_dict("list").items():
        known = [cell for cell in cells if not pd.isna(cell)] or [np.nan]
        is_number = all(isinstance(cell, int | float) for cell in known)
        facts[name] = np.mean(known) if is_number and len(set(known)) > 1 else known[0]
    return facts


def _task_names(measured: list[VisitMeasures]) -> dict[str, str]:
    """What to call each task: the manifest's own name, if it has one for that task alone.

    A task that only its sound has named, and that few visits have, is a stray and is left out.
    """
    spans: Counter[tuple[str, str]] = Counter()
    visits: Counter[str] = Counter()
    for each in measured:
        rows = each.visit.rows
        written = [""] * len(rows) if each.visit.is_segmented else written_names(rows).tolist()
        visits.update(task for task, own in each.tasks.items() if own.takes)
        spans.update(
            (task, written[row]) for task, own in each.tasks.items() for row, *_ in own.spans if task != INDICES
        )
    names = {}
    for task, n_visits in visits.items():
        own = Counter({name: n_spans for (found, name), n_spans in spans.items() if found == task})
        is_by_sound = all(not name or parse_task(name).name == VOWEL for name in own)
        if is_by_sound and n_visits < _STRAY_SHARE * len(measured) and task != INDICES:
            message = f"Left out what sounds like {task_label(task)}, which only {n_visits} of the visits have."
            warnings.warn(message, VoicepathWarning, stacklevel=2)
            continue
        usual, n_spans = next(iter(own.most_common()), ("", 0))
        so_named = sum(n for (_, name), n in spans.items() if name == usual)
        is_one_name = usual and n_spans >= _ONE_NAME_SHARE * max(own.total(), so_named)
        names[task] = usual if is_one_name else _usual_name(task)
    if len(names.keys() - {INDICES}) < 2:
        names.pop(INDICES, None)
    return names


def _usual_name(task: str) -> str:
    return task if task == INDICES else task_label(task) if task.endswith(SPEECH) else f"{VOWEL} {task_label(task)}"


def _problems(keys: pd.DataFrame, *columns: Sequence | pd.Series) -> pd.DataFrame:
    named = dict(zip(("path", "problem", "failed"), map(list, columns), strict=True))
    return keys.reindex(columns=["speaker", "visit"]).assign(**named)
