"""`evaluate`: from a model and a manifest to an audited result."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from voicepath.audio.inputs import as_manifest, describe_rows
from voicepath.datasets.labels import positive_classes
from voicepath.datasets.splits import SPLIT_GROUP, speakers_of
from voicepath.datasets.visits import with_visits
from voicepath.errors import ManifestError, VoicepathWarning, check_choice
from voicepath.evaluation.design import Design
from voicepath.evaluation.duplicates import Excerpt, find_duplicates, merge_speakers
from voicepath.evaluation.folds import Runner
from voicepath.evaluation.protocols import Protocol, make_protocol
from voicepath.evaluation.result import Result
from voicepath.features import FeatureExtractor, Quality
from voicepath.files import PathLike
from voicepath.models.base import parts_of
from voicepath.models.building import as_model, labelled, name_positive
from voicepath.models.covariates import Covariates
from voicepath.models.fusion import check_one_label_per_decision, with_task_fusion
from voicepath.models.recipes import describe
from voicepath.models.voice_model import VoiceModel

_NOT_FEATURES = ["path", "start", "end", "task", "channel", "problem", "label", "speaker", "diagnosis"]


def evaluate(
    model: Any,
    data: pd.DataFrame,
    *,
    X: pd.DataFrame | np.ndarray | None = None,
    label: str = "label",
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

    Args:
        model: From `make_model`, any pipeline of recordings, or a recipe. With `X`, a classifier of tables.
        data: The manifest, with `speaker` and the labels.
        X: A finished feature table with the index of `data`, in place of the audio.
        label: The column that holds the classes.
        positive: The positive class. Not needed where the controls have a usual name, such as healthy or HC.
        negative: The class or classes of controls, in place of `positive`.
        cv: A number of folds (5); "loso" to leave one speaker out; "holdout" or its share; a column such as "site" or
            "fold", to leave out each of its values in turn; or a splitter or list of splits.
        repeats: How often to repeat k-fold (3) or holdout (1).
        test: An external test set. The model is then trained once, on all of `data`.
        paired: True if people are meant to be in both classes, as before and after treatment.
        confounds: More columns whose score alone should be reported.
        n_jobs: Workers for extraction, as in joblib.
        memory: A folder in which to keep measurements between runs.
        random_state: The seed of the folds and the intervals (0).
    """
    estimator = as_model(model) if X is None else _table_model(model)
    recipe: dict[str, Any] = (
        estimator.recipe()
        if isinstance(estimator, VoiceModel)
        else {"name": "custom", "estimator": describe(estimator)}
    )
    planned = recipe.get("protocol", {})
    if test is not None and (X is not None or cv is not None or repeats not in (None, 1)):
        raise ValueError("An external test set takes the place of cv and repeats, and needs audio, not X.")
    if test is None and cv is None:
        cv = planned.get("cv", 5)
        repeats = repeats or planned.get("repeats")
    seed = planned.get("random_state", 0) if random_state is None else random_state

    rows, n_training = _rows(data, test, label, needs_audio=X is None)
    table = (
        None if X is None else _aligned(X, data).drop(columns=label, errors="ignore")[data[label].notna().to_numpy()]
    )
    for column in confounds:
        check_choice("column", column, list(map(str, rows.columns)))
    if any(isinstance(part, Covariates) and label in part.columns for part in parts_of(estimator)):
        raise ValueError(f"{label!r} is the label, so it cannot be a covariate too.")
    classes, y = np.unique(rows[label].to_numpy(), return_inverse=True)
    positive = recipe.get("positive") if positive is None and negative is None else positive
    positives = positive_classes(list(classes), positive, negative, label)
    if positive is not None or negative is not None:
        estimator.set_params(**name_positive(estimator, positives))

    settings = n_jobs or getattr(estimator, "n_jobs", None), memory or getattr(estimator, "memory", None)
    runner = Runner(estimator, rows, table is not None, classes, *settings)
    with runner.measuring():
        quality, faults, duplicates = _inspect(rows)
    groups = merge_speakers(rows["speaker"].to_numpy(str), duplicates)
    if test is None:
        protocol = make_protocol(cv, repeats, rows, y, groups, seed)
    else:
        protocol = _external(rows, n_training, duplicates)
    _set_inputs(runner, rows.drop(columns=label), groups, table)
    if isinstance(estimator, VoiceModel):
        if quality["quality_duration_s"].isna().all():
            raise ManifestError(f"No recording can be used. {describe_rows(rows)['path'][0]}: {faults[0]}.")
        # The rate depends on no label, so every fold can use the one that training on all the data would.
        estimator.set_params(sample_rate=estimator.rate_for(quality[:n_training]), n_jobs=None, memory=None)

    design = Design(
        rows=rows,
        label=label,
        classes=classes,
        y=y,
        positive=np.isin(classes, positives),
        groups=groups,
        protocol=protocol,
        paired=planned.get("paired", False) if paired is None else paired,
        confounds=tuple(confounds),
        quality=quality,
        faults=faults,
        duplicates=duplicates,
        recipe=recipe,
        sample_rate=getattr(estimator, "sample_rate", None),
        random_state=seed,
        unlabelled=_unlabelled(data, label) + (() if test is None else _unlabelled(test, label)),
    )
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", VoicepathWarning)
        held_out = runner.run(y, protocol.repeats)
    for text, warning in {str(warning.message): warning for warning in caught}.items():  # once, not once per fold
        warnings.warn(text, warning.category, stacklevel=2)
    return Result(design, held_out, runner, [str(w.message) for w in caught if w.category is VoicepathWarning])


