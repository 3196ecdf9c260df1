"""The one loop that turns recordings into a table: look in the cache, measure the rest in parallel, assemble."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from voicepath.audio import Recording
from voicepath.audio.decoding import decoding_note
from voicepath.audio.inputs import AudioInput, as_manifest, as_recordings
from voicepath.audio.recording import read_once
from voicepath.engines.child import EngineError
from voicepath.errors import AudioError
from voicepath.extraction import relay
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.cache import Cache, Entry
from voicepath.extraction.limits import USUAL, stated_length
from voicepath.extraction.measurements import Kind, Measurements, Problem
from voicepath.extraction.resources import StudyCache, current
from voicepath.files import PathLike
from voicepath.fingerprints import UNSEEN
from voicepath.progress import progress
from voicepath.workers import one_blas_thread, run_in_parallel

if TYPE_CHECKING:
    from voicepath.extraction.family import Family

Stage = tuple[Sequence["Family"], pd.DataFrame]
"""Some families, and the manifest that they measure."""
Task = list[tuple[Recording, dict[str, "Family"]]]
"""One recording at each stage, with the families that it lacks by their keys in the cache."""
Job = tuple[Callable[[], tuple[str, bool]], Sequence[Recording], str]
"""A function that gives text and says whether to keep it; the audio that it reads; and all else that it depends on."""


def extract(
    families: Sequence[Family], X: AudioInput, *, n_jobs: int | None = None, memory: PathLike | None = None
) -> Measurements:
    """Measure each recording with each family. No row is dropped, and no bad recording stops the batch."""
    manifest = as_manifest(X)
    rows = measure_in_stages([(families, manifest)], n_jobs=n_jobs, memory=memory)
    tables = [family.tabulate([row[position].values for row in rows]) for position, family in enumerate(families)]
    return Measurements(
        table=pd.concat(tables, axis=1).set_axis(manifest.index),
        row_problems=[tuple(problem for entry in row for problem in entry.problems) for row in rows],
        speakers=manifest["speaker"].to_numpy() if "speaker" in manifest else None,
    )


def measure_in_stages(stages: Sequence[Stage], *, n_jobs: int | None, memory: PathLike | None) -> list[list[Entry]]:
    """Each row's entries. A later stage has the first one's recordings with more steps, so they are read once."""
    resources = current()
    study = resources.study or StudyCache()
    in_memory, on_disk = Cache(), Cache(memory or resources.memory)
    keys: list[list[str]] = [[] for _ in range(len(stages[0][1]))]
    cache_of: dict[str, Cache] = {}
    tasks: dict[int, Task] = defaultdict(list)
    planned: set[str] = set()
    for families, manifest in stages:
        identities = [family.identity() for family in families]
        for row, recording in enumerate(as_recordings(manifest)):
            audio = f"{study.digest(recording.origin)} {recording.steps_key}"
            lacking = {}
            for identity, family in zip(identities, families, strict=True):
                key = f"{audio} {identity}"
                keys[row].append(key)
                if key in study.entries or key in planned:
                    continue
                if not study.isolated and UNSEEN not in key:
                    cache_of[key] = in_memory if family.audible else on_disk
                if key in cache_of and (entry := cache_of[key].load(key)):
                    study.entries[key] = entry
                else:
                    lacking[key] = family
                    planned.add(key)
            if lacking:
                tasks[row].append((recording, lacking))
    for entries in _run(list(tasks.values()), n_jobs or resources.n_jobs, cache_of) if tasks else ():
        study.entries.update(entries)
        for key in entries.keys() & cache_of.keys():
            cache_of[key].store(key, entries[key])
    return [[study.entries[key] for key in row] for row in keys]


def run_cached(jobs: Sequence[Job], description: str, unit: str) -> list[str]:
    """The text that each job gives, from the cache or else from the workers."""
    resources = current()
    study, cache = resources.study or StudyCache(), Cache(resources.memory)
    keys = [
        f"{[f'{study.digest(each.origin)} {each.steps_key}' for each in audio]} {about}" for _, audio, about in jobs
    ]
    stored = {key: None if UNSEEN in key else cache.load(key) for key in keys}
    texts = {
        key: entry.values.tobytes().decode() for key, entry in stored.items() if entry and entry.values is not None
    }
    lacking = {key: partial(_in_one_thread, job) for key, (job, *_) in zip(keys, jobs, strict=True) if key not in texts}
    with one_blas_thread():
        results = progress(run_in_parallel(list(lacking.values()), resources.n_jobs), description, unit, len(lacking))
        for key, (text, is_repeatable) in zip(lacking, results, strict=True):
            texts[key] = text
            cache.store(key, Entry(np.frombuffer(text.encode(), np.uint8), (), is_repeatable and UNSEEN not in key))
    return [texts[key] for key in keys]


def _run(tasks: list[Task], n_jobs: int | None, cache_of: dict[str, Cache]) -> Iterator[dict[str, Entry]]:
    # The spans of a file follow one another, so that a compressed one is decoded once.
    tasks.sort(key=lambda task: str(task[0][0].origin.paths()))
    if relay.has_parent():
        results = _beside_other_workers(tasks, cache_of)
    else:
        results = run_in_parallel([partial(_measure_task, task) for task in tasks], n_jobs)
    with one_blas_thread():  # set here too, since worker threads would restore it for one another
        yield from progress(results, "Measuring", "file", len(tasks))


@one_blas_thread()
def _in_one_thread(job: Callable[[], tuple[str, bool]]) -> tuple[str, bool]:
    return job()


def _beside_other_workers(tasks: list[Task], cache_of: dict[str, Cache]) -> Iterator[dict[str, Entry]]:
    """The workers of a search all want the same recordings. Each starts elsewhere, and takes what the others found."""
    first = random.SystemRandom().randrange(len(tasks))
    for task in tasks[first:] + tasks[:first]:
        keys = [key for _, families in task for key in families]
        found = {key: entry for key in keys if key in cache_of and (entry := cache_of[key].load(key))}
        yield found if len(found) == len(keys) else _measure_task(task)


@one_blas_thread()
def _measure_task(task: Task) -> dict[str, Entry]:
    recordings = [recording for recording, _ in task]
    notes = tuple(Problem(Kind.DOUBTFUL, note) for note in map(decoding_note, recordings[0].origin.paths()) if note)
    if len(task) > 1 and not _too_long(*task[0]):
        with suppress(AudioError, MemoryError):  # each stage meets it again, and gives it as its reason
            recordings = read_once(recordings)
    entries: dict[str, Entry] = {}
    for recording, (_, families) in zip(recordings, task, strict=True):
        entries |= _measure(recording, families)
    return {key: entry._replace(problems=entry.problems + notes) for key, entry in entries.items()}


def _measure(recording: Recording, families: dict[str, Family]) -> dict[str, Entry]:
    """Only what is wrong with the recording becomes a problem. Any other error is a bug, and is raised."""
    entries = _too_long(recording, families)
    families = {key: family for key, family in families.items() if key not in entries}
    if not families:
        return entries
    try:
        analysis = Analysis(recording)
    except (AudioError, MemoryError) as error:
        return entries | dict.fromkeys(families, _failure(error, repeatable=False))
    try:
        return entries | {key: measure_family(analysis, family) for key, family in families.items()}
    except Exception as error:
        error.add_note(f"The recording was {recording.source}.")
        raise


def measure_family(analysis: Analysis, family: Family) -> Entry:
    """What one family finds in a recording that has been read."""
    analysis.start_family()
    try:
        family.limit.check(analysis.duration, analysis.sample_rate, family.name)
        values = family.values(analysis)
    except (AudioError, MemoryError) as error:
        return _failure(error, repeatable=not isinstance(error, EngineError | MemoryError))
    except Exception as error:
        error.add_note(f"Raised by the family {family.name!r}.")
        raise
    values.flags.writeable = False
    return Entry(values, tuple(analysis.problems))


def _too_long(recording: Recording, families: dict[str, Family]) -> dict[str, Entry]:
    """The families that the header rules out, before anything is decoded."""
    refused = {}
    if length := stated_length(recording):
        for key, family in families.items():
            limit = max(family.limit, USUAL) if recording.steps_key else family.limit  # a step may shorten it
            try:
                limit.check(*length, family.name)
            except AudioError as error:
                refused[key] = _failure(error, repeatable=False)
    return refused


def _failure(error: AudioError | MemoryError, repeatable: bool) -> Entry:
    reason = " ".join(error.cause.split()) if isinstance(error, AudioError) else "too long for this machine's memory"
    return Entry(None, (Problem(Kind.FAILED, reason),), repeatable)
