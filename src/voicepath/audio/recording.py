"""The one audio type."""

import hashlib
import os
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from voicepath.audio.archives import open_file, version_of
from voicepath.audio.decoding import check_rate, decode, read_channel, span_indices
from voicepath.audio.formats.records import files_of
from voicepath.audio.formats.source import array_source
from voicepath.audio.screening import unusable
from voicepath.errors import AudioError
from voicepath.files import PathLike


class Operation(Protocol):
    """A change to audio that a lazy Recording carries."""

    @property
    def key(self) -> str:
        """Text that differs whenever the result could, for the cache."""

    @property
    def local(self) -> bool:
        """Whether it may as well be applied to a span as to the whole, which saves decoding the whole."""

    def __call__(self, samples: np.ndarray, sample_rate: int) -> tuple[np.ndarray, int]: ...


@dataclass(frozen=True)
class _Span:
    start: float | None
    end: float | None
    local = False

    @property
    def key(self) -> str:
        return repr(self)

    def __call__(self, samples: np.ndarray, sample_rate: int) -> tuple[np.ndarray, int]:
        first, stop = span_indices(self.start, self.end, len(samples), sample_rate)
        return samples[first:stop], sample_rate


@dataclass(frozen=True)
class _File:
    path: Path
    start: float | None
    end: float | None
    channel: int | None

    def read(self) -> tuple[np.ndarray, int]:
        return decode(self.path, self.start, self.end, self.channel)

    def paths(self) -> list[Path]:
        return [self.path]

    def digest(self) -> str:
        # Many spans can share one long file, which is then hashed once for as long as it is unchanged.
        content = [
            _hash_file(file) if self.start is None else _hash_unchanged_file(file, version_of(file))
            for file in files_of(self.path)
        ]
        return f"{content} {self.start} {self.end} {self.channel}"


def _hash_file(path: Path) -> str:
    with open_file(path) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore


@lru_cache(maxsize=64)
def _hash_unchanged_file(path: Path, _version: tuple[int, ...]) -> str:
    return _hash_file(path)


@dataclass(frozen=True, eq=False)
class _Array:
    samples: np.ndarray
    sample_rate: int

    def read(self) -> tuple[np.ndarray, int]:
        return self.samples.copy(), self.sample_rate

    def paths(self) -> list[Path]:
        return []

    def digest(self) -> str:
        return f"{hashlib.sha256(self.samples.data).hexdigest()} {self.sample_rate}"


@dataclass(frozen=True)
class _Joined:
    parts: tuple["Recording", ...]

    def read(self) -> tuple[np.ndarray, int]:
        samples, rates = zip(*(part.read() for part in self.parts), strict=True)
        if len(set(rates)) > 1:
            raise AudioError(f"its parts have different sample rates: {rates}")
        return np.concatenate(samples), rates[0]

    def paths(self) -> list[Path]:
        return [path for part in self.parts for path in part.origin.paths()]

    def digest(self) -> str:
        return str([(part.origin.digest(), part.steps_key) for part in self.parts])


Origin = _File | _Array | _Joined