def _table_model(model: Any) -> Any:
    if isinstance(model, VoiceModel) or not hasattr(model, "fit"):
        raise ValueError(
            "With X, give a classifier of tables, such as make_classifier('svm'), not a model of recordings."
        )
    return clone(model)


def _rows(data: pd.DataFrame, test: pd.DataFrame | None, label: str, needs_audio: bool) -> tuple[pd.DataFrame, int]:
    """The labelled rows, training first, with speakers as text; and how many may be trained on."""
    if not isinstance(data, pd.DataFrame):
        raise ValueError(f"data must be a manifest, as from read_manifest; got {type(data).__name__}.")
    parts = [labelled(data, label)] + ([] if test is None else [labelled(test, label, least=1)])
    if unknown := set(parts[-1][label]) - set(parts[0][label]):
        raise ManifestError(f"The test set has the class {unknown.pop()!r}, which the training set lacks.")
    rows = pd.concat([part.assign(speaker=speakers_of(part)) for part in parts], ignore_index=True)
    rows = with_visits(rows, label)
    check_one_label_per_decision(rows, rows[label].to_numpy())
    if "age" in rows and not pd.api.types.is_numeric_dtype(rows["age"]):
        try:
            rows["age"] = pd.to_numeric(rows["age"])
        except ValueError as error:
            raise ManifestError(f"The column 'age' must hold numbers: {error}.") from error
    return as_manifest(rows) if needs_audio else rows, len(parts[0])


def _unlabelled(data: pd.DataFrame, label: str) -> tuple[str, ...]:
    rows = data[data[label].isna()]
    return tuple(describe_rows(rows)["path"] if "path" in rows else (f"row {row}" for row in rows.index))


def _aligned(X: pd.DataFrame | np.ndarray, data: pd.DataFrame) -> pd.DataFrame:
    """The table's features, in the order of the manifest's rows."""
    if not isinstance(X, pd.DataFrame):
        X = pd.DataFrame(np.asarray(X), index=data.index if len(X) == len(data) else None).add_prefix("x_")
    if not X.index.equals(data.index):
        if not (X.index.is_unique and data.index.isin(X.index).all()):
            raise ValueError(
                f"X must have a row for each row of data, under the same index; it has {len(X)} for {len(data)}."
            )
        X = X.loc[data.index]
    if "path" in X and "path" in data and not describe_rows(X)["path"].equals(describe_rows(data)["path"]):
        raise ValueError("The 'path' columns of X and data differ, so their rows may not be the same recordings.")
    return X.drop(columns=_NOT_FEATURES, errors="ignore")


def _inspect(rows: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series, list[tuple[int, int]]]:
    """Each recording's quality and faults, and the pairs of duplicates."""
    if "path" not in rows:
        return pd.DataFrame(np.nan, rows.index, Quality().get_feature_names_out()), pd.Series("", rows.index), []
    FeatureExtractor([Quality(), Excerpt()]).extract(rows)  # one pass over the files serves both of the next calls
    return *Quality().extract(rows), find_duplicates(rows)


def _external(rows: pd.DataFrame, n_training: int, duplicates: list[tuple[int, int]]) -> Protocol:
    paths = describe_rows(rows)["path"]
    for first, second in duplicates:
        if first < n_training <= second:
            raise ManifestError(f"The test recording {paths[second]} is the same audio as {paths[first]} in training.")
    if shared := sorted(set(rows["speaker"][:n_training]) & set(rows["speaker"][n_training:])):
        raise ManifestError(
            f"{len(shared)} speakers are in both the training and the test set, such as {shared[0]}. "
            "Remove them or, if they are different people, give them different names."
        )
    return Protocol([[(np.arange(n_training), np.arange(n_training, len(rows)))]], "an external test set")


def _set_inputs(runner: Runner, rows: pd.DataFrame, groups: np.ndarray, table: pd.DataFrame | None) -> None:
    """Give the model what it needs to split and fuse. Speakers who share audio are one speaker to an inner split."""
    rows = rows.assign(**{SPLIT_GROUP: groups})
    if table is None:
        runner.inputs = rows
    else:
        keys = rows[[name for name in ("speaker", SPLIT_GROUP, "task", "visit") if name in rows]].assign(row=rows.index)
        runner.inputs = table.set_axis(pd.MultiIndex.from_frame(keys))
        runner.model = with_task_fusion(runner.model, runner.inputs)
