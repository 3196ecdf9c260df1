"""The manifest: one row per recording, with its path and what is known of the speaker."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import pandas as pd

from voicepath.datasets.headers import Header, is_manifest_header, resolve_headers
from voicepath.datasets.numeric import MISSING, NUMBER, plain_digits, read_numbers, share_of_numbers
from voicepath.datasets.redcap import as_manifest_table, is_redcap_header
from voicepath.datasets.tables import Table, read_table
from voicepath.datasets.times import names_a_time
from voicepath.datasets.visits import with_visits
from voicepath.errors import ManifestError
from voicepath.files import PathLike

_TEXT_COLUMNS = ("label", "speaker", "task", "item", "visit", "diagnosis", "site", "device")
_LIMITS = {"age": 130, "start": 1e6, "end": 1e6, "span_length": 1e6, "channel": 1000}
_SEXES = {
    **dict.fromkeys(("f", "w", "female", "woman", "weiblich"), "female"),
    **dict.fromkeys(("m", "male", "man", "männlich"), "male"),
    **dict.fromkeys(("d", "x", "other", "diverse", "intersex", "non-binary", "nonbinary"), "other"),
    **dict.fromkeys((*MISSING, "u", "unknown"), None),
}
_SIDES = {"left": "0", "l": "0", "right": "1", "r": "1"}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")


def read_manifest(path: PathLike, *, sheet: str | None = None, encoding: str | None = None) -> pd.DataFrame:
    r"""Read a CSV, TSV or xlsx manifest, or an export from REDCap.

    Parameters
    ----------
    path : path
        The table. It needs a column of files, whose paths are taken from its folder.
    sheet : str, optional
        The sheet of a workbook, if several hold a manifest.
    encoding : str, optional
        The encoding of a text file that is not in UTF-8, UTF-16 or Windows-1252, such as "cp1250".

    Returns
    -------
    DataFrame
        `path` is absolute, `label` and `speaker` are text, `sex` is female, male or other, `age` is in years, and
        `start` and `end` are in seconds. Other columns are kept, as numbers where every cell is one. If a date,
        a time point, the label or the age shows that someone came more than once, `visit` tells those visits apart.

    Raises
    ------
    ManifestError
        If a cell could mean two things. The message has its row and column.

    Examples
    --------
    >>> _ = Path("cohort.csv").write_text("File;Group;Patient ID;Gender;Start (ms)\nvoice.wav;healthy;007;F;250")
    >>> vp.read_manifest("cohort.csv").drop(columns="path")
         label speaker     sex  start
    0  healthy     007  female   0.25
    """
    file = Path(path)
    table = read_table(file, _is_header, "a 'path' or 'file' column", encoding=encoding, sheet=sheet)
    if is_redcap_header(list(table.cells.columns)):
        table = as_manifest_table(table)
    return with_visits(typed_columns(table, file.absolute().parent))


def typed_columns(table: Table, folder: Path) -> pd.DataFrame:
    """A table's text cells as the columns of a manifest, under their standard names. Paths are taken from `folder`."""
    headers = resolve_headers(table.origin, list(table.cells.columns))
    columns = {}
    for position, header in enumerate(headers):
        column = _Column(table, header, table.cells.iloc[:, position].reset_index(drop=True))
        columns[header.name] = column.paths(folder) if header.name == "path" else column.values()
    if "span_length" in columns:
        columns["end"] = columns["start"] + columns.pop("span_length")
    return pd.DataFrame(columns)


def _is_header(row: list[str]) -> bool:
    return is_manifest_header(row) or is_redcap_header(row)


