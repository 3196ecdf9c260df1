"""The versions of the code that can affect a result."""

import contextlib
from importlib import metadata
from typing import Any

UNVERSIONED = "unversioned"
"""Marks the cache key of code that could be edited unnoticed. What it measures is kept for one call only."""

_PACKAGES = (
    *("voicepath", "numpy", "scipy", "pandas", "numba", "soxr", "pywavelets", "praat-parselmouth"),
    *("soundfile", "av", "opensmile", "scikit-learn", "xgboost", "xgboost-cpu", "lightgbm", "skops", "torch"),
    *("transformers", "librosa", "shap"),
)
_VERSIONED_MODULES = ("voicepath", "sklearn", "xgboost", "lightgbm", "numpy", "scipy", "builtins")


def library_versions() -> dict[str, str]:
    """The version of each of them that is installed."""
    versions = {}
    for package in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def is_versioned(code: Any) -> bool:
    """Whether a change to a class or a function shows in a version: that of its library, or one that it sets itself."""
    package = (getattr(code, "__module__", None) or "").partition(".")[0]
    return package in _VERSIONED_MODULES or "version" in getattr(code, "__dict__", ())
