"""`explain`: which features matter to one prediction."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from voicepath.audio import Recording
from voicepath.audio.inputs import as_manifest
from voicepath.datasets.tasks import written_names
from voicepath.datasets.visits import each_row_alone
from voicepath.errors import check_choice
from voicepath.explanation.contributions import Contributions, stacked
from voicepath.explanation.groups import members, named_groups, outputs_after
from voicepath.explanation.models import contributions_of
from voicepath.explanation.table import Attributions, tabulate
from voicepath.extraction.resources import using
from voicepath.files import PathLike
from voicepath.models.measuring import measure
from voicepath.models.scoring import score
from voicepath.targets.choosing import target_of

_MOST_REFERENCES = 100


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
        own = score(model, each_row_alone(subject))
        if np.isnan(own.outputs).any():
            raise ValueError(f"This recording has no prediction to explain: {own.problems[0]}.")
        if by == "feature":
            return _explain_features(model, subject, reference, positive)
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
    target = target_of(model)
    references = [extraction.measurements for extraction in measure(model, reference)]
    pool = {name: column for each in references for name, column in each.table[each.measured].items()}
    extractions, shifts = measure(model, copies), {}
    for family, names in members(named_groups(pd.Index(pool), "family")).items():
        borrow = partial(_borrowed, pool={name: pool[name] for name in names})
        swapped = outputs_after(borrow, model, copies, extractions, target)
        shifts[family] = outputs[0] - np.nanmean(swapped, axis=0)
    table = pd.DataFrame.from_dict(shifts, orient="index", columns=target.output_names)[target.score_names]
    return table.loc[table.abs().max(axis=1).sort_values(ascending=False).index].rename_axis("family")


def _borrowed(table: pd.DataFrame, pool: dict[str, pd.Series]) -> pd.DataFrame:
    others = pd.DataFrame(
        {name: np.resize(pool[name].to_numpy(), len(table)) for name in table if name in pool}, table.index
    )
    return pd.concat([table.drop(columns=others.columns), others], axis=1)[table.columns]


def _explain_features(model: Any, subject: pd.DataFrame, reference: pd.DataFrame | None, positive: Any) -> Attributions:
    """With a reference, each part is less its mean there, so the baseline is their mean score."""
    contributions = _contributions_alone(model, subject, reference)
    if reference is not None:
        usual = _contributions_alone(model, reference, reference)
        if not usual.scored.any():
            raise ValueError("The model can score none of the reference recordings.")
        means = pd.DataFrame(usual.parts[usual.scored].mean(axis=0), usual.names)
        theirs = means.reindex(contributions.names, fill_value=0).to_numpy()
        contributions = replace(
            contributions, parts=contributions.parts - theirs, baseline=contributions.baseline + theirs.sum(axis=0)
        )
    if positive is None:
        positive = getattr(model, "training_", {}).get("positive")
    return tabulate(contributions, target_of(model).with_positive(positive).positive, subject.index)


def _contributions_alone(model: Any, X: pd.DataFrame, reference: pd.DataFrame | None) -> Contributions:
    """No two rows are fused."""

    def typical_rows() -> pd.DataFrame:
        if reference is None:
            raise ValueError("This model keeps no record of its training data, so it needs `reference` recordings.")
        return reference

    X, target = each_row_alone(X), target_of(model)
    outputs = target.without_interval(score(model, X, screen=False).outputs)
    contributions = contributions_of(model, X, typical_rows, target).summing_to(outputs)
    if contributions.values.isna().all(axis=None) and "path" not in X:
        contributions = replace(
            contributions, values=X.filter(contributions.names).select_dtypes("number").reset_index(drop=True)
        )
    return stacked([(np.arange(len(X)), contributions)], len(X))
