"""The traits of a few seconds of sound that tell a voice from a machine or an instrument."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from voicepath.audio.signals import decibels
from voicepath.screening.sources.colours import Misfits, colour_change, hump, noise_misfits
from voicepath.screening.sources.partials import (
    BIN_HZ,
    HIGHEST_BIN,
    LOWEST_BIN,
    RATE_HZ,
    STEP,
    Partials,
    best_series,
    find_partials,
    movements,
    narrow_spectra,
)
from voicepath.screening.sources.timbre import are_saw_or_square, find_harmonics
from voicepath.screening.sources.tuning import Tuning, find_tuning

FEWEST_FRAMES = 8
MAINS_HZ = (50, 60)

_LOUD_RANGE_DB = 12.0  # so that the background in the pauses of a voice is not judged
_CLICK_FRAMES = 5
_SHORT_LAG = 2  # frames: 64 ms
_VIBRATO_LAGS = (4, 5, 6, 7)  # frames: a cycle at 4.5 to 8 Hz
_STILL_CENTS, _STILL_HZ, _GLIDE_CENTS = 0.5, 0.15, 30.0
_HARMONIC_CENTS, _STILL_HARMONIC_CENTS = 10.0, 3.0
_ONE_PITCH_SHARE = 0.85
_MAINS_TOLERANCE = 0.004
_BASS_HZ = 85
_LOWEST_FORMANT_HZ, _UPPER_FORMANTS_HZ, _HIGHEST_FORMANT_HZ = 150, 1900, 3670
_ENVELOPE_HZ = 300
_LEAKAGE_DB = 72.0  # what lies further below a partial may be the window's doing


class Traits(NamedTuple):
    """What `measure_traits` finds in the loud frames. A share runs from 0 to 1."""

    duration_s: float  # of the loud frames
    misfits: Misfits  # from the colours of noise
    hump_db: float
    colour_change_db: float
    likeness: float  # of the fine spectra of any two frames: 1 for one held sound
    bass_db: float  # below 85 Hz, re the whole
    upper_formant_db: float  # how far the spectrum rises again above 1,900 Hz
    breath_formant_db: float  # how far the noise between the partials rises again
    strongest_hz: float  # the usual frequency of the strongest partial
    beside_one_db: float  # the power beside the strongest partial, re the whole
    beside_two_db: float  # and beside the strongest two
    next_peak_db: float  # the highest peak beside the strongest partial, re the noise floor
    still_share: float  # of the power, in partials that move under 0.5 cents in 64 ms
    still_series_share: float  # of those partials, that are harmonics of one pitch
    spread_cents: float  # the median distance of the strongest partial from its usual frequency
    mains_share: float  # of the power, in multiples of the mains that move under 0.15 Hz in 64 ms
    drift_cents: float  # of the steadiest quarter of the partials, over one cycle of any vibrato
    glide_cents: float  # of all the partials together, in 64 ms
    partial_count: float  # in a frame
    series_share: float  # of the partials, that are harmonics of one pitch
    vowel_share: float  # of the frames, with one pitch whose harmonics are shaped as by formants
    formula_share: float  # of the frames, with one pitch whose harmonics fall by a formula
    pitch_hz: float
    reach_hz: float  # the highest harmonic above the noise
    last_harmonic_db: float  # its level re the strongest
    tuning: Tuning
    fade_db: float  # the usual fall in level in 32 ms


def measure_traits(samples: np.ndarray) -> Traits | None:
    """The traits of audio at 8 kHz, or None if too little of it is loud to judge."""
    spectra = narrow_spectra(samples)
    energy = spectra[:, LOWEST_BIN:].sum(axis=1)
    levels = decibels(energy)
    loud = levels > np.sort(levels)[-_CLICK_FRAMES - 1] - _LOUD_RANGE_DB
    paired = _loud_pairs(loud, _SHORT_LAG)
    if loud.sum() < FEWEST_FRAMES or len(paired) == 0:
        return None

    power = spectra[loud] / energy[loud, None]
    spectrum = power.mean(axis=0)
    beside_one = _without_strongest(power[:, :HIGHEST_BIN], 0.25)
    beside_two = _without_strongest(beside_one, 0.05)

    every_frame = find_partials(spectra)
    partials = every_frame.rows(loud)
    before = every_frame.rows(paired)
    moved = movements(before, every_frame.rows(paired + _SHORT_LAG))

    pitches, explained = best_series(partials, _HARMONIC_CENTS)
    has_one_pitch = explained > _ONE_PITCH_SHARE
    harmonics = find_harmonics(power, pitches)
    return Traits(
        duration_s=float(loud.sum() * STEP / RATE_HZ),
        misfits=noise_misfits(spectrum),
        hump_db=hump(spectrum),
        colour_change_db=colour_change(power),
        likeness=_likeness(power),
        bass_db=float(decibels(spectrum[LOWEST_BIN : round(_BASS_HZ / BIN_HZ)].sum())),
        upper_formant_db=_upper_formant(spectrum),
        breath_formant_db=_breath_formant(spectrum),
        strongest_hz=float(np.median(partials.frequencies[:, 0])),
        beside_one_db=float(np.median(decibels(beside_one.sum(axis=1)))),
        beside_two_db=float(np.median(decibels(beside_two.sum(axis=1)))),
        next_peak_db=_peak_over_floor(beside_one),
        still_share=_mean_share(before.shares, np.abs(moved) < _STILL_CENTS),
        still_series_share=_still_series_share(before, moved),
        spread_cents=_spread(partials.cents[:, 0]),
        mains_share=_mains_share(before, moved),
        drift_cents=min(_drift(every_frame, loud, lag) for lag in _VIBRATO_LAGS),
        glide_cents=_glide(before, moved),
        partial_count=float(np.count_nonzero(partials.shares, axis=1).mean()),
        series_share=float(explained.mean()),
        vowel_share=float(np.mean(has_one_pitch & harmonics.have_formants())),
        formula_share=float(np.mean((has_one_pitch & harmonics.follow_formula()) | are_saw_or_square(partials))),
        pitch_hz=float(np.median(pitches)),
        reach_hz=float(np.median(harmonics.reach_hz)),
        last_harmonic_db=float(np.median(harmonics.last_level_db)),
        tuning=find_tuning(every_frame, loud),
        fade_db=float(np.median(-np.diff(levels)[paired])),
    )


def _loud_pairs(loud: np.ndarray, lag: int) -> np.ndarray:
    """The loud frames that have another that many frames later."""
    return np.flatnonzero(loud[:-lag] & loud[lag:])


def _spread(values: np.ndarray) -> float:
    return float(np.median(np.abs(values - np.median(values))))


def _mean_share(shares: np.ndarray, which: np.ndarray) -> float:
    return float((shares * which).sum(axis=1).mean())


def _likeness(power: np.ndarray) -> float:
    """The mean cosine between the amplitude spectra of two frames."""
    directions = np.sqrt(power / power.sum(axis=1, keepdims=True))
    return float(np.sum(directions.mean(axis=0) ** 2))


def _upper_formant(spectrum: np.ndarray) -> float:
    """The envelope bridges the gaps between harmonics, so that those of the mains are no formants."""
    tops = ndimage.grey_closing(_smooth_levels(spectrum), round(_ENVELOPE_HZ / BIN_HZ))
    return _rise(tops, _UPPER_FORMANTS_HZ)


def _breath_formant(spectrum: np.ndarray) -> float:
    levels = _smooth_levels(spectrum)
    valleys = ndimage.grey_opening(levels, round(_ENVELOPE_HZ / BIN_HZ))
    return _rise(np.maximum(valleys, levels.max() - _LEAKAGE_DB), _LOWEST_FORMANT_HZ)


def _smooth_levels(spectrum: np.ndarray) -> np.ndarray:
    return decibels(ndimage.uniform_filter1d(spectrum.astype(float), 5))


def _rise(envelope: np.ndarray, from_hz: float) -> float:
    """The most that an envelope stands, from that frequency up, over its lowest point at a lower frequency."""
    first = round(_LOWEST_FORMANT_HZ / BIN_HZ)
    voice_band = envelope[first : round(_HIGHEST_FORMANT_HZ / BIN_HZ)]
    rises = voice_band - np.minimum.accumulate(voice_band)
    return float(rises[round(from_hz / BIN_HZ) - first :].max())


def _without_strongest(power: np.ndarray, spread: float) -> np.ndarray:
    """Spectra less their highest peak, and what lies within that fraction of its frequency, as a sweep smears it."""
    bins = np.arange(power.shape[1])
    audible = power * (bins >= LOWEST_BIN)
    peaks = audible.argmax(axis=1, keepdims=True)
    return audible * (np.abs(bins - peaks) > 4 + spread * peaks)


def _peak_over_floor(power: np.ndarray) -> float:
    floors = np.sort(power, axis=1)[:, power.shape[1] * 2 // 3]  # above the bins that were emptied
    return float(np.median(decibels(power.max(axis=1)) - decibels(floors)))


def _still_series_share(partials: Partials, moved_cents: np.ndarray) -> float:
    """The tolerance is too fine for the thirds of a tempered chord, and the peaks of breath noise are not still."""
    still = Partials(partials.frequencies, partials.shares * (np.abs(moved_cents) < 2 * _STILL_CENTS))
    return float(np.median(best_series(still, _STILL_HARMONIC_CENTS)[1]))


def _mains_share(partials: Partials, moved_cents: np.ndarray) -> float:
    frequencies = partials.frequencies
    is_still = np.abs(2 ** (moved_cents / 1200) - 1) * frequencies < _STILL_HZ
    errors = [np.abs(frequencies - mains * np.round(frequencies / mains)) for mains in MAINS_HZ]
    return max(_mean_share(partials.shares, is_still & (error < _MAINS_TOLERANCE * frequencies)) for error in errors)


def _drift(every_frame: Partials, loud: np.ndarray, lag: int) -> float:
    paired = _loud_pairs(loud, lag)
    partials = every_frame.rows(paired)
    distances = np.abs(movements(partials, every_frame.rows(paired + lag))).ravel()
    order = np.argsort(distances)
    weights = np.cumsum(partials.weights.ravel()[order])
    if not weights.any():
        return np.inf
    return float(distances[order[np.searchsorted(weights, weights[-1] / 4)]])


def _glide(partials: Partials, moved_cents: np.ndarray) -> float:
    """A voice's partials all move the same way, and so do not cancel."""
    weights = partials.weights * (np.abs(moved_cents) < _GLIDE_CENTS)
    if not weights.any():
        return _GLIDE_CENTS
    return float(np.abs((weights * moved_cents).sum(axis=1)).sum() / weights.sum())
