"""The finished folds of a grid, kept on disk so that a run that was interrupted resumes."""

import hashlib
import json
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from voicepath.errors import VoicepathWarning
from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import Fold, Tested
from voicepath.evaluation.grid.cells import Cell
from voicepath.extraction.cache import CACHE_FOLDER, Cache
from voicepath.extraction.measurements import Measurements
from voicepath.files import PathLike, replacing
from voicepath.models.describing import settings_of
from voicepath.models.parts import code_in, is_versioned_throughout
from voicepath.models.scoring import Scores
from voicepath.models.voice_model import VoiceModel
from voicepath.models.wrappers.fusion import TaskFusion
from voicepath.versions import library_versions


class FoldFiles:
    """A file for each cell and fold, in the private cache beside the output.

    A cell that holds a user's own code is kept only if that code sets a `version`.
    """

    def __init__(
        self, output: PathLike, design: Design, grid: Mapping[Cell, VoiceModel], measured: Mapping[str, Measurements]
    ) -> None:
        self._folder = Path(output, CACHE_FOLDER, "folds")
        Cache(self._folder.parent)  # makes the folder private, and hides it from git
        cohort, target = design.cohort, design.target
        facts = cohort.manifest.drop(columns="path"), cohort.groups, cohort.quality.table, cohort.quality.row_problems
        study = digest(library_versions(), TaskFusion.version, *facts, target.name, target.labels)
        tables = {name: digest(each.table, each.row_problems) for name, each in measured.items()}
        self._keys = {
            cell: digest(study, tables[cell.features], _model_key(model))
            for cell, model in grid.items()
            if is_versioned_throughout(model)
        }

    def load(self, name: Cell, fold: Fold) -> Tested | None:
        """None if the fold has not been run, or its file is damaged."""
        if name not in self._keys:
            return None
        try:
            with self._path(name, fold).open("rb") as file, np.load(file) as saved:
                texts = saved["problems"].astype(object), saved["unfamiliar"].astype(object)
                scores = Scores(saved["outputs"], saved["decisions"], *texts)
                return Tested(scores, [(note, VoicepathWarning) for note in saved["notes"].tolist()])
        except OSError, ValueError, EOFError, KeyError, zipfile.BadZipFile:
            return None

    def keep(self, name: Cell, fold: Fold, tested: Tested) -> None:
        """Write a fold's file atomically. The warnings of other libraries are not kept."""
        if name not in self._keys:
            return
        scores, notes = tested.scores, [text for text, category in tested.warned if category is VoicepathWarning]
        texts = {"problems": scores.problems, "unfamiliar": scores.unfamiliar, "notes": notes}
        arrays: dict[str, Any] = {key: np.array(text, str) for key, text in texts.items()}
        with replacing(self._path(name, fold), mode=0o600) as temporary, temporary.open("wb") as file:
            np.savez(file, outputs=scores.outputs, decisions=scores.decisions, **arrays)

    def _path(self, cell: Cell, fold: Fold) -> Path:
        return self._folder / f"{digest(self._keys[cell], fold.train, fold.test)}.npz"


def _model_key(model: VoiceModel) -> str:
    """Text that changes with any setting of a model, and with the version of any of its parts."""
    return digest(json.dumps(settings_of(model)), [getattr(each, "version", 1) for each in code_in(model)])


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
