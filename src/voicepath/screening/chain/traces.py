"""The traces of a lossy codec, read from the audio whatever its file is called."""

import numpy as np

from voicepath.audio.activity import loud_level
from voicepath.audio.audibility import FRAME_S
from voicepath.audio.signals import frame_levels
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.family import Family, Feature
from voicepath.screening.chain import codecs

_GRID_S, _SPECTRUM_S, _LATEST_START_S = 1.5, 6, 10


def first_sound(analysis: Analysis) -> float:
    """When the voice begins, in seconds. A codec leaves no trace in the silence before it."""
    levels = frame_levels(analysis.samples[: _LATEST_START_S * analysis.sample_rate], analysis.sample_rate, FRAME_S)
    return float(np.argmax(levels > loud_level(levels) - 20) * FRAME_S)


class CodecTraces(Family):
    """A codec's frame grid, its low-pass cliff and its spectral holes, in the first seconds of sound.

    The same spectra show a recorder's hiss above 8 kHz, even under a vowel. That is NaN without the band: no fault.
    """

    version = 2
    name = "codec"

    def features(self) -> list[Feature]:
        return [
            Feature("grid", "", "Excess of zeros on the frame grid of AAC, MP3 or Opus, in standard errors"),
            Feature("cliff_pct", "%", "Where a low-pass cuts the spectrum off, as a share of the band; 100 if none"),
            Feature("edge_db", "dB", "The top of the band, re the trend below it"),
            Feature("hiss_smoothness_db", "dB", "Minus the ripple of the spectrum from 8 to 20 kHz"),
            Feature("hiss_level_db", "dB", "Its level there, on an arbitrary scale"),
            Feature("holes_pct", "%", "Share of time-frequency patches that are nearly empty"),
        ]

    def measure(self, analysis: Analysis) -> dict[str, float]:
        samples, rate = analysis.samples, analysis.sample_rate
        start = first_sound(analysis)
        spectra = codecs.loud_spectra(samples[: round((start + _SPECTRUM_S) * rate)], rate)
        cliff = codecs.cliff(spectra)
        smoothness, level = codecs.hiss(spectra)
        analysis.note("")  # a band that is absent is no fault
        return {
            "grid": codecs.grid_evidence(samples, rate, start, _GRID_S),
            "cliff_pct": 100 * cliff,
            "edge_db": codecs.edge(spectra),
            "hiss_smoothness_db": smoothness,
            "hiss_level_db": level,
            "holes_pct": 100 * codecs.holes(spectra, cliff),
        }
