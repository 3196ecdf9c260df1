"""The attributions and the importance of a study's features, each worked out once."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import HeldOut, Runner
from voicepath.evaluation.importance.features import correlated_groups, feature_statistics, feature_table
from voicepath.evaluation.importance.ranking import Evidence, evidence_in, rank_features, shuffling_losses
from voicepath.explanation.contributions import Contributions, stacked
from voicepath.explanation.groups import members, named_groups, outputs_after
from voicepath.explanation.models import contributions_of
from voicepath.explanation.pipelines import NotAttributableError
from voicepath.models.base import take
from voicepath.models.measuring import measure
from voicepath.progress import progress
from voicepath.targets.base import LOWER_IS_BETTER


@dataclass
class Importance:
    """What `Result.attributions` and `Result.importance` are made from."""

    design: Design
    held_out: HeldOut
    runner: Runner
    is_of_positives: bool = False  # whether a group's loss is in the AUC of the positive classes, and not in the mean

    def for_classes(self, positive: Any) -> Importance:
        """The importance for telling some classes from the rest, from the same models and attributions."""
        design = replace(self.design, target=self.design.target.with_positive(positive))
        twin = Importance(design, self.held_out, self.runner, is_of_positives=True)
        twin.with_models = self.with_models
        if "contributions" in vars(self):
            twin.contributions = self.contributions
        return twin

    @cached_property
    def with_models(self) -> HeldOut:
        """The study's own folds if it kept their models, and otherwise five that stand in for them."""
        return self.runner.with_models(self.design.target, self.held_out, self.design.random_state)

    @cached_property
    def contributions(self) -> Contributions:
        """For every row, in the first repeat. Models that were not kept are fitted again, one at a time."""
        return self._contributions_in(self.held_out, self.held_out.models or self._refitted())

    @cached_property
    def evidence(self) -> Evidence:
        """The attributions beside the truth."""
        if self.held_out.models:
            return evidence_in(self.design, self.held_out, self.contributions)
        contributions = self._contributions_in(self.with_models, self.with_models.models)
        return evidence_in(self.design, self.with_models, _less_never_selected(contributions, self.with_models))

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """The columns of `of_features` that need no shuffling."""
        return rank_features(self.evidence)

    def of_features(self, n_permutations: int) -> pd.DataFrame:
        """See `Result.importance`."""
        design, held_out, evidence = self.design, self.with_models, self.evidence
        table, loss = feature_table(held_out), design.target.loss
        mean, sd = shuffling_losses(evidence, n_permutations, design.random_state)
        columns = {"group": correlated_groups(evidence.values), loss: mean, f"{loss}_sd": sd}
        statistics = feature_statistics(design, held_out, table)
        others = evidence.values.drop(columns=table.columns, errors="ignore").set_axis(evidence.rows)
        if not others.empty:  # covariates, and the means of tracks
            of_others = feature_statistics(design, held_out, others.reindex(table.index))
            statistics = pd.concat([statistics, of_others.assign(selected=np.nan)])
        statistics = statistics.drop(columns="direction", errors="ignore")
        described = pd.DataFrame(columns, evidence.values.columns).join(statistics)
        return pd.concat([self.ranking, described.loc[self.ranking.index].set_axis(self.ranking.index)], axis=1)

    def of_groups(self, by: str, n_permutations: int) -> pd.DataFrame:
        """See `Result.importance`."""
        design, held_out = self.design, self.with_models
        names = pd.Index(held_out.columns)
        if names.empty:
            raise NotAttributableError
        statistics = feature_statistics(design, held_out, feature_table(held_out)).reindex(names)
        groups = named_groups(names, by)
        grouped = statistics.groupby(groups)
        result = self._permutation_losses(groups, n_permutations).assign(
            n_features=grouped.size(),
            selected=grouped["selected"].sum(min_count=1),
            information_gain=grouped["information_gain"].max(),
        )
        if (size := design.target.effect_size) in statistics:
            by_size = statistics.iloc[np.argsort(-statistics[size].abs().fillna(0).to_numpy(), kind="stable")]
            strongest = by_size.assign(strongest_feature=by_size.index).groupby(groups).head(1)
            strongest = strongest.set_index(groups[strongest.index])
            result = result.join(strongest[["strongest_feature", size, "direction", "q"]])
        return result.rename_axis(by).sort_values([design.target.loss, "information_gain"], ascending=False)

    def _contributions_in(self, held_out: HeldOut, folds: Iterable[tuple[Any, np.ndarray]]) -> Contributions:
        X, target, pieces = self.runner.X, self.design.target, []
        with self.runner.running():
            for model, rows in progress(folds, "Attributing", "fold", int(held_out.folds[0].max()) + 1):
                others = np.setdiff1d(np.arange(len(X)), rows)
                contributions = contributions_of(model, X.iloc[rows], partial(take, X, others), target)
                pieces.append((rows, contributions.summing_to(target.without_interval(held_out.outputs[0, rows]))))
        return stacked(pieces, len(X))

    def _refitted(self) -> Iterator[tuple[Any, np.ndarray]]:
        for split in self.design.protocol.repeats[0]:
            [held_out] = self.runner.run(self.design.target, [[split]])
            yield from held_out.models

    def _permutation_losses(self, groups: pd.Series, n_permutations: int) -> pd.DataFrame:
        design, held_out, X = self.design, self.with_models, self.runner.X
        intact, losses = self._merit(held_out.outputs[0]), {}
        with self.runner.running():
            folds = [(model, rows, measure(model, X.iloc[rows])) for model, rows in held_out.models]
            for group, names in progress(members(groups).items(), "Shuffling", "group"):
                trials = []
                for trial in range(n_permutations):
                    shuffle = partial(_permuted, names=names, seed=[design.random_state, trial])
                    outputs = held_out.outputs[0].copy()
                    for model, rows, extractions in folds:
                        outputs[rows] = outputs_after(shuffle, model, X.iloc[rows], extractions, design.target)
                    trials.append(intact - self._merit(outputs))
                    if np.array_equal(outputs, held_out.outputs[0], equal_nan=True):
                        break  # the model does not read this group
                losses[group] = float(np.mean(trials)), float(np.std(trials))
        loss = design.target.loss
        return pd.DataFrame.from_dict(losses, orient="index", columns=[loss, f"{loss}_sd"])

    def _merit(self, outputs: np.ndarray) -> float:
        """The score of the first repeat with these outputs, signed so that higher is better."""
        held_out, metric = self.with_models, self.design.target.compared[0]
        first = replace(held_out, outputs=outputs[None], decisions=held_out.decisions[:1], folds=held_out.folds[:1])
        outcomes = self.design.outcomes(first)
        if self.is_of_positives:
            return outcomes.auc_draws(outcomes.positive, np.ones((1, len(outcomes.truth))))[0]
        return outcomes.point()[metric] * (-1 if metric in LOWER_IS_BETTER else 1)


def _less_never_selected(contributions: Contributions, held_out: HeldOut) -> Contributions:
    """Folds that stand in for a study's own may select a feature that none of those did. It adds nothing."""
    if not held_out.selections:
        return contributions
    selected = set().union(*held_out.selections)
    passed_over = np.array([name in held_out.columns and name not in selected for name in contributions.names], bool)
    used = [contributions.parts[rows].any(axis=(0, 2)) for _, rows in held_out.models]
    passed_over &= ~np.all(used, axis=0)  # a member with no selector reads it
    baseline = contributions.baseline + contributions.parts[:, passed_over].sum(axis=1)
    return replace(contributions, parts=contributions.parts * ~passed_over[:, None], baseline=baseline)


def _permuted(table: pd.DataFrame, names: pd.Index, seed: list[int]) -> pd.DataFrame:
    moved = table.columns.isin(names)
    order, known = np.arange(len(table)), np.flatnonzero(table.notna().to_numpy().any(axis=1))
    order[known] = np.random.default_rng(seed).permutation(known)
    shuffled = table.loc[:, moved].iloc[order].set_axis(table.index)
    return pd.concat([table.loc[:, ~moved], shuffled], axis=1)[table.columns]
