"""Which features matter: to a study, and to one prediction."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from voicepath.audio import Recording
from voicepath.audio.inputs import as_manifest
from voicepath.datasets.tasks import written_names
from voicepath.datasets.visits import each_row_alone
from voicepath.errors import check_choice
from voicepath.evaluation.attribution.credit import Credit
from voicepath.evaluation.attribution.pipelines import NotAttributableError
from voicepath.evaluation.attribution.ranking import Evidence, shuffling_losses
from voicepath.evaluation.attribution.studies import explain_features
from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import HeldOut, Runner
from voicepath.evaluation.target import LOWER_IS_BETTER
from voicepath.extraction.resources import using
from voicepath.features import ComParE, EGeMAPS
from voicepath.files import PathLike
from voicepath.models.base import classes_of
from voicepath.models.measuring import Reading, measure, with_readings
from voicepath.models.outputs import output_columns
from voicepath.models.scoring import score
from voicepath.models.voice_model import without_familiarity
from voicepath.progress import progress
from voicepath.selection.discretization import discretize
from voicepath.selection.information import information_gains
from voicepath.stats.univariate import correlations, effects

GROUPINGS = ("feature", "family", "descriptor", "descriptor_family", "functional")
CORRELATED = 0.8
MOST_GROUPS = 40  # each costs a pass over the test folds
_MOST_REFERENCES = 100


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
    if design.target.classes is None:
        return statistics.join(correlations(table, y, speakers).drop(columns="n_speakers"))
    return statistics.join(effects(table, design.target.positive[y], speakers, classes=y, paired=design.paired))


def of_features(
    design: Design, held_out: HeldOut, evidence: Evidence, ranking: pd.DataFrame, n_permutations: int
) -> pd.DataFrame:
    """See `Result.importance`."""
    table, loss = feature_table(held_out), design.target.loss
    mean, sd = shuffling_losses(evidence, n_permutations, design.random_state)
    columns = {"group": _correlated_groups(evidence.values), loss: mean, f"{loss}_sd": sd}
    statistics = feature_statistics(design, held_out, table)
    others = evidence.values.drop(columns=table.columns, errors="ignore").set_axis(evidence.rows)
    if not others.empty:  # covariates, and the means of tracks
        of_others = feature_statistics(design, held_out, others.reindex(table.index))
        statistics = pd.concat([statistics, of_others.assign(selected=np.nan)])
    statistics = statistics.drop(columns="direction", errors="ignore")
    described = pd.DataFrame(columns, evidence.values.columns).join(statistics)
    return pd.concat([ranking, described.loc[ranking.index].set_axis(ranking.index)], axis=1)


def less_never_selected(credit: Credit, held_out: HeldOut) -> Credit:
    """Folds that stand in for a study's own may select a feature that none of those did. It gets no credit."""
    if not held_out.selections:
        return credit
    selected = set().union(*held_out.selections)
    passed_over = np.array([name in held_out.columns and name not in selected for name in credit.names], bool)
    used = [credit.parts[rows].any(axis=(0, 2)) for _, rows in held_out.models]
    passed_over &= ~np.all(used, axis=0)  # a member with no selector reads it
    baseline = credit.baseline + credit.parts[:, passed_over].sum(axis=1)
    return replace(credit, parts=credit.parts * ~passed_over[:, None], baseline=baseline)


def of_groups(
    design: Design, held_out: HeldOut, runner: Runner, by: str, n_permutations: int, credit: Credit | None
) -> pd.DataFrame:
    """See `Result.importance`. `held_out` has its models. Their `credit`, if it is at hand, only saves time."""
    names = pd.Index(held_out.columns)
    if names.empty:
        raise NotAttributableError
    statistics = feature_statistics(design, held_out, feature_table(held_out)).reindex(names)
    groups = _named_groups(names, by)
    grouped = statistics.groupby(groups)
    unread = _unread_families(credit) if credit and by == "family" else set()
    result = _permutation_drops(design, held_out, runner, groups, n_permutations, unread).assign(
        n_features=grouped.size(),
        selected=grouped["selected"].sum(min_count=1),
        information_gain=grouped["information_gain"].max(),
    )
    for size in statistics.filter(["effect_size", "rho"]):
        strongest = statistics.iloc[np.argsort(-statistics[size].abs().fillna(0).to_numpy(), kind="stable")]
        strongest = strongest.assign(strongest_feature=strongest.index).groupby(groups).head(1)
        result = result.join(
            strongest.set_index(groups[strongest.index])[["strongest_feature", size, "direction", "q"]]
        )
    return result.rename_axis(by).sort_values([design.target.loss, "information_gain"], ascending=False)


