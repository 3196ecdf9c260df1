"""How periodic each part of the spectrum is, and the levels of the first harmonics."""

from functools import cache
from itertools import pairwise

import numpy as np
from scipy import fft

from voicepath.audio.signals import blocks, decibels
from voicepath.dsp.spectra import hann, power_spectra
from voicepath.dsp.summaries import WORDS, summarize
from voicepath.engines.praat import PitchSettings
from voicepath.extraction.analysis import Analysis, pitch_settings
from voicepath.extraction.family import Family, Feature
from voicepath.extraction.limits import DEMANDING

EDGES_HZ = (50, 400, 800, 1300, 2000, 2800, 3800)
N_HARMONICS = 8
_RATE_HZ, _PERIODS = 8000, 4
_STAND_IN_F0_HZ = 150.0  # where to look for periodicity in a voice that has no pitch at all
_STATISTICS = ("mean", "sd", "p10", "p90")


class Periodicity(Family):
    """Over voiced frames: the harmonics-to-noise ratio in six bands to 3.8 kHz, and the levels of eight harmonics.

    Breath noise takes over the high bands first, which one HNR for the whole spectrum hides. The values are in dB. A
    harmonic above 3.8 kHz is NaN, and with no pitch so is every measure.

    Parameters
    ----------
    pitch_floor, pitch_ceiling : float, optional
        The pitch range in hertz, as in `Acoustic`.
    frame_step : float, optional
        The step of the pitch track in seconds. The default is Praat's.

    Examples
    --------
    >>> row = Periodicity().transform([vp.datasets.synthesize(hnr=15).recording]).iloc[0]
    >>> bool(row["periodicity_hnr_50_400_mean_db"] > row["periodicity_hnr_2800_3800_mean_db"] + 15)
    True
    """

    version = 3
    name = "periodicity"
    limit = DEMANDING

    def __init__(
        self, *, pitch_floor: float | None = None, pitch_ceiling: float | None = None, frame_step: float | None = None
    ) -> None:
        self.pitch_floor = pitch_floor
        self.pitch_ceiling = pitch_ceiling
        self.frame_step = frame_step

    def validate(self) -> None:
        pitch_settings(self.pitch_floor, self.pitch_ceiling, self.frame_step)

    def features(self) -> list[Feature]:
        return _features()

    def measure(self, analysis: Analysis) -> np.ndarray | dict[str, float]:
        settings = analysis.settle(pitch_settings(self.pitch_floor, self.pitch_ceiling, self.frame_step))
        if not analysis.check_voicing(settings):
            return {}
        voiced = np.isfinite(analysis.pitch(settings).f0)
        tracks = analysis.shared(tracks_along_pitch, settings)[voiced]
        return np.column_stack([summarize(tracks, statistic) for statistic in _STATISTICS]).ravel()


def bridged(times: np.ndarray, f0: np.ndarray) -> np.ndarray:
    """F0 with straight lines across the unvoiced frames."""
    voiced = np.isfinite(f0)
    return np.interp(times, times[voiced], f0[voiced]) if voiced.any() else np.full(len(times), _STAND_IN_F0_HZ)


def tracks_along_pitch(analysis: Analysis, settings: PitchSettings) -> np.ndarray:
    """`periodicity_tracks` at each frame of the pitch track, voiced or not."""
    times, f0 = analysis.pitch(settings)
    return periodicity_tracks(analysis, times, bridged(times, f0), settings.floor)


def periodicity_tracks(analysis: Analysis, times: np.ndarray, f0: np.ndarray, pitch_floor: float) -> np.ndarray:
    """At each time and F0: the HNR of each band, then the level of each harmonic, in dB."""
    samples, length = analysis.at_rate(_RATE_HZ)[0], round(_PERIODS * _RATE_HZ / pitch_floor)
    starts = np.round(times * _RATE_HZ - length / 2).astype(np.int64)
    return np.vstack([_tracks(samples, starts[block], length, f0[block]) for block in blocks(len(f0), 1024)])


def _tracks(samples: np.ndarray, starts: np.ndarray, length: int, f0: np.ndarray) -> np.ndarray:
    size = fft.next_fast_len(2 * length, real=True)
    power = power_spectra(samples, starts, length, size) + np.float32(1e-30)
    frequency = fft.rfftfreq(size, 1 / _RATE_HZ)
    # A band's autocorrelation at one period, divided by the window's own (Boersma 1993).
    edges = np.searchsorted(frequency, EDGES_HZ)
    comb = np.cos(np.float32(2 * np.pi) * np.outer(1 / f0, frequency).astype(np.float32))
    correlation = np.add.reduceat(power * comb, edges, axis=1)[:, :-1] / np.add.reduceat(power, edges, axis=1)[:, :-1]
    taper = np.interp(_RATE_HZ / f0, np.arange(length), _window_correlation(length))
    r = np.clip(correlation / taper[:, None], 0.03, 0.999)

    centres = np.round(np.outer(f0, np.arange(1, N_HARMONICS + 1)) * size / _RATE_HZ).astype(int)
    nearby = [np.take_along_axis(power, np.minimum(centres + shift, size // 2), axis=1) for shift in range(-2, 3)]
    levels = decibels(np.max(nearby, axis=0) / power.sum(axis=1, keepdims=True))
    return np.hstack([decibels(r / (1 - r)), np.where(centres < edges[-1], levels, np.nan)])


@cache
def _window_correlation(length: int) -> np.ndarray:
    correlation = np.correlate(hann(length), hann(length), "full")[length - 1 :]
    return correlation / correlation[0]


@cache
def _features() -> list[Feature]:
    tracks = {
        f"hnr_{low}_{high}": f"the harmonics-to-noise ratio in {low}-{high} Hz" for low, high in pairwise(EDGES_HZ)
    }
    tracks |= {f"h{n}": f"the peak of harmonic {n} over the frame's power" for n in range(1, N_HARMONICS + 1)}
    return [
        Feature(
            f"{name}_{statistic}_db", "dB", f"{WORDS[statistic]} of {meaning}", "voicepath", "signals with known truth"
        )
        for name, meaning in tracks.items()
        for statistic in _STATISTICS
    ]
