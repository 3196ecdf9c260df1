"""Other clinics, simulated: pauses, a room, a microphone, background noise and a codec.

A setting that is a pair is a range, from which each recording draws its own value.
"""

import io
from collections.abc import Sequence
from typing import Any

import av
import numpy as np
from scipy import fft, signal

from voicepath.audio.signals import decibels, frame_levels, resample
from voicepath.errors import check_choice, check_range
from voicepath.preprocessing.augmentation import RandomStep

Range = float | Sequence[float]

_FIRST_REFLECTION_S = 0.002
_N_EARLY_REFLECTIONS, _EARLY_S = 8, 0.025
_AIR_HZ = 2000  # above this, walls and air absorb more, and a room's tail is shorter
_RESPONSE_HZ = (125, 250, 500, 1000, 2000, 4000, 8000)
_LOWEST_NOISE_HZ = 50
_VOICE_RANGE_DB = 25  # frames this close to the loudest count as the voice
_ENCODERS = {"aac": "aac", "mp3": "libmp3lame", "opus": "libopus"}
# An encoder's deepest search takes three times as long, and leaves the same kinds of trace.
_QUICK_SEARCH = {"aac": {"aac_coder": "fast"}, "mp3": {"compression_level": "7"}, "opus": {"compression_level": "3"}}
_CONTAINERS = {"aac": "ipod", "mp3": "mp3", "opus": "ogg"}
_MP3_DELAY_SAMPLES = 1105  # of the encoder and the decoder together


class AddPauses(RandomStep):
    """Put silence before and after the voice, for a room's tail and its noise to fill.

    Parameters
    ----------
    length : float or pair of float, default (0, 0.6)
        Of each pause, in seconds.
    random_state : int, default 0
        The seed. The draw depends on it and on the audio alone.

    Examples
    --------
    >>> [padded] = AddPauses(0.5).transform([voice])
    >>> voice.duration, padded.duration
    (1.0, 2.0)
    """

    def __init__(self, length: Range = (0, 0.6), *, random_state: int = 0) -> None:
        self.length = length
        self.random_state = random_state

    def validate(self) -> None:
        _check("length", self.length, 0, 10, "s")

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        random = self.generator(samples)
        before, after = (round(_draw(self.length, random) * sample_rate) for _ in range(2))
        return np.pad(samples, (before, after), constant_values=samples.mean())


class Room(RandomStep):
    """Add a room: a few early reflections, and then a tail of decaying noise. The length and the level stay.

    Parameters
    ----------
    decay : float or pair of float, default (0.15, 0.7)
        The reverberation time in seconds, in which the tail falls by 60 dB.
    direct_db : float or pair of float, default (4, 24)
        The direct sound over all the reflections, in dB. In an office, 20 is about 5 cm away and 6 about 25 cm.
    random_state : int, default 0
        The seed. The draw depends on it and on the audio alone.

    Examples
    --------
    >>> padded = vp.Recording(np.pad(voice.samples, (0, 8000)), 16000)
    >>> [heard] = Room(decay=0.6, direct_db=6).transform([padded])
    >>> bool(heard.samples[16000:17000].std() > 0.1 * voice.samples.std())
    True
    """

    def __init__(self, decay: Range = (0.15, 0.7), *, direct_db: Range = (4, 24), random_state: int = 0) -> None:
        self.decay = decay
        self.direct_db = direct_db
        self.random_state = random_state

    def validate(self) -> None:
        _check("decay", self.decay, 0.05, 5, "s")
        _check("direct_db", self.direct_db, -20, 60, "dB")

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        random = self.generator(samples)
        response = _reflections(_draw(self.decay, random), sample_rate, random)
        response *= 10 ** (-_draw(self.direct_db, random) / 20)
        response[0] = 1
        heard = signal.oaconvolve(samples, response)[: len(samples)]
        return _at_level_of(samples, heard)


