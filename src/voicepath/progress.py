"""Progress bars, which appear only once work has gone on for a few seconds."""

import sys
from collections.abc import Iterable

from tqdm import tqdm


def progress[T](items: Iterable[T], description: str, unit: str, total: int | None = None) -> Iterable[T]:
    """The items, with a bar on standard error. A log file gets fewer updates than a terminal."""
    if sys.stderr is None:  # as in a windowed program
        return items
    interval = 0.2 if sys.stderr.isatty() else 5
    return tqdm(items, description, total, leave=False, unit=unit, delay=3, mininterval=interval, position=0)
