"""Outputs, predictions and the reasons for any that are missing, from any fitted model."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.metrics import mean_absolute_error, recall_score, roc_auc_score, root_mean_squared_error

from voicepath.audio.inputs import AudioInput, as_manifest, describe_rows
from voicepath.errors import check_choice
from voicepath.extraction.measurements import Kind, Problem, join_reasons
from voicepath.models.base import classes_of
from voicepath.models.measuring import Reading, measure, with_readings
from voicepath.models.outputs import decisions_of, in_order, output_columns, outputs_of
from voicepath.screening.notes import with_faults

_OF_CLASSES = ("auc", "uar")
_OF_RATINGS = {"neg_rmse": root_mean_squared_error, "neg_mae": mean_absolute_error}


class Scores(NamedTuple):
    """For each row: the outputs, the prediction, its problems, and why it is unlike the training recordings.

    The last two are empty text where there is nothing to say.
    """

    outputs: np.ndarray
    decisions: np.ndarray
    problems: np.ndarray
    unfamiliar: np.ndarray


def score(estimator: Any, X: Any, classes: np.ndarray | None, *, decline: bool = True) -> Scores:
    """The scores of any fitted model, with the reasons that its extractors gave. `classes` is None for ratings.

    A row in which no extractor measured anything gets no output, whatever an imputer made of it. Without `decline`, a
    model scores unfamiliar recordings too, as a test of it must.
    """
    if hasattr(estimator, "scores"):  # a VoiceModel, which screens the audio and then comes back here
        own = estimator.scores(X, decline=decline)
        return own._replace(outputs=in_order(own.outputs, classes_of(estimator), classes))
    readings = measure(estimator, X)
    informed = with_readings(estimator, readings)
    outputs = outputs_of(informed, X, classes)
    outputs[_unmeasured(readings, len(X))] = np.nan
    unscored = np.isnan(outputs).any(axis=1)
    problems = list(map(_in_words, _problems_by_row(readings, len(X)), unscored, strict=True))
    decisions = decisions_of(informed, X, outputs, classes)
    return Scores(outputs, decisions, np.array(problems, dtype=object), np.full(len(X), "", object))


def prediction_table(X: AudioInput, scores: Scores, classes: np.ndarray | None) -> pd.DataFrame:
    """The table that `predictions.csv` holds. The problem of a scored row ends with the faults of its recording."""
    problems = with_faults(as_manifest(X), scores.problems, ~np.isnan(scores.outputs).any(axis=1))
    return describe_rows(X).assign(**prediction_columns(scores.outputs, scores.decisions, problems, classes))


def problem_of_spans(problems: np.ndarray, outputs: np.ndarray) -> str:
    """The problem of one answer that is the mean over some spans, of which a few may have no output."""
    is_scored = ~np.isnan(outputs).any(axis=1)
    if is_scored.all() or not is_scored.any():
        return join_reasons(problems)
    reasons = join_reasons(problems[~is_scored]).replace("; ", ", ")
    return join_reasons([*problems[is_scored], f"{(~is_scored).sum()} of {len(problems)} spans declined ({reasons})"])


def prediction_columns(
    outputs: np.ndarray, decisions: np.ndarray, problems: np.ndarray, classes: np.ndarray | None
) -> dict[str, np.ndarray]:
    """`predicted`; a `p_<class>` for each class, or `low` and `high`; and `problem`."""
    return {"predicted": decisions} | output_columns(outputs, classes) | {"problem": problems}


def make_scorer(metric: str = "auc") -> Scorer:
    """A scorer for scikit-learn that leaves out the recordings which a model cannot score.

    With scikit-learn's own, one silent file makes a whole search NaN. Unfamiliar recordings are scored, as in
    `evaluate`.

    Parameters
    ----------
    metric : {"auc", "uar", "neg_rmse", "neg_mae"}
        The AUC of each class against the rest, or the recall of each class; averaged over the classes. For a
        regressor, its error with a minus sign, since a search looks for the highest score.

    Returns
    -------
    callable
        For `scoring=` in `GridSearchCV`, `cross_validate` and the like.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> model = vp.make_model(features=["cpp"])
    >>> scores = cross_val_score(model, data, data["label"], cv=vp.SpeakerKFold(3), scoring=vp.make_scorer("auc"))
    >>> bool(scores.mean() > 0.8)
    True
    """
    check_choice("metric", metric, [*_OF_CLASSES, *_OF_RATINGS])
    return Scorer(metric)


@dataclass
class Scorer:
    """What `make_scorer` returns."""

    metric: str

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        classes = classes_of(estimator)
        metrics = list(_OF_RATINGS if classes is None else _OF_CLASSES)
        check_choice(f"metric for a {'regressor' if classes is None else 'classifier'}", self.metric, metrics)
        outputs, decisions, *_ = score(estimator, X, classes, decline=False)
        scored = ~np.isnan(outputs).any(axis=1)
        truth = np.asarray(y)[scored]
        if classes is None:
            return -_OF_RATINGS[self.metric](truth, decisions[scored]) if scored.any() else np.nan
        present = np.isin(classes, truth)
        if present.sum() < 2:
            return np.nan
        if self.metric == "uar":
            return recall_score(truth, decisions[scored].astype(truth.dtype), labels=classes[present], average="macro")
        return roc_auc_score(truth[:, None] == classes[present], outputs[scored][:, present])


def _unmeasured(readings: list[Reading], n_rows: int) -> np.ndarray:
    """The rows that reached an extractor, and in which none measured anything."""
    reached, measured = np.zeros((2, n_rows), bool)
    for _, measurements, rows in readings:
        reached[rows] = True
        measured[rows[measurements.measured]] = True
    return reached & ~measured


def _problems_by_row(readings: list[Reading], n_rows: int) -> list[list[Problem]]:
    """Of a recording that is cut into windows, only what holds for them all is its problem."""
    problems: list[list[Problem]] = [[] for _ in range(n_rows)]
    for _, measurements, rows in readings:
        windows = defaultdict(list)
        for row, found in zip(rows, measurements.row_problems, strict=True):
            windows[row].append(found)
        for row, (first, *others) in windows.items():
            problems[row] += [problem for problem in first if all(problem in other for other in others)]
    return problems


def _in_words(problems: list[Problem], unscored: bool) -> str:
    if unscored:
        reasons = join_reasons(problem.reason for problem in problems)
        return reasons or "nothing was measured, or the model does not know this task or vowel"
    return join_reasons(problem.reason for problem in problems if problem.kind is not Kind.MISSING)
