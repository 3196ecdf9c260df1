"""The Saarbruecken Voice Database: the official archives, zipped or not, and flat exports."""

import re
import warnings
from collections.abc import Sequence
from pathlib import Path
from zipfile import is_zipfile

import pandas as pd

from voicepath.audio import Recording
from voicepath.audio.archives import list_files, list_members
from voicepath.datasets.corpora import describe
from voicepath.datasets.manifest import whole_numbers_alike
from voicepath.datasets.tables import read_table
from voicepath.errors import ManifestError, VoicepathWarning, check_choice
from voicepath.files import PathLike

TASKS = ("phrase", "aiu", *(f"{vowel}_{pitch}" for vowel in "aiu" for pitch in ("n", "h", "l", "lhl")))
SVD_TABLES = ("overview.csv", "voice_data.csv")
_COLUMNS = ("AufnahmeID", "AufnahmeTyp", "AufnahmeDatum", "SprecherID", "Geburtsdatum", "Geschlecht", "Pathologien")
_AUDIO = re.compile(r"(\d+)-(phrase|[aiu]_(?:n|h|l|lhl))\.(?:nsp|wav|flac)", re.IGNORECASE)


def is_svd(files: list[Path]) -> bool:
    """Whether a folder's files include the database's table and its recordings, in an archive or not."""
    names = [
        path.name for path in _unzipped([path for path in files if path.suffix.lower() != ".zip" or is_zipfile(path)])
    ]
    return any(name in SVD_TABLES for name in names) and any(map(_AUDIO.fullmatch, names))


def load_svd(
    folder: PathLike, task: str | Sequence[str] = "a_n", *, labels: str = "health", table: PathLike | None = None
) -> pd.DataFrame:
    r"""The manifest of the Saarbruecken Voice Database. Visits that are known to be faulty are left out.

    Parameters
    ----------
    folder : path
        It holds the official archives, zipped or not, or a flat export.
    task : str or sequence of str, default "a_n"
        "phrase"; a vowel (a, i or u) at a pitch (n, h, l or lhl), such as "a_n"; or "aiu" for the three vowels at
        normal pitch, joined. A list of tasks adds a `task` column.
    labels : {"health", "diagnosis", "malignancy"}, default "health"
        Healthy or pathological; healthy or the diagnosis, for visits that have just one; or benign or malignant, for
        those lesions only. The last grouping is model-labelled from the names: have a clinician check it.
    table : path, optional
        The database's table of visits, for a flat export that does not hold one.

    Returns
    -------
    DataFrame
        A row per visit and task, with `path`, `label`, the person as `speaker`, `age` in years, `sex`, `diagnosis` and
        `visit`. For "aiu", `path` holds Recordings.

    Raises
    ------
    ManifestError
        If the table is missing or malformed, or a task has no recordings.

    Examples
    --------
    A flat export of one made-up visit:

    >>> Path("svd").mkdir()
    >>> _ = Path("voice.wav").rename("svd/1-a_n.wav")
    >>> _ = Path("svd/overview.csv").write_text(
    ...     "AufnahmeID,AufnahmeTyp,AufnahmeDatum,SprecherID,Geburtsdatum,Geschlecht,Pathologien\n"
    ...     "1,p,2000-06-01,77,1960-06-01,w,Laryngitis"
    ... )
    >>> load_svd("svd").drop(columns="path")
              label speaker   age     sex   diagnosis visit
    0  pathological      77  40.0  female  Laryngitis     1
    """
    check_choice("label map", labels, ("health", "diagnosis", "malignancy"))
    files = _unzipped(list_files(Path(folder).absolute()))
    visits = _visits([Path(table)] if table else [path for path in files if path.name in SVD_TABLES], folder)
    audio = {(m[1], m[2].lower()): str(path) for path in reversed(files) if (m := _AUDIO.fullmatch(path.name))}
    if unknown := sorted({visit for visit, _ in audio} - set(visits["visit"])):
        message = f"{folder}: left out {len(unknown)} visits that the database's table lacks, such as {unknown[0]}."
        warnings.warn(message, VoicepathWarning, stacklevel=2)
    visits.insert(0, "label", _labels(visits, labels))
    visits = visits.dropna(subset="label")
    if isinstance(task, str):
        return _rows(visits, audio, task, folder)
    return pd.concat([_rows(visits, audio, name, folder).assign(task=name) for name in task], ignore_index=True)


def _unzipped(files: list[Path]) -> list[Path]:
    return [member for path in files for member in (list_members(path) if path.suffix.lower() == ".zip" else [path])]


