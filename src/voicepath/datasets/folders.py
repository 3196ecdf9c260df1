"""Manifests from whatever the user points at: a table, a corpus, a folder, or audio files."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from voicepath.audio.archives import list_files
from voicepath.audio.decoding import AUDIO_SUFFIXES
from voicepath.datasets.manifest import read_manifest
from voicepath.datasets.svd import is_svd, load_svd
from voicepath.datasets.tables import TABLE_SUFFIXES
from voicepath.datasets.voiced import is_voiced_info, load_voiced
from voicepath.errors import ManifestError
from voicepath.files import PathLike


def load_folder(folder: PathLike) -> pd.DataFrame:
    """The audio files below a folder, with the name of the first subfolder as `label`.

    There is no `speaker` column, because file names do not say who speaks.
    """
    root = Path(folder).absolute()
    paths = [path for path in list_files(root) if path.suffix.lower() in AUDIO_SUFFIXES]
    if not paths:
        raise ManifestError(f"{folder}: holds no audio files." if root.is_dir() else f"{folder}: not a folder.")
    labels = [path.relative_to(root).parts[0] if path.parent != root else None for path in paths]
    data = pd.DataFrame({"path": [str(path) for path in paths], "label": labels})
    return data if any(labels) else data[["path"]]


def load_inputs(inputs: Sequence[PathLike], *, svd_task: str = "a_n") -> pd.DataFrame:
    """One manifest for any mix of manifests, folders and audio files, in the order given."""
    if len(inputs) == 1 and not Path(inputs[0]).exists():
        raise ManifestError(f"{inputs[0]}: no such file or folder.")
    return pd.concat([_load(Path(item), svd_task) for item in inputs], ignore_index=True)


def _load(path: Path, svd_task: str) -> pd.DataFrame:
    if path.is_dir():
        files = list_files(path)
        if any(is_voiced_info(file) for file in files):
            return load_voiced(path)
        return load_svd(path, svd_task) if is_svd(files) else load_folder(path)
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise ManifestError(f"{path}: save this spreadsheet as xlsx or CSV.")
    return read_manifest(path) if path.suffix.lower() in TABLE_SUFFIXES else pd.DataFrame({"path": [str(path)]})
