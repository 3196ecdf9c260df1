"""The one loop that turns recordings into a table: look in the cache, measure the rest in parallel, assemble."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache as memoize
from typing import ClassVar, Protocol

import numpy as np
import pandas as pd
from joblib import delayed
from threadpoolctl import ThreadpoolController

from voicepath.audio import Recording
from voicepath.audio.inputs import AudioInput, as_manifest, as_recordings
from voicepath.errors import AudioError, VoicepathWarning
from voicepath.features.analysis import Analysis
from voicepath.features.cache import Cache, Measurement
from voicepath.features.engines.child import EngineError
from voicepath.features.scope import Extraction, Retained, current
from voicepath.files import PathLike
from voicepath.progress import progress
from voicepath.workers import run_in_parallel


class Measurer(Protocol):
    """What the loop needs of a feature family."""

    audible: ClassVar[bool]

    def identity(self) -> str: ...

    def values(self, analysis: Analysis) -> np.ndarray: ...

    def tabulate(self, rows: list[np.ndarray | None]) -> pd.DataFrame: ...


def extract(
    families: Sequence[Measurer], X: AudioInput, *, n_jobs: int | None = None, memory: PathLike | None = None
) -> Extraction:
    """Measure each recording with each family. No row is dropped, and no recording stops the batch."""
    scope = current()
    rows = _measurements(families, as_recordings(X), n_jobs or scope.n_jobs, memory or scope.memory)
    parts = [family.tabulate([row[k].values for row in rows]) for k, family in enumerate(families)]
    index = as_manifest(X).index
    table = pd.concat(parts, axis=1).set_axis(index)
    reasons = [join_reasons(reason for found in row for reason in found.reasons) for row in rows]
    extraction = Extraction(scope.edit(table) if scope.edit else table, pd.Series(reasons, index, str, "problem"))
    for listener in scope.listeners:
        listener(extraction)
    return extraction


def join_reasons(reasons: Iterable[str]) -> str:
    """One line that gives each reason once."""
    return "; ".join(dict.fromkeys(part for reason in reasons for part in reason.split("; ") if part))


def warn_of_problems(X: AudioInput, problems: pd.Series) -> None:
    """Give one warning for a batch, unless a study will report the problems itself."""
    troubled = (problems != "").to_numpy()
    if current().quiet or not troubled.any():
        return
    sources = [recording.source for recording in as_recordings(as_manifest(X)[troubled])]
    example = dict(zip(problems[troubled][::-1], sources[::-1], strict=True))
    causes = [
        f"{example[cause]}{f' and {count - 1} more' if count > 1 else ''}: {cause}"
        for cause, count in Counter(problems[troubled]).most_common()
    ]
    more = f"\n  and {len(causes) - 10} other causes" if len(causes) > 10 else ""
    message = f"{troubled.sum()} of {len(problems)} recordings had a problem:\n  " + "\n  ".join(causes[:10]) + more
    warnings.warn(message, VoicepathWarning, stacklevel=3)


def _measurements(
    families: Sequence[Measurer], recordings: list[Recording], n_jobs: int | None, memory: PathLike | None
) -> list[list[Measurement]]:
    scope = current()
    retained = scope.retained or Retained()
    known = retained.measurements
    identities = [family.identity() for family in families]
    in_memory, on_disk = Cache(), Cache(memory)
    cache_of: dict[str, Cache] = {}
    keys: list[list[str]] = []
    wanted: dict[str, tuple[Recording, dict[str, Measurer]]] = {}
    for recording in recordings:
        audio = f"{_digest(recording, retained)} {recording.steps_key}"
        keys.append([f"{audio} {identity}" for identity in identities])
        for key, family in zip(keys[-1], families, strict=True):
            cache_of[key] = in_memory if family.audible else on_disk
            if key not in known and not scope.fresh and (found := cache_of[key].load(key)):
                known[key] = found
            if key not in known:
                wanted.setdefault(audio, (recording, {}))[1][key] = family
    if wanted:
        tasks = (delayed(_measure)(recording, missing) for recording, missing in wanted.values())
        with _one_blas_thread():  # set here too, since worker threads would restore it for one another
            results = run_in_parallel(tasks, 1 if len(wanted) == 1 else n_jobs)
            for result in progress(results, "Measuring", "file", len(wanted)):
                known.update(result)
                for key, measurement in result.items():
                    cache_of[key].store(key, measurement)
    return [[known[key] for key in row] for row in keys]


def _digest(recording: Recording, retained: Retained) -> str:
    origin = recording.origin
    if origin not in retained.digests:
        try:
            retained.digests[origin] = origin.digest()
        except (OSError, ValueError):  # the worker meets the same failure, and reports it
            retained.digests[origin] = f"unreadable {origin}"
    return retained.digests[origin]


@memoize
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def _one_blas_thread() -> Iterator[None]:
    """Matrices here are small, so more threads only spin; and one thread gives the same digits in every worker."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@_one_blas_thread()
def _measure(recording: Recording, families: dict[str, Measurer]) -> dict[str, Measurement]:
    try:
        analysis = Analysis(recording)
    except Exception as error:
        return dict.fromkeys(families, _failure(error, repeatable=False))
    measurements = {}
    for key, family in families.items():
        analysis.tidy()
        try:
            values = family.values(analysis)
            values.flags.writeable = False
            measurements[key] = Measurement(values, tuple(analysis.notes))
        except Exception as error:
            measurements[key] = _failure(error, isinstance(error, AudioError) and not isinstance(error, EngineError))
    return measurements


def _failure(error: Exception, repeatable: bool) -> Measurement:
    reason = error.cause if isinstance(error, AudioError) else f"{type(error).__name__}: {error}"
    return Measurement(None, (" ".join(reason.split()),), repeatable)
