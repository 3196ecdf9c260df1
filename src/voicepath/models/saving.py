"""Saved models: a skops archive with a fixed list of trusted types, and a description beside it in the same file."""

import contextlib
import copy
import io
import json
import warnings
import zipfile
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import skops.io
from sklearn.exceptions import InconsistentVersionWarning
from sklearn.utils.validation import check_is_fitted

from voicepath.datasets.synthesis import synthesize
from voicepath.errors import ModelFileError, VoicepathWarning
from voicepath.features.scope import Retained, listening, scope
from voicepath.files import PathLike, replacing
from voicepath.models.base import parts_of
from voicepath.models.covariates import Covariates
from voicepath.models.fusion import TaskFusion
from voicepath.models.migrations import from_format_1
from voicepath.models.recipes import describe
from voicepath.models.scoring import score
from voicepath.models.trusted import TRUSTED_TYPES

FORMAT = 2
_DESCRIPTION = "voicepath.json"
_PACKAGES = (
    *("voicepath", "numpy", "scipy", "pandas", "numba", "librosa", "soxr", "pywavelets", "praat-parselmouth"),
    *(
        "soundfile",
        "av",
        "opensmile",
        "scikit-learn",
        "xgboost",
        "xgboost-cpu",
        "lightgbm",
        "skops",
        "torch",
        "transformers",
    ),
)
# Stored files depend on these voices staying as they are: F0, jitter, shimmer and HNR.
_PROBES = ((120, 0.4, 2.0, 28), (210, 0.8, 4.0, 20), (160, 2.0, 8.0, 12))
_PROBABILITY_TOLERANCE, _FEATURE_TOLERANCE = 2e-3, 1e-2
_ROW_ATTRIBUTES = ("support_vectors_", "_fit_X", "training_rows_")


def library_versions() -> dict[str, str]:
    """The installed version of each library that can affect a result."""
    versions = {}
    for package in _PACKAGES:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return versions


def save_model(model: Any, path: PathLike) -> None:
    """Save a fitted classifier of recordings, atomically. The file holds no audio, path or speaker name.

    A warning says so if the classifier keeps patients' feature rows, as an SVM does.
    """
    check_is_fitted(model)
    stored = copy.deepcopy(model)
    for part in parts_of(stored):
        for setting in {"memory", "n_jobs"} & vars(part).keys():  # they belong to this machine, and one is a path
            setattr(part, setting, None)
    keeps_rows = any(name in vars(part) for part in parts_of(stored) for name in _ROW_ATTRIBUTES)
    description = {
        "format": FORMAT,
        "recipe": stored.recipe() if hasattr(stored, "recipe") else {"estimator": describe(stored)},
        "versions": library_versions(),
        "classes": [str(label) for label in stored.classes_],
        "sample_rate": getattr(stored, "sample_rate_", None),
        "training": getattr(stored, "training_", None),
        "keeps_feature_rows": keeps_rows,
        "probes": _probe(stored),
    }
    archive = io.BytesIO(skops.io.dumps(stored, compression=zipfile.ZIP_DEFLATED, compresslevel=1))
    if untrusted := _untrusted(archive.getvalue()):
        raise ModelFileError(
            f"{path}: not saved, because the model holds types that loading would refuse: {untrusted}."
        )
    with zipfile.ZipFile(archive, "a") as members:
        members.writestr(_DESCRIPTION, json.dumps(description))
    with replacing(path) as temporary:
        temporary.write_bytes(archive.getvalue())
    if keeps_rows:
        message = f"{path} keeps feature rows of the training recordings. Share it as you would patient data."
        warnings.warn(message, VoicepathWarning, stacklevel=2)


def describe_model(path: PathLike) -> dict[str, Any]:
    """The format, recipe, library versions and training summary of a saved model, without loading it."""
    try:
        with zipfile.ZipFile(path) as members:
            description = json.loads(members.read(_DESCRIPTION))
        version = int(description["format"])
    except FileNotFoundError as error:
        raise ModelFileError(f"{path}: file not found.") from error
    except Exception as error:
        raise ModelFileError(f"{path}: damaged, or not a voicepath model.") from error
    if version > FORMAT:
        raise ModelFileError(
            f"{path}: has format {version}, newer than this voicepath reads ({FORMAT}). Upgrade voicepath."
        )
    return description


def load_model(path: PathLike) -> Any:
    """Load a saved model, after checking that it still gives its stored answers for a few synthetic voices."""
    description, content = describe_model(path), Path(path).read_bytes()
    installed = library_versions()
    changed = [f"{name}=={saved}" for name, saved in description["versions"].items() if installed.get(name) != saved]
    everything = [f"{name}=={saved}" for name, saved in description["versions"].items()]
    advice = f"Install the versions that it was saved with: {' '.join(changed or everything)}"
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as members:
            damaged = members.testzip()
        untrusted = _untrusted(content)
    except Exception as error:
        raise ModelFileError(f"{path}: damaged: {error}") from error
    if damaged or untrusted:
        raise ModelFileError(
            f"{path}: damaged." if damaged else f"{path}: holds types that are not trusted: {untrusted}."
        )
    try:
        with warnings.catch_warnings(action="ignore", category=InconsistentVersionWarning):  # the probes decide that
            model = skops.io.loads(content, trusted=list(TRUSTED_TYPES))
        if description["format"] == 1:
            from_format_1(model)
        answers = _probe(model)
    except Exception as error:
        raise ModelFileError(f"{path}: does not run with the installed libraries ({error}). {advice}") from error
    if not _agree(description["probes"], answers):
        raise ModelFileError(f"{path}: no longer gives the answers that it was saved with. {advice}")
    return model


def _untrusted(content: bytes) -> list[str]:
    return sorted(set(skops.io.get_untrusted_types(data=content)) - set(TRUSTED_TYPES))


def _probe(model: Any) -> dict[str, Any]:
    """Probabilities for the probe voices; and their features, since a probability can stay put while those move."""
    rate = max(getattr(model, "sample_rate_", 0), 16000)
    voices = [
        synthesize(
            f0=f0, jitter=jitter, shimmer=shimmer, hnr=hnr, tremor=1, sample_rate=rate, random_state=seed
        ).recording
        for seed, (f0, jitter, shimmer, hnr) in enumerate(_PROBES)
    ]
    probes = pd.DataFrame({"path": voices})
    for part in parts_of(model):
        if isinstance(part, Covariates):
            probes[list(part.columns)] = np.nan
        if isinstance(part, TaskFusion) and hasattr(part, "estimators_") and "task" not in probes:
            probes = pd.concat([probes.assign(task=task) for task in part.estimators_], ignore_index=True)
    with scope(fresh=True, retained=Retained()), listening() as heard:
        probabilities = score(model, probes, np.asarray(model.classes_)).probabilities
    features = {}
    for table, _ in heard:
        for name, column in table.items():
            sizes = [np.nanmean(np.abs(cell)) for cell in column if np.isfinite(cell).any()]
            features[name] = float(np.mean(sizes)) if sizes else np.nan
    return {"probabilities": probabilities.tolist(), "features": features}


def _agree(stored: dict[str, Any], found: dict[str, Any]) -> bool:
    same_features = np.isclose(
        [found["features"].get(name, np.inf) for name in stored["features"]],
        list(stored["features"].values()),
        rtol=_FEATURE_TOLERANCE,
        atol=1e-3,
        equal_nan=True,
    )
    close = np.allclose(found["probabilities"], stored["probabilities"], 0, _PROBABILITY_TOLERANCE, equal_nan=True)
    return bool(close and same_features.all())
