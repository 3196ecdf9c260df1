"""What every reader gives."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from voicepath.audio.signals import blocks

BLOCK_SAMPLES = 2**18
MAX_DURATION_S = 3 * 3600
SURELY_SHORT_S = 300  # within every limit, at any rate


class Header(NamedTuple):
    """What a file says of itself. `lossy_codec` is empty if the samples are stored exactly.

    `duration` is in seconds, and is 0 if it is not known.
    """

    sample_rate: int
    lossy_codec: str = ""
    duration: float = 0.0


class Source(NamedTuple):
    """An open file. `read(first, stop)` gives that range of samples in blocks of shape (samples, channels)."""

    sample_rate: int
    n_samples: int
    n_channels: int
    read: Callable[[int, int], Iterator[np.ndarray]]


def array_source(samples: np.ndarray, sample_rate: int) -> Source:
    """A source for samples that are in memory, in shape (samples, channels)."""

    def read(first: int, stop: int) -> Iterator[np.ndarray]:
        part = samples[first:stop]
        return (to_float(part[block]) for block in blocks(len(part), BLOCK_SAMPLES))

    return Source(sample_rate, len(samples), samples.shape[1], read)


def to_float(samples: np.ndarray) -> np.ndarray:
    """A float64 copy, with integers scaled as a sound file of that type would be."""
    scaled = samples.astype(np.float64)
    if samples.dtype.kind in "iu":
        scaled /= 2.0 ** (8 * samples.dtype.itemsize - 1)
    if samples.dtype.kind == "u":
        scaled -= 1
    return scaled
