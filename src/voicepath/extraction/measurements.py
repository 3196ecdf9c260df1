"""What measuring gives: a table, the problems of each row, and who spoke."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from voicepath.audio.inputs import AudioInput, as_recordings
from voicepath.errors import MeasurementWarning

_MOST_CAUSES = 10


class Kind(StrEnum):
    """What a problem means for a row."""

    FAILED = "failed"  # a whole family, or the whole recording, could not be measured
    MISSING = "missing"  # a few features are NaN
    DOUBTFUL = "doubtful"  # the values are there, and whatever rests on them deserves caution


class Problem(NamedTuple):
    """One thing that went wrong with a recording."""

    kind: Kind
    reason: str


@dataclass(frozen=True)
class Measurements:
    """The features of some recordings. It unpacks as `table, problems`.

    Attributes
    ----------
    table : DataFrame
        A row for each recording, under the input's index. What could not be measured is NaN.
    row_problems : list of tuple of Problem
        For each row, each problem's `kind` ("failed", "missing" or "doubtful") and `reason`.
    speakers : ndarray or None
        Who spoke in each row, if the input said.

    Examples
    --------
    >>> measured = vp.features.CPP().extract(["absent.wav"])
    >>> measured.problems.tolist(), measured.row_problems[0][0].kind.value
    (['file not found'], 'failed')
    """

    table: pd.DataFrame
    row_problems: Sequence[tuple[Problem, ...]]
    speakers: np.ndarray | None = None

    @property
    def problems(self) -> pd.Series:
        """The reasons of each row on one line, which is empty if there are none."""
        lines = [join_reasons(problem.reason for problem in row) for row in self.row_problems]
        return pd.Series(lines, self.table.index, str, "problem")

    @property
    def measured(self) -> np.ndarray:
        """Which rows have any value."""
        return self.table.notna().to_numpy().any(axis=1)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.table, self.problems))


def join_reasons(reasons: Iterable[str]) -> str:
    """One line that gives each reason once."""
    return "; ".join(dict.fromkeys(part for reason in reasons for part in reason.split("; ") if part))


def warn_of_problems(X: AudioInput, problems: Sequence[str] | pd.Series | np.ndarray) -> None:
    """Give one warning for a batch, with an example of each cause."""
    causes = np.asarray(problems, dtype=object)
    if (causes != "").any():
        sources = [recording.source for recording in as_recordings(X)]
        warnings.warn(summarize_problems(sources, causes.tolist(), "recordings"), MeasurementWarning, stacklevel=3)


def summarize_problems(sources: Sequence[str], problems: Sequence[str], unit: str) -> str:
    """A few lines with an example of each cause; empty if there is none. `unit` is what the rows are, in the plural."""
    counts = Counter(filter(None, problems))
    if not counts:
        return ""
    lines = [f"{counts.total()} of {len(problems)} {unit} had a problem:"]
    for cause, count in counts.most_common(_MOST_CAUSES):
        others = f" and {count - 1} more" if count > 1 else ""
        lines.append(f"{sources[problems.index(cause)]}{others}: {cause}")
    if len(counts) > _MOST_CAUSES:
        lines.append(f"and {len(counts) - _MOST_CAUSES} other causes")
    return "\n  ".join(lines)
