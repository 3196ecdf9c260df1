"""The measures of a visit, task by task. Every table and page of visits takes its numbers from here."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from voicepath.clinical.indices import Indices, measure_indices
from voicepath.clinical.measures import F0_MEASURES, PHONATION, Measured, measure_take
from voicepath.clinical.takes import Take, Takes, is_speech, join_speech, read_takes, repeated_readings
from voicepath.clinical.visits import Part, Visit
from voicepath.datasets.tasks import FREE_SPEECH, SPEECH, A, Kind, task_label, text_of
from voicepath.dsp.contours import semitones
from voicepath.engines.praat import PitchSettings
from voicepath.errors import AudioError
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.family import Family
from voicepath.extraction.loop import run_cached
from voicepath.extraction.measurements import join_reasons
from voicepath.features import CPP, Acoustic, Glottal, Noise, Quality, Timing
from voicepath.features.timing import timing_of
from voicepath.preprocessing import Resample
from voicepath.screening.faults import RecordingQuality, check_recordings, worst_of
from voicepath.screening.takes import AN_OCTAVE_ST, median_f0, settle_octave

INDICES = "/a/ and speech"
"""Stands where a task's name would, for AVQI and ABI."""

_VERSION = 2  # raise this when a visit could get other numbers; it is part of the cache key
_CLEARLY_VOICED = {True: 0.4, False: 0.7}  # the share of the frames, by whether they are of speech


class Panel(NamedTuple):
    """What is measured in each vowel and in speech, how their pitch is tracked, and whether the indices are wanted."""

    of_vowels: Sequence[Family] = ()
    of_speech: Sequence[Family] = ()
    pitch: PitchSettings = PitchSettings()
    with_indices: bool = True

    @classmethod
    def usual(cls, pitch: PitchSettings = PitchSettings()) -> Panel:  # noqa: B008
        """The panel of the table of visits and of a patient's page."""
        limits = {"pitch_floor": pitch.floor, "pitch_ceiling": pitch.ceiling}
        voicing_range = None if pitch.floor is None else (pitch.floor, pitch.ceiling)
        both = [Acoustic(**limits, pitch_method=pitch.method), CPP(voicing_range=voicing_range)]
        return cls([*both, Noise(**limits), Glottal(**limits)], [*both, Timing(**limits)], pitch)


@dataclass
class TaskMeasures:
    """One task of a visit: its values, those of each take, and what the reader should know.

    `values` and each of `takes` have the `seconds` of sound that they rest on. `spans` has each take's row of the
    visit, and its start and end in that row's file.
    """

    values: dict[str, float] = field(default_factory=dict)
    takes: list[dict[str, float]] = field(default_factory=list)
    spans: list[tuple[int, float, float]] = field(default_factory=list)
    problem: str = ""
    gaps: str = ""  # why a few of the values are NaN

    def value(self, measure: str) -> float:
        """NaN if it was not measured."""
        return self.values.get(measure, np.nan)

    def n_averaged(self, measure: str) -> int:
        """How many takes a value is the mean of. The longest phonation is that of one."""
        n_takes = sum(bool(np.isfinite(take.get(measure, np.nan))) for take in self.takes)
        return min(n_takes, 1) if measure == PHONATION else n_takes


class VisitMeasures(NamedTuple):
    """A visit, each row's recording quality, the measures of each task and of `INDICES`, and what was left out."""

    visit: Visit
    checks: list[RecordingQuality]
    tasks: dict[str, TaskMeasures]
    notes: list[str]

    def of(self, task: str) -> TaskMeasures:
        """The measures of a task, which are empty if the visit lacks it."""
        return self.tasks.get(task, TaskMeasures(problem="none in this visit"))

    @property
    def quality(self) -> RecordingQuality:
        """The worst of its recordings. A short task can be clipped although its file hardly is."""
        is_clipped = any("clipped" in task.problem.split("; ") for task in self.tasks.values())
        return worst_of([*self.checks, RecordingQuality(faults="clipped" * is_clipped)])

    def band_hz(self, task: str) -> float:
        """The narrowest band among the recordings of a task; NaN if it has none."""
        return float(np.fmin.reduce([self.checks[row].band_hz for row, *_ in self.of(task).spans], initial=np.nan))

    @property
    def vowels(self) -> list[str]:
        """The sustained vowels, with those that could be measured first, and /a/ first of those."""
        names = [name for name in self.tasks if name != INDICES and not is_speech(name)]
        return sorted(names, key=lambda name: (not self.tasks[name].takes, name != A))

    @property
    def speech(self) -> str:
        """The speech that leads: what was read, unless there is only free speech."""
        return FREE_SPEECH if self.of(FREE_SPEECH).spans and not self.of(SPEECH).spans else SPEECH

    def problem(self, tasks: Sequence[str] | None = None) -> str:
        """The faults of the recordings, what was left out, and why a value of these tasks is NaN or in doubt."""
        reasons = []
        for name in self.tasks if tasks is None else tasks:
            own = join_reasons([self.of(name).problem, self.of(name).gaps]).split("; ")
            reasons += [reason if name == INDICES else f"{task_label(name)}: {reason}" for reason in own if reason]
        faults = self.quality.faults
        reasons = [reason for reason in reasons if not reason.endswith(": clipped")]  # the faults say so
        return join_reasons([*reasons, faults, *self.notes])


