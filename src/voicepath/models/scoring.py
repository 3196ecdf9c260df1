"""Outputs, predictions and the reasons for any that are missing, from any fitted model."""

from collections import defaultdict
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from voicepath.audio.inputs import AudioInput, as_manifest, describe_rows
from voicepath.errors import check_choice
from voicepath.extraction.measurements import Kind, Problem, join_reasons
from voicepath.extraction.resources import using
from voicepath.models.base import decisions_of, outputs_of
from voicepath.models.measuring import Extraction, measure, with_extractions
from voicepath.models.parts import parts_of, replace_parts
from voicepath.models.routes import n_rows_of, places_of
from voicepath.models.walking import walk
from voicepath.models.wrappers.base import Wrapper
from voicepath.screening.notes import with_faults
from voicepath.targets.base import Target
from voicepath.targets.choosing import target_of
from voicepath.targets.classes import Classes
from voicepath.targets.ratings import Ratings


class Scores(NamedTuple):
    """For each row: the outputs, the prediction, its problems, and why it is unlike the training recordings.

    The last two are empty text where there is nothing to say.
    """

    outputs: np.ndarray
    decisions: np.ndarray
    problems: np.ndarray
    unfamiliar: np.ndarray


def score(model: Any, X: Any, target: Target | None = None, *, decline: bool = True, screen: bool = True) -> Scores:
    """The scores of any fitted model, with the reasons that its extractors gave, and its classes as in `target`.

    A row in which no extractor measured anything gets no output, whatever an imputer made of it. `decline` and `screen`
    are those of `VoiceModel.scores`.
    """
    if _is_voice_model(model):  # which screens the audio, and then comes back here
        scores = model.scores(X, decline=decline, screen=screen)
    else:
        with using():
            scores = _scores_from_features(model, X, decline and screen)
    return scores if target is None else scores._replace(outputs=target.aligned(scores.outputs, target_of(model)))


def without_abstaining(model: Any) -> Any:
    """A model in which no `VoiceModel` abstains. Only the outermost may, since its parts must answer for every row."""

    def change(part: Any) -> Any:
        return copy(part).set_params(decline=False) if _is_voice_model(part) and part.decline else part

    return replace_parts(model, change)


def prediction_table(X: AudioInput, scores: Scores, target: Target) -> pd.DataFrame:
    """The table that `predictions.csv` holds. The problem of a scored row ends with the faults of its recording."""
    problems = with_faults(as_manifest(X), scores.problems, ~np.isnan(scores.outputs).any(axis=1))
    return describe_rows(X).assign(**target.prediction_columns(scores.outputs, scores.decisions, problems))


def make_scorer(metric: str = "auc") -> Scorer:
    """A scorer for scikit-learn that leaves out the recordings which a model cannot score.

    With scikit-learn's own, one silent file makes a whole search NaN. No model abstains here, as none does
    in `evaluate`.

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
    check_choice("metric", metric, [*Classes.scorers, *Ratings.scorers])
    return Scorer(metric)


@dataclass
class Scorer:
    """What `make_scorer` returns."""

    metric: str

    def __call__(self, estimator: Any, X: Any, y: Any) -> float:
        target = target_of(estimator)
        check_choice(f"metric for a {target.words.model}", self.metric, target.scorers)
        outputs, decisions, *_ = score(estimator, X, screen=False)
        is_scored = ~np.isnan(outputs).any(axis=1)
        return target.score(self.metric, np.asarray(y)[is_scored], outputs[is_scored], decisions[is_scored])


def _is_voice_model(part: Any) -> bool:
    return isinstance(part, Wrapper) and hasattr(part, "scores")


def _scores_from_features(model: Any, X: Any, decline: bool) -> Scores:
    n_rows = n_rows_of(X)
    extractions = measure(model, X)
    informed = without_abstaining(with_extractions(model, extractions))
    outputs = outputs_of(informed, X)
    unfamiliar = _reasons_to_abstain(model, X) if decline else np.full(n_rows, "", object)
    outputs[_unmeasured(extractions, n_rows) | (unfamiliar != "")] = np.nan
    is_unscored = np.isnan(outputs).any(axis=1)
    problems = np.array(list(map(_in_words, _problems_by_row(extractions, n_rows), is_unscored, strict=True)), object)
    return Scores(outputs, decisions_of(informed, X, outputs), np.where(unfamiliar, unfamiliar, problems), unfamiliar)


def _reasons_to_abstain(model: Any, X: Any) -> np.ndarray:
    """A search or a vote that is the outermost model abstains as the first `VoiceModel` inside it does."""
    reasons = np.full(n_rows_of(X), "", object)
    if any(map(_is_voice_model, parts_of(model))):
        route = next((route for route in walk(model, X) if _is_voice_model(route.part)), None)
        if route is not None and route.part.decline:
            reasons[route.rows] = route.part.scores(route.X).unfamiliar[places_of(route)]
    return reasons


def _unmeasured(extractions: list[Extraction], n_rows: int) -> np.ndarray:
    """The rows that reached an extractor, and in which none measured anything."""
    reached, measured = np.zeros((2, n_rows), bool)
    for _, measurements, rows, places in extractions:
        reached[rows] = True
        measured[rows[measurements.measured[places]]] = True
    return reached & ~measured


def _problems_by_row(extractions: list[Extraction], n_rows: int) -> list[list[Problem]]:
    """Of a recording that is cut into windows, only what holds for them all is its problem."""
    problems: list[list[Problem]] = [[] for _ in range(n_rows)]
    for _, measurements, rows, places in extractions:
        windows = defaultdict(list)
        for row, place in zip(rows, places, strict=True):
            windows[row].append(measurements.row_problems[place])
        for row, (first, *others) in windows.items():
            problems[row] += [problem for problem in first if all(problem in other for other in others)]
    return problems


def _in_words(problems: list[Problem], unscored: bool) -> str:
    if unscored:
        reasons = join_reasons(problem.reason for problem in problems)
        return reasons or "nothing was measured, or the model does not know this task or vowel"
    return join_reasons(problem.reason for problem in problems if problem.kind is not Kind.MISSING)
