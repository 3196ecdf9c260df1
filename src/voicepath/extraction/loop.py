"""The one loop that turns recordings into a table: look in the cache, measure the rest in parallel, assemble."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from voicepath.audio import Recording
from voicepath.audio.inputs import AudioInput, as_manifest, as_recordings
from voicepath.audio.recording import Origin
from voicepath.extraction.cache import Cache, Entry
from voicepath.extraction.jobs import Job, run_job
from voicepath.extraction.measurements import Measurements
from voicepath.extraction.resources import StudyCache, current
from voicepath.files import PathLike
from voicepath.progress import progress
from voicepath.versions import UNVERSIONED
from voicepath.workers import one_blas_thread, run_in_parallel

if TYPE_CHECKING:
    from voicepath.extraction.family import Family

TextJob = tuple[Callable[[], tuple[str, bool]], Sequence[Recording], str]
"""A function that gives text and says whether to keep it; the audio that it reads; and all else that it depends on."""


class Request(NamedTuple):
    """Some families, and the manifest that they measure. If `wanted` marks some rows, the others get NaN."""

    families: Sequence[Family]
    manifest: pd.DataFrame
    wanted: np.ndarray | None = None


def extract(
    families: Sequence[Family], X: AudioInput, *, n_jobs: int | None = None, memory: PathLike | None = None
) -> Measurements:
    """Measure each recording with each family. No row is dropped, and no bad recording stops the batch."""
    return extract_together([Request(families, as_manifest(X))], n_jobs=n_jobs, memory=memory)[0]


def extract_together(
    requests: Sequence[Request], *, n_jobs: int | None = None, memory: PathLike | None = None
) -> list[Measurements]:
    """Answer several requests from one reading of each recording. Each gets its own measurements."""
    resources = current()
    study = resources.study or StudyCache()
    in_memory, on_disk = Cache(), Cache(memory or resources.memory)
    keys = [_keys(request, study) for request in requests]
    cache_of: dict[str, Cache] = {}
    lacking: dict[Origin, dict[str, tuple[Recording, dict[str, Family]]]] = defaultdict(dict)
    planned: set[str] = set()
    for request, own_keys in zip(requests, keys, strict=True):
        for recording, row_keys in own_keys:
            for key, family in zip(row_keys, request.families, strict=False):
                if key in study.entries or key in planned:
                    continue
                if not study.isolated and UNVERSIONED not in key:
                    cache_of[key] = in_memory if family.audible else on_disk
                if key in cache_of and (entry := cache_of[key].load(key)):
                    study.entries[key] = entry
                    continue
                planned.add(key)
                _, families = lacking[recording.origin].setdefault(recording.steps_key, (recording, {}))
                families[key] = family

    jobs = [job for by_steps in lacking.values() for job in _jobs(by_steps.values())]
    for entries in _run(jobs, n_jobs or resources.n_jobs) if jobs else ():
        study.entries.update(entries)
        for key in entries.keys() & cache_of.keys():
            cache_of[key].store(key, entries[key])
    return [_assemble(request, own_keys, study) for request, own_keys in zip(requests, keys, strict=True)]


def run_cached(jobs: Sequence[TextJob], description: str, unit: str) -> list[str]:
    """The text that each job gives, from the cache or else from the workers."""
    resources = current()
    study, cache = resources.study or StudyCache(), Cache(resources.memory)
    keys = [
        f"{[f'{study.digest(each.origin)} {each.steps_key}' for each in audio]} {about}" for _, audio, about in jobs
    ]
    stored = {key: None if UNVERSIONED in key else cache.load(key) for key in keys}
    texts = {
        key: entry.values.tobytes().decode() for key, entry in stored.items() if entry and entry.values is not None
    }
    lacking = {key: partial(_in_one_thread, job) for key, (job, *_) in zip(keys, jobs, strict=True) if key not in texts}
    with one_blas_thread():
        results = progress(run_in_parallel(list(lacking.values()), resources.n_jobs), description, unit, len(lacking))
        for key, (text, is_repeatable) in zip(lacking, results, strict=True):
            texts[key] = text
            cache.store(
                key, Entry(np.frombuffer(text.encode(), np.uint8), (), is_repeatable and UNVERSIONED not in key)
            )
    return [texts[key] for key in keys]


def _keys(request: Request, study: StudyCache) -> list[tuple[Recording, list[str]]]:
    """Each row's recording, with its cache key for each family. A row that is not wanted has no keys."""
    identities = [family.identity() for family in request.families]
    found = []
    for row, recording in enumerate(as_recordings(request.manifest)):
        audio = f"{study.digest(recording.origin)} {recording.steps_key}"
        is_wanted = request.wanted is None or request.wanted[row]
        found.append((recording, [f"{audio} {identity}" for identity in identities if is_wanted]))
    return found


def _jobs(versions: Iterable[tuple[Recording, dict[str, Family]]]) -> list[Job]:
    """A version of a recording joins the job of an earlier one to which it only adds steps."""
    jobs: list[Job] = []
    for recording, families in versions:
        earlier = next((job for job in jobs if recording.steps_key.startswith(job[0][0].steps_key)), None)
        if earlier is None:
            jobs.append([(recording, families)])
        else:
            earlier.append((recording, families))
    return jobs


def _run(jobs: list[Job], n_jobs: int | None) -> Iterator[dict[str, Entry]]:
    # The spans of a file follow one another, so that a compressed one is decoded once.
    jobs.sort(key=lambda job: str(job[0][0].origin.paths()))
    results = run_in_parallel([partial(run_job, job) for job in jobs], n_jobs)
    with one_blas_thread():  # set here too, since worker threads would restore it for one another
        yield from progress(results, "Measuring", "file", len(jobs))


def _assemble(request: Request, keys: list[tuple[Recording, list[str]]], study: StudyCache) -> Measurements:
    families, manifest, _ = request
    not_wanted = [Entry(None)] * len(families)
    rows = [[study.entries[key] for key in row_keys] or not_wanted for _, row_keys in keys]
    tables = [family.tabulate([row[position].values for row in rows]) for position, family in enumerate(families)]
    return Measurements(
        table=pd.concat(tables, axis=1).set_axis(manifest.index),
        row_problems=[tuple(problem for entry in row for problem in entry.problems) for row in rows],
        speakers=manifest["speaker"].to_numpy() if "speaker" in manifest else None,
    )


@one_blas_thread()
def _in_one_thread(job: Callable[[], tuple[str, bool]]) -> tuple[str, bool]:
    return job()
