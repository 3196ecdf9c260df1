"""The adapter for Praat, which finds pitch and pulses and measures jitter and shimmer from them."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from voicepath.engines import child

JITTERS = ("local", "local, absolute", "rap", "ppq5", "ddp")
SHIMMERS = ("local", "local_dB", "apq3", "apq5", "apq11", "dda")
SHORTEST_PERIOD_S, LONGEST_PERIOD_S = 0.0001, 0.02
PERIOD_FACTOR, AMPLITUDE_FACTOR = 1.3, 1.6
_SILENCE, _VOICING = 0.03, 0.45  # Praat's usual thresholds


class PitchSettings(NamedTuple):
    """How to track pitch.

    Attributes
    ----------
    floor, ceiling : float or None
        The search range in hertz. With both None, `Analysis.settle` chooses one that suits the voice.
    step : float or None
        The frame step in seconds; None for Praat's own.
    method : {"ac", "cc"}
        Autocorrelation or cross-correlation.
    octave_cost : float
        How much a candidate an octave higher is favoured.
    """

    floor: Any = None
    ceiling: Any = None
    step: float | None = None
    method: str = "ac"
    octave_cost: float = 0.01


class Pitch(NamedTuple):
    """Frame times in seconds, and F0 in hertz, which is NaN where a frame is unvoiced."""

    times: np.ndarray
    f0: np.ndarray

    def at(self, times: np.ndarray) -> np.ndarray:
        """The F0 of the nearest frame."""
        return self.f0[self.nearest(times)]

    def nearest(self, times: np.ndarray) -> np.ndarray:
        """The number of the nearest frame."""
        return np.searchsorted((self.times[1:] + self.times[:-1]) / 2, times)


class VoiceReport(NamedTuple):
    """Pulse times; F0 mean, SD, median, minimum and maximum; and the measures in `JITTERS` and `SHIMMERS`.

    `hnr` (dB, for each voiced frame) and `unvoiced_share` are those of Praat's Voice report, for the method "cc" only.
    """

    pulses: np.ndarray
    f0: list[float]
    jitters: list[float]
    shimmers: list[float]
    hnr: np.ndarray | None = None
    unvoiced_share: float | None = None


class Perturbation(NamedTuple):
    """Local jitter and shimmer in percent, local shimmer in dB, and the periods' SD in seconds."""

    jitter_pct: float
    shimmer_pct: float
    shimmer_db: float
    period_sd_s: float


class Tier(NamedTuple):
    """An interval tier's number from 1, its name, and the start, end and label of each labelled interval."""

    number: int
    name: str
    intervals: list[tuple[float, float, str]]


class TextGrid(NamedTuple):
    """The time domain in seconds, and the interval tiers."""

    start: float
    end: float
    tiers: list[Tier]


def textgrid(path: Path) -> TextGrid:
    """A TextGrid in any format that Praat reads."""
    return child.call("Praat", f"{__name__}:_textgrid", np.empty(0), str(path.absolute()))


def pitch(samples: np.ndarray, sample_rate: int, settings: PitchSettings, token: str) -> Pitch:
    """Praat's "To Pitch (ac)" or "(cc)". `token` names these samples, so that `voice_report` can reuse the track."""
    return child.call("Praat", f"{__name__}:_pitch", samples, sample_rate, settings, token)


def voice_report(samples: np.ndarray, sample_rate: int, settings: PitchSettings, token: str) -> VoiceReport:
    """Praat's "To PointProcess (cc)" and the measures made from it. What Praat leaves undefined is NaN."""
    return child.call("Praat", f"{__name__}:_voice_report", samples, sample_rate, settings, token)


def perturbation(
    samples: np.ndarray, sample_rate: int, settings: PitchSettings, periods: tuple[float, float]
) -> Perturbation:
    """The measures of the pulses whose periods lie within these limits in seconds. NaN if there are too few."""
    return child.call("Praat", f"{__name__}:_perturbation", samples, sample_rate, settings, periods)


def report_periods(settings: PitchSettings) -> tuple[float, float]:
    """The shortest and the longest period in seconds, as the Voice report sets them."""
    return 0.8 / settings.ceiling, 1.25 / settings.floor


# The rest runs in the child process.

_last_track: dict[tuple[str, PitchSettings], Any] = {}


def _analyse(incoming: child.Incoming, sample_rate: int, settings: PitchSettings, token: str) -> tuple[Any, Any]:
    import parselmouth

    sound = parselmouth.Sound(np.zeros(incoming.count), sampling_frequency=sample_rate)
    incoming.read_into(sound.values[0])
    if (token, settings) not in _last_track:
        _last_track.clear()
        to_pitch = sound.to_pitch_cc if settings.method == "cc" else sound.to_pitch_ac
        _last_track[token, settings] = to_pitch(
            settings.step, settings.floor, pitch_ceiling=settings.ceiling, octave_cost=settings.octave_cost
        )
    return sound, _last_track[token, settings]


