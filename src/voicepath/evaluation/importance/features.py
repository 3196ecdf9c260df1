"""The features of a study, and how each relates to the target with no model."""

from collections import Counter

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import HeldOut
from voicepath.explanation.sampling import unit_columns
from voicepath.selection.discretization import discretize
from voicepath.selection.information import information_gains
from voicepath.stats.univariate import correlations, effects

CORRELATED = 0.8


def feature_table(held_out: HeldOut) -> pd.DataFrame:
    """The numeric features on which each row was scored, by row number; the mean over its windows, if it has any."""
    by_columns: dict[tuple[str, ...], list[pd.DataFrame]] = {}
    for table in held_out.tables:
        by_columns.setdefault(tuple(table.columns), []).append(table)
    parts = [pd.concat(tables).groupby(level=0).mean() for tables in by_columns.values()]
    table = pd.concat([pd.DataFrame(index=range(held_out.folds.shape[1])), *parts], axis=1)
    return table.loc[:, ~table.columns.duplicated()]


def feature_statistics(design: Design, held_out: HeldOut, table: pd.DataFrame) -> pd.DataFrame:
    """How often each feature was selected, and its information gain and effect size. These two use all tested rows."""
    chosen = Counter(name for names in held_out.selections for name in names)
    selected = [chosen[name] / len(held_out.selections) if held_out.selections else np.nan for name in table]
    known = table.notna().to_numpy().any(axis=1)
    table, y, speakers = table[known], design.target.y[known], design.cohort.groups[known]
    statistics = pd.DataFrame({"selected": selected}, index=table.columns)
    if table.empty:
        return statistics.assign(information_gain=np.nan)
    codes = design.target.as_classes.y[known]
    statistics["information_gain"] = information_gains(discretize(table.to_numpy(float), codes), codes)
    if design.target.effect_size == "rho":
        return statistics.join(correlations(table, y, speakers).drop(columns="n_speakers"))
    return statistics.join(effects(table, design.target.positive[y], speakers, classes=y, paired=design.paired))


def correlated_groups(table: pd.DataFrame) -> np.ndarray:
    """Numbers for clusters of features whose ranks correlate. A model may divide their attribution in any way."""
    if table.shape[1] < 2:
        return np.ones(table.shape[1], int)
    ranks = unit_columns(table.rank().to_numpy()).astype(np.float32)
    tree = hierarchy.linkage(squareform(np.maximum(1 - np.abs(ranks.T @ ranks), 0), checks=False), "complete")
    return pd.factorize(hierarchy.fcluster(tree, 1 - CORRELATED, "distance"))[0] + 1
