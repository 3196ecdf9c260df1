"""Which columns of a manifest a fitted model reads, besides the audio."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from voicepath.extraction.family import TableTransformer
from voicepath.models.base import is_skipped, outputs_of
from voicepath.models.parts import parts_of
from voicepath.models.walking import has_extractor, parts_in, walk
from voicepath.preprocessing import Step

_OF_THE_AUDIO = ("path", "start", "end", "channel", "task", "item")
_N_ROWS_TRIED = 3


def columns_read(fitted: Any, X: pd.DataFrame) -> list[str]:
    """The columns without which a model fails, or gives another answer, for a row that it can score.

    A pipeline can read a column in any way, so it is asked. One that drops the spans of its recordings is refused.
    """
    if _reads_only_audio(fitted):
        return []
    list(walk(fitted, X[:1]))
    for position in range(min(len(X), _N_ROWS_TRIED)):
        row = X.iloc[[position]]
        answer = _answer(fitted, row)
        if np.isfinite(answer).all():
            break
    else:
        return []

    def matters(columns: list[Any]) -> bool:
        return not np.allclose(_answer(fitted, row.drop(columns=columns)), answer, rtol=1e-6, atol=1e-9)

    candidates = [name for name in X if name not in _OF_THE_AUDIO]
    return [str(name) for name in candidates if matters([name])] if matters(candidates) else []


def with_selected_spans(fitted: Any, X: pd.DataFrame) -> pd.DataFrame:
    """Whole files get an empty `start` and `end`, if the model learned from spans and selects those columns."""
    selectors = [part for part in parts_of(fitted) if isinstance(part, ColumnTransformer)]
    selected = {name for part in selectors for name in getattr(part, "feature_names_in_", ())}
    return X.assign(**{name: np.nan for name in ("start", "end") if name in selected and name not in X})


def _reads_only_audio(model: Any) -> bool:
    """Whether the manifest goes straight to extractors, or to `Covariates`, which names its own columns."""
    if isinstance(model, TableTransformer):
        return True
    if isinstance(model, Pipeline):
        steps = (step for _, step in model.steps if not (is_skipped(step) or isinstance(step, Step)))
        return _reads_only_audio(next(steps, None))
    is_known = type(model).__module__.startswith(("sklearn.", "voicepath.")) and has_extractor(model)
    return is_known and not isinstance(model, ColumnTransformer) and all(map(_reads_only_audio, parts_in(model)))


def _answer(fitted: Any, row: pd.DataFrame) -> np.ndarray:
    try:
        with warnings.catch_warnings(action="ignore"):
            return outputs_of(fitted, row)
    except Exception:  # whatever a user's own step raises for a column that it misses
        return np.array(np.nan)
