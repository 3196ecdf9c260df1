"""Writing results so that none is ever left half-written, and so that text stays text in a spreadsheet."""

import errno
import os
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

PathLike = str | os.PathLike[str]

_FORMULA = re.compile(r"^(?='*[=+\-@\t\r])")
_ESCAPED_FORMULA = re.compile(r"^'(?='*[=+\-@\t\r])")


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path that takes the place of `path` only if the block succeeds."""
    target = Path(path).resolve() if Path(path).is_symlink() else Path(path)
    if target.exists() and not target.is_file():
        raise OSError(errno.EINVAL, "is not an ordinary file, so it cannot be replaced", str(path))
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield temporary
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(target)) from error
    finally:
        temporary.unlink(missing_ok=True)


def write_text(text: str, path: PathLike) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8")


def write_csv(table: pd.DataFrame, path: PathLike) -> None:
    """Write a table atomically. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    text = table.select_dtypes(exclude="number")
    safe = table.assign(**{name: text[name].map(_escape) for name in text})
    with replacing(path) as temporary:
        safe.rename(columns=_escape).to_csv(temporary, index=False)


def unescape(cell: str) -> str:
    """Undo the apostrophe that `write_csv` adds."""
    return _ESCAPED_FORMULA.sub("", cell)


def _escape(cell: object) -> object:
    return _FORMULA.sub("'", cell) if isinstance(cell, str) else cell
