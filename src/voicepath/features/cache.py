"""The cache of measurements, by recording and family: always in memory, and on disk where asked for."""

import contextlib
import hashlib
import json
import threading
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from voicepath.files import PathLike, replacing

MEMORY_BYTES = 512 * 2**20
_ENTRY_OVERHEAD_BYTES = 600


class Measurement(NamedTuple):
    """What one family found in one recording: its values (None if it failed outright), and the reasons for any NaN."""

    values: np.ndarray | None
    reasons: tuple[str, ...] = ()
    repeatable: bool = True


def _size(measurement: Measurement) -> int:
    return _ENTRY_OVERHEAD_BYTES + (0 if measurement.values is None else measurement.values.nbytes)


_memory: LRUCache[str, Measurement] = LRUCache(MEMORY_BYTES, getsizeof=_size)
_lock = threading.Lock()


def clear_cache() -> None:
    """Forget the measurements that this process holds in memory."""
    with _lock:
        _memory.clear()


def load(key: str, folder: PathLike | None) -> Measurement | None:
    """The cached measurement, or None if there is none or its file is damaged."""
    with _lock:
        found = _memory.get(key)
    if folder is None:
        return found
    if found is None:
        return _read(_path(folder, key))
    if not _path(folder, key).exists():
        store(key, found, folder)
    return found


def store(key: str, measurement: Measurement, folder: PathLike | None) -> None:
    """Keep a measurement. Files are replaced atomically, so runs can share a folder and can be killed."""
    if not measurement.repeatable:
        return
    with _lock, contextlib.suppress(ValueError):  # larger than the whole cache
        _memory[key] = measurement
    if folder is not None:
        values = measurement.values
        layout = None if values is None else [values.dtype.str, values.shape]
        content = (
            json.dumps([layout, measurement.reasons]).encode() + b"\n" + (b"" if values is None else values.tobytes())
        )
        with replacing(_path(folder, key)) as temporary:
            temporary.write_bytes(zlib.compress(content, 0))  # stored as it is, with a checksum


def _path(folder: PathLike, key: str) -> Path:
    name = hashlib.sha256(key.encode()).hexdigest()
    return Path(folder, name[:2], name[2:40])


def _read(path: Path) -> Measurement | None:
    try:
        header, _, body = zlib.decompress(path.read_bytes()).partition(b"\n")
    except (OSError, zlib.error):
        return None
    layout, reasons = json.loads(header)
    return Measurement(None if layout is None else np.frombuffer(body, layout[0]).reshape(layout[1]), tuple(reasons))
