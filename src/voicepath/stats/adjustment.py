"""Adjusting for age, sex and the like by least squares, in many measures at once."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from voicepath.datasets.numeric import is_numeric_column, read_numbers, warn_of_far_values
from voicepath.errors import check_choice
from voicepath.stats.univariate import correlation_p, pearson


def with_covariates(rows: pd.DataFrame, adjust: Sequence[str] | None, studied: str) -> tuple[pd.DataFrame, list[str]]:
    """The rows with the numbers among their covariates read, and the names of all the covariates.

    They are those named, or else age and sex; less the column that is `studied`, and any that is empty.
    """
    if isinstance(adjust, str):
        raise ValueError(f"adjust must be a list of columns, such as ['age', 'sex']; got {adjust!r}.")
    for name in adjust or ():
        check_choice("column", name, list(map(str, rows.columns)))
    names = ("age", "sex") if adjust is None else adjust
    names = [name for name in names if name in rows and name != studied]
    numbers = {name: read_numbers(rows[name]) for name in names if name == "age" or is_numeric_column(rows[name])}
    for column in numbers.values():
        warn_of_far_values(column)
    rows = rows.assign(**numbers)
    return rows, [name for name in names if rows[name].notna().any()]


def covariates(rows: pd.DataFrame, columns: Sequence[str]) -> np.ndarray:
    """A row for each speaker: the mean of each number, and 0 or 1 for each category. What is missing is NaN."""
    parts = [rows[[]]]
    for name in columns:
        if pd.api.types.is_numeric_dtype(rows[name]):
            parts.append(rows[name].astype(float))
        else:
            indicators = pd.get_dummies(rows[name].astype(object), dtype=float, drop_first=True)
            parts.append(indicators.mask(rows[name].isna(), axis=0))
    return pd.concat(parts, axis=1).groupby(rows["speaker"]).mean().to_numpy(float)


class GroupModel:
    """The least-squares fit of each measure to groups and covariates, over the people who have all of them.

    `groups` has a row for each person and a column of 0 or 1 for each group. `n_speakers` and `p`, the F test that the
    groups do not differ, have a value for each measure.
    """

    def __init__(self, values: np.ndarray, groups: np.ndarray, covariates: np.ndarray) -> None:
        n_measures, n_groups = values.shape[1], groups.shape[1]
        self.n_speakers = np.zeros(n_measures, int)
        self.freedom, self.variance = np.full((2, n_measures), np.nan)
        self.means = np.full((n_measures, n_groups), np.nan)
        self._batch = np.zeros(n_measures, int)  # which of the next two a measure has; the first is for no fit
        unscaled, unidentified = [np.zeros((n_groups, n_groups))], [np.zeros((n_groups, n_groups))]
        explained, n_differences = np.full((2, n_measures), np.nan)
        for people, columns in _complete_cases(values, covariates):
            self.n_speakers[columns] = people.sum()
            y, design = values[np.ix_(people, columns)], np.column_stack([groups[people], covariates[people]])
            full, reduced = _fit(y, design), _fit(y, _with_intercept(covariates[people]))
            if full.df_resid < 1:
                continue
            squares, reduced_squares = ((_residuals(fit) ** 2).sum(axis=0) for fit in (full, reduced))
            self.freedom[columns] = full.df_resid
            self.variance[columns] = np.where(np.ptp(y, axis=0) > 0, squares / full.df_resid, np.nan)
            self.means[columns] = full.params.reshape(design.shape[1], -1)[:n_groups].T
            explained[columns], n_differences[columns] = reduced_squares - squares, reduced.df_resid - full.df_resid
            null_space = np.eye(design.shape[1]) - full.model.pinv_wexog @ design
            self._batch[columns] = len(unscaled)
            unscaled.append(full.normalized_cov_params[:n_groups, :n_groups])
            unidentified.append(null_space[:n_groups, :n_groups])
        self._unscaled, self._unidentified = np.array(unscaled), np.array(unidentified)
        with np.errstate(divide="ignore", invalid="ignore"):
            self.p = stats.f.sf(explained / n_differences / self.variance, n_differences, self.freedom)

    def difference(self, group: int, reference: int) -> pd.DataFrame:
        """One group's adjusted mean less another's, with its 95% t interval and p.

        It is NaN where the covariates leave nothing to compare, as when the one group is all men and the other women.
        """
        contrast = np.zeros(self.means.shape[1])
        contrast[[group, reference]] = 1, -1
        is_estimable = (self._unidentified @ contrast @ contrast)[self._batch] < 1e-8
        estimate = np.where(is_estimable & np.isfinite(self.variance), self.means @ contrast, np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            error = np.sqrt(self.variance * (self._unscaled @ contrast @ contrast)[self._batch])
            p = 2 * stats.t.sf(np.abs(estimate) / error, self.freedom)
        margin = stats.t.ppf(0.975, self.freedom) * error
        return pd.DataFrame(
            {
                "adjusted_difference": estimate,
                "adjusted_low": estimate - margin,
                "adjusted_high": estimate + margin,
                "adjusted_p": p,
            }
        )


def partial_correlations(measures: np.ndarray, ratings: np.ndarray, covariates: np.ndarray) -> pd.DataFrame:
    """Spearman's partial `rho` of each column with its like, with `n_speakers`, `freedom` and `p`.

    All are ranked among the people who have them all, and the covariates' ranks are regressed out of both sides.
    """
    n_speakers = np.zeros(measures.shape[1], int)
    rho, freedom = np.full((2, measures.shape[1]), np.nan)
    for people, columns in _complete_cases(measures, covariates):
        n_speakers[columns] = people.sum()
        both = np.hstack([each[np.ix_(people, columns)] for each in (measures, ratings)])
        ranks = stats.rankdata(np.hstack([both, covariates[people]]), axis=0)
        fit = _fit(ranks[:, : both.shape[1]], _with_intercept(ranks[:, both.shape[1] :]))
        if fit.df_resid > 1:
            rho[columns] = pearson(*np.hsplit(_residuals(fit).round(8), 2))  # rounding error must not correlate
            freedom[columns] = fit.df_resid - 1
    return pd.DataFrame({"n_speakers": n_speakers, "rho": rho, "freedom": freedom, "p": correlation_p(rho, freedom)})


def _complete_cases(values: np.ndarray, covariates: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Batches of columns that the same people have, so that one fit serves a batch: a mask of people, and columns."""
    known = np.isfinite(values.T) & np.isfinite(covariates).all(axis=1)
    batches: dict[bytes, list[int]] = {}
    for column in np.flatnonzero(known.any(axis=1)).tolist():
        batches.setdefault(known[column].tobytes(), []).append(column)
    return ((known[columns[0]], np.array(columns)) for columns in batches.values())


def _with_intercept(covariates: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(covariates)), covariates])


def _fit(y: np.ndarray, design: np.ndarray) -> Any:
    from statsmodels.regression.linear_model import OLS

    with warnings.catch_warnings(action="ignore"):  # of a singular design, which the callers allow for
        return OLS(y, design, hasconst=False).fit()


def _residuals(fit: Any) -> np.ndarray:
    return fit.resid.reshape(int(fit.nobs), -1)
