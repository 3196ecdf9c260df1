"""Decoded audio that can be read in any order, from a decoder that only goes forward."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from voicepath.audio.formats.source import BLOCK_SAMPLES, to_float
from voicepath.audio.signals import blocks
from voicepath.errors import AudioError

_LARGEST_IN_MEMORY_BYTES = 2**27


class Frame(NamedTuple):
    """Decoded samples in shape (samples, channels), and their rate."""

    samples: np.ndarray
    sample_rate: int


class Spool:
    """What has been decoded so far, so that any number of spans cost one decoding.

    Beyond some minutes of audio, it moves to a temporary file that has no name and ends with the process.
    """

    def __init__(self, frames: Iterator[Frame]) -> None:
        first = next(frames, None)
        if first is None:
            raise AudioError("holds no samples")
        self.sample_rate, self.n_channels, self._dtype = first.sample_rate, first.samples.shape[1], first.samples.dtype
        self.n_samples = 0
        self._frames = frames
        self._failure: Exception | None = None
        self._lock = threading.RLock()
        self._file = tempfile.SpooledTemporaryFile(_LARGEST_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._append(first)

    def decode_to(self, stop: float) -> None:
        """Go on until there are that many samples, or no more."""
        with self._lock:
            self._file.seek(self._byte_of(self.n_samples))
            while self.n_samples < stop:
                if self._failure is not None:
                    raise self._failure
                try:
                    if (frame := next(self._frames, None)) is None:
                        return
                    self._append(frame)
                except BaseException as error:  # the decoder cannot go on, and what follows must not pass for the end
                    self._failure = error if isinstance(error, Exception) else AudioError("decoding was interrupted")
                    raise

    def read(self, first: int, stop: int) -> Iterator[np.ndarray]:
        """That range of samples, in blocks of shape (samples, channels)."""
        self.decode_to(stop)
        if self.n_samples < stop:
            raise AudioError(f"holds {self.n_samples / self.sample_rate:.3f} s, which is less than its header says")
        for block in blocks(stop - first, BLOCK_SAMPLES):
            with self._lock:
                self._file.seek(self._byte_of(first + block.start))
                content = self._file.read(self._byte_of(block.stop - block.start))
            yield to_float(np.frombuffer(content, self._dtype).reshape(-1, self.n_channels))

    def _append(self, frame: Frame) -> None:
        if (frame.sample_rate, frame.samples.shape[1]) != (self.sample_rate, self.n_channels):
            raise AudioError("its sample rate or number of channels changes part of the way through")
        if frame.samples.dtype != self._dtype:
            raise AudioError("its sample format changes part of the way through")
        self._file.write(frame.samples.tobytes())
        self.n_samples += len(frame.samples)

    def _byte_of(self, sample: int) -> int:
        return sample * self.n_channels * self._dtype.itemsize
