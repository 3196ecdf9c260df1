"""What is heard when the voice stops: the background, and the sound that lingers in the room.

Running speech stops at every closure, so these need no pause between words. A sustained vowel needs one.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, ndimage

from voicepath.audio.audibility import periodicity
from voicepath.audio.signals import blocks, decibels, frames, runs

RATE_HZ = 8000  # every recording has this band, so the measures do not depend on its rate
STEP_S = 0.005
BAND_EDGES_HZ = np.array([100, 250, 500, 1000, 2000, 3800])
_FRAME_S = 0.02
_SILENT_DB, _SILENT_BELOW_VOICE_DB = -92.0, 45.0  # 16-bit dither is under both, and a room is not
_FADE_S = 0.04  # an editor or a codec fades into silence
_FLOOR_S, _FLOOR_PERCENTILE = 0.03, 1
_FALL_S, _RISE_WEIGHT = 0.07, 0.6
_LONGEST_DIP_S, _SPEECH_DIPS_DB, _SPEECH_TIMBRE_DB = 0.5, 3.5, 6.0
_PAUSE_S, _FLOOR_WIDTH_DB, _SHALLOWEST_PAUSE_DB, _PITCHLESS = 0.08, 2.5, 5.0, 0.4


@dataclass(frozen=True)
class Envelopes:
    """The power in five bands every 5 ms, in shape (frames, bands), where a full-scale square wave sums to 1."""

    power: np.ndarray

    @classmethod
    def of(cls, samples: np.ndarray) -> Envelopes:
        """From samples at `RATE_HZ`."""
        length = round(_FRAME_S * RATE_HZ)
        window = np.hanning(length)
        framed = frames(samples, length, round(STEP_S * RATE_HZ))
        bands = np.empty((len(framed), len(BAND_EDGES_HZ) - 1))
        for block in blocks(len(framed), 1024):
            spectra = np.abs(fft.rfft(framed[block] * window)) ** 2
            bands[block] = np.add.reduceat(spectra, BAND_EDGES_HZ * length // RATE_HZ, axis=1)[:, :-1]
        return cls(2 * bands / (length * window @ window))

    @cached_property
    def total(self) -> np.ndarray:
        """The power of each frame."""
        return self.power.sum(axis=1)

    @cached_property
    def voice_db(self) -> float:
        """The mean level of the frames within 15 dB of the loudest 100 ms, in dB re full scale."""
        loud = np.sort(self.total)[-min(_steps(0.1), len(self.total))]
        return float(decibels(self.total[self.total >= loud / 10**1.5].mean()))

    @cached_property
    def silent(self) -> np.ndarray:
        """Which frames hold digital silence, as an editor or a noise gate leaves."""
        return decibels(self.total) < min(_SILENT_DB, self.voice_db - _SILENT_BELOW_VOICE_DB)

    def levels(self, smoothing_s: float) -> np.ndarray:
        """Smoothed band levels in dB; NaN in and beside digital silence, which tells nothing of the room."""
        levels = decibels(ndimage.uniform_filter1d(self.power, _steps(smoothing_s), axis=0))
        levels[ndimage.maximum_filter1d(self.silent, 2 * _steps(_FADE_S) + 1)] = np.nan
        return levels


def total_level(levels: np.ndarray) -> np.ndarray:
    """The level of all the bands together, in dB."""
    return decibels((10 ** (levels / 10)).sum(axis=-1))


def is_running_speech(envelopes: Envelopes) -> bool:
    """Whether the sound comes in syllables: the level dips again and again, and the loud parts differ in timbre."""
    levels = _known(envelopes.levels(2 * _FLOOR_S))
    if len(levels) == 0:
        return False
    bridged = ndimage.grey_closing(levels, size=(_steps(_LONGEST_DIP_S) + 1, 1), mode="nearest")
    dips = np.percentile(bridged - levels, 80, axis=0).mean()
    total = total_level(levels)
    loud = levels[total >= np.percentile(total, 60)]
    low, high = np.percentile(loud - loud.mean(axis=1, keepdims=True), [15, 85], axis=0)
    return bool(dips >= _SPEECH_DIPS_DB and np.mean(high - low) >= _SPEECH_TIMBRE_DB)


def has_noisy_pause(envelopes: Envelopes, samples: np.ndarray) -> bool:
    """Whether the level often rests on a floor that has no pitch, as it does where loud noise fills the pauses."""
    level = total_level(envelopes.levels(_PAUSE_S))
    if np.isnan(level).all():
        return False
    floor = np.nanpercentile(level, 3)
    resting = np.flatnonzero(level < floor + _FLOOR_WIDTH_DB)
    if len(resting) < max(_steps(_PAUSE_S), 0.1 * len(level)) or floor > envelopes.voice_db - _SHALLOWEST_PAUSE_DB:
        return False
    half = round(_PAUSE_S * RATE_HZ / 2)
    centres = resting[np.linspace(0, len(resting) - 1, 5, dtype=int)] * round(STEP_S * RATE_HZ)
    pitched = [periodicity(samples[max(centre - half, 0) : centre + half], RATE_HZ) for centre in centres]
    return bool(np.median(pitched) < _PITCHLESS)


def has_offset(envelopes: Envelopes) -> bool:
    """Whether the voice is followed by 20 dB less sound, and not by a cut or by digital silence."""
    level = total_level(envelopes.levels(_PAUSE_S))
    after = level[envelopes.total.argmax() :]
    return bool(np.sum(after < envelopes.voice_db - 20) >= _steps(_FALL_S))


def background_levels(envelopes: Envelopes) -> np.ndarray:
    """The level of each band at its quietest, in dB re full scale. Each band may be quiet at another time."""
    return np.percentile(_known(envelopes.levels(_FLOOR_S)), _FLOOR_PERCENTILE, axis=0)


def quickest_changes(envelopes: Envelopes, quickest_pct: float) -> tuple[float, float]:
    """The change of level in 70 ms at the quickest offsets and at the quickest onsets, in dB, averaged over the bands.

    `quickest_pct` is the share of the time that counts as the quickest. Both are NaN if the sound is too short.
    """
    levels, lag = envelopes.levels(2 * STEP_S), _steps(_FALL_S)
    changes = _known(levels[lag:] - levels[:-lag])
    if len(changes) == 0:
        return np.nan, np.nan
    fall, rise = np.percentile(changes, [quickest_pct, 100 - quickest_pct], axis=0).mean(axis=1)
    return float(fall), float(rise)


def lingering(fall_db: float, rise_db: float) -> float:
    """How much of a slow fall is the room's, in dB.

    Noise and a breathy voice make offsets and onsets shallow alike, and a room only the offsets. So part of the height
    of the onsets is added.
    """
    return fall_db + _RISE_WEIGHT * rise_db


def longest_silence(envelopes: Envelopes) -> float:
    """The longest stretch of digital silence, in seconds."""
    return float(np.diff(runs(envelopes.silent)).max(initial=0) * STEP_S)


def tail(envelopes: Envelopes) -> float:
    """For how long the last sound dies away, from 10 to 35 dB under the voice, in seconds. It is 0 at a cut."""
    level = decibels(ndimage.uniform_filter1d(envelopes.total, _steps(_FLOOR_S))) - envelopes.voice_db
    after = level[np.flatnonzero(level >= min(level.max(), -10))[-1] :]
    end = max(after.min() + 5, -35)  # a steady background is no part of it
    return float(np.argmax(after <= end) * STEP_S)


def _known(levels: np.ndarray) -> np.ndarray:
    return levels[np.isfinite(levels[:, 0])]


def _steps(seconds: float) -> int:
    return round(seconds / STEP_S)
