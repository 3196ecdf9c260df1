"""From a file to one channel of samples."""

import gc
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from voicepath.audio.archives import open_file, version_of
from voicepath.audio.channels import voice_channel
from voicepath.audio.formats import nsp, records, sndfile
from voicepath.audio.formats.containers import check_whole, read_at
from voicepath.audio.formats.source import MAX_DURATION_S, Header, Source
from voicepath.errors import AudioError

AUDIO_SUFFIXES = frozenset(
    ".3g2 .3ga .3gp .3gpp .aac .ac3 .aif .aifc .aiff .amr .ape .asf .au .avi .awb .bwf .caf .ds2 .dss .flac .flv .gsm "
    ".hea .m4a .m4b .m4r .m4v .mka .mkv .mov .mp2 .mp3 .mp4 .mpeg .mpg .mts .nist .nsp .oga .ogg .opus .qcp .rf64 "
    ".snd .sph .spx .voc .w64 .wav .wave .weba .webm .wma .wmv .wv".split()
)
DECODING_VERSION = 3
"""Raise this when a file could give other samples than before. It is part of the cache key."""
END_TOLERANCE_S = 0.05
MIN_RATE_HZ, MAX_RATE_HZ = 4000, 384_000

_LONG_SAMPLES = 2**24


def decode(path: Path, start: float | None, end: float | None, channel: int | None) -> tuple[np.ndarray, int]:
    """The samples from `start` to `end` seconds, and their rate. With no `channel`, the one that holds the voice."""
    with _explained(path):
        if start is None and end is None:
            source = _open_source(path)
        else:  # many spans can share one long file
            version = (os.getpid(), *map(version_of, records.files_of(path)))  # a fork must not share an open file
            source = _open_unchanged_source(path, version)
            channel = _unchanged_voice_channel(path, version) if channel is None else channel
        return read_channel(source, start, end, channel), source.sample_rate


def read_header(path: Path) -> Header:
    """A file's rate and codec, without decoding it. Raises `AudioError` if it is not audio."""
    with _explained(path):
        if header := records.header_of(path):
            return records.read_header(header)
        with open_file(path) as file:
            if nsp.is_nsp(file):
                return nsp.read_header(file)
            if info := sndfile.describe(file):
                return sndfile.read_header(info)
            from voicepath.audio.formats import ffmpeg

            return ffmpeg.read_header(file)


def decoding_note(path: Path) -> str:
    """What a user should know of a file that is decoded although a part of it is lost. It is usually empty."""
    with suppress(AudioError), _explained(path), open_file(path) as file:
        head = read_at(file, 0, 8)
        if head[4:] == b"ftyp" or head.startswith((b"ID3", b"\xff")):
            from voicepath.audio.formats import ffmpeg

            if ffmpeg.loses_last_packet(file):
                return "its last AAC packet is broken and was left out, so the file may be cut short"
    return ""


def read_channel(source: Source, start: float | None, end: float | None, channel: int | None) -> np.ndarray:
    """A span of the named channel, or of the one that holds the voice. Channels are never mixed."""
    check_rate(source.sample_rate)
    first, stop = span_indices(start, end, source.n_samples, source.sample_rate)
    if channel is None:
        channel = voice_channel(source)
    if not 0 <= channel < source.n_channels:
        raise AudioError(f"has no channel {channel}: it has {source.n_channels}, counted from 0")
    if stop - first > _LONG_SAMPLES:
        gc.collect()  # an earlier copy can linger in a reference cycle, as when Numba loads a kernel
    samples, filled = np.empty(stop - first), 0
    for block in source.read(first, stop):
        samples[filled : filled + len(block)] = block[:, channel]
        filled += len(block)
    return samples[:filled]


def check_rate(sample_rate: float) -> None:
    """Refuse a rate that no voice recording has."""
    if not MIN_RATE_HZ <= sample_rate <= MAX_RATE_HZ or sample_rate != int(sample_rate):
        raise AudioError(f"the sample rate must be a whole {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz; got {sample_rate}")


def span_indices(start: float | None, end: float | None, n_samples: int, sample_rate: int) -> tuple[int, int]:
    """The sample range of a span in seconds. An end that was rounded up by under 50 ms is taken as the file's end."""
    first = round((start or 0) * sample_rate)
    stop = n_samples if end is None else round(end * sample_rate)
    if (start or end is not None) and not 0 <= first < min(stop, n_samples) >= stop - END_TOLERANCE_S * sample_rate:
        span = f"{start or 0:g} to {stop / sample_rate:g} s"
        raise AudioError(f"the span {span} is empty or outside the recording's {n_samples / sample_rate:.3f} s")
    stop = min(stop, n_samples)
    if stop - first > MAX_DURATION_S * sample_rate:
        raise AudioError(f"longer than the limit of {MAX_DURATION_S // 3600} hours; give start and end for a part")
    return first, stop


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        missing = Path(error.filename or path).name
        raise AudioError(
            "file not found" if missing == path.name else f"a file that it needs is missing: {missing}"
        ) from error
    except OSError as error:
        raise AudioError(f"cannot be opened: {error.strerror}") from error


def _open_source(path: Path) -> Source:
    reopen: Callable[[], BinaryIO] = partial(open_file, path)
    with reopen() as file:
        if not read_at(file, 0, 1):
            raise AudioError("the file is empty")
        if header := records.header_of(path):
            return records.open_source(header)
        if nsp.is_nsp(file):
            return nsp.open_source(file)
        check_whole(file)
        if info := sndfile.describe(file):
            return sndfile.open_source(reopen, info)
    from voicepath.audio.formats import ffmpeg  # slow to import, and most studies do without it

    return ffmpeg.open_source(reopen)


@lru_cache(maxsize=1)
def _open_unchanged_source(path: Path, _version: tuple) -> Source:
    return _open_source(path)


@lru_cache(maxsize=1024)
def _unchanged_voice_channel(path: Path, version: tuple) -> int:
    return voice_channel(_open_unchanged_source(path, version))
