"""How fast the level of each band fluctuates."""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy.ndimage import gaussian_filter1d

from voicepath.audio.activity import mean_spectrum
from voicepath.audio.signals import blocks, decibels
from voicepath.dsp.spectra import filterbank, frame_starts, power_spectra
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.family import Family, Feature, check_analysis_rate

N_BANDS = 12
EDGES_HZ = (1, 3, 6, 10, 16, 25, 40, 65, 100, 150, 250)
_FRAME_S, _ENVELOPE_RATE_HZ = 0.008, 500
_SEGMENT = 256  # envelope samples: about half a second


class Modulation(Family):
    """The modulation spectrum: the power of 12 mel bands' envelopes, relative to their mean, from 1 to 250 Hz.

    Tremor shows below 16 Hz, roughness from 25 to 100 Hz, and the pulses themselves above that. The values are in dB. A
    band that the recording does not reach is NaN.

    Parameters
    ----------
    sample_rate : int or None, default 8000
        The analysis rate in hertz; the bands reach half of it. None is the recording's own.

    Examples
    --------
    >>> trembling = vp.datasets.synthesize(amplitude_tremor=30, tremor_rate=8).recording
    >>> row = Modulation().transform([trembling]).iloc[0]
    >>> row["modulation_band4_1_3_db":"modulation_band4_65_100_db"].idxmax()  # of the rates below F0
    'modulation_band4_6_10_db'
    """

    name = "modulation"

    def __init__(self, *, sample_rate: int | None = 8000) -> None:
        self.sample_rate = sample_rate

    def validate(self) -> None:
        check_analysis_rate(self.sample_rate)

    def features(self) -> list[Feature]:
        return _features()

    def measure(self, analysis: Analysis) -> np.ndarray:
        rate = self.sample_rate or analysis.sample_rate
        envelopes, envelope_rate = analysis.shared(_envelopes, rate)
        level = envelopes.sum(axis=1)
        sounding = np.flatnonzero(level > 0.03 * np.percentile(level, 99))
        envelopes = envelopes[sounding[0] : sounding[-1] + 1]
        envelopes = np.pad(
            envelopes / envelopes.mean(axis=0), ((0, max(_SEGMENT - len(envelopes), 0)), (0, 0)), "symmetric"
        )
        spectra = mean_spectrum(envelopes, _SEGMENT)
        edges = np.searchsorted(np.fft.rfftfreq(_SEGMENT, 1 / envelope_rate), EDGES_HZ[:-1])
        # The factor undoes the window and the transform, leaving each band of rates as a variance.
        values = decibels(np.add.reduceat(spectra, edges, axis=1) * 16 / (3 * _SEGMENT**2))
        values[analysis.missing_bands(self.name, rate, round(_FRAME_S * rate), N_BANDS)] = np.nan
        return values.ravel()


def roughness(analysis: Analysis, sample_rate: int, times: np.ndarray) -> np.ndarray:
    """At each time, the local power in dB of each band's log envelope at three speeds: above 70, 25-70 and 8-25 Hz."""
    envelopes, envelope_rate = analysis.shared(_envelopes, sample_rate)
    at = np.clip(np.round((times - _FRAME_S / 2) * envelope_rate).astype(int), 0, len(envelopes) - 1)
    level = np.log(envelopes + 1e-3 * envelopes.mean())
    smooth = [level, *(gaussian_filter1d(level, width, axis=0) for width in (1, 3, 9))]
    return np.hstack([decibels(gaussian_filter1d((a - b) ** 2, 8, axis=0)[at] + 1e-7) for a, b in pairwise(smooth)])


def _envelopes(analysis: Analysis, sample_rate: int) -> tuple[np.ndarray, float]:
    """The amplitude of each band, in shape (time, bands), and its rate."""
    samples = analysis.at_rate(sample_rate)[0]
    length, step = round(_FRAME_S * sample_rate), round(sample_rate / _ENVELOPE_RATE_HZ)
    starts, bank = frame_starts(len(samples), length, step), filterbank(sample_rate, length, N_BANDS)
    power = np.vstack([power_spectra(samples, starts[block], length) @ bank for block in blocks(len(starts), 4096)])
    return np.sqrt(power + np.float32(1e-30)), sample_rate / step


@cache
def _features() -> list[Feature]:
    meaning, known = "Fluctuation of mel band {} at {}-{} Hz", "signals with known truth"
    return [
        Feature(f"band{n}_{low}_{high}_db", "dB", meaning.format(n, low, high), "voicepath", known)
        for n in range(1, N_BANDS + 1)
        for low, high in pairwise(EDGES_HZ)
    ]
