"""The spans of a recording as a family, so that the cache and the workers serve segmentation too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from voicepath.audio import Recording
from voicepath.audio.inputs import AudioInput
from voicepath.datasets.tasks import EXAMINER, GLIDE, SPEECH, VOWEL, A
from voicepath.errors import AudioError
from voicepath.extraction.analysis import Analysis, pitch_settings
from voicepath.extraction.family import Feature, SequenceFamily
from voicepath.extraction.limits import Limit
from voicepath.screening.articulation import vowel_scores
from voicepath.screening.proposal import propose_spans
from voicepath.screening.takes import median_f0, unwanted_takes

MIN_PAUSE_S = 0.5

_ITEMS = ("", A, "i", "u", GLIDE, EXAMINER)  # speech has none
_ODDS_ON_A = 2.0  # as log odds: /a/ is the usual task, and a dark one is easily taken for /u/
_APART_S, _LEAST_SPEECH_S = 0.3, 0.8
_SURE_VOWEL_S, _SURE_SPEECH_S = 1.0, 2.0
_SPEECH_FOR_PITCH_S = 30.0


class Span(NamedTuple):
    """A start and an end in seconds, "vowel" or "speech", and for a vowel which one, or "glide" or "examiner"."""

    start: float
    end: float
    task: str
    item: str | None = None


class Spans(SequenceFamily):
    """The vowels and the speech in a recording. With `check_takes`, glides and the examiner's vowels are marked."""

    name = "spans"
    limit = Limit(180, 2**62)

    def __init__(self, min_pause: float = MIN_PAUSE_S, check_takes: bool = False) -> None:
        self.min_pause = min_pause
        self.check_takes = check_takes

    def features(self) -> list[Feature]:
        return [Feature("times")]

    def values(self, analysis: Analysis) -> np.ndarray:
        spans = find_spans(analysis, self.min_pause)
        if self.check_takes:
            spans = _with_checked_takes(analysis, spans)
        return np.array([(span.start, span.end, _ITEMS.index(span.item or "")) for span in spans], float)

    @staticmethod
    def read(cell: object) -> list[Span]:
        """The spans in a cell of the table; none if the recording could not be read."""
        rows = cell.tolist() if isinstance(cell, np.ndarray) else []
        return [Span(start, end, VOWEL if item else SPEECH, _ITEMS[int(item)] or None) for start, end, item in rows]


def find_spans(analysis: Analysis, min_pause: float = MIN_PAUSE_S) -> list[Span]:
    """The vowels, each named by its sound, and the runs of speech."""
    return [
        Span(start, end, task, name_vowel(analysis, start, end) if task == VOWEL else None)
        for start, end, task in propose_spans(analysis, min_pause)
    ]


def name_vowel(analysis: Analysis, start: float | None = None, end: float | None = None) -> str:
    """A sustained vowel is /a/, unless it is clearly nearer to /i/ or /u/."""
    scores = vowel_scores(analysis, start, end)
    scores[A] += _ODDS_ON_A
    return max(scores, key=scores.__getitem__)


def seconds_of(spans: Sequence[Span], task: str) -> float:
    """How long a task lasts in all."""
    return sum(span.end - span.start for span in spans if span.task == task)


def holds_both_tasks(spans: Sequence[Span]) -> bool:
    """Whether spans show an uncut visit: speech, and a vowel that is more than a drawn-out word."""
    speech = [span for span in spans if span.task == SPEECH]
    seconds = seconds_of(spans, SPEECH)
    for vowel in (span for span in spans if span.task == VOWEL):
        is_apart = all(max(other.start - vowel.end, vowel.start - other.end) >= _APART_S for other in speech)
        is_long = vowel.end - vowel.start >= _SURE_VOWEL_S
        if (is_apart and seconds >= _LEAST_SPEECH_S) or (is_long and seconds >= _SURE_SPEECH_S):
            return True
    return False


def are_uncut(X: AudioInput) -> np.ndarray:
    """Which recordings hold both vowels and speech."""
    return np.array([holds_both_tasks(Spans.read(cell)) for cell in Spans().extract(X).table.iloc[:, 0]], bool)


def part_of(analysis: Analysis, times: Sequence[Sequence]) -> Analysis:
    """The analysis of some stretches of a recording, put end to end. Each has its start and end in seconds first."""
    rate = analysis.sample_rate
    parts = [analysis.samples[round(time[0] * rate) : round(time[1] * rate)] for time in times]
    return Analysis(Recording(np.concatenate(parts), rate))


def _with_checked_takes(analysis: Analysis, spans: list[Span]) -> list[Span]:
    pitch = pitch_settings()
    speech = [span for span in spans if span.task == SPEECH]
    if len(spans) - len(speech) < 2:
        return spans

    def speech_f0() -> float:
        enough = np.searchsorted(np.cumsum([span.end - span.start for span in speech]), _SPEECH_FOR_PITCH_S) + 1
        try:
            return median_f0(part_of(analysis, speech[:enough]), pitch) if speech else np.nan
        except AudioError:
            return np.nan

    takes = {}
    for span in (span for span in spans if span.task == VOWEL):
        try:
            takes[span] = (str(span.item), part_of(analysis, [span]))
        except AudioError:  # it is too faint to be analysed alone, which measuring it will say
            continue
    marks = dict(zip(takes, unwanted_takes(list(takes.values()), speech_f0, pitch), strict=True))
    return [span._replace(item=marks.get(span) or span.item) for span in spans]
