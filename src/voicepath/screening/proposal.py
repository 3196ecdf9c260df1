"""The spans of vowels and speech that the audio of one recording suggests."""

import numpy as np

from voicepath.audio.activity import find_sounds
from voicepath.audio.audibility import SILENT_DB
from voicepath.audio.signals import frame_levels
from voicepath.extraction.analysis import Analysis
from voicepath.screening.articulation import SURELY_SPEECH, speech_evidence, which_vowel
from voicepath.screening.sustained import BREAK_S, Interval, find_bursts, find_vowels
from voicepath.screening.textgrids import Span

SHORTEST_SPAN_S = 0.2
_SOFT_EDGE_S = {"vowel": 0.3, "speech": 0.6}  # the longest fading of a vowel, and the longest weak syllable
_MARGIN_S = {"vowel": 0.05, "speech": 0.1}
_LONGEST_BREATH_S = 1.5
_LONGEST_CAPTURE_S, _CAPTURE_LEAD_S, _SHORTEST_SENTENCE_S = 6.0, 0.2, 1.5


def propose_spans(analysis: Analysis, min_pause: float) -> list[Span]:
    """The start, end and task of each vowel, and of each run of speech with no pause of `min_pause` seconds."""
    sounds = find_sounds(analysis.samples, analysis.sample_rate, min_pause=BREAK_S)
    bursts = [burst for burst in find_bursts(analysis) if len(_overlapping(sounds, burst))]
    vowels = find_vowels(analysis, bursts)
    parts = [(*vowel, "vowel") for vowel in vowels]
    parts += [(*burst, "speech") for burst in bursts if not any(start <= burst.start < end for start, end in vowels)]
    spans: list[Span] = []
    for start, end, task in _with_soft_edges(sorted(parts), sounds):
        if spans and task == spans[-1][2] == "speech" and _runs_on(Interval(spans[-1][1], start), sounds, min_pause):
            start = spans.pop()[0]
        spans.append((start, end, task))
    spans = [span for span in spans if span[1] - span[0] >= SHORTEST_SPAN_S]
    if len(spans) > 1 and _is_one_take(analysis, spans):
        return [(spans[0][0], spans[-1][1], "vowel")]
    return spans


def _overlapping(sounds: np.ndarray, interval: Interval) -> np.ndarray:
    return sounds[(sounds[:, 1] > interval.start) & (sounds[:, 0] < interval.end)]


def _with_soft_edges(parts: list[Span], sounds: np.ndarray) -> list[Span]:
    """Move each edge to that of the sound around it. Where the sound goes on, leave a margin short of the next part."""
    moved: list[Span] = []
    for number, (start, end, task) in enumerate(parts):
        around = _overlapping(sounds, Interval(start, end))
        first, last = around[0, 0], around[-1, 1]
        previous_end = moved[-1][1] if moved else -np.inf
        next_start = parts[number + 1][0] if number + 1 < len(parts) else np.inf
        if first < max(previous_end, start - _SOFT_EDGE_S[task]):
            first = max(previous_end, start - _MARGIN_S[task])
        if last > min(next_start, end + _SOFT_EDGE_S[task]):
            last = min((end + next_start) / 2, end + _MARGIN_S[task])
        moved.append((first, last, task))
    return moved


def _runs_on(gap: Interval, sounds: np.ndarray, min_pause: float) -> bool:
    """Whether speech runs on through a gap. A breath or a weak word in it is no pause."""
    if gap.end - gap.start >= min_pause + _LONGEST_BREATH_S:
        return False
    edges = np.r_[gap.start, _overlapping(sounds, gap).ravel(), gap.end]
    pauses = edges[1::2] - edges[::2]
    return bool(pauses.max() < min_pause)


def _is_one_take(analysis: Analysis, spans: list[Span]) -> bool:
    """Whether this is a timed capture of one vowel, in which the speaker ran out of breath and began again."""
    fills_recording = spans[0][0] < _CAPTURE_LEAD_S and spans[-1][1] > analysis.duration - _CAPTURE_LEAD_S
    if analysis.duration > _LONGEST_CAPTURE_S or not fills_recording or spans[0][2] != "vowel":
        return False
    first, last = (round(time * analysis.sample_rate) for time in (spans[0][1], spans[-1][0]))
    is_spliced = (frame_levels(analysis.samples[first:last], analysis.sample_rate) <= SILENT_DB).any()
    vowels = {which_vowel(analysis, start, end) for start, end, task in spans if task == "vowel"}
    has_sentence = any(
        end - start >= _SHORTEST_SENTENCE_S and speech_evidence(analysis, start, end) > SURELY_SPEECH
        for start, end, _ in spans
    )
    return len(vowels) == 1 and not is_spliced and not has_sentence
