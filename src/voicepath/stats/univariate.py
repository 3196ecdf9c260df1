"""Tests on measures. A person counts once in each."""

import warnings
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, logit

FEWEST_TESTED = 3
"""A group of fewer people gets no test, effect size or plot."""
FEWEST_SHOWN = 5
"""A page that is made for sharing shows no summary of fewer people."""
Z_95 = stats.norm.ppf(0.975)
_EXACT_UP_TO = 8  # the size of the smaller group up to which SciPy's Mann-Whitney test is exact, if nothing ties


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values adjusted for several comparisons by Holm's method. NaN stays NaN, and does not count as a test."""
    adjusted, n_tests = np.full(len(p_values), np.nan), int(np.isfinite(p_values).sum())
    order = np.argsort(p_values)[:n_tests]
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(n_tests, 0, -1))
    return np.minimum(adjusted, 1)


def false_discovery(p_values: np.ndarray) -> np.ndarray:
    """Benjamini-Hochberg q-values. NaN stays NaN, and does not count as a test."""
    q, known = np.full(len(p_values), np.nan), np.isfinite(p_values)
    q[known] = stats.false_discovery_control(p_values[known])
    return q


def effects(
    table: pd.DataFrame,
    is_patient: np.ndarray,
    speakers: np.ndarray,
    *,
    classes: np.ndarray | None = None,
    paired: bool = False,
) -> pd.DataFrame:
    """For each column, over speakers' means: Hedges' g of patients against controls, its direction, p and q.

    The test is over `classes`, by default those two: Mann-Whitney's or, for more, Kruskal-Wallis's, without people who
    are in several classes. In a paired design it is Wilcoxon's or Friedman's. With no patients, there is no g.
    """
    sides = without_small_groups(_speaker_means(table, speakers, [is_patient, ~is_patient], paired))
    size = hedges_g(*sides)["effect_size"].to_numpy()
    if classes is not None and len(np.unique(classes)) > 2:
        sides = _speaker_means(table, speakers, [classes == name for name in np.unique(classes)], paired)
        sides = without_small_groups(sides)
    p = _paired_rank_test(sides) if paired else rank_test(sides)
    sizes = {"effect_size": size, "direction": direction(size)} if is_patient.any() else {}
    return pd.DataFrame(sizes | {"p": p, "q": false_discovery(p)}, table.columns)


def correlations(table: pd.DataFrame, values: np.ndarray, speakers: np.ndarray) -> pd.DataFrame:
    """For each column, over speakers' means: `n_speakers`, Spearman's `rho` with `values`, its direction, p and q.

    A row counts for a column if it has both numbers. With fewer than three speakers, or no variation, rho is NaN.
    """
    measures, ratings = paired_means(table, values, speakers)
    n = measures.count().to_numpy()
    rho = np.where(n >= FEWEST_TESTED, pearson(measures.rank().to_numpy(), ratings.rank().to_numpy()), np.nan)
    p = correlation_p(rho, n - 2)
    return pd.DataFrame(
        {"n_speakers": n, "rho": rho, "direction": direction(rho), "p": p, "q": false_discovery(p)}, table.columns
    )