def _visits(tables: list[Path], folder: PathLike) -> pd.DataFrame:
    if not tables:
        raise ManifestError(f"{folder}: found no {' or '.join(SVD_TABLES)}, which says who each visit is. Give table=.")
    rows = pd.concat(map(_read_visits, tables))
    # A visit with several diagnoses is listed in several archives.
    diagnoses = rows.groupby("AufnahmeID")["Pathologien"].agg(
        lambda cells: ", ".join(dict.fromkeys(name for cell in cells for name in cell.split(", ") if name)) or None
    )
    rows = rows.drop_duplicates("AufnahmeID").sort_values("AufnahmeID", key=lambda ids: ids.astype(int))
    columns = {
        "speaker": rows["SprecherID"],
        "age": ((rows["AufnahmeDatum"] - rows["Geburtsdatum"]).dt.days / 365.25).round(1),
        "sex": rows["Geschlecht"].map({"w": "female", "m": "male"}),
        "diagnosis": rows["AufnahmeID"].map(diagnoses),
        "visit": rows["AufnahmeID"],
        "healthy": rows["AufnahmeTyp"] == "n",
    }
    return pd.DataFrame({name: values.to_numpy() for name, values in columns.items()})


def _read_visits(path: Path) -> pd.DataFrame:
    """One of the database's tables, which a spreadsheet may have saved again."""
    names = {name.casefold(): name for name in _COLUMNS}

    def name_of(header: str) -> str:
        return names.get(re.sub(r"[\W_]", "", header.casefold()), header)

    rows = read_table(path, lambda row: "AufnahmeID" in map(name_of, row), "'AufnahmeID'").cells.rename(columns=name_of)
    if missing := [name for name in _COLUMNS if name not in rows]:
        raise ManifestError(f"{path}: lacks the column {missing[0]!r}.")
    for name in ("AufnahmeID", "SprecherID"):
        rows[name] = whole_numbers_alike(rows[name])
    for name in ("AufnahmeTyp", "Geschlecht"):
        rows[name] = rows[name].str.casefold().str.rstrip(".")
    valid = {"AufnahmeID": rows["AufnahmeID"].str.isdecimal(), "AufnahmeTyp": rows["AufnahmeTyp"].isin(("n", "p"))}
    dates = {}
    for name in ("AufnahmeDatum", "Geburtsdatum"):
        iso = rows[name].str.replace(r"^(\d\d)\.(\d\d)\.(\d{4})$", r"\3-\2-\1", regex=True)
        dates[name] = pd.to_datetime(iso.where(iso.str.match(r"\d{4}\D")), format="ISO8601", errors="coerce")
        valid[name] = dates[name].notna() | (rows[name] == "")
    for name, is_valid in valid.items():
        if not is_valid.all():
            row = is_valid.idxmin()
            raise ManifestError(
                f"{path}, row {row}, column {name!r}: {rows[name][row]!r} is not as the database writes it: "
                "whole numbers, n or p, and dates such as 1997-11-20."
            )
    return rows.assign(**dates)


def _labels(visits: pd.DataFrame, labels: str) -> list[str | None]:
    lesions = describe("svd")["lesions"]

    def label(healthy: bool, diagnoses: list[str]) -> str | None:
        if labels == "health":
            return "healthy" if healthy else "pathological"
        if labels == "diagnosis":
            if healthy:
                return "healthy"
            return diagnoses[0] if len(diagnoses) == 1 else None
        for kind in ("malignant", "uncertain", "benign"):
            if set(diagnoses) & set(lesions[kind]):
                return None if kind == "uncertain" else kind
        return None

    return list(map(label, visits.pop("healthy"), visits["diagnosis"].fillna("").str.split(", "), strict=True))


def _rows(visits: pd.DataFrame, audio: dict[tuple[str, str], str], task: str, folder: PathLike) -> pd.DataFrame:
    check_choice("task", task, TASKS)
    faulty = describe("svd")["faulty_visits"]
    excluded = {str(visit) for visit in faulty["every_task"] + faulty.get(task, [])}
    parts = ("a_n", "i_n", "u_n") if task == "aiu" else (task,)
    found = [visit not in excluded and all((visit, part) in audio for part in parts) for visit in visits["visit"]]
    if not any(found):
        present = ", ".join(sorted({name for _, name in audio})) or "none"
        raise ManifestError(f"{folder}: holds no labelled recordings of the task {task!r}. Tasks found: {present}.")
    rows = visits[found].reset_index(drop=True)
    paths = [[audio[visit, part] for part in parts] for visit in rows["visit"]]
    rows.insert(0, "path", [Recording.join(*map(Recording, path)) if task == "aiu" else path[0] for path in paths])
    return rows
