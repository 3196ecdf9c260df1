"""REDCap's exports, in which a person's facts and their recordings stand in different rows."""

import re

import pandas as pd

from voicepath.audio.decoding import AUDIO_SUFFIXES
from voicepath.datasets.headers import standard_name
from voicepath.datasets.tables import Table
from voicepath.datasets.tasks import Kind, parse_task
from voicepath.errors import ManifestError

# Each as a raw export and as one with labels writes it, in lower case and with letters only.
_EVENT = ("redcapeventname", "eventname")
_INSTANCE = ("redcaprepeatinstance", "repeatinstance")
_INSTRUMENT = ("redcaprepeatinstrument", "repeatinstrument")
_OF_THE_PERSON = ("age", "sex", "label", "diagnosis", "site")  # unlike a rating, these hold at other events too
_BESIDE_A_TASK = re.compile(r"audio|file|upload|recording|wav|voice")


def is_redcap_header(row: list[str]) -> bool:
    """Whether a row is the header of an export."""
    names = list(map(_plain, row))
    is_classic = "recordid" in names and any(name.endswith("complete") for name in names)
    return is_classic or any(name in (*_EVENT, *_INSTANCE) for name in names)


def as_manifest_table(table: Table) -> Table:
    """A row for each recording, with its record as `speaker`, its event as `visit`, and what other rows say of it."""
    cells = table.cells.where(table.cells != "")
    own = {name: standard_name(name) for name in cells}
    event, instance, instrument = (
        next((name for name in cells if _plain(name) in names), None) for names in (_EVENT, _INSTANCE, _INSTRUMENT)
    )
    record = next((name for name in cells if _plain(name) == "recordid"), cells.columns[0])  # or as REDCap puts it
    files = [name for name in cells if own[name] == "path" or _holds_recordings(cells[name])]
    if not files or cells[files].isna().all(axis=None):
        raise ManifestError(f"{table.origin}: this REDCap export has no field with the names of audio files.")

    has_file = cells[files].notna().any(axis=1)
    facts = cells[~has_file].drop(columns=[*files, *filter(None, (instance, instrument))])
    rows = _filled(cells[has_file], facts, [record, *filter(None, [event])])
    rows = _filled(rows, cells[[record, *(name for name in cells if own[name] in _OF_THE_PERSON)]], [record])
    names = {} if "speaker" in own.values() else {record: "speaker"}
    counts_visits = event or (instance if "task" not in own.values() else None)
    if counts_visits and "visit" not in own.values():
        names[counts_visits] = "visit"
    rows = rows.drop(columns=[name for name in (event, instance, instrument) if name and name not in names])
    return table._replace(cells=_a_row_for_each_file(rows.rename(columns=names), files).fillna("").astype(str))


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def _holds_recordings(cells: pd.Series) -> bool:
    names = cells.dropna().str.lower()
    return len(names) > 0 and bool(names.str.endswith(tuple(AUDIO_SUFFIXES)).all())


def _filled(rows: pd.DataFrame, facts: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The rows, with each gap filled from the facts under the same keys if those agree."""
    grouped = facts.groupby(keys)
    agreed = grouped.first().where(grouped.nunique() == 1)
    return rows.fillna(rows[keys].join(agreed, on=keys))


def _a_row_for_each_file(rows: pd.DataFrame, files: list[str]) -> pd.DataFrame:
    """Where each task has a field of its own, the field's name is the task."""
    others = rows.drop(columns=files)
    states_tasks = "task" in map(standard_name, others)
    parts = []
    for field in files:
        part = others.assign(path=rows[field])[rows[field].notna()]
        task = _BESIDE_A_TASK.sub("", field.casefold()).strip("_ ")
        is_task = parse_task(task).kind in (Kind.VOWEL, Kind.SPEECH)
        parts.append(part.assign(task=task) if is_task and not states_tasks else part)
    return pd.concat(parts).sort_index(kind="stable")
