"""Noise reduction. It also alters the noise that jitter, HNR and CPP measure, so no default uses it."""

import numpy as np
import pywt
from scipy import fft

from voicepath.audio.activity import find_pause
from voicepath.audio.audibility import FRAME_S
from voicepath.audio.signals import TINY_POWER, blocks, frames
from voicepath.errors import check_choice, check_range
from voicepath.preprocessing.base import Step

_MAD_OF_NORMAL = 0.6745
_WAVELET_BLOCK, _WAVELET_MARGIN = 2**20, 2**15


def wiener(
    samples: np.ndarray,
    sample_rate: int,
    *,
    frame_length: float = 0.032,
    smoothing: float = 0.96,
    floor_db: float = -25.0,
) -> np.ndarray:
    """The spectral Wiener filter with a decision-directed prior SNR (Scalart and Filho 1996).

    The noise spectrum is learned from the recording's pauses.

    Parameters
    ----------
    samples : ndarray of shape (samples,)
        The audio.
    sample_rate : int
        Its rate in hertz.
    frame_length : float, default 0.032
        In seconds. Frames overlap by half.
    smoothing : float, default 0.96
        The weight of the last frame in the prior SNR, from 0 to under 1.
    floor_db : float, default -25
        The lowest gain at any frequency, in dB.

    Returns
    -------
    ndarray
        As many samples as were given. With no pause, they come back unchanged.

    Examples
    --------
    Half a second of noise before a vowel loses over 20 dB:

    >>> noisy = np.pad(voice.samples, (8000, 0)) + np.random.default_rng(0).normal(0, 0.01, 24000)
    >>> cleaned = wiener(noisy, 16000)
    >>> bool(cleaned[:7000].std() < noisy[:7000].std() / 10)
    True
    """
    if (pause := find_pause(samples, sample_rate)) is None:
        return samples
    step = round(frame_length * sample_rate / 2)
    offset = samples.mean()
    window = np.sin(np.pi * (np.arange(2 * step) + 0.5) / (2 * step))  # its square sums to 1 at half overlap
    noise = _noise_spectrum(samples, pause, round(FRAME_S * sample_rate), window)

    n_frames = len(samples) // step + 2
    halves = np.zeros((n_frames + 1, step))
    previous_snr = np.zeros_like(noise)
    for block in blocks(n_frames, 512):
        index = np.arange((block.start - 1) * step, block.stop * step)
        part = (samples.take(index, mode="clip") - offset) * ((index >= 0) & (index < len(samples)))
        spectra = fft.rfft(frames(part, 2 * step, step) * window)
        for spectrum, posterior in zip(spectra, np.abs(spectra) ** 2 / noise, strict=True):
            prior = smoothing * previous_snr + (1 - smoothing) * np.maximum(posterior - 1, 0)
            gain = np.maximum(prior / (1 + prior), 10 ** (floor_db / 20))
            spectrum *= gain
            previous_snr = gain**2 * posterior
        cleaned = fft.irfft(spectra) * window
        halves[block] += cleaned[:, :step]
        halves[block.start + 1 : block.stop + 1] += cleaned[:, step:]
    halves += offset
    return halves.ravel()[step : step + len(samples)]


