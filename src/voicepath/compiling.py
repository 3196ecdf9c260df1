"""Numba, with somewhere to keep what it compiles even if the install and the home folder are read-only."""

import atexit
import os
import shutil
import tempfile

import numba
from numba import njit

__all__ = ["njit"]


def _probe() -> None:
    """Numba looks for a cache folder as soon as it is given a function."""


try:
    njit(cache=True)(_probe)
except RuntimeError:
    # The folder is new and private, since Numba loads its cache as pickles. Workers find it in their environment.
    numba.config.CACHE_DIR = os.environ["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(prefix="voicepath-")
    atexit.register(shutil.rmtree, numba.config.CACHE_DIR, ignore_errors=True)
