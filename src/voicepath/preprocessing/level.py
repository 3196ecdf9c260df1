"""Level normalisation."""

import numpy as np

from voicepath.errors import check_choice, check_range
from voicepath.preprocessing.base import Step

_USUAL_LEVELS = {"peak": 1.0, "rms": 0.1, "zscore": 1.0}


def normalize(samples: np.ndarray, *, method: str = "peak", level: float | None = None) -> np.ndarray:
    """Remove the mean, and scale the peak or the RMS to a level.

    Parameters
    ----------
    samples : ndarray of shape (samples,)
        The audio.
    method : {"peak", "rms", "zscore"}, default "peak"
        What to scale: the peak to 1, the RMS to 0.1, or the RMS to 1.
    level : float, optional
        Another target, with full scale at 1.

    Returns
    -------
    ndarray
        As many samples as were given. Silence stays silence.

    Examples
    --------
    >>> normalize(np.array([1.0, 3.0, 5.0])).tolist()
    [-1.0, 0.0, 1.0]
    """
    check_choice("method", method, _USUAL_LEVELS)
    if len(samples) == 0 or samples.min() == samples.max():
        return np.zeros_like(samples)
    centred = samples - samples.mean()
    size = max(centred.max(), -centred.min()) if method == "peak" else np.sqrt(centred @ centred / len(centred))
    centred /= size / (level or _USUAL_LEVELS[method])
    return centred


class Normalize(Step):
    """Remove the mean and set the level.

    Parameters
    ----------
    method : {"peak", "rms", "zscore"}, default "peak"
        What to scale: the peak to 1, the RMS to 0.1, or the RMS to 1.
    level : float, optional
        Another target for "peak" or "rms", with full scale at 1.

    Examples
    --------
    >>> [levelled] = Normalize("rms").transform([voice])
    >>> round(float(levelled.samples.std()), 3)
    0.1
    """

    def __init__(self, method: str = "peak", *, level: float | None = None) -> None:
        self.method = method
        self.level = level

    def validate(self) -> None:
        check_choice("method", self.method, _USUAL_LEVELS)
        if self.level is not None:
            check_range("level", self.level, 0.005, 10)
            if self.method == "zscore":
                raise ValueError("A z-score has a fixed level of 1. To set another, use method='rms'.")

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        return normalize(samples, **self.get_params())


class RemoveOffset(Step):
    """Subtract the mean, which belongs to the recorder and not to the voice.

    Examples
    --------
    >>> [centred] = RemoveOffset().transform([vp.Recording(np.array([0.25, 0.5, 0.75]), 16000)])
    >>> centred.samples.tolist()
    [-0.25, 0.0, 0.25]
    """

    local = True

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        samples -= samples.mean()
        return samples
