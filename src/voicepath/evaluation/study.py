"""`evaluate`: from a model and a manifest to an audited result."""

import datetime
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from voicepath.errors import ManifestError, VoicepathWarning, check_choice
from voicepath.evaluation.cohort import Cohort, gather
from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import Runner
from voicepath.evaluation.protocols import external_protocol, make_protocol
from voicepath.evaluation.result import Result
from voicepath.evaluation.target import target_in
from voicepath.extraction.resources import StudyCache, using
from voicepath.files import PathLike
from voicepath.models.base import predicts_ratings
from voicepath.models.measuring import FeatureTable
from voicepath.models.training import as_model, predicted_column, tell_positive
from voicepath.models.voice_model import VoiceModel
from voicepath.models.wrappers.conformal import with_interval
from voicepath.models.wrappers.fusion import TaskFusion, with_task_fusion

_STRAY_SHARE = 0.05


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
    ratings = target is not None
    estimator = as_model(model, ratings=ratings) if X is None else _table_model(model)
    label = predicted_column(estimator, label, target, positive, negative)
    recipe = estimator.recipe() if isinstance(estimator, VoiceModel) else {}
    planned = recipe.get("protocol", {})
    if test is not None and (X is not None or cv is not None or repeats not in (None, 1)):
        raise ValueError("An external test set takes the place of cv and repeats, and needs audio, not X.")
    if cv is None:
        cv, repeats = planned.get("cv", 5), repeats or planned.get("repeats")
    seed = planned.get("random_state", 0) if random_state is None else random_state
    if positive is None and negative is None:
        positive = recipe.get("positive")
    if isinstance(estimator, VoiceModel):
        n_jobs, memory = n_jobs or estimator.n_jobs, memory or estimator.memory
    for column in confounds:
        check_choice("column", column, list(map(str, data.columns)))

    cache = StudyCache()
    with using(n_jobs, memory, cache):
        cohort = gather(data, test, X, label, keep_columns, ratings=ratings)
    truth = target_in(cohort.rows[label], cohort.groups, ratings, positive, negative)
    if truth.classes is not None:
        tell_positive(estimator, truth.classes[truth.positive].tolist())
    if test is None:
        protocol = make_protocol(cv, repeats, cohort.rows, truth.strata, cohort.groups, seed)
    else:
        protocol = external_protocol(cohort)
    if cohort.table is None:
        estimator, inputs = at_one_rate(estimator, cohort), cohort.rows.drop(columns=label)
    else:
        estimator, inputs = _with_table(estimator, cohort.table, cohort.rows)
    design = Design(
        cohort=cohort,
        target=truth,
        model=estimator,
        protocol=protocol,
        paired=planned.get("paired", False) if paired is None else paired,
        confounds=tuple(confounds),
        random_state=seed,
        data_digest=cohort.digest(label, cache),
        date=datetime.date.today().isoformat(),
    )

    runner = Runner(estimator, inputs, cohort.groups, n_jobs, memory, cache)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", VoicepathWarning)
        held_out = runner.run(truth, protocol.repeats)
    for text, warning in {str(warning.message): warning for warning in caught}.items():  # once, not once per fold
        warnings.warn(text, warning.category, stacklevel=2)
    notes = [str(warning.message) for warning in caught if warning.category is VoicepathWarning]
    return Result(design, held_out, runner, notes)


def _table_model(model: Any) -> Any:
    if isinstance(model, VoiceModel) or not hasattr(model, "fit"):
        raise ValueError(
            "With X, give a classifier of tables, such as make_classifier('svm'), or a regressor of them, such as "
            "make_table_regressor('svm'); not a model of recordings."
        )
    return clone(model)


def at_one_rate(model: VoiceModel, cohort: Cohort) -> VoiceModel:
    """The rate depends on no label, so every fold can use the one that training on all the data would."""
    if not cohort.quality.measured.any():
        raise ManifestError(f"No recording can be used. {cohort.identifiers['path'][0]}: {cohort.quality.problems[0]}.")
    rate = model.rate_for(cohort.quality.table[: cohort.n_training])
    external = cohort.quality.table[cohort.n_training :].dropna(how="all")
    if len(external):  # a narrower test set lowers the rate, and a few narrow files in it do not
        rate = min(rate, model.rate_for(external.quantile([_STRAY_SHARE], interpolation="lower")))
    return model.set_params(sample_rate=rate, n_jobs=None, memory=None)


def _with_table(model: Any, table: pd.DataFrame, rows: pd.DataFrame) -> tuple[Any, pd.DataFrame]:
    """A model in which the table takes the place of an extractor, and its input. Fusing tasks needs their keys."""

    def after_table(estimator: Any) -> Pipeline:
        return Pipeline([("table", FeatureTable()), ("model", estimator)])

    if predicts_ratings(model):
        model = with_interval(model)
    if "task" not in rows:
        return after_table(model), table
    fused = with_task_fusion(model, lambda estimator: TaskFusion(after_table(estimator)))
    return fused, table.join(rows.filter(["speaker", "task", "item", "visit"]))
