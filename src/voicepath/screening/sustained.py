"""Where the sustained vowels lie in a recording that holds speech too, often with hardly a pause between them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from voicepath.audio.activity import loud_level
from voicepath.audio.audibility import periodicity
from voicepath.audio.signals import decibels, runs
from voicepath.extraction.analysis import Analysis
from voicepath.screening.articulation import (
    FRAME_STEP_S,
    SURELY_SPEECH,
    envelope,
    mel_bands,
    speech_evidence,
    which_vowel,
)

BREAK_S = 0.2
"""A pause this long ends a vowel."""

_SHORTEST_BURST_S, _SHORTEST_VOWEL_S, _LONGEST_SYLLABLE_S = 0.06, 0.3, 0.75
_ALONE_S = 0.5
_NEARBY_S, _BACKGROUND_S = 2.0, 10.0
_DIP_DB, _LEAST_DIP_DB, _ABOVE_BACKGROUND_DB = 20.0, 12.0, 8.0
_FAINT_DB = 25.0
_VOICED_PERIODICITY = 0.6
_FORMANT_TERMS, _SAME_VOWEL_DB = slice(1, 8), 20.0
# A word can be steady by chance and a sentence hardly, so the longer a sound, the more movement a vowel is allowed.
_DURATIONS_S, _MOST_EVIDENCE = (0.5, 1.2, 3.0), (-3.0, -0.5, 2.5)


class Interval(NamedTuple):
    """A start and an end in seconds."""

    start: float
    end: float


def find_bursts(analysis: Analysis) -> list[Interval]:
    """The stretches of voice between dips in level. Breaths and noises, which are faint and unvoiced, are left out.

    A dip is judged against the voice nearby, since a visit's level and background often change from task to task.
    """
    times, power = analysis.shared(mel_bands)
    levels = decibels(ndimage.uniform_filter1d(power.sum(axis=1, dtype=float), 3))
    lasting = ndimage.median_filter(levels, 9)
    nearby = ndimage.maximum_filter1d(lasting, round(_NEARBY_S / FRAME_STEP_S))
    background = ndimage.minimum_filter1d(lasting, round(_BACKGROUND_S / FRAME_STEP_S))
    threshold = np.clip(background + _ABOVE_BACKGROUND_DB, nearby - _DIP_DB, nearby - _LEAST_DIP_DB)
    faint = loud_level(levels) - _FAINT_DB
    bursts = []
    for first, stop in runs(levels > threshold):
        start, end = times[first] - FRAME_STEP_S / 2, times[stop - 1] + FRAME_STEP_S / 2
        peak = first + levels[first:stop].argmax()
        if end - start >= _SHORTEST_BURST_S and (levels[peak] > faint or _is_voiced(analysis, times[peak])):
            bursts.append(Interval(start, end))
    return bursts


def find_vowels(analysis: Analysis, bursts: list[Interval]) -> list[Interval]:
    """The runs of bursts that are each one sustained vowel, with its voice breaks and its unsteady ends."""
    sounds = _joined(bursts, lambda first, second: _is_close(first, second) and _is_alike(analysis, first, second))
    edges = np.r_[-np.inf, np.ravel(sounds), np.inf]
    pauses = edges[1::2] - edges[::2]
    is_alone = np.minimum(pauses[:-1], pauses[1:]) >= _ALONE_S
    steady = [sound for sound, alone in zip(sounds, is_alone, strict=True) if _is_vowel(analysis, sound, alone)]
    vowels = []
    for utterance in _joined(bursts, _is_close):
        inside = [sound for sound in steady if utterance.start <= sound.start < utterance.end]
        if inside:
            vowels += _completed(analysis, inside, utterance)
    return vowels


def _is_vowel(analysis: Analysis, sound: Interval, is_alone: bool) -> bool:
    duration = sound.end - sound.start
    if duration < (_SHORTEST_VOWEL_S if is_alone else _LONGEST_SYLLABLE_S):
        return False
    return bool(speech_evidence(analysis, *sound) < np.interp(duration, _DURATIONS_S, _MOST_EVIDENCE))


def _completed(analysis: Analysis, steady: list[Interval], utterance: Interval) -> list[Interval]:
    """The steady parts of one utterance, with whatever lies between and around them and is not speech."""

    def is_speech(start: float, end: float) -> bool:
        return speech_evidence(analysis, start, end) > SURELY_SPEECH

    def is_one_vowel(first: Interval, second: Interval) -> bool:
        is_same = which_vowel(analysis, *first) == which_vowel(analysis, *second)
        return is_same and not is_speech(first.end, second.start)

    vowels = _joined(steady, is_one_vowel)
    if not is_speech(utterance.start, vowels[0].start):
        vowels[0] = vowels[0]._replace(start=utterance.start)
    if not is_speech(vowels[-1].end, utterance.end):
        vowels[-1] = vowels[-1]._replace(end=utterance.end)
    return vowels


def _joined(intervals: list[Interval], belong_together: Callable[[Interval, Interval], bool]) -> list[Interval]:
    joined: list[Interval] = []
    for interval in intervals:
        if joined and belong_together(joined[-1], interval):
            joined[-1] = joined[-1]._replace(end=interval.end)
        else:
            joined.append(interval)
    return joined


def _is_close(first: Interval, second: Interval) -> bool:
    return second.start - first.end < BREAK_S


def _is_alike(analysis: Analysis, first: Interval, second: Interval) -> bool:
    difference = envelope(analysis, *first) - envelope(analysis, *second)
    return bool(np.linalg.norm(difference[_FORMANT_TERMS]) < _SAME_VOWEL_DB)


def _is_voiced(analysis: Analysis, time: float) -> bool:
    first, last = (round(max(time + shift, 0) * analysis.sample_rate) for shift in (-0.03, 0.03))
    return periodicity(analysis.samples[first:last], analysis.sample_rate) > _VOICED_PERIODICITY