def measure_each(visits: Sequence[Visit], panel: Panel, rate: int | None = None) -> list[VisitMeasures]:
    """Measure the visits in parallel, at their own rate or at the one given. A fault gives NaN and a problem."""
    rows = pd.concat([visit.rows for visit in visits])
    checks = iter(check_recordings(rows))
    settings = [_VERSION, Quality().identity(), panel.pitch, panel.with_indices]
    settings += [[family.identity() for family in families] for families in (panel.of_vowels, panel.of_speech)]
    jobs = []
    for visit in visits:
        parts = visit.parts
        if rate is not None:
            parts = [part._replace(recording=Resample(rate).transform([part.recording])[0]) for part in parts]
        about = repr([settings, [(part.recording.source, *part[1:]) for part in parts]])
        jobs.append((partial(_measure_as_text, parts, panel), [part.recording for part in parts], about))
    results = []
    for visit, text in zip(visits, run_cached(jobs, "Measuring", "visit"), strict=True):
        found = json.loads(text)
        tasks = {name: TaskMeasures(**task) for name, task in found["tasks"].items()}
        if INDICES in tasks and not tasks[INDICES].spans:
            tasks[INDICES].problem += _advice(visit)
        own_checks = [next(checks) for _ in range(len(visit.rows))]
        results.append(VisitMeasures(visit, own_checks, tasks, [*visit.notes, *found["notes"], *_unused(visit)]))
    return results


def _unused(visit: Visit) -> list[str]:
    names = dict.fromkeys(repr(part.task.name) for part in visit.parts if part.task.kind is Kind.OTHER)
    return [f"not used, as neither a vowel nor speech by name: {', '.join(names)}"] if names else []


def _advice(visit: Visit) -> str:
    is_one_file = not visit.says("speaker") or (visit.is_segmented and not visit.name)
    if is_one_file and any(text_of(visit.rows, "task")) and len(visit.files) == 1:
        return ". If it is in another file, give both files one speaker and visit in a manifest"
    return ""


def _measure_as_text(parts: list[Part], panel: Panel) -> tuple[str, bool]:
    """The tasks and notes of a visit as JSON, and whether it is safe to keep: a failure may not happen again."""
    try:
        takes = read_takes(parts, panel.pitch)
        tasks = _measure_tasks(takes, panel) | ({INDICES: _indices(takes)} if panel.with_indices else {})
    except (AudioError, MemoryError) as error:
        cause = error.cause if isinstance(error, AudioError) else "too long for this machine's memory"
        return json.dumps({"tasks": {}, "notes": [cause]}), False
    is_whole = not takes.left_out and "Praat" not in join_reasons(task.problem for task in tasks.values())
    return json.dumps({"tasks": {name: vars(task) for name, task in tasks.items()}, "notes": takes.notes}), is_whole


def _measure_tasks(takes: Takes, panel: Panel) -> dict[str, TaskMeasures]:
    is_in_doubt = _settle_octaves(takes, panel.pitch) if panel.of_vowels or panel.of_speech else []
    tasks = {}
    for name in dict.fromkeys([*takes.by_task, *takes.left_out]):
        own, causes = takes.by_task.get(name, []), takes.left_out.get(name, [])
        try:
            task = _measure_speech(takes, name, panel) if is_speech(name) else _measure_vowel(own, panel)
        except AudioError as error:
            task = TaskMeasures(problem=error.cause)
        task.spans = [_place(take) for take in own]
        left_out = ", ".join(dict.fromkeys(causes))
        left_out = f"left out {len(causes)} of its spans ({left_out})" if own and causes else left_out
        task.problem = join_reasons([task.problem, *takes.cautions.get(name, []), left_out])
        for values in (task.values, *task.takes) if name in is_in_doubt else ():
            values |= {measure: np.nan for measure in F0_MEASURES if measure in values}
        tasks[name] = task
    return tasks


def _measure_vowel(takes: list[Take], panel: Panel) -> TaskMeasures:
    """The mean over the takes, and the longest phonation among them."""
    measured = [_measure(take.analysis, panel, of_speech=False) for take in takes]
    table = pd.DataFrame([each.values for each in measured])
    values = table.mean().to_dict() | table.filter([PHONATION]).max().to_dict()
    return _task(values, measured, measured)


