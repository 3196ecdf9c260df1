"""The levels of the harmonics of a pitch, and whether formants or a formula shaped them. One row per frame."""

from typing import NamedTuple

import numpy as np

from voicepath.audio.signals import decibels
from voicepath.screening.sources.partials import BIN_HZ, HIGHEST_BIN, LOWEST_BIN, Partials

_NUMBERS = np.arange(1, 81)
_HIGHEST_HZ = 3600.0
_TELEPHONE_HZ = 3300.0  # harmonics that stop above this may have been cut off by the line
_OVER_NOISE = 30.0  # times the lower quartile of the spectrum
_FAINTEST_DB, _FAINT_DB, _STRONG_DB = -60.0, -45.0, -35.0
_FORMANT_MISFIT_DB = 2.0
_CLIFF_DB = 25.0
_WAVEFORM_MISFIT_DB = 0.6


class Harmonics(NamedTuple):
    """The pitch in hertz, each harmonic's level in dB re the strongest, and whether it stands above the noise."""

    pitches: np.ndarray
    levels: np.ndarray
    audible: np.ndarray

    @property
    def reach_hz(self) -> np.ndarray:
        """The frequency of the last audible harmonic."""
        return (self._last() + 1) * self.pitches

    @property
    def last_level_db(self) -> np.ndarray:
        return self.levels[np.arange(len(self.levels)), self._last()]

    def have_formants(self) -> np.ndarray:
        """A chord can pass for the upper harmonics of a deep pitch, but a voice has one of its lowest three."""
        has_lowest = (self.audible & (self.levels > _STRONG_DB))[:, :3].any(axis=1)
        is_uneven = _formula_misfits(self.levels, self.audible) > _FORMANT_MISFIT_DB
        return has_lowest & is_uneven & ~self._stop_dead()

    def follow_formula(self) -> np.ndarray:
        """A few harmonics can fit by chance, so the fewer they are, the closer they must."""
        counted = self.audible & (self.levels > _FAINT_DB)
        tolerances_db = np.minimum(0.15 * (counted.sum(axis=1) - 2), 0.8)
        return _formula_misfits(self.levels, counted) < tolerances_db

    def _last(self) -> np.ndarray:
        return self.audible.cumsum(axis=1).argmax(axis=1)

    def _stop_dead(self) -> np.ndarray:
        """Additive synthesis has a last harmonic and then nothing. Those of a voice sink into the noise."""
        beyond = np.where(self._last()[:, None] + 1 < _NUMBERS, self.levels, -np.inf).max(axis=1)
        has_room = self.reach_hz + self.pitches < _TELEPHONE_HZ
        return has_room & (self.last_level_db > np.maximum(beyond + _CLIFF_DB, _STRONG_DB))


def find_harmonics(power: np.ndarray, pitches: np.ndarray) -> Harmonics:
    """The power around each multiple of the pitch. The bands widen with frequency, as vibrato spreads a harmonic."""
    spacing = pitches[:, None] / BIN_HZ
    centres = spacing * _NUMBERS
    half_widths = np.minimum(0.3 * spacing, 2 + 0.03 * centres)
    starts = np.clip(np.round(centres - half_widths).astype(int), 1, HIGHEST_BIN)
    stops = np.clip(np.round(centres + half_widths).astype(int), 1, HIGHEST_BIN)
    totals = np.cumsum(power, axis=1, dtype=float)
    bands = np.take_along_axis(totals, stops, axis=1) - np.take_along_axis(totals, starts - 1, axis=1)
    levels = decibels(bands / (bands.max(axis=1, keepdims=True) + 1e-30))

    ranked = np.sort(power[:, LOWEST_BIN:HIGHEST_BIN], axis=1)
    noise = ranked[:, [ranked.shape[1] // 4]] * (stops - starts + 1)
    audible = (bands > _OVER_NOISE * noise) & (levels > _FAINTEST_DB) & (centres < _HIGHEST_HZ / BIN_HZ)
    return Harmonics(pitches, levels, audible)


def are_saw_or_square(partials: Partials) -> np.ndarray:
    """Whether the strongest four partials are all, or the odd, harmonics at 1/n. Aliasing may spoil the weaker ones."""
    frequencies, shares = partials.frequencies[:, :4], partials.shares[:, :4]
    found = np.zeros(len(shares), bool)
    for numbers in (np.array([1, 2, 3, 4]), np.array([1, 3, 5, 7])):
        expected_hz = frequencies[:, :1] * numbers
        is_there = (np.abs(frequencies / expected_hz - 1) < 0.01) & (shares > 0)
        fits = is_there & (np.abs(decibels(shares * numbers**2) - decibels(shares[:, :1])) < _WAVEFORM_MISFIT_DB)
        found |= fits[:, :3].all(axis=1) & (fits[:, 3] | (expected_hz[:, 3] > _HIGHEST_HZ))
    return found


def _formula_misfits(levels: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The RMS distance in dB of the harmonics from the nearer of a power law and a constant ratio."""
    counts = np.maximum(counted.sum(axis=1, keepdims=True), 1)

    def centred(values: np.ndarray) -> np.ndarray:
        return counted * (values - (values * counted).sum(axis=1, keepdims=True) / counts)

    heights = centred(levels)
    axes = (centred(_NUMBERS), centred(np.log(_NUMBERS)))
    fitted = [np.sum(axis * heights, axis=1) ** 2 / (np.sum(axis**2, axis=1) + 1e-9) for axis in axes]
    residuals = np.maximum(np.sum(heights**2, axis=1) - np.maximum(*fitted), 0)
    return np.sqrt(residuals / np.maximum(counts[:, 0] - 2, 1))
