"""Writing results so that none is ever left half-written, and so that text stays text in a spreadsheet."""

import contextlib
import errno
import itertools
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from voicepath.ownership import is_own

PathLike = str | os.PathLike[str]

_FORMULA = re.compile(r"^(?='*[=+\-@\t\r])")
_ESCAPED_FORMULA = re.compile(r"^'(?='*[=+\-@\t\r])")
_NOT_IN_WORKBOOKS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
_WORKBOOK_ROWS, _WORKBOOK_COLUMNS = 2**20, 2**14
_TABLES, _PAGES = (".csv", ".tsv", ".xlsx"), (".html", ".htm")
_OTHER_FORMATS = (
    ".xls .xlsm .ods .numbers .sav .dta .rds .parquet .json .gz .zip .pdf .doc .docx .odt .rtf .pptx .png .jpg .jpeg "
    ".svg .tif .tiff"
).split()


@contextlib.contextmanager
def replacing(path: PathLike, *, mode: int = 0o666) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds.

    A file that is replaced keeps its permissions. A new one gets `mode`, less the umask.
    """
    target = Path(path).resolve() if Path(path).is_symlink() else Path(path)
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "is not an ordinary file, so it cannot be replaced", str(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        temporary.touch(0o600 if target.exists() else mode)
        yield temporary
        if target.exists():
            _copy_permissions(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error
    finally:
        with contextlib.suppress(OSError):
            temporary.unlink()


def write_text(text: str, path: PathLike) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace")


def check_table_name(path: PathLike) -> None:
    """Refuse a name that promises a kind of table that `write_table` does not write."""
    suffix = Path(path).suffix.lower()
    if suffix in (*_OTHER_FORMATS, *_PAGES):
        raise ValueError(f"{path}: a table cannot be written as {suffix}. End its name in .csv, .tsv or .xlsx.")


def check_page_name(path: PathLike) -> None:
    """Refuse a name that promises something other than HTML."""
    suffix = Path(path).suffix.lower()
    if suffix in (*_OTHER_FORMATS, *_TABLES):
        raise ValueError(
            f"{path}: the page is HTML, and cannot be written as {suffix}. End its name in .html. For a PDF, print the "
            "page from a browser."
        )


def keep_a_copy(path: Path) -> Path:
    """Copy a file that is about to be replaced to the first free name with a number, as in spans.1.csv."""
    names = (path.with_suffix(f".{number}{path.suffix}") for number in itertools.count(1))
    return Path(shutil.copy(path, next(name for name in names if not name.exists())))


def write_table(table: pd.DataFrame, path: PathLike) -> None:
    """Write a table atomically: a workbook if the name ends in .xlsx, with tabs for .tsv, and otherwise as CSV.

    In a text file, what a spreadsheet would run as a formula gets a leading apostrophe.
    """
    check_table_name(path)
    suffix = Path(path).suffix.lower()
    if suffix == ".xlsx":
        _write_workbook(table, path)
        return
    text = table.select_dtypes(exclude="number")
    safe = table.assign(**{name: text[name].map(_escape) for name in text}).rename(columns=_escape)
    cells = [*table.columns, *text.to_numpy().ravel()]
    encoding = (
        "utf-8" if all(str(cell).isascii() for cell in cells) else "utf-8-sig"
    )  # Excel needs the mark for accents
    with replacing(path) as temporary:
        separator = "\t" if suffix == ".tsv" else ","
        safe.to_csv(temporary, sep=separator, index=False, encoding=encoding, errors="backslashreplace")


def write_if_any(table: pd.DataFrame, path: Path) -> None:
    """Write a CSV that has rows. If there are none, remove an earlier run's file."""
    if len(table):
        write_table(table, path)
    elif is_own(path):
        path.unlink()


def unescape(cell: str) -> str:
    """Undo the apostrophe that `write_table` adds."""
    return _ESCAPED_FORMULA.sub("", cell)


def _escape(cell: object) -> object:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell


def _write_workbook(table: pd.DataFrame, path: PathLike) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(table) >= _WORKBOOK_ROWS or table.shape[1] > _WORKBOOK_COLUMNS:
        raise ValueError(f"{path}: {len(table)} rows of {table.shape[1]} columns do not fit a workbook. Write a CSV.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("voicepath")

    def cell_for(value: Any) -> Any:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        cell = WriteOnlyCell(sheet, _NOT_IN_WORKBOOKS.sub("\ufffd", value))
        cell.data_type = "s"  # or else =1+1 would be a formula
        return cell

    for row in (table.columns, *table.itertuples(index=False, name=None)):
        sheet.append([cell_for(value) for value in row])
    with replacing(path) as temporary:
        book.save(temporary)


def _copy_permissions(source: Path, target: Path) -> None:
    """The mode and access lists, and the group and owner where the system allows."""
    status = source.stat()
    for owner, group in ((-1, status.st_gid), (status.st_uid, -1)) if hasattr(os, "chown") else ():
        with contextlib.suppress(OSError):
            os.chown(target, owner, group)
    with contextlib.suppress(PermissionError):  # some network and USB drives have no permissions to set
        shutil.copystat(source, target)
        os.utime(target)
