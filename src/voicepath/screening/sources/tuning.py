"""How much of a sound lies on the notes of the tempered scale."""

from typing import NamedTuple

import numpy as np

from voicepath.screening.sources.partials import Partials, movements

_HALF_VIBRATO_FRAMES = 3
_WIDEST_VIBRATO_CENTS = 70.0


class Tuning(NamedTuple):
    """Shares of the partials, near 0 by chance. The harmonics of one pitch fall on its note and its fifth anyway.

    `scale_share` is on semitones at any tuning, less the two commonest notes. `concert_share` is on those of A 440,
    less the commonest.
    """

    scale_share: float
    concert_share: float


def find_tuning(every_frame: Partials, loud: np.ndarray) -> Tuning:
    """Each partial of the loud frames is averaged with itself half a cycle of vibrato later."""
    rows = np.flatnonzero(loud[:-_HALF_VIBRATO_FRAMES])
    partials = every_frame.rows(rows)
    moved = movements(partials, every_frame.rows(rows + _HALF_VIBRATO_FRAMES))
    lasts = np.abs(moved) < _WIDEST_VIBRATO_CENTS
    semitones = (partials.cents + lasts * moved / 2) / 100
    weights = partials.weights / max(len(rows), 1)

    offset = np.angle(np.sum(weights * np.exp(2j * np.pi * semitones))) / (2 * np.pi)
    on_scale = _by_note(semitones - offset, weights)
    at_concert_pitch = _by_note(semitones, weights * lasts)
    return Tuning(float(on_scale[:-2].sum()), float(at_concert_pitch[:-1].sum()))


def _by_note(semitones: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The weight on each of the twelve notes, least first. What lies between two notes counts against them."""
    notes = np.round(semitones).astype(int) % 12
    agreement = weights * np.cos(2 * np.pi * semitones)
    return np.sort(np.bincount(notes.ravel(), agreement.ravel(), minlength=12))