def explain(
    model: Any,
    recording: Recording | PathLike | pd.DataFrame,
    reference: pd.DataFrame | None = None,
    *,
    by: str = "family",
    positive: Any = None,
) -> pd.DataFrame:
    """How much each family, or each feature, moves one recording's probabilities or its rating.

    Parameters
    ----------
    model : estimator
        A fitted model of recordings; by feature, one of tables too.
    recording : Recording, path or DataFrame
        The voice, or its one row of a manifest or a table. One that cannot be scored is refused.
    reference : DataFrame, optional
        The manifest to compare it with, such as the healthy controls. At most 100 rows are drawn, of the same `task`
        if both have that column. By feature, the baseline is their mean score; with none, that of a typical training
        voice. It is needed by family, and for most bare scikit-learn estimators.
    by : {"family", "feature"}, default "family"
        Whether each family in turn takes the values of the reference, or the score is divided among single features.
    positive : label or list of labels, optional
        By feature, the classes whose probability is the score. The default is the model's positive classes, or if it
        has none, the likeliest class.

    Returns
    -------
    DataFrame
        By family: a row for each, largest first, and a `p_<class>` for each class: the probability as it is, less its
        mean after the swap. A positive number means that the family raises it. A regressor has the one column
        `predicted`.

        By feature: `Attributions` with one row and a column for each feature, as from `Result.attributions`.

    Examples
    --------
    >>> model = vp.train(vp.make_model(features=["cpp"]), data)
    >>> hoarse = vp.datasets.synthesize(jitter=2, shimmer=8, hnr=12).recording
    >>> shifts = vp.explain(model, hoarse, data[data["label"] == "healthy"])
    >>> bool(shifts.loc["cpp", "p_pathological"] > 0.3)
    True
    >>> parts = vp.explain(model, hoarse, by="feature")
    >>> np.allclose(parts.baseline + parts.sum(axis=1), model.predict_proba([hoarse])[:, 1])
    True
    """
    check_choice("grouping", by, ("family", "feature"))
    if by == "family" and (reference is None or positive is not None):
        raise ValueError(
            "By family, explain needs `reference` recordings and takes no `positive`. Or use by='feature'."
        )
    subject = recording if isinstance(recording, pd.DataFrame) else as_manifest([recording])
    if len(subject) != 1:
        raise ValueError(f"explain takes one recording; got {len(subject)}.")
    if reference is not None:
        reference = _references_for(subject, reference)
    with using():
        own = score(model, each_row_alone(subject), classes_of(model))
        if np.isnan(own.outputs).any():
            raise ValueError(f"This recording has no prediction to explain: {own.problems[0]}.")
        if by == "feature":
            return explain_features(model, subject, reference, positive)
        return _explain_families(model, subject, reference, own.outputs)


def _references_for(subject: pd.DataFrame, reference: Any) -> pd.DataFrame:
    reference = as_manifest(reference) if "path" in subject else reference
    if "task" in subject and "task" in reference:
        reference = reference[written_names(reference) == written_names(subject)[0]]
    if len(reference) == 0:
        raise ValueError("The reference has no recording, or none of this recording's task.")
    return reference.sample(min(len(reference), _MOST_REFERENCES), random_state=0).reset_index(drop=True)


def _explain_families(model: Any, subject: pd.DataFrame, reference: pd.DataFrame, outputs: np.ndarray) -> pd.DataFrame:
    copies = each_row_alone(subject.iloc[np.zeros(len(reference), int)]).reset_index(drop=True)
    classes = classes_of(model)
    references = [reading.measurements for reading in measure(model, reference)]
    pool = {name: column for each in references for name, column in each.table[each.measured].items()}
    readings, shifts = measure(model, copies), {}
    for family, names in _members(_named_groups(pd.Index(pool), "family")).items():
        borrow = partial(_borrowed, pool={name: pool[name] for name in names})
        swapped = _outputs_after(borrow, model, copies, readings, classes)
        shifts[family] = outputs[0] - np.nanmean(swapped, axis=0)
    table = pd.DataFrame.from_dict(shifts, orient="index", columns=list(output_columns(outputs, classes)))
    table = table.drop(columns=["low", "high"], errors="ignore")
    return table.loc[table.abs().max(axis=1).sort_values(ascending=False).index].rename_axis("family")


