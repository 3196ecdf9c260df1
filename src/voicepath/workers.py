"""The one parallel map. It starts workers only for a job that repays them, and they end when this process does."""

import multiprocessing
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from itertools import chain

import psutil
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import LokyBackend, get_active_backend
from threadpoolctl import ThreadpoolController

WORTH_WORKERS_S = 6.0
"""Starting workers takes half as long as this, and two of them save the other half."""
_TRIAL_S = 0.3
_LONGEST_WARM_UP_S = 30.0  # more than importing and compiling take
_CHECK_EVERY_S = 0.5
_history = {"done_alone_s": 0.0}  # work that workers could have shared, since any were last used


def run_in_parallel[T](
    jobs: Sequence[Callable[[], T]], n_jobs: int | None, *, warm_up: int = 1, in_bulk: bool = False
) -> Iterator[T]:
    """The result of each job, in order, on whichever backend of joblib's is in force.

    Where that would start processes, the jobs run here until enough is seen to be left. The first `warm_up` of them
    import and compile, so their time says little. With `in_bulk`, each worker gets its share at once, so that what the
    jobs have in common is sent once.
    """
    starts_processes = isinstance(get_active_backend()[0], LokyBackend)
    is_alone = starts_processes and effective_n_jobs(n_jobs) == 1
    seconds: list[float] = []
    for job in jobs:
        n_left = len(jobs) - len(seconds)
        must_wait = in_bulk and len(seconds) < warm_up  # what the jobs have in common is still being made
        if not (is_alone or must_wait) and n_left > 1 and (not starts_processes or _repays(seconds, warm_up, n_left)):
            yield from _in_workers(jobs[-n_left:], n_jobs, starts_processes, in_bulk)
            return
        start = time.perf_counter()
        result = job()
        seconds.append(time.perf_counter() - start)
        if not is_alone and len(seconds) > warm_up:
            _history["done_alone_s"] += seconds[-1]
        yield result


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """On small matrices more threads only spin; and one thread gives the same digits in every worker."""
    with _thread_pools().limit(limits=1, user_api="blas"):
        yield


@cache
def _thread_pools() -> ThreadpoolController:
    import scipy.linalg  # noqa: F401 - it has a BLAS of its own, which must be loaded to be found

    return ThreadpoolController()


def _repays(seconds: list[float], warm_up: int, n_left: int) -> bool:
    """A study is many jobs of middling length, and workers stay for the next. So what was done alone counts too."""
    needed = max(WORTH_WORKERS_S - _history["done_alone_s"], WORTH_WORKERS_S / 3)
    if multiprocessing.active_children():
        needed = WORTH_WORKERS_S / 10
    if len(seconds) <= warm_up:
        return needed == 0 or sum(seconds) > _LONGEST_WARM_UP_S
    trial = sum(seconds[warm_up:])
    return trial > _TRIAL_S and trial / (len(seconds) - warm_up) * n_left > needed


def _in_workers[T](
    jobs: Sequence[Callable[[], T]], n_jobs: int | None, starts_processes: bool, in_bulk: bool
) -> Iterator[T]:
    _history["done_alone_s"] = 0.0
    options = {"initializer": _end_with, "initargs": (os.getpid(),)} if starts_processes else {}
    if starts_processes and n_jobs is not None and n_jobs < 0:
        n_jobs = min(effective_n_jobs(n_jobs), _room_for_workers())
    size = -(-len(jobs) // effective_n_jobs(n_jobs)) if in_bulk else 1
    tasks = (delayed(_run_all)(jobs[first : first + size]) for first in range(0, len(jobs), size))
    return chain.from_iterable(Parallel(n_jobs=n_jobs, return_as="generator", **options)(tasks))


def _run_all[T](jobs: Sequence[Callable[[], T]]) -> list[T]:
    return [job() for job in jobs]


def _room_for_workers() -> int:
    """How many fit in memory, if each needs twice what this process has needed so far: an engine runs beside it."""
    if sys.platform == "win32":
        peak = psutil.Process().memory_info().peak_wset
    else:
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return max(psutil.virtual_memory().available // (2 * peak), len(multiprocessing.active_children()), 1)


def _end_with(parent: int) -> None:
    """joblib's workers would wait for minutes, or for ever, for a parent that was killed."""

    def watch() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_CHECK_EVERY_S)
        except psutil.NoSuchProcess:
            pass
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
