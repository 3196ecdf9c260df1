"""One recording, and the analyses that its feature families share."""

import uuid
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from voicepath.audio import Recording
from voicepath.audio.quality import bandwidth
from voicepath.audio.signals import resample
from voicepath.errors import AudioError, check_range
from voicepath.features.dsp.spectra import filterbank, frame_starts, log_power, power_spectra
from voicepath.features.engines import praat
from voicepath.features.engines.praat import Pitch, PitchSettings, VoiceReport

T = TypeVar("T")

NO_PITCH = "no pitch found"
_LARGEST_KEPT_BYTES = 32 * 2**20


def pitch_settings(floor: float, ceiling: float, step: float | None = None) -> PitchSettings:
    """Checked settings for the pitch track."""
    check_range("pitch_floor", floor, 30, 1000, "Hz")
    check_range("pitch_ceiling", ceiling, floor + 1, 2000, "Hz")
    if step is not None:
        check_range("frame_step", step, 0.001, 0.1, "s")
    return PitchSettings(floor, ceiling, step)


def check_frames(frame_length: float, frame_step: float) -> None:
    """Refuse frames that cannot be analysed."""
    check_range("frame_length", frame_length, 0.005, 0.5, "s")
    check_range("frame_step", frame_step, 0.001, 0.5, "s")


class Spectrogram(NamedTuple):
    """Power in shape (frames, bins), the first sample of each frame, and the frames' length and rate."""

    power: np.ndarray
    starts: np.ndarray
    length: int
    sample_rate: int

    @property
    def times(self) -> np.ndarray:
        return (self.starts + self.length / 2) / self.sample_rate

    @property
    def frequencies(self) -> np.ndarray:
        return np.fft.rfftfreq(self.length, 1 / self.sample_rate)

    def bands_db(self, n_bands: int, scale: str = "mel") -> np.ndarray:
        """Log filterbank energies."""
        return log_power(self.power @ filterbank(self.sample_rate, self.length, n_bands, scale))


class Analysis:
    """A decoded, preprocessed recording. Each analysis runs once, however many families ask for it.

    `samples` are at the recording's own `sample_rate`, less their mean, which is kept as `offset`. Silence, a click or
    an unreadable file raises `AudioError`.
    """

    def __init__(self, recording: Recording) -> None:
        self.samples, self.sample_rate = recording.read(screen=True)
        self.offset = float(self.samples.mean())
        self.samples -= self.offset
        self.duration = len(self.samples) / self.sample_rate
        self.notes: list[str] = []
        self._token = uuid.uuid4().hex
        self._results: dict[Hashable, Any] = {}

    def note(self, reason: str) -> None:
        """Say why the family at work leaves some of its features NaN."""
        self.notes.append(reason)

    def shared(self, function: Callable[..., T], *settings: Hashable) -> T:
        """`function(self, *settings)`, computed once. A failure is remembered too."""
        key = (function, *settings)
        if key not in self._results:
            try:
                self._results[key] = function(self, *settings)
            except AudioError as error:
                self._results[key] = error
        if isinstance(self._results[key], AudioError):
            raise self._results[key]
        return self._results[key]

    def tidy(self) -> None:
        """Between families: forget the reasons, and the analyses of a long recording that cost much memory to keep."""
        self.notes.clear()
        self._results = {key: result for key, result in self._results.items() if _size(result) <= _LARGEST_KEPT_BYTES}

    def at_rate(self, sample_rate: int | None) -> tuple[np.ndarray, int]:
        """The samples at an analysis rate, and that rate. None is the recording's own."""
        rate = sample_rate or self.sample_rate
        return self.shared(_resampled, rate), rate

    def pitch(self, settings: PitchSettings) -> Pitch:
        """Praat's pitch track."""
        return self.shared(_pitch, settings)

    def voice_report(self, settings: PitchSettings) -> VoiceReport:
        """Praat's pulses, jitter and shimmer."""
        return self.shared(_voice_report, settings)

    def spectrogram(self, sample_rate: int | None, frame_length: float, frame_step: float) -> Spectrogram:
        """Short-time power spectra at an analysis rate."""
        return self.shared(_spectrogram, sample_rate or self.sample_rate, frame_length, frame_step)

    def holds(self, frequency: float) -> bool:
        """Whether the recording reaches `frequency` Hz, allowing for the roll-off of an anti-aliasing filter."""
        return self.bandwidth() >= 0.85 * frequency

    def lacks(self, family: str, sample_rate: int, frame: int, n_bands: int) -> np.ndarray:
        """Which bands of a mel filterbank the recording does not reach. If there are any, that becomes a reason."""
        centres = filterbank(sample_rate, frame, n_bands).argmax(axis=0) * sample_rate / frame
        absent = centres > self.bandwidth()
        if absent.any():
            self.note(f"lacks the band that some {family} features measure")
        return absent

    def bandwidth(self) -> float:
        """The highest frequency that the recording holds, in hertz."""
        return self.shared(_bandwidth)


def _size(result: Any) -> int:
    return sum(map(_size, result)) if isinstance(result, tuple) else getattr(result, "nbytes", 0)


def _resampled(analysis: Analysis, sample_rate: int) -> np.ndarray:
    return resample(analysis.samples, analysis.sample_rate, sample_rate)


def _pitch(analysis: Analysis, settings: PitchSettings) -> Pitch:
    return praat.pitch(analysis.samples, analysis.sample_rate, settings, analysis._token)


def _voice_report(analysis: Analysis, settings: PitchSettings) -> VoiceReport:
    analysis.pitch(settings)  # if this hung or crashed, it is not tried twice
    return praat.voice_report(analysis.samples, analysis.sample_rate, settings, analysis._token)


def _bandwidth(analysis: Analysis) -> float:
    return bandwidth(analysis.samples, analysis.sample_rate)


def _spectrogram(analysis: Analysis, sample_rate: int, frame_length: float, frame_step: float) -> Spectrogram:
    samples, length = analysis.at_rate(sample_rate)[0], round(frame_length * sample_rate)
    starts = frame_starts(len(samples), length, round(frame_step * sample_rate))
    return Spectrogram(power_spectra(samples, starts, length), starts, length, sample_rate)
