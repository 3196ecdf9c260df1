"""Dates as people write them. Where day and month could be either way round, every reading is kept."""

import datetime
import re
from collections.abc import Iterable

Date = tuple[int, ...]
"""The year and the month, and the day if it is given."""

_MONTHS = (  # how each begins in English, German, French, Spanish, Italian, Portuguese and Dutch
    "jan|jän|ene|gen",
    "feb|f[eé]v",
    "m[aä]r|mrt|mrz|maart",
    "apr|avr|abr",
    "ma[yig]|mei",
    "jun|juin|giu",
    "jul|juil|lug",
    "aug|ao[uû]|ago",
    "sep|set",
    "o[ck]t|ott|out",
    "nov",
    "d[eé][cz]|dic",
)
_FILLER = re.compile(r"st|nd|rd|th|er|of|de|del|(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?")
_TIME_OF_DAY = re.compile(r"(^|T|[_\s,]+)\d{1,2}:\d{2}.*$|(?<=\d{2})[T_\s]+\d{1,2}[.-]\d{2}(?![./-]\d{4}).*$")
_ORDERS = ("dmy", "mdy", "ymd")
_FIRST_YEAR, _LAST_YEAR = 1900, 2099
_LAST_SHORT_YEAR = 68  # of this century, as in POSIX


def without_time_of_day(text: str) -> str:
    """The date alone, since the recordings of one visit are made minutes apart."""
    return _TIME_OF_DAY.sub("", text).strip()


def read_dates(texts: Iterable[str]) -> list[dict[str, Date]]:
    """Every way of reading some texts as dates, with day, month and year in the same order throughout.

    Texts that are no date in any order are passed over. So is a date with no year: 02.01 may follow 15.12.
    """
    readings = {order: {text: _read(text, order) for text in texts} for order in _ORDERS}
    dates = {text for reading in readings.values() for text, date in reading.items() if date}
    orders = [order for order in _ORDERS if all(readings[order][text] for text in dates)]
    if "dmy" in orders and all("." in text for text in dates):
        orders = ["dmy"]  # those who write dots put the day first
    if len(orders) > 1 and all("/" in text for text in dates):
        orders = [order for order in orders if order != "ymd"]
    return [{text: readings[order][text] for text in dates} for order in orders] if dates else []


def _read(text: str, order: str) -> Date:
    """The date in a text; empty if there is none."""
    parts = re.findall(r"\d+|[^\W\d_]+", without_time_of_day(text).casefold())
    numbers = [part for part in parts if part.isdigit()]
    words = [part for part in parts if not part.isdigit() and not _FILLER.fullmatch(part)]
    if len(words) == 1 and (month := _month(words[0])):
        return _beside_month(month, numbers)
    if words:
        return ()
    if len(numbers) == 1:
        numbers = _split_digits(numbers[0], order)
    if len(numbers) == 2 and max(map(len, numbers)) == 4:
        month_digits, year = sorted(numbers, key=len)
        return _checked(year, month_digits)
    if len(numbers) != 3:
        return ()
    fields = dict(zip("ymd" if len(numbers[0]) == 4 else order, numbers, strict=True))
    return _checked(fields["y"], fields["m"], fields["d"])


def _month(word: str) -> str:
    return next((str(number) for number, start in enumerate(_MONTHS, 1) if re.match(start, word)), "")


def _beside_month(month: str, numbers: list[str]) -> Date:
    if len(numbers) == 2:
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        return _checked(year, month, day)
    is_year = len(numbers) == 1 and len(numbers[0]) == 4  # in "Mar 24", that could be the day
    return _checked(numbers[0], month) if is_year else ()


def _split_digits(digits: str, order: str) -> list[str]:
    """The fields of a date with no separators. A spreadsheet may have dropped its leading zero."""
    if len(digits) not in (6, 7, 8):
        return []
    digits = digits.zfill(8) if len(digits) == 7 else digits
    if order == "ymd":
        return [digits[:-4], digits[-4:-2], digits[-2:]]
    return [digits[:2], digits[2:4], digits[4:]]


def _checked(year: str, month: str, day: str = "") -> Date:
    if len(year) not in (2, 4) or max(len(month), len(day)) > 2:
        return ()
    full_year = int(year)
    if len(year) == 2:
        full_year += 2000 if full_year <= _LAST_SHORT_YEAR else 1900
    try:
        date = datetime.date(full_year, int(month), int(day or 1))
    except ValueError:
        return ()
    if not _FIRST_YEAR <= date.year <= _LAST_YEAR:
        return ()
    return (date.year, date.month, date.day) if day else (date.year, date.month)
