"""Probabilities, decisions and the reasons for any that are missing, from any fitted classifier."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from voicepath.audio.inputs import AudioInput, describe_rows
from voicepath.features.analysis import FEW_VOICED_FRAMES, NO_PITCH, OUTSIDE_PITCH_RANGE
from voicepath.features.cpp import PEAK_OUTSIDE_RANGE
from voicepath.features.extraction import join_reasons
from voicepath.features.scope import Extraction, listening
from voicepath.models.base import decisions_of, probabilities_of

# Beside a probability, these are worth saying, and a single missing feature is not.
_WORTH_SAYING = (NO_PITCH, FEW_VOICED_FRAMES, OUTSIDE_PITCH_RANGE, PEAK_OUTSIDE_RANGE, "Praat", "openSMILE")


class Scores(NamedTuple):
    """For each row: the probabilities, the decision, and the problem (empty text where there is none)."""

    probabilities: np.ndarray
    decisions: np.ndarray
    problems: np.ndarray


def score(estimator: Any, X: pd.DataFrame, classes: np.ndarray) -> Scores:
    """The scores of any fitted classifier, with the reasons that its extractors gave. `X` must have a unique index.

    A row in which no extractor measured anything gets no probability, whatever an imputer made of it.
    """
    if hasattr(estimator, "scores"):  # a VoiceModel, which screens the audio and then comes back here
        own = estimator.scores(X)
        return own._replace(probabilities=own.probabilities @ (estimator.classes_[:, None] == classes))
    with listening() as heard:
        probabilities = probabilities_of(estimator, X, classes)
        reasons, measured = _reasons_by_row(heard)
        probabilities[[row in reasons and row not in measured for row in X.index]] = np.nan
        decisions = decisions_of(estimator, X, probabilities, classes)
    unscored = np.isnan(probabilities).any(axis=1)
    problems = [_problem(reasons[row], failed) for row, failed in zip(X.index, unscored, strict=True)]
    return Scores(probabilities, decisions, np.array(problems, dtype=object))


def _reasons_by_row(heard: list[Extraction]) -> tuple[defaultdict[Any, list[str]], set[Any]]:
    """The reasons that were given for each row, and the rows in which anything was measured."""
    reasons: defaultdict[Any, list[str]] = defaultdict(list)
    measured = set()
    for table, problems in heard:
        measured.update(table.index[table.notna().to_numpy().any(axis=1)])
        # A recording has many rows if it is cut into windows; only what holds for them all is its problem.
        by_row = defaultdict(set)
        for row, problem in problems.items():
            by_row[row].add(problem)
        for row, found in by_row.items():
            reasons[row] += found if len(found) == 1 else []
    return reasons, measured


def _problem(reasons: list[str], unscored: bool) -> str:
    if unscored:
        return join_reasons(reasons) or "nothing was measured, or the model does not know this task"
    return join_reasons(part for part in join_reasons(reasons).split("; ") if part.startswith(_WORTH_SAYING))


def prediction_table(X: AudioInput, scores: Scores, classes: np.ndarray) -> pd.DataFrame:
    """The table that `predictions.csv` holds."""
    probabilities = {f"p_{label}": column for label, column in zip(classes, scores.probabilities.T, strict=True)}
    return describe_rows(X).assign(predicted=scores.decisions, **probabilities, problem=scores.problems)
