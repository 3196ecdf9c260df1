"""libsndfile, which reads WAV, FLAC, Ogg and their kin, and can go straight to a span."""

import re
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

import numpy as np
import soundfile

from voicepath.audio.formats.containers import count_ogg_streams, cut_short, misstates_length, read_at
from voicepath.audio.formats.source import BLOCK_SAMPLES, Header, Source
from voicepath.audio.signals import blocks
from voicepath.errors import AudioError

_UNKNOWN_LENGTH = 2**62
_LOSSLESS = ("PCM", "FLOAT", "DOUBLE", "ALAC", "DWVW", "DPCM")
_MP3_IN_WAV = re.compile(rb"RIFF.{4}WAVEfmt .{4}[\x50\x55]\x00", re.DOTALL)


def describe(file: BinaryIO) -> Any | None:
    """libsndfile's description of a file, or None if it would not read the file to its end."""
    # It only estimates the length of MPEG audio, and stops reading there.
    head = read_at(file, 0, 22)
    if head.startswith((b"ID3", b"\xff")) or _MP3_IN_WAV.match(head) or misstates_length(file):
        return None
    file.seek(0)
    try:
        info = soundfile.info(file)
    except soundfile.LibsndfileError:
        return None
    if not 0 < info.frames < _UNKNOWN_LENGTH or info.subtype.startswith("MPEG"):
        return None
    return None if info.format == "OGG" and count_ogg_streams(file) > 1 else info


def read_header(info: Any) -> Header:
    """The rate, the codec and the length in a description."""
    return Header(info.samplerate, "" if info.subtype.startswith(_LOSSLESS) else info.subtype.lower(), info.duration)


def open_source(reopen: Callable[[], BinaryIO], info: Any) -> Source:
    """A source for a file that `describe` has accepted."""
    _check_log(info)

    def read(first: int, stop: int) -> Iterator[np.ndarray]:
        try:
            with reopen() as file, soundfile.SoundFile(file) as sound:
                _go_to(sound, first)
                for block in blocks(stop - first, BLOCK_SAMPLES):
                    part = sound.read(block.stop - block.start, always_2d=True)
                    if len(part) < block.stop - block.start:
                        raise AudioError("damaged: part of its audio cannot be decoded")
                    yield part
        except soundfile.LibsndfileError as error:
            raise AudioError("damaged: part of its audio cannot be decoded") from error

    source = Source(info.samplerate, info.frames, info.channels, read)
    if info.format == "FLAC":  # its header counts samples and not bytes, so only the last sample can show a cut
        try:
            next(read(info.frames - 1, info.frames))
        except AudioError as error:
            raise cut_short() from error
    return source


def _check_log(info: Any) -> None:
    """In the formats that have no chunks to check, libsndfile notes a cut in its log."""
    sizes = re.search(r"Data Size\s*: (\d+) \(should be (\d+)\)", info.extra_info)
    if sizes and int(sizes[2]) + 1 < int(sizes[1]):
        raise cut_short(int(sizes[2]) / int(sizes[1]))
    if info.format in ("VOC", "MAT4") and "truncated" in info.extra_info:
        raise cut_short()


def _go_to(sound: soundfile.SoundFile, first: int) -> None:
    if first and sound.seekable():
        sound.seek(first)
        return
    for block in blocks(first, BLOCK_SAMPLES):  # a telephone codec can only be read from its start
        sound.read(block.stop - block.start)
