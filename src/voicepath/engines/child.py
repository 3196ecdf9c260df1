"""Runs native code in a child process, so that a crash or a hang costs one recording and not the batch.

A plain subprocess, unlike a multiprocessing pool, can be started from any joblib or Dask worker. Each concurrent caller
borrows a child of its own, so Praat, which is not thread-safe, works under threads too.
"""

import atexit
import contextlib
import importlib
import os
import pickle
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from voicepath.errors import AudioError

TIMEOUT_S = 60.0
TIMEOUT_PER_SAMPLE_S = 2e-5  # about 20 times what the slowest engine needs
_REFUSALS = ("PraatError", "PraatFatal", "OpenSmileException")  # by name, since each engine is imported only if used


class EngineError(AudioError):
    """An engine failed, crashed or hung. It may not happen again, so the result is not cached."""


@dataclass
class Incoming:
    """Samples that wait in the pipe, to be read straight into the engine's own memory."""

    pipe: Any
    count: int

    def read_into(self, buffer: np.ndarray) -> np.ndarray:
        self.count -= self.pipe.readinto(buffer.data.cast("B")) // 8
        return buffer


_idle: dict[int, list[subprocess.Popen[bytes]]] = {}  # by process, since a fork must not share its parent's children


def call(engine: str, function: str, samples: np.ndarray, *arguments: Any) -> Any:
    """Run `module:function(Incoming, *arguments)` in a child. `engine` names it in errors."""
    idle = _idle.setdefault(os.getpid(), [])
    child = _borrow(idle)
    assert child.stdin and child.stdout
    limit = TIMEOUT_S + TIMEOUT_PER_SAMPLE_S * len(samples)
    deadline, watchdog = time.monotonic() + limit, threading.Timer(limit, child.kill)
    watchdog.start()
    try:
        pickle.dump((function, len(samples), arguments), child.stdin)
        child.stdin.write(np.ascontiguousarray(samples, np.float64).data)
        child.stdin.flush()
        error, result = pickle.load(child.stdout)
    except BaseException as failure:
        hung = time.monotonic() >= deadline
        _stop(child)
        if isinstance(failure, EOFError | OSError | pickle.UnpicklingError):
            raise EngineError(f"{engine} " + ("hung, and was stopped" if hung else "crashed")) from failure
        raise
    finally:
        watchdog.cancel()
    idle.append(child)
    if isinstance(error, Exception):
        raise error
    if error:
        raise EngineError(f"{engine}: {error}")
    return result


def _borrow(idle: list[subprocess.Popen[bytes]]) -> subprocess.Popen[bytes]:
    with contextlib.suppress(IndexError):
        while (child := idle.pop()).poll() is not None:
            _stop(child)
        return child
    search_path = os.pathsep.join(str(folder) for folder in sys.path if folder)
    environment = os.environ | {"PYTHONPATH": search_path, "OPENBLAS_NUM_THREADS": "1"}
    command = [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"]
    # Its own session keeps Ctrl-C away from the child, which ends when its input closes.
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, start_new_session=True)


def _stop(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    with contextlib.suppress(OSError, ValueError):
        child.communicate()


@atexit.register
def stop_children() -> None:
    """End the idle children. New ones start when they are needed."""
    for child in _idle.pop(os.getpid(), []):
        _stop(child)


def serve() -> None:
    """The child's loop: answer requests until the parent goes away."""
    requests: IO[bytes] = sys.stdin.buffer
    # Whatever an engine prints must not get into the answers. Opened first, this also fills a closed standard error.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    with contextlib.suppress(EOFError, BrokenPipeError), os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(nowhere, 1)
        while True:
            function, count, arguments = pickle.load(requests)
            incoming = Incoming(requests, count)
            module, name = function.split(":")
            answer: tuple[Exception | str | None, Any]
            try:
                with _ending_if_unheard(answers):
                    answer = None, getattr(importlib.import_module(module), name)(incoming, *arguments)
            except Exception as error:
                answer = _reason_or_bug(error), None
            requests.read(8 * incoming.count)
            pickle.dump(answer, answers)
            answers.flush()


def _reason_or_bug(error: Exception) -> str | Exception:
    """An engine's refusal concerns one recording. Any other error is a bug, for the parent to raise."""
    if isinstance(error, MemoryError) or type(error).__name__ in _REFUSALS:
        return " ".join(str(error).split()) or type(error).__name__
    error.add_note("".join(traceback.format_tb(error.__traceback__)))
    return error


@contextlib.contextmanager
def _ending_if_unheard(answers: IO[bytes]) -> Iterator[None]:
    """Have Linux end this process if the parent's end of the pipe closes. No thread can, while Praat holds the GIL."""
    if sys.platform != "linux":
        yield
        return
    import fcntl

    flags = fcntl.fcntl(answers, fcntl.F_GETFL)
    fcntl.fcntl(answers, fcntl.F_SETOWN, os.getpid())
    fcntl.fcntl(answers, fcntl.F_SETFL, flags | os.O_ASYNC)
    try:
        yield
    finally:
        fcntl.fcntl(answers, fcntl.F_SETFL, flags)
