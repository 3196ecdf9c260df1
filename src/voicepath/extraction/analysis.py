"""One recording, and the analyses that its feature families share."""

import uuid
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from voicepath.audio import Recording
from voicepath.audio.quality import bandwidth
from voicepath.audio.register import RATE_HZ, USUAL_RANGE_HZ, Register, find_register
from voicepath.audio.signals import resample
from voicepath.dsp.spectra import filterbank, frame_starts, log_power, power_spectra
from voicepath.engines import praat
from voicepath.engines.praat import Pitch, PitchSettings, VoiceReport
from voicepath.errors import AudioError, check_choice, check_range
from voicepath.extraction.measurements import Kind, Problem

NO_PITCH = "no pitch found"
FEW_VOICED_FRAMES = "few voiced frames, so the measures of pitch are unsteady"
OUTSIDE_PITCH_RANGE = "the voice seems to lie outside the pitch range that was set"
_LARGEST_KEPT_BYTES = 32 * 2**20
_SEARCHES = {  # for each register: the floor and the ceiling in hertz, and the octave cost
    "usual": (*USUAL_RANGE_HZ, 0.01),
    "low": (40.0, 300.0, 0.01),
    "high": (75.0, 1200.0, 0.08),  # a dozen multiples of its period lie in this range, and one could win by chance
}