def _noise_spectrum(samples: np.ndarray, pause: np.ndarray, pause_frame: int, window: np.ndarray) -> np.ndarray:
    span = -(-len(window) // pause_frame)
    starts = pause[np.isin(pause + span - 1, pause)][:2000] * pause_frame
    noise = frames(samples, len(window), 1)[starts]
    power = np.abs(fft.rfft((noise - noise.mean()) * window)) ** 2
    return np.convolve(power.mean(axis=0), np.full(3, 1 / 3), "same") + TINY_POWER


def wavelet_denoise(samples: np.ndarray, *, wavelet: str = "db8", level: int = 4) -> np.ndarray:
    """Soft-threshold each band of wavelet details by BayesShrink (Chang, Yu and Vetterli 2000).

    The noise is taken to be white, and is measured in the finest band, afresh for every million samples.

    Parameters
    ----------
    samples : ndarray of shape (samples,)
        The audio.
    wavelet : str, default "db8"
        The name of a discrete wavelet in PyWavelets.
    level : int, default 4
        The number of octaves to shrink, from the highest down; fewer if the audio is too short.

    Returns
    -------
    ndarray
        As many samples as were given.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 0.05, 16000)
    >>> left = wavelet_denoise(voice.samples + noise) - voice.samples
    >>> round(10 * np.log10(noise.var() / left.var()))  # the gain in SNR, in dB
    6
    """
    cleaned = np.empty(len(samples))
    for block in blocks(len(samples), _WAVELET_BLOCK):
        first = max(block.start - _WAVELET_MARGIN, 0)
        part = _shrink(np.array(samples[first : block.stop + _WAVELET_MARGIN]), wavelet, level)
        cleaned[block] = part[block.start - first : block.stop - first]
    return cleaned


def _shrink(samples: np.ndarray, wavelet: str, level: int) -> np.ndarray:
    approximation, *details = pywt.wavedec(
        samples, wavelet, level=min(level, pywt.dwt_max_level(len(samples), wavelet))
    )
    if not details:
        return samples
    noise = (np.median(np.abs(details[-1])) / _MAD_OF_NORMAL) ** 2
    thresholds = [noise / np.sqrt(max(np.mean(band**2) - noise, TINY_POWER)) for band in details]
    shrunk = [band - np.clip(band, -limit, limit) for band, limit in zip(details, thresholds, strict=True)]
    return pywt.waverec([approximation, *shrunk], wavelet)[: len(samples)]


class Wiener(Step):
    """Spectral Wiener filtering, with the noise learned from pauses. A vowel with no pause is left as it is.

    Parameters
    ----------
    frame_length : float, default 0.032
        In seconds.
    smoothing : float, default 0.96
        The weight of the last frame in the prior SNR, from 0 to 0.999.
    floor_db : float, default -25
        The lowest gain at any frequency, in dB.

    Examples
    --------
    >>> samples = np.pad(voice.samples, (8000, 0)) + np.random.default_rng(0).normal(0, 0.01, 24000)
    >>> after_pause, no_pause = Wiener().transform([vp.Recording(samples, 16000), voice])
    >>> bool(after_pause.samples[:7000].std() < samples[:7000].std() / 10)
    True
    >>> np.array_equal(no_pause.samples, voice.samples)
    True
    """

    def __init__(self, *, frame_length: float = 0.032, smoothing: float = 0.96, floor_db: float = -25.0) -> None:
        self.frame_length = frame_length
        self.smoothing = smoothing
        self.floor_db = floor_db

    def validate(self) -> None:
        check_range("frame_length", self.frame_length, 0.005, 0.1, "s")
        check_range("smoothing", self.smoothing, 0, 0.999)
        check_range("floor_db", self.floor_db, -100, 0, "dB")

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        return wiener(samples, sample_rate, **self.get_params())


class WaveletDenoise(Step):
    """Wavelet shrinkage of white noise; see `wavelet_denoise`.

    Parameters
    ----------
    wavelet : str, default "db8"
        The name of a discrete wavelet in PyWavelets.
    level : int, default 4
        The most octaves to shrink, from the highest down.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(0, 0.05, 16000)
    >>> [cleaned] = WaveletDenoise().transform([vp.Recording(voice.samples + noise, 16000)])
    >>> round(10 * np.log10(noise.var() / (cleaned.samples - voice.samples).var()))  # the gain in SNR, in dB
    6
    """

    def __init__(self, wavelet: str = "db8", *, level: int = 4) -> None:
        self.wavelet = wavelet
        self.level = level

    def validate(self) -> None:
        check_choice("wavelet", self.wavelet, pywt.wavelist(kind="discrete"))
        check_range("level", self.level, 1, 10, whole=True)

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        return wavelet_denoise(samples, **self.get_params())
