"""Who spoke in each row."""

import warnings
import zlib
from typing import Any

import numpy as np
import pandas as pd

from voicepath.datasets.manifest import whole_numbers_alike
from voicepath.errors import LeakWarning, ManifestError


def speakers_of(X: Any, groups: Any = None) -> np.ndarray:
    """The speaker of each row, as text: `groups`, or else what `X` calls `speaker`."""
    speakers = optional_speakers(X, groups)
    if speakers is None:
        raise ManifestError(
            "Splitting needs a 'speaker' column, so that nobody is in both training and test data. If each file is a "
            "different person, say so with data['speaker'] = data['path'], or --one-file-per-speaker."
        )
    return speakers


def optional_speakers(X: Any, groups: Any = None) -> np.ndarray | None:
    """As `speakers_of`, but None if neither says who spoke."""
    if groups is None and isinstance(X, pd.DataFrame):
        groups = X["speaker"] if "speaker" in X else X.index.to_frame().get("speaker")
    if groups is None:
        return None
    speakers = np.asarray(groups)
    if (missing := pd.isna(speakers)).any():
        has_paths = isinstance(X, pd.DataFrame) and "path" in X
        first = X["path"].iloc[missing.argmax()] if has_paths else f"position {missing.argmax()}"
        raise ManifestError(f"{missing.sum()} recordings have no speaker; the first is {first}.")
    return whole_numbers_alike(pd.Series(speakers.astype(str))).to_numpy(str)


def remember_speakers(X: Any) -> set[int]:
    """Checksums by which `warn_of_leak` knows these speakers again, so that no name stays in a model."""
    if not isinstance(X, pd.DataFrame) or "speaker" not in X:
        return set()
    return {zlib.crc32(name.encode(errors="replace")) for name in speakers_of(None, X["speaker"].dropna().unique())}


def warn_of_leak(X: Any, trained_on: set[int] | None) -> None:
    """Warn if `X` has speakers whom a model was trained on."""
    if trained_on and not trained_on.isdisjoint(remember_speakers(X)):
        message = (
            "This model is asked about speakers whom it was trained on. As a test, that is a leak, and the score will "
            "be too high. Split by speaker, with cv=voicepath.SpeakerKFold() or voicepath.evaluate."
        )
        warnings.warn(message, LeakWarning, stacklevel=3)
