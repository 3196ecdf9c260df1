"""Which of a person's visits came first. That is never taken from the alphabet, or from the order of the rows."""

import re
import warnings
from collections.abc import Callable, Hashable, Sequence
from itertools import permutations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csgraph

from voicepath.datasets.tasks import text_of
from voicepath.datasets.time_points import read_time_point
from voicepath.datasets.times import UNNAMED, TimeColumn, time_columns
from voicepath.datasets.visits import visit_numbers
from voicepath.errors import ManifestError, VoicepathWarning

ASK_FOR_ORDER = (
    "Say in which order they came, with visits= or --visits; or give each its right date, such as 2026-03-31, in a "
    "'date' column."
)
_MOST_LISTED = 12


class Timeline(NamedTuple):
    """Each row's place on a study's axis of time, as an ordered category; NaN for a visit that is not wanted.

    `column` holds those time points. It is None where they are each person's own visits 1, 2 and so on.
    """

    when: pd.Series
    column: Hashable | None


def visit_ranks(manifest: pd.DataFrame, visits: Sequence[Any] | None = None) -> np.ndarray:
    """For each row of a settled manifest, how many of its speaker's visits came earlier; NaN if that is not known.

    `visits` names time points from first to last, in place of the manifest's own evidence.
    """
    rows = manifest.reset_index(drop=True)
    columns: list[TimeColumn] = _evidence(rows, None) if visits is None else [_listed(rows, None, visits)]
    return _ranks(rows, columns)


def warn_of_unknown_order(manifest: pd.DataFrame, ranks: np.ndarray) -> None:
    """Ask for the order of the visits of anyone who has several that could not be ordered."""
    if np.isnan(ranks).any():
        warnings.warn(_question(manifest.reset_index(drop=True), ranks), VoicepathWarning, stacklevel=3)


def timeline(manifest: pd.DataFrame, column: Hashable | None, visits: Sequence[Any] | None) -> Timeline:
    """The axis of time on which a cohort's change is measured, for a settled manifest with rows numbered from 0.

    It is made of the time points that people share, such as pre and post, or else of each person's own visits. `column`
    says where to look first, and `visits` lists the time points from first to last.
    """
    if visits is not None:
        listed = _listed(manifest, column, visits)
        return _on_axis(manifest, listed, listed.order)
    columns = _evidence(manifest, column)
    first_choice = column or "label"
    for candidate in sorted(columns, key=lambda each: each.name != first_choice):
        if column in (None, candidate.name) and (order := _shared_order(manifest, candidate, columns)):
            return _on_axis(manifest, candidate, order)
    ranks = _ranks(manifest, columns)
    if np.isnan(ranks).any():
        raise ManifestError(_question(manifest, ranks))
    if ranks.max() == 0:
        raise ManifestError(
            "A change needs two visits or more, and the manifest shows no speaker with two. Say when each row was "
            "recorded, in a 'visit' column with names such as pre and post, or in a 'date' column."
        )
    numbers = pd.Categorical(ranks.astype(int) + 1, range(1, int(ranks.max()) + 2), ordered=True)
    return Timeline(pd.Series(numbers), None)


class _Listed(TimeColumn):
    """A column whose order was stated."""

    def __init__(self, manifest: pd.DataFrame, name: Hashable, order: Sequence[Any]) -> None:
        super().__init__(manifest, name, is_named=True)
        wanted = TimeColumn(pd.DataFrame({name: pd.Series(order, dtype=object)}), name, is_named=True).cells
        self.order = [cell.casefold() for cell in wanted]
        folded = [cell.casefold() for cell in self.cells]
        self.cells = [cell if cell in self.order else _without_remark(cell) for cell in folded]

    def precedes(self, first: str, second: str) -> bool:
        return first in self.order and second in self.order[self.order.index(first) + 1 :]


def _listed(manifest: pd.DataFrame, column: Hashable | None, visits: Sequence[Any]) -> _Listed:
    """The column that holds these time points: the one named, or else the first that has them all."""
    if isinstance(visits, str) or len(visits) < 2 or len({str(visit).casefold() for visit in visits}) < len(visits):
        raise ValueError(f"visits must be a list of two or more different visits; got {visits!r}.")
    likely: list[Hashable] = [name for name in ("label", "visit") if name in manifest]
    likely += [each.name for each in time_columns(manifest)]
    others = manifest.drop(columns=["path", "speaker"], errors="ignore").select_dtypes(exclude="float").columns
    candidates = [
        _Listed(manifest, name, visits) for name in ([column] if column else dict.fromkeys([*likely, *others]))
    ]
    if not candidates:
        raise ManifestError(f"No column holds the visits {list(visits)}. Name each row's visit in a 'visit' column.")
    best = max(candidates, key=lambda each: (len(set(each.order) & set(each.cells)), _divides(manifest, each)))
    if lacking := [visit for visit, cell in zip(visits, best.order, strict=True) if cell not in best.cells]:
        found = manifest[best.name].dropna().unique().tolist()
        raise ManifestError(f"The column {best.name!r} has no {lacking[0]!r}. It has {found[:_MOST_LISTED]}.")
    return best


def _evidence(manifest: pd.DataFrame, named: Hashable | None) -> list[TimeColumn]:
    """The columns that may order visits. One that the user names as the time is trusted as such."""
    columns = {each.name: each for each in time_columns(manifest)}
    if named is not None:
        columns[named] = TimeColumn(manifest, named, is_named=True)
    for name in columns:
        if isinstance(dtype := manifest[name].dtype, pd.CategoricalDtype) and dtype.ordered:
            columns[name] = _Listed(manifest, name, dtype.categories.tolist())
    return list(columns.values())


