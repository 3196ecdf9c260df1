"""How fast the level of each band fluctuates."""

from itertools import pairwise

import numpy as np

from voicepath.audio.activity import mean_spectrum
from voicepath.audio.signals import blocks, decibels
from voicepath.features.analysis import Analysis
from voicepath.features.base import Family, Feature, check_analysis_rate
from voicepath.features.dsp.spectra import filterbank, frame_starts, power_spectra

N_BANDS = 12
EDGES_HZ = (1, 3, 6, 10, 16, 25, 40, 65, 100, 150, 250)
_FRAME_S, _ENVELOPE_RATE_HZ = 0.008, 500
_SEGMENT = 256  # envelope samples: about half a second


class Modulation(Family):
    """The modulation spectrum: the power of 12 mel bands' envelopes, relative to their mean, from 1 to 250 Hz.

    Tremor shows below 16 Hz, roughness from 25 to 100 Hz, and the pulses themselves above that. The bands reach half of
    `sample_rate`, the analysis rate (None for the recording's own).
    """

    name = "modulation"

    def __init__(self, *, sample_rate: int | None = 8000) -> None:
        self.sample_rate = sample_rate

    def validate(self) -> None:
        check_analysis_rate(self.sample_rate)

    def features(self) -> list[Feature]:
        meaning = "Fluctuation of mel band {} at {}-{} Hz"
        return [
            Feature(
                f"band{n}_{low}_{high}_db", "dB", meaning.format(n, low, high), "voicepath", "signals with known truth"
            )
            for n in range(1, N_BANDS + 1)
            for low, high in pairwise(EDGES_HZ)
        ]

    def measure(self, analysis: Analysis) -> np.ndarray:
        samples, rate = analysis.at_rate(self.sample_rate)
        length, step = round(_FRAME_S * rate), round(rate / _ENVELOPE_RATE_HZ)
        starts, bank = frame_starts(len(samples), length, step), filterbank(rate, length, N_BANDS)
        envelopes = np.sqrt(
            np.vstack([power_spectra(samples, starts[b], length) @ bank for b in blocks(len(starts), 4096)])
        )
        level = envelopes.sum(axis=1)
        sounding = np.flatnonzero(level > 0.03 * np.percentile(level, 99))
        envelopes = envelopes[sounding[0] : sounding[-1] + 1]
        envelopes /= envelopes.mean(axis=0)
        envelopes = np.pad(envelopes, ((0, max(_SEGMENT - len(envelopes), 0)), (0, 0)), "symmetric")
        spectra = np.array([mean_spectrum(envelope, _SEGMENT) for envelope in envelopes.T]) * 16 / (3 * _SEGMENT**2)
        edges = np.searchsorted(np.fft.rfftfreq(_SEGMENT, step / rate), EDGES_HZ[:-1])
        values = decibels(np.add.reduceat(spectra, edges, axis=1))
        if analysis.sample_rate < rate:
            analysis.note("lacks the band that some modulation features measure")
            values[np.fft.rfftfreq(length, 1 / rate)[bank.argmax(axis=0)] > analysis.sample_rate / 2] = np.nan
        return values.ravel()
