"""Reading a study's files back into its design and its held-out predictions."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from voicepath.evaluation.cohort import Cohort
from voicepath.evaluation.design import Design
from voicepath.evaluation.folds import HeldOut
from voicepath.evaluation.protocols import Protocol
from voicepath.extraction.measurements import Measurements
from voicepath.files import unescape
from voicepath.targets.choosing import saved_target

_NAMING = ("path", "start", "end", "task", "item", "speaker", "visit", "synthetic")
_NEWEST_FORMAT = 1


def read_record(path: Path) -> dict[str, Any]:
    """What `metrics.json` holds."""
    try:
        record = json.loads(path.read_text("utf-8-sig"))
    except ValueError as error:
        raise ValueError(f"{path}: is damaged, and cannot be read as JSON: {error}.") from error
    if not isinstance(record, dict) or not {"format", "metrics", "protocol"} <= record.keys():
        raise ValueError(f"{path}: was not written by a voicepath study.")
    if record["format"] != _NEWEST_FORMAT:
        raise ValueError(f"{path}: has format {record['format']!r}, which needs a newer voicepath.")
    return record


def read_predictions(path: Path, record: dict[str, Any]) -> pd.DataFrame:
    """`predictions.csv`, in which labels and names stay text, whatever they look like."""
    table = _read_text_table(path)
    target = saved_target(record)
    needed = ["path", "predicted", "problem", "speaker", "repeat", "fold", target.words.argument, *target.output_names]
    if lacking := [name for name in needed if name not in table]:
        raise ValueError(f"it has no column {lacking[0]!r}")
    if table.empty:
        raise ValueError("it has no rows")
    for name in table.filter(["start", "end", "target", *target.output_names]):
        table[name] = [float(cell or "nan") for cell in table[name]]
    if "synthetic" in table:
        table["synthetic"] = table["synthetic"].str.lower() == "true"
    for name in table.filter(["label", "predicted"]).select_dtypes(exclude="number"):
        table[name] = table[name].map({cell: _class_named(cell, record["classes"]) for cell in table[name].unique()})
    return table.astype({"repeat": int, "fold": int})


def rebuild(record: dict[str, Any], predictions: pd.DataFrame, folder: Path) -> tuple[Design, HeldOut]:
    """The study of the rows that were tested. It has no model, no training sets and no audio."""
    target = saved_target(record)
    names = predictions.filter([*_NAMING, "label", "target"])
    recording = names.groupby(list(names), dropna=False, sort=False).ngroup()
    namesakes_before = recording.groupby([recording, predictions["repeat"]]).cumcount()
    row = recording.groupby([recording, namesakes_before], sort=False).ngroup().to_numpy()
    first_of_each = np.unique(row, return_index=True)[1]
    rows = names.iloc[first_of_each].reset_index(drop=True)
    n_scored = len(set(row[predictions[target.output_names].notna().all(axis=1)]))
    if "task" not in rows and n_scored > record["n_decisions"]:  # a table with no paths does not save its tasks
        rows["task"] = "unnamed"

    nothing = pd.DataFrame(index=rows.index)
    cohort = Cohort(
        manifest=rows,
        index=rows.index,
        n_training=len(rows),
        sets=(),
        quality=Measurements(nothing, [()] * len(rows)),
        chain=nothing,
        codecs_sought=np.zeros(len(rows), bool),
        duplicates=_duplicates(record, rows, folder / "findings.csv"),
        table=None,
        ignored_columns=(),
    )
    design = Design(
        cohort=cohort,
        target=target.with_labels(rows[target.words.argument].to_numpy(object), cohort.groups),
        model=None,
        protocol=Protocol([], record["protocol"]),
        paired=False,
        confounds=(),
        random_state=record["random_state"],
        data_digest=record.get("data_digest", ""),
        date=record.get("date", ""),
    )
    held = HeldOut.empty(design.target, predictions["repeat"].max())
    places = predictions["repeat"].to_numpy() - 1, row
    held.outputs[places] = predictions[target.output_names].to_numpy()
    held.decisions[places] = design.target.encode(predictions["predicted"].to_numpy(object))
    held.problems[places] = predictions["problem"].to_numpy(object)
    held.folds[places] = predictions["fold"].to_numpy() - 1
    return design, held


def _read_text_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, na_filter=False, encoding="utf-8-sig").map(unescape)


def _class_named(cell: str, classes: list[str]) -> str:
    """Beside the gap of an unscored row, the classes 1 and True were written as 1.0."""
    if cell in classes or cell == "":
        return cell
    for label in classes:
        if cell == {"False": "0.0", "True": "1.0"}.get(label, f"{label}.0"):
            return label
    raise ValueError(f"it has the class {cell!r}, which is not among {classes}")


def _duplicates(record: dict[str, Any], rows: pd.DataFrame, findings_file: Path) -> list[tuple[int, int]]:
    """Rows that hold the same audio, so that their speakers are resampled as one. 0.1.0 lists them in its record."""
    pairs = record.get("duplicates", [])
    if record.get("n_duplicate_pairs") and findings_file.is_file():
        details = _read_text_table(findings_file)
        pairs = [text.partition(" = ")[::2] for text in details["about"][details["finding"] == "duplicates"]]
    of_one_speaker = rows[rows.groupby("path")["speaker"].transform("nunique") == 1]
    row_of = dict(zip(of_one_speaker["path"], of_one_speaker.index, strict=True))
    found = [(row_of[first], row_of[second]) for first, second in pairs if first in row_of and second in row_of]
    listed_twice = rows[rows["path"].isin([first for first, second in pairs if first == second])]
    for _, copies in listed_twice.groupby(list(rows.filter(["path", "start", "end"])), dropna=False):
        found += [(copies.index[0], row) for row in copies.index[1:]]
    return found