def _ranks(manifest: pd.DataFrame, columns: list[TimeColumn]) -> np.ndarray:
    numbers, ranks = visit_numbers(manifest), np.zeros(len(manifest))
    times = _times_of_visits(numbers, columns)
    for speaker, rows in pd.Series(numbers).groupby(np.array(text_of(manifest, "speaker"))):
        if speaker and rows.nunique() > 1:
            order = _sorted(rows.unique().tolist(), lambda a, b: _is_earlier(columns, times[a], times[b]))
            ranks[rows.index] = rows.map(order.index) if order else np.nan
    return ranks


def _times_of_visits(numbers: np.ndarray, columns: list[TimeColumn]) -> list[list[str]]:
    """For each visit, its first cell in each column."""
    times = [[""] * len(columns) for _ in range(numbers.max() + 1)]
    for position, column in enumerate(columns):
        for number, cell in zip(numbers, column.cells, strict=True):
            times[number][position] = times[number][position] or cell
    return times


def _is_earlier(columns: list[TimeColumn], first: list[str], second: list[str]) -> bool:
    return any(column.precedes(a, b) for column, a, b in zip(columns, first, second, strict=True))


def _sorted(items: list[Any], precedes: Callable[[Any, Any], bool]) -> list[Any]:
    """The items in the one order that the evidence allows. It is empty if there are several, or a contradiction."""
    direct = np.array([[first != second and precedes(first, second) for second in items] for first in items])
    is_before = np.isfinite(csgraph.shortest_path(direct, unweighted=True))
    np.fill_diagonal(is_before, False)
    n_earlier = is_before.sum(axis=0)
    is_one_order = sorted(n_earlier) == list(range(len(items)))
    return [items[position] for position in np.argsort(n_earlier)] if is_one_order else []


def _shared_order(manifest: pd.DataFrame, column: TimeColumn, columns: list[TimeColumn]) -> list[str]:
    """A column's time points from first to last, if people share them. Other columns may settle or contradict that."""
    cells = pd.Series(list(map(_without_remark, column.cells)))
    speakers = pd.Series(text_of(manifest, "speaker"))[cells != ""]
    is_shared = speakers.groupby(cells).nunique().max() > 1 or speakers.nunique() == 1
    if column.holds_dates or cells.str.startswith(UNNAMED).any() or not is_shared or not _divides(manifest, column):
        return []
    numbers = visit_numbers(manifest)
    times = _times_of_visits(numbers, columns)
    seen = set()
    for _, rows in cells[speakers.index].groupby([speakers, numbers[speakers.index]]).first().groupby(level=0):
        for (first, early), (second, late) in permutations(rows.droplevel(0).items(), 2):
            if _is_earlier(columns, times[first], times[second]):
                seen.add((early, late))

    def precedes(first: str, second: str) -> bool:
        return (first, second) in seen or column.precedes(first, second)

    found = cells[speakers.index].unique().tolist()
    readable = [cell for cell in found if read_time_point(cell)]
    if order := _sorted(found, precedes):
        return order
    if not np.isnan(_ranks(manifest, columns)).any() and column.is_named:
        return []  # each person's own order is known
    order = _sorted(readable, precedes) if len(readable) > 1 else []
    if order:
        others = [cell for cell in found if cell not in order]
        message = (
            f"Left out {others[:_MOST_LISTED]}. To include them, give all visits in order with visits= or --visits."
        )
        warnings.warn(message, VoicepathWarning, stacklevel=4)
    return order


def _divides(manifest: pd.DataFrame, column: TimeColumn) -> bool:
    """Whether anyone has two values in a column."""
    cells = pd.Series(list(map(_without_remark, column.cells)))
    return cells.where(cells != "").groupby(np.array(text_of(manifest, "speaker"))).nunique().max() > 1


def _on_axis(manifest: pd.DataFrame, column: TimeColumn, order: list[str]) -> Timeline:
    """The time points keep the spelling and the type that they have in the manifest."""
    cells = [cell if cell in order else _without_remark(cell) for cell in column.cells]
    written: dict[str, Any] = {}
    for cell, own, value in zip(cells, column.cells, manifest[column.name].tolist(), strict=True):
        is_divided = cell != own or (isinstance(value, str) and "(" in value and "(" not in cell)
        written.setdefault(cell, _without_remark(value) if is_divided else value)
    codes = [order.index(cell) if cell in order else -1 for cell in cells]
    categories = pd.Index([written[cell] for cell in order], dtype=object)
    return Timeline(pd.Series(pd.Categorical.from_codes(codes, categories, ordered=True)), column.name)


def _without_remark(name: str) -> str:
    """A name less what `with_visits` adds in brackets, where one time point has several visits."""
    return re.sub(r"( \([\d\W]+\))+$", "", name)


def _question(manifest: pd.DataFrame, ranks: np.ndarray) -> str:
    unknown = manifest[np.isnan(ranks)]
    own = unknown[unknown["speaker"] == unknown["speaker"].iloc[0]]
    dates = [column.cells for column in time_columns(own) if column.holds_dates]
    times = zip(text_of(own, "visit"), *dates, strict=True)
    names = list(dict.fromkeys(" on ".join(dict.fromkeys(filter(None, cells))) for cells in times))[:_MOST_LISTED]
    return (
        f"For {unknown['speaker'].nunique()} of the speakers, the manifest does not tell which visit came first, or "
        f"contradicts itself: {own['speaker'].iloc[0]} has {names}. {ASK_FOR_ORDER}"
    )
