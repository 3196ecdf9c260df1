"""Endpoint detection."""

import numpy as np

from voicepath.audio.activity import find_sounds
from voicepath.errors import check_range
from voicepath.preprocessing.base import Step


def find_endpoints(samples: np.ndarray, sample_rate: int, *, range_db: float = 60.0) -> tuple[float, float]:
    """When the sound starts and ends.

    Parameters
    ----------
    samples : ndarray of shape (samples,)
        The audio.
    sample_rate : int
        Its rate in hertz.
    range_db : float, default 60
        Sound rises above the background, and lies within this many dB of the loudest voice.

    Returns
    -------
    start, end : float
        In seconds; the whole length if nothing stands out from the background.

    Examples
    --------
    >>> find_endpoints(np.pad(voice.samples, 8000), 16000)
    (0.5, 1.5)
    """
    sounds = find_sounds(samples, sample_rate, range_db=range_db)
    return (float(sounds[0, 0]), float(sounds[-1, 1])) if len(sounds) else (0.0, len(samples) / sample_rate)


class TrimSilence(Step):
    """Cut what comes before and after the voice, and keep the pauses within it.

    Parameters
    ----------
    range_db : float, default 60
        Silence is what is no louder than the background, or more than this many dB below the voice.
    margin : float, default 0
        The seconds of silence to keep at each end.

    Examples
    --------
    >>> padded = vp.Recording(np.pad(voice.samples, 8000), 16000)
    >>> [trimmed] = TrimSilence(margin=0.1).transform([padded])
    >>> padded.duration, trimmed.duration
    (2.0, 1.2)
    """

    def __init__(self, *, range_db: float = 60.0, margin: float = 0.0) -> None:
        self.range_db = range_db
        self.margin = margin

    def validate(self) -> None:
        check_range("range_db", self.range_db, 5, 120, "dB")
        check_range("margin", self.margin, 0, 10, "s")

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        start, end = find_endpoints(samples, sample_rate, range_db=self.range_db)
        return samples[max(round((start - self.margin) * sample_rate), 0) : round((end + self.margin) * sample_rate)]
