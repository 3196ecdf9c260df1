"""The credit of held-out recordings, each from the model of its fold; and that of one new recording."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from voicepath.datasets.labels import positive_classes
from voicepath.datasets.visits import each_row_alone
from voicepath.evaluation.attribution.credit import Credit, selection, weighted_sum
from voicepath.evaluation.attribution.table import Attributions, tabulate
from voicepath.evaluation.attribution.walk import credit_of
from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import HeldOut, Runner
from voicepath.models.base import classes_of, take
from voicepath.models.scoring import score
from voicepath.progress import progress
from voicepath.selection.base import NO_INFORMATION


def held_out_credit(design: Design, held_out: HeldOut, runner: Runner) -> Credit:
    """For every row of a study, in its first repeat. Models that were not kept are fitted again, one at a time."""
    inputs, classes, terms = runner.inputs, design.target.classes, []
    folds: Iterable[tuple[Any, np.ndarray]] = held_out.models or _refitted(design, runner)
    with runner.resources():
        for model, rows in progress(folds, "Attributing", "fold", int(held_out.folds[0].max()) + 1):
            others = np.setdiff1d(np.arange(len(inputs)), rows)
            credit = credit_of(model, inputs.iloc[rows], partial(take, inputs, others), classes)
            credit = credit.summing_to(_without_interval(held_out.outputs[0, rows], classes))
            terms.append((selection(rows, np.arange(len(rows)), (len(inputs), len(rows))), credit))
    return _features_only(weighted_sum(terms, len(inputs), terms[0][1].baseline.shape[1], mean=True))


def explain_features(model: Any, subject: pd.DataFrame, reference: pd.DataFrame | None, positive: Any) -> Attributions:
    """See `explain`. With a reference, each part is less its mean there, so the baseline is their mean score."""
    credit = _credit_alone(model, subject, reference)
    if reference is not None:
        usual = _credit_alone(model, reference, reference)
        if not usual.scored.any():
            raise ValueError("The model can score none of the reference recordings.")
        mean = selection(np.zeros(len(reference), int), np.arange(len(reference)), (1, len(reference)))
        usual = weighted_sum([(mean, usual)], 1, usual.baseline.shape[1], mean=True)
        theirs = pd.DataFrame(usual.parts[0], usual.names).reindex(credit.names, fill_value=0).to_numpy()
        credit = replace(credit, parts=credit.parts - theirs, baseline=credit.baseline + theirs.sum(axis=0))
    positive = _told_positive(model) if positive is None else positive
    return tabulate(credit, marked_classes(classes_of(model), positive), subject.index)


def marked_classes(classes: np.ndarray | None, positive: Any) -> np.ndarray:
    """Which classes count toward the score. A regressor has none."""
    if classes is None:
        if positive is not None:
            raise ValueError("positive is for classes, and this model predicts a rating.")
        return np.zeros(0, bool)
    return np.isin(classes, positive_classes(classes.tolist(), positive))


def _told_positive(model: Any) -> Any:
    """The classes that were named as positive in training, if any were."""
    told = getattr(model, "training_", {}).get("positive")
    return told and [name for name in model.classes_.tolist() if str(name) in told]


def _credit_alone(model: Any, X: pd.DataFrame, reference: pd.DataFrame | None) -> Credit:
    """No two rows are fused."""

    def typical_rows() -> pd.DataFrame:
        if reference is None:
            raise ValueError("This model keeps no record of its training data, so it needs `reference` recordings.")
        return reference

    X, classes = each_row_alone(X), classes_of(model)
    outputs = _without_interval(score(model, X, classes, decline=False).outputs, classes)
    credit = credit_of(model, X, typical_rows, classes).summing_to(outputs)
    if credit.values.empty and "path" not in X:
        credit = replace(credit, values=X.filter(credit.names).select_dtypes("number").reset_index(drop=True))
    rows = np.arange(len(X))
    return _features_only(weighted_sum([(selection(rows, rows, (len(X),) * 2), credit)], len(X), outputs.shape[1]))


def _refitted(design: Design, runner: Runner) -> Iterator[tuple[Any, np.ndarray]]:
    for split in design.protocol.repeats[0]:
        yield from runner.run(design.target, [[split]]).models


def _without_interval(outputs: np.ndarray, classes: np.ndarray | None) -> np.ndarray:
    return outputs[:, :1] if classes is None else outputs


def _features_only(credit: Credit) -> Credit:
    """Less the constant column of a selector that chose nothing."""
    kept = np.asarray(credit.names != NO_INFORMATION)
    baseline = credit.baseline + credit.parts[:, ~kept].sum(axis=1)
    return Credit(credit.names[kept], credit.parts[:, kept], baseline, credit.values.loc[:, kept])
