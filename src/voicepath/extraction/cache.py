"""The cache of measurements, by recording and family: always in memory, and on disk where asked for."""

import contextlib
import hashlib
import json
import os
import threading
import warnings
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from voicepath.errors import CacheWarning
from voicepath.extraction.measurements import Kind, Problem
from voicepath.files import PathLike, replacing

CACHE_FOLDER = ".voicepath-cache"
MEMORY_BYTES = 512 * 2**20
_ENTRY_OVERHEAD_BYTES = 600
_GITIGNORE = "# voicepath's cache: patient data, which can be deleted at any time.\n*\n"
_ENTRIES = f"{'[0-9a-f]' * 2}/{'[0-9a-f]' * 38}"


class Entry(NamedTuple):
    """What one family found in one recording: its values (None if it failed outright), and its problems."""

    values: np.ndarray | None
    problems: tuple[Problem, ...] = ()
    repeatable: bool = True


def _size(entry: Entry) -> int:
    return _ENTRY_OVERHEAD_BYTES + (0 if entry.values is None else entry.values.nbytes)


_memory: LRUCache[str, Entry] = LRUCache(MEMORY_BYTES, getsizeof=_size)
_lock = threading.Lock()


def clear_cache() -> None:
    """Forget the measurements that this process holds in memory. Those in a `memory=` folder stay.

    Examples
    --------
    >>> class Counted(vp.features.Quality):
    ...     version = 1
    ...
    ...     def measure(self, analysis):
    ...         print("measuring")
    ...         return super().measure(analysis)
    >>> table = Counted().transform([voice])
    measuring
    >>> table = Counted().transform([voice])
    >>> clear_cache()
    >>> table = Counted().transform([voice])
    measuring
    """
    with _lock:
        _memory.clear()


class Cache:
    """The memory cache, and behind it a folder that only its owner can open and that git ignores.

    A `folder` that holds other files is left as it is, and gets the cache as a subfolder. Each file has a
    checksum, so runs can share a folder and can be killed. If the folder cannot be written, a warning says so once.
    """

    def __init__(self, folder: PathLike | None = None) -> None:
        self._folder = None if folder is None else Path(folder)
        self._writable = True
        self._made: set[Path] = set()
        if self._folder is not None:
            try:
                self._folder = _claim(self._folder)
            except OSError as error:
                self._stop_writing(error)

    def load(self, key: str) -> Entry | None:
        """The cached measurement, or None if there is none or its file is damaged."""
        with _lock:
            found = _memory.get(key)
        if self._folder is None:
            return found
        path = _path(self._folder, key)
        if found is None:
            return _read(path)
        self._write(path, found, replace=False)
        return found

    def store(self, key: str, entry: Entry) -> None:
        """Keep a measurement, unless it failed in a way that may not happen again."""
        if not entry.repeatable:
            return
        if entry.values is not None:
            entry.values.flags.writeable = False  # a worker's result arrives as a copy that can be written to
        with _lock, contextlib.suppress(ValueError):  # larger than the whole cache
            _memory[key] = entry
        if self._folder is not None:
            self._write(_path(self._folder, key), entry, replace=True)

    def _write(self, path: Path, entry: Entry, replace: bool) -> None:
        try:
            if not self._writable or (not replace and path.exists()):
                return
            if path.parent not in self._made:
                path.parent.mkdir(0o700, exist_ok=True)
                self._made.add(path.parent)
            with open(path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                file.write(_encode(entry))
        except OSError as error:
            with contextlib.suppress(OSError):
                path.unlink()
            self._stop_writing(error)

    def _stop_writing(self, error: OSError) -> None:
        self._writable = False
        message = f"The cache in {self._folder} cannot be written ({error.strerror}), so a rerun will measure again."
        warnings.warn(message, CacheWarning, stacklevel=2)


def _claim(folder: Path) -> Path:
    """The folder for the entries, made private and hidden from git."""
    marker = folder / ".gitignore"
    if marker.is_file() and marker.read_bytes() == _GITIGNORE.encode():
        return folder
    # Entries in a folder with no marker were readable by anyone, and some of them hold speech.
    for file in folder.glob(_ENTRIES):
        if _parse(file) is not None:
            file.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                file.parent.rmdir()
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if folder.name != CACHE_FOLDER and any(folder.iterdir()):
        return _claim(folder / CACHE_FOLDER)
    folder.chmod(0o700)
    with replacing(marker, mode=0o600) as temporary:
        temporary.write_text(_GITIGNORE, encoding="utf-8", newline="")
    return folder


def _path(folder: Path, key: str) -> Path:
    name = hashlib.sha256(key.encode(errors="surrogateescape")).hexdigest()
    return folder / name[:2] / name[2:40]


def _encode(entry: Entry) -> bytes:
    values = entry.values
    layout = None if values is None else [values.dtype.str, values.shape]
    header = json.dumps([layout, entry.problems]).encode()
    body = b"" if values is None else values.tobytes()
    return zlib.compress(header + b"\n" + body, 0)  # stored as it is, with a checksum


def _parse(path: Path) -> tuple[list | None, list, bytes] | None:
    """A file's array layout, its problems and its values' bytes; None if it is absent, damaged or no entry."""
    try:
        header, _, body = zlib.decompress(path.read_bytes()).partition(b"\n")
        layout, problems = json.loads(header)
    except OSError, zlib.error, ValueError:
        return None
    return layout, problems, body


def _read(path: Path) -> Entry | None:
    if (parsed := _parse(path)) is None:
        return None
    layout, problems, body = parsed
    values = None if layout is None else np.frombuffer(body, layout[0]).reshape(layout[1])
    return Entry(values, tuple(Problem(Kind(kind), reason) for kind, reason in problems))
