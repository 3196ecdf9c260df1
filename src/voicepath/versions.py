"""The versions of the libraries that can affect a result."""

import contextlib
from importlib import metadata

_PACKAGES = (
    *("voicepath", "numpy", "scipy", "pandas", "numba", "soxr", "pywavelets", "praat-parselmouth"),
    *("soundfile", "av", "opensmile", "scikit-learn", "xgboost", "xgboost-cpu", "lightgbm", "skops", "torch"),
    "transformers",
)


def library_versions() -> dict[str, str]:
    """The version of each of them that is installed."""
    versions = {}
    for package in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions
