"""How each measure changed within people, as after treatment."""

import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from voicepath.clinical.measures import PHONATION
from voicepath.clinical.repeats import icc_of_repeats, icc_of_visits, repeat_error, smallest_change
from voicepath.datasets.order import timeline
from voicepath.datasets.tasks import text_of
from voicepath.datasets.times import UNNAMED
from voicepath.datasets.visits import visit_numbers, with_visits
from voicepath.errors import ManifestError, VoicepathWarning
from voicepath.extraction.measurements import join_reasons
from voicepath.features import Family
from voicepath.files import PathLike
from voicepath.stats.inputs import CLINICAL, for_each_task, manifest_rows, measure_table, speaker_means
from voicepath.stats.univariate import FEWEST_TESTED, false_discovery


def change(
    data: pd.DataFrame,
    features: Sequence[Family | str] = CLINICAL,
    *,
    label: str | None = None,
    before: Any = None,
    after: Any = None,
    visits: Sequence[Any] | None = None,
    per_speaker: bool = False,
    X: pd.DataFrame | None = None,
    keep_columns: Sequence[str] = (),
    n_jobs: int | None = None,
    memory: PathLike | None = None,
) -> pd.DataFrame:
    """How each measure changed within people, as after treatment. Repeats are averaged, so a person counts once.

    Parameters
    ----------
    data : DataFrame
        The manifest, with `speaker`. With a `task` column, tasks are reported apart, under a first index level
        `task`; and with `item`, so is each vowel, as in "vowel /a/". One that nobody has twice is left out with a
        warning. Rows are repeats only if they share the speaker, the label, and any `visit` and date.
    features : list of str or Family, default ("acoustic", "cpp")
        The families to measure in each visit, as `measure_visits` does. Visits with /a/ and speech add AVQI and ABI.
    label : str, optional
        The column that says when each recording was made. The default is the one that holds time points.
    before, after : label, optional
        Two values of that column. Give both or neither.
    visits : list, optional
        Two or more of its values, from first to last, in place of `before` and `after`. No order is needed for time
        points such as pre, T2 or 6 weeks, for ordered categories, or for numbers in a column that is named as a time.
        Dates, and numbers that no two people share, become each person's visits 1, 2 and so on.
    per_speaker : bool, default False
        Give each person's own change in place of the mean.
    X : DataFrame, optional
        A finished table with the index of `data`, in place of `features`. Its keys are left out. So are columns that
        the manifest has too, with a warning, unless the table holds nothing else.
    keep_columns : list of str, optional
        Columns of `X` that are measures although the manifest has them too.
    n_jobs : int, optional
        Workers for extraction, as in joblib.
    memory : path, optional
        A folder in which to keep measurements between runs.

    Returns
    -------
    DataFrame
        A row for each measure, in its own unit. With more than two visits, each later one is compared with the first,
        under an index level `visit`. Intervals are for 95%.

        - `earlier_visit` and `later_visit` name the two visits.
        - Over the `n_speakers` who have the measure both times: the means `before` and `after`, with `sd_before` and
          `sd_after`; their `difference`, after less before; its t interval as `ci_low` and `ci_high`; and `p` and `q`
          (Benjamini-Hochberg). The interval and tests are NaN for fewer than three speakers.
        - `repeat_sd` is the SD between takes within a visit. A person's change exceeds that error if it is over
          t · SD · √(1/n₁ + 1/n₂), for their n₁ and n₂ takes; `smallest_change` is the median of those limits. `n_rose`
          and `n_fell` count the people who changed by more than their own. `icc` is the ICC(1,1) of the takes. All are
          NaN with no repeats.
        - `icc_visits` is the ICC(2,1) between the two visits. Both ICCs have an interval in `_low` and `_high`.

        With `per_speaker`, the index ends in `feature` and `speaker`. The columns are `earlier_visit`, `later_visit`,
        `before`, `after`, `difference`, `smallest_change`, `beyond_error`, which is missing with no repeats, and
        `problem`, which has the faults of either recording.

    Examples
    --------
    >>> visits = pd.DataFrame({"speaker": 2 * ["a", "b", "c"], "label": 3 * ["before"] + 3 * ["after"]})
    >>> visits["path"] = [vp.datasets.synthesize(hnr=hnr).recording for hnr in (10, 12, 14, 19, 22, 25)]
    >>> hnr = vp.change(visits, ["acoustic"]).loc["acoustic_hnr_db"]
    >>> round(hnr["difference"]), bool(hnr["ci_low"] > 0)
    (10, True)
    >>> vp.change(visits, ["acoustic"], per_speaker=True).loc["acoustic_hnr_db", "difference"].round().to_dict()
    {'a': 9.0, 'b': 10.0, 'c': 11.0}
    """
    if (before is None) != (after is None) or (before is not None and visits is not None):
        raise ValueError("Give both before= and after=, or visits=, or none of them.")
    visits = visits if before is None else [before, after]
    rows = with_time_points(manifest_rows(data, label), label, visits)
    rows, table = measure_table(
        rows, data, features, X, studied=label, keep_columns=keep_columns, n_jobs=n_jobs, memory=memory, by_take=True
    )
    with warnings.catch_warnings(action="ignore", category=VoicepathWarning):  # it has been said of the manifest
        when, column = timeline(rows.reset_index(drop=True), label, visits)
    when = when.set_axis(rows.index)

    def analyse(part: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
        return _changes(measures.drop(columns=[column], errors="ignore"), part, when[part.index], per_speaker)

    return for_each_task(rows, table, analyse, name_only_task=True)


def with_time_points(rows: pd.DataFrame, label: str | None, visits: Sequence[Any] | None) -> pd.DataFrame:
    """The rows with their visits settled, once it is certain that those can be ordered.

    A visit with no name takes that of its time point, so that its files are known to be takes.
    """
    rows = with_visits(rows, label or "label")
    when, column = timeline(rows, label, visits)
    if column in (None, "visit"):
        return rows
    rows = with_visits(rows, column)
    names = pd.Series(text_of(rows, "visit"))
    is_unnamed = names.str.startswith(UNNAMED) & when.notna()
    if not is_unnamed.any():
        return rows
    numbered = when.astype(str) + names.str.replace(f"{UNNAMED} ", " (") + ")"
    is_divided = names.groupby([rows["speaker"], when.cat.codes]).transform("nunique") > 1
    return rows.assign(
        visit=rows["visit"].astype(object).mask(is_unnamed, numbered.where(is_divided, when.astype(str)))
    )


class _TimePoint(NamedTuple):
    """For each person: the mean of each measure, the takes in that mean, and their visit's name and problem."""

    means: pd.DataFrame
    counts: pd.DataFrame
    names: pd.Series
    problems: pd.Series


def _changes(table: pd.DataFrame, rows: pd.DataFrame, when: pd.Series, per_speaker: bool) -> pd.DataFrame:
    in_time = when.sort_values(kind="stable").index  # so that a person's earliest visit has their lowest number
    keys = [visit_numbers(rows.loc[in_time]), when.cat.codes[in_time].to_numpy()]
    takes = table.loc[in_time]
    visits = takes.groupby(keys, sort=False).ngroup().to_numpy()
    repeats = repeat_error(takes, visits).join(icc_of_repeats(takes, rows["speaker"][in_time].to_numpy(), visits))

    first, *later = when.cat.categories
    changes = {}
    for visit in later:
        speakers = set(rows["speaker"][when == first]) & set(rows["speaker"][when == visit])
        if not speakers:
            continue
        has_both = rows["speaker"].isin(speakers)
        before, after = (_time_point(table, rows[has_both & (when == each)], each) for each in (first, visit))
        sd, freedom = repeats["repeat_sd"].to_numpy(), repeats["freedom"].to_numpy()
        limits = smallest_change(sd, freedom, before.counts.to_numpy(), after.counts.to_numpy())
        if per_speaker:
            changes[visit] = _own_changes(before, after, limits)
        else:
            names = pd.DataFrame({"earlier_visit": [first], "later_visit": [visit]}).loc[[0] * table.shape[1]]
            changes[visit] = names.set_axis(table.columns).join(
                _mean_change(before.means, after.means, limits, repeats)
            )
    if not changes:
        raise ManifestError(f"No speaker has a recording at both {first!r} and {' or '.join(map(repr, later))}.")
    return pd.concat(changes, names=["visit"]) if len(later) > 1 else changes[later[0]]


def _time_point(table: pd.DataFrame, rows: pd.DataFrame, name: Any) -> _TimePoint:
    counts = table.loc[rows.index].groupby(rows["speaker"]).count()
    is_longest = [str(measure).endswith(PHONATION) for measure in counts]  # of one take, and no mean
    counts.loc[:, is_longest] = counts.loc[:, is_longest].clip(upper=1)
    texts = pd.DataFrame({column: text_of(rows, column) for column in ("visit", "problem")}, rows["speaker"])
    texts["visit"] = texts["visit"].mask((texts["visit"] == "") | texts["visit"].str.startswith(UNNAMED), str(name))
    by_speaker = texts.groupby("speaker").agg(join_reasons)
    return _TimePoint(speaker_means(table, rows), counts, by_speaker["visit"], by_speaker["problem"])


def _mean_change(before: pd.DataFrame, after: pd.DataFrame, limits: np.ndarray, repeats: pd.DataFrame) -> pd.DataFrame:
    differences, own_limits = after - before, pd.DataFrame(limits, before.index, before.columns)
    n, mean = differences.count(), differences.mean()
    error = differences.sem().where(n >= FEWEST_TESTED)
    margin = stats.t.ppf(0.975, n - 1) * error
    p = 2 * stats.t.sf((mean / error).abs(), n - 1)
    is_judged = own_limits.notna().any()
    summary = pd.DataFrame(
        {
            "n_speakers": n,
            "before": before.where(differences.notna()).mean(),
            "after": after.where(differences.notna()).mean(),
            "sd_before": before.where(differences.notna()).std(),
            "sd_after": after.where(differences.notna()).std(),
            "difference": mean,
            "ci_low": mean - margin,
            "ci_high": mean + margin,
            "p": p,
            "q": false_discovery(p),
            "n_rose": (differences > own_limits).sum().astype(float).where(is_judged),
            "n_fell": (differences < -own_limits).sum().astype(float).where(is_judged),
            "repeat_sd": repeats["repeat_sd"],
            "smallest_change": own_limits.median(),
        }
    )
    return pd.concat([summary, repeats.filter(like="icc"), icc_of_visits(before, after)], axis=1)


def _own_changes(before: _TimePoint, after: _TimePoint, limits: np.ndarray) -> pd.DataFrame:
    measures, speakers = before.means.columns, before.means.index
    own = pd.DataFrame(
        {
            "earlier_visit": np.tile(before.names, len(measures)),
            "later_visit": np.tile(after.names, len(measures)),
            "before": before.means.to_numpy().T.ravel(),
            "after": after.means.to_numpy().T.ravel(),
        },
        pd.MultiIndex.from_product([measures, speakers], names=["feature", "speaker"]),
    )
    own["difference"] = own["after"] - own["before"]
    own["smallest_change"] = limits.T.ravel()
    excess = own["difference"].abs() - own["smallest_change"]
    own["beyond_error"] = (excess > 0).astype("boolean").mask(excess.isna())
    problems = list(map(join_reasons, zip(before.problems, after.problems, strict=True)))
    return own.assign(problem=problems * len(measures))
