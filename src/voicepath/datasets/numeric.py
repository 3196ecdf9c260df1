"""Reading a column of numbers, however it is stored or typed."""

import re
import unicodedata
import warnings
from collections.abc import Callable
from functools import partial
from typing import NoReturn

import numpy as np
import pandas as pd

from voicepath.errors import ManifestError, VoicepathWarning

MISSING = ("", "na", "n/a", "#n/a", "nan", "null", "-", "?")
NUMBER = r"[+-]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][+-]?\d+)?"

_NO_NUMBER = frozenset(
    (
        *MISSING,
        "unknown",
        "unk",
        "unbekannt",
        "not known",
        "nk",
        "missing",
        "not done",
        "nd",
        "n.d.",
        "n.a.",
        "k.a.",
        ".",
    )
) | {"--", "\u2013", "\u2014", "<na>"}
_GROUPED = re.compile(r"[+-]?\d{1,3}(?P<separator>[ ',.])\d{3}(?:(?P=separator)\d{3})*(?:(?P<decimal_mark>[.,])\d+)?")
_FEWEST_OTHERS = 5  # from fewer values, nothing can be called far off
_MOST_FAR_OFF = 0.25  # of the values
_MOST_NAMED = 5

Refuse = Callable[[pd.Series, str], NoReturn]
"""Raises an error about the first cell that a mask marks, with a cause such as "is not a number"."""


class FarValueWarning(VoicepathWarning):
    """A number lies far off the others in its column."""


def read_numbers(cells: pd.Series, refuse: Refuse | None = None) -> pd.Series:
    """A column as floats. It takes decimal commas, and a gap or a word such as "unknown" becomes NaN.

    Any other cell is refused by its value and its row.
    """
    numbers, is_wrong = _parsed(cells)
    if is_wrong.any():
        (refuse or partial(_refuse, cells))(is_wrong, "is not a number")
    return numbers


def share_of_numbers(cells: pd.Series) -> float:
    """The share of a column's cells that are numbers, leaving out the gaps. It is 0 if all are gaps."""
    numbers, is_wrong = _parsed(cells)
    return numbers.count() / max(numbers.count() + is_wrong.sum(), 1)


def is_numeric_column(cells: pd.Series) -> bool:
    """Whether a column is meant to hold numbers, so that one word in it is a mistake and not a category."""
    if isinstance(cells.dtype, pd.CategoricalDtype) or cells.name in ("site", "device", "sex", "diagnosis", "label"):
        return pd.api.types.is_numeric_dtype(cells) and not pd.api.types.is_bool_dtype(cells)
    return share_of_numbers(cells) > 0.5 or (pd.api.types.is_numeric_dtype(cells) and cells.isna().all())


def warn_of_far_values(numbers: pd.Series) -> None:
    """Name the values that lie far off the rest, as a code for a missing value does: 999 on a scale of 100, or -9."""
    is_far = _is_far(numbers) | _is_far(-numbers)
    is_code = numbers.isin([-9, -99, -999, -9999])
    if (numbers[~is_code].dropna() >= 0).all():
        is_far |= is_code
    if not is_far.any() or numbers[~is_far].isna().all():
        return
    rest = numbers[~is_far]
    places = [f"{numbers.iloc[row]:g} in {_place(numbers, row)}" for row in np.flatnonzero(is_far)[:_MOST_NAMED]]
    message = (
        f"The column {numbers.name!r} has {', '.join(places)}, far off the other values, which run from {rest.min():g} "
        f"to {rest.max():g}. It was used as it stands. If it marks a missing value, empty the cell."
    )
    warnings.warn(message, FarValueWarning, stacklevel=3)


def plain_digits(cell: str) -> str:
    """ASCII digits, without the thousands separators that can be nothing else, as in 1,200.5 or 1 200."""
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").strip()
    grouped = _GROUPED.fullmatch(text)
    if (
        grouped
        and grouped["decimal_mark"] != grouped["separator"]
        and (grouped["decimal_mark"] or grouped["separator"] in " '")
    ):
        return text.replace(grouped["separator"], "")
    return text


def _parsed(cells: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The numbers, and which cells are neither a number nor a gap."""
    if pd.api.types.is_numeric_dtype(cells):
        numbers = pd.Series(cells.to_numpy(float, na_value=np.nan), cells.index, name=cells.name)
        return numbers, np.isinf(numbers)
    texts = pd.Series([plain_digits(str(cell)) for cell in cells.astype(object).fillna("")], cells.index, str)
    is_number = texts.str.fullmatch(NUMBER)
    numbers = texts.where(is_number).str.replace(",", ".").astype(object).astype(float).rename(cells.name)
    return numbers, ~is_number & ~texts.str.casefold().isin(_NO_NUMBER)


def _is_far(numbers: pd.Series) -> pd.Series:
    """The highest few values, if a gap twice as wide as the range of all the others lies below them."""
    values = np.sort(numbers.dropna().to_numpy())
    for n_others in range(max(_FEWEST_OTHERS, int(np.ceil((1 - _MOST_FAR_OFF) * len(values)))), len(values)):
        spread = values[n_others - 1] - values[0]
        if spread > 0 and values[n_others] - values[n_others - 1] > 2 * spread:
            return numbers >= values[n_others]
    return pd.Series(False, numbers.index)


def _place(cells: pd.Series, position: int) -> str:
    """A manifest keeps its index when rows are left out, so that gives the row as the user knows it."""
    label = cells.index[position]
    return f"row {(label if isinstance(label, int | np.integer) else position) + 1} below the header"


def _refuse(cells: pd.Series, is_wrong: pd.Series, cause: str) -> NoReturn:
    position = int(is_wrong.to_numpy().argmax())
    cell = f"{_place(cells, position)} has {cells.tolist()[position]!r}"
    raise ManifestError(f"The column {cells.name!r} must hold numbers, and {cell}, which {cause}.")
