"""From a CSV, TSV or xlsx file to a table of text cells, indexed by the row numbers that a spreadsheet shows."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import charset_normalizer
import pandas as pd

from voicepath.audio.archives import open_file
from voicepath.errors import ManifestError
from voicepath.files import unescape

TABLE_SUFFIXES = frozenset({".csv", ".tsv", ".txt", ".xlsx"})
MAX_BYTES = 100 * 2**20
MAX_ROWS = 500_000
_HEADER_WITHIN_ROWS = 50
_DELIMITERS = ",;\t|"


def read_table(path: Path, is_key: Callable[[str], bool], key_description: str) -> pd.DataFrame:
    """Read the table whose header has a cell for which `is_key` holds. Titles above it and empty rows are skipped.

    `attrs["delimiter"]` is the delimiter of a text file.
    """
    try:
        with open_file(path) as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise ManifestError(f"{path}: cannot be opened: {error.strerror}.") from error
    if len(data) > MAX_BYTES:
        raise ManifestError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MB for a manifest.")
    readings = _sheets(path, data) if path.suffix.lower() == ".xlsx" else _dialects(path, data)
    try:
        for delimiter, rows in readings:
            numbered = enumerate(([_tidy(cell) for cell in row] for row in rows), start=1)
            for number, cells in numbered:
                if any(is_key(cell) for cell in cells):
                    table = _table(path, cells, numbered)
                    table.attrs["delimiter"] = delimiter
                    return table
                if number >= _HEADER_WITHIN_ROWS:
                    break
    except csv.Error as error:
        raise ManifestError(f"{path}: not a well-formed table: {error}.") from error
    raise ManifestError(f"{path}: found no header row with {key_description}.")


def _dialects(path: Path, data: bytes) -> Iterator[tuple[str, Iterator[list[str]]]]:
    text = charset_normalizer.from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if text is None:
        raise ManifestError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV or xlsx.")
    for delimiter in _DELIMITERS:
        yield delimiter, csv.reader(io.StringIO(str(text), newline=""), delimiter=delimiter, skipinitialspace=True)


def _sheets(path: Path, data: bytes) -> Iterator[tuple[str, Iterator[list[str]]]]:
    import openpyxl

    try:
        book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    except (zipfile.BadZipFile, KeyError, OSError) as error:
        raise ManifestError(f"{path}: not an xlsx workbook, or damaged.") from error
    for sheet in book.worksheets:
        sheet.reset_dimensions()
        yield "", ([_shown(cell) for cell in row] for row in sheet.iter_rows())


def _shown(cell: Any) -> str:
    """A cell's text. The number 7 in the format 000 is speaker 007."""
    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return "" if cell.value is None else str(cell.value)


def _tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", unescape(cell.strip().strip("\u200b\ufeff")))


def _table(path: Path, header: list[str], rows: Iterator[tuple[int, list[str]]]) -> pd.DataFrame:
    named = [position for position, name in enumerate(header) if name]
    body: dict[int, list[str]] = {}
    for number, cells in rows:
        if not any(cells) or cells == header:
            continue
        if any(cells[len(header) :]) and path.suffix.lower() != ".xlsx":
            raise ManifestError(
                f"{path}, row {number}: more cells than the header has names. Quote cells that hold the delimiter."
            )
        if len(body) == MAX_ROWS:
            raise ManifestError(f"{path}: more than the limit of {MAX_ROWS:,} rows.")
        body[number] = [cells[position] if position < len(cells) else "" for position in named]
    if not body:
        raise ManifestError(f"{path}: has a header and no rows.")
    return pd.DataFrame(list(body.values()), index=list(body), columns=[header[position] for position in named])
