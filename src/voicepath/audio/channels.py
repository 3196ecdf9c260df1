"""Which channel of a recording holds the microphone's voice.

The others may hold an electroglottograph, hiss, mains hum, crosstalk or a second microphone. Only sound that has passed
through a vocal tract has formants, so they tell a voice from the first two however loud those are.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy import fft, ndimage

from voicepath.audio.audibility import unusable
from voicepath.audio.formats.source import Source
from voicepath.audio.register import RATE_HZ, find_register
from voicepath.audio.signals import decibels, frames, resample
from voicepath.errors import AudioError

# The depth of formants: 1.5 dB or more in real voices, and mostly over 2.5; 0.3 to 1.4 dB in electroglottographs.
_CLEAR_FORMANTS_DB, _FAINT_FORMANTS_DB = 1.8, 1.3
_CROSSTALK_DB = 9.0  # two microphones in front of one mouth differ by less
_BACKGROUND_DB = 18.0
_SAME_HARMONICS, _SAME_FORMANTS = 0.45, 0.6
_MAINS_LAGS_S, _HUM = (0.1, 0.2), 0.85  # each lag is a whole number of cycles at both 50 and 60 Hz

_LOUDEST_SECONDS = 6
_FRAME = 400
_HARMONIC_HZ, _SMOOTHING_HZ = 10, 150  # smoothing that keeps the harmonics, and that leaves only formants
_FREQUENCIES_HZ = fft.rfftfreq(_FRAME, 1 / RATE_HZ)
_ABOVE_RUMBLE = _FREQUENCIES_HZ >= 100
_FORMANT_BAND = (_FREQUENCIES_HZ >= 400) & (_FREQUENCIES_HZ <= 3300)


def voice_channel(source: Source) -> int:
    """The number of the channel to measure, from 0. Raises `AudioError` if no one channel is clearly the voice."""
    if source.n_channels == 1 or source.n_samples < 0.1 * source.sample_rate:
        return 0
    excerpt = _loudest_seconds(source)
    if (excerpt == excerpt[:, :1]).all():
        return 0
    silent = ("silent", "only a click")
    audible = [
        number for number, samples in enumerate(excerpt.T) if unusable(samples, source.sample_rate) not in silent
    ]
    if not audible:
        return int(excerpt.var(axis=0).argmax())

    sounds = {number: resample(excerpt[:, number], source.sample_rate, RATE_HZ) for number in audible}
    candidates = _with_formants(sounds)
    if not candidates:
        raise _undecided(range(source.n_channels), "none of them has the formants of a voice")

    levels = {number: _level(sounds[number]) for number in candidates}
    loudest = max(candidates, key=levels.__getitem__)
    rivals = [number for number in candidates if levels[number] > levels[loudest] - _BACKGROUND_DB]
    if not all(_same_sound(sounds[loudest], sounds[number]) for number in rivals):
        raise _undecided(rivals, "they hold different sounds")
    return next(number for number in rivals if levels[number] > levels[loudest] - _CROSSTALK_DB)


def formant_depth(samples: np.ndarray) -> float:
    """How far, in dB, the spectral envelope of the loud frames strays from a smooth slope. The rate is 8 kHz."""
    power = ndimage.uniform_filter1d(_spectra(samples), 5, axis=0)
    # The harmonics of a high voice are far apart, and must not pass for formants.
    width_hz = np.fmax(_SMOOTHING_HZ, 0.45 * find_register(samples).f0)
    return float(np.median(_shapes(power[_loud(power)], width_hz).std(axis=1)))


def _with_formants(sounds: dict[int, np.ndarray]) -> list[int]:
    """The channels that could be a voice."""
    depths = {number: formant_depth(sound) for number, sound in sounds.items()}
    without_hum = {number: depth for number, depth in depths.items() if not _is_hum(sounds[number])}
    if max(without_hum.values(), default=0) >= _FAINT_FORMANTS_DB:
        depths = without_hum
    deepest = max(depths.values())
    if deepest < _FAINT_FORMANTS_DB:
        return []
    needed = _CLEAR_FORMANTS_DB if deepest >= _CLEAR_FORMANTS_DB else 2 / 3 * deepest
    return [number for number, depth in depths.items() if depth >= needed]


def _loudest_seconds(source: Source) -> np.ndarray:
    """The loudest few seconds of each channel, joined, for all channels: in shape (samples, channels)."""
    kept: list[np.ndarray] = []
    loudness = np.empty((0, source.n_channels))
    for second in _seconds(source):
        kept.append(second)
        loudness = np.vstack([loudness, second.var(axis=0)])
        loudest = np.unique(np.argsort(-loudness, axis=0, kind="stable")[:_LOUDEST_SECONDS])
        kept, loudness = [kept[position] for position in loudest], loudness[loudest]
    return np.vstack(kept)


def _seconds(source: Source) -> Iterator[np.ndarray]:
    pending: list[np.ndarray] = []
    for block in source.read(0, source.n_samples):
        pending.append(np.nan_to_num(block, posinf=0, neginf=0))
        if sum(map(len, pending)) >= source.sample_rate:
            joined = np.vstack(pending)
            yield from np.array_split(joined, len(joined) // source.sample_rate)
            pending = []
    if pending:
        yield np.vstack(pending)


def _is_hum(samples: np.ndarray) -> bool:
    """Whether a sound keeps step with the mains, as no voice can."""
    centred = samples - samples.mean()
    if len(centred) < 2 * max(_MAINS_LAGS_S) * RATE_HZ:
        return False

    def correlation(lag: int) -> float:
        earlier, later = centred[:-lag], centred[lag:]
        return earlier @ later / (np.linalg.norm(earlier) * np.linalg.norm(later) + 1e-300)

    lags = [round(seconds * RATE_HZ) for seconds in _MAINS_LAGS_S]
    return all(max(map(correlation, range(lag - 2, lag + 3))) > _HUM for lag in lags)


def _same_sound(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two channels have the same harmonics and formants at the same times, as two microphones do."""
    powers = _spectra(first), _spectra(second)
    loud = _loud(powers[0]) | _loud(powers[1])
    for width_hz, needed in ((_HARMONIC_HZ, _SAME_HARMONICS), (_SMOOTHING_HZ, _SAME_FORMANTS)):
        shapes = [_shapes(power[loud], width_hz).ravel() for power in powers]
        if np.corrcoef(shapes[0], shapes[1])[0, 1] < needed:
            return False
    return True