class Recording:
    """Immutable mono audio that knows its rate and its source.

    `Recording("a.wav")` is lazy: it holds no audio, and decodes the file whenever samples are asked for.
    `Recording(samples, sample_rate)` copies an array of shape (samples,) or (samples, channels); integers are scaled
    as in a sound file. `start` and `end` are in seconds. `channel` counts from 0, and defaults to the one that holds
    the microphone's voice. `name` stands for an array in messages and tables.
    """

    __slots__ = ("_name", "_operations", "_origin")

    def __init__(
        self,
        audio: PathLike | np.ndarray,
        sample_rate: int | None = None,
        *,
        start: float | None = None,
        end: float | None = None,
        channel: int | None = None,
        name: str | None = None,
    ) -> None:
        self._operations: tuple[Operation, ...] = ()
        self._origin: Origin
        if isinstance(audio, str | os.PathLike):
            if sample_rate is not None:
                raise ValueError("A file has its own sample rate. To change it, use preprocessing.Resample.")
            self._origin = _File(Path(audio).absolute(), start, end, channel)
            self._name = name or os.fspath(audio)
        else:
            self._origin = _from_array(audio, sample_rate, start, end, channel)
            self._name = name or "<array>"

    @property
    def source(self) -> str:
        """The path as it was given, or the name of an array."""
        return self._name

    @property
    def path(self) -> Path | None:
        """The file, or None for an array."""
        return self._origin.path if isinstance(self._origin, _File) else None

    @property
    def samples(self) -> np.ndarray:
        """The read-only float64 samples, with full scale at 1."""
        samples = self.read()[0]
        samples.flags.writeable = False
        return samples

    @property
    def sample_rate(self) -> int:
        """The rate in hertz."""
        return self.read()[1]

    @property
    def duration(self) -> float:
        """The length in seconds."""
        samples, sample_rate = self.read()
        return len(samples) / sample_rate

    @property
    def origin(self) -> Origin:
        """Where the audio comes from, before any step. Recordings that are derived from one another share it."""
        return self._origin

    @property
    def steps_key(self) -> str:
        """Text that identifies the steps that are applied on reading. With the origin's digest, it keys the cache."""
        return " | ".join([operation.key for operation in self._operations])

    def read(self, *, screen: bool = False) -> tuple[np.ndarray, int]:
        """Decode, apply the steps, and return new samples with their rate.

        With `screen`, silence, a click or NaN samples raise `AudioError`, before a step could amplify or hide them.
        """
        try:
            samples, sample_rate = self._origin.read()
            for operation in self._operations:
                if screen:
                    _screen(samples, sample_rate)
                samples, sample_rate = operation(samples, sample_rate)
            if screen:
                _screen(samples, sample_rate)
        except AudioError as error:
            raise AudioError(error.cause, self.source) from error
        return samples, sample_rate

    def then(self, operation: Operation) -> "Recording":
        """A lazy Recording that applies one more step."""
        return self._derive(self._origin, (*self._operations, operation))

    def span(self, start: float | None = None, end: float | None = None) -> "Recording":
        """The part from `start` to `end` seconds."""
        origin = self._origin
        if isinstance(origin, _File) and all(operation.local for operation in self._operations):
            offset = origin.start or 0
            stop = origin.end if end is None else min(offset + end, origin.end or np.inf)
            return self._derive(replace(origin, start=offset + (start or 0), end=stop), self._operations)
        return self.then(_Span(start, end))

    def join(self, *others: "Recording") -> "Recording":
        """This recording followed by others of the same rate."""
        parts = (self, *others)
        joined = self._derive(_Joined(parts), ())
        joined._name = " + ".join(part.source for part in parts)
        return joined

    def _derive(self, origin: Origin, operations: tuple[Operation, ...]) -> "Recording":
        derived = object.__new__(Recording)
        derived._name, derived._origin, derived._operations = self._name, origin, operations
        return derived

    def __repr__(self) -> str:
        return " | ".join([f"Recording({self.source!r})", *map(repr, self._operations)])


def _screen(samples: np.ndarray, sample_rate: int) -> None:
    if reason := unusable(samples, sample_rate):
        raise AudioError(reason)


def _from_array(audio: Any, rate: int | None, start: float | None, end: float | None, channel: int | None) -> _Array:
    if rate is None:
        raise ValueError("An array needs its rate: Recording(samples, sample_rate).")
    check_rate(rate)
    array = np.asarray(audio)
    if array.ndim not in (1, 2) or array.dtype.kind not in "fiu" or array.dtype == np.int64:
        raise ValueError(
            "samples must be float, int16, int32 or 8-bit, in shape (samples,) or (samples, channels); "
            f"got {array.dtype} in shape {array.shape}."
        )
    columns = array[:, None] if array.ndim == 1 else array.T if 0 < array.shape[0] < array.shape[1] else array
    samples = read_channel(array_source(columns, int(rate)), start, end, channel)
    return _Array(samples, int(rate))
