"""Every cell of a grid, on every fold."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from voicepath.errors import MeasurementWarning, VoicepathWarning
from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import Fold, HeldOut, list_folds, score_test_rows
from voicepath.evaluation.grid.cells import Candidate, Cell
from voicepath.evaluation.grid.resuming import Finished, Store, digest, model_key
from voicepath.evaluation.grid.sharing import Workshop, measure_feature_sets
from voicepath.evaluation.target import Target
from voicepath.extraction.measurements import Measurements
from voicepath.extraction.resources import current
from voicepath.models.voice_model import VoiceModel
from voicepath.progress import progress
from voicepath.versions import library_versions
from voicepath.workers import one_blas_thread, run_in_parallel


@dataclass(frozen=True)
class _Job:
    """Some cells of one feature set, in one fold. They share their poolers and selectors."""

    models: dict[Cell, VoiceModel]
    fold: Fold
    inputs: pd.DataFrame
    target: Target
    groups: np.ndarray
    quality: Measurements
    features: Measurements

    @one_blas_thread()
    def __call__(self) -> dict[Cell, Finished]:
        workshop = Workshop(self.quality, self.features)
        return {cell: self._test(cell, workshop) for cell in self.models}

    def _test(self, cell: Cell, workshop: Workshop) -> Finished:
        train, test = self.fold.train, self.fold.test
        model = workshop.model_for(cell, self.models[cell])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", VoicepathWarning)
            warnings.simplefilter("ignore", MeasurementWarning)  # the scores have each recording's problems
            try:
                model.fit(self.inputs.iloc[train], self.target.labels[train], self.groups[train])
                scores = score_test_rows(model, self.inputs.iloc[test], self.target)
            except Exception as error:
                error.add_note(f"Raised by {cell}, in fold {self.fold.number + 1}.")
                raise
        notes = [str(each.message) for each in caught if each.category is VoicepathWarning]
        others = tuple((str(each.message), each.category) for each in caught if each.category is not VoicepathWarning)
        return Finished(scores, notes, others)


def run_grid(design: Design, grid: Mapping[Cell, Candidate], store: Store) -> tuple[dict[Cell, HeldOut], list[str]]:
    """Each cell's held-out predictions, and what any cell warned of. Folds that `store` has are not run again."""
    cohort, target, repeats = design.cohort, design.target, design.protocol.repeats
    inputs = cohort.rows.drop(columns=target.name)
    folds = list_folds(inputs, target, cohort.groups, repeats)
    inputs = inputs.assign(path=cohort.identifiers["path"])  # names alone, so that no audio is sent to a worker
    measured = measure_feature_sets({cell: candidate.model for cell, candidate in grid.items()}, cohort)
    cell_keys = _cell_keys(design, grid, measured)
    held_out = {cell: HeldOut.empty(target, len(repeats)) for cell in grid}
    notes: set[str] = set()
    warned: dict[str, type[Warning]] = {}

    def key(cell: Cell, fold: Fold) -> str:
        return digest(cell_keys[cell], fold.train, fold.test)

    def record(cell: Cell, fold: Fold, finished: Finished) -> None:
        held_out[cell].record(fold, finished.scores)
        notes.update(finished.notes)
        warned.update(finished.other_warnings)

    jobs = []
    for fold in folds:
        wanted: dict[str, dict[Cell, VoiceModel]] = {}
        for cell, candidate in grid.items():
            if finished := store.load(key(cell, fold)):
                record(cell, fold, finished)
            else:
                wanted.setdefault(cell.features, {})[cell] = candidate.model
        for name, models in wanted.items():
            jobs.append(_Job(models, fold, inputs, target, cohort.groups, cohort.quality, measured[name]))
    finishing = run_in_parallel(jobs, current().n_jobs)
    for results, job in zip(progress(finishing, "Testing", "fold", len(jobs)), jobs, strict=True):
        for cell, finished in results.items():
            store.keep(key(cell, job.fold), finished)
            record(cell, job.fold, finished)
    for text, category in (warned | dict.fromkeys(sorted(notes), VoicepathWarning)).items():  # once, not once per fold
        warnings.warn(text, category, stacklevel=3)
    has_value = {name: each.table.notna().any().to_dict() for name, each in measured.items()}
    for cell, held in held_out.items():
        held.columns = has_value[cell.features]
    return held_out, sorted(notes)


def _cell_keys(design: Design, grid: Mapping[Cell, Candidate], measured: dict[str, Measurements]) -> dict[Cell, str]:
    """A digest of all that a cell's scores depend on, but for the fold."""
    cohort, target = design.cohort, design.target
    facts = cohort.rows.drop(columns="path"), cohort.groups, cohort.quality.table, cohort.quality.row_problems
    study = digest(library_versions(), *facts, target.name, target.labels)
    tables = {name: digest(each.table, each.row_problems) for name, each in measured.items()}
    return {cell: digest(study, tables[cell.features], model_key(candidate)) for cell, candidate in grid.items()}
