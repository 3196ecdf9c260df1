"""Resampling and linear filters."""

import numpy as np
from scipy import signal

from voicepath.audio.decoding import MAX_RATE_HZ, MIN_RATE_HZ
from voicepath.audio.signals import blocks, resample
from voicepath.errors import AudioError, check_range
from voicepath.preprocessing.base import Step


def band_pass(
    samples: np.ndarray, sample_rate: int, *, low: float | None, high: float | None, order: int = 4
) -> np.ndarray:
    """A Butterworth filter run forwards and backwards, so with zero phase and -6 dB at each edge.

    Parameters
    ----------
    samples : ndarray of shape (samples,)
        The audio.
    sample_rate : int
        Its rate in hertz.
    low, high : float or None
        The edges in hertz. One of them may be None, which leaves that side open.
    order : int, default 4
        The order of one pass. Beyond an edge, the two together fall by 12 dB an octave for each order.

    Returns
    -------
    ndarray
        As many samples as were given.

    Raises
    ------
    AudioError
        If an edge is at or above half the rate.

    Examples
    --------
    >>> tone = np.sin(2 * np.pi * 300 * np.arange(16000) / 16000)
    >>> filtered = band_pass(tone, 16000, low=300, high=3400)
    >>> round(20 * np.log10(filtered.std() / tone.std()))
    -6
    """
    edges = [edge for edge in (low, high) if edge is not None]
    if max(edges) >= sample_rate / 2:
        raise AudioError(f"a filter edge of {max(edges):g} Hz needs a rate above {2 * max(edges):g} Hz")
    if low is None:
        kind = "lowpass"
    elif high is None:
        kind = "highpass"
    else:
        kind = "bandpass"
    sections = signal.butter(order, np.squeeze(edges), kind, fs=sample_rate, output="sos")
    # As scipy's sosfiltfilt, but in place and in blocks: that one holds four copies of a long recording.
    pad = min(len(samples) - 1, round(3 * sample_rate / min(edges)))
    filtered = np.pad(samples.astype(float, copy=False), pad, "reflect", reflect_type="odd")
    for view in (filtered, filtered[::-1]):
        state = signal.sosfilt_zi(sections) * view[0]
        for block in blocks(len(view), 2**20):
            view[block], state = signal.sosfilt(sections, view[block], zi=state)
    return filtered[pad : pad + len(samples)]


def pre_emphasize(samples: np.ndarray, coefficient: float = 0.97) -> np.ndarray:
    """Lift the spectrum by 6 dB an octave: y[n] = x[n] - coefficient x[n - 1].

    Parameters
    ----------
    samples : ndarray of shape (samples,)
        The audio, as floats.
    coefficient : float, default 0.97
        From 0, which changes nothing, to 1, a plain difference.

    Returns
    -------
    ndarray
        As many samples as were given. The first is unchanged.

    Examples
    --------
    >>> pre_emphasize(np.ones(3)).round(2).tolist()
    [1.0, 0.03, 0.03]
    """
    emphasized = np.empty(len(samples))
    emphasized[:1] = samples[:1]
    np.multiply(samples[:-1], -coefficient, out=emphasized[1:])
    emphasized[1:] += samples[1:]
    return emphasized


class Resample(Step):
    """Bring audio to one rate.

    Parameters
    ----------
    sample_rate : int, default 16000
        In hertz.

    Examples
    --------
    >>> [resampled] = Resample(8000).transform(["voice.wav"])
    >>> resampled.sample_rate, resampled.duration
    (8000, 1.0)
    """

    local = True

    def __init__(self, sample_rate: int = 16000) -> None:
        self.sample_rate = sample_rate

    def validate(self) -> None:
        check_range("sample_rate", self.sample_rate, MIN_RATE_HZ, MAX_RATE_HZ, "Hz", whole=True)

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        if sample_rate == self.sample_rate or len(samples) == 0:
            return samples
        offset = samples.mean()  # left in, a DC offset would ring at both ends
        samples -= offset
        return resample(samples, sample_rate, self.sample_rate) + offset

    def output_rate(self, sample_rate: int) -> int:
        return self.sample_rate


class BandPass(Step):
    """Keep a band of frequencies, with zero phase; see `band_pass`.

    Parameters
    ----------
    low : float or None, default 50
        The lower edge in hertz. None leaves it open.
    high : float or None, default None
        The upper edge in hertz, which must be below half of each recording's rate. None leaves it open.
    order : int, default 4
        The order of the Butterworth filter, which is run twice.

    Examples
    --------
    >>> hum = vp.Recording(0.1 * np.sin(2 * np.pi * 50 * np.arange(16000) / 16000), 16000)
    >>> [filtered] = BandPass(low=100).transform([hum])
    >>> round(20 * np.log10(filtered.span(0.25, 0.75).samples.std() / hum.samples.std()))
    -48
    """

    def __init__(self, low: float | None = 50.0, high: float | None = None, *, order: int = 4) -> None:
        self.low = low
        self.high = high
        self.order = order

    def validate(self) -> None:
        if self.low is None and self.high is None:
            raise ValueError("BandPass needs low, high or both.")
        if self.low is not None:
            check_range("low", self.low, 1, MAX_RATE_HZ / 2, "Hz")
        if self.high is not None:
            check_range("high", self.high, (self.low or 0) + 1, MAX_RATE_HZ / 2, "Hz")
        check_range("order", self.order, 1, 16, whole=True)

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        return band_pass(samples, sample_rate, low=self.low, high=self.high, order=self.order)


class PreEmphasis(Step):
    """Lift high frequencies by a first difference; see `pre_emphasize`.

    Parameters
    ----------
    coefficient : float, default 0.97
        From 0, which changes nothing, to 1, a plain difference.

    Examples
    --------
    >>> [emphasized] = PreEmphasis().transform([voice])
    >>> before, after = vp.features.Spectral().transform([voice, emphasized])["spectral_centroid_mean_hz"]
    >>> after > before
    True
    """

    def __init__(self, coefficient: float = 0.97) -> None:
        self.coefficient = coefficient

    def validate(self) -> None:
        check_range("coefficient", self.coefficient, 0, 1)

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        return pre_emphasize(samples, self.coefficient)