def _unread_families(credit: Credit) -> set[str]:
    """Those of which no feature moves any score."""
    moves = pd.Series(credit.parts.any(axis=(0, 2))).groupby([str(name).split("_")[0] for name in credit.names]).any()
    return set(moves.index[~moves])


def _named_groups(names: pd.Index, by: str) -> pd.Series:
    groups = pd.Series([str(name).split("_")[0] for name in names], names)
    if groups.nunique() > MOST_GROUPS:  # a user's own table, whose names have no family in them
        groups = groups.where(groups.isin(groups.value_counts().index[: MOST_GROUPS - 1]), "other")
    for family in (ComParE(), EGeMAPS()):
        if by != "family" and (groups == family.name).any():
            groups.update(family.describe()[by])
    return groups


def _correlated_groups(table: pd.DataFrame) -> np.ndarray:
    """Numbers for clusters of features whose ranks correlate. A model may divide their credit in any way."""
    if table.shape[1] < 2:
        return np.ones(table.shape[1], int)
    ranks = table.rank().to_numpy(np.float32)
    ranks = np.nan_to_num(ranks - (table.count().to_numpy(np.float32) + 1) / 2)
    ranks /= np.maximum(np.linalg.norm(ranks, axis=0), 1e-9)
    tree = hierarchy.linkage(squareform(np.maximum(1 - np.abs(ranks.T @ ranks), 0), checks=False), "complete")
    return pd.factorize(hierarchy.fcluster(tree, 1 - CORRELATED, "distance"))[0] + 1


def _members(groups: pd.Series) -> dict[Any, pd.Index]:
    return dict(groups.groupby(groups).groups)


def _permutation_drops(
    design: Design, held_out: HeldOut, runner: Runner, groups: pd.Series, n_permutations: int, unread: set[str]
) -> pd.DataFrame:
    metric, loss = design.target.compared[0], design.target.loss

    def merit(outputs: np.ndarray) -> float:
        first = replace(held_out, outputs=outputs[None], decisions=held_out.decisions[:1], folds=held_out.folds[:1])
        return design.outcomes(first).point()[metric] * (-1 if metric in LOWER_IS_BETTER else 1)

    intact, drops = merit(held_out.outputs[0]), {}
    with runner.resources():
        folds = [(model, rows, measure(model, runner.inputs.iloc[rows])) for model, rows in held_out.models]
        for group, names in progress(_members(groups).items(), "Shuffling", "group"):
            if group in unread:
                drops[group] = 0.0, 0.0
                continue
            trials = []
            for trial in range(n_permutations):
                shuffle = partial(_permuted, names=names, seed=[design.random_state, trial])
                outputs = held_out.outputs[0].copy()
                for model, rows, readings in folds:
                    inputs = runner.inputs.iloc[rows]
                    outputs[rows] = _outputs_after(shuffle, model, inputs, readings, design.target.classes)
                trials.append(intact - merit(outputs))
                if np.array_equal(outputs, held_out.outputs[0], equal_nan=True):
                    break  # the model does not read this group
            drops[group] = float(np.mean(trials)), float(np.std(trials))
    return pd.DataFrame.from_dict(drops, orient="index", columns=[loss, f"{loss}_sd"])


def _outputs_after(
    change: Callable[[pd.DataFrame], pd.DataFrame],
    model: Any,
    X: pd.DataFrame,
    readings: list[Reading],
    classes: np.ndarray | None,
) -> np.ndarray:
    """What the model would answer if its extractors had given `change(table)`."""
    changed = []
    for reading in readings:
        measurements = replace(reading.measurements, table=change(reading.measurements.table))
        changed.append(reading._replace(measurements=measurements))
    return score(without_familiarity(with_readings(model, changed)), X, classes, decline=False).outputs


def _permuted(table: pd.DataFrame, names: pd.Index, seed: list[int]) -> pd.DataFrame:
    moved = table.columns.isin(names)
    order, known = np.arange(len(table)), np.flatnonzero(table.notna().to_numpy().any(axis=1))
    order[known] = np.random.default_rng(seed).permutation(known)
    shuffled = table.loc[:, moved].iloc[order].set_axis(table.index)
    return pd.concat([table.loc[:, ~moved], shuffled], axis=1)[table.columns]


def _borrowed(table: pd.DataFrame, pool: dict[str, pd.Series]) -> pd.DataFrame:
    others = pd.DataFrame(
        {name: np.resize(pool[name].to_numpy(), len(table)) for name in table if name in pool}, table.index
    )
    return pd.concat([table.drop(columns=others.columns), others], axis=1)[table.columns]
