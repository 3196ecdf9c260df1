"""Manifests from whatever the user points at: a table, a corpus, a folder, or audio files."""

import os
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from voicepath.audio.archives import list_files
from voicepath.audio.decoding import AUDIO_SUFFIXES, read_header
from voicepath.audio.formats.records import files_of
from voicepath.audio.inputs import AudioInput, as_manifest
from voicepath.audio.recording import Recording
from voicepath.datasets.bids import load_bids
from voicepath.datasets.filenames import bids_columns
from voicepath.datasets.manifest import read_manifest
from voicepath.datasets.pvqd import is_pvqd, load_pvqd
from voicepath.datasets.svd import is_svd, load_svd
from voicepath.datasets.tables import TABLE_SUFFIXES
from voicepath.datasets.visits import with_visits
from voicepath.datasets.voiced import is_voiced_info, load_voiced
from voicepath.errors import AudioError, ManifestError, VoicepathWarning
from voicepath.files import PathLike

_NEVER_VOICES = TABLE_SUFFIXES | {".egg", ".zip", ".textgrid"}  # .egg is an electroglottograph's signal in Kay's format
_MOST_NAMED = 5


def load_folder(folder: PathLike) -> pd.DataFrame:
    """The manifest of the recordings below a folder. A warning names the files that are left out.

    Parameters
    ----------
    folder : path
        It is searched to any depth. A file is taken if its name or its content shows that it is audio.

    Returns
    -------
    DataFrame
        `path`, and the name of the first subfolder as `label`, if there are subfolders. There is no `speaker`, because
        file names do not say who speaks. In a BIDS folder they do: that gives `speaker`, `visit` and `task`, and the
        columns of `participants.tsv`.

    Examples
    --------
    >>> import shutil
    >>> for label in ("healthy", "nodules"):
    ...     Path("recordings", label).mkdir(parents=True)
    ...     _ = shutil.copy("voice.wav", Path("recordings", label))
    >>> load_folder("recordings")["label"].tolist()
    ['healthy', 'nodules']
    """
    root = Path(folder).absolute()
    if not root.is_dir():
        raise ManifestError(f"{folder}: not a folder.")
    files = list_files(root, dotted=True)
    hidden = [path for path in files if path.name.startswith(".") and path.suffix.lower() in AUDIO_SUFFIXES]
    files = [path for path in files if not path.name.startswith(".")]
    is_bids = any(path.name.startswith("sub-") and path.is_dir() for path in root.iterdir())
    is_bids = is_bids and "speaker" in bids_columns([str(path) for path in files])
    if is_bids:  # its tables and sidecars are no stray files
        files = [path for path in files if path.relative_to(root).parts[0].startswith("sub-")]
        files = [path for path in files if path.suffix.lower() not in (".tsv", ".json")]
    signal_files = {part for path in files if path.suffix.lower() == ".hea" for part in files_of(path)[1:]}
    files = [path for path in files if path not in signal_files]
    paths = [path for path in files if _is_recording(path)]
    left_out = _listed(sorted({*files, *hidden} - set(paths)), root)
    if not paths:
        raise ManifestError(f"{folder}: holds no audio files{f', only {left_out}' if left_out else ''}.")
    if left_out:
        message = f"{folder}: left out what is not a voice recording, or is hidden or zipped: {left_out}."
        warnings.warn(message, VoicepathWarning, stacklevel=2)
    if is_bids:
        return with_visits(load_bids(root, [str(path) for path in paths]))
    labels = [path.relative_to(root).parts[0] if path.parent != root else None for path in paths]
    data = pd.DataFrame({"path": [str(path) for path in paths], "label": labels})
    return with_visits(data if any(labels) else data[["path"]])


def load_inputs(
    inputs: Sequence[PathLike], *, svd_task: str = "a_n", sheet: str | None = None, encoding: str | None = None
) -> pd.DataFrame:
    """One manifest for any mix of manifests, folders and audio files, in the order given."""
    if len(inputs) == 1 and not Path(inputs[0]).exists():
        raise ManifestError(f"{inputs[0]}: no such file or folder.")
    parts = []
    for path in map(Path, inputs):
        if path.is_dir():
            parts.append(_load_any_folder(path, svd_task))
        elif path.suffix.lower() in (".xls", ".ods", ".numbers"):
            raise ManifestError(f"{path}: save this spreadsheet as xlsx or CSV.")
        elif path.suffix.lower() in TABLE_SUFFIXES:
            parts.append(read_manifest(path, sheet=sheet, encoding=encoding))
        else:
            parts.append(pd.DataFrame({"path": [str(path)]}).join(bids_columns([str(path)])))
    data = pd.concat(parts, ignore_index=True)
    is_table = [Path(path).suffix.lower() in TABLE_SUFFIXES for path in inputs]
    tables = np.repeat(np.cumsum(is_table) * is_table, list(map(len, parts)))
    return with_visits(data, inputs=tables.tolist() if sum(is_table) > 1 else None)


def as_visits_manifest(data: AudioInput) -> pd.DataFrame:
    """The manifest of a table, a folder, one recording or several, with its visits settled."""
    if isinstance(data, str | os.PathLike) and (Path(data).is_dir() or Path(data).suffix.lower() in TABLE_SUFFIXES):
        return load_inputs([Path(data)])
    manifest = as_manifest([data] if isinstance(data, str | os.PathLike | Recording) else data)
    if manifest.empty:
        raise ValueError("The manifest has no rows.")
    if not isinstance(data, pd.DataFrame) and all(isinstance(path, str | os.PathLike) for path in manifest["path"]):
        manifest = manifest.assign(**bids_columns(manifest["path"].tolist()).set_axis(manifest.index))
    return with_visits(manifest)


def _load_any_folder(folder: Path, svd_task: str) -> pd.DataFrame:
    files = list_files(folder)
    if any(is_voiced_info(file) for file in files):
        return load_voiced(folder)
    if is_pvqd(files):
        return load_pvqd(folder)
    return load_svd(folder, svd_task) if is_svd(files) else load_folder(folder)


def _is_recording(path: Path) -> bool:
    """A file with the name of audio is taken even if it is damaged, so that it gets its row and its reason."""
    if path.suffix.lower() in AUDIO_SUFFIXES:
        return True
    if path.suffix.lower() in _NEVER_VOICES or not path.is_file():
        return False
    try:
        read_header(path)
    except AudioError:
        return False
    return True


def _listed(paths: list[Path], root: Path) -> str:
    """A few names of each kind of file, so that many of one kind do not hide another."""
    by_kind = defaultdict(list)
    for path in paths:
        by_kind[path.suffix.lower()].append(path.relative_to(root).as_posix())
    parts = []
    for suffix, names in by_kind.items():
        parts += names[:_MOST_NAMED]
        if len(names) > _MOST_NAMED:
            parts.append(f"{len(names) - _MOST_NAMED} more {suffix or 'such'} files")
    return ", ".join(parts)
