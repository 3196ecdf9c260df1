"""What a study tells the extractors inside a model, however deeply they are nested."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import pandas as pd

from voicepath.audio.recording import Origin
from voicepath.features.cache import Measurement
from voicepath.files import PathLike


class Extraction(NamedTuple):
    """A feature table, and for each of its rows the reasons for any NaN (empty text where there is none)."""

    table: pd.DataFrame
    problems: pd.Series


@dataclass
class Retained:
    """Measurements kept without limit while a study needs them, so that it extracts once whatever its size."""

    digests: dict[Origin, str] = field(default_factory=dict)
    measurements: dict[str, Measurement] = field(default_factory=dict)


@dataclass(frozen=True)
class Scope:
    """The settings in force.

    `n_jobs` and `memory` serve extractors that set none. `listeners` receive each extraction. `edit` changes each table
    before the model sees it, which is how importance permutes features. `quiet` holds back the warning about problems,
    and `fresh` bypasses the caches.
    """

    n_jobs: int | None = None
    memory: PathLike | None = None
    retained: Retained | None = None
    listeners: tuple[Callable[[Extraction], None], ...] = ()
    edit: Callable[[pd.DataFrame], pd.DataFrame] | None = None
    quiet: bool = False
    fresh: bool = False


_current: ContextVar[Scope | None] = ContextVar("voicepath_scope", default=None)


def current() -> Scope:
    """The scope of the running code."""
    return _current.get() or Scope()


@contextmanager
def scope(**settings: Any) -> Iterator[None]:
    """Change the given fields of `Scope` within a block. Those given as None stay as they are."""
    token = _current.set(replace(current(), **{name: value for name, value in settings.items() if value is not None}))
    try:
        yield
    finally:
        _current.reset(token)


@contextmanager
def listening(listener: Callable[[Extraction], None] | None = None) -> Iterator[list[Extraction]]:
    """Collect the extractions made within a block, or pass each to `listener`; and keep their warnings back."""
    heard: list[Extraction] = []
    listeners = (*current().listeners, listener or heard.append)
    with scope(listeners=listeners, quiet=True, retained=current().retained or Retained()):
        yield heard


@contextmanager
def unheard() -> Iterator[None]:
    """Extract for a wrapper's own use: these tables are not the model's features, so nobody sees or edits them."""
    with scope(listeners=(), edit=lambda table: table):
        yield
