"""From a CSV, TSV or xlsx file to a table of text cells, indexed by the row numbers that a spreadsheet shows."""

import contextlib
import csv
import io
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import pandas as pd

from voicepath.audio.archives import open_file
from voicepath.audio.decoding import AUDIO_SUFFIXES
from voicepath.datasets.workbooks import read_sheets
from voicepath.errors import ManifestError, VoicepathWarning, check_choice
from voicepath.files import unescape

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt", ".xlsx", ".xlsm"})
MAX_BYTES = 100 * 2**20
MAX_ROWS = 500_000
_HEADER_WITHIN_ROWS = 50
_DELIMITERS = ",;\t|"
_AUDIO_NAME = re.compile(rf"\w(?:{'|'.join(map(re.escape, AUDIO_SUFFIXES))})\b", re.IGNORECASE)
_END_OF_TEXT = "\x03"


class Table(NamedTuple):
    """Text cells under their headers, and the delimiter of a text file. `origin` names the table in messages."""

    cells: pd.DataFrame
    delimiter: str
    origin: str


def read_table(
    path: Path,
    is_header: Callable[[list[str]], bool],
    key_description: str,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """Read the table that begins at the first row for which `is_header` holds. Titles and empty rows are skipped."""
    try:
        with open_file(path) as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ManifestError(f"{path}: cannot be opened: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise ManifestError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MB for a manifest.")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        table = _from_workbook(path, data, is_header, sheet)
    else:
        table = _from_text(path, _decode(path, data, encoding), is_header)
    if table is None:
        raise ManifestError(f"{path}: found no header row with {key_description}.")
    return table


def _decode(path: Path, data: bytes, encoding: str | None) -> str:
    advice = "name its encoding with encoding= or --encoding, such as cp1250, cp1251, mac_roman, shift_jis or gbk"
    if encoding is not None:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise ManifestError(f"{path}: cannot be read as {encoding}: {error}.") from error
    if b"\0" not in data:  # which UTF-16 is full of
        with contextlib.suppress(UnicodeDecodeError):
            return data.decode("utf-8-sig")
    text = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if text is None:
        raise ManifestError(
            f"{path}: not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 or xlsx, or {advice}."
        )
    if text.encoding == "cp1252" and not data.isascii():
        _warn(f"{path}: not UTF-8, so it was read as Windows-1252 (cp1252). If its letters come out wrong, {advice}.")
    return str(text)


def _from_text(path: Path, text: str, is_header: Callable[[list[str]], bool]) -> Table | None:
    for delimiter in _DELIMITERS:
        try:
            found = _find_header(_records(text, delimiter), is_header)
            if found is not None:
                rows = _checked_quotes(path, _records(text, delimiter), delimiter)
                return Table(_cells(str(path), rows, found, ragged=False), delimiter, str(path))
        except csv.Error as error:
            raise ManifestError(f"{path}: not a well-formed table ({error}). Is a quote left open?") from error
    return None


def _records(text: str, delimiter: str) -> Iterator[list[str]]:
    """The rows, and then a marker. A quote that is never closed swallows the marker."""
    lines = io.StringIO(f"{text}\n{_END_OF_TEXT}", newline="")
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def _checked_quotes(path: Path, rows: Iterable[list[str]], delimiter: str) -> Iterator[list[str]]:
    for number, row in enumerate(rows, start=1):
        if row == [_END_OF_TEXT]:
            return
        later_lines = [line for cell in row if "\n" in cell or "\r" in cell for line in cell.splitlines()[1:]]
        holds_rows = any(_AUDIO_NAME.search(line) and line.count(delimiter) >= len(row) // 2 for line in later_lines)
        if holds_rows or _END_OF_TEXT in later_lines:
            raise ManifestError(f'{path}, row {number}: a quote (") is opened and not closed. Close it, or remove it.')
        yield row


def _from_workbook(path: Path, data: bytes, is_header: Callable[[list[str]], bool], name: str | None) -> Table | None:
    sheets = read_sheets(path, data)
    if name is not None:
        check_choice(f"sheet of {path}", name, [sheet.name for sheet in sheets])
        sheets = [sheet for sheet in sheets if sheet.name == name]
    headers = {sheet.name: _find_header(sheet.rows, is_header) for sheet in sheets}
    tables = [sheet for sheet in sheets if headers[sheet.name] is not None]
    candidates = [sheet for sheet in tables if not sheet.hidden] or tables
    if len(candidates) > 1:
        names = " and ".join(repr(sheet.name) for sheet in candidates)
        raise ManifestError(
            f"{path}: the sheets {names} each hold a table. Join them, or name one with sheet= or --sheet."
        )
    if not candidates:
        return None
    chosen = candidates[0]
    unread = [sheet for sheet in sheets if sheet is not chosen and any(map(any, sheet.rows))]
    if unread:
        names = ", ".join(f"{sheet.name!r}{' (hidden)' * sheet.hidden}" for sheet in unread)
        _warn(f"{path}: read the sheet {chosen.name!r}, and not {names}. Name a sheet with sheet= or --sheet.")
    origin = f"{path}, sheet {chosen.name!r}" if len(sheets) > 1 else str(path)
    cells = _cells(origin, chosen.rows, headers[chosen.name] or 0, ragged=True)
    if hidden := sorted(chosen.hidden_rows.intersection(cells.index)):
        _warn(
            f"{origin}: {len(hidden)} rows are hidden or filtered out, and were read too; the first is row {hidden[0]}."
        )
    if uncalculated := [place for row, place in chosen.uncalculated if row in cells.index]:
        raise ManifestError(f"{origin}: the formula in {uncalculated[0]} has no value. Open the workbook, and save it.")
    return Table(cells, "", origin)


def _find_header(rows: Iterable[list[str]], is_header: Callable[[list[str]], bool]) -> int | None:
    """The number of the header's row, from 1."""
    numbered = enumerate(islice(rows, _HEADER_WITHIN_ROWS), start=1)
    return next((number for number, row in numbered if is_header(list(map(_tidy, row)))), None)


def _cells(origin: str, rows: Iterable[list[str]], header_row: int, ragged: bool) -> pd.DataFrame:
    header: list[str] = []
    body: dict[int, list[str]] = {}
    for number, row in enumerate(rows, start=1):
        cells = list(map(_tidy, row))
        if number < header_row and any(_AUDIO_NAME.search(cell) and " " not in cell for cell in cells):
            raise ManifestError(f"{origin}, row {number}: names a recording above the header. Move it below.")
        if number == header_row:
            header = cells
        if number <= header_row or "".join(cells) in ("", "```") or cells == header:
            continue
        if any(cells[len(header) :]) and not ragged:
            raise ManifestError(
                f"{origin}, row {number}: more cells than the header has names. Quote cells that hold the delimiter."
            )
        if len(body) == MAX_ROWS:
            raise ManifestError(f"{origin}: more than the limit of {MAX_ROWS:,} rows.")
        body[number] = cells
    if not body:
        raise ManifestError(f"{origin}: has a header and no rows.")
    return _with_headers(origin, pd.DataFrame(list(body.values()), index=list(body)), header)


def _with_headers(origin: str, cells: pd.DataFrame, header: list[str]) -> pd.DataFrame:
    """A column that has values and no header is named by its position. Row numbers, as R writes them, are dropped."""
    cells = cells.reindex(columns=range(max(cells.shape[1], len(header)))).fillna("").astype(str)
    names = {position: name for position, name in enumerate(header) if name}
    row_numbers = [list(map(str, range(first, first + len(cells)))) for first in (0, 1)]
    for position in cells.columns.difference(list(names)):
        if (cells[position] != "").any() and cells[position].tolist() not in row_numbers:
            names[position] = f"column_{position + 1}"
            _warn(f"{origin}: column {position + 1} has values and no header. It is kept as {names[position]!r}.")
    return cells[sorted(names)].rename(columns=names)


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", unescape(cell.strip().strip("\u200b\ufeff\x00")))


def _warn(message: str) -> None:
    warnings.warn(message, VoicepathWarning, stacklevel=2)
