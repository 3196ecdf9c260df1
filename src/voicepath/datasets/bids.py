"""Folders in the Brain Imaging Data Structure (BIDS)."""

from pathlib import Path

import pandas as pd

from voicepath.datasets.filenames import bids_columns
from voicepath.datasets.manifest import typed_columns
from voicepath.datasets.tables import read_table
from voicepath.errors import ManifestError


def load_bids(root: Path, paths: list[str]) -> pd.DataFrame:
    """The manifest of some recordings with BIDS names, with what the tables of participants and sessions add."""
    data = pd.DataFrame({"path": paths}).join(bids_columns(paths))
    sessions = [
        _read(table, "session_id").assign(speaker=table.parent.name) for table in root.glob("sub-*/sub-*_sessions.tsv")
    ]
    if sessions and "visit" in data:
        table = pd.concat(sessions)
        data = _joined(data, table.assign(visit=table["visit"].str.removeprefix("ses-")), ["speaker", "visit"])
    if (root / "participants.tsv").is_file():
        table = _read(root / "participants.tsv", "participant_id")
        data = _joined(data, table.assign(speaker="sub-" + table["speaker"].str.removeprefix("sub-")), ["speaker"])
    return data


def _read(path: Path, key: str) -> pd.DataFrame:
    table = read_table(path, lambda row: key in row, f"the column {key!r}")
    if (is_repeated := table.cells[key].duplicated()).any():
        raise ManifestError(
            f"{path}, row {is_repeated.idxmax()}: {table.cells[key][is_repeated.idxmax()]} is listed twice."
        )
    return typed_columns(table._replace(cells=table.cells.replace("89+", "89")), path.parent)  # BIDS caps the age so


def _joined(data: pd.DataFrame, table: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """What the manifest has already stays: the age at a session is more exact than that at enrolment."""
    known = [name for name in table if name in data and name not in keys]
    return data.merge(table.drop(columns=known), how="left", on=keys)
