"""Random changes that make more training audio. `models.Augmented` keeps them out of the test folds."""

import zlib
from copy import copy
from typing import Self

import numpy as np

from voicepath.audio.signals import decibels
from voicepath.errors import check_range
from voicepath.preprocessing.base import Step

_N_PARTS, _STEP_DB, _FLOOR_DB = 4, 0.01, -100


class RandomStep(Step):
    """A step whose draw depends on the audio and `random_state` alone, so that it can be cached like any other."""

    version = 2
    random_state: int
    seeded_by_bits = False
    """True for a step of version 1 from a model file. Its draws hash the samples' bits, and its scores rest on them."""

    def generator(self, samples: np.ndarray) -> np.random.Generator:
        """The source of random numbers for one recording.

        Parameters
        ----------
        samples : ndarray of shape (samples,)
            The audio.

        Returns
        -------
        numpy.random.Generator
            Seeded by `random_state`, the length, and the rounded level of each quarter of the audio. The last bits of
            the samples play no part, since they differ between platforms.
        """
        if self.seeded_by_bits:
            return np.random.default_rng([self.random_state, zlib.crc32(samples[::97].tobytes())])
        energies = np.array([np.square(part).sum() for part in np.array_split(samples, _N_PARTS)])
        levels = np.clip(np.nan_to_num(decibels(energies)), _FLOOR_DB, 1000) - _FLOOR_DB
        return np.random.default_rng([self.random_state, len(samples), *np.round(levels / _STEP_DB).astype(int)])

    def identity(self) -> str:
        return super().identity() + " seeded by bits" * self.seeded_by_bits

    def __sklearn_clone__(self) -> Self:
        return copy(self)  # which keeps `seeded_by_bits`


class TimeShift(RandomStep):
    """Delay the audio by a random length of silence. Wrapping it around would splice in a false break.

    Parameters
    ----------
    max_shift : float, default 0.5
        The longest delay in seconds.
    random_state : int, default 0
        The seed. The draw depends on it and on the audio alone.

    Examples
    --------
    >>> [delayed] = TimeShift(0.5).transform([voice])
    >>> voice.duration < delayed.duration <= voice.duration + 0.5
    True
    """

    def __init__(self, max_shift: float = 0.5, *, random_state: int = 0) -> None:
        self.max_shift = max_shift
        self.random_state = random_state

    def validate(self) -> None:
        check_range("max_shift", self.max_shift, 0, 10, "s")

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        shift = round(self.generator(samples).uniform(0, self.max_shift) * sample_rate)
        return np.pad(samples, (shift, 0), constant_values=samples.mean())


class Gain(RandomStep):
    """Change the level by a random amount.

    Parameters
    ----------
    max_db : float, default 6
        The largest change either way, in dB.
    random_state : int, default 0
        The seed. The draw depends on it and on the audio alone.

    Examples
    --------
    >>> [changed] = Gain(6).transform([voice])
    >>> change_db = 20 * np.log10(changed.samples.std() / voice.samples.std())
    >>> bool(0 < abs(change_db) <= 6)
    True
    """

    def __init__(self, max_db: float = 6.0, *, random_state: int = 0) -> None:
        self.max_db = max_db
        self.random_state = random_state

    def validate(self) -> None:
        check_range("max_db", self.max_db, 0, 40, "dB")

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        return samples * 10 ** (self.generator(samples).uniform(-self.max_db, self.max_db) / 20)


class AddNoise(RandomStep):
    """Add white noise.

    Parameters
    ----------
    snr_db : float, default 35
        The power of the whole recording, pauses included, over that of the noise, in dB.
    random_state : int, default 0
        The seed. The draw depends on it and on the audio alone.

    Examples
    --------
    >>> [noisy] = AddNoise(20).transform([voice])
    >>> noise = noisy.samples - voice.samples
    >>> round(10 * np.log10(voice.samples.var() / noise.var()))
    20
    """

    def __init__(self, snr_db: float = 35.0, *, random_state: int = 0) -> None:
        self.snr_db = snr_db
        self.random_state = random_state

    def validate(self) -> None:
        check_range("snr_db", self.snr_db, -10, 100, "dB")

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        return samples + self.generator(samples).normal(0, samples.std() * 10 ** (-self.snr_db / 20), len(samples))
