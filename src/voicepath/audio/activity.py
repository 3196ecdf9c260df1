"""Where in a recording someone is making a sound, and where there is only background."""

import numpy as np
from scipy import fft

from voicepath.audio.audibility import FRAME_S, SILENT_DB, periodicity
from voicepath.audio.signals import TINY_POWER, blocks, decibels, frame_levels, frames, runs

PAUSE_FRAMES = 12
SHORTEST_SOUND_FRAMES = 4


def loud_level(levels: np.ndarray) -> float:
    """The level that lasts for 100 ms or more, so that a click does not set it."""
    return float(np.sort(levels)[-min(10, len(levels))])


def find_pause(samples: np.ndarray, sample_rate: int) -> np.ndarray | None:
    """The indices of the 10 ms frames that hold only background noise, or None if the voice never stops.

    The quietest stretch is a pause if it is steady and either far below the voice, or somewhat below it with no pitch
    and another timbre. The fading end of a breathy vowel fails that last test. Digital silence does not count.
    """
    levels = frame_levels(samples, sample_rate, FRAME_S)
    stretches = frames(levels, PAUSE_FRAMES, 1)
    highest = np.where(stretches.min(axis=1, initial=0) > SILENT_DB, stretches.max(axis=1, initial=-300), np.inf)
    if not np.isfinite(highest).any():
        return None
    length, quietest = round(FRAME_S * sample_rate), int(highest.argmin())
    loudest = int(np.median(stretches, axis=1).argmax())
    quiet, loud = (samples[start * length : (start + PAUSE_FRAMES) * length] for start in (quietest, loudest))
    depth = loud_level(levels) - highest[quietest]
    distinct = depth > 3 and periodicity(quiet, sample_rate) < 0.4 and _likeness(quiet, loud, length) < 0.75
    # Background is a floor. If much lies below this stretch, it is a fricative or a weak syllable.
    is_floor = np.sum((levels > SILENT_DB) & (levels < np.median(stretches[quietest]) - 7)) <= 2 + len(levels) // 200
    if stretches[quietest].std() > 4.5 or not (depth >= 25 or (distinct and is_floor)):
        return None
    background = highest <= highest[quietest] + 1.5
    return np.flatnonzero(np.convolve(background, np.ones(PAUSE_FRAMES)))


def find_sounds(samples: np.ndarray, sample_rate: int, *, range_db: float = 60.0, min_pause: float = 0.3) -> np.ndarray:
    """The start and end, in seconds, of each stretch of sound between pauses of at least `min_pause` seconds.

    Sound is what rises above the background, and lies within `range_db` of the loudest voice.
    """
    levels = frame_levels(samples, sample_rate, FRAME_S)
    if len(levels) < PAUSE_FRAMES:
        return np.empty((0, 2))
    threshold = max(loud_level(levels) - range_db, SILENT_DB)
    pause = find_pause(samples, sample_rate)
    # Where the pauses are mostly digital silence, a short quiet stretch is more likely a weak consonant than the room.
    if pause is not None and len(pause) >= 0.75 * np.sum(levels <= SILENT_DB):
        background = levels[pause]
        threshold = max(threshold, np.median(background) + np.clip(4 * background.std(), 2, 8))
    sounds = runs(levels > threshold)
    sounds = _bridge(sounds[sounds[:, 1] - sounds[:, 0] > 1], 3)
    sounds = _bridge(sounds[sounds[:, 1] - sounds[:, 0] >= SHORTEST_SOUND_FRAMES], min_pause / FRAME_S)
    times = sounds * round(FRAME_S * sample_rate) / sample_rate
    return np.where(sounds == len(levels), len(samples) / sample_rate, times)


def snr(samples: np.ndarray, sample_rate: int) -> float:
    """The power of the sound over that of the pauses, in dB. NaN if there is no pause to measure the noise in."""
    if (pause := find_pause(samples, sample_rate)) is None:
        return np.nan
    power = 10 ** (frame_levels(samples, sample_rate, FRAME_S) / 10)
    noise = power[pause].mean()
    sound = power[power > 1.5 * noise]
    return float(decibels(sound.mean() / noise - 1)) if len(sound) else np.nan


def mean_spectrum(samples: np.ndarray, length: int, window: np.ndarray | None = None) -> np.ndarray:
    """The mean power spectrum of half-overlapping frames of `length` samples, with a Hann window by default.

    Signals that stand side by side get a row each.
    """
    framed, window = frames(samples, length, length // 2), np.hanning(length) if window is None else window
    total = np.full((*samples.shape[1:], length // 2 + 1), TINY_POWER)
    for block in blocks(len(framed), 512):
        part = framed[block]
        total += (np.abs(fft.rfft((part - part.mean(axis=-1, keepdims=True)) * window)) ** 2).sum(axis=0)
    return total / max(len(framed), 1)


def _likeness(first: np.ndarray, second: np.ndarray, length: int) -> float:
    """The overlap of two coarse spectra, from 0 to 1, whatever their levels."""
    a, b = mean_spectrum(first, length // 2), mean_spectrum(second, length // 2)
    return float(np.sqrt(a / a.sum() * b / b.sum()).sum())


def _bridge(spans: np.ndarray, gap: float) -> np.ndarray:
    """Join spans that are less than `gap` apart."""
    apart = spans[1:, 0] - spans[:-1, 1] >= gap
    return np.column_stack([spans[np.r_[True, apart], 0], spans[np.r_[apart, True], 1]]) if len(spans) else spans