def paired_means(table: pd.DataFrame, values: np.ndarray, speakers: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each speaker's mean of each column, and of `values`, over the rows that have both."""
    measures, ratings = table.to_numpy(float), np.asarray(values, float)[:, None]
    has_both = np.isfinite(measures) & np.isfinite(ratings)
    both = (pd.DataFrame(np.where(has_both, each, np.nan), columns=table.columns) for each in (measures, ratings))
    first, second = (each.groupby(np.asarray(speakers)).mean() for each in both)
    return first, second


def pearson(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The correlation of each column with its like. The two have the same gaps."""
    n = np.maximum(np.isfinite(first).sum(axis=0), 1)
    a, b = (np.nan_to_num(each - np.nansum(each, axis=0) / n) for each in (first, second))
    with np.errstate(invalid="ignore"):
        return np.clip((a * b).sum(axis=0) / np.sqrt((a**2).sum(axis=0) * (b**2).sum(axis=0)), -1, 1)


def correlation_p(rho: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """The two-sided p of each correlation, by Student's t."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return 2 * stats.t.sf(np.abs(rho) * np.sqrt(freedom / (1 - rho**2)), freedom)


def direction(signed: np.ndarray) -> np.ndarray:
    """The word for each sign: higher, lower, or nothing."""
    return np.select([signed > 0, signed < 0], ["higher", "lower"], "")


def without_gaps(groups: Sequence[np.ndarray]) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
    """Batches of columns that have as many values in each group: their positions, and each group's sorted values.

    SciPy tests thousands of columns at once, but one at a time if it sees a NaN.
    """
    ordered = [np.sort(group, axis=0) for group in groups]  # NaN goes last
    counts = np.array([np.isfinite(group).sum(axis=0) for group in groups])
    sizes, batch = np.unique(counts, axis=1, return_inverse=True)
    for number, size in enumerate(sizes.T):
        columns = np.flatnonzero(batch == number)
        yield columns, [group[:n, columns] for group, n in zip(ordered, size, strict=True)]


def without_small_groups(groups: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The groups, with NaN in each column that too few of a group have for a test or an effect size."""
    return [np.where(np.isfinite(group).sum(axis=0) >= FEWEST_TESTED, group, np.nan) for group in groups]


def rank_test(groups: Sequence[np.ndarray]) -> np.ndarray:
    """Each column's p: Mann-Whitney's for two groups, and Kruskal-Wallis's for more. NaN if nothing varies."""
    p = np.full(groups[0].shape[1], np.nan)
    for columns, samples in without_gaps(groups):
        samples = [sample for sample in samples if len(sample)]
        if len(samples) < 2:
            continue
        steps = np.diff(np.sort(np.vstack(samples), axis=0), axis=0) > 0
        varies = steps.any(axis=0)
        is_exact = steps.all(axis=0) & (min(map(len, samples)) <= _EXACT_UP_TO)
        for chosen in filter(np.any, (is_exact, varies & ~is_exact)):  # one tied column must not decide for all
            test = stats.mannwhitneyu if len(groups) == 2 else stats.kruskal
            p[columns[chosen]] = test(*(sample[:, chosen] for sample in samples)).pvalue
    return p


def hedges_g(group: np.ndarray, reference: np.ndarray) -> pd.DataFrame:
    """Each column's `effect_size`, positive if `group` is higher, with its 95% interval by the normal approximation."""
    a, b = pd.DataFrame(group), pd.DataFrame(reference)
    n_a, n_b = a.count(), b.count()
    freedom = (n_a + n_b - 2).where(n_a + n_b > 3)
    pooled = ((n_a - 1) * a.var().fillna(0) + (n_b - 1) * b.var().fillna(0)) / freedom
    varies = (a.max() > a.min()) | (b.max() > b.min())
    size = (a.mean() - b.mean()) / np.sqrt(pooled.where(varies)) * (1 - 3 / (4 * freedom - 1))
    margin = Z_95 * np.sqrt(1 / n_a + 1 / n_b + size**2 / (2 * (n_a + n_b)))
    return pd.DataFrame({"effect_size": size, "effect_size_low": size - margin, "effect_size_high": size + margin})


def placements(group: np.ndarray, reference: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """DeLong's placement values, column by column. A tie counts half, and NaN stays NaN.

    They are the share of `reference` below each row of `group`, and the share of `group` above each row of `reference`.
    """
    a, b = pd.DataFrame(group), pd.DataFrame(reference)
    ranks = pd.DataFrame(np.vstack([group, reference])).rank().to_numpy()
    return (ranks[: len(a)] - a.rank()) / b.count(), 1 - (ranks[len(a) :] - b.rank()) / a.count()


def auc_interval(group: np.ndarray, reference: np.ndarray) -> pd.DataFrame:
    """Each column's `auc`, the chance that one of `group` is above one of `reference`, with its 95% interval.

    The interval is DeLong's, on the logit scale. Groups that do not overlap have no such variance, and get the exact
    binomial limit for as many separate pairs as the smaller group allows.
    """
    a, b = pd.DataFrame(group), pd.DataFrame(reference)
    share_below, share_above = placements(group, reference)
    auc = share_below.mean()
    error = np.sqrt(share_below.var() / a.count() + share_above.var() / b.count())
    margin = Z_95 * error.where(error > 0) / (auc * (1 - auc))
    limit = 0.025 ** (1 / np.minimum(a.count(), b.count()))
    low = expit(logit(auc) - margin).mask(auc == 1, limit).mask(auc == 0, 0)
    high = expit(logit(auc) + margin).mask(auc == 0, 1 - limit).mask(auc == 1, 1)
    return pd.DataFrame({"auc": auc, "auc_low": low, "auc_high": high})


def _speaker_means(
    table: pd.DataFrame, speakers: np.ndarray, classes: Sequence[np.ndarray], paired: bool
) -> list[np.ndarray]:
    """Each class's speakers: those in that class alone or, if paired, those in all."""
    means = [table[rows].groupby(speakers[rows]).mean() for rows in classes]
    n_classes = pd.Series(np.concatenate([each.index for each in means])).value_counts()
    wanted = n_classes.index[n_classes == (len(classes) if paired else 1)]
    return [each[each.index.isin(wanted)].to_numpy(float) for each in means]


def _paired_rank_test(groups: Sequence[np.ndarray]) -> np.ndarray:
    p = np.full(groups[0].shape[1], np.nan)
    spread = np.ptp(groups, axis=0)
    varies, gaps = (spread > 0).any(axis=0), np.isnan(spread).any(axis=0)
    test = stats.wilcoxon if len(groups) == 2 else stats.friedmanchisquare
    for columns in filter(np.any, (varies & gaps, varies & ~gaps)):  # SciPy loops if it sees a NaN
        with warnings.catch_warnings(action="ignore"):  # a column with too few values gives NaN
            p[columns] = test(*(group[:, columns] for group in groups), nan_policy="omit").pvalue
    return p
