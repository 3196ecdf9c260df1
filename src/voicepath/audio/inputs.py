"""What estimators accept as `X`: paths, Recordings, or a manifest."""

import os
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from voicepath.audio.recording import Recording

AudioInput = Any
"""A sequence of paths, Recordings or `(samples, rate)` pairs; or a DataFrame with those as `path`, and optionally
`start`, `end` and `channel`."""

_LOCATION = ["start", "end", "channel"]


def as_manifest(X: AudioInput) -> pd.DataFrame:
    """`X` as a DataFrame with a `path` column, keeping its index."""
    if isinstance(X, str | os.PathLike | Recording):
        raise ValueError(f"X must be a sequence of recordings or a manifest, not one item. Write [{X!r}].")
    if is_pair(X):
        raise ValueError("X must be a sequence of recordings or a manifest, not one item. Write [(samples, rate)].")
    if isinstance(X, pd.DataFrame):
        if "path" not in X:
            raise ValueError(f"A manifest needs a 'path' column; this one has {list(X.columns[:8])}.")
        return X.assign(path=_without_pairs(X["path"])) if _holds_pairs(X["path"]) else X
    paths = X if isinstance(X, pd.Series) else pd.Series(list(X), dtype=object)
    return as_manifest(paths.to_frame("path"))


def is_pair(item: object) -> bool:
    """Whether an item is `(samples, rate)`, as `soundfile.read` and `librosa.load` give."""
    return isinstance(item, tuple) and len(item) == 2 and isinstance(item[0], np.ndarray) and isinstance(item[1], Real)


def as_recordings(X: AudioInput) -> list[Recording]:
    """One lazy Recording for each row of `X`."""
    manifest = as_manifest(X)
    location = [
        [None if pd.isna(value) else kind(value) for value in manifest[name].tolist()]
        if name in manifest
        else [None] * len(manifest)
        for name, kind in zip(_LOCATION, (float, float, int), strict=True)
    ]
    return [_recording(*row) for row in zip(manifest["path"].tolist(), *location, strict=True)]


def with_recordings(X: AudioInput, recordings: list[Recording]) -> pd.DataFrame:
    """The manifest of `X` with other audio in its `path` column. The Recordings already hold span and channel."""
    manifest = as_manifest(X).drop(columns=_LOCATION, errors="ignore")
    return manifest.assign(path=np.fromiter(recordings, dtype=object, count=len(recordings)))


def describe_rows(X: AudioInput) -> pd.DataFrame:
    """The columns that identify each row in an output table: `path`, and any of `start`, `end`, `task` and `item`."""
    manifest = as_manifest(X)
    rows = manifest[[name for name in ("path", "start", "end", "task", "item") if name in manifest]]
    return rows.assign(path=[recording.source for recording in as_recordings(manifest)])


def _holds_pairs(paths: pd.Series) -> bool:
    return paths.dtype == object and tuple in set(map(type, paths.tolist()))


def _without_pairs(paths: pd.Series) -> np.ndarray:
    return np.fromiter((Recording(*item) if is_pair(item) else item for item in paths), object, len(paths))


def _recording(item: object, start: float | None, end: float | None, channel: int | None) -> Recording:
    if isinstance(item, str | os.PathLike):
        return Recording(item, start=start, end=end, channel=channel)
    if isinstance(item, Recording):
        return item if start is None and end is None else item.span(start, end)
    hint = (
        " Give an array with its rate: (samples, rate), or Recording(samples, sample_rate)."
        if isinstance(item, np.ndarray | np.number)
        else ""
    )
    raise ValueError(f"Each row of X must be a path or a Recording; got {type(item).__name__}.{hint}")
