"""The one audio type."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from voicepath.audio.archives import open_file, stored_in, version_of
from voicepath.audio.audibility import unusable
from voicepath.audio.decoding import END_TOLERANCE_S, check_rate, decode, read_channel, read_header, span_indices
from voicepath.audio.formats.records import files_of
from voicepath.audio.formats.source import SURELY_SHORT_S, array_source
from voicepath.errors import AudioError
from voicepath.files import PathLike

_SURELY_SHORT_BYTES = 2**20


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

    def stated_length(self) -> tuple[float, int] | None:
        start, end = self.start or 0, self.end or np.inf
        if end - start < SURELY_SHORT_S or stored_in(self.path).stat().st_size < _SURELY_SHORT_BYTES:
            return None
        header = read_header(self.path)
        return min(end, header.duration) - start, header.sample_rate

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

    def stated_length(self) -> tuple[float, int] | None:
        return len(self.samples) / self.sample_rate, self.sample_rate

    def digest(self) -> str:
        return f"{hashlib.sha256(self.samples.data).hexdigest()} {self.sample_rate}"


@dataclass(frozen=True)
class _Joined:
    parts: tuple[Recording, ...]

    def read(self) -> tuple[np.ndarray, int]:
        samples, rates = zip(*(part.read() for part in self.parts), strict=True)
        if len(set(rates)) > 1:
            raise AudioError(f"its parts have different sample rates: {rates}")
        return np.concatenate(samples), rates[0]

    def paths(self) -> list[Path]:
        return [path for part in self.parts for path in part.origin.paths()]

    def stated_length(self) -> tuple[float, int] | None:
        return None

    def digest(self) -> str:
        return str([(part.origin.digest(), part.steps_key) for part in self.parts])


Origin = _File | _Array | _Joined


class Recording:
    """Immutable mono audio that knows its rate and its source.

    Parameters
    ----------
    audio : path or ndarray
        A file is lazy: the Recording holds no audio, and decodes it whenever samples are asked for. An array of shape
        (samples,) or (samples, channels) is copied; integers (but not int64) are scaled as in a sound file.
    sample_rate : int, optional
        The rate of an array in hertz, from 4,000 to 384,000. A file has its own.
    start, end : float, optional
        The span to take, in seconds. The default is the whole.
    channel : int, optional
        Counted from 0. The default is the one that holds the microphone's voice. Channels are never mixed.
    name : str, optional
        What stands for the audio in messages and tables. The default is the path, or "<array>".

    Examples
    --------
    >>> recording = vp.Recording("voice.wav", start=0.25, end=0.75)
    >>> recording.sample_rate, recording.duration
    (16000, 0.5)
    >>> vp.Recording(np.array([0, 16384, -32768], dtype=np.int16), 8000).samples.tolist()
    [0.0, 0.5, -1.0]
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
            self._origin = _File(_absolute(audio), start, end, channel)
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
        """Decode the audio, and apply the steps.

        Parameters
        ----------
        screen : bool, default False
            Whether to refuse silence, a click, NaN samples or under 100 ms, before a step could amplify or hide them.

        Returns
        -------
        samples : ndarray of shape (samples,)
            A new float64 array, with full scale at 1.
        sample_rate : int
            In hertz.

        Raises
        ------
        AudioError
            If the audio cannot be read, or is refused.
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

    def then(self, operation: Operation) -> Recording:
        """Add a step that is applied on reading.

        Parameters
        ----------
        operation : Operation
            A callable from samples and their rate to new ones, with a `key` for the cache and a `local` flag.

        Returns
        -------
        Recording
            A lazy one. This one is unchanged.
        """
        return self._derive(self._origin, (*self._operations, operation))

    def span(self, start: float | None = None, end: float | None = None) -> Recording:
        """Take a part of the recording.

        Parameters
        ----------
        start, end : float, optional
            In seconds from the start of this recording. The defaults are its two ends.

        Returns
        -------
        Recording
            A lazy one, so a span that lies outside the audio is refused only when it is read.
        """
        origin = self._origin
        if isinstance(origin, _File) and all(operation.local for operation in self._operations):
            offset, limit = origin.start or 0, origin.end or np.inf
            stop = origin.end if end is None else min(offset + end, limit)
            if (start or 0) >= 0 and offset + (end or 0) < limit + END_TOLERANCE_S:  # or else reading refuses it
                return self._derive(replace(origin, start=offset + (start or 0), end=stop), self._operations)
        return self.then(_Span(start, end))

    def join(self, *others: Recording) -> Recording:
        """Put other recordings after this one.

        Parameters
        ----------
        *others : Recording
            In order, and of the same rate as this one.

        Returns
        -------
        Recording
            A lazy one, so rates that differ are refused only when it is read.
        """
        parts = (self, *others)
        joined = self._derive(_Joined(parts), ())
        joined._name = " + ".join(part.source for part in parts)
        return joined

    def _derive(self, origin: Origin, operations: tuple[Operation, ...]) -> Recording:
        derived = object.__new__(Recording)
        derived._name, derived._origin, derived._operations = self._name, origin, operations
        return derived

    def __repr__(self) -> str:
        return " | ".join([f"Recording({self.source!r})", *map(repr, self._operations)])


def read_once(recordings: Sequence[Recording]) -> list[Recording]:
    """The same recordings, which all add steps to the first, with the first one's audio read and screened already."""
    origin, n_done = _Array(*recordings[0].read(screen=True)), len(recordings[0]._operations)
    return [each._derive(origin, each._operations[n_done:]) for each in recordings]


def _absolute(path: str | os.PathLike) -> Path:
    return _joined_path("" if os.path.isabs(path) else os.getcwd(), os.fspath(path))  # noqa: PTH109, PTH117


@lru_cache(maxsize=2**16)  # each fold of a study names the same files again, and a new Path is slow to make and to hash
def _joined_path(folder: str, name: str) -> Path:
    return Path(folder, name).absolute()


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
    if array.ndim == 1:
        array = array[:, None]
    elif 0 < array.shape[0] < array.shape[1]:  # channels first
        array = array.T
    samples = read_channel(array_source(array, int(rate)), start, end, channel)
    return _Array(samples, int(rate))
