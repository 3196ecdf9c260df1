"""The sheets of an xlsx workbook, as text."""

import datetime
import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any, NamedTuple

from voicepath.errors import ManifestError


class Sheet(NamedTuple):
    """A sheet's cells. Rows count from 1; `uncalculated` has the row and address of each formula with no value."""

    name: str
    hidden: bool
    rows: list[list[str]]
    hidden_rows: set[int]
    uncalculated: list[tuple[int, str]]


def read_sheets(path: Path, data: bytes) -> list[Sheet]:
    """Every worksheet in the content of a workbook. `path` names it in errors."""
    formulas = _load(path, data, calculated=False)
    has_formulas = any(cell.data_type == "f" for sheet in formulas for row in sheet.iter_rows() for cell in row)
    values = _load(path, data, calculated=True) if has_formulas else formulas
    return [_sheet(*pair) for pair in zip(values, formulas, strict=True)]


def _load(path: Path, data: bytes, calculated: bool) -> list[Any]:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):  # of styles and drop-down lists, which do not matter here
            return openpyxl.load_workbook(io.BytesIO(data), data_only=calculated).worksheets
    except (zipfile.BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise ManifestError(f"{path}: not an xlsx workbook, or damaged, or locked with a password.") from error


def _sheet(values: Any, formulas: Any) -> Sheet:
    rows = [[_shown(cell) for cell in row] for row in values.iter_rows()]
    for merged in values.merged_cells.ranges:  # a speaker's name merged down over their rows belongs to each
        for row in rows[merged.min_row : merged.max_row]:
            row[merged.min_col - 1] = rows[merged.min_row - 1][merged.min_col - 1]
    uncalculated = [
        (cell.row, cell.coordinate)
        for row in formulas.iter_rows()
        for cell in row
        if cell.data_type == "f" and _is_unset(values[cell.coordinate])
    ]
    hidden_rows = {number for number, row in values.row_dimensions.items() if row.hidden}
    return Sheet(values.title, values.sheet_state != "visible", rows, hidden_rows, uncalculated)


def _is_unset(cell: Any) -> bool:
    """A formula whose result is empty text has the type of text."""
    return cell.value is None and cell.data_type == "n"


def _shown(cell: Any) -> str:
    """A cell's text. The number 7 in the format 000 is speaker 007."""
    if isinstance(cell.value, int) and re.fullmatch("0+", cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    if isinstance(cell.value, datetime.datetime) and cell.value.time() == datetime.time():
        return cell.value.date().isoformat()
    return "" if cell.value is None else str(cell.value)