@dataclass(frozen=True)
class _Column:
    table: Table
    header: Header
    cells: pd.Series

    def paths(self, folder: Path) -> pd.Series:
        if (empty := self.cells == "").any():
            self._refuse(empty, "is empty, and each row needs a file")
        return self.cells.map(lambda cell: _locate(folder, cell))

    def values(self) -> pd.Series:
        name, cells = self.header.name, self._decoded()
        if name == "sex":
            if (unclear := ~cells.str.casefold().isin(_SEXES)).any():
                self._refuse(unclear, "is not clear. Write female, male or other")
            return cells.str.casefold().map(_SEXES)
        present = cells[~self._is_missing(cells)]
        if name == "label":  # "healthy." beside "healthy"
            present = present.where(~present.str.rstrip(".").isin(present), present.str.rstrip("."))
        return (_one_spelling(present) if name in _TEXT_COLUMNS else self._numbers(present)).reindex(cells.index)

    def _decoded(self) -> pd.Series:
        """The cells, with the meaning of each code that the header explains."""
        codes = _SIDES if self.header.name == "channel" else self.header.codes
        if self.header.name not in ("sex", "label", "channel") or not codes:
            return self.cells
        return self.cells.map(lambda cell: codes.get(cell.casefold().removesuffix(".0"), cell))

    def _is_missing(self, cells: pd.Series) -> pd.Series:
        if self.header.name == "speaker":  # initials such as NA are a speaker, not a gap
            return cells.isin(("", "-", "?", "N/A", "n/a", "#N/A"))
        is_sign = (cells == "-") & cells.str.fullmatch(r"\++").any()
        return cells.str.casefold().isin(MISSING) & ~is_sign

    def _numbers(self, cells: pd.Series) -> pd.Series:
        name, factor = self.header.name, self.header.factor
        limit = _LIMITS.get(name)
        if factor is None:
            unit = "years or months" if name == "age" else "s, ms or min"
            raise ManifestError(
                f"{self.table.origin}: the unit of the column {self.header.text!r} is unclear. Use {unit}."
            )
        if name in ("start", "end", "span_length"):
            cells = cells.map(lambda cell: _from_clock(cell, factor))
        if limit is None and not self._holds_numbers(cells):
            return cells
        numbers = read_numbers(cells, self._refuse)
        self._check_separators(cells.map(plain_digits).astype(str))
        numbers = numbers if factor == 1 else (numbers * factor).round(9)
        if name == "channel" and re.search(r"(?<!\d)1", self.header.hint) and "0" not in self.header.hint:
            numbers -= self.cells[cells.index].str.fullmatch(NUMBER).astype(int)  # "Channel (1/2)" counts from 1
        if limit is not None and (outside := numbers.notna() & ~numbers.between(0, limit)).any():
            self._refuse(outside, f"is not from 0 to {limit:g}")
        whole = (numbers % 1 == 0).all() and numbers.abs().max() < 2**53
        return numbers.astype(int) if whole else numbers

    def _holds_numbers(self, cells: pd.Series) -> bool:
        """A code such as 007 stays text, and so does a date such as 15.10, which is not the number 15.1."""
        has_decimals = cells.str.contains("[.,]").any()
        is_text = names_a_time(self.header.text) if has_decimals else cells.str.match(r"0\d").any()
        return cells.empty or (share_of_numbers(cells) == 1 and not is_text)

    def _check_separators(self, cells: pd.Series) -> None:
        if self.header.name == "age" and self.header.factor == 1:
            return
        thousands = r"[1-9]\d{0,2}%s\d{3}"
        in_milliseconds = self.header.factor == 0.001  # where a thousand is likelier than three decimals
        marks_are_mixed = self.table.delimiter == "," or cells.str.contains(".", regex=False).any()
        unclear = cells.str.fullmatch(thousands % ",") & (marks_are_mixed or in_milliseconds)
        unclear |= cells.str.fullmatch(thousands % r"\.") & (in_milliseconds and self.table.delimiter == ";")
        if unclear.any():
            self._refuse(unclear, "could have a decimal mark or a thousands separator. Write it without the separator")

    def _refuse(self, bad: pd.Series, cause: str) -> NoReturn:
        position = bad.idxmax()
        raise ManifestError(
            f"{self.table.origin}, row {self.table.cells.index[position]}, column {self.header.text!r}: "
            f"{self.cells[position]!r} {cause}."
        )


def _from_clock(cell: str, factor: float) -> str:
    """A time such as 1:02.5 as a number in the column's unit. Any other cell is left as it is."""
    clock = _CLOCK.fullmatch(cell)
    if clock is None:
        return cell
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
    return repr((3600 * hours + 60 * minutes + seconds) / factor)


def whole_numbers_alike(cells: pd.Series) -> pd.Series:
    """Text in which 7.0, as a script or a spreadsheet saves a whole number, is 7. Among 7.1 and 7.2 it is a name."""
    bare = cells.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
    has_decimals = bare.str.fullmatch(r"\d+[.,]\d+").any()
    return bare.where(bare.isin(cells), cells) if has_decimals else bare


def _one_spelling(cells: pd.Series) -> pd.Series:
    """Merge spellings that differ in case or spacing: into lower case if that occurs, or else the commonest."""
    spaced = whole_numbers_alike(cells.map(lambda cell: " ".join(cell.split())).astype(str))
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
