"""Kay NSP, as the Computerized Speech Lab and Praat write it."""

import struct
from typing import BinaryIO

import numpy as np

from voicepath.audio.formats.containers import Layout, chunks, cut_short, read_at, size_of
from voicepath.audio.formats.source import Header, Source, array_source
from voicepath.errors import AudioError

_LAYOUT = Layout(12, "little")
_DATE_BYTES = 20
_CHANNELS_IN_CHUNK = {b"SDA_": 1, b"SD_B": 1, b"SDAB": 2} | {b"SD_%d" % n: 1 for n in range(2, 9)}


def is_nsp(file: BinaryIO) -> bool:
    """Whether a file begins as NSP does."""
    return read_at(file, 0, 8) == b"FORMDS16"


def read_header(file: BinaryIO) -> Header:
    """The rate of an NSP file."""
    return Header(_describe(file)[0])


def open_source(file: BinaryIO) -> Source:
    """The channels of an NSP file, A before B. Notes and markers are passed over."""
    sample_rate, n_samples, n_stated_channels = _describe(file)
    parts = {}
    for name, start, size in chunks(file, _LAYOUT):
        if name not in _CHANNELS_IN_CHUNK:
            continue
        if start + size > size_of(file):
            raise cut_short((size_of(file) - start) / size if n_stated_channels == 1 else None)
        width = _CHANNELS_IN_CHUNK[name]
        count = size // (2 * width)
        if count < n_samples:
            raise cut_short(count / n_samples)
        samples = np.frombuffer(read_at(file, start, 2 * width * count), "<i2")
        parts[name] = samples.reshape(count, width)[: n_samples or count]
    n_channels = sum(part.shape[1] for part in parts.values())
    stated_size = 12 + int.from_bytes(read_at(file, 8, 4), "little")
    if not parts or (n_channels < n_stated_channels and size_of(file) < stated_size):
        raise cut_short()
    ordered = [parts[name] for name in _CHANNELS_IN_CHUNK if name in parts]
    return array_source(np.hstack(ordered), sample_rate)


def _describe(file: BinaryIO) -> tuple[int, int, int]:
    """The rate, the number of samples and the number of channels. An absent channel has a peak of -1."""
    for name, start, _ in chunks(file, _LAYOUT):
        fields = read_at(file, start + _DATE_BYTES, 12)
        if name in (b"HEDR", b"HDR8") and len(fields) == 12:
            sample_rate, n_samples, *peaks = struct.unpack("<IIhh", fields)
            return sample_rate, n_samples, 2 - peaks.count(-1)
    raise AudioError("damaged: an NSP file with no header")
