"""From a manifest to the numbers that statistics are made of: its measures, task by task and person by person."""

import re
import warnings
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from voicepath.audio.inputs import describe_rows
from voicepath.clinical.table import warn_of_visit_problems
from voicepath.clinical.visits import OF_A_SPAN
from voicepath.datasets.headers import standard_name
from voicepath.datasets.keys import without_keys
from voicepath.datasets.speakers import speakers_of
from voicepath.datasets.tasks import text_of, written_names
from voicepath.errors import ManifestError, VoicepathWarning, check_choice
from voicepath.extraction.resources import using
from voicepath.features import Family
from voicepath.features.catalog import is_feature
from voicepath.files import PathLike
from voicepath.stats.visits import measure_takes

CLINICAL = ("acoustic", "cpp")
_TABLE_OF_VISITS = "A table from measure_visits has its own order of rows, so give it as data too."


def manifest_rows(data: pd.DataFrame, column: str | None) -> pd.DataFrame:
    """The manifest's rows, numbered from 0 and with `speaker` as text, once it is certain that they have `column`."""
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"data must be a manifest, as from read_manifest; got {type(data).__name__}.")
    if column is not None:
        try:
            check_choice("column", column, list(map(str, data.columns)))
        except ValueError as error:
            raise ManifestError(str(error)) from None
        if data[column].isna().all():
            raise ManifestError(f"The column {column!r} is empty.")
    return data.reset_index(drop=True).assign(speaker=speakers_of(data))


