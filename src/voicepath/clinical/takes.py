"""The audio of a visit as takes: each sustained vowel less the silence around it, and the speech."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from voicepath.audio import Recording
from voicepath.audio.activity import find_sounds
from voicepath.audio.audibility import unusable
from voicepath.audio.decoding import END_TOLERANCE_S
from voicepath.audio.signals import resample
from voicepath.clinical.visits import Part
from voicepath.datasets.tasks import EXAMINER, FREE_SPEECH, GLIDE, SPEECH, VOWEL, Kind
from voicepath.engines.praat import PitchSettings
from voicepath.errors import AudioError
from voicepath.extraction.analysis import Analysis
from voicepath.features.timing import between_pauses
from voicepath.screening.articulation import SURELY_SPEECH, speech_evidence
from voicepath.screening.faults import without_folders
from voicepath.screening.spans import find_spans, holds_both_tasks, name_vowel, seconds_of
from voicepath.screening.takes import median_f0, unwanted_takes

SHORTEST_S = 0.5

_BETWEEN_TAKES_S, _VOWEL_RANGE_DB = 0.5, 45
_SILENT_END_S = 0.2  # a vowel that was cut by hand, as the published indices expect, keeps its shorter margins
_AMPLE_VOWEL_S = 1.0
_A_SENTENCE_S = 1.5
_SAME_TEXT_SHARE = 0.75  # of the longest reading's length
_LEFT_OUT = {GLIDE: "a pitch glide", EXAMINER: "a vowel in another voice than the patient's, such as the examiner's,"}


@dataclass(frozen=True, eq=False)
class Take:
    """A stretch of audio, the part of the visit that it is from, and the seconds into that part at which it starts."""

    samples: np.ndarray
    sample_rate: int
    part: Part
    offset: float = 0.0

    @property
    def seconds(self) -> float:
        return len(self.samples) / self.sample_rate

    @property
    def start(self) -> float:
        """In seconds from the start of its file."""
        return self.part.start + self.offset

    @cached_property
    def analysis(self) -> Analysis:
        """It raises AudioError if the take holds no sound."""
        return Analysis(Recording(self.samples, self.sample_rate))

    def between(self, start: float, end: float) -> Take:
        """A stretch of this take, in seconds from its start."""
        first, stop = round(start * self.sample_rate), round(end * self.sample_rate)
        if first == 0 and stop >= len(self.samples):
            return self
        return Take(self.samples[first:stop], self.sample_rate, self.part, self.offset + start)


@dataclass
class Takes:
    """The takes of a visit that count, under the name of their task, and what was left out of each task and why."""

    by_task: dict[str, list[Take]] = field(default_factory=lambda: defaultdict(list))
    left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    cautions: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)
    _joined: dict[str, Analysis] = field(default_factory=dict)

    @property
    def speech(self) -> str:
        """The speech that leads: what was read, unless there is only free speech."""
        return FREE_SPEECH if self.by_task.get(FREE_SPEECH) and not self.by_task.get(SPEECH) else SPEECH

    def joined(self, task: str) -> Analysis:
        """All the speech of a task, less its pauses. It raises AudioError if there is too little."""
        if task not in self._joined:
            self._joined[task] = join_speech(self.by_task[task])
        return self._joined[task]

    def passages(self, speech: Sequence[Take]) -> list[np.ndarray]:
        """The stretches of some speech, as `timing_of` takes them.

        Spans that follow one another in a file are one passage, so a pause counts even if the speech was cut there.
        """
        others = [take for own in self.by_task.values() for take in own if take not in speech]
        passages: list[list[np.ndarray]] = []
        for before, take in zip([None, *speech], speech, strict=False):
            if before is None or not _follows(before, take, others):
                passages.append([])
            passages[-1].append(take.start + between_pauses(take.samples, take.sample_rate))
        return list(map(np.concatenate, passages))

    def speech_f0(self, pitch: PitchSettings) -> float:
        """The median F0 of the speech that leads; NaN if there is none."""
        try:
            return median_f0(self.joined(self.speech), pitch) if self.by_task.get(self.speech) else np.nan
        except AudioError:
            return np.nan


def is_speech(task: str) -> bool:
    """Whether the name of a task is that of speech."""
    return task in (SPEECH, FREE_SPEECH)


def is_scrap(seconds: float, beside: float) -> bool:
    """Whether a vowel is too short to stand beside another: under a second, and under half as long."""
    return seconds < min(_AMPLE_VOWEL_S, beside / 2)


def read_takes(parts: Sequence[Part], pitch: PitchSettings) -> Takes:
    """Read the parts of a visit, and leave out what is not the patient doing the task that it is listed under."""
    takes, seen = Takes(), set()
    for part in parts:
        name = part.task.name
        if part.task.kind in (Kind.GLIDE, Kind.EXAMINER):
            takes.notes.append(_left_out(name, part.start))
        if part.task.kind not in (Kind.VOWEL, Kind.SPEECH):
            continue
        try:
            take = Take(*part.recording.read(screen=True), part)
            digest = (name, hashlib.sha256(take.samples.data).digest())
            if digest in seen:
                raise AudioError("the same audio is listed twice, and counts once")
            seen.add(digest)
            (_add_speech if part.task.kind is Kind.SPEECH else _add_vowels)(takes, take)
        except AudioError as error:
            takes.left_out[name.replace(VOWEL, "a")].append(without_folders(error.cause, [part.recording]))
    _leave_out_scraps(takes)
    _leave_out_unwanted(takes, pitch)
    return takes


def join_speech(takes: Sequence[Take]) -> Analysis:
    """Speech end to end at the lowest of its rates, and less its pauses, so that it matters little how it was cut."""
    rate = min(take.sample_rate for take in takes)
    samples = np.concatenate([resample(take.samples - take.samples.mean(), take.sample_rate, rate) for take in takes])
    if reason := unusable(samples, rate):
        raise AudioError(reason)
    sounds = between_pauses(samples, rate)
    samples = np.concatenate([samples[round(start * rate) : round(end * rate)] for start, end in sounds])
    check_length(len(samples) / rate)
    return Analysis(Recording(samples, rate))


def check_length(seconds: float) -> None:
    """Refuse a take that is too short to measure."""
    if seconds < SHORTEST_S:
        raise AudioError(f"under {SHORTEST_S:g} s of sound")


def repeated_readings(takes: Sequence[Take]) -> list[list[Take]]:
    """The spans of each reading of a text, if each of its items was read as often as the others. Otherwise none."""
    by_item = defaultdict(list)
    for take in takes:
        by_item[take.part.item].append(take)
    counts = set(map(len, by_item.values()))
    if "" in by_item or len(counts) != 1 or counts == {1}:
        return []
    readings = [list(reading) for reading in zip(*by_item.values(), strict=True)]
    seconds = [sum(take.seconds for take in reading) for reading in readings]
    return readings if min(seconds) >= _SAME_TEXT_SHARE * max(seconds) else []  # or else they are pieces of one text


def _follows(before: Take, take: Take, others: Sequence[Take]) -> bool:
    """Whether a take comes after another in the same file, with none of the others between them."""
    source = take.part.recording.source
    is_interrupted = any(
        each.part.recording.source == source and before.start < each.start < take.start for each in others
    )
    is_later = take.start > before.start + before.seconds - END_TOLERANCE_S
    return before.part.recording.source == source and is_later and not is_interrupted


def _add_speech(takes: Takes, take: Take) -> None:
    name = take.part.task.name
    spans = find_spans(Analysis(Recording(take.samples, take.sample_rate)))
    if not holds_both_tasks(spans):
        takes.by_task[name].append(take)
    elif take.part.is_whole_file:
        takes.by_task[name] += [take.between(span.start, span.end) for span in spans if span.task == SPEECH]
        takes.cautions[name].append(
            "its file holds a sustained vowel too, and has no start and end, so it was segmented"
        )
    else:
        takes.by_task[name].append(take)
        takes.cautions[name].append(f"the span from {take.part.start:.1f} s seems to hold a sustained vowel too")


def _add_vowels(takes: Takes, whole: Take) -> None:
    """Each sound between pauses is a take. One whose row does not say which vowel it is gets its name by its sound."""
    has_sentence = seconds_of(find_spans(whole.analysis), SPEECH) >= _A_SENTENCE_S
    if has_sentence or speech_evidence(whole.analysis) > SURELY_SPEECH:
        raise AudioError("it is listed as a vowel and holds speech, so check its start and end")
    samples, rate = whole.analysis.samples, whole.sample_rate
    sounds = find_sounds(samples, rate, range_db=_VOWEL_RANGE_DB, min_pause=_BETWEEN_TAKES_S).tolist()
    sounds = sounds or [[0, whole.seconds]]  # nothing rises above the rest, as in a steady whisper
    if sounds[0][0] < _SILENT_END_S:
        sounds[0][0] = 0
    if sounds[-1][1] > whole.seconds - _SILENT_END_S:
        sounds[-1][1] = whole.seconds
    for start, end in sounds:
        name = whole.part.task.name
        if whole.part.task.is_unnamed_vowel:
            name = name.replace(VOWEL, name_vowel(whole.analysis, start, end))
        takes.by_task[name].append(whole.between(start, end))


def _leave_out_scraps(takes: Takes) -> None:
    for name in [name for name in takes.by_task if not is_speech(name)]:
        longest = max(take.seconds for take in takes.by_task[name])
        for take in list(takes.by_task[name]):
            try:
                check_length(take.seconds)
                if is_scrap(take.seconds, longest):
                    raise AudioError("much shorter than the others")
                _ = take.analysis
            except AudioError as error:
                takes.by_task[name].remove(take)
                takes.left_out[name].append(error.cause)


def _leave_out_unwanted(takes: Takes, pitch: PitchSettings) -> None:
    """Vowels at another pitch or loudness are meant to differ. So may files of their own, where there is no speech."""
    habitual = [(name, take) for name, own in takes.by_task.items() for take in own if len(name) == 1]
    is_one_file = len({take.part.recording.source for _, take in habitual}) == 1
    marks = unwanted_takes([(name, take.analysis) for name, take in habitual], lambda: takes.speech_f0(pitch), pitch)
    for (name, take), mark in zip(habitual, marks, strict=True):
        is_told = mark == GLIDE or takes.by_task.get(takes.speech) or (is_one_file and not take.part.is_whole_file)
        if mark and (is_told or sum(other.part is take.part for _, other in habitual) > 1):
            takes.by_task[name].remove(take)
            takes.notes.append(_left_out(mark, take.start))


def _left_out(mark: str, start: float) -> str:
    return f"left out {_LEFT_OUT[mark]} at {start:.1f} s"
