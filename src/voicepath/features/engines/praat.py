"""The adapter for Praat, which finds pitch and pulses and measures jitter and shimmer from them."""

from typing import Any, NamedTuple

import numpy as np

from voicepath.features.engines import child

JITTERS = ("local", "local, absolute", "rap", "ppq5", "ddp")
SHIMMERS = ("local", "local_dB", "apq3", "apq5", "apq11", "dda")
SHORTEST_PERIOD_S, LONGEST_PERIOD_S = 0.0001, 0.02
PERIOD_FACTOR, AMPLITUDE_FACTOR = 1.3, 1.6


class PitchSettings(NamedTuple):
    """The search range in hertz, and the step in seconds (None for Praat's 0.75 / floor)."""

    floor: float = 75.0
    ceiling: float = 600.0
    step: float | None = None


class Pitch(NamedTuple):
    """Frame times in seconds, and F0 in hertz, which is NaN where a frame is unvoiced."""

    times: np.ndarray
    f0: np.ndarray

    def at(self, times: np.ndarray) -> np.ndarray:
        """The F0 of the nearest frame."""
        return self.f0[np.searchsorted((self.times[1:] + self.times[:-1]) / 2, times)]


class VoiceReport(NamedTuple):
    """Pulse times; F0 mean, SD, median, minimum and maximum; and the measures in `JITTERS` and `SHIMMERS`."""

    pulses: np.ndarray
    f0: list[float]
    jitters: list[float]
    shimmers: list[float]


def pitch(samples: np.ndarray, sample_rate: int, settings: PitchSettings, token: str) -> Pitch:
    """Praat's "To Pitch (ac)". `token` names these samples, so that `voice_report` can reuse the track."""
    return child.call("Praat", f"{__name__}:_pitch", samples, sample_rate, settings, token)


def voice_report(samples: np.ndarray, sample_rate: int, settings: PitchSettings, token: str) -> VoiceReport:
    """Praat's "To PointProcess (cc)" and the measures made from it. What Praat leaves undefined is NaN."""
    return child.call("Praat", f"{__name__}:_voice_report", samples, sample_rate, settings, token)


# The rest runs in the child process.

_last_track: dict[tuple[str, PitchSettings], Any] = {}


def _analyse(incoming: child.Incoming, sample_rate: int, settings: PitchSettings, token: str) -> tuple[Any, Any]:
    import parselmouth

    sound = parselmouth.Sound(np.zeros(incoming.count), sampling_frequency=sample_rate)
    incoming.read_into(sound.values[0])
    if (token, settings) not in _last_track:
        _last_track.clear()
        _last_track[token, settings] = sound.to_pitch(settings.step, settings.floor, settings.ceiling)
    return sound, _last_track[token, settings]


def _pitch(incoming: child.Incoming, sample_rate: int, settings: PitchSettings, token: str) -> Pitch:
    _, track = _analyse(incoming, sample_rate, settings, token)
    f0 = track.selected_array["frequency"]
    return Pitch(track.xs(), np.where((f0 > 0) & (f0 < track.ceiling), f0, np.nan))


def _voice_report(incoming: child.Incoming, sample_rate: int, settings: PitchSettings, token: str) -> VoiceReport:
    from parselmouth.praat import call

    sound, track = _analyse(incoming, sample_rate, settings, token)
    pulses = call([sound, track], "To PointProcess (cc)")
    periods = (0, 0, SHORTEST_PERIOD_S, max(LONGEST_PERIOD_S, 1.25 / settings.floor), PERIOD_FACTOR)
    return VoiceReport(
        call(pulses, "To Matrix").values[0].copy() if call(pulses, "Get number of points") else np.empty(0),
        [
            call(track, "Get mean", 0, 0, "Hertz"),
            call(track, "Get standard deviation", 0, 0, "Hertz"),
            call(track, "Get quantile", 0, 0, 0.5, "Hertz"),
            call(track, "Get minimum", 0, 0, "Hertz", "Parabolic"),
            call(track, "Get maximum", 0, 0, "Hertz", "Parabolic"),
        ],
        [call(pulses, f"Get jitter ({kind})", *periods) for kind in JITTERS],
        _shimmers(sound, pulses, periods),
    )


def _shimmers(sound: Any, pulses: Any, periods: tuple[float, ...]) -> list[float]:
    """Asked of the sound, each shimmer would find the same amplitudes again."""
    from parselmouth import PraatError
    from parselmouth.praat import call

    try:
        amplitudes = call([sound, pulses], "To AmplitudeTier (period)", *periods)
    except PraatError:  # too few pulses
        return [np.nan] * len(SHIMMERS)
    return [call(amplitudes, f"Get shimmer ({kind})", *periods[2:4], AMPLITUDE_FACTOR) for kind in SHIMMERS]
