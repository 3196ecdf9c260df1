"""The finished folds of a grid, kept on disk so that a run that was interrupted resumes."""

import hashlib
import json
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from voicepath.evaluation.grid.cells import Candidate
from voicepath.extraction.cache import CACHE_FOLDER, Cache
from voicepath.files import PathLike, replacing
from voicepath.models.recipes.describing import settings_of
from voicepath.models.scoring import Scores


class Finished(NamedTuple):
    """What one cell gave in one fold, and what voicepath warned of. Other libraries' warnings are not kept on disk."""

    scores: Scores
    notes: list[str]
    other_warnings: tuple[tuple[str, type[Warning]], ...] = ()


class Store:
    """A file for each cell and fold, in the private cache beside the output. With no output, it keeps nothing."""

    def __init__(self, output: PathLike | None) -> None:
        self._folder = None if output is None else Path(output, CACHE_FOLDER, "folds")
        if self._folder is not None:
            Cache(self._folder.parent)  # makes the folder private, and hides it from git

    def load(self, key: str) -> Finished | None:
        """None if the fold has not been run, or its file is damaged."""
        if self._folder is None:
            return None
        try:
            with (self._folder / f"{key}.npz").open("rb") as file, np.load(file) as saved:
                texts = saved["problems"].astype(object), saved["unfamiliar"].astype(object)
                return Finished(Scores(saved["outputs"], saved["decisions"], *texts), saved["notes"].tolist())
        except OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile:
            return None

    def keep(self, key: str, finished: Finished) -> None:
        """Write a fold's file atomically."""
        if self._folder is None:
            return
        scores = finished.scores
        texts = {"problems": scores.problems, "unfamiliar": scores.unfamiliar, "notes": finished.notes}
        arrays: dict[str, Any] = {name: np.array(text, str) for name, text in texts.items()}
        with replacing(self._folder / f"{key}.npz", mode=0o600) as temporary, temporary.open("wb") as file:
            np.savez(file, outputs=scores.outputs, decisions=scores.decisions, **arrays)


def model_key(candidate: Candidate) -> str:
    """Text that changes with any setting of a model, and with the code of any part that a user wrote."""
    return digest(json.dumps(settings_of(candidate.model)))


def digest(*values: Any) -> str:
    """A SHA-256 of the content of some tables, arrays and plain values."""
    content = hashlib.sha256()
    for value in values:
        if isinstance(value, pd.DataFrame):
            numbers = value.select_dtypes("number")
            cells = value.select_dtypes(exclude="number").to_numpy(object).ravel()
            value = digest(list(value), numbers.to_numpy(float, na_value=np.nan), *cells)
        if isinstance(value, np.ndarray) and value.dtype != object:
            content.update(f"{value.dtype} {value.shape}".encode() + value.tobytes())
        else:
            content.update(repr(value.tolist() if isinstance(value, np.ndarray) else value).encode() + b"\n")
    return content.hexdigest()