def pitch_settings(
    floor: float | None = None, ceiling: float | None = None, step: float | None = None, method: str = "ac"
) -> PitchSettings:
    """Checked settings for the pitch track.

    Parameters
    ----------
    floor, ceiling : float, optional
        The search range in hertz. With neither, it suits each voice. With one, the other is 75 or 600.
    step : float, optional
        The frame step in seconds. The default is Praat's.
    method : {"ac", "cc"}
        Autocorrelation or cross-correlation.

    Returns
    -------
    PitchSettings
        What `Analysis.pitch` and `Analysis.voice_report` take.
    """
    check_choice("pitch_method", method, ("ac", "cc"))
    if step is not None:
        check_range("frame_step", step, 0.001, 0.1, "s")
    if floor is not None or ceiling is not None:
        floor = USUAL_RANGE_HZ[0] if floor is None else floor
        ceiling = USUAL_RANGE_HZ[1] if ceiling is None else ceiling
        check_range("pitch_floor", floor, 30, 1000, "Hz")
        check_range("pitch_ceiling", ceiling, floor + 1, 2000, "Hz")
    return PitchSettings(floor, ceiling, step, method)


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

    Parameters
    ----------
    recording : Recording
        It is read at once.

    Attributes
    ----------
    samples : ndarray of shape (samples,)
        The audio less its mean. The families share it, so do not change it.
    sample_rate : int
        The recording's own rate, in hertz.
    offset : float
        The mean that was removed.
    duration : float
        In seconds.
    problems : list of Problem
        What the family at work has given to `note` and `doubt`.

    Raises
    ------
    AudioError
        For silence, a click, NaN samples, under 100 ms of audio, or an unreadable file.

    Examples
    --------
    >>> analysis = Analysis(voice)
    >>> times, f0 = analysis.pitch(pitch_settings())
    >>> round(np.nanmedian(f0))
    120
    """

    def __init__(self, recording: Recording) -> None:
        self.samples, self.sample_rate = recording.read(screen=True)
        self.offset = float(self.samples.mean())
        self.samples -= self.offset
        self.duration = len(self.samples) / self.sample_rate
        self.problems: list[Problem] = []
        self._token = uuid.uuid4().hex
        self._results: dict[Hashable, Any] = {}
        self._pitch_range: dict[str, Any] = {}

    def note(self, reason: str) -> None:
        """Say why the family at work leaves some of its features NaN.

        Parameters
        ----------
        reason : str
            A short phrase, for the row's `problem`.
        """
        self.problems.append(Problem(Kind.MISSING, reason))

    def doubt(self, reason: str) -> None:
        """Say why the values of the family at work deserve caution.

        Parameters
        ----------
        reason : str
            A short phrase, for the row's `problem`. It is shown beside a prediction too.
        """
        self.problems.append(Problem(Kind.DOUBTFUL, reason))

    def shared[T](self, function: Callable[..., T], *settings: Hashable) -> T:
        """Compute something once for all families. An `AudioError` is remembered too.

        Parameters
        ----------
        function : callable
            It is called as `function(analysis, *settings)`.
        *settings : hashable
            Its other arguments.

        Returns
        -------
        object
            What the function returns. It is shared, so do not change it.
        """
        key = (function, *settings)
        if key not in self._results:
            try:
                self._results[key] = function(self, *settings)
            except AudioError as error:
                self._results[key] = error
        if isinstance(self._results[key], AudioError):
            raise self._results[key]
        return self._results[key]

    def start_family(self) -> None:
        """Forget the last family's problems, and the analyses of a long recording that cost much memory to keep."""
        self.problems.clear()
        self._results = {key: result for key, result in self._results.items() if _size(result) <= _LARGEST_KEPT_BYTES}

    def at_rate(self, sample_rate: int | None) -> tuple[np.ndarray, int]:
        """The samples at an analysis rate.

        Parameters
        ----------
        sample_rate : int or None
            In hertz. None is the recording's own.

        Returns
        -------
        samples : ndarray of shape (samples,)
            They are shared, so do not change them.
        sample_rate : int
            Their rate in hertz.
        """
        rate = sample_rate or self.sample_rate
        return self.shared(_resampled, rate), rate

    def register(self) -> Register:
        """Whether the voice is low, usual or high, from a quick look.

        Returns
        -------
        name : {"low", "usual", "high"}
            Where it lies against 75-600 Hz.
        f0 : float
            Roughly its median F0 in hertz; NaN if it has none.
        """
        return self.shared(_register)

    def settle(self, settings: PitchSettings) -> PitchSettings:
        """Give pitch settings a range.

        Parameters
        ----------
        settings : PitchSettings
            From `pitch_settings`.

        Returns
        -------
        PitchSettings
            With the range that they hold, or else the one that suits this voice.
        """
        if settings.floor is not None:
            return settings
        floor, ceiling, octave_cost = _SEARCHES[self.register().name]
        return settings._replace(floor=floor, ceiling=ceiling, octave_cost=octave_cost)._replace(**self._pitch_range)

    def use_pitch_range(self, floor: float, ceiling: float) -> None:
        """From now on, seek the pitch in this range wherever the settings hold none.

        Parameters
        ----------
        floor, ceiling : float
            In hertz.
        """
        self._pitch_range = {"floor": floor, "ceiling": ceiling}

    @property
    def has_own_pitch_range(self) -> bool:
        """Whether `use_pitch_range` was called."""
        return bool(self._pitch_range)

    def pitch(self, settings: PitchSettings) -> Pitch:
        """Praat's pitch track.

        Parameters
        ----------
        settings : PitchSettings
            From `pitch_settings`.

        Returns
        -------
        times : ndarray of shape (frames,)
            In seconds.
        f0 : ndarray of shape (frames,)
            In hertz; NaN where a frame is unvoiced.
        """
        return self.shared(_pitch, self.settle(settings))

    def voice_report(self, settings: PitchSettings) -> VoiceReport:
        """Praat's pulses, jitter and shimmer.

        Parameters
        ----------
        settings : PitchSettings
            From `pitch_settings`.

        Returns
        -------
        VoiceReport
            `pulses` in seconds, statistics of `f0` in hertz, and `jitters` and `shimmers` in Praat's units: fractions
            and not percentages. A measure is NaN if there are too few periods for it.
        """
        return self.shared(_voice_report, self.settle(settings))

    def check_voicing(self, settings: PitchSettings) -> bool:
        """Look for a pitch. If there is none or little, or the range misses the voice, `doubt` is told.

        Parameters
        ----------
        settings : PitchSettings
            From `pitch_settings`.

        Returns
        -------
        bool
            Whether any frame is voiced.
        """
        pitch, register, settled = self.pitch(settings), self.register(), self.settle(settings)
        if register.name != "usual" and not settled.floor <= register.f0 <= settled.ceiling:
            self.doubt(OUTSIDE_PITCH_RANGE)
        share = np.isfinite(pitch.f0).mean()
        voiced_s = share * self.duration
        if share == 0:
            self.doubt(NO_PITCH)
        elif voiced_s < 0.2 or (voiced_s < 1 and share < 0.15):
            self.doubt(FEW_VOICED_FRAMES)
        return bool(share > 0)

    def spectrogram(self, sample_rate: int | None, frame_length: float, frame_step: float) -> Spectrogram:
        """Short-time power spectra of Hann-windowed frames.

        Parameters
        ----------
        sample_rate : int or None
            The analysis rate in hertz. None is the recording's own.
        frame_length, frame_step : float
            In seconds.

        Returns
        -------
        Spectrogram
            `power` in shape (frames, bins), with `times` in seconds and `frequencies` in hertz.
        """
        return self.shared(_spectrogram, sample_rate or self.sample_rate, frame_length, frame_step)

    def reaches(self, frequency: float) -> bool:
        """Whether the recording reaches a frequency, allowing for the roll-off of an anti-aliasing filter.

        Parameters
        ----------
        frequency : float
            In hertz.

        Returns
        -------
        bool
            True if the bandwidth is at least 85% of it.
        """
        return self.bandwidth() >= 0.85 * frequency

    def missing_bands(self, family: str, sample_rate: int, frame: int, n_bands: int) -> np.ndarray:
        """Which bands of a mel filterbank the recording does not reach. If there are any, that becomes a reason.

        Parameters
        ----------
        family : str
            The name to give in the reason.
        sample_rate : int
            The analysis rate in hertz.
        frame : int
            The length of a frame in samples.
        n_bands : int
            The size of the filterbank.

        Returns
        -------
        ndarray of bool, of shape (n_bands,)
            True for each band whose centre is above the bandwidth.
        """
        centres = filterbank(sample_rate, frame, n_bands).argmax(axis=0) * sample_rate / frame
        absent = centres > self.bandwidth()
        if absent.any():
            self.note(f"lacks the band that some {family} features measure")
        return absent

    def bandwidth(self) -> float:
        """The highest frequency that the recording holds: the last within 60 dB of the smoothed spectrum's peak.

        Returns
        -------
        float
            In hertz.
        """
        return self.shared(_bandwidth)


def _size(result: Any) -> int:
    return sum(map(_size, result)) if isinstance(result, tuple) else getattr(result, "nbytes", 0)


def _resampled(analysis: Analysis, sample_rate: int) -> np.ndarray:
    return resample(analysis.samples, analysis.sample_rate, sample_rate)


def _register(analysis: Analysis) -> Register:
    return find_register(analysis.at_rate(RATE_HZ)[0])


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