def _pitch(incoming: child.Incoming, sample_rate: int, settings: PitchSettings, token: str) -> Pitch:
    _, track = _analyse(incoming, sample_rate, settings, token)
    f0 = track.selected_array["frequency"]
    return Pitch(track.xs(), np.where((f0 > 0) & (f0 < track.ceiling), f0, np.nan))


def _voice_report(incoming: child.Incoming, sample_rate: int, settings: PitchSettings, token: str) -> VoiceReport:
    from parselmouth.praat import call

    sound, track = _analyse(incoming, sample_rate, settings, token)
    pulses = call([sound, track], "To PointProcess (cc)")
    shortest, longest = report_periods(settings)
    if settings.method == "ac":
        shortest, longest = SHORTEST_PERIOD_S, max(LONGEST_PERIOD_S, longest)
    periods = (0, 0, shortest, longest, PERIOD_FACTOR)
    report = VoiceReport(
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
    if settings.method == "ac":
        return report
    f0, strength = track.selected_array["frequency"], track.selected_array["strength"]
    r = np.clip(strength[(f0 > 0) & (f0 < track.ceiling)], 1e-15, 1 - 1e-15)
    return report._replace(
        hnr=10 * np.log10(r / (1 - r)), unvoiced_share=_unvoiced_share(sound, track, pulses, settings)
    )


def _perturbation(
    incoming: child.Incoming, sample_rate: int, settings: PitchSettings, limits: tuple[float, float]
) -> Perturbation:
    from parselmouth.praat import call

    _last_track.clear()  # these samples have no token
    sound, track = _analyse(incoming, sample_rate, settings, "")
    pulses = call([sound, track], "To PointProcess (cc)")
    periods = (0, 0, *limits, PERIOD_FACTOR)
    shimmers = dict(zip(SHIMMERS, _shimmers(sound, pulses, periods), strict=True))
    return Perturbation(
        jitter_pct=100 * call(pulses, "Get jitter (local)", *periods),
        shimmer_pct=100 * shimmers["local"],
        shimmer_db=shimmers["local_dB"],
        period_sd_s=call(pulses, "Get stdev period", *periods),
    )


def _unvoiced_share(sound: Any, track: Any, pulses: Any, settings: PitchSettings) -> float:
    """The Voice report judges each frame by itself, and gives the result only as text."""
    from parselmouth.praat import call

    limits = (settings.floor, settings.ceiling, PERIOD_FACTOR, AMPLITUDE_FACTOR, _SILENCE, _VOICING)
    text = call([sound, track, pulses], "Voice report", 0, 0, *limits)
    counts = re.search(r"unvoiced frames:.*\((\d+) / (\d+)\)", text)
    return int(counts[1]) / int(counts[2]) if counts and int(counts[2]) else np.nan


def _shimmers(sound: Any, pulses: Any, periods: tuple[float, ...]) -> list[float]:
    """Asked of the sound, each shimmer would find the same amplitudes again."""
    from parselmouth import PraatError
    from parselmouth.praat import call

    try:
        amplitudes = call([sound, pulses], "To AmplitudeTier (period)", *periods)
    except PraatError:  # too few pulses
        return [np.nan] * len(SHIMMERS)
    return [call(amplitudes, f"Get shimmer ({kind})", *periods[2:4], AMPLITUDE_FACTOR) for kind in SHIMMERS]


def _textgrid(_: child.Incoming, path: str) -> TextGrid:
    from parselmouth import PraatError
    from parselmouth.praat import call

    found = call("Read from file", path)  # a list, if the file is a collection such as a Sound with its TextGrid
    grids = [each for each in (found if isinstance(found, list) else [found]) if each.class_name == "TextGrid"]
    if len(grids) != 1:
        raise PraatError(f"The file holds {len(grids)} TextGrids.")
    grid, tiers = grids[0], []
    for tier in range(1, call(grid, "Get number of tiers") + 1):
        if not call(grid, "Is interval tier", tier):
            continue
        intervals = []
        for interval in range(1, call(grid, "Get number of intervals", tier) + 1):
            if label := call(grid, "Get label of interval", tier, interval).strip():
                start = call(grid, "Get start time of interval", tier, interval)
                end = call(grid, "Get end time of interval", tier, interval)
                intervals.append((start, end, label))
        tiers.append(Tier(tier, call(grid, "Get tier name", tier), intervals))
    return TextGrid(grid.xmin, grid.xmax, tiers)
