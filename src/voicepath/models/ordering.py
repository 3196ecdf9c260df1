"""One order for the rows, whatever order they came in. Forests, boosters, networks and mixtures draw by position."""

import hashlib
import re
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import PredefinedSplit

from voicepath.audio.inputs import as_recordings
from voicepath.datasets.speakers import optional_speakers
from voicepath.extraction.resources import StudyCache, current
from voicepath.models.base import is_manifest
from voicepath.models.parts import parts_of
from voicepath.versions import UNVERSIONED

_ADDRESSES = re.compile(rf"{UNVERSIONED} \S+")  # of a user's own steps, which differ from run to run


def fixed_order(X: pd.DataFrame, y: Any, groups: Any = None) -> np.ndarray:
    """The positions of the rows of a manifest or a table: by speaker, and then by what each row holds.

    File names play no part, so moving or renaming the recordings changes nothing either. Nor do the names of speakers
    who have one recording each, with no task, so that the same recordings give the same model as bare paths.
    """
    speakers = optional_speakers(X, groups)
    if speakers is not None and len(set(speakers)) == len(X):
        if "task" in X or not is_manifest(X):
            return np.argsort(speakers)
        speakers = None
    keys = [] if speakers is None else [speakers]
    keys += [audio_digests(X)] if is_manifest(X) else []
    keys += [np.asarray(y).astype(str), *(X[name].to_numpy(str) for name in ("task", "item") if name in X)]
    if not is_manifest(X) or len(set(zip(*keys, strict=True))) < len(X):
        keys += [_value_digests(X)]
    return np.lexsort(keys[::-1])


def counts_on_positions(model: Any) -> bool:
    """Whether a model holds splits that name rows by position, so that its rows must stay in the order given."""
    return any(isinstance(vars(part).get("cv"), list | tuple | PredefinedSplit) for part in parts_of(model))


def holds_copies(manifest: pd.DataFrame) -> bool:
    """Whether some rows are changed copies of others, as a wrapper makes them from rows that it was given in order."""
    versions = {(each.origin, each.steps_key) for each in as_recordings(manifest)}
    return len({origin for origin, _ in versions}) < len(versions)


def audio_digests(manifest: pd.DataFrame) -> np.ndarray:
    """Text for each row that depends on its audio alone."""
    cache = current().study or StudyCache()
    digests = [f"{cache.digest(each.origin)} {each.steps_key}" for each in as_recordings(manifest)]
    return np.array([_ADDRESSES.sub("", digest) for digest in digests])


def _value_digests(table: pd.DataFrame) -> np.ndarray:
    """Of each row's numbers and sequences of frames; in a table of features, of its categories too."""
    numbers = table.select_dtypes(["number", "bool"])
    others = table.iloc[:, :0] if is_manifest(table) else table.select_dtypes(exclude=["number", "bool"])
    others = others.drop(columns="visit", errors="ignore")  # unnamed visits are numbered in the order given
    digests = []
    for values, cells in zip(numbers.to_numpy(float, na_value=np.nan), others.to_numpy(object), strict=True):
        content = hashlib.sha256(values.tobytes())
        for cell in cells:
            content.update(cell.tobytes() if isinstance(cell, np.ndarray) else repr(cell).encode())
        digests.append(content.hexdigest())
    return np.array(digests)