def measure_table(
    rows: pd.DataFrame,
    data: pd.DataFrame,
    features: Sequence[Family | str],
    X: pd.DataFrame | None,
    *,
    studied: Hashable,
    keep_columns: Sequence[str],
    n_jobs: int | None,
    memory: PathLike | None,
    by_take: bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The rows to analyse, and a column of floats for each measure under the same index.

    `rows` are some of the `manifest_rows` of `data`. With no `X`, their visits are measured, and there is a row for
    each task of a visit, or for each take. The column that is `studied` is no measure.
    """
    if X is None:
        with using(n_jobs, memory):
            measures = measure_takes(rows, features)
        check_measured(measures.problems)
        warn_of_visit_problems(measures.problems)
        rows, table, _ = measures if by_take else measures.by_visit()
    else:
        rows, table = _without_copies(rows, studied), _given_table(X, data, studied, keep_columns)
    values = table.to_numpy(float, na_value=np.nan)
    return rows, pd.DataFrame(np.where(np.isfinite(values), values, np.nan), columns=table.columns.rename("feature"))


def check_measured(problems: pd.DataFrame) -> None:
    """Refuse to go on if every visit failed."""
    if problems["failed"].all():
        raise ValueError(f"No recording could be measured. {problems['path'][0]}: {problems['problem'][0]}.")


def aligned_table(X: pd.DataFrame | pd.Series | np.ndarray, data: pd.DataFrame) -> pd.DataFrame:
    """The table in the order of the manifest's rows."""
    if isinstance(X, pd.Series):
        X = X.to_frame()
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(np.asarray(X), index=data.index if len(X) == len(data) else None).add_prefix("x_")
    if not X.index.equals(data.index):
        if not (X.index.is_unique and data.index.isin(X.index).all()):
            raise ValueError(
                f"X must have a row for each row of data, under the same index; it has {len(X)} for {len(data)}. "
                f"{_TABLE_OF_VISITS}"
            )
        X = X.loc[data.index]
    if "path" in X and "path" in data and not describe_rows(X)["path"].equals(describe_rows(data)["path"]):
        raise ValueError("The 'path' columns of X and data differ, so their rows may not be the same recordings.")
    for column in (name for name in ("speaker", "visit") if name in X and name in data):
        own, wanted = (pd.Series(text_of(each, column)).str.removesuffix(".0") for each in (X, data))
        if (own.isin(wanted) & (own != wanted) & (own != "") & (wanted != "")).any():
            raise ValueError(
                f"The {column!r} columns of X and data differ, so their rows do not match. {_TABLE_OF_VISITS}"
            )
    return X


def repeated_columns(table: pd.DataFrame, manifest: pd.DataFrame, keep_columns: Sequence[str] = ()) -> list[Any]:
    """The columns of a table that came from the manifest, such as age or a rating, and that nobody asked for.

    A table that holds nothing else is asked for as it is. One of voicepath's own features is never among them, since
    a table from `extract --keep-columns` can serve as its own manifest.
    """
    if isinstance(keep_columns, str):
        raise ValueError(f"keep_columns must be a list of columns, such as [{keep_columns!r}].")
    if unknown := [name for name in keep_columns if name not in table]:
        raise ValueError(f"keep_columns has {unknown[0]!r}, which is not a column of X that could be a measure.")
    in_manifest = set(map(_plain_name, manifest.columns))
    repeated = [name for name in table if _plain_name(name) in in_manifest and not is_feature(name)]
    return [] if len(repeated) == table.shape[1] else [name for name in repeated if name not in keep_columns]


def rows_by_task(rows: pd.DataFrame) -> dict[Any, pd.DataFrame]:
    """The rows of each task and each vowel. With no tasks, all rows are under None."""
    if "task" not in rows and _has_several_vowels(rows):
        rows = rows.assign(task="vowel")
    if "task" not in rows or rows["task"].isna().all():
        return {None: rows}
    if n_lacking := rows["task"].isna().sum():
        warnings.warn(f"Left out {n_lacking} recordings that have no task.", VoicepathWarning, stacklevel=4)
    rows = rows[rows["task"].notna()]
    tasks, names = rows["task"].to_numpy(object), written_names(rows)
    is_itemised = names != tasks.astype(str)
    return dict(list(rows.groupby(np.where(is_itemised, names.astype(object), tasks))))


def for_each_task(
    rows: pd.DataFrame,
    table: pd.DataFrame,
    analyse: Callable[[pd.DataFrame, pd.DataFrame], pd.DataFrame],
    *,
    name_only_task: bool = False,
) -> pd.DataFrame:
    """What `analyse` makes of each task's rows and measures, under the task's name if there are several or if asked.

    A measure that only other tasks have, as speech has no jitter, is not among them. A task that `analyse` refuses is
    left out with a warning, unless it refuses all.
    """
    tasks, results, refused = rows_by_task(rows), {}, {}
    is_empty = table.isna().all()
    for task, part in tasks.items():
        own = table.loc[part.index]
        is_kept = own.notna().any() | is_empty
        try:
            results[task] = analyse(part, own.loc[:, is_kept] if is_kept.any() else own)
        except ManifestError as error:
            refused[task] = error
    if not results:
        raise next(iter(refused.values()))
    for task, reason in refused.items():
        warnings.warn(f"Left out the task {task!r}. {reason}", VoicepathWarning, stacklevel=3)
    is_named = len(tasks) > 1 or (name_only_task and None not in tasks)
    return pd.concat(results, names=["task"]) if is_named else next(iter(results.values()))


def in_one_group(rows: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """The rows that have a group, less those of people who are in several."""
    rows = rows[groups.notna()]
    in_several = groups[rows.index].groupby(rows["speaker"]).transform("nunique") > 1
    if in_several.all():
        raise ManifestError("Every speaker is in several groups. For the same people over time, use change.")
    if n_people := rows["speaker"][in_several].nunique():
        message = f"Left out {n_people} speakers who are in more than one group."
        warnings.warn(message, VoicepathWarning, stacklevel=3)
    return rows[~in_several]


def speaker_means(table: pd.DataFrame, rows: pd.DataFrame) -> pd.DataFrame:
    """Each speaker's mean over these rows."""
    return table.loc[rows.index].groupby(rows["speaker"]).mean()


def _given_table(X: pd.DataFrame, data: pd.DataFrame, studied: Hashable, keep_columns: Sequence[str]) -> pd.DataFrame:
    table = without_keys(aligned_table(X, data)).select_dtypes("number")
    if not table.columns.is_unique:
        raise ValueError(f"X has the column {table.columns[table.columns.duplicated()][0]!r} twice.")
    left_out = [studied] if studied in table else []
    left_out += repeated_columns(table.drop(columns=left_out), data, keep_columns)
    if left_out:
        message = (
            f"These columns of X repeat the manifest, and were left out: {', '.join(map(str, left_out))}. To take one "
            "as a measure, name it in keep_columns=."
        )
        warnings.warn(message, VoicepathWarning, stacklevel=4)
    table = table.drop(columns=left_out)
    if table.columns.empty:
        raise ValueError("There is no measure: the table has no column of numbers besides its keys.")
    return table


def _without_copies(rows: pd.DataFrame, studied: Hashable) -> pd.DataFrame:
    """A row that is listed twice would pass for a perfect repeat."""
    if "path" not in rows:
        return rows
    is_copy = rows.filter([*OF_A_SPAN, "speaker", "visit", studied]).duplicated() & rows["path"].notna()
    if is_copy.any():
        message = f"{is_copy.sum()} rows are listed twice, and count once; the first is row {is_copy.idxmax() + 1}."
        warnings.warn(message, VoicepathWarning, stacklevel=4)
    return rows[~is_copy]


def _has_several_vowels(rows: pd.DataFrame) -> bool:
    items = {str(item).strip(" /").casefold() for item in rows["item"].dropna()} if "item" in rows else set()
    return len(items) > 1 and items <= set("aeiou")


def _plain_name(column: Any) -> str:
    """R and SPSS change the case and the punctuation of a header."""
    name = str(column)
    return name if is_feature(name) else re.sub(r"[\W_]", "", standard_name(name).casefold())
