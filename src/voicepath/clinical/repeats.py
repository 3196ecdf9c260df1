"""How well a measure repeats: within one visit, and from one visit to another."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import stats


def repeat_error(table: pd.DataFrame, visits: np.ndarray) -> pd.DataFrame:
    """For each column, `repeat_sd`: the SD between rows of the same visit, pooled with `freedom` degrees of freedom.

    The rows are takes of one task, by one person or by many. The SD is NaN with no repeats.
    """
    takes = table.groupby(np.asarray(visits))
    freedom = (takes.count() - 1).clip(lower=0)
    sd = np.sqrt((takes.var() * freedom).sum() / freedom.sum())
    return pd.DataFrame({"repeat_sd": sd, "freedom": freedom.sum()})


def smallest_change(sd: ArrayLike, freedom: ArrayLike, n_before: ArrayLike, n_after: ArrayLike) -> np.ndarray:
    """The 95% limit of the difference between two visits' means if nothing changed: t · SD · √(1/n₁ + 1/n₂).

    `sd` and `freedom` are from `repeat_error`, and each n counts the takes in a mean. It is NaN if either mean has no
    take, or if the repeats do not vary, as copies do not.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        limit = stats.t.ppf(0.975, freedom) * np.asarray(sd) * np.sqrt(np.divide(1, n_before) + np.divide(1, n_after))
    return np.where(np.isfinite(limit) & (limit > 0), limit, np.nan)


def icc_of_repeats(table: pd.DataFrame, speakers: np.ndarray, visits: np.ndarray) -> pd.DataFrame:
    """For each column, the one-way ICC(1,1) of single takes, as `icc`, with its 95% interval.

    Each person counts once, with the lowest-numbered of their visits that has repeats.
    """
    repeated = pd.Series(visits).where(pd.Series(visits).duplicated(keep=False))
    chosen = (repeated == repeated.groupby(speakers).transform("min")).to_numpy()
    takes = table[chosen].groupby(speakers[chosen])
    counts = takes.count()
    n_people, n_takes = (counts > 0).sum(), counts.sum()
    between_freedom = (n_people - 1).where(n_people > 1)
    between = (counts * (takes.mean() - table[chosen].mean()) ** 2).sum() / between_freedom
    within = repeat_error(table[chosen], speakers[chosen])
    k = (n_takes - (counts**2).sum() / n_takes) / between_freedom  # the takes of one person, where their number varies

    def icc(factor: np.ndarray | float) -> pd.Series:
        error = factor * within["repeat_sd"] ** 2
        return (between - error) / (between + (k - 1) * error)

    high, low = (stats.f.ppf(share, between_freedom, within["freedom"]) for share in (0.025, 0.975))
    return pd.DataFrame({"icc": icc(1), "icc_low": icc(low), "icc_high": icc(high)})


def icc_of_visits(first: pd.DataFrame, second: pd.DataFrame) -> pd.DataFrame:
    """For each column, the two-way ICC(2,1) of two visits, as `icc_visits`, with its 95% interval.

    It is for absolute agreement, so a change that all share lowers it. The tables have a row for each person.
    """
    differences = second - first
    n = differences.count().where(differences.count() > 2)
    people = (first + second).var() / 2  # the mean squares of the two-way analysis of variance
    visits = n * differences.mean() ** 2 / 2
    error = differences.var() / 2

    def icc(factor: np.ndarray | float) -> pd.Series:
        return (people - factor * error) / (people + factor * (error + 2 * (visits - error) / n))

    weight = 2 * icc(1) / (n * (1 - icc(1)))
    of_visits, of_error = weight * visits, (1 + weight * (n - 1)) * error
    freedom = (of_visits + of_error) ** 2 / (of_visits**2 + of_error**2 / (n - 1))  # Satterthwaite's
    high, low = (stats.f.ppf(share, n - 1, freedom) for share in (0.025, 0.975))
    return pd.DataFrame({"icc_visits": icc(1), "icc_visits_low": icc(low).clip(lower=-1), "icc_visits_high": icc(high)})
