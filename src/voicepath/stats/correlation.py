"""How each measure goes with a rating or a questionnaire."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from voicepath.datasets.numeric import read_numbers, warn_of_far_values
from voicepath.errors import ManifestError
from voicepath.features import Family
from voicepath.files import PathLike
from voicepath.stats.adjustment import covariates, partial_correlations, with_covariates
from voicepath.stats.inputs import CLINICAL, for_each_task, manifest_rows, measure_table
from voicepath.stats.univariate import FEWEST_TESTED, Z_95, correlations, false_discovery, paired_means


def correlate(
    data: pd.DataFrame,
    features: Sequence[Family | str] = CLINICAL,
    *,
    target: str,
    adjust: Sequence[str] | None = None,
    X: pd.DataFrame | None = None,
    keep_columns: Sequence[str] = (),
    n_jobs: int | None = None,
    memory: PathLike | None = None,
) -> pd.DataFrame:
    """Spearman's rho of each measure with a rating or a questionnaire. A person's rows are averaged, and count once.

    Parameters
    ----------
    data : DataFrame
        The manifest, with `speaker`. Several tasks or vowels are reported apart, under a first index level `task`.
    features : list of str or Family, default ("acoustic", "cpp")
        The families to measure in each visit, as `measure_visits` does. Visits with /a/ and speech add AVQI and ABI.
    target : str
        The column that holds the numbers, such as "vhi", or ordered categories. Rows without one are left out.
    adjust : list of str, optional
        The columns to adjust for. The default is age and sex, as far as the manifest has them.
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
        A row for each measure: `n_speakers`, `rho`, its 95% interval as `ci_low` and `ci_high`, `direction`, `p` and
        `q` (Benjamini-Hochberg). `adjusted_rho` is the partial correlation of ranks, with `adjusted_low`,
        `adjusted_high`, `adjusted_p` and `adjusted_q`, over the `n_adjusted` people who have the columns in
        `adjusted_for`. It is NaN with nothing to adjust for, and all are NaN for a measure that does not vary.

    Examples
    --------
    >>> cpps = vp.correlate(data, ["cpp"], target="true_hnr").loc["cpp_cpps_db"]
    >>> bool(cpps["ci_low"] > 0.3), cpps["adjusted_for"]
    (True, 'age, sex')
    """
    rows = manifest_rows(data, target)
    rows[target] = ratings_in(rows, target)
    warn_of_far_values(rows[target])
    rows, adjusted_for = with_covariates(rows, adjust, target)
    rows, table = measure_table(
        rows, data, features, X, studied=target, keep_columns=keep_columns, n_jobs=n_jobs, memory=memory
    )

    def analyse(part: pd.DataFrame, measures: pd.DataFrame) -> pd.DataFrame:
        return _correlate(measures, part[target].astype(float), part, adjusted_for)

    return for_each_task(rows.dropna(subset=target), table, analyse)


def ratings_in(rows: pd.DataFrame, target: str) -> pd.Series:
    """A column as numbers. Ordered categories in words, such as mild to severe, are numbered from 0."""
    column = rows[target]
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.ordered and column.cat.categories.dtype.kind == "O":
        return column.cat.codes.where(column.notna()).astype(float)
    return read_numbers(column)


def _correlate(table: pd.DataFrame, ratings: pd.Series, rows: pd.DataFrame, adjusted_for: list[str]) -> pd.DataFrame:
    speakers = rows["speaker"].to_numpy()
    if rows["speaker"].nunique() < FEWEST_TESTED or ratings.nunique() < 2:
        raise ManifestError(f"A correlation needs three speakers or more, who differ in {ratings.name!r}.")
    result = correlations(table, ratings.to_numpy(), speakers)
    low, high = _interval(result["rho"], result["n_speakers"] - 2)
    result.insert(2, "ci_low", low)
    result.insert(3, "ci_high", high)

    adjusted_for = [name for name in adjusted_for if rows[name].notna().any()]
    measures, rated = (means.to_numpy() for means in paired_means(table, ratings.to_numpy(), speakers))
    if not adjusted_for:  # nothing is fitted, so that no plain correlation passes for an adjusted one
        measures = np.full_like(measures, np.nan)
    partial = partial_correlations(measures, rated, covariates(rows, adjusted_for)).set_axis(result.index)
    low, high = _interval(partial["rho"], partial["freedom"])
    return result.assign(
        adjusted_rho=partial["rho"],
        adjusted_low=low,
        adjusted_high=high,
        adjusted_p=partial["p"],
        adjusted_q=false_discovery(partial["p"].to_numpy()),
        n_adjusted=partial["n_speakers"],
        adjusted_for=", ".join(adjusted_for),
    )


def _interval(rho: pd.Series, freedom: pd.Series) -> tuple[pd.Series, pd.Series]:
    """By Fisher's z, with the variance (1 + rho² / 2) / (n - 3) that suits ranks. NaN for a perfect correlation."""
    z = np.arctanh(rho.where(rho.abs() < 1))
    margin = Z_95 * np.sqrt((1 + rho**2 / 2) / (freedom - 1).where(freedom > 1))
    return np.tanh(z - margin), np.tanh(z + margin)
