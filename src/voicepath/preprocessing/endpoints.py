"""Endpoint detection."""

import numpy as np

from voicepath.audio.activity import find_sounds
from voicepath.errors import check_range
from voicepath.preprocessing.base import Step


def find_endpoints(samples: np.ndarray, sample_rate: int, *, range_db: float = 60.0) -> tuple[float, float]:
    """When the sound starts and ends, in seconds; the whole length if nothing stands out from the background."""
    sounds = find_sounds(samples, sample_rate, range_db=range_db)
    return (float(sounds[0, 0]), float(sounds[-1, 1])) if len(sounds) else (0.0, len(samples) / sample_rate)


class TrimSilence(Step):
    """Cut what comes before and after the voice, and keep the pauses within it.

    Silence is what is no louder than the background, or more than `range_db` below the voice. `margin` seconds are
    kept at each end.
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
