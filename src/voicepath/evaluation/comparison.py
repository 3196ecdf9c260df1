"""Models, feature sets or vocal tasks, compared on the same folds."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import combinations
from pathlib import PureWindowsPath
from typing import Any

import numpy as np
import pandas as pd

from voicepath.datasets.speakers import speakers_of
from voicepath.errors import ManifestError
from voicepath.evaluation.audit.duplicates import find_duplicates, merge_speakers
from voicepath.evaluation.metrics.delong import delong
from voicepath.evaluation.metrics.differences import paired_difference, scored_by_both
from voicepath.evaluation.protocols import make_protocol
from voicepath.evaluation.result import Result
from voicepath.evaluation.study import evaluate
from voicepath.stats.univariate import holm
from voicepath.targets.choosing import TargetColumn
from voicepath.targets.class_metrics import ClassOutcomes


def compare(
    candidates: Any, data: pd.DataFrame | None = None, *, by: str | None = None, **settings: Any
) -> pd.DataFrame:
    """Compare models, feature sets or vocal tasks on the same folds, over the decisions that both of a pair scored.

    Parameters
    ----------
    candidates : dict or model
        Finished results with the same folds, by name, from `evaluate` or `load_result`; or, with `data`, models by
        name; or, with `by`, one model.
    data : DataFrame, optional
        The manifest on which to evaluate the models.
    by : {"task"}, optional
        Compare the values of the `task` column, with the one model on each.
    **settings
        Arguments of `evaluate`. A recipe's own `cv`, `repeats` and seed are not used, so that the folds are the same.

    Returns
    -------
    DataFrame
        A row for each pair, with its `n` decisions and `n_speakers`. For auc and for uar: `auc_first`, `auc_second`,
        `auc_difference` (the first less the second), its 95% interval as `auc_low` and `auc_high`, and `p_auc`. The
        last three come from Student's t with the variance of a paired bootstrap of speakers, which is doubled after
        cross-validation to allow for training. The table prints only these columns for the AUC.

        `p_delong` makes no allowance for training. It tests the AUC of positive against negative, and is NaN if no
        class is negative, or if a decision was scored in only some repeats. The `_holm` columns correct for the number
        of pairs.
        For ratings, rmse and pearson take the place of auc and uar, and there is no `p_delong`.

    Examples
    --------
    >>> classifier = vp.models.make_classifier("logistic")
    >>> tables = {"hnr": data[["true_hnr"]], "f0": data[["true_f0"]]}
    >>> results = {name: vp.evaluate(classifier, data, X=table, cv=2, repeats=1) for name, table in tables.items()}
    >>> pair = vp.compare(results).loc["hnr", "f0"]
    >>> bool(pair["auc_low"] > 0), bool(pair["p_delong"] < 0.05)
    (True, True)
    """
    if by == "task" and data is not None:
        results = _by_task(candidates, data, settings)
    elif by is None and isinstance(candidates, Mapping) and data is not None:
        # A recipe's own protocol must not differ.
        shared: dict[str, Any] = {} if "test" in settings else {"cv": 5, "random_state": 0}
        results = {name: evaluate(model, data, **shared | settings) for name, model in candidates.items()}
    elif by is None and isinstance(candidates, Mapping) and all(isinstance(c, Result) for c in candidates.values()):
        if settings:
            raise ValueError(f"Finished results take no settings; got {', '.join(settings)}.")
        results = dict(candidates)
    else:
        raise ValueError("compare takes named results, named models with data, or one model with data and by='task'.")
    if len(results) < 2:
        raise ValueError(f"compare needs two candidates or more; got {len(results)}.")
    rows = [{"first": a, "second": b, **_pair(results[a], results[b])} for a, b in combinations(results, 2)]
    table = pd.DataFrame(rows).set_index(["first", "second"])
    corrected = {f"{name}_holm": holm(p.to_numpy()) for name, p in table.filter(regex="^p_").items()}
    return _Comparison(table.assign(**corrected))


class _Comparison(pd.DataFrame):
    """It prints the leading metric with one p. A part of it is a plain DataFrame, which prints every column."""

    def _brief(self) -> pd.DataFrame:
        first_p = next(position for position, name in enumerate(self.columns) if name.startswith("p_"))
        return self.iloc[:, : first_p + 1]

    def __repr__(self) -> str:
        return self._brief().to_string(float_format="{:.3f}".format)

    def _repr_html_(self) -> str:
        return self._brief().to_html(float_format="{:.3f}".format)


def _by_task(model: Any, data: pd.DataFrame, settings: dict[str, Any]) -> dict[str, Result]:
    if "task" not in data:
        raise ManifestError("Comparing tasks needs a 'task' column.")
    column = TargetColumn.named(settings.get("label", "label"), settings.get("target"))
    rows = column.labelled(data).reset_index(drop=True)
    rows["speaker"] = speakers_of(rows)
    groups = merge_speakers(rows["speaker"].to_numpy(str), find_duplicates(rows))
    y = column.kind.of(rows[column.name], groups).strata
    protocol = make_protocol(
        settings.pop("cv", 5), settings.pop("repeats", None), rows, y, groups, settings.get("random_state", 0)
    )
    results = {}
    for task, part in rows.groupby("task"):
        splits = [
            (part.index.isin(train), part.index.isin(test)) for repeat in protocol.repeats for train, test in repeat
        ]
        results[str(task)] = evaluate(model, part, cv=[split for split in splits if split[1].any()], **settings)
    return results


def _pair(first: Result, second: Result) -> dict[str, float]:
    a, b = scored_by_both(*_paired_outcomes(first, second))
    row: dict[str, float] = {"n": len(a.truth), "n_speakers": len(set(a.speakers))}
    for metric in first.design.target.compared:
        difference, p = paired_difference(a, b, metric, refitted=first.held_out.refitted)
        row |= {f"{metric}_first": a.draws[metric][0], f"{metric}_second": b.draws[metric][0]}
        row |= {
            f"{metric}_difference": difference.value,
            f"{metric}_low": difference.low,
            f"{metric}_high": difference.high,
            f"p_{metric}": p,
        }
    if not isinstance(a, ClassOutcomes):
        return row
    testable = a.positive.any() and a.scored.all()
    return row | {"p_delong": delong(a.is_patient, a.scores, b.scores, a.speakers).p if testable else np.nan}


def _paired_outcomes(first: Result, second: Result) -> tuple[Any, Any]:
    if first.design.target.output_names != second.design.target.output_names or first.positive != second.positive:
        raise ValueError("These results have different classes, so they cannot be compared.")
    by_visit = any("task" in result.design.cohort.manifest for result in (first, second))
    (keys_a, folds_a), (keys_b, folds_b) = _decisions(first, by_visit), _decisions(second, by_visit)
    _, in_a, in_b = np.intersect1d(keys_a, keys_b, return_indices=True)
    if len(in_a) == 0:
        raise ValueError("These results have no recording or visit in common with the same label or rating.")
    same_partition = len(folds_a) == len(folds_b) and all(
        np.array_equal(pd.factorize(x[in_a])[0], pd.factorize(y[in_b])[0])
        for x, y in zip(folds_a, folds_b, strict=True)
    )
    if not same_partition:
        raise ValueError("These results have different folds. Evaluate both with the same data, cv, repeats and seed.")
    a, b = first.outcomes.subset(in_a), second.outcomes.subset(in_b)
    return a, replace(b, speakers=a.speakers, random_state=a.random_state)  # so that both get the same bootstrap draws


def _decisions(result: Result, by_visit: bool) -> tuple[np.ndarray, np.ndarray]:
    """A key for each decision, and its fold in each repeat.

    The keys are text, as in a saved study, and name no folder, since the recordings may have moved since.
    """
    cohort, rows = result.design.cohort, result.design.deciding_rows(result.held_out)
    paths = cohort.identifiers["path"]
    if by_visit:
        names = cohort.manifest.reindex(columns=["visit"])
    else:
        names = cohort.identifiers.reindex(columns=["start", "end"])
        names["file"] = [PureWindowsPath(path).stem for path in paths]  # that class splits at either kind of slash
    names = names.astype(object).map(_as_text).assign(speaker=cohort.manifest["speaker"], truth=result.design.target.y)
    keys = pd.Series(map(repr, names.itertuples(index=False, name=None)))[rows]
    if by_visit and keys.duplicated().any():
        raise ValueError("One result decides for each visit, and the other for each recording. Give both a 'task'.")
    in_order = keys[paths[rows].sort_values(kind="stable").index]
    namesakes_before = in_order.groupby(in_order).cumcount()[rows]
    return (keys + namesakes_before.astype(str)).to_numpy(str), result.held_out.folds[:, rows]


def _as_text(value: Any) -> str:
    return "" if pd.isna(value) else str(value).removesuffix(" 00:00:00").removesuffix(".0")
