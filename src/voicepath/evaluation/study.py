"""`evaluate`: from a model and a manifest to an audited result."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from voicepath.errors import check_choice
from voicepath.evaluation.design import at_one_rate, plan
from voicepath.evaluation.folds import Runner
from voicepath.evaluation.result import Result
from voicepath.extraction.resources import StudyCache, current, using
from voicepath.files import PathLike
from voicepath.models.describing import outline
from voicepath.models.measuring import FeatureTable
from voicepath.models.training import as_model, column_for, tell_positive
from voicepath.models.voice_model import VoiceModel
from voicepath.models.wrappers.conformal import with_interval
from voicepath.models.wrappers.fusion import TaskFusion, with_task_fusion
from voicepath.targets.choosing import TargetColumn


def evaluate(
    model: Any,
    data: pd.DataFrame,
    *,
    X: pd.DataFrame | np.ndarray | None = None,
    keep_columns: Sequence[str] = (),
    label: str = "label",
    target: str | None = None,
    positive: Any = None,
    negative: Any = None,
    cv: Any = None,
    repeats: int | None = None,
    test: pd.DataFrame | None = None,
    paired: bool | None = None,
    confounds: Sequence[str] = (),
    n_jobs: int | None = None,
    memory: PathLike | None = None,
    random_state: int | None = None,
) -> Result:
    """Test a model on speakers whom it has never seen, and audit the study.

    Parameters
    ----------
    model : estimator, Recipe, str or path
        From `make_model` or `make_regressor`, any pipeline of recordings, or a recipe. With `X`, a model of tables.
    data : DataFrame
        The manifest, with `speaker` and the labels.
    X : DataFrame or ndarray, optional
        A finished feature table with the index of `data`, in place of the audio. Its key columns, and any that only
        count rows or speakers, are never features. Columns that the manifest has too, such as age or a rating, are
        left out, unless the table holds nothing else.
    keep_columns : list of str, optional
        Columns of `X` that are features although the manifest has them too.
    label : str, default "label"
        The column that holds the classes.
    target : str, optional
        For a regressor, in place of `label`: the column that holds the ratings.
    positive, negative : label or list of labels, optional
        The classes of patients, or those of controls. Neither is needed where the controls have a usual name, such as
        healthy or HC.
    cv : int, float, str, splitter or list of splits, optional
        A number of folds; "loso" to leave one speaker out; "holdout" (a quarter) or its share; a column such as "site"
        or "fold", to leave out each of its values in turn; or splits of your own. The default is the recipe's, or 5.
    repeats : int, optional
        How often to repeat k-fold (3) or holdout (1). Without `cv`, the recipe's number comes first.
    test : DataFrame, optional
        The manifest of an external test set, in place of `cv`. The model is then trained once, on all of `data`, at
        a rate that both sets allow.
    paired : bool, optional
        True if people are meant to be in both classes, as before and after treatment. The default is the recipe's, or
        False.
    confounds : list of str, optional
        More columns whose score alone should be reported.
    n_jobs : int, optional
        Workers for the files and the folds, as in joblib. The default is the model's.
    memory : path, optional
        A folder in which to keep measurements between runs. The default is the model's.
    random_state : int, optional
        The seed of the folds and the intervals. The default is that of the recipe's protocol, or 0.

    Returns
    -------
    Result
        The held-out predictions, their metrics, and the audit.

    Examples
    --------
    >>> result = vp.evaluate(vp.make_model(features=["cpp"]), data, cv=2, repeats=1)
    >>> auc = result.summary().loc["auc"]
    >>> bool(auc["ci_low"] > auc["chance"])
    True
    """
    column = TargetColumn.named(label, target, positive, negative)
    estimator = as_model(model, column.kind) if X is None else _table_model(model)
    column = column_for(estimator, column)
    planned = estimator.recipe().get("protocol", {}) if isinstance(estimator, VoiceModel) else {}
    if test is not None and (X is not None or cv is not None or repeats not in (None, 1)):
        raise ValueError("An external test set takes the place of cv and repeats, and needs audio, not X.")
    if cv is None:
        cv, repeats = planned.get("cv", 5), repeats or planned.get("repeats")
    if isinstance(estimator, VoiceModel):
        n_jobs, memory = n_jobs or estimator.n_jobs, memory or estimator.memory
    for name in confounds:
        check_choice("column", name, list(map(str, data.columns)))

    with using(n_jobs, memory, StudyCache()):
        resources = current()
        design = plan(
            estimator,
            data,
            column,
            cv=cv,
            repeats=repeats,
            paired=planned.get("paired", False) if paired is None else paired,
            random_state=planned.get("random_state", 0) if random_state is None else random_state,
            test=test,
            X=X,
            keep_columns=keep_columns,
            confounds=confounds,
        )
    cohort = design.cohort
    tell_positive(estimator, design.target)
    if cohort.table is None:
        estimator, X = at_one_rate(estimator, cohort), cohort.manifest.drop(columns=column.name)
    else:
        estimator, X = _with_table(estimator, cohort.table, cohort.manifest)
    runner = Runner({"the model": estimator}, X, cohort.groups, resources)
    [held_out] = runner.run(design.target, design.protocol.repeats)
    covariates = dict.fromkeys([*outline(estimator)["covariates"], *held_out.manifest_columns, *keep_columns])
    return Result(replace(design, model=estimator, covariates=tuple(covariates)), held_out, runner)


def _table_model(model: Any) -> Any:
    if isinstance(model, VoiceModel) or not hasattr(model, "fit"):
        raise ValueError(
            "With X, give a classifier of tables, such as make_classifier('svm'), or a regressor of them, such as "
            "make_table_regressor('svm'); not a model of recordings."
        )
    return clone(model)


def _with_table(model: Any, table: pd.DataFrame, manifest: pd.DataFrame) -> tuple[Any, pd.DataFrame]:
    """A model in which the table takes the place of an extractor, and its input. Fusing tasks needs their keys."""

    def after_table(estimator: Any) -> Pipeline:
        return Pipeline([("table", FeatureTable()), ("model", estimator)])

    model = with_interval(model)
    if "task" not in manifest:
        return after_table(model), table
    fused = with_task_fusion(model, lambda estimator: TaskFusion(after_table(estimator)))
    return fused, table.join(manifest.filter(["speaker", "task", "item", "visit"]))
