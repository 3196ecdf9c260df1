"""What a study is, before any model is fitted."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from voicepath.datasets.labels import groups_lacking
from voicepath.datasets.visits import decision_units
from voicepath.errors import ManifestError
from voicepath.evaluation.cohort import Cohort, StudySet, gather
from voicepath.evaluation.folds import HeldOut
from voicepath.evaluation.protocols import Protocol, external_protocol, make_protocol
from voicepath.models.voice_model import VoiceModel
from voicepath.targets.base import Target
from voicepath.targets.choosing import TargetColumn

_STRAY_SHARE = 0.05


@dataclass(frozen=True)
class Design:
    """Who is in a study, what is predicted, by which model, on which folds, and when."""

    cohort: Cohort
    target: Target
    model: Any
    protocol: Protocol
    paired: bool
    confounds: tuple[str, ...]
    random_state: int
    data_digest: str
    date: str
    covariates: tuple[str, ...] = ()  # the columns of the manifest that the model reads

    def deciding_rows(self, held_out: HeldOut) -> np.ndarray:
        """One tested row for each decision: every recording or, with tasks, one that was scored from each visit."""
        unscored = np.isnan(held_out.outputs).any(axis=2).all(axis=0)
        tested = np.flatnonzero((held_out.folds >= 0).any(axis=0))
        scored_first = tested[np.argsort(unscored[tested], kind="stable")]
        _, first_of_each = np.unique(decision_units(self.cohort.manifest)[scored_first], return_index=True)
        return np.sort(scored_first[first_of_each])

    def outcomes(self, held_out: HeldOut, target: Target | None = None) -> Any:
        """The held-out predictions, one for each decision, as the target's kind of outcomes.

        `target` replaces the true one.
        """
        predictions = held_out.outputs, held_out.decisions
        everything = (target or self.target).outcomes(*predictions, self.cohort.groups, self.random_state)
        return everything.subset(self.deciding_rows(held_out))

    def guessed(self, held_out: HeldOut) -> Any:
        """The outcomes of a model that knows nothing, on the decisions that were scored."""
        outputs = self.target.guess(self.protocol.repeats)
        return self.outcomes(held_out).with_outputs(outputs[:, self.deciding_rows(held_out)], is_guess=True)

    def known(self, columns: Sequence[str], part: StudySet) -> list[str]:
        """Those of these columns that half of each class in a set has a value in. Any other cannot be checked."""
        return [name for name in columns if self.cohort.has(name, part.rows) and not self.lacking(name, part)]

    def lacking(self, column: str, part: StudySet) -> list[Any]:
        """The classes of a set in which most rows have no value in a column."""
        return groups_lacking(self.cohort.manifest[column][part.rows], self.target.as_classes.labels[part.rows])


def plan(
    model: Any,
    data: pd.DataFrame,
    column: TargetColumn,
    *,
    cv: Any,
    repeats: int | None,
    paired: bool,
    random_state: int,
    test: pd.DataFrame | None = None,
    X: pd.DataFrame | np.ndarray | None = None,
    keep_columns: Sequence[str] = (),
    confounds: Sequence[str] = (),
) -> Design:
    """Read the recordings and make the folds. The arguments are those of `evaluate`."""
    cohort = gather(data, column, test, X, keep_columns)
    target = column.target(cohort.manifest, cohort.groups)
    if test is None:
        protocol = make_protocol(cv, repeats, cohort.manifest, target.strata, cohort.groups, random_state)
    else:
        protocol = external_protocol(cohort)
    digest, today = cohort.digest(column.name), datetime.date.today().isoformat()
    return Design(cohort, target, model, protocol, paired, tuple(confounds), random_state, digest, today)


def at_one_rate(model: VoiceModel, cohort: Cohort) -> VoiceModel:
    """The rate depends on no label, so every fold can use the one that training on all the data would."""
    if not cohort.quality.measured.any():
        raise ManifestError(f"No recording can be used. {cohort.identifiers['path'][0]}: {cohort.quality.problems[0]}.")
    rate = model.rate_for(cohort.quality.table[: cohort.n_training])
    external = cohort.quality.table[cohort.n_training :].dropna(how="all")
    if len(external):  # a narrower test set lowers the rate, and a few narrow files in it do not
        rate = min(rate, model.rate_for(external.quantile([_STRAY_SHARE], interpolation="lower")))
    return model.set_params(sample_rate=rate, n_jobs=None, memory=None)