def _measure_speech(takes: Takes, name: str, panel: Panel) -> TaskMeasures:
    """The values of all the speech. A text that was read twice is also measured twice, for its repeat error."""
    if not takes.by_task.get(name):
        return TaskMeasures()

    def measure(speech: list[Take], joined: Analysis) -> Measured:
        measured = _measure(joined, panel, of_speech=True)
        if "timing_syllables_count" in measured.values:  # joining took its pauses out
            timing = timing_of(measured.values["timing_syllables_count"], takes.passages(speech))
            measured.values.update({f"timing_{name}": value for name, value in timing.items()})
        return measured

    whole = measure(takes.by_task[name], takes.joined(name))
    repeats = [measure(reading, join_speech(reading)) for reading in repeated_readings(takes.by_task[name])]
    return _task(whole.values, repeats or [whole], [whole])


def _measure(analysis: Analysis, panel: Panel, of_speech: bool) -> Measured:
    measured = measure_take(analysis, panel.of_speech if of_speech else panel.of_vowels, of_speech=of_speech)
    return measured._replace(values=measured.values | {"seconds": analysis.duration})


def _task(values: dict[Any, float], takes: list[Measured], shown: list[Measured]) -> TaskMeasures:
    problem = join_reasons(reason for each in shown for reason in each.cautions)
    gaps = join_reasons(reason for each in shown for reason in each.gaps)
    return TaskMeasures(dict(values), [dict(each.values) for each in takes], problem=problem, gaps=gaps)


def _place(take: Take) -> tuple[int, float, float]:
    return take.part.row, take.start, take.start + take.seconds


def _settle_octaves(takes: Takes, pitch: PitchSettings) -> list[str]:
    """Settle each habitual vowel against the speech, where they lie an octave apart. It gives the tasks left in doubt.

    The lower of the two is tracked again. If it stays, a clearly voiced task is taken at its word, and any other shows
    no F0.
    """
    if np.isnan(takes.speech_f0(pitch)):
        return []
    speech, in_doubt = takes.joined(takes.speech), []
    vowels = [(name, take.analysis) for name, own in takes.by_task.items() for take in own if len(name) == 1]
    f0 = [median_f0(vowel, pitch) for _, vowel in vowels]
    subharmonic = "F0 was first tracked at a subharmonic, an octave under the {}, and is measured at the fundamental"
    if settle_octave(speech, pitch, np.fmin.reduce(f0, initial=np.nan)):
        takes.cautions[takes.speech].append(subharmonic.format("vowel"))
    for name, vowel in vowels:
        if settle_octave(vowel, pitch, median_f0(speech, pitch)) or vowel.has_own_pitch_range:
            takes.cautions[name].append(subharmonic.format("speech"))
        gap = semitones(median_f0(vowel, pitch), median_f0(speech, pitch))
        if not abs(gap) >= AN_OCTAVE_ST:
            continue
        apart = f"F0 is {abs(gap):.0f} semitones {'above' if gap > 0 else 'below'} that of the speech"
        pair = [(name, vowel), (takes.speech, speech)]
        weak = [
            task for task, each in pair if np.isfinite(each.pitch(pitch).f0).mean() < _CLEARLY_VOICED[is_speech(task)]
        ]
        in_doubt += weak
        shown = f"there is too little periodicity to tell the F0 of {' or '.join(map(task_label, weak))}"
        takes.cautions[name].append(f"{apart}, and {shown if weak else 'both tracks were checked and hold'}")
    return in_doubt


def _indices(takes: Takes) -> TaskMeasures:
    """From the longest /a/ and all the speech. If both were repeated, each pair gives the error of repeating them."""
    unnamed = [take for own in takes.by_task.values() for take in own if take.part.task.name == "vowel"]
    vowels, speech = takes.by_task.get(A) or unnamed, takes.by_task.get(takes.speech, [])
    if not vowels or not speech:
        lacking = [name for name, found in (("sustained /a/", vowels), ("speech", speech)) if not found]
        return TaskMeasures(problem=f"no {' and no '.join(lacking)}")
    longest = max(vowels, key=lambda take: take.seconds)
    whole = measure_indices(longest, speech)
    pairs = list(zip(vowels, repeated_readings(speech), strict=False))
    repeats = [measure_indices(*pair) for pair in pairs] if len(pairs) > 1 else [whole]
    measured = [_index_values(each) for each in repeats if np.isfinite([whole.avqi, whole.abi]).any()]
    caution = (
        "" if takes.by_task.get(A) else "AVQI and ABI take the unnamed vowel for an /a/, which it does not sound like"
    )
    spans = list(map(_place, [longest, *speech]))
    return TaskMeasures(_index_values(whole), measured, spans, whole.problem or caution)


def _index_values(found: Indices) -> dict[str, float]:
    values = {name: float(value) for name, value in found._asdict().items() if name != "problem"}
    return values | {"seconds": values["voiced_speech_s"]}
