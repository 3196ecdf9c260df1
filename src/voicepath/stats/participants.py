"""Who is in a study."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from voicepath.datasets.labels import positive_classes
from voicepath.datasets.numeric import is_numeric_column, read_numbers
from voicepath.datasets.speakers import speakers_of
from voicepath.datasets.visits import count, visit_numbers, with_visits
from voicepath.errors import check_choice
from voicepath.stats.univariate import FEWEST_SHOWN, FEWEST_TESTED

COUNTED = ("recordings", "visits", "speakers")


def cohort_table(
    data: pd.DataFrame,
    columns: Sequence[str] = ("age", "sex"),
    *,
    label: str = "label",
    positive: Any = None,
    negative: Any = None,
) -> pd.DataFrame:
    """Who is in a study: counts, and some columns by class.

    The tests compare the classes that the table shows: two by Mann-Whitney and Kolmogorov-Smirnov, more by
    Kruskal-Wallis, and categories by chi-squared. A person counts once in each class, and the spans of one file are one
    recording. People in several classes, and classes of fewer than three people, are left out of the tests.

    Parameters
    ----------
    data : DataFrame
        The manifest, with `speaker` and the labels.
    columns : list of str, default ("age", "sex")
        What to describe. A column that is absent or empty is passed over.
    label : str, default "label"
        The column that holds the classes.
    positive, negative : label or list of labels, optional
        The classes of patients, or those of controls. If either is given, the controls' columns come first.

    Returns
    -------
    DataFrame
        A column of text for each class: the median with quartiles, or the count of each value. `p_mann_whitney`,
        `p_kolmogorov_smirnov`, `p_kruskal_wallis` and `p_chi_squared` follow if their test was made, and are NaN in
        the other rows.

    Examples
    --------
    >>> vp.evaluation.cohort_table(data, ["sex"])[["healthy", "pathological"]]
                  healthy pathological
    recordings         20           20
    visits             20           20
    speakers           20           20
    sex: female  10 (50%)     10 (50%)
    sex: male    10 (50%)     10 (50%)
    """
    check_choice("column", label, list(map(str, data.columns)))
    is_named = positive is not None or negative is not None
    patients = positive_classes(sorted(data[label].dropna().unique()), positive, negative, label) if is_named else []
    return cohort_by_set({"": data}, columns, label, patients)


def by_person(data: pd.DataFrame, column: str, label: str) -> pd.Series:
    """A value for each class and speaker: their first category, or the mean of a number over their visits."""
    if not is_numeric_column(data[column]):
        return data.groupby([label, "speaker"])[column].first().dropna()
    keys = [data[label], data["speaker"], visit_numbers(data)]
    return read_numbers(data[column]).groupby(keys).mean().groupby(level=[0, 1]).mean().dropna()


def _table(data: pd.DataFrame, columns: Sequence[str], label: str) -> pd.DataFrame:
    data = data.assign(speaker=speakers_of(data)).reset_index(drop=True).dropna(subset=label).astype({label: object})
    data = with_visits(data, label)
    counts = {name: count(own) for name, own in data.groupby(label)}
    rows: dict[str, dict[Any, Any]] = {
        what: {name: str(getattr(own, what)) for name, own in counts.items()} for what in COUNTED
    }
    for name in (name for name in columns if name in data and name != label and data[name].notna().any()):
        numeric = is_numeric_column(data[name])
        people = by_person(data, name, label)
        once = people[~people.index.get_level_values("speaker").duplicated(keep=False)]
        once = once[once.groupby(label).transform("size") >= FEWEST_TESTED]
        tests = _tests(once, once.index.get_level_values(label), numeric)
        if numeric:
            rows[f"{name}, median (quartiles)"] = people.groupby(label).agg(_quartiles).to_dict() | tests
            continue
        for value in sorted(people.unique(), key=str):
            shares = (people == value).groupby(label).agg(lambda same: f"{same.sum()} ({same.mean():.0%})")
            rows[f"{name}: {value}"] = shares.to_dict() | tests
            tests = {}  # the test is of the whole column, so it goes in the first row only
    return pd.DataFrame.from_dict(rows, orient="index").reindex(rows)


def _tests(values: pd.Series, classes: pd.Index, numeric: bool) -> dict[str, float]:
    if classes.nunique() < 2 or values.nunique() < 2:
        return {}
    if not numeric:
        return {"p_chi_squared": stats.chi2_contingency(pd.crosstab(classes, values.to_numpy())).pvalue}
    samples = [part.to_numpy(float) for _, part in values.groupby(classes)]
    if len(samples) > 2:
        return {"p_kruskal_wallis": stats.kruskal(*samples).pvalue}
    return {
        "p_mann_whitney": stats.mannwhitneyu(*samples).pvalue,
        "p_kolmogorov_smirnov": stats.ks_2samp(*samples).pvalue,
    }


def cohort_by_set(
    sets: Mapping[str, pd.DataFrame], columns: Sequence[str], label: str, positive: Sequence[Any]
) -> pd.DataFrame:
    """The `cohort_table` of each set, one under the other, with the set's name before each row's unless it is empty.

    A set may lack a class. The classes in `positive` come last.
    """
    classes = sorted(set().union(*(data[label].dropna() for data in sets.values())))
    classes.sort(key=lambda name: name in positive)
    tables = []
    for name, data in sets.items():
        table = _table(data, columns, label)
        table = table.reindex(columns=[*classes, *table.columns.drop(classes, errors="ignore")])
        table = table.astype(dict.fromkeys(classes, object))
        table.loc[list(COUNTED), classes] = table.loc[list(COUNTED), classes].fillna("0")
        tables.append(table.add_prefix(f"{name} set: " if name else "", axis=0))
    return pd.concat(tables)


def for_sharing(table: pd.DataFrame) -> pd.DataFrame:
    """A table from `cohort_by_set` in which a class of fewer than five people has only its counts."""
    table = table.copy()
    for row in (row for row in table.index if row.endswith("speakers")):
        prefix = row.removesuffix("speakers")
        summaries = [name for name in table.index if name.startswith(prefix) and name[len(prefix) :] not in COUNTED]
        small = [name for name, size in table.loc[row].items() if isinstance(size, str) and int(size) < FEWEST_SHOWN]
        table.loc[summaries, small] = ""
    return table


def _quartiles(values: pd.Series) -> str:
    low, median, high = np.percentile(values, [25, 50, 75])
    return f"{median:.3g} ({low:.3g} to {high:.3g})"
