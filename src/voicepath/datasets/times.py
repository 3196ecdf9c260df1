"""The columns of a manifest that say when a recording was made, whatever they are called."""

import re
from collections.abc import Hashable, Iterable
from itertools import permutations

import pandas as pd

from voicepath.datasets.dates import read_dates, without_time_of_day
from voicepath.datasets.tasks import text_of
from voicepath.datasets.time_points import read_time_point

UNNAMED = "unnamed"
"""Begins the name of a visit that the manifest tells apart and does not name. Its number is no time."""

_DATE_WORDS = frozenset("date dates dated timestamp datetime fecha datum dor aufnahmedatum".split())
_TIME_WORDS = _DATE_WORDS | frozenset(
    "visit visits session ses time timepoint tp day days week weeks month months year phase period wave occasion "
    "moment when event followup zeitpunkt messzeitpunkt termin sitzung besuch visita visite".split()
)
_BESIDE_TIME_WORDS = frozenset(
    "of the no nr number id name label point study recording recorded rec acq acquisition assessment exam examination "
    "test measurement treatment therapy".split()
)
_NOT_OF_THE_VISIT = re.compile(
    r"birth|born|geburt|nacimiento|\bdob\b|\bper\b|\brat(ed|er|ing)|export|upload|modif|\b(take|trial|run|rep|repeat)\b"
)
_NEVER_TIMES = frozenset("path start end channel speaker task item site device diagnosis sex fold problem".split())


class TimeColumn:
    """A column's cells as text, and which of two is the earlier.

    A column that `is_named` as a time may count in any way: 1, 2, 3, or X1, X2. Any other must hold what can only be
    times, so that the labels 0 and 1 order nothing.
    """

    def __init__(self, manifest: pd.DataFrame, name: Hashable, is_named: bool) -> None:
        self.name, self.is_named = name, is_named
        self.cells = [cell.removesuffix(" 00:00:00").removesuffix(".0") for cell in text_of(manifest, name)]
        if name != "visit":
            self.cells = list(map(without_time_of_day, self.cells))
        self._readings = read_dates({cell for cell in self.cells if is_named or not _is_number(cell)})

    @property
    def holds_dates(self) -> bool:
        return bool(self._readings)

    def precedes(self, first: str, second: str) -> bool:
        """Whether one cell is surely earlier than another."""
        if self._readings and (first in self._readings[0] or second in self._readings[0]):
            return all(_is_earlier(dates.get(first, ()), dates.get(second, ())) for dates in self._readings)
        earlier, later = read_time_point(first), read_time_point(second)
        if earlier is None or later is None or first.startswith(UNNAMED):
            return False
        is_time = self.is_named or (earlier.is_plainly_a_time and later.is_plainly_a_time)
        return is_time and earlier.precedes(later)

    def has_times(self, cells: Iterable[str]) -> bool:
        """Whether some cells are different times, even if they do not tell which came first."""
        distinct = set(cells) - {""}
        if self._readings and len(distinct & self._readings[0].keys()) > 1:
            return True
        return any(self.precedes(*pair) for pair in permutations(distinct, 2))


def time_columns(manifest: pd.DataFrame) -> list[TimeColumn]:
    """The columns that are named as a time, and those in which one speaker has two times. Dates come last."""
    speakers = text_of(manifest, "speaker")
    has_repeats = "speaker" in manifest and len(set(speakers)) < len(speakers)
    found = []
    for name, dtype in manifest.dtypes.items():
        words = _words(name)
        if name in _NEVER_TIMES or _NOT_OF_THE_VISIT.search(" ".join(words)):
            continue
        if names_a_time(name) and _could_count_visits(manifest[name], words):
            found.append(TimeColumn(manifest, name, is_named=True))
        elif has_repeats and not pd.api.types.is_numeric_dtype(dtype):
            column = TimeColumn(manifest, name, is_named=False)
            if any(map(column.has_times, _cells_by_speaker(column.cells, speakers))):
                found.append(column)
    return sorted((column for column in found if any(column.cells)), key=lambda column: column.holds_dates)


def names_a_time(header: Hashable) -> bool:
    """Whether a header says when: "Visit date" or "time_point" does, and "phonation time" does not."""
    words = set(_words(header))
    return bool(words & _TIME_WORDS) and words <= _TIME_WORDS | _BESIDE_TIME_WORDS


def _words(header: Hashable) -> list[str]:
    text = re.sub(r"(?<=[a-z])(?=[A-Z])|[(\[].*", " ", str(header)).casefold()
    return re.findall(r"[^\W\d_]+", re.sub(r"follow[\W_]*up", "followup", text))


def _could_count_visits(cells: pd.Series, words: list[str]) -> bool:
    """Fractions under "time" are seconds."""
    if "time" not in words or "point" in words:
        return True
    numbers = pd.to_numeric(cells.dropna().astype(str).str.replace(",", "."), errors="coerce")
    return not (numbers % 1 > 0).any() or bool(read_dates(set(cells.dropna().astype(str))))


def _cells_by_speaker(cells: list[str], speakers: list[str]) -> Iterable[set[str]]:
    own: dict[str, set[str]] = {}
    for speaker, cell in zip(speakers, cells, strict=True):
        own.setdefault(speaker, set()).add(cell)
    return (distinct for speaker, distinct in own.items() if speaker and len(distinct) > 1)


def _is_number(cell: str) -> bool:
    return re.fullmatch(r"\d+([.,]\d+)?", cell) is not None


def _is_earlier(first: tuple[int, ...], second: tuple[int, ...]) -> bool:
    """A month is neither before nor after its own days."""
    precision = min(len(first), len(second))
    return first[:precision] < second[:precision]
