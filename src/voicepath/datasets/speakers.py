"""Who spoke in each row."""

import warnings
import zlib
from typing import Any

import numpy as np
import pandas as pd

from voicepath.audio.inputs import as_recordings
from voicepath.datasets.manifest import whole_numbers_alike
from voicepath.errors import LeakWarning, ManifestError

_TRAINED_ON = "_trained_on_"


def speakers_of(X: Any, groups: Any = None) -> np.ndarray:
    """The speaker of each row, as text: `groups`, or else what `X` calls `speaker`."""
    speakers = optional_speakers(X, groups)
    if speakers is None:
        raise ManifestError(
            "Splitting needs a 'speaker' column, so that nobody is in both training and test data. If each file is a "
            "different person, say so with data['speaker'] = data['path'], or --one-file-per-speaker. In "
            "scikit-learn, give groups=; params={'groups': ...} reaches a splitter only with metadata routing on."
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
    names = speakers.astype(str)
    has_decimals = any(np.strings.count(names, mark).any() for mark in ".,")
    return whole_numbers_alike(pd.Series(names)).to_numpy(str) if has_decimals else names


def remember_training(model: Any, X: Any, groups: Any = None) -> None:
    """Leave checksums on a model by which `warn_of_leak` knows its training rows again. No name stays in it."""
    setattr(model, _TRAINED_ON, (_speaker_checksums(X, groups), _rows_checksum(X)))


def forget_training(model: Any) -> None:
    """Take those checksums off a model, as before it is saved."""
    vars(model).pop(_TRAINED_ON, None)


def warn_of_leak(model: Any, X: Any) -> None:
    """Warn if `X` has speakers whom a model was trained on.

    Exactly the training rows are let through: that is a training score, such as `learning_curve` asks for.
    """
    speakers, rows = getattr(model, _TRAINED_ON, (set(), None))
    if speakers and not speakers.isdisjoint(_speaker_checksums(X)) and _rows_checksum(X) != rows:
        message = (
            "This model is asked about speakers whom it was trained on. As a test, that is a leak, and the score will "
            "be too high. Split by speaker, with cv=voicepath.SpeakerKFold() or voicepath.evaluate."
        )
        warnings.warn(message, LeakWarning, stacklevel=3)


def _speaker_checksums(X: Any, groups: Any = None) -> set[int]:
    if groups is None and isinstance(X, pd.DataFrame) and "speaker" in X:
        groups = X["speaker"].dropna().unique()
    return set() if groups is None else {_checksum(name) for name in speakers_of(None, groups)}


def _rows_checksum(X: Any) -> int | None:
    """It depends on the recordings and their spans, and not on their order."""
    if not isinstance(X, pd.DataFrame) or "path" not in X:
        return None
    rows = [f"{each.source} {getattr(each.origin, 'start', '')}" for each in as_recordings(X)]
    return _checksum(str(sorted(rows)))


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
