"""Lets the workers of scikit-learn's searches use the memory cache of the process that started them.

They reach it by a local pipe that takes the key which Python gives to a process and its children. Nothing is written
to disk. Without this, each worker would measure every recording again.
"""

import contextlib
import hashlib
import multiprocessing
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from functools import cache
from multiprocessing.connection import Client, Connection, Listener
from typing import Any

Answer = Callable[..., Any]

_BACKLOG = 128
_lock = threading.Lock()


def serve_workers(answer: Answer) -> None:
    """If this process has workers, answer what they `ask` from now on."""
    if multiprocessing.parent_process() is None and multiprocessing.active_children():
        with _lock:
            _listen(answer, os.getpid())


def has_parent() -> bool:
    """Whether this is a worker whose parent answers."""
    return _connection() is not None


def ask(*arguments: Any) -> Any:
    """The parent's answer; None if there is no parent to ask."""
    if (connection := _connection()) is None:
        return None
    with _lock, contextlib.suppress(OSError, EOFError):
        connection.send(arguments)
        return connection.recv()
    return None


def _key() -> bytes:
    return bytes(multiprocessing.current_process().authkey)


def _address(pid: int | None) -> str:
    name = f"voicepath-{pid}-{hashlib.sha256(_key()).hexdigest()[:12]}"
    if sys.platform == "win32":
        return rf"\\.\pipe\{name}"
    return f"\0{name}" if sys.platform == "linux" else f"{tempfile.gettempdir()}/{name}"


@cache
def _listen(answer: Answer, pid: int) -> None:
    def accept(listener: Listener) -> None:
        while True:
            with contextlib.suppress(EOFError, ConnectionError, multiprocessing.AuthenticationError):
                threading.Thread(target=reply, args=(listener.accept(),), daemon=True).start()

    def reply(connection: Connection) -> None:
        with connection, contextlib.suppress(OSError, EOFError):
            while True:
                connection.send(answer(*connection.recv()))

    with contextlib.suppress(OSError):  # the workers then measure for themselves
        listener = Listener(_address(pid), backlog=_BACKLOG, authkey=_key())
        threading.Thread(target=accept, args=(listener,), daemon=True).start()


def _connection() -> Connection | None:
    parent = multiprocessing.parent_process()
    if parent is None:
        return None
    try:
        return _connect(parent.pid, os.getpid())
    except OSError, EOFError, multiprocessing.AuthenticationError:
        return None


@cache
def _connect(parent: int | None, _own_pid: int) -> Any:
    return Client(_address(parent), authkey=_key())
