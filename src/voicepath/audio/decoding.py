"""From a file to one channel of samples: libsndfile for most formats, FFmpeg for M4A and NSP, and WFDB."""

import gc
import re
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
import soundfile

from voicepath.audio.archives import open_file
from voicepath.audio.screening import unusable
from voicepath.audio.signals import blocks
from voicepath.errors import AudioError

AUDIO_SUFFIXES = frozenset(
    {".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".aif", ".aiff", ".aifc", ".m4a", ".nsp", ".hea"}
)
MAX_DURATION_S = 3 * 3600
MIN_RATE_HZ, MAX_RATE_HZ = 4000, 384_000

_LONG_SAMPLES = 2**24
_UNRECOGNISED_FORMAT = 1  # libsndfile's error code
_STREAMED_SIZE = 0x7FFF0000  # programs that write to a pipe leave a size this large in the header


class _Stream(NamedTuple):
    sample_rate: int
    n_samples: int
    n_channels: int
    read: Callable[[int, int, int], np.ndarray]  # channel, first sample, stop sample


def decode(path: Path, start: float | None, end: float | None, channel: int | None) -> tuple[np.ndarray, int]:
    """The samples from `start` to `end` seconds, and their rate. With no `channel`, the first that holds sound."""
    try:
        with open_file(path) as file:
            stream = _open(path, file)
            rate = stream.sample_rate
            check_rate(rate)
            first, stop = span_indices(start, end, stream.n_samples, rate)
            if stop - first > _LONG_SAMPLES:
                gc.collect()  # an earlier copy can linger in a reference cycle, as when Numba loads a kernel
            return pick_channel(lambda c: stream.read(c, first, stop), stream.n_channels, channel, rate), rate
    except FileNotFoundError as error:
        missing = Path(error.filename or path).name
        raise AudioError("file not found" if missing == path.name else f"needs {missing}, which is missing") from error
    except OSError as error:
        raise AudioError(f"cannot be opened: {error.strerror}") from error
    except soundfile.LibsndfileError as error:
        raise AudioError(f"damaged or truncated: {error.error_string}") from error


def files_of(path: Path) -> list[Path]:
    """The files that hold one recording: a WFDB record has a header and the signal files that it names."""
    if not _is_wfdb(path):
        return [path]
    header = path.with_suffix(".hea")
    lines = [line.split() for line in header.read_text(encoding="latin-1").splitlines()]
    fields = [line for line in lines if line and not line[0].startswith("#")]
    return [header, *(header.with_name(Path(line[0]).name) for line in fields[1:])]


def to_float(samples: np.ndarray) -> np.ndarray:
    """A float64 copy, with integers scaled as a sound file of that type would be."""
    scaled = samples.astype(np.float64)
    if samples.dtype.kind in "iu":
        scaled /= 2.0 ** (8 * samples.dtype.itemsize - 1)
    if samples.dtype.kind == "u":
        scaled -= 1
    return scaled


def check_rate(sample_rate: float) -> None:
    """Refuse a rate that no voice recording has."""
    if not MIN_RATE_HZ <= sample_rate <= MAX_RATE_HZ or sample_rate != int(sample_rate):
        raise AudioError(f"the sample rate must be a whole {MIN_RATE_HZ} to {MAX_RATE_HZ} Hz; got {sample_rate}")


def span_indices(start: float | None, end: float | None, n_samples: int, sample_rate: int) -> tuple[int, int]:
    """The sample range of a span in seconds. An end that was rounded up by under 50 ms is taken as the file's end."""
    first = round((start or 0) * sample_rate)
    stop = n_samples if end is None else round(end * sample_rate)
    if (start or end is not None) and not 0 <= first < min(stop, n_samples) >= stop - 0.05 * sample_rate:
        span = f"{start or 0:g} to {stop / sample_rate:g} s"
        raise AudioError(f"the span {span} is empty or outside the recording's {n_samples / sample_rate:.3f} s")
    stop = min(stop, n_samples)
    _check_length(stop - first, sample_rate)
    return first, stop


def pick_channel(read: Callable[[int], np.ndarray], n_channels: int, channel: int | None, rate: int) -> np.ndarray:
    """The named channel or the first that holds sound. Never a mix: the second is often an electroglottograph."""
    if channel is not None:
        if not 0 <= channel < n_channels:
            raise AudioError(f"has no channel {channel}: it has {n_channels}, counted from 0")
        return read(channel)
    for candidate in range(n_channels - 1):
        samples = read(candidate)
        if unusable(samples, rate) not in ("silent", "only a click"):
            return samples
        del samples
    return read(n_channels - 1)


def _check_length(n_samples: int, sample_rate: int) -> None:
    if n_samples > MAX_DURATION_S * sample_rate:
        raise AudioError(f"longer than the limit of {MAX_DURATION_S // 3600} hours; give start and end for a part")


def _is_wfdb(path: Path) -> bool:
    return path.suffix.lower() in (".hea", ".dat")


def _open(path: Path, file: BinaryIO) -> _Stream:
    if not file.read(1):
        raise AudioError("the file is empty")
    if _is_wfdb(path):
        return _open_wfdb(path)
    try:
        return _open_sndfile(file)
    except soundfile.LibsndfileError as error:
        if error.code != _UNRECOGNISED_FORMAT:
            raise
    return _open_ffmpeg(file)


def _open_sndfile(file: BinaryIO) -> _Stream:
    file.seek(0)
    info = soundfile.info(file)
    cut = re.search(r"^\s*(?:data|SSND) : (\d+) \(should be (\d+)\)", info.extra_info, re.MULTILINE)
    if cut and int(cut[2]) + 8 < int(cut[1]) < _STREAMED_SIZE:
        raise AudioError(f"truncated: the file holds {int(cut[2]) / int(cut[1]):.0%} of the audio in its header")

    def read(channel: int, first: int, stop: int) -> np.ndarray:
        samples, filled = np.empty(stop - first), 0
        # An MP3 decoder loses its place between reads, so MP3 is read in one piece.
        size = max(stop - first, 1) if info.format == "MP3" else 2**20
        file.seek(0)
        with soundfile.SoundFile(file) as sound:
            sound.seek(first)
            for block in blocks(stop - first, size):
                part = sound.read(block.stop - block.start, dtype="float32" if info.format == "MP3" else "float64")
                samples[filled : filled + len(part)] = part if part.ndim == 1 else part[:, channel]
                filled += len(part)
        if filled < 0.9 * len(samples):
            raise AudioError(f"truncated: the file holds {filled / len(samples):.0%} of the audio in its header")
        return samples[:filled]

    return _Stream(info.samplerate, info.frames, info.channels, read)


def _open_ffmpeg(file: BinaryIO) -> _Stream:
    import av

    file.seek(0)
    parts, n_samples = [], 0
    try:
        # Naming the containers keeps a playlist from making FFmpeg open other files or addresses.
        with av.open(file, "r", options={"format_whitelist": "mov,aac,nsp,matroska"}) as media:
            for frame in media.decode(audio=0):
                part, rate, n_channels = frame.to_ndarray(), frame.sample_rate, len(frame.layout.channels)
                parts.append(part if frame.format.is_planar else part.reshape(-1, n_channels).T)
                n_samples += frame.samples
                _check_length(n_samples, rate)
        channels = np.concatenate(parts, axis=1)
    except AudioError:
        raise
    except (av.FFmpegError, IndexError, ValueError) as error:
        raise AudioError("not audio in a known format, or damaged") from error
    return _Stream(rate, n_samples, n_channels, lambda c, first, stop: to_float(channels[c, first:stop]))


def _open_wfdb(path: Path) -> _Stream:
    import wfdb

    try:
        record = wfdb.read_record(path.with_suffix(".hea"), layout="uniform")
    except (ValueError, IndexError) as error:
        raise AudioError(f"damaged or truncated WFDB record: {error}") from error
    channels = record.signals.values.T
    return _Stream(
        round(record.metadata.fs), channels.shape[1], len(channels), lambda c, a, b: to_float(channels[c, a:b])
    )