def _level(samples: np.ndarray) -> float:
    return float(decibels(_spectra(samples)[:, _ABOVE_RUMBLE].mean()))


def _spectra(samples: np.ndarray) -> np.ndarray:
    framed = frames(samples, _FRAME, _FRAME // 2)
    centred = framed - framed.mean(axis=1, keepdims=True)
    return np.abs(fft.rfft(centred * np.blackman(_FRAME))) ** 2


def _loud(power: np.ndarray) -> np.ndarray:
    """The frames within 15 dB of the loud ones, rumble aside."""
    energy = power[:, _ABOVE_RUMBLE].sum(axis=1)
    return energy >= np.percentile(energy, 95) / 30


def _shapes(power: np.ndarray, width_hz: float) -> np.ndarray:
    """Smoothed levels in the band of the formants, less the parabola in log frequency that fits each frame best."""
    levels = decibels(np.maximum(power, 1e-10 * power.max()))
    band = ndimage.gaussian_filter1d(levels, width_hz / _FREQUENCIES_HZ[1], axis=1)[:, _FORMANT_BAND]
    octaves = np.log2(_FREQUENCIES_HZ[_FORMANT_BAND])
    return band - (np.vander(octaves, 3) @ np.polyfit(octaves, band.T, 2)).T


def _undecided(channels: Iterable[int], why: str) -> AudioError:
    *others, last = map(str, channels)
    return AudioError(
        f"cannot tell which of the channels {', '.join(others)} and {last} holds the microphone's voice, since {why}. "
        "Name one, counted from 0, with channel= or a 'channel' column"
    )
