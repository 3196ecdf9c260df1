"""The one parallel map, whose workers end when this process does."""

import os
import threading
import time
from collections.abc import Iterable, Iterator
from typing import Any

import psutil
from joblib import Parallel
from joblib.parallel import LokyBackend, get_active_backend

_CHECK_EVERY_S = 0.5


def run_in_parallel(tasks: Iterable[Any], n_jobs: int | None) -> Iterator[Any]:
    """The results of joblib's `delayed` tasks, in order, on whichever backend is in force."""
    starts_processes = isinstance(get_active_backend()[0], LokyBackend)
    options = {"initializer": _end_with, "initargs": (os.getpid(),)} if starts_processes else {}
    return Parallel(n_jobs=n_jobs, return_as="generator", **options)(tasks)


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
