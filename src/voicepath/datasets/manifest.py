"""The manifest: one row per recording, with its path and what is known of the speaker."""

import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import NoReturn

import pandas as pd

from voicepath.datasets.tables import read_table
from voicepath.errors import ManifestError
from voicepath.files import PathLike

# Headers are compared in lower case, with letters and digits only. A column's own name wins over these.
USUAL_NAMES = {
    "path": ("file", "filepath", "filename", "audio", "audiofile", "audiopath", "wav", "wavfile", "recording"),
    "label": ("class", "group", "status", "condition"),
    "speaker": ("speakerid", "patient", "patientid", "subject", "subjectid", "participant", "participantid", "person"),
    "age": ("ageyears", "ageinyears"),
    "sex": ("gender",),
    "start": ("starts", "starttime"),
    "end": ("ends", "endtime"),
    "visit": ("session",),
    **dict.fromkeys(("task", "channel", "diagnosis", "site", "device", "fold"), ()),
}
_TEXT_COLUMNS = ("label", "speaker", "task", "visit", "diagnosis", "site", "device")
_LIMITS = {"age": 130, "start": 1e6, "end": 1e6, "channel": 1000}
_MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "-", "?")
_SEXES = {
    **dict.fromkeys(("f", "w", "female", "woman", "weiblich"), "female"),
    **dict.fromkeys(("m", "male", "man", "männlich"), "male"),
    **dict.fromkeys(("d", "x", "other", "diverse", "intersex", "non-binary", "nonbinary"), "other"),
    **dict.fromkeys((*_MISSING, "u", "unknown"), None),
}
_NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?"


def read_manifest(path: PathLike) -> pd.DataFrame:
    """Read a CSV, TSV or xlsx manifest.

    Paths come back absolute, taken from the manifest's folder. `label` and `speaker` are text, `sex` is female, male
    or other, and `age`, `start` and `end` are numbers. Other columns are kept, as numbers where every cell is one.
    A cell that could mean two things raises `ManifestError` with its row and column.
    """
    file = Path(path)
    cells = read_table(file, lambda cell: standard_name(cell) == "path", "a 'path' or 'file' column")
    commas_delimit = cells.attrs.pop("delimiter") == ","
    cells.columns = pd.Index(_column_names(file, list(cells.columns)))
    columns = {name: _column(file, cells[name], commas_delimit) for name in cells}
    return pd.DataFrame(columns).reset_index(drop=True)


def standard_name(header: str) -> str:
    """The name that a header gets in a manifest, unless another column has that name already."""
    return next((name for name, usual in USUAL_NAMES.items() if _plain(header) in (name, *usual)), header)


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header.casefold())


def _column_names(file: Path, headers: list[str]) -> list[str]:
    names = list(headers)
    for name, usual in USUAL_NAMES.items():
        matches = [i for i, header in enumerate(headers) if _plain(header) == name]
        matches = matches or [i for i, header in enumerate(headers) if _plain(header) in usual]
        if len(matches) > 1:
            both = " and ".join(repr(headers[i]) for i in matches)
            raise ManifestError(f"{file}: the columns {both} could each be {name!r}. Give that name to only one.")
        if matches:
            names[matches[0]] = name
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ManifestError(f"{file}: the column {repeated[0]!r} appears twice.")
    return names


def _column(file: Path, cells: pd.Series, commas_delimit: bool) -> pd.Series:
    def refuse(bad: pd.Series, cause: str) -> NoReturn:
        row = bad.idxmax()
        raise ManifestError(f"{file}, row {row}, column {cells.name!r}: {cells[row]!r} {cause}.")

    if cells.name == "path":
        if (bad := cells == "").any():
            refuse(bad, "is empty, and each row needs a file")
        return cells.map(lambda cell: _locate(file.absolute().parent, cell))
    folded = cells.str.casefold()
    if cells.name == "sex":
        if (bad := ~folded.isin(_SEXES)).any():
            refuse(bad, "is not clear. Write female, male or other")
        return folded.map(_SEXES)
    # Initials such as NA are a speaker, not a gap.
    present = cells[cells != ""] if cells.name == "speaker" else cells[~folded.isin(_MISSING)]
    if cells.name in _TEXT_COLUMNS:
        return _one_spelling(present).reindex(cells.index)

    numeric = present.str.fullmatch(_NUMBER)
    limit = _LIMITS.get(str(cells.name))
    if limit is None and (not numeric.all() or present.str.match(r"0\d").any()):
        return present.reindex(cells.index)
    if not numeric.all():
        refuse(~numeric, "is not a number")
    marks_are_mixed = commas_delimit or present.str.contains(".", regex=False).any()
    if marks_are_mixed and cells.name != "age" and (bad := present.str.fullmatch(r"[1-9]\d{0,2},\d{3}")).any():
        refuse(bad, "could have a decimal comma or a thousands separator. Write it with a point, or with neither")
    numbers = pd.to_numeric(present.str.replace(",", "."))
    if limit is not None and (bad := ~numbers.between(0, limit)).any():
        refuse(bad, f"is not from 0 to {limit:g}")
    whole = (numbers % 1 == 0).all() and numbers.abs().max() < 2**53
    return (numbers.astype(int) if whole else numbers).reindex(cells.index)


def _one_spelling(cells: pd.Series) -> pd.Series:
    """Merge spellings that differ in case or spacing: into lower case if that occurs, or else the commonest."""
    spaced = cells.map(lambda cell: " ".join(cell.split()))
    if len(cells) and cells.str.fullmatch(r"\d+(?:\.0)?").all():  # whole numbers that a script saved as floats
        spaced = spaced.str.removesuffix(".0")
    chosen: dict[str, str] = {}
    for spelling, _ in sorted(Counter(spaced).items(), key=lambda item: (not item[0].islower(), -item[1], item[0])):
        chosen.setdefault(_folded(spelling), spelling)
    return spaced.map(lambda cell: chosen[_folded(cell)])


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _locate(folder: Path, cell: str) -> str:
    """Accents are stored composed on most systems and decomposed by macOS; take the form that exists."""
    path = folder / cell.replace("\\", "/")
    if not cell.isascii() and not path.exists():
        decomposed = folder / unicodedata.normalize("NFD", cell.replace("\\", "/"))
        return str(decomposed if decomposed.exists() else path)
    return str(path)
