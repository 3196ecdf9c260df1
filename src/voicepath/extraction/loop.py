"""The one loop that turns recordings into a table: look in the cache, measure the rest in parallel, assemble."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache as memoize
from typing import TYPE_CHECKING

import pandas as pd
from joblib import delayed
from threadpoolctl import ThreadpoolController

from voicepath.audio import Recording
from voicepath.audio.inputs import AudioInput, as_manifest, as_recordings
from voicepath.engines.child import EngineError
from voicepath.errors import AudioError
from voicepath.extraction.analysis import Analysis
from voicepath.extraction.cache import Cache, Entry
from voicepath.extraction.measurements import Kind, Measurements, Problem
from voicepath.extraction.resources import StudyCache, current
from voicepath.files import PathLike
from voicepath.fingerprints import UNSEEN
from voicepath.progress import progress
from voicepath.workers import run_in_parallel

if TYPE_CHECKING:
    from voicepath.extraction.family import Family


def extract(
    families: Sequence["Family"], X: AudioInput, *, n_jobs: int | None = None, memory: PathLike | None = None
) -> Measurements:
    """Measure each recording with each family. No row is dropped, and no bad recording stops the batch."""
    manifest, resources = as_manifest(X), current()
    rows = _entries(families, as_recordings(manifest), n_jobs or resources.n_jobs, memory or resources.memory)
    tables = [family.tabulate([row[position].values for row in rows]) for position, family in enumerate(families)]
    return Measurements(
        table=pd.concat(tables, axis=1).set_axis(manifest.index),
        row_problems=[tuple(problem for entry in row for problem in entry.problems) for row in rows],
        speakers=manifest["speaker"].to_numpy() if "speaker" in manifest else None,
    )


def _entries(
    families: Sequence["Family"], recordings: list[Recording], n_jobs: int | None, memory: PathLike | None
) -> list[list[Entry]]:
    study = current().study or StudyCache()
    in_memory, on_disk = Cache(), Cache(memory)
    identities = [family.identity() for family in families]
    keys: list[list[str]] = []
    cache_of: dict[str, Cache] = {}
    wanted: dict[str, tuple[Recording, dict[str, Family]]] = {}
    for recording in recordings:
        audio = f"{study.digest(recording.origin)} {recording.steps_key}"
        keys.append([f"{audio} {identity}" for identity in identities])
        for key, family in zip(keys[-1], families, strict=True):
            if key in study.entries:
                continue
            if not study.isolated and UNSEEN not in key:
                cache_of[key] = in_memory if family.audible else on_disk
            if key in cache_of and (entry := cache_of[key].load(key)):
                study.entries[key] = entry
            else:
                wanted.setdefault(audio, (recording, {}))[1][key] = family
    if wanted:
        tasks = (delayed(_measure)(recording, missing) for recording, missing in wanted.values())
        with _one_blas_thread():  # set here too, since worker threads would restore it for one another
            results = run_in_parallel(tasks, 1 if len(wanted) == 1 else n_jobs)
            for entries in progress(results, "Measuring", "file", len(wanted)):
                study.entries.update(entries)
                for key in entries.keys() & cache_of.keys():
                    cache_of[key].store(key, entries[key])
    return [[study.entries[key] for key in row] for row in keys]


@memoize
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Matrices here are small, so more threads only spin; and one thread gives the same digits in every worker."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@_one_blas_thread()
def _measure(recording: Recording, families: dict[str, "Family"]) -> dict[str, Entry]:
    """Only what is wrong with the recording becomes a problem. Any other error is a bug, and is raised."""
    try:
        analysis = Analysis(recording)
    except (AudioError, MemoryError) as error:
        return dict.fromkeys(families, _failure(error, repeatable=False))
    entries = {}
    for key, family in families.items():
        analysis.start_family()
        try:
            values = family.values(analysis)
        except (AudioError, MemoryError) as error:
            entries[key] = _failure(error, repeatable=not isinstance(error, EngineError | MemoryError))
        except Exception as error:
            error.add_note(f"Raised by the family {family.name!r}, while it measured {recording.source}.")
            raise
        else:
            values.flags.writeable = False
            entries[key] = Entry(values, tuple(analysis.problems))
    return entries


def _failure(error: AudioError | MemoryError, repeatable: bool) -> Entry:
    reason = " ".join(error.cause.split()) if isinstance(error, AudioError) else "too long for this machine's memory"
    return Entry(None, (Problem(Kind.FAILED, reason),), repeatable)
