"""WFDB records, as PhysioNet publishes them: a text header, and the signal files that it names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from voicepath.audio.formats.containers import cut_short
from voicepath.audio.formats.source import Header, Source, array_source
from voicepath.audio.signals import resample
from voicepath.errors import AudioError

_BYTES_PER_SAMPLE = {"8": 1, "16": 2, "24": 3, "32": 4, "61": 2, "80": 1, "160": 2, "212": 1.5}


def header_of(path: Path) -> Path | None:
    """The header of the record that a file belongs to, or None if it is no part of one."""
    if path.suffix.lower() == ".hea":
        return path
    if path.suffix.lower() == ".dat" and path.with_suffix(".hea").is_file():
        return path.with_suffix(".hea")
    return None


def files_of(path: Path) -> list[Path]:
    """The files that hold one recording: a WFDB record has several, and any other format one."""
    header = header_of(path)
    if header is None:
        return [path]
    lines = [line.split() for line in header.read_text(encoding="latin-1").splitlines()]
    fields = [line for line in lines if line and not line[0].startswith("#")]
    return [header, *(header.with_name(Path(line[0]).name) for line in fields[1:])]


def read_header(header: Path) -> Header:
    """The rate of a record's fastest signal."""
    import wfdb

    with _explained(header):
        record = wfdb.rdheader(str(header.with_suffix("")))
    return Header(round(record.fs * max(getattr(record, "samps_per_frame", None) or [1])))


def open_source(header: Path) -> Source:
    """A record's signals in their physical units: less the baseline, and over the gain.

    A signal with several samples per frame has that many times the record's rate. Slower ones are brought up to the
    fastest.
    """
    import wfdb

    with _explained(header):
        record = wfdb.read_record(header, layout="expanded")
    signals, per_frame = record.signals.values, record.signals.samples_per_frame
    if not signals:
        raise AudioError("a WFDB record with no signals")
    channels = np.zeros((max(map(len, signals)), len(signals)))
    for channel, (signal, count) in enumerate(zip(signals, per_frame, strict=True)):
        samples = resample(signal, count, max(per_frame))[: len(channels)]
        channels[: len(samples), channel] = samples
    return array_source(channels, round(record.metadata.fs * max(per_frame)))


@contextmanager
def _explained(header: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, IndexError, TypeError) as error:
        share = _share_present(header)
        raise cut_short(share) if share < 1 else AudioError(f"not a valid WFDB record: {error}") from error


def _share_present(header: Path) -> float:
    """The size of the signal files over the size that the header implies; 1 if that cannot be worked out."""
    import wfdb

    try:
        record = wfdb.rdheader(str(header.with_suffix("")))
        sizes = zip(record.fmt, record.samps_per_frame, strict=True)
        stated = record.sig_len * sum(_BYTES_PER_SAMPLE[kind] * count for kind, count in sizes)
        return sum(header.with_name(name).stat().st_size for name in set(record.file_name)) / stated
    except ValueError, LookupError, TypeError, AttributeError, ZeroDivisionError:
        return 1