class Microphone(RandomStep):
    """Colour the sound as another microphone would, and cut its lowest frequencies. The level stays.

    Parameters
    ----------
    colour_db : float, default 3
        The SD of the gain at each octave from 125 Hz to 8 kHz, in dB.
    high_pass : float or pair of float, default (30, 200)
        The corner of a second-order high-pass filter, in hertz.
    random_state : int, default 0
        The seed. The draw depends on it and on the audio alone.

    Examples
    --------
    >>> hum = vp.Recording(np.sin(2 * np.pi * 50 * np.arange(16000) / 16000) + voice.samples, 16000)
    >>> [heard] = Microphone(colour_db=0, high_pass=200).transform([hum])
    >>> before, after = (np.abs(np.fft.rfft(each.samples))[50] for each in (hum, heard))
    >>> bool(after < 0.5 * before)
    True
    """

    def __init__(self, colour_db: float = 3.0, *, high_pass: Range = (30, 200), random_state: int = 0) -> None:
        self.colour_db = colour_db
        self.high_pass = high_pass
        self.random_state = random_state

    def validate(self) -> None:
        check_range("colour_db", self.colour_db, 0, 20, "dB")
        _check("high_pass", self.high_pass, 1, 1000, "Hz")

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        random = self.generator(samples)
        gains_db = random.normal(0, self.colour_db, len(_RESPONSE_HZ))
        length = 2 * round(0.016 * sample_rate)
        frequencies = fft.rfftfreq(length, 1 / sample_rate)
        curve_db = np.interp(np.log(frequencies + 1), np.log(_RESPONSE_HZ), gains_db)
        response = fft.fftshift(fft.irfft(10 ** (curve_db / 20)))[1:]
        coloured = signal.oaconvolve(samples, response, mode="same")
        high_pass = signal.butter(2, _draw(self.high_pass, random), "highpass", fs=sample_rate)
        return _at_level_of(samples, signal.lfilter(*high_pass, coloured))


class ColouredNoise(RandomStep):
    """Add steady background noise, from hiss to rumble.

    Parameters
    ----------
    snr_db : float or pair of float, default (24, 55)
        The power of the voice, without its pauses, over that of the noise, in dB.
    exponent : float or pair of float, default (0, 2)
        The power falls as the frequency to this power: 0 is white, 1 pink and 2 brown.
    random_state : int, default 0
        The seed. The draw depends on it and on the audio alone.

    Examples
    --------
    >>> [noisy] = ColouredNoise(30, exponent=1).transform([voice])
    >>> noise = noisy.samples - voice.samples
    >>> round(10 * np.log10(voice.samples.var() / noise.var()))
    30
    """

    def __init__(self, snr_db: Range = (24, 55), *, exponent: Range = (0, 2), random_state: int = 0) -> None:
        self.snr_db = snr_db
        self.exponent = exponent
        self.random_state = random_state

    def validate(self) -> None:
        _check("snr_db", self.snr_db, -10, 100, "dB")
        _check("exponent", self.exponent, -2, 4)

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        random = self.generator(samples)
        length = fft.next_fast_len(len(samples), real=True)
        frequencies = np.maximum(fft.rfftfreq(length, 1 / sample_rate), _LOWEST_NOISE_HZ)
        spectrum = fft.rfft(random.standard_normal(length)) * frequencies ** (-_draw(self.exponent, random) / 2)
        noise = fft.irfft(spectrum, length)[: len(samples)]
        level_db = _voice_level(samples, sample_rate) - _draw(self.snr_db, random)
        return samples + noise / noise.std() * 10 ** (level_db / 20)


class Codec(RandomStep):
    """Compress the audio with a real encoder, and decode it again. The length and the rate stay.

    Parameters
    ----------
    codecs : str or list of str, default ("aac", "mp3", "opus")
        One of these is drawn for each recording.
    kbit_per_s : float or pair of float, default (24, 64)
        The bit rate.
    share : float, default 1
        The chance that a recording is compressed at all.
    random_state : int, default 0
        The seed. The draw depends on it and on the audio alone.

    Examples
    --------
    >>> [decoded] = Codec("mp3", kbit_per_s=32).transform([voice])
    >>> bool(0.99 < np.corrcoef(voice.samples, decoded.samples)[0, 1] < 1)
    True
    """

    def __init__(
        self,
        codecs: str | Sequence[str] = ("aac", "mp3", "opus"),
        *,
        kbit_per_s: Range = (24, 64),
        share: float = 1.0,
        random_state: int = 0,
    ) -> None:
        self.codecs = codecs
        self.kbit_per_s = kbit_per_s
        self.share = share
        self.random_state = random_state

    def validate(self) -> None:
        for codec in np.atleast_1d(self.codecs).tolist() or [None]:
            check_choice("codec", codec, _ENCODERS)
        _check("kbit_per_s", self.kbit_per_s, 8, 160, "kbit/s")
        check_range("share", self.share, 0, 1)

    def apply(self, samples: np.ndarray, sample_rate: int) -> np.ndarray:
        random = self.generator(samples)
        if random.random() >= self.share:
            return samples
        codec = str(random.choice(np.atleast_1d(self.codecs)))
        bit_rate = round(1000 * _draw(self.kbit_per_s, random))
        codec_rate = next((rate for rate in (16000, 24000) if rate >= sample_rate), 48000)  # all three take these
        scale = 2 * np.abs(samples).max() or 1.0  # so that nothing clips
        decoded = _round_trip(resample(samples / scale, sample_rate, codec_rate), codec_rate, codec, bit_rate)
        restored = scale * resample(*decoded, sample_rate)[: len(samples)]
        return np.pad(restored, (0, len(samples) - len(restored)))


