"""Whether a study's score could come from shuffled labels."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from voicepath.datasets.visits import decision_units
from voicepath.errors import check_choice, check_range
from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import Runner
from voicepath.progress import progress
from voicepath.targets.base import LOWER_IS_BETTER, Target

_NOT_TESTED = ("eer", "bias", "coverage")


class PermutationTest(NamedTuple):
    """The real score, the scores on shuffled labels, and the share of those that are as high."""

    score: float
    shuffled: np.ndarray
    p: float


def permutation_test(design: Design, runner: Runner, n_permutations: int, metric: str | None) -> PermutationTest:
    """See `Result.permutation_test`."""
    name = metric or design.target.compared[0]
    check_choice("metric", name, [each for each in design.target.metrics if each not in _NOT_TESTED])
    check_range("n_permutations", n_permutations, 1, 10**6, whole=True)
    random = np.random.default_rng(design.random_state)
    units = decision_units(design.cohort.manifest)

    def scored(target: Target) -> float:
        [held_out] = runner.run(target, design.protocol.first_repeat_for(target.strata))
        return design.outcomes(held_out, target).point()[name]

    real, shuffled = scored(design.target), np.empty(n_permutations)
    for trial in progress(range(n_permutations), "Shuffling labels", "trial"):
        labels = permute_labels(design.target.labels, design.cohort.groups, random, units)
        shuffled[trial] = scored(design.target.with_labels(labels, design.cohort.groups))
    defined = shuffled[np.isfinite(shuffled)]
    as_good = defined <= real if name in LOWER_IS_BETTER else defined >= real
    p = (1 + np.sum(as_good)) / (len(defined) + 1) if np.isfinite(real) and len(defined) else np.nan
    return PermutationTest(real, shuffled, float(p))


def permute_labels(y: np.ndarray, speakers: np.ndarray, random: np.random.Generator, units: np.ndarray) -> np.ndarray:
    """Labels shuffled between speakers who have one label, and between the decisions of anyone who has several."""
    decisions = pd.DataFrame({"label": y, "speaker": speakers}).groupby(units).first()
    by_speaker = decisions.groupby("speaker")["label"]
    own = by_speaker.first()[by_speaker.nunique() == 1]
    swapped = decisions["speaker"].map(pd.Series(random.permutation(own.to_numpy(copy=True)), own.index))
    within = by_speaker.transform(lambda labels: random.permutation(labels.to_numpy(copy=True)))
    return swapped.fillna(within).loc[units].to_numpy(y.dtype)