def _check(name: str, value: Range, low: float, high: float, unit: str = "") -> None:
    ends: list[Any] = list(value) if isinstance(value, list | tuple) else [value]
    for end in ends:
        check_range(name, end, low, high, unit)
    if len(ends) not in (1, 2) or ends[0] > ends[-1]:
        raise ValueError(f"{name} must be a number, or a range as (lowest, highest); got {value!r}.")


def _draw(value: Range, random: np.random.Generator) -> float:
    return random.uniform(np.min(value), np.max(value))


def _at_level_of(original: np.ndarray, changed: np.ndarray) -> np.ndarray:
    return changed * original.std() / (changed.std() or 1.0)


def _voice_level(samples: np.ndarray, sample_rate: int) -> float:
    levels = frame_levels(samples, sample_rate)
    if len(levels) == 0:
        return float(decibels(samples.var()))
    voice = levels[levels > levels.max() - _VOICE_RANGE_DB]
    return float(decibels(np.mean(10 ** (voice / 10))))


def _reflections(decay: float, sample_rate: int, random: np.random.Generator) -> np.ndarray:
    """A room's response without the direct sound, with unit energy."""
    times = np.arange(round(decay * sample_rate)) / sample_rate
    noise = random.standard_normal(len(times))
    low = signal.lfilter(*signal.butter(1, min(_AIR_HZ, sample_rate / 4), fs=sample_rate), noise)
    high_decay = decay * random.uniform(0.6, 1)
    tail = low * 10 ** (-3 * times / decay) + (noise - low) * 10 ** (-3 * times / high_decay)
    tail[times < _FIRST_REFLECTION_S] = 0

    early = np.zeros(len(times))
    delays = random.uniform(_FIRST_REFLECTION_S, _EARLY_S, _N_EARLY_REFLECTIONS)
    early[(delays * sample_rate).astype(int)] = 1 / delays  # sound falls with the distance that it travels
    early_share = random.uniform(0, 0.5)
    early *= np.sqrt(early_share) / np.linalg.norm(early)
    return early + tail * np.sqrt(1 - early_share) / np.linalg.norm(tail)


def _round_trip(samples: np.ndarray, sample_rate: int, codec: str, bit_rate: int) -> tuple[np.ndarray, int]:
    """The samples after a file in memory, and their rate."""
    stored = io.BytesIO()
    with av.open(stored, "w", format=_CONTAINERS[codec]) as container:
        stream: Any = container.add_stream(
            _ENCODERS[codec], rate=sample_rate, options=_QUICK_SEARCH[codec], layout="mono"
        )
        stream.codec_context.bit_rate = bit_rate
        frame = av.AudioFrame.from_ndarray(samples.astype(np.float32)[None], format="fltp", layout="mono")
        frame.sample_rate = sample_rate
        frame.pts = 0
        container.mux(stream.encode(frame) + stream.encode(None))
    stored.seek(0)
    with av.open(stored, "r") as source:
        decoded = list(source.decode(audio=0))
    restored, rate = np.concatenate([frame.to_ndarray()[0] for frame in decoded]), decoded[0].sample_rate
    if codec == "mp3":  # at low rates, FFmpeg's header states only part of the delay
        skipped = round((decoded[0].time or 0) * rate)
        restored = restored[_MP3_DELAY_SAMPLES - skipped :]
    return restored.astype(float), rate
